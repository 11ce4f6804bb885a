//! Publishes a bundle or chart under its version, without replacing other content unasked.

use async_recursion::async_recursion as boxed;
use bytes::Bytes;
use pkg_document::Diagnostic;

use super::remote::{Remote, Written};
use super::store::{Backend, Store};
use crate::{Bundle, Client, Digest, Package, Registry, Repository, Result, blocking};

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
    /// Publishes a bundle under its name and version. Only `force` replaces a version with other content.
    #[boxed]
    pub async fn push(&self, registry: &Registry, bundle: &Bundle, force: bool) -> Result<Pushed> {
        let (client, metadata) = (self.with_given_deadline(), &bundle.package.metadata);
        let (repository, tag) = (registry.repository(&metadata.name)?, metadata.tag());
        let store = client.writer(&repository);
        let backend = store.backend().await?;
        let _lock = match &backend {
            Backend::Layout(layout) => {
                let (layout, what) = (layout.clone(), format!("another push to {repository}"));
                Some(client.wait_for(&what, blocking(move || layout.lock())).await??)
            }
            Backend::Remote(_) => None,
        };
        let (outcome, mut digest) = store.judge(bundle, &tag, force).await?;
        // Writing the same content again mends a layout's damaged blobs.
        match backend {
            Backend::Layout(layout) if digest == bundle.digest() => layout.put(bundle, &tag)?,
            Backend::Remote(remote) if outcome != PushOutcome::Unchanged => {
                let manifest = client.upload(&remote, bundle, &tag).await?;
                store.remember(&tag, &manifest);
                digest = Digest::of(&manifest);
            }
            _ => {}
        }
        Ok(Pushed { repository, tag, digest, outcome })
    }

    /// Returns the manifest that the registry took. One that refuses a bundle's media types gets it as an image.
    async fn upload(&self, remote: &Remote<'_>, bundle: &Bundle, tag: &str) -> Result<Bytes> {
        let Written::TypeRefused(refusal) = remote.put(bundle, tag).await? else { return Ok(bundle.manifest.clone()) };
        let Some(image) = bundle.as_image()? else { return Err(refusal) };
        remote.put(&image, tag).await?.done()?;
        let (own, other) = (bundle.digest(), image.digest());
        self.warn(format!(
            "the registry refuses a bundle's media types, so it is stored as an image, with the digest {other} in \
             place of {own}"
        ));
        Ok(image.manifest)
    }
}

impl Store<'_> {
    /// What pushing `bundle` would do, and the digest that the tag would then name.
    async fn judge(&self, bundle: &Bundle, tag: &str, force: bool) -> Result<(PushOutcome, Digest)> {
        let manifest = match self.to_replace(tag, force).await {
            Ok(Some(manifest)) => manifest,
            Ok(None) => return Ok((PushOutcome::Created, bundle.digest())),
            Err(_) if force && matches!(self.repository, Repository::Layout(_)) => {
                return Ok((PushOutcome::Replaced, bundle.digest()));
            }
            Err(error) => return Err(error),
        };
        let (there, ours) = (Digest::of(&manifest), &bundle.package);
        if there == ours.digest || bundle.as_image()?.is_some_and(|image| image.digest() == there) {
            return Ok((PushOutcome::Unchanged, there));
        }
        if force {
            return Ok((PushOutcome::Replaced, ours.digest));
        }
        // Another tool or compressor packs the same files to another digest.
        let is_same = |found: Package| {
            (found.artifact, &found.metadata) == (ours.artifact, &ours.metadata)
                && found.files.iter().eq(ours.files.iter())
        };
        if self.package(&manifest, Some(tag)).await.is_ok_and(is_same) {
            return Ok((PushOutcome::Unchanged, there));
        }
        let error = Diagnostic::error(format!("{}:{tag} already exists with other content", self.repository));
        let error = error.note(format!("the registry has {there}, and this is {}", ours.digest));
        Err(error.hint("raise the version, or pass --force to replace it"))
    }
}
