//! Turns a step's `valuesFrom` into files of values.

use pkg_document::{Diagnostic, FileSet, Node, Source, yaml};
use serde_json::json;

use super::{Values, directory};
use crate::{Layer, Target};

/// Lowest first. The keys of one Secret count in the order of their names.
pub(super) fn layers(
    entries: &[Values],
    fetched: &[FileSet],
    target: &Target,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Layer>, Diagnostic> {
    let mut layers = Vec::new();
    for entry in entries {
        let sets = match entry {
            Values::Files(files) => vec![files.clone()],
            Values::Path(path) => directory::select(fetched, path)?,
            Values::Downward { items, metadata } => {
                let text = yaml::emit(&downward(items, metadata, target)?);
                layers.push(Layer::File { name: "downwardAPI".into(), text, sensitivity: Default::default() });
                continue;
            }
        };
        for files in &sets {
            for (path, content) in files.iter() {
                let name = files.display(path);
                let text = Source::decode(&name, content)?.to_owned();
                if text.contains("#@overlay/") || text.lines().any(|line| line.trim_start().starts_with("#@ ")) {
                    let warning =
                        Diagnostic::warning(format!("{name} is read as plain YAML, so its `#@` lines do nothing"));
                    warnings
                        .push(warning.hint(
                            "annotate the PackageInstall with ext.packaging.carvel.dev/ytt-data-values-overlays",
                        ));
                }
                layers.push(Layer::File { name, text, sensitivity: files.sensitivity() });
            }
        }
    }
    Ok(layers)
}

fn downward(items: &Node, metadata: &Node, target: &Target) -> Result<Node, Diagnostic> {
    let mut values = Node::empty_map();
    for item in items.items() {
        let given_or = |given: &Node, own: Node| if given.is_null() { own } else { given.clone() };
        let value = if let Some(path) = item["fieldPath"].as_str() {
            field(path, metadata, target)?
        } else if let Some(version) = item.get("kubernetesVersion") {
            given_or(&version["version"], target.kube_version.trim_start_matches('v').into())
        } else if let Some(apis) = item.get("kubernetesAPIs") {
            given_or(&apis["groupVersions"], json!(group_versions(target)).into())
        } else if let Some(version) = item["kappControllerVersion"]["version"].as_str() {
            version.into()
        } else {
            let error = Diagnostic::error(format!("`downwardAPI` has no value for `{}`", item["name"].text()));
            return Err(error.hint("no kapp-controller runs, so `kappControllerVersion` needs a `version`"));
        };
        // A dot parts keys, unless a backslash is before it.
        let name = item["name"].text().replace("\\.", "\0");
        let keys: Vec<String> = name.split('.').take(yaml::MAX_DEPTH).map(|key| key.replace('\0', ".")).collect();
        values.set(&keys.iter().map(String::as_str).collect::<Vec<_>>(), value);
    }
    Ok(values)
}

/// The target also lists kinds, as in `apps/v1/Deployment`.
fn group_versions(target: &Target) -> Vec<&String> {
    target.api_versions.iter().filter(|name| !name.contains(char::is_uppercase)).collect()
}

fn field(path: &str, metadata: &Node, target: &Target) -> Result<Node, Diagnostic> {
    let (field, key) = match path.split_once("['") {
        Some((field, key)) => (field, Some(key.trim_end_matches("']").replace("\\.", "."))),
        None => (path, None),
    };
    let found = match (field.strip_prefix("metadata."), key) {
        (Some("name"), None) => target.name.as_str().into(),
        (Some("namespace"), None) => target.namespace.as_str().into(),
        (Some(map @ ("labels" | "annotations")), Some(key)) => metadata[map][key.as_str()].clone(),
        (Some(map @ ("labels" | "annotations")), None) => metadata.get(map).cloned().unwrap_or_else(Node::empty_map),
        _ => Node::default(),
    };
    if found.is_null() {
        let error = Diagnostic::error(format!("`downwardAPI` finds nothing at `{path}`"));
        return Err(error.note("it offers the request's name, namespace, labels and annotations"));
    }
    Ok(found)
}
