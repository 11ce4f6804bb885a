//! A plan as it is shown: without the unchanged objects, and without secret values.

use std::collections::BTreeMap;

use pkg_document::Node;
use pkg_resource::{FieldChange, ObjectId, Path};

use crate::hash::Hasher;
use crate::order::Stage;
use crate::{Action, Change, Hook, KeepReason, Plan, Step, Write};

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
        let field = |Change { field, drift }: &Change| FieldSummary {
            drift: drift.clone(),
            ..self.summarize_field(&step.id, field, show_secrets)
        };
        let notes = [
            step.adopted_from.as_ref().map(|holder| format!("adopted from {holder}")),
            (step.vanished && step.action.is_change()).then(|| "drift: it was deleted outside this release".to_owned()),
            if let Action::Leave(why) | Action::Retain(why) = &step.action { Some(self.describe(why)) } else { None },
        ];
        ObjectSummary {
            id: step.id.clone(),
            action: step.action.clone(),
            fields: step.changes.iter().map(field).collect(),
            object: (step.action == Action::Create).then(|| self.whole(step, show_secrets)),
            restarts_pods: step.restarts_pods(),
            unverified: step.unverified.clone(),
            notes: notes.into_iter().flatten().collect(),
        }
    }

    /// A hook as it is shown: whole, and with what has changed in it since the latest revision.
    pub fn summarize_hook(&self, hook: &Hook, show_secrets: bool) -> (Node, Vec<FieldSummary>) {
        let fields = hook.changes.iter().flatten().map(|it| self.summarize_field(&hook.step.id, it, show_secrets));
        (self.whole(&hook.step, show_secrets), fields.collect())
    }

    fn whole(&self, step: &Step, show_secrets: bool) -> Node {
        let object = Write::create(step, None).object;
        if show_secrets { object } else { self.redactor.value(&step.id, &Path::default(), &object) }
    }

    fn summarize_field(&self, id: &ObjectId, field: &FieldChange, show_secrets: bool) -> FieldSummary {
        let plain = || [field.before.clone(), field.after.clone()];
        let [before, after] = if show_secrets { plain() } else { self.redactor.change(id, field) };
        FieldSummary { path: self.redactor.text(&field.path.to_string()), before, after, drift: None }
    }

    /// The reason, and the command that deletes the object all the same if there is one.
    fn describe(&self, reason: &KeepReason) -> String {
        if !reason.yields_to_delete_data() || self.options.delete_data {
            return reason.to_string();
        }
        let crate::ReleaseId { name, namespace } = &self.release;
        // After a rollback, an upgrade would bring back the version that was left.
        let command = match self.operation {
            crate::Operation::Uninstall => format!("uninstall {name}"),
            crate::Operation::Rollback => format!("rollback {name} {}", self.baseline),
            _ => format!("upgrade {name}"),
        };
        format!("{reason}; `pkg {command} -n {namespace} --delete-data` deletes it")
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
