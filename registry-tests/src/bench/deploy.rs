//! The section `deploy`: each tool takes a release through its life, in a namespace of its own.

use std::path::Path;

use pkg_registry_tests::{Namespace, Result, Sandbox, eventually};
use serde_json::json;

use crate::app::{ALTERED, App};
use crate::floor::{self, Floor};
use crate::table::{Sample, Table};
use crate::workbench::{Ran, Workbench};
use crate::{MOST_FOR_PEERS, ensure};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    Pkg,
    Floor,
    Kubectl,
    Helm,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Step {
    Install,
    Unchanged,
    Diff,
    OneField,
    Uninstall,
}

const TOOLS: [(Tool, &str); 4] =
    [(Tool::Pkg, "pkg"), (Tool::Floor, "floor"), (Tool::Kubectl, "kubectl"), (Tool::Helm, "helm")];
pub(crate) const STEPS: [(Step, &str); 5] = [
    (Step::Install, "install"),
    (Step::Unchanged, "unchanged upgrade"),
    (Step::Diff, "diff"),
    (Step::OneField, "one-field upgrade"),
    (Step::Uninstall, "uninstall"),
];

/// One tool and one release.
pub(crate) struct Trial<'a> {
    bench: &'a Workbench,
    namespace: &'a Namespace<'a>,
    floor: Floor<'a>,
    tool: Tool,
    app: App,
    kubeconfig: &'a Path,
}

pub(crate) fn run(bench: &Workbench, sizes: &[usize]) -> Result<()> {
    let sandbox = Sandbox::start()?;
    let concurrency = floor::best_concurrency(&sandbox.namespace())?;
    for &size in sizes {
        let mut table = Table::start(&format!("Deploy {size} objects"));
        let (app, runs) = (App::of_size(size), bench.runs.unwrap_or(if size < 100 { 3 } else { 1 }));
        for (tool, name) in TOOLS {
            if size > MOST_FOR_PEERS && matches!(tool, Tool::Kubectl | Tool::Helm) {
                continue;
            }
            let namespace = sandbox.namespace();
            Trial::new(bench, &namespace, concurrency, tool, app)?.repeat(runs, name, &mut table)?;
        }
    }
    Ok(())
}

impl<'a> Trial<'a> {
    /// `concurrency` is the floor's.
    pub(crate) fn new(
        bench: &'a Workbench,
        namespace: &'a Namespace,
        concurrency: usize,
        tool: Tool,
        app: App,
    ) -> Result<Self> {
        let floor = Floor::new(namespace, concurrency)?;
        Ok(Self { bench, namespace, floor, tool, app, kubeconfig: namespace.kubeconfig() })
    }

    /// Has the tool reach the cluster in another way.
    pub(crate) fn through(self, kubeconfig: &'a Path) -> Self {
        Self { kubeconfig, ..self }
    }

    fn repeat(&self, runs: usize, name: &str, table: &mut Table) -> Result<()> {
        // Helm has no diff without a plugin.
        let steps = STEPS.into_iter().filter(|(step, _)| (self.tool, *step) != (Tool::Helm, Step::Diff));
        let mut rows: Vec<_> = steps.map(|(step, case)| (step, case, Vec::new())).collect();
        for _ in 0..runs {
            for (step, case, samples) in &mut rows {
                samples.push(self.measure(*step).map_err(|error| format!("{case} by {name}: {error}"))?);
                if samples.len() == runs {
                    table.row(case, name, samples);
                }
            }
            self.await_collection(self.namespace.name());
        }
        if self.tool == Tool::Floor {
            let samples: Result<Vec<Sample>> = (0..runs).map(|_| self.uninstall_in_order()).collect();
            table.row("uninstall", "floor, in order", &samples?);
        }
        if self.tool == Tool::Pkg {
            let samples: Result<Vec<Sample>> = (0..runs).map(|run| self.install_into_new_namespace(run)).collect();
            table.row("install", "pkg, with --create-namespace", &samples?);
        }
        Ok(())
    }

