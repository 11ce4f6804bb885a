//! What the user wants of a release. Flags and documents both make a [`Request`], and each revision remembers its own.

mod amend;
mod document;

use pkg_document::{Diagnostic, Node};
use pkg_render::{Layer, Setting};
use serde::{Deserialize, Serialize};

pub(crate) use amend::Amendment;
pub use amend::{Inputs, Reuse, SetKind};
pub(crate) use document::Requested;

/// Among the names of attached Secrets, it marks one that is a ConfigMap's.
pub(crate) const CONFIG_MAP: &str = "configmap/";

/// It is stored in release records: fields may be added, never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Request {
    /// A reference. Once remembered, it spells out its registry and has a range.
    pub(crate) package: String,
    pub(crate) profile: Option<String>,
    pub(crate) values_secrets: Vec<String>,
    pub(crate) values_files: Vec<File>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) overlay_secrets: Vec<String>,
    pub(crate) overlay_files: Vec<File>,
    /// The PackageInstall or App that says what the package is. The fields above lie over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) carvel: Option<Box<crate::carvel::Carvel>>,
    pub(crate) helm_version: crate::HelmVersion,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) merge_crds: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) skip_crds: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) skip_schema_validation: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) credentials: Vec<Credentials>,
    /// The kind of resource from which the controller took the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) managed_by: Option<crate::control::Manager>,
}

/// A Secret with a login for fetching.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Credentials {
    pub(crate) secret: String,
    /// Where a password or token is sent. The default is the package's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<String>,
}

/// A file's content as it was when it was given.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    /// Its path as typed.
    pub(crate) name: String,
    pub(crate) text: String,
    /// Whether `name` is a path on disk, and not a label.
    #[serde(default)]
    pub(crate) on_disk: bool,
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Request {
    /// The layers of values that need no cluster, lowest first.
    pub(crate) fn own_layers(&self) -> impl Iterator<Item = Layer> {
        let file = |file: &File| Layer::File {
            name: file.name.clone(),
            text: file.text.clone(),
            sensitivity: Default::default(),
        };
        self.values_files.iter().map(file).chain(self.settings.iter().cloned().map(Layer::Set))
    }
}

/// Checks that a map has only these keys, each with a value of its type or null.
pub(crate) fn check_keys(node: &Node, what: &str, keys: &[(&str, &str)]) -> Result<(), Diagnostic> {
    let wrong = |what: &str, wanted: &str, node: &Node| {
        Diagnostic::error(format!("{what} must be a {wanted}, not a {}", node.type_name()))
            .at(node.origin)
            .without_excerpt()
    };
    if node.is_null() {
        return Ok(());
    }
    for entry in node.as_map().ok_or_else(|| wrong(what, "map", node))?.entries() {
        let Some((key, wanted)) = keys.iter().find(|(key, _)| entry.key == *key) else {
            let names: Vec<&str> = keys.iter().map(|(key, _)| *key).collect();
            let error = Diagnostic::error(format!("{what} has no field `{}`", entry.key))
                .at(entry.key_origin)
                .without_excerpt();
            return Err(error.suggest(&entry.key, &names).note(format!("its fields are {}", names.join(", "))));
        };
        if !entry.node.is_null() && entry.node.type_name() != *wanted {
            return Err(wrong(&format!("`{key}`"), wanted, &entry.node));
        }
    }
    Ok(())
}
