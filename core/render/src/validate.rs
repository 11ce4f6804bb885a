//! Checks that rendered documents are objects, each with an identity of its own, and that they are not too large.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node, Origin};
use pkg_resource::{ObjectId, Resource, Schemas, flatten_lists};

/// How large the documents may be together, written out.
const MAX_BYTES: usize = 128 << 20;

/// Aliases and copies share memory, so a few small files can stand for more than could ever be printed.
pub(crate) fn size(documents: &[Node]) -> Result<(), Diagnostic> {
    let mut bytes = 0;
    match documents.iter().find(|document| !fits(document, 0, &mut bytes)) {
        Some(last) => {
            let message = format!("the rendered objects are past the limit of {} MiB", MAX_BYTES >> 20);
            Err(Diagnostic::error(message).at(last.origin).without_excerpt())
        }
        None => Ok(()),
    }
}

fn fits(node: &Node, depth: usize, bytes: &mut usize) -> bool {
    *bytes += 2 * depth + 4 + node.text().len();
    *bytes <= MAX_BYTES
        && node.items().iter().all(|item| fits(item, depth + 1, bytes))
        && node.fields().all(|(key, value)| {
            *bytes += key.len();
            fits(value, depth + 1, bytes)
        })
}

pub(crate) fn resources(documents: &[Node], namespace: &str) -> Result<Vec<Resource>, Diagnostic> {
    let objects = flatten_lists(documents.iter().cloned());
    let mut schemas = Schemas::new();
    schemas.add_crds(&objects);
    let mut seen: HashMap<ObjectId, Origin> = HashMap::with_capacity(objects.len());
    let mut resources = Vec::with_capacity(objects.len());
    for object in objects {
        let resource = Resource::new(object)?;
        // A hook is made anew at its event, so it may share a name with another, or with an ordinary object.
        if !crate::source::helm::is_hook(resource.node())
            && let Some(first) = seen.insert(placed(resource.id().clone(), &schemas, namespace), resource.origin())
        {
            return Err(Diagnostic::error(format!("{} is rendered twice", resource.id().seen_from(namespace)))
                .at(resource.origin())
                .label(first, "the first is here")
                .hint("rename one of them; to change an object, use an overlay"));
        }
        resources.push(resource);
    }
    Ok(resources)
}

/// The identity that an object will have once it is installed into `namespace`.
pub(crate) fn placed(mut id: ObjectId, schemas: &Schemas, namespace: &str) -> ObjectId {
    if schemas.is_cluster_scoped(&id.group, &id.kind) == Some(true) {
        id.namespace = Default::default();
    } else if id.namespace.is_empty() {
        id.namespace = namespace.into();
    }
    id
}
