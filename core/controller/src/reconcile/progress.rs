//! Follows a run: shows in the status what it waits for, and stops it when that is safe and it is no longer wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Duration;

use pkg_release::{CheckedPlan, Rollout, RunOptions};
use pkg_report::{Event, ObjectName};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled, because};
use crate::log::Entry;
use crate::status::State;
use crate::trigger::Cause;
use crate::{cut, locked};

const TICK: Duration = Duration::from_millis(200);
/// A run that is over by then needs no status of its own.
const FIRST_REPORT: Duration = Duration::from_millis(600);
const REPORT_EVERY: Duration = Duration::from_secs(2);
/// How long writes and hooks may go on once the controller is asked to stop.
const GRACE: Duration = Duration::from_secs(15);
const LISTED: usize = 10;

pub(super) struct Progress {
    slot: CancellationToken,
    run_state: Mutex<RunState>,
}

#[derive(Default)]
struct RunState {
    lock_holder: Option<String>,
    /// The hook that is running, and its occasion.
    hook: Option<(ObjectName, String)>,
    /// With its state, and why it is not ready.
    waiting: BTreeMap<ObjectName, (String, Option<String>)>,
    /// The objects that the run has got to.
    written: BTreeSet<ObjectName>,
    moves_on: CancellationToken,
    warnings: Vec<String>,
}

impl RunState {
    fn warn(&mut self, text: &str) {
        let text = cut(text, 1 << 10);
        if self.warnings.len() < LISTED && !self.warnings.contains(&text) {
            self.warnings.push(text);
        }
    }
}

impl Progress {
    pub(super) fn new(slot: CancellationToken) -> Self {
        Self { slot, run_state: Mutex::default() }
    }

    pub(super) fn on_event(&self, event: Event) {
        let mut run_state = locked(&self.run_state);
        if matches!(event, Event::Done { .. } | Event::Written { .. } | Event::Hook { .. }) {
            run_state.moves_on.cancel();
        }
        match event {
            Event::Warning(report) => run_state.warn(report.to_string().trim_start_matches("warning: ").trim_end()),
            Event::LockHeld { holder } => run_state.lock_holder = Some(holder),
            Event::Hook { object, hook } => (run_state.hook, run_state.lock_holder) = (Some((object, hook)), None),
            Event::Started { .. } => (run_state.hook, run_state.lock_holder) = (None, None),
            Event::Written { object, .. } => _ = run_state.written.insert(object),
            Event::Waiting { object, state } => run_state.waiting.entry(object).or_default().0 = state,
            Event::Finding { object, finding } => {
                run_state.waiting.entry(object).or_default().1 = Some(finding.to_string())
            }
            Event::Done { object, .. } => {
                run_state.waiting.remove(&object);
                run_state.hook.take_if(|(hook, _)| *hook == object);
                run_state.written.insert(object);
            }
            _ => {}
        }
        if run_state.lock_holder.is_some() || !run_state.waiting.is_empty() {
            self.slot.cancel();
        }
    }

    pub(super) fn warn(&self, text: String) {
        locked(&self.run_state).warn(&text);
    }

    /// Forgets an earlier run.
    fn begin_run(&self) {
        let mut run_state = locked(&self.run_state);
        *run_state = RunState { warnings: std::mem::take(&mut run_state.warnings), ..RunState::default() };
    }

    /// The objects that the run has got to, which includes those that it waits for, and a token that is cancelled when
    /// the run goes on or is `done`.
    fn written(&self, done: &CancellationToken) -> (BTreeSet<ObjectName>, CancellationToken) {
        let mut run_state = locked(&self.run_state);
        run_state.moves_on = done.child_token();
        (run_state.written.iter().chain(run_state.waiting.keys()).cloned().collect(), run_state.moves_on.clone())
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        locked(&self.run_state).warnings.clone()
    }

    /// A hook that is cut short would be deleted and run again, perhaps in the middle of a migration.
    fn is_only_waiting(&self) -> bool {
        let run_state = locked(&self.run_state);
        run_state.hook.is_none() && (run_state.lock_holder.is_some() || !run_state.waiting.is_empty())
    }

    fn describe(&self, doing: &str) -> String {
        let (run_state, mut lines) = (locked(&self.run_state), vec![doing.to_owned()]);
        lines.extend(
            run_state.lock_holder.iter().map(|holder| format!("waiting for the release's lock, held by {holder}")),
        );
        lines.extend(run_state.hook.iter().map(|(object, hook)| format!("running the {hook} hook {object}")));
        for (object, (state, finding)) in run_state.waiting.iter().take(LISTED) {
            lines.push(format!("waiting for {object}: {state}"));
            lines.extend(finding.clone());
        }
        lines.join("\n")
    }
}

impl Reconcile<'_> {
    /// Returns the revision. With `shown`, a state and what is being done, it waits until the objects are ready.
    pub(super) async fn apply(
        &mut self,
        session: &ReleaseSession,
        plan: CheckedPlan,
        shown: Option<(State, String)>,
    ) -> Reconciled<u32> {
        let mut options = RunOptions::default();
        (options.timeout, options.wait) = (self.policy.timeout(), shown.is_some());
        options.lock_duration = self.controller.options.lease_duration;
        let (done, rollout) = (CancellationToken::new(), Rollout::of(&plan));
        session.progress.begin_run();
        let run = async {
            let _done = done.clone().drop_guard();
            session.tenant.apply(plan, &options, &rollout).await
        };
        match tokio::join!(run, self.supervise(&session.progress, &rollout, &options, &done, shown)) {
            (Ok(Some(revision)), _) => Ok(revision),
            (Ok(None), _) | (Err(_), true) => Err(Halt::Requeue),
            (Err(error), false) => Err(because("ApplyFailed")(error)),
        }
    }

    /// Reports progress and corrects drift until the run is `done`. Returns whether it interrupted the run.
    async fn supervise(
        &mut self,
        progress: &Progress,
        rollout: &Rollout,
        options: &RunOptions,
        done: &CancellationToken,
        shown: Option<(State, String)>,
    ) -> bool {
        let (mut next_report, mut stopping) = (Instant::now() + FIRST_REPORT, None);
        while done.run_until_cancelled(sleep(TICK)).await.is_some() {
            if self.controller.stop.is_cancelled() {
                stopping.get_or_insert_with(Instant::now);
            }
            let is_unwanted = stopping.is_some() || self.trigger.is_superseded();
            if is_unwanted && progress.is_only_waiting() || stopping.is_some_and(|since| since.elapsed() > GRACE) {
                options.interrupt();
                return true;
            }
            let is_guarded = self.policy.corrects_drift && matches!(shown, Some((State::Syncing, _)));
            if is_guarded && progress.is_only_waiting() && self.trigger.take_drift() {
                let started = Instant::now();
                let (written, moves_on) = progress.written(done);
                match moves_on.run_until_cancelled(rollout.correct_drift(&written, options)).await {
                    None => self.trigger.enqueue(Cause::Object),
                    Some(Ok(objects)) if !objects.is_empty() => self.corrected(&objects, started).await,
                    Some(Err(error)) => {
                        let warning = format!("drift cannot be corrected: {}", error.reports()[0].message);
                        self.controller.log(Entry::warning(warning).about(self.key));
                    }
                    _ => {}
                }
            }
            if let Some((state, doing)) = shown.as_ref().filter(|_| Instant::now() >= next_report) {
                self.enter(*state, "Progressing", &progress.describe(doing));
                // The reconcile ends with another write, whose failure is reported.
                _ = self.write_status().await;
                next_report = Instant::now() + REPORT_EVERY;
            }
        }
        false
    }
}
