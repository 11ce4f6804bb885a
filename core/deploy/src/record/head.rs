//! Reads and writes the head Secret.

use async_recursion::async_recursion as boxed;
use futures::future::join;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Entry, Inventory, RECORD_LABEL, ReleaseId};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::blob::{self, CHUNK_BYTES};
use super::chunks::Chunks;
use super::{Blob, Membership, ReadError, Record, Revision, State};
use crate::cluster::{Address, Error, Query};
use crate::{Cluster, Lock};

/// The latest version of the head and of all that it refers to. A record has 1 until it needs 2.
const FORMAT: u32 = 2;
const STACK_LABEL: &str = "pkg/stack";
const HEAD_PREFIX: &str = "pkg.release.";
const HEAD_TYPE: &str = "pkg/release";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    format: u32,
    revisions: Vec<Revision>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    past: Vec<Revision>,
    #[serde(default)]
    inventory: Inventory,
    /// Where the inventory is instead, if it is large.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inventory_blob: Option<Blob>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stack: Option<Membership>,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

/// A head that a listing has found.
pub struct ListedHead {
    pub release: ReleaseId,
    /// Without an inventory that is stored apart.
    pub record: Result<Record, Diagnostic>,
    /// Whether every chunk of its newest revision exists.
    pub is_whole: bool,
}

fn head_name(release: &ReleaseId) -> String {
    format!("{HEAD_PREFIX}{}", release.name)
}

impl Record {
    fn empty(release: &ReleaseId) -> Self {
        Self {
            release: release.clone(),
            revisions: Vec::new(),
            past: Vec::new(),
            inventory: Inventory::default(),
            stack: None,
            format: 1,
            unsaved: Vec::new(),
            version: None,
            spilled_inventory: None,
        }
    }

    fn decode(release: &ReleaseId, secret: &Node) -> Result<Self, Diagnostic> {
        let bytes = blob::payload(secret);
        let advise = |error: ReadError| {
            Diagnostic::from(error).hint(format!(
                "restore the Secret `{}`, or delete it and install again with the same values: the release \
                 reclaims its objects and keeps its generated passwords, and only its history is lost",
                head_name(release)
            ))
        };
        let Versioned { format } = blob::unpack(&bytes, release).map_err(advise)?;
        if format > FORMAT {
            return Err(Diagnostic::error(format!(
                "the record of {release} has format {format}; this pkg reads up to {FORMAT}"
            ))
            .hint("use the version of pkg that wrote it, or a later one"));
        }
        let Head { revisions, past, inventory, inventory_blob, stack, .. } =
            blob::unpack(&bytes, release).map_err(advise)?;
        let version = Some(secret["metadata"]["resourceVersion"].text().to_owned());
        Ok(Self {
            revisions,
            past,
            inventory,
            stack,
            format,
            version,
            spilled_inventory: inventory_blob,
            ..Self::empty(release)
        })
    }

    /// A release that does not exist has an empty record.
    #[boxed]
    pub async fn load(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let mut record = Self::load_head(cluster, release).await?;
        while let Some(spilled) = &record.spilled_inventory {
            let damage = match spilled.read(cluster, release).await.and_then(|bytes| blob::unpack(&bytes, release)) {
                Ok(inventory) => return Ok(Self { inventory, ..record }),
                Err(ReadError::Damaged(damage)) => damage,
                Err(ReadError::Failed(error)) => return Err(error),
            };
            // A writer may have replaced the head since, and deleted what the old one refers to.
            let current = Self::load_head(cluster, release).await?;
            if current.is_same_as(&record) {
                cluster.warn(&format!("{}; its objects are taken from its revisions instead", damage.message()));
                return Ok(Self { inventory: record.inventory_from_revisions(cluster).await?, ..record });
            }
            record = current;
        }
        Ok(record)
    }

    /// The objects of the last good revision and of those after it.
    async fn inventory_from_revisions(&self, cluster: &Cluster) -> Result<Inventory, Diagnostic> {
        let good = self.last_good().map_or(0, |revision| revision.number);
        let mut entries = Vec::new();
        for revision in self.revisions.iter().filter(|revision| revision.number >= good) {
            let objects = match self.content(cluster, revision).await {
                Err(ReadError::Damaged(_)) => continue,
                content => content?.manifest.objects,
            };
            let entries_of = objects.iter().map(|object| Entry::new(object.id(), object.api_version()));
            // Adoptions are no longer known, so every object that an unfinished revision added counts as adopted.
            entries.splice(0..0, entries_of.map(|entry| entry.adopted_in(revision.number)));
        }
        Ok(entries.into())
    }

