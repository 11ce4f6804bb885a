//! A release's record: a small head Secret, and immutable chunks for what is large.
//!
//! Chunks are written before the head that refers to them, and the head is replaced only if it is unchanged. So a
//! reader sees a whole record or the one before it, whenever a writer dies.

mod blob;
mod chunks;
mod head;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_plan::{HookEvent, Inventory, Manifest, Operation, ReleaseId};
use pkg_report::PackageVersion;
use serde::{Deserialize, Serialize};

pub(crate) use blob::Blob;
pub use blob::ReadError;
pub use chunks::StoredRevision;
pub use head::ListedHead;

use crate::{Cluster, SourceMap};

/// How much of the head the revisions may take, packed. A Secret holds 1 MiB.
const MAX_REVISIONS_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Record {
    pub release: ReleaseId,
    /// The oldest first. Empty if the release does not exist.
    pub revisions: Vec<Revision>,
    /// The revisions from before an uninstall that kept the history, the oldest first. Nothing of them is deployed.
    pub past: Vec<Revision>,
    pub inventory: Inventory,
    /// The stack that the release belongs to.
    pub stack: Option<Membership>,
    format: u32,
    /// The contents of the revisions that exist only in memory, in the preview of an adoption.
    unsaved: Vec<(Blob, Arc<Content>)>,
    /// The head's resource version; `None` if there is no head.
    version: Option<String>,
    spilled_inventory: Option<Blob>,
}

/// A release's place in a named stack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Membership {
    pub name: String,
    /// The default namespace of the run that applied the stack. It tells stacks of one name apart.
    pub home: String,
    /// It orders the uninstalls of members whose documents are gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<ReleaseId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub number: u32,
    pub operation: Operation,
    pub state: State,
    /// When its state was last set, in RFC 3339.
    pub time: String,
    pub package: PackageVersion,
    #[serde(flatten)]
    pub remarks: Remarks,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What the run found out about the hook that failed, whose object a delete policy may have removed since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook_diagnosis: Option<String>,
    /// The revision that it restored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restores: Option<u32>,
    pub(crate) content: Blob,
    /// The package itself, if it came from disk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bundle: Option<Blob>,
    /// Whether an uninstall has run the pre-delete hooks. A retry skips them, because the objects they need may be gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) pre_delete_hooks_done: bool,
    /// Only a revision that the controller has begun and not finished has these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempts: Option<Attempts>,
}

/// How the controller's tries at a revision have gone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attempts {
    /// A digest of all that asked for the revision. When that changes, the failures are counted anew.
    pub source: String,
    /// A try that was interrupted does not count.
    pub failures: u32,
    /// How many of them were a hook's.
    pub hook_failures: u32,
    /// Whether the hooks before the objects, and those after them, have all succeeded. A later try skips them.
    pub pre_hooks_done: bool,
    pub post_hooks_done: bool,
}

/// No state blocks a later run: one that finds `Applying` or `Uninstalling` and gets the lock just carries on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Applying,
    Deployed,
    Failed,
    Superseded,
    Uninstalling,
}

/// Details of a revision that `list` and `history` show. They do not affect its objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Remarks {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

/// What a revision deployed, and all that is needed to deploy it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Content {
    pub manifest: Manifest,
    pub places: SourceMap,
    /// The request and the results of rendering it. This crate stores them and never reads them.
    pub details: serde_json::Value,
}

impl Revision {
    /// Whether its package came from disk, and so is stored with it.
    pub fn is_from_disk(&self) -> bool {
        self.bundle.is_some()
    }
}

