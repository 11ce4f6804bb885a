//! Which chunks exist: stores those that a record lacks, and deletes those that it no longer refers to.

use std::collections::{HashMap, HashSet};

use async_recursion::async_recursion as boxed;
use futures::future::{OptionFuture, join};
use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{RECORD_LABEL, ReleaseId};
use pkg_resource::ObjectId;
use serde_json::json;

use super::blob::{self, CHUNK_TYPE};
use super::{Blob, Content, Record};
use crate::cluster::{Address, Error, Query};
use crate::{Cluster, Lock};

/// The resource version of each chunk that a list has found.
pub(super) struct Chunks(HashMap<ObjectId, Node>);

/// The parts of a revision, stored and not yet referred to by the head.
pub struct StoredRevision {
    pub(crate) content: Blob,
    pub(crate) bundle: Option<Blob>,
}

impl Chunks {
    pub(super) async fn matching(cluster: &Cluster, namespace: &str, labels: &str) -> Result<Self, Error> {
        let query = Query { labels, fields: &format!("type={CHUNK_TYPE}"), metadata_only: true };
        let chunks = cluster.list(&Address::secrets(namespace), query).await?;
        Ok(Self(chunks.iter().map(|it| (ObjectId::of(it), it["metadata"]["resourceVersion"].clone())).collect()))
    }

    pub(super) async fn list(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let chunks = Self::matching(cluster, &release.namespace, &format!("{RECORD_LABEL}={}", release.name)).await;
        chunks.map_err(|error| error.cannot("read the release's record"))
    }

    pub(super) fn have(&self, release: &ReleaseId, blob: &Blob) -> bool {
        blob.names(release).all(|name| self.0.contains_key(&ObjectId::new("", "Secret", &release.namespace, &name)))
    }

    /// This needs the lock, because another writer stores its chunks before its head.
    pub(super) async fn delete_unused(self, cluster: &Cluster, record: &Record) -> Result<(), Diagnostic> {
        let address = Address::secrets(&record.release.namespace);
        let used: HashSet<String> = record.blobs().flat_map(|blob| blob.names(&record.release)).collect();
        let unused = self.0.iter().filter(|(id, _)| !used.contains(id.name.as_str()));
        let calls: Vec<_> = unused
            .map(|(id, version)| cluster.find(address.delete(&id.name, json!({"resourceVersion": version}))))
            .collect();
        let deleted = stream::iter(calls).buffer_unordered(cluster.concurrency()).try_collect::<Vec<_>>().await;
        deleted.map(drop).map_err(|error| error.cannot("delete old revisions"))
    }
}

impl Record {
    /// The numbers of the revisions of which a chunk is missing.
    #[boxed]
    pub async fn incomplete_revisions(&self, cluster: &Cluster) -> Result<Vec<u32>, Diagnostic> {
        let chunks = Chunks::list(cluster, &self.release).await?;
        let incomplete = self.history().filter(|revision| !chunks.have(&self.release, &revision.content));
        Ok(incomplete.map(|revision| revision.number).collect())
    }

    /// Stores what a new revision will refer to. `bundle` is the archive of a package that came from disk.
    #[boxed]
    pub async fn store_revision(
        &self,
        lock: &Lock,
        content: &Content,
        bundle: Option<&[u8]>,
    ) -> Result<StoredRevision, Diagnostic> {
        let cluster = &lock.cluster();
        let bundle = OptionFuture::from(bundle.map(|bytes| self.put(cluster, bytes)));
        let (content, bundle) = join(self.put_content(cluster, content), bundle).await;
        Ok(StoredRevision { content: content?, bundle: bundle.transpose()? })
    }

    pub(crate) async fn put_content(&self, cluster: &Cluster, content: &Content) -> Result<Blob, Diagnostic> {
        self.put(cluster, &blob::pack(content)).await
    }

    /// Stores bytes, unless the record has them already.
    pub(super) async fn put(&self, cluster: &Cluster, bytes: &[u8]) -> Result<Blob, Diagnostic> {
        let blob = Blob::of(bytes);
        let is_known = self.blobs().any(|stored| *stored == blob);
        if !is_known || !Chunks::list(cluster, &self.release).await?.have(&self.release, &blob) {
            blob.write(cluster, &self.release, bytes).await?;
        }
        Ok(blob)
    }

    /// Deletes the chunks that the record does not refer to.
    pub(crate) async fn collect_garbage(&self, cluster: &Cluster) -> Result<(), Diagnostic> {
        Chunks::list(cluster, &self.release).await?.delete_unused(cluster, self).await
    }
}
