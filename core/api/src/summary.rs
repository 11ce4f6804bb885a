//! A plan as it is shown, and as `-o json` prints it.

use std::fmt;

use pkg_deploy::PackageInfo;
use pkg_document::Node;
use pkg_plan::{Action, FieldSummary, Hook, ObjectSummary, Operation};
use pkg_resource::ObjectId;
use serde::Serialize;

use crate::Plan;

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

/// Exactly which package. It displays as its name and version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PackageVersion {
    /// The package's name, without a registry.
    pub name: String,
    /// Empty for a package that has none.
    pub version: String,
    /// For a package from Git, its commit.
    pub digest: String,
}

/// Identifies an object in a cluster. It displays as `Kind/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct ObjectName {
    /// The API group; empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Its `metadata.name`.
    pub name: String,
}

/// What happens to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It does not exist, and is created.
    Create,
    /// It is changed in place.
    Update,
    /// It cannot be changed in place, so it is deleted and created anew.
    Recreate,
    /// It is no longer wanted, and is deleted.
    Delete,
    /// It is no longer part of the release, and stays in the cluster.
    Keep,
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

/// A field that is added, changed or removed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FieldChange {
    /// Its path in the object, such as `spec.replicas`.
    pub path: String,
    /// A side is `None` where the field is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<serde_json::Value>,
    /// The new value; `None` if the field is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<serde_json::Value>,
    /// Present if someone changed the field in the cluster: the field managers that did, where those are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<Vec<String>>,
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

impl PackageVersion {
    pub(crate) fn of(info: &PackageInfo) -> Self {
        Self { name: info.name.clone(), version: info.version.clone(), digest: info.digest.clone() }
    }
}

impl fmt::Display for PackageVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.name, self.version).trim_end())
    }
}

impl ObjectName {
    pub(crate) fn of(id: &ObjectId) -> Self {
        Self {
            group: id.group.to_string(),
            kind: id.kind.to_string(),
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
        }
    }

    /// `Kind/name`, with the namespace unless that is `home`.
    pub fn seen_from(&self, home: &str) -> String {
        ObjectId::new(&self.group, &self.kind, &self.namespace, &self.name).seen_from(home)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl FieldChange {
    fn of(FieldSummary { path, before, after, drift }: FieldSummary) -> Self {
        Self { path, before: before.as_ref().map(json), after: after.as_ref().map(json), drift }
    }
}

impl Change {
    pub(crate) fn of(action: &Action) -> Self {
        match action {
            Action::Create => Self::Create,
            Action::Update => Self::Update,
            Action::Recreate => Self::Recreate,
            Action::Delete => Self::Delete,
            _ => Self::Keep,
        }
    }
}

pub(crate) fn json(node: &Node) -> serde_json::Value {
    node.to_serde().unwrap_or_default()
}

impl Plan {
    /// Secret values are hidden unless `show_secrets` is set.
    pub fn summary(&self, show_secrets: bool) -> Summary {
        let (record, goal) = (&self.standing.record, &self.goal);
        let object = |summary: ObjectSummary| ObjectChange {
            object: ObjectName::of(&summary.id),
            change: Change::of(&summary.action),
            fields: summary.fields.into_iter().map(FieldChange::of).collect(),
            content: summary.object.as_ref().map(json),
            restarts_pods: summary.restarts_pods,
            unverified: summary.unverified,
            notes: summary.notes,
        };
        let stays = goal.operation != Operation::Uninstall;
        let hook = |hook: &Hook| {
            let (content, fields) = self.steps.summarize_hook(hook, show_secrets);
            HookRun {
                object: ObjectName::of(&hook.step.id),
                hook: hook.event.to_string(),
                content: json(&content),
                new: hook.changes.is_none(),
                fields: fields.into_iter().map(FieldChange::of).collect(),
            }
        };
        Summary {
            name: record.release.name.clone(),
            namespace: record.release.namespace.clone(),
            operation: goal.operation.to_string(),
            restores: goal.restores,
            from: record.latest().map(|latest| PackageVersion::of(&latest.package)),
            to: stays.then(|| PackageVersion::of(&goal.package)),
            replaces_package: record.latest().is_some_and(|latest| latest.package.name != goal.package.name),
            values: match record.latest() {
                Some(_) => pkg_render::changed_paths(&self.standing.details.values, &self.details.values),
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
