//! A plan as it is shown: without the unchanged objects, and without secret values.

use std::collections::BTreeMap;

use pkg_report::{FieldChange, ObjectName, json};
use pkg_resource::{ObjectId, Path};
use serde::Serialize;

use crate::hash::Hasher;
use crate::order::Stage;
use crate::{Action, Change, Hook, KeepReason, Plan, Step, Write};

/// What a plan does to one object.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectChange {
    /// Which object it is.
    #[serde(flatten)]
    pub object: ObjectName,
    /// What happens to it.
    pub change: pkg_report::Change,
    /// The fields that change in an object that exists.
    pub fields: Vec<FieldChange>,
    /// The whole object, if it is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<serde_json::Value>,
    /// Whether the change replaces a workload's Pods.
    pub restarts_pods: bool,
    /// Why the server could not check it. Then `fields` is an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unverified: Option<String>,
    /// Remarks for whoever reviews the plan, such as why the object is kept.
    pub notes: Vec<String>,
}

/// A chart's hook that a plan runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HookRun {
    /// The hook's object, such as a Job.
    #[serde(flatten)]
    pub object: ObjectName,
    /// Such as `pre-upgrade`.
    pub hook: String,
    /// The whole object.
    pub content: serde_json::Value,
    /// Whether the last good revision had no such hook.
    pub new: bool,
    /// The fields in which it differs from the last good revision's.
    pub fields: Vec<FieldChange>,
}

impl Plan {
    /// What changes or is left behind, in the built-in order.
    pub fn summary(&self, show_secrets: bool) -> Vec<ObjectChange> {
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

    fn summarize(&self, step: &Step, show_secrets: bool) -> ObjectChange {
        let field = |it: &Change| self.summarize_field(&step.id, &it.field, it.drift.clone(), show_secrets);
        let notes = [
            step.adopted_from.as_ref().map(|holder| format!("adopted from {holder}")),
            step.moved_from.as_ref().map(|owner| format!("moves here from {owner}")),
            (step.vanished && step.action.is_change()).then(|| "drift: it was deleted outside this release".to_owned()),
            if let Action::Leave(why) | Action::Retain(why) = &step.action { Some(self.describe(why)) } else { None },
            self.may_yet_delete(step)
                .then(|| "it is deleted if the releases that go first take those along".to_owned()),
        ];
        ObjectChange {
            object: ObjectName::of(&step.id),
            change: step.action.change(),
            fields: step.changes.iter().map(field).collect(),
            content: (step.action == Action::Create).then(|| self.whole(step, show_secrets)),
            restarts_pods: step.restarts_pods(),
            unverified: step.unverified.clone(),
            notes: notes.into_iter().flatten().collect(),
        }
    }

    /// A hook as it is shown: whole, and with what has changed in it since the latest revision.
    pub fn summarize_hook(&self, hook: &Hook, show_secrets: bool) -> HookRun {
        let fields =
            hook.changes.iter().flatten().map(|it| self.summarize_field(&hook.step.id, it, None, show_secrets));
        let (object, content) = (ObjectName::of(&hook.step.id), self.whole(&hook.step, show_secrets));
        HookRun { object, hook: hook.event.to_string(), content, new: hook.changes.is_none(), fields: fields.collect() }
    }

    fn whole(&self, step: &Step, show_secrets: bool) -> serde_json::Value {
        let object = Write::create(step, None).object;
        json(&if show_secrets { object } else { self.redactor.value(&step.id, &Path::default(), &object) })
    }

    fn summarize_field(
        &self,
        id: &ObjectId,
        field: &pkg_resource::FieldChange,
        drift: Option<Vec<String>>,
        show_secrets: bool,
    ) -> FieldChange {
        let plain = || [field.before.clone(), field.after.clone()];
        let [before, after] = if show_secrets { plain() } else { self.redactor.change(id, field) };
        FieldChange::new(
            self.redactor.text(&field.path.to_string()),
            before.as_ref().map(json),
            after.as_ref().map(json),
            drift,
        )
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
