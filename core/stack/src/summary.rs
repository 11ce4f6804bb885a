//! A stack's plan and its outcome, as they are shown and as `-o json` prints them.

use pkg_helmfile::Event as HookEvent;
use pkg_release::{Outcome, Planned, Summary};
use pkg_report::{Error, ReleaseName, ReleaseResult};
use serde::Serialize;

use crate::StackPlan;
use crate::member::Member;

/// A stack's plan as plain data.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StackSummary {
    /// The stack's name, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    /// The kubeconfig's context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// Each comes after those that it waits for.
    pub releases: Vec<MemberPlan>,
    /// The members that the stack no longer declares, and that stay installed.
    pub left: Vec<ReleaseName>,
}

/// What a stack's plan does to one release.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MemberPlan {
    /// The release's own plan.
    #[serde(flatten)]
    pub plan: Summary,
    /// Whether the release is installed, uninstalled or taken over, or anything of it changes in the cluster.
    pub changes: bool,
    /// The releases that it declares as its dependencies.
    pub depends_on: Vec<ReleaseName>,
    /// Whether it is first taken over from Helm.
    pub from_helm: bool,
    /// The helmfile's hooks that run on this machine, each as `EVENT: NAME`.
    pub programs: Vec<String>,
}

/// How a stack's run ended. Some of its releases may have failed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StackOutcome {
    /// The stack's name, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    /// Each comes after those that it waited for.
    pub releases: Vec<MemberOutcome>,
    /// The members that the stack no longer declares, and that stay installed.
    pub left: Vec<ReleaseName>,
    /// Why releases failed or were not started. `None` if all succeeded.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// How a stack's run ended for one release.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MemberOutcome {
    /// Which release it is.
    #[serde(flatten)]
    pub release: ReleaseName,
    /// What became of it.
    pub result: ReleaseResult,
    /// Why it failed or was skipped, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What its run did, if that succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

/// The events for which a release's hooks run, before its own run and after it.
pub(crate) fn hook_events(member: &Member, is_idle: bool) -> (&'static [HookEvent], &'static [HookEvent]) {
    match (member.is_wanted(), is_idle) {
        (true, true) => (&[], &[]),
        (true, false) => (&[HookEvent::PreSync], &[HookEvent::PostSync]),
        (false, _) => {
            (&[HookEvent::PreSync, HookEvent::PreUninstall], &[HookEvent::PostUninstall, HookEvent::PostSync])
        }
    }
}

impl StackPlan {
    /// Secret values are hidden unless `show_secrets` is set.
    pub fn summary(&self, show_secrets: bool) -> StackSummary {
        let summarize = |(member, planned): (&Member, &Planned)| {
            let (before, after) = hook_events(member, planned.is_idle());
            let all = [HookEvent::PreApply].iter().filter(|_| member.is_wanted()).chain(before).chain(after);
            let named = |event: &HookEvent| {
                let label = event.name();
                member.hooks.names(*event).into_iter().map(move |name| format!("{label}: {name}"))
            };
            MemberPlan {
                plan: planned.plan().summary(show_secrets),
                changes: planned.has_changes(),
                depends_on: member.depends_on.iter().map(|id| id.to_name()).collect(),
                from_helm: planned.is_helms(),
                programs: all.flat_map(named).collect(),
            }
        };
        StackSummary {
            stack: self.name.clone(),
            context: self.context.clone(),
            releases: self.releases().map(summarize).collect(),
            left: self.left.iter().map(|id| id.to_name()).collect(),
        }
    }
}
