//! A plan as it is shown: without the unchanged objects, and without secret values.

use std::collections::BTreeMap;

use pkg_document::Node;
use pkg_resource::{ObjectId, Path};

use crate::hash::Hasher;
use crate::order::Stage;
use crate::{Action, Change, KeepReason, Plan, Step, Write};

#[derive(Clone, Debug)]
pub struct ObjectSummary {
    pub id: ObjectId,
    pub action: Action,
    pub fields: Vec<FieldSummary>,
    /// The whole object, if it is new.
    pub object: Option<Node>,
    pub restarts_pods: bool,
    pub unverified: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct FieldSummary {
    pub path: String,
    pub before: Option<Node>,
    pub after: Option<Node>,
    /// See [`Change::drift`].
    pub drift: Option<Vec<String>>,
}

impl Plan {
    /// What changes or is left behind, in the built-in order.
    pub fn summary(&self, show_secrets: bool) -> Vec<ObjectSummary> {
        let shown = |step: &&Step| {
            let is_routine = matches!(step.action, Action::Retain(KeepReason::EarlierVersion | KeepReason::MayAppear));
            step.action.is_change() || matches!(step.action, Action::Leave(_) | Action::Retain(_)) && !is_routine
        };
        let mut steps: Vec<&Step> = self.steps.iter().filter(shown).collect();
        steps.sort_by_key(|step| match step.desired {
            Some(_) => (0, Stage::of(step) as i8),
            None => (1, -(Stage::of(step) as i8)),
        });
        steps.into_iter().map(|step| self.summarize(step, show_secrets)).collect()
    }

    fn summarize(&self, step: &Step, show_secrets: bool) -> ObjectSummary {
        let show = |path: &Path, node: &Node| {
            if show_secrets { node.clone() } else { self.redactor.value(&step.id, path, node) }
        };
        let field = |Change { field, drift }: &Change| FieldSummary {
            path: self.redactor.text(&field.path.to_string()),
            before: field.before.as_ref().map(|node| show(&field.path, node)),
            after: field.after.as_ref().map(|node| show(&field.path, node)),
            drift: drift.clone(),
        };
        let notes = [
            step.adopted_from.as_ref().map(|holder| format!("adopted from {holder}")),
            step.vanished.then(|| "drift: it was deleted outside this release".to_owned()),
            if let Action::Leave(why) | Action::Retain(why) = &step.action { Some(self.describe(why)) } else { None },
        ];
        ObjectSummary {
            id: step.id.clone(),
            action: step.action.clone(),
            fields: step.changes.iter().map(field).collect(),
            object: (step.action == Action::Create).then(|| show(&Path::default(), &Write::create(step, None).object)),
            restarts_pods: step.restarts_pods(),
            unverified: step.unverified.clone(),
            notes: notes.into_iter().flatten().collect(),
        }
    }

    /// The reason, and the command that deletes the object all the same if there is one.
    fn describe(&self, reason: &KeepReason) -> String {
        if !reason.yields_to_delete_data() || self.options.delete_data {
            return reason.to_string();
        }
        let command = if self.is_uninstall() { "uninstall" } else { "upgrade" };
        let crate::ReleaseId { name, namespace } = &self.release;
        format!("{reason}; `pkg {command} {name} -n {namespace} --delete-data` deletes it")
    }

    /// For each object that changes, a hash of what the change starts from. Two plans for one manifest with equal
    /// fingerprints do the same. What the server picks anew on each dry run, such as a node port, does not count.
    pub fn fingerprints(&self) -> BTreeMap<String, String> {
        let fingerprint = |step: &Step| {
            let mut hasher = Hasher::default();
            hasher.text(b'a', &format!("{:?}", step.action));
            step.live.iter().for_each(|live| hasher.node(&live["metadata"]["uid"]));
            for Change { field, .. } in &step.changes {
                hasher.text(b'p', &field.path.to_string());
                field.before.iter().for_each(|before| hasher.node(before));
            }
            (self.fingerprint_key(step), hasher.finish().to_string())
        };
        self.steps.iter().filter(|step| step.action.is_change()).map(fingerprint).collect()
    }

    /// What [`Plan::fingerprints`] calls a step.
    pub fn fingerprint_key(&self, step: &Step) -> String {
        let group = if step.id.group.is_empty() { String::new() } else { format!(" ({})", step.id.group) };
        format!("{}{group}", step.id.seen_from(&self.release.namespace))
    }
}