impl Record {
    pub fn latest(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// Every revision that can be read or restored, the oldest first.
    pub fn history(&self) -> impl DoubleEndedIterator<Item = &Revision> {
        self.past.iter().chain(&self.revisions)
    }

    pub fn next_number(&self) -> u32 {
        self.history().next_back().map_or(1, |newest| newest.number + 1)
    }

    /// Whether only the history is left.
    pub fn is_uninstalled(&self) -> bool {
        self.revisions.is_empty() && !self.past.is_empty()
    }

    /// The latest revision that was deployed in full.
    pub fn last_good(&self) -> Option<&Revision> {
        self.last_good_before(u32::MAX)
    }

    /// The latest revision before `number` that was deployed in full.
    pub fn last_good_before(&self, number: u32) -> Option<&Revision> {
        let good = |revision: &&Revision| {
            revision.number < number && matches!(revision.state, State::Deployed | State::Superseded)
        };
        self.revisions.iter().rfind(good)
    }

    /// What a rollback that names no revision goes back to: the last good one before the latest. Once such a rollback
    /// has begun, it is still the same, so that running the command again never returns to what was rolled back.
    pub fn rollback_target(&self) -> Option<&Revision> {
        let latest = self.latest()?;
        let Some(restored) = latest.restores else { return self.last_good_before(latest.number) };
        let rolled_back = self.revisions.iter().rfind(|it| it.number < latest.number && it.restores != latest.restores);
        let default = rolled_back.and_then(|it| self.last_good_before(it.number));
        if latest.state != State::Deployed && default.is_some_and(|it| it.number != restored) {
            // A rollback to a revision that was named has failed, and is undone like any other run.
            return self.last_good_before(latest.number);
        }
        self.revisions.iter().find(|revision| revision.number == restored).or(Some(latest))
    }

    /// Whether an earlier try at the run has got past the hooks of this event.
    pub fn has_run(&self, event: HookEvent) -> bool {
        event == HookEvent::Before(Operation::Uninstall) && self.latest().is_some_and(|it| it.pre_delete_hooks_done)
    }

    /// The revision that has been tried for this source and is not deployed, unless another has been tried since. A
    /// rollback does not count as another.
    pub fn attempted(&self, source: &str) -> Option<&Revision> {
        let last_forward = self.revisions.iter().rfind(|revision| revision.restores.is_none());
        let is_it = |revision: &&Revision| revision.attempts.as_ref().is_some_and(|it| it.source == source);
        self.latest().filter(is_it).or(last_forward.filter(is_it))
    }

    /// Whether both were read from the same state of the head.
    pub fn is_same_as(&self, other: &Record) -> bool {
        self.version == other.version
    }

    /// Whether there is a head. An uninstall that is cut short can leave one without revisions.
    pub fn exists(&self) -> bool {
        self.version.is_some()
    }

    #[boxed]
    pub async fn content(&self, cluster: &Cluster, revision: &Revision) -> Result<Content, ReadError> {
        if let Some((_, content)) = self.unsaved.iter().find(|(blob, _)| *blob == revision.content) {
            return Ok(Content::clone(content));
        }
        blob::unpack(&revision.content.read(cluster, &self.release).await?, &self.release)
    }

    /// The archive of a package that came from disk.
    #[boxed]
    pub async fn bundle(&self, cluster: &Cluster, revision: &Revision) -> Result<Option<Vec<u8>>, ReadError> {
        match &revision.bundle {
            Some(blob) => blob.read(cluster, &self.release).await.map(Some),
            None => Ok(None),
        }
    }

    /// Keeps a revision's content in memory only.
    pub(crate) fn hold_content(&mut self, content: Content) -> Blob {
        let blob = Blob::of(&blob::pack(&content));
        self.unsaved.push((blob.clone(), content.into()));
        blob
    }

    /// Drops the oldest revisions until the rest fit in the head, and returns how many went.
    pub(crate) fn trim_to_fit(&mut self) -> usize {
        let before = self.history().count();
        let mut count = before;
        while count > 2 && blob::pack(&(&self.past, &self.revisions)).len() > MAX_REVISIONS_BYTES {
            self.trim(count - count.div_ceil(64));
            count = self.history().count();
        }
        before - count
    }

    /// Drops the oldest revisions beyond `kept`, but never the last good one.
    pub(crate) fn trim(&mut self, kept: usize) {
        let good = self.last_good().map(|revision| revision.number);
        let latest = self.latest().map(|revision| revision.number);
        let of_past = self.history().count().saturating_sub(kept).min(self.past.len());
        self.past.drain(..of_past);
        let mut excess = self.revisions.len().saturating_sub(kept);
        self.revisions.retain(|revision| {
            let goes = excess > 0 && ![good, latest].contains(&Some(revision.number));
            excess -= usize::from(goes);
            !goes
        });
    }

    fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let of_revisions =
            self.history().flat_map(|revision| std::iter::once(&revision.content).chain(&revision.bundle));
        of_revisions.chain(&self.spilled_inventory)
    }
}
