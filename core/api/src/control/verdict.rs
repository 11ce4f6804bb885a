//! What a plan means to a controller: whether to act, what to watch, and what to put in a status.

use std::collections::BTreeSet;

use pkg_bundle::Digest;
use pkg_deploy::State;
use pkg_plan::{Action, Operation, Readiness};
use serde_json::json;

use crate::error::Result;
use crate::status::overlay_status;
use crate::{OverlayStatus, PackageVersion, Plan, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// No object changes, but the record does.
    Record,
    /// The revision is the one that is wanted, and its objects have drifted.
    Repair,
    /// The revision that is wanted was begun, and failed or was interrupted.
    Resume,
    Change,
}

/// The objects of one kind in one namespace, which is empty for a kind that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespace: String,
}

/// A plan that nothing stands in the way of.
pub struct Verdict {
    pub(super) plan: Plan,
    pub need: Need,
}

pub(super) fn is_unready(readiness: &Readiness) -> bool {
    matches!(readiness, Readiness::Waiting(_) | Readiness::Failed(_))
}

impl Verdict {
    pub(super) fn of(plan: Plan) -> Result<Self> {
        plan.obstacles().map_or(Ok(()), |obstacles| Err(obstacles.note("nothing was changed".into())))?;
        let mut verdict = Self { plan, need: Need::Change };
        if verdict.keeps_manifest() {
            verdict.spare_expired_jobs();
        }
        let Plan { standing, goal, steps, .. } = &verdict.plan;
        let is_deployed = standing.record.latest().is_some_and(|latest| latest.state == State::Deployed);
        verdict.need = match () {
            () if goal.operation == Operation::Uninstall => Need::Change,
            () if verdict.plan.is_idle() => Need::Nothing,
            () if !steps.has_changes() && verdict.keeps_manifest() => Need::Record,
            () if verdict.is_recorded() => Need::Repair,
            () if !is_deployed && standing.content == goal.content => Need::Resume,
            () => Need::Change,
        };
        Ok(verdict)
    }

    /// Whether the goal is the latest revision, and that was deployed.
    pub(super) fn is_recorded(&self) -> bool {
        self.plan.is_recorded()
    }

    pub(super) fn keeps_manifest(&self) -> bool {
        self.plan.standing.has_manifest_of(&self.plan.goal)
    }

    /// A Job that asked to be deleted once done has not drifted, and must not run again.
    fn spare_expired_jobs(&mut self) {
        for step in self.plan.steps.steps.iter_mut().filter(|step| step.id.is("batch", "Job")) {
            let expires = step.desired.as_ref().is_some_and(|job| !job["spec"]["ttlSecondsAfterFinished"].is_null());
            if expires && step.action == Action::Create {
                (step.action, step.desired) = (Action::Skip, None);
            }
        }
    }

    pub(super) fn looks_ready(&self) -> bool {
        let mut steps = self.plan.steps.steps.iter().filter(|step| step.desired.is_some());
        steps.all(|step| step.live.as_ref().is_none_or(|live| !is_unready(&step.readiness(live))))
    }

    pub fn summary(&self) -> Summary {
        self.plan.summary(false)
    }

    /// Stays the same for as long as the diff does. No secret value goes into it.
    pub fn id(&self) -> String {
        let mut summary = self.summary();
        // What a chart generates differs on every render.
        if self.plan.details.circumstances.is_some() {
            for object in &mut summary.objects {
                object.content = None;
                object.fields.iter_mut().for_each(|field| field.after = None);
            }
        }
        Digest::of(json!(summary).to_string().as_bytes()).hex()[..12].to_owned()
    }

    /// The latest revision, if there is one.
    pub fn revision(&self) -> Option<u32> {
        self.plan.standing.record.latest().map(|latest| latest.number)
    }

    /// What the source resolved to.
    pub fn package(&self) -> PackageVersion {
        PackageVersion::of(&self.plan.goal.package)
    }

    pub fn overlays(&self) -> Vec<OverlayStatus> {
        let details = &self.plan.details;
        details.effects.iter().map(|effect| overlay_status(effect, &details.request)).collect()
    }

    /// Where the release's objects are, as far as the cluster has their kinds.
    pub fn collections(&self) -> BTreeSet<Collection> {
        let of = |step: &pkg_plan::Step| {
            let kind = self.plan.catalog.kind_of(&step.id)?;
            Some(Collection {
                api_version: kind.preferred_api_version(),
                kind: kind.kind.to_string(),
                plural: kind.plural.to_string(),
                namespace: step.id.namespace.to_string(),
            })
        };
        self.plan.steps.steps.iter().filter(|step| step.desired.is_some()).filter_map(of).collect()
    }
}
