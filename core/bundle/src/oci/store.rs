//! Reads a repository, whether on a server or on disk. What it returns for a digest has been checked against it.

use bytes::Bytes;
use pkg_document::Diagnostic;

use super::layout::Layout;
use super::remote::{Remote, Tagged};
use crate::{Client, Digest, Repository, Result};

/// The cache's directory for the digest that each tag last named.
const TAG_CACHE: &str = "tags-1";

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
        match self.look_up(tag).await? {
            Tagged::Manifest(manifest) => Ok(Some(manifest)),
            Tagged::Absent => Ok(None),
            Tagged::Forbidden(refusal) => Err(refusal),
        }
    }

    /// The manifest that writing a tag would replace. With `force`, a user who may only write need not know it.
    pub(super) async fn to_replace(&self, tag: &str, force: bool) -> Result<Option<Bytes>> {
        match self.look_up(tag).await? {
            Tagged::Manifest(manifest) => Ok(Some(manifest)),
            Tagged::Forbidden(refusal) if !force => Err(refusal
                .context(format_args!("cannot tell what {}:{tag} would replace", self.repository))
                .hint("pass --force to write it all the same")),
            Tagged::Absent | Tagged::Forbidden(_) => Ok(None),
        }
    }

    /// The server is always asked, but a manifest that is cached is not fetched again.
    async fn look_up(&self, tag: &str) -> Result<Tagged> {
        let remote = match self.backend().await? {
            Backend::Remote(remote) => remote,
            Backend::Layout(layout) => return Ok(layout.tagged(tag)?.map_or(Tagged::Absent, Tagged::Manifest)),
        };
        if let Some(known) = self.last_tagged(tag)
            && remote.digest_of(tag).await? == Some(Digest::of(&known))
        {
            return Ok(Tagged::Manifest(known));
        }
        let found = remote.tagged(tag).await?;
        if let Tagged::Manifest(manifest) = &found {
            self.remember(tag, manifest);
        }
        Ok(found)
    }

    fn last_tagged(&self, tag: &str) -> Option<Bytes> {
        let digest = self.client.cached_entry(TAG_CACHE, &format!("{}:{tag}", self.repository))?;
        self.client.cached_blob(Digest::parse(str::from_utf8(&digest).ok()?).ok()?)
    }

    pub(crate) async fn get(&self, digest: Digest, content: Content<'_>) -> Result<Bytes> {
        if let Some(cached) = self.is_cached().then(|| self.client.cached_blob(digest)).flatten() {
            return Ok(cached);
        }
        let missing = || Diagnostic::error(format!("{} does not hold {digest}", self.repository));
        let found = match (self.backend().await?, content) {
            (Backend::Layout(layout), _) => return layout.blob(digest)?.ok_or_else(missing),
            (Backend::Remote(remote), Content::Manifest) => remote.manifest(digest).await?,
            (Backend::Remote(remote), Content::Config) => remote.blob(digest, None).await?,
            (Backend::Remote(remote), Content::Layer(name)) => remote.blob(digest, Some(name)).await?,
        };
        let found = found.ok_or_else(missing)?;
        digest.verify(&found, format_args!("what {} sent", self.repository))?;
        self.client.cache_blob(digest, &found);
        Ok(found)
    }

    /// Keeps a server's manifest, for when it is asked for by its digest, or by its tag again.
    pub(super) fn remember(&self, tag: &str, manifest: &[u8]) {
        let digest = Digest::of(manifest);
        self.client.cache_blob(digest, manifest);
        self.client.cache_entry(TAG_CACHE, &format!("{}:{tag}", self.repository), digest.hex().as_bytes());
    }

    fn is_cached(&self) -> bool {
        matches!(self.repository, Repository::Server { .. })
    }
}
