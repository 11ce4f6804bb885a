//! What is asked of a tree.

use std::path::PathBuf;

use pkg_spec::Inputs;
use pkg_stack::StackOptions;

/// Which part of a repository to render, and where its sources are.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct TreeOptions {
    /// A package, a helmfile, or a file or directory of objects.
    pub path: PathBuf,
    /// Also renders what each Release, Kustomization, HelmRelease, Application and ApplicationSet would apply.
    pub follow: bool,
    /// The repository. The default is the Git work tree of `path`, which then stands only for the URLs of its remotes.
    /// One that is given stands for every Git URL that `sources` lack.
    pub root: Option<PathBuf>,
    /// Directories that stand for URLs. That of a chart repository holds one directory for each chart.
    pub sources: Vec<(String, PathBuf)>,
    /// Files of objects that exist only in the cluster.
    pub given: Vec<PathBuf>,
    /// The Kubernetes version that templates see.
    pub kube_version: Option<String>,
    /// What a chart's `.Capabilities.APIVersions` has besides the built-in APIs.
    pub api_versions: Vec<String>,
    /// Values and overlays, if `path` is a package.
    pub inputs: Inputs,
    /// The environment and the selectors, if `path` is a helmfile.
    pub helmfile: StackOptions,
}
