//! Writes single blobs and manifests, and handles what is attached to a manifest: referrers, and cosign's tags.

use bytes::Bytes;
use pkg_document::Diagnostic;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::manifest::{ACCEPTED, Descriptor, OCI_INDEX, OCI_MANIFEST, to_json};
use super::parse_manifest;
use super::remote::next_link;
use super::store::{Backend, Store};
use crate::http::Request;
use crate::{Digest, Result, blocking, write_file};

const MAX_REFERRERS: usize = 1000;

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
        let (digest, media_type) = (Digest::of(&manifest), media_type_of(&manifest)?);
        match self.backend().await? {
            Backend::Remote(remote) => {
                let url = remote.url(&format!("manifests/{}", tag.map_or_else(|| digest.to_string(), String::from)));
                remote.send(Request::new(Method::PUT, url).body(media_type, manifest)).await?.success().map(drop)
            }
            Backend::Layout(layout) => {
                write_file(&layout.blob_path(digest), &manifest)?;
                let Some(tag) = tag.map(String::from) else { return Ok(()) };
                blocking(move || {
                    let _lock = layout.lock()?;
                    layout.set_tag(&tag, Descriptor::of(media_type, &manifest))
                })
                .await
            }
        }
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
            "config": Descriptor::of("application/vnd.oci.image.config.v1+json", &config),
            "layers": layers,
        }));
        self.put_blob(config.into()).await?;
        self.put_manifest(manifest.into(), Some(tag)).await
    }

    /// The manifests whose `subject` is this one.
    pub(crate) async fn referrers(&self, subject: Digest) -> Result<Vec<Digest>> {
        let listed = match self.listed_referrers(subject).await? {
            Some(listed) => listed,
            None => match self.tagged(&attachment_tag(subject, "")).await? {
                Some(index) => parse_manifest(&index)?.manifests,
                None => Vec::new(),
            },
        };
        if listed.len() > MAX_REFERRERS {
            return Err(Diagnostic::error(format!("{subject} is past the limit of {MAX_REFERRERS} referrers")));
        }
        Ok(listed.iter().map(|referrer| referrer.digest).collect())
    }

    /// Nothing if the registry keeps no such lists. As cosign does, this takes 400 and 406 to say so too.
    async fn listed_referrers(&self, subject: Digest) -> Result<Option<Vec<Descriptor>>> {
        let Backend::Remote(remote) = self.backend().await? else { return Ok(None) };
        let (mut listed, mut next) = (Vec::new(), Some(remote.url(&format!("referrers/{subject}"))));
        while let Some(url) = next.take() {
            let response = remote.send(Request::new(Method::GET, url)).await?;
            let absent = [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST, StatusCode::NOT_ACCEPTABLE];
            if listed.is_empty() && absent.contains(&response.status) {
                return Ok(None);
            }
            let response = response.success()?;
            let page = parse_manifest(&response.body)?.manifests;
            next = next_link(&response).filter(|_| !page.is_empty() && listed.len() <= MAX_REFERRERS);
            listed.extend(page);
        }
        Ok(Some(listed))
    }

    /// Writes a manifest whose `subject` is given, and lists it under a tag if the registry does not list it.
    pub(crate) async fn put_referrer(&self, subject: Digest, manifest: Bytes) -> Result<()> {
        self.put_manifest(manifest.clone(), None).await?;
        if self.listed_referrers(subject).await?.is_some() {
            return Ok(());
        }
        let tag = attachment_tag(subject, "");
        // Untyped, so that what other tools put there is kept.
        let index: Value = serde_json::from_slice(&self.tagged(&tag).await?.unwrap_or_default()).unwrap_or_default();
        let mut entries = index["manifests"].as_array().cloned().unwrap_or_default();
        let parsed = parse_manifest(&manifest)?;
        let descriptor = Descriptor::of(media_type_of(&manifest)?, &manifest);
        let mut entry = json!(Descriptor { annotations: parsed.annotations, ..descriptor });
        if entries.iter().any(|known| known["digest"] == entry["digest"]) {
            return Ok(());
        }
        if let Some(kind) = parsed.artifact_type.or(parsed.config.map(|config| config.media_type)) {
            entry["artifactType"] = kind.into();
        }
        entries.push(entry);
        let index = to_json(&json!({"schemaVersion": 2, "mediaType": OCI_INDEX, "manifests": entries}));
        self.put_manifest(index.into(), Some(&tag)).await
    }
}