    async fn load_head(cluster: &Cluster, release: &ReleaseId) -> Result<Self, Diagnostic> {
        let secret = cluster.secret(&release.namespace, &head_name(release)).await?;
        secret.map_or_else(|| Ok(Self::empty(release)), |secret| Self::decode(release, &secret))
    }

    /// The latest revision of each release in a namespace, or in all if that is empty, and whether that is whole.
    #[boxed]
    pub async fn list(cluster: &Cluster, namespace: &str) -> Result<Vec<(ReleaseId, Revision, bool)>, Diagnostic> {
        Self::list_by(cluster, namespace, |record| record.latest()).await
    }

    /// As [`Record::list`], for the releases of which only the history is left.
    #[boxed]
    pub async fn list_uninstalled(
        cluster: &Cluster,
        namespace: &str,
    ) -> Result<Vec<(ReleaseId, Revision, bool)>, Diagnostic> {
        Self::list_by(cluster, namespace, |record| record.past.last().filter(|_| record.is_uninstalled())).await
    }

    async fn list_by(
        cluster: &Cluster,
        namespace: &str,
        pick: fn(&Self) -> Option<&Revision>,
    ) -> Result<Vec<(ReleaseId, Revision, bool)>, Diagnostic> {
        let mut releases = Vec::new();
        for ListedHead { release, record, is_whole } in Self::list_heads(cluster, namespace).await? {
            match record {
                Ok(record) => releases.extend(pick(&record).map(|revision| (release, revision.clone(), is_whole))),
                Err(error) => cluster.warn(error.message()),
            }
        }
        Ok(releases)
    }

    /// Every head in a namespace, or in all if that is empty, also those that cannot be read. As in [`Record::load`],
    /// a head is known by its name, so one that has lost its label is found too.
    #[boxed]
    pub async fn list_heads(cluster: &Cluster, namespace: &str) -> Result<Vec<ListedHead>, Diagnostic> {
        let cannot = |error: Error| {
            let is_too_wide = error.code() == 403 && namespace.is_empty();
            let error = error.cannot("list releases");
            if is_too_wide { error.hint("leave out `-A`, and name a namespace with `-n NAMESPACE`") } else { error }
        };
        let query = Query { fields: &format!("type={HEAD_TYPE}"), ..Query::default() };
        let heads = cluster.list(&Address::secrets(namespace), query).await.map_err(cannot)?;
        // Chunks are written before their head, so they are listed after it.
        let chunks = Chunks::matching(cluster, namespace, RECORD_LABEL).await.map_err(cannot)?;
        let listed = |head: &Node| {
            let name = head["metadata"]["name"].text().strip_prefix(HEAD_PREFIX)?;
            let release = ReleaseId::new(name, head["metadata"]["namespace"].text()).ok()?;
            let record = Self::decode(&release, head);
            let newest = record.as_ref().ok().and_then(|record| record.history().next_back());
            let is_whole = newest.is_some_and(|revision| chunks.have(&release, &revision.content));
            Some(ListedHead { release, record, is_whole })
        };
        Ok(heads.iter().filter_map(listed).collect())
    }

    /// The members of the stacks of this name. A user who may not look in every namespace gets those in `namespaces`.
    #[boxed]
    pub async fn members(
        cluster: &Cluster,
        stack: &str,
        namespaces: &[&str],
    ) -> Result<Vec<(ReleaseId, Membership)>, Diagnostic> {
        let query = Query {
            labels: &format!("{STACK_LABEL}={stack}"),
            fields: &format!("type={HEAD_TYPE}"),
            ..Query::default()
        };
        let list = async {
            match cluster.list(&Address::secrets(""), query).await {
                Err(error) if error.code() == 403 => {}
                everywhere => return everywhere,
            }
            let mut heads = Vec::new();
            for namespace in namespaces {
                heads.extend(cluster.list(&Address::secrets(namespace), query).await?);
            }
            Ok(heads)
        };
        let mut members = Vec::new();
        for head in list.await.map_err(|error| error.cannot("list the stack's releases"))? {
            let metadata = &head["metadata"];
            let release = ReleaseId::new(metadata["labels"][RECORD_LABEL].text(), metadata["namespace"].text());
            match release.and_then(|release| Self::decode(&release, &head)) {
                Ok(record) => members.extend(record.stack.map(|stack| (record.release, stack))),
                Err(error) => cluster.warn(error.message()),
            }
        }
        Ok(members)
    }

