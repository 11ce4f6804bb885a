//! Asks the guard about each object that a plan no longer wants, and about the data that depends on it.

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node, Remedy};
use pkg_resource::ObjectId;

use super::claims::{ClaimsInUse, mounted_claims};
use super::{Survey, SurveyScope, Verdict, holds_data, is_anchored, is_claim, is_storage};
use crate::policy::Policy;
use crate::{Action, Check, KeepReason, Plan, Step};

/// The pass in which an object is judged. Data comes after its owners, a volume after its claim, a password after the
/// data, and a Namespace or CRD after all that may be in it.
fn pass(step: &Step) -> usize {
    match &step.id {
        id if is_claim(id) => 1,
        id if is_storage(id) => 2,
        id if holds_data(id) => 4,
        _ if step.holds_password => 3,
        _ => 0,
    }
}

fn is_undecided(step: &Step) -> bool {
    step.action == Action::Retain(KeepReason::Undecided)
}

impl Plan {
    /// What [`Plan::conclude`] must know of the cluster, given the answers to the dry runs.
    pub fn survey_scope(&self, checks: &[(usize, Check)]) -> SurveyScope {
        let mut scope = SurveyScope {
            left_behind: self.searches_for_data,
            deletes_data: self.options.delete_data,
            ..SurveyScope::default()
        };
        let replaced = checks.iter().filter(|(_, check)| check.replacement.is_some()).map(|(at, _)| &self.steps[*at]);
        for step in self.steps.iter().filter(|step| is_undecided(step)).chain(replaced) {
            step.live.iter().filter(|_| self.options.delete_data || !holds_data(&step.id)).for_each(|it| scope.add(it));
        }
        for step in self.steps.iter().filter(|step| step.action == Action::Update) {
            let Some(live) = &step.live else { continue };
            if step.may_lose_claims_to_scaling() {
                scope.namespaces.insert(step.id.namespace.clone());
            }
            let versions = step.narrowed_versions();
            scope.narrowed_crds.extend((!versions.is_empty()).then(|| (live.clone(), versions)));
        }
        scope
    }

    pub(crate) fn prepare_guard(&mut self) {
        self.guard.in_use = ClaimsInUse::of(self.steps.iter().filter_map(|step| step.desired.as_ref()));
        self.guard.stays_installed = !self.is_uninstall();
        self.guard.wanted = self.peers.wanted.clone();
    }

    /// Settles what is deleted.
    pub(crate) fn prune(&mut self, survey: &Survey) {
        let mut known: HashSet<ObjectId> = self.steps.iter().map(|step| step.id.clone()).collect();
        for current_pass in 0..=4 {
            if current_pass == 1 {
                self.add_left_behind(survey, &mut known);
            }
            self.guard.data_stays |= current_pass == 3 && self.leaves_data(survey);
            for index in 0..self.steps.len() {
                if is_undecided(&self.steps[index]) && pass(&self.steps[index]) == current_pass {
                    self.decide(index, survey, &mut known);
                }
            }
        }
    }

    /// Whether data stays that a password may be needed for, once the claims and volumes are judged.
    fn leaves_data(&self, survey: &Survey) -> bool {
        let mut unwanted = self.steps.iter().filter(|step| step.desired.is_none());
        if unwanted.clone().any(|step| is_storage(&step.id) && step.is_kept()) {
            return true;
        }
        let uses_storage = self.guard.in_use.has_storage();
        if self.options.delete_data {
            // A password is deleted with its claims. If none is deleted, the claims still in use may need it.
            return uses_storage && !self.guard.deletions.iter().any(is_storage);
        }
        // A workload that goes may have mounted a claim which is not the release's.
        let exists =
            |id: &ObjectId| survey.data_near(id).is_none_or(|data| data.iter().any(|it| ObjectId::of(it) == *id));
        uses_storage || unwanted.any(|step| step.live.iter().flat_map(mounted_claims).any(|id| exists(&id)))
    }

