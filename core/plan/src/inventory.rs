//! Records which objects a release may own.
//!
//! An object enters the inventory before it is created and leaves only once it is gone or given up. A crash can
//! therefore leave a spare entry, which is harmless, but never an untracked object.

use std::collections::BTreeMap;

use pkg_document::{Node, Str};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

use crate::{Action, Plan, Step, fields};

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

    /// Adds what the plan is about to write. This must be stored before the first write.
    pub fn announce(&mut self, plan: &Plan) {
        for step in plan.steps.iter().filter(|step| step.is_ours()) {
            let entry = self.0.entry(step.id.clone()).or_insert_with(|| {
                let (uid, sent, stored) = Default::default();
                Entry { id: step.id.clone(), api_version: step.api_version.clone(), uid, sent, stored, keep: false }
            });
            entry.keep = step.policy.keep;
        }
    }

    /// Notes that a step is done. `live` is its object as the server now has it.
    pub fn confirm(&mut self, step: &Step, live: Option<&Node>) {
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
