//! Checks that rendered documents are objects, each with an identity of its own, and that they are not too large.

use std::collections::HashMap;

use pkg_document::{Diagnostic, NODE_BYTES, Node};
use pkg_resource::{ObjectId, Resource, Schemas, flatten_lists};

/// How large the documents may be together, written out or in memory.
const MAX_BYTES: usize = 128 << 20;

/// The size of the documents that a render holds. Aliases and copies share memory, so a few small files can stand for
/// more than could ever be printed.
#[derive(Default)]
pub(crate) struct Size {
    bytes: usize,
}

impl Size {
    /// As if documents of this size had been added.
    pub(crate) fn of_bytes(bytes: usize) -> Self {
        Self { bytes }
    }

    /// Refuses documents that are too large together with those that were added before.
    pub(crate) fn add(&mut self, documents: &[Node]) -> Result<(), Diagnostic> {
        match documents.iter().find(|document| !self.fits(document, 0)) {
            Some(last) => {
                let message = format!("the rendered objects are past the limit of {} MiB", MAX_BYTES >> 20);
                Err(Diagnostic::error(message).at(last.origin).without_excerpt())
            }
            None => Ok(()),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    fn fits(&mut self, node: &Node, depth: usize) -> bool {
        // Deep down, a line's indentation outweighs the memory of its node.
        self.bytes += node.own_bytes() + (2 * depth).saturating_sub(NODE_BYTES);
        self.bytes <= MAX_BYTES
            && node.items().iter().all(|item| self.fits(item, depth + 1))
            && node.fields().all(|(_, value)| self.fits(value, depth + 1))
    }
}

pub(crate) fn resources(documents: &[Node], namespace: &str) -> Result<Vec<Resource>, Diagnostic> {
    let objects = flatten_lists(documents.iter().cloned());
    let mut schemas = Schemas::new();
    schemas.add_crds(&objects);
    let mut seen: HashMap<ObjectId, Resource> = HashMap::with_capacity(objects.len());
    let mut resources = Vec::with_capacity(objects.len());
    for object in objects {
        let resource = Resource::new(object)?;
        // A hook is made anew at its event, so it may share a name with another, or with an ordinary object.
        if !crate::source::helm::is_hook(resource.node())
            && let Some(first) = seen.insert(placed(resource.id().clone(), &schemas, namespace), resource.clone())
        {
            // Two subcharts may each bring the same object.
            if first.node() == resource.node() {
                continue;
            }
            return Err(Diagnostic::error(format!("{} is rendered twice", resource.id().seen_from(namespace)))
                .at(resource.origin())
                .label(first.origin(), "the first is here")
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
