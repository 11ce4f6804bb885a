//! What follows a revision that has failed: another try, a rollback, or nothing until someone steps in.

use pkg_release::{CheckedPlan, Failure};
use pkg_report::Error;

use super::report::package;
use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled, advice};
use crate::status::State;

/// A hook may be a migration, which does harm when it is run again and again.
const HOOK_ATTEMPTS: u32 = 3;

impl Reconcile<'_> {
    /// Whether the plan has failed before, in a way that rules another try out. Then the status says so.
    /// A sync that `is_asked` for gives it another try, unless a rollback is yet to be finished.
    pub(super) async fn gives_up(
        &mut self,
        session: &ReleaseSession,
        plan: &CheckedPlan,
        is_asked: bool,
    ) -> Reconciled<bool> {
        match plan.failure() {
            Some(failure) if is_asked && !(failure.is_rolling_back && self.policy.rolls_back) => return Ok(false),
            Some(failure) if failure.can_roll_back && self.policy.rolls_back => {
                // An earlier controller may have been stopped before it had rolled back.
                self.roll_back(session, &failure.cause).await?;
                if !self.is_failed_for("RolledBack") {
                    self.enter_rolled_back(&failure.cause);
                }
            }
            Some(failure) if failure.hook_failures >= HOOK_ATTEMPTS => self.enter_hook_failed(&failure),
            _ => return Ok(false),
        }
        self.memory.status.pending = self.policy.is_manual.then(|| self.pending(plan));
        self.guard_deployed(session).await.map(|()| true)
    }

    /// Ends a reconcile whose run has failed.
    pub(super) async fn after_failure(&mut self, session: &ReleaseSession, error: Error) -> Reconciled {
        if self.policy.rolls_back && self.roll_back(session, &advice::worded(&error, self.key.kind)).await? {
            return Ok(());
        }
        Err(Halt::Failed("ApplyFailed", error))
    }

    /// Returns whether there was anything to undo, and a revision to go back to.
    async fn roll_back(&mut self, session: &ReleaseSession, cause: &str) -> Reconciled<bool> {
        let failed = |halt| match halt {
            Halt::Failed(_, error) => Halt::Failed(
                "RollbackFailed",
                error.context("cannot roll back").note(format!("it follows this failure: {cause}")),
            ),
            halt => halt,
        };
        let Some(plan) = self.read("PlanFailed", session.tenant.plan_rollback()).await.map_err(failed)? else {
            return Ok(false);
        };
        self.check_hook_attempts(&plan).map_err(failed)?;
        let (package, doing) =
            (package(&plan), format!("rolling back to revision {}", plan.restores().unwrap_or_default()));
        let revision = self.apply(session, plan, Some((State::Syncing, doing))).await.map_err(failed)?;
        (self.memory.status.revision, self.memory.status.package) = (Some(revision.into()), Some(package));
        self.enter_rolled_back(cause);
        Ok(true)
    }

    /// Refuses a rollback or an uninstall whose hook has failed too often.
    pub(super) fn check_hook_attempts(&self, plan: &CheckedPlan) -> Reconciled {
        let is_asked = self.request.as_ref().is_some_and(|request| request.approves(&plan.id()));
        let Some(spent) = plan.failure().filter(|it| it.hook_failures >= HOOK_ATTEMPTS && !is_asked) else {
            return Ok(());
        };
        let hint = format!("`pkg sync {}` tries again", self.key.name);
        Err(Halt::Failed("HookFailed", crate::failure(gave_up(&spent), Some(&hint))))
    }

    fn is_failed_for(&self, reason: &str) -> bool {
        let status = &self.memory.status;
        status.observed_generation == self.object.metadata.generation
            && status.ready().is_some_and(|it| it.reason == reason)
    }

    fn enter_rolled_back(&mut self, cause: &str) {
        let message = format!("rolled back: {cause}\n = hint: {}", self.retry_hint());
        self.enter(State::Failed, "RolledBack", &message);
    }

    fn enter_hook_failed(&mut self, failure: &Failure) {
        self.enter(State::Failed, "HookFailed", &format!("{}\n = hint: {}", gave_up(failure), self.retry_hint()));
    }

    fn retry_hint(&self) -> String {
        format!("it is tried again when the source or the spec changes, or with `pkg sync {}`", self.key.name)
    }
}

fn gave_up(Failure { hook_failures, cause, .. }: &Failure) -> String {
    format!("gave up after {}: {cause}", pkg_document::counted(*hook_failures as usize, "try", "tries"))
}
