//! Records which objects a release may own.
//!
//! An object enters the inventory before it is created and leaves only once it is gone or given up. A crash can
//! therefore leave a spare entry, which is harmless, but never an untracked object.

use std::collections::BTreeMap;

use pkg_document::{Node, Str};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

use crate::guard::holds_data;
use crate::{Action, Plan, Step, fields, hash};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub id: ObjectId,
    pub api_version: Str,
    /// This and the hashes are empty until a write is confirmed.
    #[serde(default)]
    pub uid: Str,
    /// A hash of the object as the package gave it.
    #[serde(default)]
    pub sent: Str,
    /// A hash of our fields as the server stored them.
    #[serde(default)]
    pub stored: Str,
    /// Whether it was marked to be kept when it was last rendered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep: bool,
    /// The revision in which the release took over an object that was already there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adopted_in: Option<u32>,
    /// The write that a run announced and has not confirmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pending: Option<Pending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pending {
    Create,
    /// An update, a replacement or a deletion.
    Change,
}

impl Entry {
    /// An entry that has only the object's identity.
    pub fn new(id: &ObjectId, api_version: &str) -> Self {
        let (uid, sent, stored, adopted_in, pending) = Default::default();
        Self { id: id.clone(), api_version: api_version.into(), uid, sent, stored, keep: false, adopted_in, pending }
    }

    pub fn adopted_in(self, revision: u32) -> Self {
        Self { adopted_in: Some(revision), ..self }
    }

    /// Whether this is what the release last wrote, as far as that was confirmed.
    pub fn was_written_as(&self, object: &Node) -> bool {
        self.sent == hash::of(object)
    }

    /// Whether a run has announced a write to the object, and has not confirmed it.
    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    pub(crate) fn is_adopted_after(&self, revision: u32) -> bool {
        self.adopted_in.is_some_and(|adopted| adopted > revision)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Inventory(BTreeMap<ObjectId, Entry>);

impl Inventory {
    pub fn get(&self, id: &ObjectId) -> Option<&Entry> {
        self.0.get(id)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    /// Adds what the plan is about to write as part of `revision`. This must be stored before the first write.
    pub fn announce(&mut self, plan: &Plan, revision: u32) {
        for step in &plan.steps {
            if step.is_ours() {
                // An object that is found with the release's labels was not made by this revision either.
                let is_found = !self.0.contains_key(&step.id) && step.action != Action::Create && !holds_data(&step.id);
                let entry = self.0.entry(step.id.clone()).or_insert_with(|| Entry::new(&step.id, &step.api_version));
                entry.keep = step.policy.keep;
                if is_found || step.changes_owner() {
                    entry.adopted_in = Some(revision);
                }
            }
            if let Some(entry) = self.0.get_mut(&step.id).filter(|_| step.writes()) {
                entry.pending = Some(if step.action == Action::Create { Pending::Create } else { Pending::Change });
            }
        }
    }

    /// Notes that a run has stopped before it sent any of the writes that it announced.
    pub fn withdraw(&mut self, plan: &Plan) {
        for step in plan.steps.iter().filter(|step| step.writes() && !step.needs_fence) {
            self.0.get_mut(&step.id).into_iter().for_each(|entry| entry.pending = None);
        }
    }

    /// Notes that a step is done. `live` is its object as the server now has it.
    pub fn confirm(&mut self, step: &Step, live: Option<&Node>) {
        self.0.get_mut(&step.id).into_iter().for_each(|entry| entry.pending = None);
        match (&step.action, live, self.0.get_mut(&step.id)) {
            (Action::Skip | Action::Retain(_), ..) => {}
            (_, Some(live), Some(entry)) if step.is_ours() => {
                entry.api_version = step.api_version.clone();
                entry.uid = live["metadata"]["uid"].text().into();
                entry.sent = step.sent.clone();
                entry.stored = fields::hash_of_ours(live);
            }
            _ if step.is_ours() => {}
            _ => _ = self.0.remove(&step.id),
        }
    }
}

impl From<Vec<Entry>> for Inventory {
    fn from(entries: Vec<Entry>) -> Self {
        Self(entries.into_iter().map(|entry| (entry.id.clone(), entry)).collect())
    }
}

impl From<Inventory> for Vec<Entry> {
    fn from(inventory: Inventory) -> Self {
        inventory.0.into_values().collect()
    }
}