    /// Stores a change to the head that needs no revision.
    #[boxed]
    pub async fn save_head(&mut self, lock: &Lock) -> Result<(), Diagnostic> {
        self.save(&lock.cluster()).await
    }

    /// Keeps a `pkg` that reads only format 1 away from the record, because it would misread a request in it.
    pub fn require_format_2(&mut self) {
        self.format = 2;
    }

    /// Changes the head's resource version, so that the server rejects a late write from an interrupted run.
    pub(crate) async fn touch(cluster: &Cluster, release: &ReleaseId) -> Result<(), Diagnostic> {
        let touched = cluster.touch(&Address::secrets(&release.namespace), &head_name(release)).await;
        touched.map(drop).map_err(|error| error.cannot("write the release's record"))
    }

    /// Replaces the head, unless someone else has since.
    pub(crate) async fn save(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        let mut head = Head {
            format: self.format,
            revisions: self.revisions.clone(),
            past: self.past.clone(),
            inventory: self.inventory.clone(),
            inventory_blob: None,
            stack: self.stack.clone(),
        };
        let mut bytes = blob::pack(&head);
        if bytes.len() > CHUNK_BYTES {
            head.inventory_blob = Some(self.put(cluster, &blob::pack(&std::mem::take(&mut head.inventory))).await?);
            bytes = blob::pack(&head);
        }
        let (name, address) = (head_name(&self.release), Address::secrets(&self.release.namespace));
        let mut secret = blob::secret(&self.release, &name, HEAD_TYPE, &bytes);
        if let Some(stack) = &self.stack {
            secret.set(&["metadata", "labels", STACK_LABEL], stack.name.as_str());
        }
        let call = match &self.version {
            None => address.create(&secret),
            Some(version) => {
                secret.set(&["metadata", "resourceVersion"], version.as_str());
                address.replace(&secret)
            }
        };
        let stored = match cluster.call(call).await {
            // An earlier attempt may have succeeded and its response been lost.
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

    /// Saves the head, and deletes the chunks that it no longer refers to. Failing at that is only a warning.
    pub(crate) async fn save_and_tidy(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        let release = self.release.clone();
        let (saved, chunks) = join(self.save(cluster), Chunks::list(cluster, &release)).await;
        saved?;
        if let Err(error) = async { chunks?.delete_unused(cluster, self).await }.await {
            cluster.warn(error.message());
        }
        Ok(())
    }

    /// Reduces the record to its history, or deletes it if it has none.
    pub(crate) async fn retire(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        if self.history().next().is_none() {
            return self.erase(cluster).await;
        }
        self.revisions.iter_mut().filter(|it| it.state == State::Deployed).for_each(|it| it.state = State::Superseded);
        self.revisions.last_mut().into_iter().for_each(|latest| (latest.error, latest.hook_diagnosis) = (None, None));
        self.past.append(&mut self.revisions);
        (self.inventory, self.stack) = Default::default();
        self.save_and_tidy(cluster).await
    }

    /// Deletes the whole record. The head is emptied first, so it never refers to what is gone. It goes last, so that
    /// the next run, also that of a stack, finds what a killed one has left.
    pub(crate) async fn erase(&mut self, cluster: &Cluster) -> Result<(), Diagnostic> {
        let release = self.release.clone();
        let empty = async {
            if self.history().next().is_none() {
                return Ok(());
            }
            (self.revisions, self.past, self.inventory) = Default::default();
            self.save(cluster).await
        };
        let (emptied, chunks) = join(empty, Chunks::list(cluster, &release)).await;
        emptied.and(chunks)?.delete_unused(cluster, self).await?;
        if let Some(version) = self.version.take() {
            let call =
                Address::secrets(&release.namespace).delete(&head_name(&release), json!({"resourceVersion": version}));
            cluster.find(call).await.map_err(|error| error.cannot("delete the release's record"))?;
        }
        Ok(())
    }
}
