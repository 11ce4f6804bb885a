//! Bytes of any size, stored as immutable Secrets that are named after their content.

use std::io::{BufReader, BufWriter, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{RECORD_LABEL, ReleaseId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Cluster;
use crate::cluster::{Address, Error};

pub(super) const CHUNK_TYPE: &str = "pkg/release-data";
/// Half of what a Secret may hold, which keeps requests well under etcd's limit too.
pub(super) const CHUNK_BYTES: usize = 512 << 10;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_CHUNKS: usize = 2048;
const CHUNKS_AT_ONCE: usize = 4;

/// Why a part of a record could not be read.
#[derive(Debug)]
pub enum ReadError {
    /// The part is missing or corrupt. The other parts may be intact.
    Damaged(Diagnostic),
    Failed(Diagnostic),
}

impl From<ReadError> for Diagnostic {
    fn from(error: ReadError) -> Self {
        let (ReadError::Damaged(diagnostic) | ReadError::Failed(diagnostic)) = error;
        diagnostic
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob {
    sha256: String,
    chunks: usize,
}

impl Blob {
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self { sha256: hex::encode(Sha256::digest(bytes)), chunks: bytes.len().div_ceil(CHUNK_BYTES) }
    }

    pub(super) fn names(&self, release: &ReleaseId) -> impl Iterator<Item = String> {
        (0..self.chunks.min(MAX_CHUNKS))
            .map(move |index| format!("pkg.data.{}.{:.16}.{index}", release.name, self.sha256))
    }

    pub(super) async fn write(&self, cluster: &Cluster, release: &ReleaseId, bytes: &[u8]) -> Result<(), Diagnostic> {
        let write = |(name, chunk): (String, &[u8])| {
            let mut secret = secret(release, &name, CHUNK_TYPE, chunk);
            secret.set(&["immutable"], true);
            async move { write_chunk(cluster, &Address::secrets(&release.namespace), &name, &secret).await }
        };
        let writes = stream::iter(self.names(release).zip(bytes.chunks(CHUNK_BYTES))).map(write).boxed();
        let written = writes.buffer_unordered(CHUNKS_AT_ONCE).try_collect().await;
        written.map_err(|error| error.cannot("write the release's record"))
    }

    pub(super) async fn read(&self, cluster: &Cluster, release: &ReleaseId) -> Result<Vec<u8>, ReadError> {
        let chunk = |name: String| async move {
            let secret = cluster.secret(&release.namespace, &name).await.map_err(ReadError::Failed)?;
            secret.as_ref().map(payload).ok_or_else(|| damaged(release, format_args!("the Secret `{name}` is missing")))
        };
        let bytes = try_join_all(self.names(release).map(chunk)).await?.concat();
        if Self::of(&bytes) != *self {
            return Err(damaged(release, "its content does not match its digest"));
        }
        Ok(bytes)
    }
}

/// An existing chunk is not trusted: it may be corrupt, or an interrupted run's deletion of it may be in flight.
async fn write_chunk(cluster: &Cluster, address: &Address, name: &str, secret: &Node) -> Result<(), Error> {
    match cluster.call(address.create(secret)).await {
        Err(Error::Api(api_error)) if api_error.reason == "AlreadyExists" => {}
        result => return result.map(drop),
    }
    match cluster.touch(address, name).await? {
        Some(existing) if existing["data"] == secret["data"] => return Ok(()),
        Some(spoilt) => _ = cluster.find(address.delete(name, json!({"uid": spoilt["metadata"]["uid"]}))).await?,
        None => {}
    }
    cluster.call(address.create(secret)).await.map(drop)
}

pub(super) fn secret(release: &ReleaseId, name: &str, kind: &str, bytes: &[u8]) -> Node {
    let metadata = json!({"name": name, "labels": {RECORD_LABEL: release.name}});
    json!({"metadata": metadata, "type": kind, "data": {"data": BASE64.encode(bytes)}}).into()
}

/// The server has checked that it is base64.
pub(super) fn payload(secret: &Node) -> Vec<u8> {
    BASE64.decode(secret["data"]["data"].text()).unwrap_or_default()
}

pub(super) fn pack(value: &impl Serialize) -> Vec<u8> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    let written = serde_json::to_writer(&mut writer, value).ok().and_then(|()| writer.into_inner().ok()?.finish().ok());
    written.expect("a record has a JSON form, and memory takes every write")
}

pub(super) fn unpack<T: DeserializeOwned>(bytes: &[u8], release: &ReleaseId) -> Result<T, ReadError> {
    let mut json = Vec::new();
    BufReader::new(GzDecoder::new(bytes))
        .take(MAX_UNPACKED_BYTES)
        .read_to_end(&mut json)
        .map_err(|error| damaged(release, error))?;
    // The parser's own message would quote the value, which may be a secret.
    serde_json::from_slice(&json)
        .map_err(|error| damaged(release, format_args!("unexpected JSON at byte {}", error.column())))
}

fn damaged(release: &ReleaseId, why: impl std::fmt::Display) -> ReadError {
    ReadError::Damaged(Diagnostic::error(format!("the record of {release} is damaged: {why}")))
}
