//! Reads and writes the head Secret.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Inventory, ReleaseId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::blob::{self, CHUNK_BYTES, CHUNK_TYPE};
use super::{Blob, LABEL, Record, Revision};
use crate::Cluster;
use crate::cluster::{Address, CONCURRENCY, Query};

/// The version of the head and of all that it refers to.
const FORMAT: u32 = 1;
const HEAD_TYPE: &str = "pkg/release";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    format: u32,
    revisions: Vec<Revision>,
    #[serde(default)]
    inventory: Inventory,
    /// Where the inventory is instead, if it is large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inventory_blob: Option<Blob>,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

fn head_name(release: &ReleaseId) -> String {
    format!("pkg.release.{}", release.name)
}

impl Record {
    fn empty(release: &ReleaseId) -> Self {
        Self {
            release: release.clone(),
            revisions: Vec::new(),
            inventory: Inventory::default(),
            version: None,
            spilled_inventory: None,
        }
    }

    fn decode(release: &ReleaseId, secret: &Node) -> Result<Self, Diagnostic> {
        let bytes = blob::payload(secret);
        let Versioned { format } = blob::unpack(&bytes, release)?;
        if format > FORMAT {
            return Err(Diagnostic::error(format!(
                "the record of {release} has format {format}; this pkg reads up to {FORMAT}"
            ))
            .hint("use the version of pkg that wrote it, or a later one"));
        }
        let Head { revisions, inventory, inventory_blob, .. } = blob::unpack(&bytes, release)?;
        let version = Some(secret["metadata"]["resourceVersion"].text().to_owned());
        Ok(Self { release: release.clone(), revisions, inventory, version, spilled_inventory: inventory_blob })
    }

    /// A release that does not exist has an empty record.
    pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let mut record = Self::load_head(cluster, release).await?;
        while let Some(spilled) = &record.spilled_inventory {
            match spilled.read(cluster, release).await {
                Ok(bytes) => return Ok(Self { inventory: blob::unpack(&bytes, release)?, ..record }),
                // A writer may have replaced the head since, and deleted what the old one refers to.
                Err(error) => {
                    record = Some(Self::load_head(cluster, release).await?)
                        .filter(|now| !now.is_same_as(&record))
                        .ok_or(error)?
                }
            }
        }
        Ok(record)
    }

    async fn load_head(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let secret = cluster.secret(&release.namespace, &head_name(release)).await?;
        secret.map_or_else(|| Ok(Self::empty(release)), |secret| Self::decode(release, &secret))
    }

    /// The latest revision of each release in a namespace, or in all if that is empty.
    pub async fn list(cluster: &Cluster, namespace: &str) -> Result<Vec<(ReleaseId, Revision)>, Diagnostic> {
        let query = Query { labels: LABEL, fields: &format!("type={HEAD_TYPE}"), ..Query::default() };
        let heads =
            cluster.list(&Address::secrets(namespace), query).await.map_err(|error| error.cannot("list releases"))?;
        let mut releases = Vec::new();
        for head in &heads {
            let metadata = &head["metadata"];
            match ReleaseId::new(metadata["labels"][LABEL].text(), metadata["namespace"].text())
                .and_then(|id| Self::decode(&id, head))
            {
                Ok(mut record) => releases.extend(record.revisions.pop().map(|revision| (record.release, revision))),
                Err(error) => cluster.warn(error.message()),
            }
        }
        Ok(releases)
    }

    /// Replaces the head, unless someone else has since.
    pub(crate) async fn save(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        let mut head = Head {
            format: FORMAT,
            revisions: self.revisions.clone(),
            inventory: self.inventory.clone(),
            inventory_blob: None,
        };
        let mut bytes = blob::pack(&head);
        if bytes.len() > CHUNK_BYTES {
            head.inventory_blob = Some(self.put(cluster, &blob::pack(&std::mem::take(&mut head.inventory))).await?);
            bytes = blob::pack(&head);
        }
        let (name, address) = (head_name(&self.release), Address::secrets(&self.release.namespace));
        let mut secret = blob::secret(&self.release, &name, HEAD_TYPE, &bytes);
        let call = match &self.version {
            None => address.create(&secret),
            Some(version) => {
                secret.set(&["metadata", "resourceVersion"], version.as_str());
                address.replace(&secret)
            }
        };
        let stored = match cluster.call(call).await {
            // An earlier attempt may have succeeded without our hearing of it.
            Err(error) if error.code() == 409 => {
                let current = cluster.secret(&self.release.namespace, &name).await?;
                current.filter(|current| current["data"] == secret["data"]).ok_or_else(|| {
                    Diagnostic::error(format!("someone else changed {} during this run", self.release))
                        .hint("run the command again")
                })?
            }
            result => result.map_err(|error| error.cannot("write the release's record"))?,
        };
        self.version = Some(stored["metadata"]["resourceVersion"].text().to_owned());
        self.spilled_inventory = head.inventory_blob;
        Ok(())
    }

    /// Deletes the chunks that the head does not refer to. Only the lock's holder may, as others' may be under way.
    pub(crate) async fn collect_garbage(&self, cluster: &Cluster) -> Result<(), Diagnostic> {
        let address = Address::secrets(&self.release.namespace);
        let query = Query {
            labels: &format!("{LABEL}={}", self.release.name),
            fields: &format!("type={CHUNK_TYPE}"),
            metadata_only: true,
        };
        let collect = async {
            let used: HashSet<String> = self.blobs().flat_map(|blob| blob.names(&self.release)).collect();
            let chunks = cluster.list(&address, query).await?;
            let unused =
                chunks.iter().map(|chunk| chunk["metadata"]["name"].text()).filter(|name| !used.contains(*name));
            let calls: Vec<_> = unused.map(|name| cluster.find(address.delete(name, json!({})))).collect();
            stream::iter(calls).buffer_unordered(CONCURRENCY).try_collect::<Vec<_>>().await
        };
        collect.await.map(drop).map_err(|error| error.cannot("delete old revisions"))
    }

    /// Deletes the whole record. The head is emptied first and goes last, so it never refers to what is gone.
    pub(crate) async fn erase(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        crate::takeover::delete_archive(cluster, &self.release).await?;
        if !self.revisions.is_empty() {
            (self.revisions, self.inventory) = Default::default();
            self.save(cluster).await?;
        }
        self.collect_garbage(cluster).await?;
        if let Some(version) = self.version.take() {
            let call = Address::secrets(&self.release.namespace)
                .delete(&head_name(&self.release), json!({"resourceVersion": version}));
            cluster.find(call).await.map_err(|error| error.cannot("delete the release's record"))?;
        }
        Ok(())
    }
}