    fn install_into_new_namespace(&self, run: usize) -> Result<Sample> {
        let (name, audit) = (format!("{}-{run}", self.namespace.name()), self.namespace.audit());
        let chart = format!("app ./app-chart {}", self.app.values());
        let sample = self.exits(0, &format!("pkg install {chart} -n {name} --create-namespace --timeout 30m"))?.sample;
        let requests = Some(audit.requests().len());
        self.app.verify_in(self.namespace.api(), &name)?;
        self.exits(0, &format!("pkg uninstall app -n {name} --timeout 30m"))?;
        self.await_collection(&name);
        Ok(Sample { requests, ..sample })
    }

    fn uninstall_in_order(&self) -> Result<Sample> {
        self.measure(Step::Install)?;
        let audit = self.namespace.audit();
        let sample = self.floor.delete_in_order(self.app)?.sample;
        let requests = Some(audit.requests().len());
        App::GONE.verify(self.namespace)?;
        self.await_collection(self.namespace.name());
        Ok(Sample { requests, ..sample })
    }

    /// Takes a step, and checks what it did to the cluster.
    pub(crate) fn measure(&self, step: Step) -> Result<Sample> {
        let altered = App { word: ALTERED, ..self.app };
        let (asked, after) = match step {
            Step::Install | Step::Unchanged => (self.app, self.app),
            Step::Diff => (altered, self.app),
            Step::OneField => (altered, altered),
            Step::Uninstall => (altered, App::GONE),
        };
        let audit = self.namespace.audit();
        let Ran { mut sample, stdout } = match self.tool {
            Tool::Pkg => self.pkg(step, asked),
            Tool::Floor if step == Step::Uninstall => self.floor.delete(asked),
            Tool::Floor => self.floor.apply(asked, step == Step::Diff),
            Tool::Kubectl => self.kubectl(step, asked),
            Tool::Helm => self.helm(step, asked),
        }?;
        // `kubectl wait` would ask about one Deployment after another, under a rate limit.
        if step == Step::Install && matches!(self.tool, Tool::Floor | Tool::Kubectl) {
            sample.time += self.floor.await_ready(asked)?;
        }
        after.verify(self.namespace)?;
        ensure(step != Step::Diff || stdout.contains(ALTERED), || "it does not show the change".into())?;
        let requests = audit.requests().len();
        ensure(requests > 0, || "it never asked the cluster".into())?;
        Ok(Sample { requests: Some(requests), ..sample })
    }

    fn pkg(&self, step: Step, app: App) -> Result<Ran> {
        let chart = format!("app ./app-chart {}", app.values());
        match step {
            Step::Install => self.exits(0, &format!("pkg install {chart} --yes --timeout 30m")),
            Step::Unchanged | Step::OneField => self.exits(0, &format!("pkg upgrade {chart} --yes --timeout 30m")),
            Step::Diff => self.exits(2, &format!("pkg diff {chart} --detailed-exitcode")),
            Step::Uninstall => self.exits(0, "pkg uninstall app --yes --timeout 30m"),
        }
    }

    fn helm(&self, step: Step, app: App) -> Result<Ran> {
        let words = match step {
            Step::Install => format!("install app ./app-chart {}", app.values()),
            Step::Uninstall => "uninstall app".to_owned(),
            _ => format!("upgrade app ./app-chart {}", app.values()),
        };
        self.exits(0, &format!("helm {words} --wait --timeout 30m"))
    }

    fn kubectl(&self, step: Step, app: App) -> Result<Ran> {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": app.objects()});
        self.bench.write("objects.json", &list.to_string())?;
        match step {
            Step::Diff => self.exits(1, "kubectl diff --server-side -f objects.json"),
            Step::Uninstall => self.exits(0, "kubectl delete --wait=false -f objects.json"),
            _ => self.exits(0, "kubectl apply --server-side -f objects.json"),
        }
    }

    fn exits(&self, code: i32, line: &str) -> Result<Ran> {
        self.bench.run_in(Some(self.kubeconfig), code, line)
    }

    /// Keeps the cluster's work on this release's Pods out of the next measurement.
    fn await_collection(&self, namespace: &str) {
        for (root, plural) in [("apis/apps/v1", "replicasets"), ("api/v1", "pods")] {
            let path = format!("/{root}/namespaces/{namespace}/{plural}?limit=1");
            eventually("the Pods to go", || self.namespace.api().list(&path).is_empty().then_some(()));
        }
    }
}
