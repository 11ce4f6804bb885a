//! Lists, resolves, pulls and pushes packages in OCI registries and layout directories.

mod attach;
mod challenge;
mod copy;
mod cosign;
mod layout;
mod login;
mod push;
mod referrers;
mod remote;
mod server;
mod store;
mod unpack;
mod verify;

use async_recursion::async_recursion as boxed;
use bytes::Bytes;
use pkg_document::{Diagnostic, some_of};
use pkg_versions::{Range, Version};
use reqwest::Url;

pub(crate) use self::attach::{attachment_tag, media_type_of};
pub use self::copy::{Copied, Shipment};
pub use self::cosign::{SignatureFormat, Signed};
pub use self::push::{PushOutcome, Pushed};
pub(crate) use self::remote::Written;
use self::store::Backend;
pub(crate) use self::store::{Content, Store};
pub(crate) use self::unpack::{only as only_layer, parse as parse_manifest};
use crate::location::check_tag;
use crate::reference::choose;
use crate::signature::check_identity;
use crate::tags::{version_of, versions_of};
use crate::{Client, Digest, Package, Repository, Result, Selector};

/// What a selector stands for now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pinned {
    /// Absent if the selector was a digest.
    pub tag: Option<String>,
    pub digest: Digest,
}

impl Client {
    /// The tags that are versions, highest first.
    #[boxed]
    pub async fn versions(&self, repository: &Repository) -> Result<Vec<Version>> {
        Ok(versions_of(&self.for_repository(repository).reader(repository).tags().await?))
    }

    /// Finds what a selector stands for, without fetching the package.
    #[boxed]
    pub async fn resolve(&self, repository: &Repository, selector: &Selector) -> Result<Pinned> {
        let (tag, manifest) = self.for_repository(repository).reader(repository).find(selector).await?;
        Ok(Pinned { tag, digest: Digest::of(&manifest) })
    }

    /// Whether the registry has this manifest in this repository now, whatever the cache holds.
    #[boxed]
    pub async fn holds(&self, repository: &Repository, digest: Digest) -> Result<bool> {
        Ok(match self.for_repository(repository).reader(repository).backend().await? {
            Backend::Remote(remote) => remote.has_manifest(digest).await?,
            Backend::Layout(layout) => layout.blob(digest)?.is_some(),
        })
    }

    /// A digest that was pulled before needs no network.
    #[boxed]
    pub async fn pull(&self, repository: &Repository, selector: &Selector) -> Result<Package> {
        self.for_repository(repository).pull_listed(repository, selector, None).await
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
            let is_signed = self.admit(&store, &manifest, listed_by).await?;
            let package = store.package(&manifest, tag.as_deref()).await?;
            // A digest names its content, so only a tag can mislead.
            if let Some(tag) = tag.as_deref().filter(|_| is_signed) {
                let version = version_of(tag);
                if !check_identity(&package, repository.name(), version.as_ref())? && version.is_some() {
                    self.warn(format!(
                        "{repository}:{tag} states no version, so its signature does not vouch for that tag"
                    ));
                }
            }
            Ok::<_, Diagnostic>(package)
        };
        package.await.map_err(|error| error.context(format_args!("cannot pull {repository}{found}")))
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
}

fn tag_of(version: &Version) -> String {
    version.original().replace('+', "_")
}

fn its_tags(tags: &[String]) -> String {
    const SHOWN: usize = 20;
    format!("its tags are {}", some_of(tags, SHOWN))
}
