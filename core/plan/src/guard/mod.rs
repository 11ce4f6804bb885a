//! Decides whether an object may be deleted or replaced.
//!
//! By default a run deletes only what the release made, and never data. Where it cannot tell, it keeps. Pruning,
//! uninstalling, recreating, hooks, rollbacks and undoing a failed run all ask [`Guard::judge`]: the planner does, and
//! the executor does again with the object as it is just before the request.

mod claims;
mod contents;
mod hooks;
mod marks;
mod pods;
mod prune;
mod stored_fields;
mod survey;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pkg_document::Node;
use pkg_resource::ObjectId;

use claims::ClaimsInUse;
pub use claims::{Dependent, is_claim_of, mounted_claims};
pub use hooks::Admission;
pub(crate) use marks::conditional_patch;
pub use marks::{disown, is_anchored, touch};
pub use pods::is_stuck;
pub use survey::{Contents, Survey, SurveyScope};

use crate::discovery::is_built_in;
use crate::policy::{Handling, is_marked_to_keep};
use crate::{Allow, KeepReason, ReleaseId, Step, shared};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// The permissions of a run, and the facts about the rest of its plan that a verdict depends on.
#[derive(Clone, Debug)]
pub struct Guard {
    pub release: ReleaseId,
    options: Allow,
    /// Everything that the plan deletes for good.
    deletions: HashSet<ObjectId>,
    in_use: ClaimsInUse,
    /// Which release of the run renders each object.
    wanted: Arc<HashMap<ObjectId, ReleaseId>>,
    /// Whether the release, and so its record, outlives the run.
    stays_installed: bool,
    /// Whether data stays that a generated password may be needed for.
    data_stays: bool,
}

#[derive(Debug)]
pub enum Verdict {
    /// The object may go, once each of these is [protected](Dependent::protection).
    Delete(Vec<Dependent>),
    Keep(KeepReason),
}

impl Guard {
    pub fn new(release: &ReleaseId, options: Allow) -> Self {
        let (deletions, in_use, wanted) = Default::default();
        Self { release: release.clone(), options, deletions, in_use, wanted, stays_installed: true, data_stays: false }
    }

    /// Whether the wanted objects are, mount or make claims.
    pub fn uses_storage(&self) -> bool {
        self.in_use.has_storage()
    }

    /// Whether `live`, which is the step's object, may be deleted. If the step has a desired object, that replaces it.
    pub fn judge(&self, step: &Step, live: &Node, survey: &Survey) -> Verdict {
        let reason = self.reason_in_object(step, live).or_else(|| self.reason_in_contents(step, live, survey));
        match reason.map_or_else(|| self.dependents(step, live, survey), Err) {
            Ok(dependents) => Verdict::Delete(dependents),
            Err(reason) => Verdict::Keep(reason),
        }
    }

    fn reason_in_object(&self, step: &Step, live: &Node) -> Option<KeepReason> {
        let id = &step.id;
        if let Some(next) = self.next_owner(id).filter(|next| !next.owns(live)) {
            return Some(KeepReason::MovesTo(next.clone()));
        }
        // The planner has already accepted this object as the release's: it is being adopted, or has lost its labels.
        let is_granted = step.desired.is_some()
            && step.live.as_ref().is_some_and(|planned| {
                planned["metadata"]["uid"] == live["metadata"]["uid"]
                    && ReleaseId::owner_of(planned) == ReleaseId::owner_of(live)
            });
        Some(match ReleaseId::owner_of(live) {
            None if shared::is_shared(live) => KeepReason::Shared,
            None if !is_granted => KeepReason::Unowned,
            Some(owner) if owner != self.release && !is_granted => KeepReason::OtherOwner(owner),
            _ if self.options.keep_objects && step.desired.is_none() => KeepReason::Asked,
            _ if is_kept(step, live) => KeepReason::MarkedToKeep,
            _ if id.is("", "Namespace") && SYSTEM_NAMESPACES.contains(&id.name.as_str()) => KeepReason::SystemNamespace,
            _ if step.holds_password && self.data_stays => KeepReason::HoldsPassword,
            _ if step.newly_adopted => KeepReason::Adopted,
            _ if (holds_data(id) || step.left_behind) && !self.options.delete_data => KeepReason::HoldsData,
            _ => return None,
        })
    }

    /// The data that belongs to the object, or why it cannot be kept safe from the object's deletion.
    fn dependents(&self, step: &Step, live: &Node, survey: &Survey) -> Result<Vec<Dependent>, KeepReason> {
        let dependents = survey.dependents(live, &self.release);
        let may_go = |it: &Dependent| {
            self.options.delete_data && step.desired.is_none() && it.is_its_own && self.may_follow(&it.object)
        };
        let is_custom = !is_built_in(&step.id.group);
        if (is_custom || claims::deletes_its_claims(live))
            && !self.options.delete_data
            && let Some(gap) = survey.gap(&step.id, is_custom)
        {
            return Err(KeepReason::CannotTell(gap));
        }
        // Kubernetes' garbage collector can be kept away from a claim. An operator that has a finalizer cannot.
        let at_risk =
            dependents.iter().filter(|it| it.is_collected && !may_go(it) && !ObjectId::of(&it.object).is_secret());
        let at_risk: Vec<String> = at_risk.map(|it| ObjectId::of(&it.object).seen_from(&step.id.namespace)).collect();
        if is_custom && !live["metadata"]["finalizers"].items().is_empty() && !at_risk.is_empty() {
            return Err(KeepReason::OperatorMayDelete(at_risk));
        }
        Ok(dependents)
    }

    /// Whether `--delete-data` lets data follow its owner.
    fn may_follow(&self, data: &Node) -> bool {
        let id = ObjectId::of(data);
        !is_marked_to_keep(data) && !self.in_use.includes(&id) && self.next_owner(&id).is_none()
    }

    fn next_owner(&self, id: &ObjectId) -> Option<&ReleaseId> {
        self.wanted.get(id).filter(|owner| **owner != self.release)
    }
}

/// A package that marks an object to be kept and also asks for its replacement means that it must not be pruned.
/// A mark that someone put on the live object always counts.
fn is_kept(step: &Step, live: &Node) -> bool {
    let Some(desired) = &step.desired else { return step.policy.keep || is_marked_to_keep(live) };
    let has_our_mark = |object: &Node| object["metadata"]["annotations"]["pkg/keep"].text() == "true";
    let asks_for_replacement = match step.is_hook {
        // Helm replaces such a hook too, and a Job that stays cannot run again.
        true => crate::hooks::runs_once(&step.id) && !has_our_mark(desired) && !has_our_mark(live),
        false => matches!(step.policy.handling, Handling::RecreateIfNeeded | Handling::RecreateAlways),
    };
    if step.policy.keep { !asks_for_replacement } else { is_marked_to_keep(live) }
}

/// Whether deleting an object of this kind destroys what no package can bring back.
pub(crate) fn holds_data(id: &ObjectId) -> bool {
    id.is_crd() || id.is("", "Namespace") || is_storage(id)
}

fn is_storage(id: &ObjectId) -> bool {
    is_claim(id) || id.is("", "PersistentVolume")
}

fn is_claim(id: &ObjectId) -> bool {
    id.is("", "PersistentVolumeClaim")
}
