//! Writes single blobs and manifests, and adds to the tags under which cosign attaches things to a manifest.

use bytes::Bytes;
use pkg_document::Diagnostic;
use serde_json::json;

use super::parse_manifest;
use super::remote::Written;
use super::store::{Backend, Store};
use crate::manifest::{ACCEPTED, Descriptor, IMAGE_CONFIG, OCI_INDEX, OCI_MANIFEST, to_json};
use crate::{Digest, Result, blocking, write_file};

/// The tag under which something about `digest` is kept.
pub(crate) fn attachment_tag(digest: Digest, suffix: &str) -> String {
    format!("sha256-{}{suffix}", digest.hex())
}

/// An OCI manifest need not state its type.
pub(crate) fn media_type_of(manifest: &[u8]) -> Result<&'static str> {
    let manifest = parse_manifest(manifest)?;
    let unsupported = |what: &str| Diagnostic::error(format!("manifests of {what} are not supported"));
    match manifest.media_type {
        _ if manifest.schema_version != 2 => Err(unsupported(&format!("schema {}", manifest.schema_version))),
        Some(given) => {
            let known = ACCEPTED.split(", ").find(|known| *known == given);
            known.ok_or_else(|| unsupported(&format!("type {given}")))
        }
        None if manifest.config.is_some() => Ok(OCI_MANIFEST),
        None => Ok(OCI_INDEX),
    }
}

impl Store<'_> {
    pub(crate) async fn put_blob(&self, content: Bytes) -> Result<()> {
        match self.backend().await? {
            Backend::Remote(remote) => remote.put_blob(&content, None).await,
            Backend::Layout(layout) => write_file(&layout.blob_path(Digest::of(&content)), &content),
        }
    }

    /// What the manifest names must be there already.
    pub(crate) async fn put_manifest(&self, manifest: Bytes, tag: Option<&str>) -> Result<()> {
        self.offer_manifest(manifest, tag).await?.done()
    }

    /// As [`Store::put_manifest`], for a caller that has an answer to a refused media type.
    pub(super) async fn offer_manifest(&self, manifest: Bytes, tag: Option<&str>) -> Result<Written> {
        let (digest, media_type) = (Digest::of(&manifest), media_type_of(&manifest)?);
        let layout = match self.backend().await? {
            Backend::Remote(remote) => {
                return remote.put_manifest(tag.unwrap_or(&digest.to_string()), media_type, manifest).await;
            }
            Backend::Layout(layout) => layout,
        };
        write_file(&layout.blob_path(digest), &manifest)?;
        if let Some(tag) = tag.map(String::from) {
            blocking(move || {
                let _lock = layout.lock()?;
                layout.set_tag(&tag, Descriptor::of(media_type, &manifest))
            })
            .await?;
        }
        Ok(Written::Stored)
    }

    /// Adds to the layers under one of cosign's tags, each of which is a signature.
    pub(crate) async fn add_layers(&self, tag: &str, added: Vec<Descriptor>) -> Result<()> {
        let mut layers = match self.tagged(tag).await? {
            Some(manifest) => parse_manifest(&manifest)?.layers,
            None => Vec::new(),
        };
        let known = layers.len();
        for layer in added {
            if !layers.iter().any(|it| it.digest == layer.digest && it.annotations == layer.annotations) {
                layers.push(layer);
            }
        }
        if layers.len() == known {
            return Ok(());
        }
        let digests: Vec<Digest> = layers.iter().map(|layer| layer.digest).collect();
        let root = json!({"type": "layers", "diff_ids": digests});
        let config = to_json(&json!({"architecture": "", "os": "", "config": {}, "rootfs": root}));
        let manifest = to_json(&json!({
            "schemaVersion": 2,
            "mediaType": OCI_MANIFEST,
            "config": Descriptor::of(IMAGE_CONFIG, &config),
            "layers": layers,
        }));
        self.put_blob(config.into()).await?;
        self.put_manifest(manifest.into(), Some(tag)).await
    }
}
