//! Lists, resolves, pulls and pushes packages in OCI registries and layout directories.

mod attach;
mod copy;
mod layout;
pub(crate) mod manifest;
mod remote;
mod server;
mod store;
mod unpack;

use bytes::Bytes;
use pkg_document::{Diagnostic, some_of};
use pkg_version::{Range, Version};
use reqwest::Url;

pub(crate) use self::attach::{attachment_tag, media_type_of};
pub use self::copy::{Copied, Shipment};
pub(crate) use self::server::Server;
use self::store::Backend;
pub(crate) use self::store::{Content, Store};
pub(crate) use self::unpack::{only as only_layer, parse as parse_manifest};
use crate::location::check_tag;
use crate::reference::choose;
use crate::{Bundle, Client, Digest, Package, Registry, Repository, Result, Selector, blocking};

/// What a selector stands for now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pinned {
    /// Absent if the selector was a digest.
    pub tag: Option<String>,
    pub digest: Digest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pushed {
    pub repository: Repository,
    pub tag: String,
    /// Of what the tag now names.
    pub digest: Digest,
    pub outcome: PushOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PushOutcome {
    Created,
    Unchanged,
    Replaced,
}

impl Client {
    /// The tags that are versions, highest first.
    pub async fn versions(&self, repository: &Repository) -> Result<Vec<Version>> {
        Ok(versions_of(&self.reader(repository).tags().await?))
    }

    /// Finds what a selector stands for, without fetching the package.
    pub async fn resolve(&self, repository: &Repository, selector: &Selector) -> Result<Pinned> {
        let (tag, manifest) = self.reader(repository).find(selector).await?;
        Ok(Pinned { tag, digest: Digest::of(&manifest) })
    }

    /// Whether the registry has this manifest in this repository now, whatever the cache holds.
    pub async fn holds(&self, repository: &Repository, digest: Digest) -> Result<bool> {
        Ok(match self.reader(repository).backend().await? {
            Backend::Remote(remote) => remote.manifest(&digest.to_string()).await?.is_some(),
            Backend::Layout(layout) => layout.blob(digest)?.is_some(),
        })
    }

    /// A digest that was pulled before needs no network.
    pub async fn pull(&self, repository: &Repository, selector: &Selector) -> Result<Package> {
        self.pull_listed(repository, selector, None).await
    }

    /// Every pull passes here. `listed_by` is the chart repository whose index led to it.
    pub(crate) async fn pull_listed(
        &self,
        repository: &Repository,
        selector: &Selector,
        listed_by: Option<&Url>,
    ) -> Result<Package> {
        let store = self.reader(repository);
        let (tag, manifest) = store.find(selector).await?;
        let found = tag.clone().map_or_else(|| selector.clone(), Selector::Tag);
        let package = async {
            self.admit(&store, &manifest, listed_by).await?;
            store.package(&manifest, tag.as_deref()).await
        };
        package.await.map_err(|error| error.context(format_args!("cannot pull {repository}{found}")))
    }

    /// Publishes a bundle under its name and version. Only `force` replaces a version with other content.
    pub async fn push(&self, registry: &Registry, bundle: &Bundle, force: bool) -> Result<Pushed> {
        let metadata = &bundle.package.metadata;
        let (repository, tag) = (registry.repository(&metadata.name)?, metadata.tag());
        let store = self.writer(&repository);
        let backend = store.backend().await?;
        let _lock = match &backend {
            Backend::Layout(layout) => {
                let layout = layout.clone();
                Some(blocking(move || layout.lock()).await?)
            }
            Backend::Remote(_) => None,
        };
        let (outcome, digest) = store.judge(bundle, &tag, force).await?;
        // Writing the same content again mends a layout's damaged blobs.
        match backend {
            Backend::Layout(layout) if digest == bundle.digest() => layout.put(bundle, &tag)?,
            Backend::Remote(remote) if outcome != PushOutcome::Unchanged => remote.put(bundle, &tag).await?,
            _ => {}
        }
        Ok(Pushed { repository, tag, digest, outcome })
    }

    fn reader<'a>(&'a self, repository: &'a Repository) -> Store<'a> {
        Store { client: self, repository, actions: "pull" }
    }

    pub(crate) fn writer<'a>(&'a self, repository: &'a Repository) -> Store<'a> {
        Store { client: self, repository, actions: "pull,push" }
    }
}

impl Store<'_> {
    pub(crate) async fn find(&self, selector: &Selector) -> Result<(Option<String>, Bytes)> {
        let (tag, manifest) = match selector {
            Selector::Digest(digest) => return Ok((None, self.get(*digest, Content::Manifest).await?)),
            Selector::Tag(tag) => self.find_tag(tag.clone()).await?,
            Selector::Range(range) => self.find_range(range).await?,
            Selector::Stable => self.find_range(&Range::stable()).await?,
        };
        self.remember(&manifest);
        Ok((Some(tag), manifest))
    }

    async fn find_tag(&self, tag: String) -> Result<(String, Bytes)> {
        check_tag(&tag)?;
        if let Some(manifest) = self.tagged(&tag).await? {
            return Ok((tag, manifest));
        }
        let tags = self.tags().await?;
        let error = Diagnostic::error(format!("{} has no tag `{tag}`", self.repository)).note(its_tags(&tags));
        Err(if Range::parse(&tag).is_ok() {
            error.hint(format!("for a range of versions, write @{tag}"))
        } else {
            error
        })
    }

    async fn find_range(&self, range: &Range) -> Result<(String, Bytes)> {
        // An exact version is most often its own tag, which spares the list.
        if let Some(tag) = range.exact().as_ref().map(tag_of).filter(|tag| check_tag(tag).is_ok())
            && let Some(manifest) = self.tagged(&tag).await?
        {
            return Ok((tag, manifest));
        }
        let tags = self.tags().await?;
        let versions = versions_of(&tags);
        if versions.is_empty() {
            let error = Diagnostic::error(format!("no tag of {} is a version", self.repository)).note(its_tags(&tags));
            return Err(error.hint(format!("name a tag, as in {}:{}", self.repository, tags[0])));
        }
        self.find_tag(tag_of(choose(self.repository, range, &versions)?)).await
    }

    /// What pushing `bundle` would do, and the digest that the tag would then name.
    async fn judge(&self, bundle: &Bundle, tag: &str, force: bool) -> Result<(PushOutcome, Digest)> {
        let manifest = match self.tagged(tag).await {
            Ok(Some(manifest)) => manifest,
            Ok(None) => return Ok((PushOutcome::Created, bundle.digest())),
            Err(_) if force && matches!(self.repository, Repository::Layout(_)) => {
                return Ok((PushOutcome::Replaced, bundle.digest()));
            }
            Err(error) => return Err(error),
        };
        let (there, ours) = (Digest::of(&manifest), &bundle.package);
        if there != ours.digest && force {
            return Ok((PushOutcome::Replaced, ours.digest));
        }
        // Another tool or compressor packs the same files to another digest.
        let is_same = |found: Package| {
            (found.artifact, &found.metadata) == (ours.artifact, &ours.metadata)
                && found.files.iter().eq(ours.files.iter())
        };
        if there == ours.digest || self.package(&manifest, Some(tag)).await.is_ok_and(is_same) {
            return Ok((PushOutcome::Unchanged, there));
        }
        let error = Diagnostic::error(format!("{}:{tag} already exists with other content", self.repository));
        let error = error.note(format!("the registry has {there}, and this is {}", ours.digest));
        Err(error.hint("raise the version, or pass --force to replace it"))
    }
}

/// A tag is a version if it has all three numbers, so `1.2` and `20240101` are not.
fn version_of(tag: &str) -> Option<Version> {
    let text = tag.replace('_', "+");
    Version::parse_strict(text.strip_prefix('v').unwrap_or(&text)).and_then(|_| Version::parse(&text)).ok()
}

fn tag_of(version: &Version) -> String {
    version.original().replace('+', "_")
}

fn versions_of(tags: &[String]) -> Vec<Version> {
    let mut versions: Vec<Version> = tags.iter().filter_map(|tag| version_of(tag)).collect();
    versions.sort_by(|a, b| (b, b.metadata()).cmp(&(a, a.metadata())));
    versions
}

fn its_tags(tags: &[String]) -> String {
    const SHOWN: usize = 20;
    format!("its tags are {}", some_of(tags, SHOWN))
}
