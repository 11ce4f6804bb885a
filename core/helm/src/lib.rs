//! Turns a Helm chart's files into resources, as Helm does.

mod archive;
mod chart;
mod context;
mod dependencies;
mod files;
mod glob;
mod ignore;
mod lasting;
mod manifest;
mod render;
mod values;

use pkg_document::{Diagnostic, FileSet, Node, Origin, Sources, Str};

pub use chart::{Chart, Dependency};
pub use ignore::Ignore;
pub use pkg_gotemplate::{Generated, GeneratedKind, GeneratedValue, Host};
pub use render::render;

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Whose behaviour a chart gets where the two differ: Helm 3.19's or 4.2's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum HelmVersion {
    /// Helm 3.19.
    #[serde(rename = "3")]
    Three,
    /// Helm 4.2.
    #[default]
    #[serde(rename = "4")]
    Four,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub revision: u32,
    pub is_upgrade: bool,
}

/// Checks the values of one chart or subchart against the schema among its files, and gives any warnings.
pub type Check<'a> = &'a (dyn Fn(&FileSet, &Node) -> Result<Vec<Diagnostic>> + Sync);

pub struct Input<'a> {
    /// The user's values, merged.
    pub values: Node,
    /// Stands in for the top chart's `values.yaml`.
    pub defaults: Option<Node>,
    /// Whether the integer with this origin came from `--set`. Templates see all others as floats.
    pub from_set: &'a dyn Fn(Origin) -> bool,
    pub check: Check<'a>,
    pub release: Release,
    /// Empty for the version that Helm was built for.
    pub kube_version: &'a str,
    /// Empty for [`builtin_api_versions`].
    pub api_versions: &'a [String],
    pub version: HelmVersion,
    /// What an earlier rendering generated, to be used again.
    pub generated: &'a Generated,
    pub host: &'a dyn Host,
    /// Whether to read `crds/`, which often outweighs all the rest.
    pub with_crds: bool,
    /// Whether those count as served, as they do when Helm installs and not when it only renders.
    pub sees_crds: bool,
}

pub struct Output {
    /// In Helm's order, hooks and tests last.
    pub documents: Vec<Node>,
    pub made: Vec<Made>,
    /// The contents of `crds/`.
    pub crds: Vec<Node>,
    pub notes: Option<Notes>,
    /// The user's values over the chart's.
    pub values: Node,
    pub generated: Generated,
    pub warnings: Vec<Diagnostic>,
}

/// Which template made a document.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Made {
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
    /// Such as `app/templates/web.yaml`.
    pub template: Str,
}

/// Parses a chart's own templates, and runs none of them. A subchart may be switched off, so it is not looked at.
pub fn check_syntax(sources: &Sources, files: &FileSet) -> Result<()> {
    for path in files.paths().filter(|path| path.starts_with("templates/")) {
        pkg_gotemplate::File::parse(&files.source(sources, path)?)?;
    }
    Ok(())
}

/// What `.Capabilities.APIVersions` holds with no cluster to ask.
pub fn builtin_api_versions() -> Vec<String> {
    const GROUPS: &str = "admissionregistration.k8s.io:1,1alpha1,1beta1 internal.apiserver.k8s.io:1alpha1 \
        apps:1,1beta1,1beta2 authentication.k8s.io:1,1alpha1,1beta1 authorization.k8s.io:1,1beta1 autoscaling:1,2 \
        batch:1,1beta1 certificates.k8s.io:1,1beta1,1alpha1 coordination.k8s.io:1alpha2,1beta1,1 \
        discovery.k8s.io:1,1beta1 events.k8s.io:1,1beta1 extensions:1beta1 \
        flowcontrol.apiserver.k8s.io:1,1beta1,1beta2,1beta3 networking.k8s.io:1,1beta1 node.k8s.io:1,1alpha1,1beta1 \
        policy:1,1beta1 rbac.authorization.k8s.io:1,1beta1,1alpha1 resource.k8s.io:1,1beta2,1beta1,1alpha3 \
        scheduling.k8s.io:1alpha2,1beta1,1 storage.k8s.io:1beta1,1,1alpha1 storagemigration.k8s.io:1beta1 \
        apiextensions.k8s.io:1beta1,1";
    let groups = GROUPS.split_whitespace().filter_map(|group| group.split_once(':'));
    let named =
        groups.flat_map(|(group, versions)| versions.split(',').map(move |version| format!("{group}/v{version}")));
    std::iter::once("v1".to_owned()).chain(named).collect()
}

/// What a chart's `NOTES.txt` gives.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Notes {
    pub text: String,
    /// The same without the parts that secret values supplied.
    pub masked: String,
}
