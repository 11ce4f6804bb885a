//! Finds an object that a nested package and another source both render.

use std::collections::{HashMap, HashSet};

use pkg_document::{Diagnostic, Node, Origin};
use pkg_resource::{ObjectId, Schemas, flatten_lists};

use super::helm::{SHARED, is_hook};
use super::{Job, Output};
use crate::nesting::OpenSource;
use crate::validate::placed;

/// Keeps the first copy of each CRD from charts' `crds/`, and refuses any other object that two sources render. Equal
/// copies are refused too, because each source would take the object for its own.
pub(super) fn resolve(job: &Job<'_>, sources: &[OpenSource], outputs: &mut [Output]) -> Result<(), Diagnostic> {
    let (mut schemas, mut shared) = (Schemas::new(), HashSet::new());
    schemas.add_crds(&job.inputs.crds);
    for output in outputs.iter_mut() {
        output.documents = flatten_lists(std::mem::take(&mut output.documents));
        output.documents.retain(|object| !is_shared_crd(object) || shared.insert(ObjectId::of(object)));
        schemas.add_crds(&output.documents);
    }
    let mut seen: HashMap<ObjectId, (usize, Origin)> = HashMap::new();
    for (index, output) in outputs.iter().enumerate() {
        for object in output.documents.iter().filter(|it| !it["metadata"]["name"].text().is_empty() && !is_hook(it)) {
            let id = placed(ObjectId::of(object), &schemas, &job.target.namespace);
            let (name, at) = (id.seen_from(&job.target.namespace), object["metadata"]["name"].origin.or(object.origin));
            let (earlier, first_at) = *seen.entry(id).or_insert((index, at));
            let (first, second) = (&sources[earlier], &sources[index]);
            if earlier != index && (first.package.is_some() || second.package.is_some()) {
                let (one, other) = (first.listed.label(), second.listed.label());
                return Err(Diagnostic::error(format!(
                    "{name} is rendered twice, by the sources `{one}` and `{other}`"
                ))
                .at(at)
                .label(first_at, "the first is here")
                .label(first.listed.origin, format!("`{one}` is listed here"))
                .label(second.listed.origin, format!("`{other}` is listed here"))
                .hint("give the objects different names; a named source's release name ends in the source's name"));
            }
        }
    }
    Ok(())
}

fn is_shared_crd(object: &Node) -> bool {
    object["metadata"]["annotations"].get(SHARED).is_some() && ObjectId::of(object).is_crd()
}
