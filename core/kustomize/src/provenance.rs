//! `buildMetadata`: annotations that say which file an object came from, and which transformers ran over it.

use pkg_document::{Diagnostic, Map, Node, yaml};

use crate::Result;
use crate::context::Context;
use crate::directory::{Directory, join};
use crate::remote;
use crate::resource::Resource;
use crate::set::ResourceSet;

const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// What the top kustomization asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Metadata {
    origins: bool,
    transformers: bool,
    managed_by: bool,
}

impl Metadata {
    pub(crate) fn read(cx: &Context, list: &Node) -> Self {
        let has = |name: &str| list.items().iter().any(|item| item.text() == name);
        let known = ["originAnnotations", "transformerAnnotations", "managedByLabel"];
        for item in list.items().iter().filter(|item| !known.contains(&item.text())) {
            let warning = Diagnostic::warning(format!("the `buildMetadata` option `{}` has no effect", item.text()));
            cx.warn(warning.at(item.origin).suggest(item.text(), known));
        }
        Self { origins: has(known[0]), transformers: has(known[1]), managed_by: has(known[2]) }
    }
}

/// The record for the objects in a file, if records are wanted.
pub(crate) fn of_file(cx: &Context, directory: &Directory, file: &str) -> Option<Node> {
    let metadata = cx.metadata();
    if !metadata.origins && !metadata.transformers {
        return None;
    }
    let mut record = Map::new();
    match directory.checkout.as_deref() {
        _ if remote::is_url(file) => record.insert("path", file),
        None => record.insert("path", join(&directory.path, file)),
        Some(checkout) => {
            record.insert("path", join(directory.path.strip_prefix(checkout.root.as_str()).unwrap_or_default(), file));
            record.insert("repo", checkout.address.repository.as_str());
            checkout.address.reference.as_deref().and_then(|reference| record.insert("ref", reference))
        }
    };
    Some(record.into())
}

/// The record for a generator or transformer, from that of the file that configures it.
pub(crate) fn of_plugin(file: Option<&Node>, kind: &str, metadata: &Node) -> Option<Node> {
    let mut record = file?.clone();
    let path = record.remove("path")?;
    record.set(&["configuredIn"], path);
    record.set(&["configuredBy", "apiVersion"], "builtin");
    record.set(&["configuredBy", "kind"], kind);
    for key in ["name", "namespace"] {
        if let Some(value) = metadata.get(key) {
            record.set(&["configuredBy", key], value.clone());
        }
    }
    Some(record)
}

/// Notes on every object that a transformer ran, whether or not it changed the object.
pub(crate) fn note_transformer(cx: &Context, set: &mut ResourceSet, record: Option<Node>) -> Result<()> {
    let Some(record) = record.filter(|_| cx.metadata().transformers) else { return Ok(()) };
    set.edit_all(cx, |resource| {
        resource.history.transformations.push(record.clone());
        cx.count_copy(&record)
    })
}

/// Writes the records that were asked for, and removes those that an earlier build left.
pub(crate) fn annotate(cx: &Context, resource: &mut Resource, asked_at: &Node) {
    let (metadata, at) = (cx.metadata(), asked_at.origin);
    let Resource { node, history, .. } = resource;
    let transformations = Some(std::mem::take(&mut history.transformations)).filter(|records| !records.is_empty());
    for (key, wanted, record) in [
        (ORIGIN, metadata.origins, history.source.take()),
        (TRANSFORMATIONS, metadata.transformers, transformations.map(Node::from)),
    ] {
        if let Some(record) = record.filter(|_| wanted) {
            cx.put(node, &["metadata", "annotations", key], yaml::emit(&record), at);
        } else if !wanted && let Some(annotations) = node.get_path_mut(&["metadata", "annotations"]) {
            annotations.remove(key);
        }
    }
    if metadata.managed_by {
        cx.put(node, &["metadata", "labels", "app.kubernetes.io/managed-by"], "kustomize-v5.8.1", at);
    }
}
