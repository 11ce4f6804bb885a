//! The stored form of what is wanted. Flags amend a [`Request`], a document gives one, and each revision keeps its own.

use pkg_render::{HelmVersion, Layer, Setting};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Manager;
use crate::carvel::Carvel;

/// Among the names of attached Secrets, it marks one that is a ConfigMap's.
pub const CONFIG_MAP: &str = "configmap/";

/// It is stored in release records: fields may be added, never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    /// A reference. Once remembered, it spells out its registry and has a range.
    pub package: String,
    pub profile: Option<String>,
    pub values_secrets: Vec<String>,
    pub values_files: Vec<File>,
    pub settings: Vec<Setting>,
    pub overlay_secrets: Vec<String>,
    pub overlay_files: Vec<File>,
    /// The PackageInstall or App that says what the package is. The fields above lie over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carvel: Option<Box<Carvel>>,
    pub helm_version: HelmVersion,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge_crds: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_crds: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_schema_validation: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<Credentials>,
    /// The kind of resource from which the controller took the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<Manager>,
}

// The comments of its fields are also those of the CRD.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Credentials {
    /// It has `username` and `password`, or `token`, or `.dockerconfigjson`, or `ssh-privatekey` and `known_hosts`.
    pub secret: String,
    /// Where a password or token is sent. The default is the package's host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

/// A file's content as it was when it was given.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// Its path as typed.
    pub name: String,
    pub text: String,
    /// Whether `name` is a path on disk, and not a label.
    #[serde(default)]
    pub(crate) on_disk: bool,
}

impl File {
    /// A text that did not come from a file of that name.
    pub fn inline(name: impl Into<String>, text: String) -> Self {
        Self { name: name.into(), text, on_disk: false }
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Request {
    /// The layers of values that need no cluster, lowest first.
    pub fn own_layers(&self) -> impl Iterator<Item = Layer> {
        let file = |file: &File| Layer::File {
            name: file.name.clone(),
            text: file.text.clone(),
            sensitivity: Default::default(),
        };
        self.values_files.iter().map(file).chain(self.settings.iter().cloned().map(Layer::Set))
    }
}
