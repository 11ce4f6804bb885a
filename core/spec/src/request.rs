//! The stored form of what is wanted. Flags amend a [`Request`], a document gives one, and each revision keeps its own.

use pkg_helmfile::{Patches, PostRenderer};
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
    /// The Secrets with keys for what SOPS encrypted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sops_key_secrets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helmfile: Option<Box<FromHelmfile>>,
    /// The kind of resource from which the controller took the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<Manager>,
}

/// What a helmfile gives a release that no flag or document can.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FromHelmfile {
    pub patches: Patches,
    /// The post-renderer's name.
    pub post_renderer: Option<String>,
    /// A record never gives a program to run, so only a request that was just read from a helmfile has it.
    #[serde(skip)]
    pub program: Option<PostRenderer>,
    /// The texts in the request's values that the helmfile's templates made of secrets.
    pub secrets: Vec<String>,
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

    pub(crate) fn is_encrypted(&self) -> bool {
        pkg_sops::is_encrypted(&self.text)
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Request {
    /// The request without what depends on where its files lay, and on where its document stood in its file.
    pub fn without_places(&self, is_package_local: bool) -> Self {
        let mut request = self.clone();
        for file in request.values_files.iter_mut().chain(&mut request.overlay_files) {
            *file = File::inline("", file.text.trim().to_owned());
        }
        if let Some(Patches { json, strategic_merge, transformers, .. }) =
            request.helmfile.as_mut().map(|it| &mut it.patches)
        {
            json.iter_mut().chain(strategic_merge).chain(transformers).for_each(|file| file.name.clear());
        }
        if is_package_local {
            request.package.clear();
        }
        request
    }

    /// Whether it has what a `pkg` from before encrypted files and helmfiles would take for something else.
    pub fn needs_record_format_2(&self) -> bool {
        self.helmfile.is_some() || self.values_files.iter().chain(&self.overlay_files).any(File::is_encrypted)
    }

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
