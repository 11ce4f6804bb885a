//! A plan as it is shown, and as `-o json` prints it.

use pkg_plan::{FieldSummary, Hook, ObjectSummary, Operation};
use pkg_report::{Change, FieldChange, ObjectName, PackageVersion, json};
use serde::Serialize;

use crate::plan::Plan;

/// A plan as plain data, to show or to serialise.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// `install`, `upgrade`, `rollback` or `uninstall`.
    pub operation: String,
    /// The revision that a rollback restores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restores: Option<u32>,
    /// What the release has now, if it exists.
    pub from: Option<PackageVersion>,
    /// What it will have, unless it is uninstalled.
    pub to: Option<PackageVersion>,
    /// Whether `to` is another package than `from`, and not another version of it.
    pub replaces_package: bool,
    /// The paths of the values that change; never their contents.
    pub values: Vec<String>,
    /// What changes or is left behind.
    pub objects: Vec<ObjectChange>,
    /// How many of the wanted objects need no change.
    pub unchanged: usize,
    /// The hooks that run before and after the changes.
    pub hooks: Vec<HookRun>,
}

/// What a plan does to one object.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectChange {
    /// Which object it is.
    #[serde(flatten)]
    pub object: ObjectName,
    /// What happens to it.
    pub change: Change,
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

fn field_change(FieldSummary { path, before, after, drift }: FieldSummary) -> FieldChange {
    FieldChange::new(path, before.as_ref().map(json), after.as_ref().map(json), drift)
}

impl Plan {
    /// Secret values are hidden unless `show_secrets` is set.
    pub fn summary(&self, show_secrets: bool) -> Summary {
        let (record, desired) = (&self.current.record, &self.desired);
        let object = |summary: ObjectSummary| ObjectChange {
            object: ObjectName::of(&summary.id),
            change: Change::of(&summary.action),
            fields: summary.fields.into_iter().map(field_change).collect(),
            content: summary.object.as_ref().map(json),
            restarts_pods: summary.restarts_pods,
            unverified: summary.unverified,
            notes: summary.notes,
        };
        let stays = desired.operation != Operation::Uninstall;
        let hook = |hook: &Hook| {
            let (content, fields) = self.steps.summarize_hook(hook, show_secrets);
            HookRun {
                object: ObjectName::of(&hook.step.id),
                hook: hook.event.to_string(),
                content: json(&content),
                new: hook.changes.is_none(),
                fields: fields.into_iter().map(field_change).collect(),
            }
        };
        Summary {
            name: record.release.name.clone(),
            namespace: record.release.namespace.clone(),
            operation: desired.operation.to_string(),
            restores: desired.restores,
            from: record.latest().map(|latest| latest.package.clone()),
            to: stays.then(|| desired.package.clone()),
            replaces_package: record.latest().is_some_and(|latest| latest.package.name != desired.package.name),
            values: match record.latest() {
                Some(_) => pkg_render::changed_paths(&self.current.details.values, &self.details.values),
                None => Vec::new(),
            },
            objects: self.steps.summary(show_secrets).into_iter().map(object).collect(),
            unchanged: self
                .steps
                .steps
                .iter()
                .filter(|step| step.desired.is_some() && !step.action.is_change())
                .count(),
            hooks: self.steps.hooks.iter().map(hook).collect(),
        }
    }
}
