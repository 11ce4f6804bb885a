//! Flux's and Argo CD's objects, which are in the file `units.yaml`, with the repository's other files beside it.

use std::sync::Arc;

use pkg_document::{Budget, FileSet, Node, Sources, yaml};

use crate::documents::same;
use crate::go_templates::is_slow;
use crate::tree::files::{Place, Snapshot};
use crate::tree::index::Index;
use crate::tree::job::{Job, Used};
use crate::tree::repository::{Options, Repository};
use crate::tree::{Result, argo, flux};
use crate::{files_in, report};

const NAMESPACE: &str = "ops";
/// What is left of the budget, so that a runaway input meets its limit at once.
const BYTES: usize = 1 << 20;
const STEPS: usize = 20_000;

pub fn gitops(text: &str) -> bool {
    if is_slow(text) {
        return false;
    }
    let files = files_in(text);
    let Some(objects) = render(&files) else { return false };
    let again = render(&files).expect("the second render fails");
    assert!(same(&objects, &again), "the second render gives {again:?}\nnot {objects:?}");
    true
}

fn render(files: &FileSet) -> Option<Vec<Node>> {
    let repository = Arc::new(Repository { options: Options::default(), sources: Sources::new() });
    let budget = Budget::new();
    budget.allocate(Budget::MAX_BYTES - BYTES).expect("that is within the limit");
    budget.take_steps(Budget::MAX_STEPS - STEPS).expect("that is within the limit");
    budget.enter(|| render_units(&repository, files)).map_err(|error| report(&repository.sources, &error)).ok()
}

fn render_units(repository: &Arc<Repository>, files: &FileSet) -> Result<Vec<Node>> {
    let documents = yaml::parse(&files.source(&repository.sources, "units.yaml")?)?.documents;
    let mut index = Index::default();
    documents.iter().for_each(|object| index.add(object, NAMESPACE));
    let job = Job {
        repository,
        root: Place::top_of(&Snapshot::in_memory("", files)),
        index: &index,
        namespace: NAMESPACE,
        waits_for_optional: false,
        used: Used::default(),
    };
    let mut objects = Vec::new();
    for object in &documents {
        let output = match object["kind"].text() {
            "Kustomization" => flux::kustomization(&job, object)?,
            "HelmRelease" => flux::helm_release(&job, object)?,
            "Application" => argo::application(&job, object)?,
            "ApplicationSet" => argo::application_set(&job, object)?,
            _ => continue,
        };
        objects.extend(output.objects);
    }
    let (caveats, findings) = (job.used.caveats.take(), job.used.findings.take());
    caveats.iter().chain(&findings).take(3).for_each(|warning| _ = report(&repository.sources, warning));
    Ok(objects)
}
