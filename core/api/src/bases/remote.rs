//! What a kustomization reads over the network, and the surroundings of one that is itself in Git.

use std::sync::{Arc, OnceLock};

use pkg_bundle::{ChartRepository, Client, Digest, GitSource, Reference, Selector};
use pkg_document::{Diagnostic, FileSet};
use pkg_render::{EntryKind, RemoteBase, Surroundings};
use tokio::runtime::Handle;

use super::Result;
use crate::Pkg;

/// Fetches for a build, which runs on a thread outside the runtime.
pub(super) struct Network {
    client: Client,
    runtime: Handle,
}

impl Network {
    pub(super) fn new(pkg: &Pkg) -> Self {
        Self { client: pkg.client.clone(), runtime: Handle::current() }
    }

    pub(super) fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        match remote {
            RemoteBase::Git { repository, reference } => self.checkout(&git_url(repository), reference.as_deref()),
            RemoteBase::File { url } => {
                let content = self.runtime.block_on(self.client.download(url, None))?;
                let (mut files, digest) = (FileSet::new(""), Digest::of(&content));
                files.insert("content", content);
                Ok((files, digest.to_string()))
            }
            RemoteBase::Chart { repository, name, version, devel } => {
                let range = version.as_deref().or(devel.then_some(">=0.0.0-0"));
                let selector = range.map_or(Ok(Selector::Stable), Selector::parse)?;
                let chart = self.runtime.block_on(self.pull_chart(repository, name, &selector))?;
                Ok((chart.files, chart.digest.to_string()))
            }
        }
    }

    fn checkout(&self, url: &str, reference: Option<&str>) -> Result<(FileSet, String)> {
        let checkout = self.runtime.block_on(self.client.fetch_git(&GitSource::new(url, "", reference)?))?;
        Ok((checkout.files, checkout.commit))
    }

    async fn pull_chart(&self, url: &str, name: &str, selector: &Selector) -> Result<pkg_bundle::Package> {
        if !url.starts_with("oci://") {
            return self.client.pull_chart(&ChartRepository::new(url, None)?, name, selector).await;
        }
        match Reference::parse(&format!("{}/{name}", url.trim_end_matches('/')))? {
            Reference::Oci { repository, .. } if !url.starts_with("oci:///") => {
                self.client.pull(&repository, selector).await
            }
            _ => Err(Diagnostic::error(format!("`{url}` is not a registry"))),
        }
    }
}

/// Writes `git@host:team/repo` as a URL.
fn git_url(repository: &str) -> String {
    if repository.contains("://") {
        return repository.to_owned();
    }
    format!("ssh://{}", repository.replacen(":/", "/", 1).replacen(':', "/", 1))
}

pub(super) struct Repository {
    /// It names a commit.
    source: GitSource,
    /// The kustomization's directory.
    own: FileSet,
    /// Fetched only if the build looks outside that directory.
    whole: OnceLock<Result<FileSet>>,
    network: Network,
}

impl Repository {
    pub(super) fn new(source: GitSource, own: FileSet, network: Network) -> Self {
        Self { source, own, whole: OnceLock::new(), network }
    }

    /// The set that holds `path`, and its path there.
    fn find(&self, path: &str) -> Result<(&FileSet, String)> {
        let leaves = |path: &str| path.split('/').next() == Some("..");
        if !leaves(path) {
            return Ok((&self.own, path.to_owned()));
        }
        let inner = pkg_kustomize::join(self.source.directory(), path);
        if leaves(&inner) {
            return Err(Diagnostic::error(format!("`{path}` is outside the Git repository")));
        }
        let fetch = || self.network.checkout(self.source.url(), self.source.reference()).map(|(files, _)| files);
        Ok((self.whole.get_or_init(fetch).as_ref().map_err(Clone::clone)?, inner))
    }
}

impl Surroundings for Repository {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        // Entering a directory that cannot be looked at gives the reason.
        self.find(path).map_or(Some(EntryKind::Directory), |(files, path)| EntryKind::of(files, &path))
    }

    fn real_directory(&self, path: &str) -> Result<String> {
        self.find(path).map(|_| path.to_owned())
    }

    fn read(&self, path: &str, _within: &str) -> Result<Arc<[u8]>> {
        let (files, inner) = self.find(path)?;
        files.get(&inner).cloned().ok_or_else(|| Diagnostic::error(format!("`{path}` does not exist")))
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet> {
        self.find(directory).map(|(files, path)| files.subdirectory(&path))
    }

    fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        let is_on_disk = |url: &str| url.starts_with("file://");
        match remote {
            RemoteBase::Git { repository, .. } if is_on_disk(repository) && !is_on_disk(self.source.url()) => {
                Err(Diagnostic::error("a package from another machine cannot refer to a repository on this one"))
            }
            _ => self.network.fetch(remote),
        }
    }
}
