//! Puts back objects that have drifted, ever less often if something keeps changing them.

use std::time::Duration;

use pkg_release::{CheckedPlan, Mode};
use pkg_report::ObjectName;
use tokio::time::Instant;

use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled};
use crate::cut;

/// So many repairs may follow one another at once. Then the pause doubles, up to the last of these: another
/// controller may be changing the same field.
const EAGER_REPAIRS: u32 = 5;
const REPAIR_PAUSE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));

impl Reconcile<'_> {
    /// Corrects drift while a change waits or is given up. A repair triggers another reconcile, which renews the pending diff.
    pub(super) async fn guard_deployed(&mut self, session: &ReleaseSession) -> Reconciled {
        if !self.policy.corrects_drift {
            return Ok(());
        }
        let planned = self.read("PlanFailed", session.tenant.plan_recorded()).await;
        let outcome = match planned {
            Ok(Some(plan)) if plan.mode() == Mode::Repair => self.repair(session, plan, false).await,
            planned => planned.map(drop),
        };
        // The pending change may be the remedy, so it stays in sight.
        let Err(Halt::Failed(_, error)) = outcome else { return outcome };
        let warning = format!("drift cannot be corrected: {}", error.reports()[0].message);
        self.memory.status.warnings.push(cut(&warning, 1 << 10));
        Ok(())
    }

    /// `is_current` tells whether the revision is what the resource asks for.
    pub(super) async fn repair(&mut self, session: &ReleaseSession, plan: CheckedPlan, is_current: bool) -> Reconciled {
        let drifted = (plan.mode() == Mode::Repair).then(|| plan.summary());
        self.apply(session, plan, None).await?;
        if let Some(summary) = drifted {
            let objects: Vec<_> = summary.objects.into_iter().map(|it| it.object).collect();
            self.corrected(&objects, self.started).await;
        }
        match self.read("PlanFailed", session.tenant.plan_recorded()).await? {
            Some(plan) if is_current => self.assess(session, &plan).await,
            _ => Ok(()),
        }
    }

    /// Records the metric and the Event for a repair that began at `started`, and delays the next if they recur.
    pub(super) async fn corrected(&mut self, objects: &[ObjectName], started: Instant) {
        let names = objects.iter().map(|it| it.seen_from(&self.key.namespace)).collect::<Vec<_>>().join(", ");
        self.controller.metrics.repairs.inc();
        self.record_event(false, "DriftCorrected", &format!("put back {names}")).await;
        if self.pace_repairs(started) == EAGER_REPAIRS + 1 {
            let text = format!(
                "something keeps changing {names}, so it is put back ever less often; take the field out of the \
                 package, or set `drift: report`"
            );
            self.record_event(true, "DriftRecurs", &text).await;
        }
    }

    /// Returns how many have come in quick succession. The time that a reconcile takes does not count as calm.
    fn pace_repairs(&mut self, started: Instant) -> u32 {
        let recent = self.memory.repairs.filter(|(_, until)| started < *until).map_or(0, |(count, _)| count);
        let doublings = recent.checked_sub(EAGER_REPAIRS);
        let pause = doublings.map_or(Duration::ZERO, |count| REPAIR_PAUSE.1.min(REPAIR_PAUSE.0 * (1 << count.min(8))));
        self.memory.repairs = Some((recent + 1, Instant::now() + pause + REPAIR_PAUSE.0));
        self.trigger.keep_quiet(pause);
        recent + 1
    }
}
