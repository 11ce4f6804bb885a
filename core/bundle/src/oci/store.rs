//! Reads a repository, whether on a server or on disk. What it returns for a digest has been checked against it.

use bytes::Bytes;
use pkg_document::Diagnostic;

use super::layout::Layout;
use super::remote::Remote;
use crate::{Client, Digest, Repository, Result};

pub(crate) struct Store<'a> {
    pub(super) client: &'a Client,
    pub(crate) repository: &'a Repository,
    /// What to ask a token for.
    pub(super) actions: &'static str,
}

pub(super) enum Backend<'a> {
    Remote(Remote<'a>),
    Layout(Layout),
}

#[derive(Clone, Copy)]
pub(crate) enum Content<'a> {
    Manifest,
    Config,
    /// With its name in progress events.
    Layer(&'a str),
}

impl<'a> Store<'a> {
    /// A server is contacted only from here on, so what is cached is read offline.
    pub(super) async fn backend(&self) -> Result<Backend<'a>> {
        Ok(match self.repository {
            Repository::Server { host, path } => {
                Backend::Remote(Remote::open(self.client, host, path, self.actions).await?)
            }
            Repository::Layout(path) => {
                self.client.check_disk_allowed().map(|()| Backend::Layout(Layout(path.clone())))?
            }
        })
    }

    pub(super) async fn tags(&self) -> Result<Vec<String>> {
        let tags = match self.backend().await? {
            Backend::Remote(remote) => remote.tags().await?,
            Backend::Layout(layout) => layout.tags()?,
        };
        tags.filter(|tags| !tags.is_empty()).ok_or_else(|| self.no_such_package())
    }

    fn no_such_package(&self) -> Diagnostic {
        let name = self.repository.name();
        let error = Diagnostic::error(format!("there is no package `{name}` at {}", self.repository));
        let neighbours = match self.repository {
            Repository::Layout(path) => path.parent().and_then(|parent| parent.read_dir().ok()),
            Repository::Server { .. } => None,
        };
        let names = neighbours.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
        error
            .suggest(name, names.filter(|other| other != name))
            .hint("check the name and the registry, or publish it with `pkg push`")
    }

    /// The manifest that a tag names now.
    pub(crate) async fn tagged(&self, tag: &str) -> Result<Option<Bytes>> {
        match self.backend().await? {
            Backend::Remote(remote) => remote.manifest(tag).await,
            Backend::Layout(layout) => layout.tagged(tag),
        }
    }

    pub(crate) async fn get(&self, digest: Digest, content: Content<'_>) -> Result<Bytes> {
        if let Some(cached) = self.is_cached().then(|| self.client.cached_blob(digest)).flatten() {
            return Ok(cached);
        }
        let missing = || Diagnostic::error(format!("{} does not hold {digest}", self.repository));
        let found = match (self.backend().await?, content) {
            (Backend::Layout(layout), _) => return layout.blob(digest)?.ok_or_else(missing),
            (Backend::Remote(remote), Content::Manifest) => remote.manifest(&digest.to_string()).await?,
            (Backend::Remote(remote), Content::Config) => remote.blob(digest, None).await?,
            (Backend::Remote(remote), Content::Layer(name)) => remote.blob(digest, Some(name)).await?,
        };
        let found = found.ok_or_else(missing)?;
        digest.verify(&found, format_args!("what {} sent", self.repository))?;
        self.client.cache_blob(digest, &found);
        Ok(found)
    }

    /// Keeps a manifest that was fetched by its tag, for when it is asked for by its digest.
    pub(super) fn remember(&self, manifest: &[u8]) {
        let digest = Digest::of(manifest);
        if self.is_cached() && self.client.cached_blob(digest).is_none() {
            self.client.cache_blob(digest, manifest);
        }
    }

    fn is_cached(&self) -> bool {
        matches!(self.repository, Repository::Server { .. })
    }
}
