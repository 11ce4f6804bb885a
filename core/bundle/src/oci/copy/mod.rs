//! Copies a package with its images and signatures, byte for byte, so that every digest stays what it was.
//!
//! Blobs go before the manifests that name them, and the package's tag goes last. A copy that breaks off therefore
//! shows no half of a package, and running it again sends only what is missing.

mod blob;
mod file;

use std::collections::HashSet;
use std::path::PathBuf;

use async_recursion::async_recursion as boxed;
use bytes::Bytes;
use pkg_document::Diagnostic;
use serde_json::Value;

use self::file::Opened;
use super::remote::Written;
use super::store::{Content, Store};
use super::unpack::IMGPKG_LABEL;
use super::{attachment_tag, media_type_of, parse_manifest};
use crate::disk::lock;
use crate::http::SMALL;
use crate::{Client, Digest, Repository, Result, blocking};

const MAX_MANIFESTS: usize = 100_000;
/// The ends of cosign's tags. Under the first two, each layer stands alone.
const ATTACHMENTS: [&str; 3] = [".sig", ".att", ".sbom"];

/// What is to be copied.
pub struct Shipment {
    name: String,
    tag: String,
    repository: Repository,
    digest: Digest,
    images: Vec<(Repository, Digest)>,
    /// The tar file behind `repository`, if there is one.
    file: Option<Opened>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Copied {
    pub blobs_copied: u64,
    /// Those that were there already.
    pub blobs_skipped: u64,
    pub bytes_copied: u64,
}

impl Shipment {
    /// Without a tag, the copy gets the one that imgpkg would give it.
    pub fn new(repository: Repository, tag: Option<String>, digest: Digest, images: Vec<(Repository, Digest)>) -> Self {
        let tag = tag.unwrap_or_else(|| image_tag(digest));
        Self { name: repository.name().into(), tag, repository, digest, images, file: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn image_count(&self) -> usize {
        self.images.len()
    }
}

/// A registry may collect what has no tag.
fn image_tag(digest: Digest) -> String {
    attachment_tag(digest, ".imgpkg")
}

impl Client {
    /// Whether an image is an imgpkg bundle, which locks images of its own.
    #[boxed]
    pub async fn is_imgpkg_bundle(&self, repository: &Repository, digest: Digest) -> Result<bool> {
        let store = self.reader(repository);
        let manifest = parse_manifest(&store.get(digest, Content::Manifest).await?)?;
        let Some(config) = manifest.config.filter(|config| config.size <= SMALL) else { return Ok(false) };
        let config: Value =
            serde_json::from_slice(&store.get(config.digest, Content::Config).await?).unwrap_or_default();
        Ok(config["config"]["Labels"].get(IMGPKG_LABEL).is_some())
    }

    /// Puts the package and all its images in one repository. Only `force` moves a tag that names other content.
    #[boxed]
    pub async fn copy(&self, shipment: &Shipment, repository: &Repository, force: bool) -> Result<Copied> {
        let client = self.with_given_deadline();
        let (source, target) = (client.reader(&shipment.repository), client.writer(repository));
        let (tag, digest) = (shipment.tag.as_str(), shipment.digest);
        if !force && target.to_replace(tag, force).await?.is_some_and(|there| Digest::of(&there) != digest) {
            let error = Diagnostic::error(format!("{repository}:{tag} already exists with other content"));
            return Err(error.hint("pass --force to replace it"));
        }
        let spool = match repository {
            Repository::Layout(path) => path.join(".partial"),
            Repository::Server { .. } => {
                self.settings().cache.join("partial").join(Digest::of(repository.to_string().as_bytes()).hex())
            }
        };
        let lock_file = spool.join("lock");
        let _lock =
            client.wait_for(&format!("another copy to {repository}"), blocking(move || lock(&lock_file))).await??;
        let (blobs, manifests, copied) = Default::default();
        let mut copier = Copier { target, spool, file: shipment.file.as_ref(), blobs, manifests, copied };
        for (origin, image) in &shipment.images {
            let copy = copier.tree(&client.reader(origin), *image, image_tag(*image)).await;
            copy.map_err(|error| error.context(format!("cannot copy the image {image}")))?;
        }
        copier.tree(&source, digest, tag.to_owned()).await?;
        Ok(copier.copied)
    }
}

/// A copy keeps every digest, so it cannot fall back to other media types as a push does.
fn require_same_type(written: Written) -> Result<()> {
    written.done().map_err(|refusal| {
        refusal.note("a copy keeps the digest, and so cannot change a media type").hint(
            "`pkg push` and `pkg sign` use types that such a registry takes; publish there first, and copy from there",
        )
    })
}

struct Copier<'a> {
    target: Store<'a>,
    /// Where a blob is kept while it is on its way.
    spool: PathBuf,
    file: Option<&'a Opened>,
    /// What this copy has dealt with.
    blobs: HashSet<Digest>,
    manifests: HashSet<Digest>,
    copied: Copied,
}

enum Step {
    /// Copies a manifest with all that it names, and what is attached to it.
    Visit(Digest),
    Put(Bytes),
    /// Copies what is attached to a manifest.
    Attachments(Digest),
    PutReferrer {
        subject: Digest,
        manifest: Bytes,
    },
    PutAttachment {
        tag: String,
        manifest: Bytes,
    },
}

impl Copier<'_> {
    async fn tree(&mut self, source: &Store<'_>, root: Digest, tag: String) -> Result<()> {
        // A stack: what is pushed last is done first.
        let mut steps = vec![Step::Visit(root)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(digest) if self.is_new(digest)? => {
                    let manifest = source.get(digest, Content::Manifest).await?;
                    steps.extend([Step::Attachments(digest), Step::Put(manifest.clone())]);
                    steps.extend(self.contents(source, &manifest).await?);
                }
                Step::Visit(_) => {}
                Step::Put(manifest) => require_same_type(self.target.offer_manifest(manifest, None).await?)?,
                Step::Attachments(digest) => steps.extend(self.attachments(source, digest).await?),
                Step::PutReferrer { subject, manifest } => {
                    require_same_type(self.target.put_referrer(subject, manifest).await?)?
                }
                Step::PutAttachment { tag, manifest } => self.put_attachment(&tag, manifest).await?,
            }
        }
        let manifest = source.get(root, Content::Manifest).await?;
        if self.target.to_replace(&tag, true).await?.as_ref() != Some(&manifest) {
            self.target.put_manifest(manifest, Some(&tag)).await?;
        }
        Ok(())
    }

