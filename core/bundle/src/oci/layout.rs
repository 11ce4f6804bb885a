//! One package's versions in an OCI layout directory.
//!
//! Blobs are written before the index that names them, and the index is replaced whole, so readers take no lock.

use std::fs::File;
use std::path::PathBuf;

use bytes::Bytes;
use pkg_document::Diagnostic;
use serde_json::{Value, json};

use crate::disk::{lock, read_if_present, write_file};
use crate::manifest::{Descriptor, OCI_INDEX, OCI_MANIFEST, REF_NAME, to_json};
use crate::{Bundle, Digest, Result};

#[derive(Clone)]
pub(super) struct Layout(pub(super) PathBuf);

impl Layout {
    pub(super) fn tags(&self) -> Result<Option<Vec<String>>> {
        Ok(self.index()?.map(|index| entries(&index).filter_map(tag_of).map(Into::into).collect()))
    }

    pub(super) fn tagged(&self, tag: &str) -> Result<Option<Bytes>> {
        let index = self.index()?.unwrap_or_default();
        let Some(entry) = entries(&index).find(|entry| tag_of(entry) == Some(tag)) else { return Ok(None) };
        self.blob(Digest::parse(entry["digest"].as_str().unwrap_or_default())?)
    }

    pub(super) fn blob(&self, digest: Digest) -> Result<Option<Bytes>> {
        let path = self.blob_path(digest);
        let Some(content) = read_if_present(&path)? else { return Ok(None) };
        digest.verify(&content, path.display()).map(|()| Some(content.into()))
    }

    /// To be held from looking at a tag until [`Layout::put`] has set it.
    pub(super) fn lock(&self) -> Result<File> {
        lock(&self.0.join(".lock"))
    }

    pub(super) fn put(&self, bundle: &Bundle, tag: &str) -> Result<()> {
        for blob in [&bundle.layer, &bundle.config, &bundle.manifest] {
            write_file(&self.blob_path(Digest::of(blob)), blob)?;
        }
        self.set_tag(tag, Descriptor::of(OCI_MANIFEST, &bundle.manifest))
    }

    pub(super) fn set_tag(&self, tag: &str, manifest: Descriptor) -> Result<()> {
        let mut index = self.index()?.unwrap_or_else(|| json!({"schemaVersion": 2, "mediaType": OCI_INDEX}));
        write_file(&self.0.join("oci-layout"), br#"{"imageLayoutVersion":"1.0.0"}"#)?;
        let annotations = [(REF_NAME.into(), tag.into())].into();
        let added = json!(Descriptor { annotations, ..manifest });
        index["manifests"] =
            entries(&index).filter(|entry| tag_of(entry) != Some(tag)).cloned().chain([added]).collect();
        write_file(&self.0.join("index.json"), &to_json(&index))
    }

    /// Untyped, so that what other tools put there is kept.
    fn index(&self) -> Result<Option<Value>> {
        let path = self.0.join("index.json");
        let Some(text) = read_if_present(&path)? else { return Ok(None) };
        let index = serde_json::from_slice(&text).map(|index| Some(Value::Object(index)));
        index.map_err(|error| Diagnostic::error(format!("{} is not an OCI index: {error}", path.display())))
    }

    pub(super) fn blob_path(&self, digest: Digest) -> PathBuf {
        self.0.join("blobs/sha256").join(digest.hex())
    }
}

fn entries(index: &Value) -> impl Iterator<Item = &Value> {
    index["manifests"].as_array().into_iter().flatten()
}

fn tag_of(entry: &Value) -> Option<&str> {
    entry["annotations"][REF_NAME].as_str()
}
