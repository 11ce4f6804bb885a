//! From a manifest to a package: tells the kinds of artifact apart and unpacks each as its own tool does.

use bytes::Bytes;
use pkg_document::{Diagnostic, FileSet};
use serde_json::Value;

use super::store::{Content, Store};
use crate::archive::{Unpacker, unpack};
use crate::manifest::{self, Descriptor, Manifest};
use crate::tags::version_of;
use crate::{Artifact, Digest, Metadata, Package, Result, blocking};

pub(super) const IMGPKG_LABEL: &str = "dev.carvel.imgpkg.bundle";
const MAX_LAYERS: usize = 1000;

impl Store<'_> {
    pub(super) async fn package(&self, manifest: &[u8], tag: Option<&str>) -> Result<Package> {
        let digest = Digest::of(manifest);
        let mut manifest = parse(manifest)?;
        if let Some(chosen) = for_one_platform(&manifest)? {
            manifest = parse(&self.get(chosen, Content::Manifest).await?)?;
        }
        let config = manifest.config.as_ref().ok_or_else(|| Diagnostic::error("its manifest has no config"))?;
        let size = manifest.layers.iter().fold(config.size, |sum, layer| sum.saturating_add(layer.size));
        if size > FileSet::MAX_BYTES || manifest.layers.len() > MAX_LAYERS {
            let limits = format!("{} MiB and {MAX_LAYERS} layers", FileSet::MAX_BYTES >> 20);
            return Err(
                Diagnostic::error(format!("it is past the limit of {limits}")).hint("is it a container's image?")
            );
        }
        let version = tag.and_then(version_of).map(|version| version.original().into()).unwrap_or_default();
        let named = Metadata { name: self.repository.name().into(), version, ..Metadata::default() };
        match config.media_type.as_str() {
            manifest::CHART_CONFIG => {
                let label = label(&named);
                let layer =
                    self.layer(only(&manifest, &[manifest::CHART_LAYER, manifest::OLD_CHART_LAYER])?, &label).await?;
                Ok(Package { digest, ..blocking(move || Package::from_archive(&layer, &label)).await? })
            }
            // Any version of the config's type, so that a newer format is refused by name.
            other if other.starts_with("application/vnd.pkg.bundle.") => {
                let metadata = Metadata::of_bundle(&self.get(config.digest, Content::Config).await?)?;
                self.bundle(metadata, digest, only(&manifest, &[manifest::BUNDLE_LAYER])?).await
            }
            _ => {
                let config: Value =
                    serde_json::from_slice(&self.get(config.digest, Content::Config).await?).unwrap_or_default();
                if let Some(own) = config["config"]["Labels"][manifest::BUNDLE_LABEL].as_str()
                    && let [layer] = manifest.layers.as_slice()
                {
                    return self.bundle(Metadata::of_bundle(own.as_bytes())?, digest, layer).await;
                }
                let is_imgpkg = config["config"]["Labels"].get(IMGPKG_LABEL).is_some();
                let files = self.image_files(manifest.layers, label(&named)).await?;
                Ok(Package {
                    artifact: if is_imgpkg { Artifact::Imgpkg } else { Artifact::Image },
                    metadata: named,
                    digest,
                    files,
                })
            }
        }
    }

    async fn bundle(&self, metadata: Metadata, digest: Digest, layer: &Descriptor) -> Result<Package> {
        let label = label(&metadata);
        let layer = self.layer(layer, &label).await?;
        let files = blocking(move || unpack(&layer, &label)).await?;
        Ok(Package { artifact: Artifact::Bundle, metadata, digest, files })
    }

    async fn layer(&self, layer: &Descriptor, label: &str) -> Result<Bytes> {
        let content = self.get(layer.digest, Content::Layer(label)).await?;
        if content.len() as u64 != layer.size {
            return Err(Diagnostic::error(format!("{} is not of the size that its manifest gives", layer.digest)));
        }
        Ok(content)
    }

    async fn image_files(&self, layers: Vec<Descriptor>, label: String) -> Result<FileSet> {
        let mut unpacker = Unpacker::new(&label);
        for layer in layers {
            let content = self.layer(&layer, &label).await?;
            unpacker = blocking(move || add_layer(&mut unpacker, &layer, &content).map(|()| unpacker)).await?;
        }
        unpacker.finish()
    }
}

fn add_layer(unpacker: &mut Unpacker, layer: &Descriptor, content: &[u8]) -> Result<()> {
    match (layer.media_type.as_str(), layer.annotations.get(manifest::TITLE)) {
        (kind, _) if kind.ends_with("tar+gzip") || kind.ends_with("tar.gzip") => unpacker.add_layer(content, true),
        // oras stores a plain file under its name, and calls it a tar unless told otherwise.
        (_, Some(name)) => unpacker.add_file(name, content),
        (kind, None) if kind.ends_with(".tar") => unpacker.add_layer(content, false),
        (kind, None) => Err(Diagnostic::error(format!("layers of type {kind} are not supported"))),
    }
}

pub(crate) fn parse(manifest: &[u8]) -> Result<Manifest> {
    serde_json::from_slice(manifest).map_err(|error| Diagnostic::error(format!("its manifest is invalid: {error}")))
}

/// An index gives the same files on every machine: those of its only image, or of the one for linux/amd64.
fn for_one_platform(index: &Manifest) -> Result<Option<Digest>> {
    // Builders list attestations as images of an unknown platform.
    let images: Vec<_> = index.manifests.iter().filter(|image| image.platform["os"] != "unknown").collect();
    let usual =
        images.iter().find(|image| image.platform["os"] == "linux" && image.platform["architecture"] == "amd64");
    match (images.as_slice(), usual) {
        ([], _) => Ok(None),
        ([image], _) | (_, Some(image)) => Ok(Some(image.digest)),
        _ => Err(Diagnostic::error("it is an index of several images").hint("name one by its digest")),
    }
}

pub(crate) fn only<'a>(manifest: &'a Manifest, types: &[&str]) -> Result<&'a Descriptor> {
    let mut layers = manifest.layers.iter().filter(|layer| types.contains(&layer.media_type.as_str()));
    match (layers.next(), layers.next()) {
        (Some(layer), None) => Ok(layer),
        _ => Err(Diagnostic::error(format!("expected one layer of type {}", types[0]))),
    }
}

/// What messages put before the package's paths.
fn label(metadata: &Metadata) -> String {
    format!("{}@{}", metadata.name, metadata.version).trim_end_matches('@').into()
}
