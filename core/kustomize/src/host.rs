//! What a build asks of the world outside.

use std::sync::Arc;

use pkg_document::{Diagnostic, FileSet, Node, Origin};
use serde::{Deserialize, Serialize};

/// A build's only way out.
///
/// Paths are normalised, `/`-separated and relative to the directory being built, so they may start with `../`.
pub trait Host {
    fn kind(&self, path: &str) -> Option<EntryKind>;

    /// The path of a base's directory once symbolic links are resolved.
    fn real_directory(&self, path: &str) -> Result<String, Diagnostic> {
        Ok(path.to_owned())
    }

    /// A file's name for messages, and its content. No symbolic link may lead out of the directory `within`.
    fn read(&self, path: &str, within: &str) -> Result<(String, Arc<[u8]>), Diagnostic>;

    /// Whether a kustomization may read files outside its directory. It is asked only when one tries to, and never
    /// for a fetched one.
    fn allows_outside_files(&self) -> bool {
        false
    }

    /// Fetches a file or a whole repository, and returns a path under which `kind` and `read` now serve it.
    fn fetch(&self, remote: &Remote) -> Result<String, Diagnostic>;

    /// Says that what was fetched turned out to be of no use.
    fn discard(&self, _remote: &Remote) {}

    /// Renders a chart as `helm template` does.
    fn helm(&self, chart: &HelmChart) -> Result<Vec<Node>, Diagnostic>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EntryKind {
    File,
    Directory,
}

impl EntryKind {
    /// What a set has at `path`.
    pub fn of(files: &FileSet, path: &str) -> Option<Self> {
        if files.contains(path) { Some(Self::File) } else { files.under(path).next().map(|_| Self::Directory) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remote {
    /// `repository` is what `git clone` takes. Without a reference, the default branch is meant.
    Git {
        repository: String,
        reference: Option<String>,
    },
    File {
        url: String,
    },
}

/// One entry of `helmCharts`.
#[derive(Clone, Debug)]
pub struct HelmChart {
    pub name: String,
    /// Where the chart is. If there is no such directory, `repository` is set and the chart comes from there.
    pub directory: String,
    pub repository: Option<String>,
    pub version: Option<String>,
    /// Whether a pre-release may be chosen.
    pub devel: bool,
    /// Without one, `helm template` calls the release `release-name`.
    pub release_name: Option<String>,
    pub name_template: Option<String>,
    pub namespace: Option<String>,
    /// A map that goes over the chart's defaults, as one `-f` file would.
    pub values: Node,
    pub api_versions: Vec<String>,
    pub kube_version: Option<String>,
    pub include_crds: bool,
    pub skip_hooks: bool,
    pub skip_tests: bool,
    /// Where the entry was written.
    pub origin: Origin,
}
