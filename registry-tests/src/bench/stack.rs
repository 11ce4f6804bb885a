//! The section `stack`: one helmfile whose releases share a chart, rendered and applied beside helmfile.

use pkg_registry_tests::{Namespace, Result, Sandbox, tools};

use crate::ensure;
use crate::render::objects;
use crate::table::{Sample, Table};
use crate::workbench::Workbench;

const OBJECTS_IN_A_RELEASE: usize = 5;
/// helmfile starts a Helm for every release at once, and more of them do not fit in memory.
const MOST_FOR_HELMFILE: usize = 100;

pub(crate) fn run(bench: &Workbench, sizes: &[usize]) -> Result<()> {
    let (mut table, sandbox) = (Table::start("Stacks"), Sandbox::start()?);
    let helmfile = format!("helmfile --helm-binary {}", tools::find("helm")?.display());
    for &size in sizes {
        let entry =
            |index| format!("- {{name: app{index}, chart: ./app-chart, values: [{{maps: {OBJECTS_IN_A_RELEASE}}}]}}\n");
        bench.write("helmfile.yaml", &format!("releases:\n{}", (0..size).map(entry).collect::<String>()))?;
        let mut tools =
            vec![("pkg", "pkg render ./helmfile.yaml --raw".to_owned(), "pkg apply ./helmfile.yaml".to_owned())];
        tools.extend(
            (size <= MOST_FOR_HELMFILE)
                .then(|| ("helmfile", format!("{helmfile} template"), format!("{helmfile} sync"))),
        );

        let mut first = None;
        for (tool, render, _) in &tools {
            let samples = bench.repeat(|| {
                let ran = bench.run(render)?;
                let found = objects(&ran.stdout)?;
                let is_right =
                    found.len() == size * OBJECTS_IN_A_RELEASE && *first.get_or_insert_with(|| found.clone()) == found;
                ensure(is_right, || format!("`{render}` gave different objects")).map(|()| ran.sample)
            })?;
            table.row(&format!("render, {size} releases"), tool, &samples);
        }
        for (tool, _, apply) in &tools {
            let namespace = sandbox.namespace();
            table.row(&format!("install, {size} releases"), tool, &[measure(bench, &namespace, apply, size)?]);
            table.row(
                &format!("unchanged, {size} releases"),
                tool,
                &bench.repeat(|| measure(bench, &namespace, apply, size))?,
            );
        }
    }
    Ok(())
}

fn measure(bench: &Workbench, namespace: &Namespace, line: &str, size: usize) -> Result<Sample> {
    let audit = namespace.audit();
    let sample = bench.run_in(Some(namespace.kubeconfig()), 0, line)?.sample;
    let requests = Some(audit.requests().len());
    let maps = namespace.api().list(&namespace.path("v1", "configmaps"));
    let (found, wanted) =
        (maps.iter().filter(|it| it["data"]["word"].is_string()).count(), size * OBJECTS_IN_A_RELEASE);
    ensure(found == wanted, || format!("after `{line}` there are {found} objects, not {wanted}"))?;
    Ok(Sample { requests, ..sample })
}
