//! A plan as it is shown, and as `-o json` prints it.

use pkg_plan::{HookRun, ObjectChange, Operation};
use pkg_report::PackageVersion;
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
    /// The kubeconfig's context, if one is in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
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

impl Plan {
    /// Secret values are hidden unless `show_secrets` is set.
    pub fn summary(&self, show_secrets: bool) -> Summary {
        let (record, desired) = (&self.current.record, &self.desired);
        let stays = desired.operation != Operation::Uninstall;
        Summary {
            name: record.release.name.clone(),
            namespace: record.release.namespace.clone(),
            context: self.context.clone(),
            operation: desired.operation.to_string(),
            restores: desired.restores,
            from: record.latest().map(|latest| latest.package.clone()),
            to: stays.then(|| desired.package.clone()),
            replaces_package: record.latest().is_some_and(|latest| latest.package.name != desired.package.name),
            values: match record.latest() {
                Some(_) => pkg_render::changed_paths(&self.current.details.values, &self.details.values),
                None => Vec::new(),
            },
            objects: self.steps.summary(show_secrets),
            unchanged: self
                .steps
                .steps
                .iter()
                .filter(|step| step.desired.is_some() && !step.action.is_change())
                .count(),
            hooks: self.steps.hooks.iter().map(|hook| self.steps.summarize_hook(hook, show_secrets)).collect(),
        }
    }
}
