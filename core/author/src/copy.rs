//! Copies a package with its images and signatures: between registries, or through a tar file.

use std::collections::HashSet;
use std::path::Path;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Digest, Reference, Registry, Repository, Selector, Shipment};
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_fetch::{Fetcher, locate};
use pkg_render::carvel::LOCK;
use pkg_report::{Located, Result};
use serde::Serialize;

use crate::images::locked_images;

/// What a copy moved.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Copied {
    /// What installs the copy, or the tar file.
    pub reference: String,
    /// The package's digest.
    pub digest: String,
    /// How many images came with the package.
    pub images: usize,
    /// How many blobs were written.
    pub blobs_copied: u64,
    /// Those that were there already.
    pub blobs_skipped: u64,
    /// The size of the blobs that were written.
    pub bytes_copied: u64,
}

/// With a scheme, `.tar` is the end of a name in a registry.
fn tar_file(text: &str) -> Option<&Path> {
    (text.ends_with(".tar") && !text.contains("://")).then(|| Path::new(text))
}

#[boxed]
pub async fn copy(fetcher: &Fetcher, source: &str, destination: &str, force: bool) -> Result<Copied> {
    let sources = Sources::new();
    let registry = tar_file(destination).is_none().then(|| Registry::parse(destination)).transpose()?;
    let shipment = match tar_file(source) {
        Some(path) => fetcher.client.open_shipment(path).await?,
        None => shipment(fetcher, &sources, source).await.located(&sources)?,
    };
    let (reference, copied) = match registry {
        Some(registry) => {
            let repository = registry.repository(shipment.name())?;
            (format!("{repository}:{}", shipment.tag()), fetcher.client.copy(&shipment, &repository, force).await?)
        }
        None => (destination.to_owned(), fetcher.client.copy_to_file(&shipment, Path::new(destination), force).await?),
    };
    let pkg_bundle::Copied { blobs_copied, blobs_skipped, bytes_copied } = copied;
    let (digest, images) = (shipment.digest().to_string(), shipment.image_count());
    Ok(Copied { reference, digest, images, blobs_copied, blobs_skipped, bytes_copied })
}

async fn shipment(fetcher: &Fetcher, sources: &Sources, package: &str) -> Result<Shipment, Diagnostic> {
    let reference = locate(fetcher, package)?;
    let (Reference::Name { selector, .. } | Reference::Oci { selector, .. }) = &reference else {
        let error = Diagnostic::error(format!("`{reference}` is neither in a registry nor a .tar file"));
        return Err(error.hint("publish it with `pkg push --lock-images`, and copy that"));
    };
    let repository = fetcher.repository(&reference)?;
    let pinned = fetcher.client.resolve(&repository, selector).await?;
    // By its tag, so that a trust rule holds the signed version to the tag that the copy will have.
    let package = fetcher.client.pull(&repository, &pinned.tag.clone().map_or(selector.clone(), Selector::Tag)).await?;
    if !package.files.contains(LOCK) {
        let warning = Diagnostic::warning(format!("{reference} locks no images, so none is copied"));
        fetcher.warn(&[warning.hint("publish it with `pkg push --lock-images`")], sources);
    }
    let version = Some(package.metadata.version.replace('+', "_")).filter(|version| !version.is_empty());
    let images = images_of(fetcher, sources, &repository, &package.files).await?;
    Ok(Shipment::new(repository, pinned.tag.or(version), package.digest, images))
}

/// The locked images, and those of the bundles among them. A copy has its images beside it, and they are taken
/// from there, as their first home may be out of reach.
async fn images_of(
    fetcher: &Fetcher,
    sources: &Sources,
    repository: &Repository,
    files: &FileSet,
) -> Result<Vec<(Repository, Digest)>, Diagnostic> {
    let (mut images, mut seen) = (Vec::new(), HashSet::new());
    let mut locks = vec![(repository.clone(), locked_images(sources, files)?)];
    while let Some((beside, locked)) = locks.pop() {
        for (home, digest) in locked {
            if !seen.insert(digest) {
                continue;
            }
            let origin = if fetcher.client.holds(&beside, digest).await? { beside.clone() } else { home };
            if fetcher.client.is_imgpkg_bundle(&origin, digest).await? {
                let bundle = fetcher.client.pull(&origin, &Selector::Digest(digest)).await?;
                locks.push((origin.clone(), locked_images(sources, &bundle.files)?));
            }
            images.push((origin, digest));
        }
    }
    Ok(images)
}