    fn decide(&mut self, index: usize, survey: &Survey, known: &mut HashSet<ObjectId>) {
        let step = &self.steps[index];
        let mut live = step.live.clone().unwrap_or_default();
        if step.follows_owner {
            // It gets the labels just before its owner is deleted.
            self.release.label(&mut live);
        }
        self.steps[index].action = match self.guard.judge(step, &live, survey) {
            Verdict::Delete(dependents) => {
                self.guard.deletions.insert(step.id.clone());
                for data in dependents.into_iter().filter(|it| known.insert(ObjectId::of(&it.object))) {
                    self.steps.push(Step { follows_owner: data.is_its_own, ..unrecorded(data.object) });
                }
                Action::Delete
            }
            Verdict::Keep(reason @ (KeepReason::OperatorMayDelete(_) | KeepReason::CannotTell(_))) => {
                self.guard.data_stays = true;
                if self.is_uninstall() {
                    // Without its operator and its record, nothing could delete it properly later.
                    let error = format!("{} cannot be deleted: {reason}", step.id.seen_from(&self.release.namespace));
                    self.problems.push(
                        Diagnostic::error(error)
                            .remedy(Remedy::DeleteData, "pass --delete-data if its data may go")
                            .hint("or annotate it with `pkg/keep: \"true\"`, and all else is uninstalled"),
                    );
                }
                Action::Retain(reason)
            }
            // It stays recorded here until the other release has it, so that it never belongs to neither.
            Verdict::Keep(reason @ KeepReason::MovesTo(_)) => Action::Retain(reason),
            Verdict::Keep(reason) => Action::Leave(reason),
        };
    }

    /// Adds what earlier runs kept, if this run is to list or delete it.
    fn add_left_behind(&mut self, survey: &Survey, known: &mut HashSet<ObjectId>) {
        self.anchored = survey.left_behind.iter().filter(|it| is_anchored(it)).cloned().collect();
        if !self.options.delete_data && !self.is_uninstall() {
            return;
        }
        for object in &survey.left_behind {
            let id = ObjectId::of(object);
            if self.release.has_left(object) && !self.guard.in_use.includes(&id) && known.insert(id.clone()) {
                self.steps.push(Step { left_behind: true, ..unrecorded(object.clone()) });
            }
        }
    }

    /// Holds back an update that would have Kubernetes drop data: a narrower CRD, or a StatefulSet that is scaled down.
    pub(crate) fn hold_back_lossy_updates(&mut self, survey: &Survey) {
        let is_rollback = self.operation == crate::Operation::Rollback;
        for step in self.steps.iter_mut().filter(|step| step.action == Action::Update) {
            let at = step.desired.as_ref().map(|it| it.origin).unwrap_or_default();
            if let Some(reason) = self.guard.reason_not_to_scale(step, survey) {
                let hint = "pass --delete-data if they may go";
                if is_rollback {
                    let warning = Diagnostic::warning(format!("{} keeps its replicas: {reason}", step.id));
                    self.warnings.push(warning.remedy(Remedy::DeleteData, hint));
                    step.keep_scale();
                } else {
                    let error = Diagnostic::error(format!("{} cannot be scaled down: {reason}", step.id)).at(at);
                    let error = error.without_excerpt().remedy(Remedy::DeleteData, hint);
                    self.problems.push(error.hint("or set its `whenScaled` to `Retain`"));
                }
            }
            let Some(reason) = self.guard.reason_not_to_narrow(step, survey, is_rollback) else { continue };
            let hint = "pass --downgrade-crds to write it all the same";
            // A newer operator may need its CRD, so an upgrade stops. An older one works with the CRD that is there.
            if is_rollback || step.is_shared() || step.previous == step.desired {
                self.warnings.push(
                    Diagnostic::warning(format!("{} is left as it is: {reason}", step.id))
                        .remedy(Remedy::DowngradeCrds, hint),
                );
                (step.action, step.changes) = (Action::Skip, Vec::new());
            } else {
                let error = Diagnostic::error(format!("{} cannot be changed: {reason}", step.id));
                self.problems.push(error.at(at).without_excerpt().remedy(Remedy::DowngradeCrds, hint));
            }
        }
    }
}

/// A step for data that the inventory does not list.
fn unrecorded(object: Node) -> Step {
    let action = Action::Retain(KeepReason::Undecided);
    let step = Step::new(ObjectId::of(&object), object["apiVersion"].text(), action, Policy::default());
    Step { live: Some(object), holds_password: step.id.is_secret(), ..step }
}