    fn is_new(&mut self, manifest: Digest) -> Result<bool> {
        if self.manifests.len() >= MAX_MANIFESTS {
            return Err(Diagnostic::error(format!("the copy is past the limit of {MAX_MANIFESTS} manifests")));
        }
        Ok(self.manifests.insert(manifest))
    }

    /// Copies a manifest's blobs, and returns the steps for the manifests that an index names.
    async fn contents(&mut self, source: &Store<'_>, manifest: &[u8]) -> Result<Vec<Step>> {
        media_type_of(manifest)?;
        let manifest = parse_manifest(manifest)?;
        for blob in manifest.config.into_iter().chain(manifest.layers) {
            if blob.media_type.contains(".foreign.") || blob.media_type.contains(".nondistributable.") {
                source.client.warn(format!("the layer {} may not be distributed, so it is not copied", blob.digest));
            } else if self.blobs.insert(blob.digest) {
                self.blob(source, &blob).await?;
            }
        }
        Ok(manifest.manifests.iter().map(|child| Step::Visit(child.digest)).collect())
    }

    async fn attachments(&mut self, source: &Store<'_>, subject: Digest) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for suffix in ATTACHMENTS {
            let tag = attachment_tag(subject, suffix);
            if let Some(manifest) = source.tagged(&tag).await? {
                steps.push(Step::PutAttachment { tag, manifest: manifest.clone() });
                steps.extend(self.contents(source, &manifest).await?);
            }
        }
        for referrer in source.referrers(subject).await? {
            let manifest = source.get(referrer, Content::Manifest).await?;
            steps.extend([Step::PutReferrer { subject, manifest }, Step::Visit(referrer)]);
        }
        Ok(steps)
    }

    /// Signatures that were made at the target are kept.
    async fn put_attachment(&self, tag: &str, manifest: Bytes) -> Result<()> {
        if tag.ends_with(".sbom") || self.target.tagged(tag).await?.is_none() {
            return self.target.put_manifest(manifest, Some(tag)).await;
        }
        self.target.add_layers(tag, parse_manifest(&manifest)?.layers).await
    }
}
