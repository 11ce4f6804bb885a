//! What a package is rendered with.

use std::sync::Arc;

use pkg_document::{FileSet, Node};
use pkg_helm::{Generated, HelmVersion, Host};

use crate::Setting;

#[derive(Clone, Default)]
pub struct Inputs {
    pub target: Target,
    pub profile: Option<String>,
    /// The values of an earlier render, to lie over the package's defaults and profile.
    pub old_defaults: Option<Node>,
    /// Lowest first, all above the profile.
    pub values: Vec<Layer>,
    /// In the order in which they run, after the package's and the profile's.
    pub overlays: Vec<Overlay>,
    /// The cluster's CRDs, for the keys of their lists.
    pub crds: Vec<Node>,
    /// Gives what the package's own tool would print, which need not be Kubernetes objects.
    pub raw: bool,
    /// Without it, a KCL module is refused.
    pub kcl: Option<Arc<dyn crate::Kcl>>,
    pub chart: ChartInputs,
    /// Whether kustomizations merge the lists of custom resources by key, where Kustomize would replace them. With
    /// `None` they merge those of Pod templates, unless the render is raw.
    pub merge_crds: Option<bool>,
}

/// What only Helm charts read.
#[derive(Clone, Default)]
pub struct ChartInputs {
    /// A chart cannot be rendered without one.
    pub host: Option<Arc<dyn Host + Send + Sync>>,
    pub version: HelmVersion,
    /// What an earlier render generated, to be used again.
    pub generated: Generated,
    /// Whether a raw render has `crds/`. Any other always does.
    pub include_crds: bool,
}

/// The release and cluster that the objects are for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub namespace: String,
    /// Empty if unknown, and then the package's `kubeVersion` is not checked.
    pub kube_version: String,
    pub api_versions: Vec<String>,
    pub revision: u32,
    pub is_upgrade: bool,
}

/// Values given by the user.
#[derive(Clone)]
pub enum Layer {
    /// A file's text, or a Secret's, which no message quotes.
    File {
        name: String,
        text: String,
        secret: bool,
    },
    Set(Setting),
}

#[derive(Clone)]
pub struct Overlay {
    /// The file's path as typed, or the Secret's name.
    pub name: String,
    /// The one file, or every key of the Secret in a [`FileSet::secret`].
    pub files: FileSet,
}
