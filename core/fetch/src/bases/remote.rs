//! What a kustomization reads over the network, and the file system of one that is itself in Git.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pkg_bundle::{ChartRepository, Checkout, Client, Digest, External, GitSource, Reference, Selector};
use pkg_document::{Diagnostic, FileSet};
use pkg_render::{EntryKind, FileSystem, RemoteBase};
use tokio::runtime::Handle;

use super::Result;
use crate::Fetcher;

/// Fetches for a build, which runs on a thread outside the runtime.
pub struct Network {
    client: Client,
    runtime: Handle,
    /// The Git bases, whose submodules and LFS files are fetched when the build asks for them.
    checkouts: Mutex<HashMap<RemoteBase, Checkout>>,
}

impl Network {
    pub fn new(fetcher: &Fetcher) -> Self {
        Self { client: fetcher.client.with_deadline(), runtime: Handle::current(), checkouts: Mutex::default() }
    }

    pub fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        match remote {
            RemoteBase::Git { repository, reference } => {
                let checkout = self.checkout(&GitSource::new(&git_url(repository), "", reference.as_deref())?)?;
                self.checkouts.lock().unwrap_or_else(PoisonError::into_inner).insert(remote.clone(), checkout.clone());
                Ok((checkout.files, checkout.commit))
            }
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

    /// See [`FileSystem::fetch_more`].
    pub fn fetch_more(&self, remote: &RemoteBase, path: &str, with_contents: bool) -> Result<Option<FileSet>> {
        let mut checkouts = self.checkouts.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(checkout) = checkouts.get_mut(remote) else { return Ok(None) };
        Ok(self.fetch_external(checkout, path, with_contents)?.then(|| checkout.files.clone()))
    }

    fn checkout(&self, source: &GitSource) -> Result<Checkout> {
        self.runtime.block_on(self.client.fetch_git_tree(source))
    }

    /// Fetches the submodule or LFS file at `path`, and those below it if its contents are wanted.
    fn fetch_external(&self, checkout: &mut Checkout, path: &str, with_contents: bool) -> Result<bool> {
        let is_needed = |external: &External| external.holds(path) || with_contents && external.is_in(path);
        self.runtime.block_on(self.client.fetch_external(checkout, is_needed))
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

/// Kustomize takes `git@host/team/repo` as well as `git@host:team/repo`.
fn git_url(repository: &str) -> String {
    if repository.contains(':') { GitSource::url_of(repository) } else { format!("ssh://{repository}") }
}

pub(super) struct Repository {
    /// It names a commit.
    source: GitSource,
    /// The kustomization's directory.
    own: Mutex<Checkout>,
    /// Fetched only if the build looks outside that directory.
    whole: OnceLock<Result<Mutex<Checkout>>>,
    network: Network,
}

impl Repository {
    pub(super) fn new(source: GitSource, own: Checkout, network: Network) -> Self {
        Self { source, own: own.into(), whole: OnceLock::new(), network }
    }

    /// Runs `look` on the set that holds `path`, with its path there.
    fn look<T>(&self, path: &str, with_contents: bool, look: impl FnOnce(&FileSet, &str) -> T) -> Result<T> {
        let (checkout, path) = self.find(path)?;
        let mut checkout = checkout.lock().unwrap_or_else(PoisonError::into_inner);
        self.network.fetch_external(&mut checkout, &path, with_contents)?;
        Ok(look(&checkout.files, &path))
    }

    fn find(&self, path: &str) -> Result<(&Mutex<Checkout>, String)> {
        let leaves = |path: &str| path.split('/').next() == Some("..");
        if !leaves(path) {
            return Ok((&self.own, path.to_owned()));
        }
        let inner = pkg_kustomize::join(self.source.directory(), path);
        if leaves(&inner) {
            return Err(Diagnostic::error(format!("`{path}` is outside the Git repository")));
        }
        let fetch = || self.network.checkout(&self.source.at("", self.source.reference())?).map(Mutex::new);
        Ok((self.whole.get_or_init(fetch).as_ref().map_err(Clone::clone)?, inner))
    }
}

impl FileSystem for Repository {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        // Entering a directory that cannot be looked at gives the reason.
        self.look(path, false, EntryKind::of).unwrap_or(Some(EntryKind::Directory))
    }

    fn real_directory(&self, path: &str) -> Result<String> {
        self.look(path, false, |_, _| path.to_owned())
    }

    fn read(&self, path: &str, _within: &str) -> Result<Arc<[u8]>> {
        let content = self.look(path, false, |files, inner| files.get(inner).cloned())?;
        content.ok_or_else(|| Diagnostic::error(format!("`{path}` does not exist")))
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet> {
        self.look(directory, true, FileSet::subdirectory)
    }

    fn fetch_more(&self, remote: &RemoteBase, path: &str, with_contents: bool) -> Result<Option<FileSet>> {
        self.network.fetch_more(remote, path, with_contents)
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
