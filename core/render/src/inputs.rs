//! What a package is rendered with.

use std::sync::Arc;

use pkg_document::{Diagnostic, FileSet, Node, Sensitivity, Sources};
use pkg_helm::{Generated, HelmVersion, Host};
use serde::{Deserialize, Serialize};

use crate::Setting;

/// Takes the objects and a place for warnings, and gives the changed objects.
pub type PostRender = dyn Fn(&Sources, Vec<Node>, &mut Vec<Diagnostic>) -> Result<Vec<Node>, Diagnostic> + Send + Sync;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub target: Target,
    pub profile: Option<String>,
    /// The values of an earlier render, to lie over the package's defaults and profile.
    pub old_defaults: Option<Node>,
    /// Lowest first, all above the profile.
    pub values: Vec<Layer>,
    /// Whether one file lists all the layers. That a higher one hides a lower one is then meant, and gives no warning.
    pub are_layers_declared: bool,
    /// Changes the objects before any overlay does, as a helmfile's patches and post-renderer do.
    #[serde(skip)]
    pub post_render: Option<Arc<PostRender>>,
    /// In the order in which they run, after the package's and the profile's.
    pub overlays: Vec<Overlay>,
    /// The cluster's CRDs, for the keys of their lists.
    pub crds: Vec<Node>,
    /// Gives what the package's own tool would print, which need not be Kubernetes objects.
    pub raw: bool,
    /// Whether the result is shown with its secret values, which saves finding out which those are.
    pub shows_secrets: bool,
    /// Without it, a KCL module is refused.
    #[serde(skip)]
    pub kcl: Option<Arc<dyn crate::Kcl>>,
    pub chart: ChartInputs,
    /// Whether kustomizations merge the lists of custom resources by key, where Kustomize would replace them. With
    /// `None` they merge those of Pod templates, unless the render is raw.
    pub merge_crds: Option<bool>,
}

impl Inputs {
    /// The texts of the files and Secrets that give its values and overlays.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let values = self
            .values
            .iter()
            .filter_map(|it| if let Layer::File { text, .. } = it { Some(text.as_bytes()) } else { None });
        let overlays = self.overlays.iter().flat_map(|it| it.files.iter()).map(|(_, content)| &content[..]);
        values.chain(overlays).map(<[u8]>::to_vec).collect()
    }
}

/// What only Helm charts read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChartInputs {
    /// A chart cannot be rendered without one.
    #[serde(skip)]
    pub host: Option<Arc<dyn Host + Send + Sync>>,
    pub version: HelmVersion,
    /// What an earlier render generated, to be used again.
    pub generated: Generated,
    /// Whether the render has `crds/` although it is raw, or skips them.
    pub include_crds: bool,
    pub skip_crds: bool,
    /// Leaves `values.schema.json` unread, also that of a subchart.
    pub skip_schema_validation: bool,
}

/// The release and cluster that the objects are for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Serialize, Deserialize)]
pub enum Layer {
    /// A file's text, or a Secret's.
    File {
        name: String,
        text: String,
        sensitivity: Sensitivity,
    },
    Set(Setting),
    /// Values that are part of another document, and keep their origins there.
    Values(Node),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Overlay {
    /// The file's path as typed, or the Secret's name.
    pub name: String,
    /// The one file, or every key of the Secret in a [`FileSet::secret`].
    pub files: FileSet,
}
