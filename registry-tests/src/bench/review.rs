//! The section `review`: a Flux repository whose releases share a chart, compared with its last commit.

use std::process::Command;

use pkg_registry_tests::Result;
use serde_json::Value;

use crate::ensure;
use crate::table::Table;
use crate::workbench::Workbench;

const SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system}";

pub(crate) fn run(bench: &Workbench, sizes: &[usize]) -> Result<()> {
    let mut table = Table::start("Review");
    for &size in sizes {
        let write = |index: usize, word: &str| {
            let head = format!("metadata: {{name: app{index}, namespace: flux-system}}");
            let chart = format!("chart: {{spec: {{chart: ./app-chart, {SOURCE}}}}}, values: {{maps: 5, word: {word}}}");
            let release =
                format!("{{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, {head}, spec: {{{chart}}}}}");
            bench.write(&format!("apps/{index}/release.yaml"), &release)?;
            let kind = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization";
            bench.write(
                &format!("flux{size}/{index}.yaml"),
                &format!("{{{kind}, {head}, spec: {{path: apps/{index}, {SOURCE}}}}}"),
            )
        };
        (0..size).try_for_each(|index| write(index, "old"))?;
        commit(bench, &format!("flux{size}"))?;
        for (case, edited) in [("one release edited", 1), ("all edited", size)] {
            (0..edited).try_for_each(|index| write(index, "new"))?;
            let samples = bench.repeat(|| {
                let ran = bench.run(&format!("pkg compare ./flux{size} --base HEAD --follow -o json"))?;
                let review: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
                let objects = review["objects"].as_array().into_iter().flatten();
                let found = objects.filter(|it| it["kind"] == "HelmRelease").count();
                ensure(found == edited, || format!("{found} releases differ, not {edited}")).map(|()| ran.sample)
            })?;
            table.row(&format!("{case}, {size} releases"), "pkg", &samples);
        }
    }
    Ok(())
}

fn commit(bench: &Workbench, directory: &str) -> Result<()> {
    let settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"];
    for line in ["init", &format!("add app-chart apps {directory}"), "commit -m base"] {
        let output = Command::new("git").args(settings).args(line.split(' ')).current_dir(bench.path("")).output()?;
        ensure(output.status.success(), || format!("`git {line}` failed"))?;
    }
    Ok(())
}
