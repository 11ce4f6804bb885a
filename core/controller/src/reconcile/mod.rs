//! One resource's task: waits for its trigger and its turn, reconciles, and schedules the next reconcile.

mod advice;
mod carvel;
mod depends;
mod drift;
mod failure;
mod finalize;
mod progress;
mod report;
mod rest;
mod session;
mod sync;
mod webhooks;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use kube::api::DynamicObject;
use kube::runtime::events::Recorder;
use pkg_document::ErrorKind;
use pkg_report::Error;
use pkg_spec::{SyncPolicy, SyncRequest};
use serde::Deserialize;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::carvel::is_mirror;
use crate::concurrency::LONGEST_TURN;
use crate::controller::Controller;
use crate::key::{Key, Kind, policy_of, sync_request};
use crate::log::{Entry, Level};
use crate::status::{Package, State, Status};
use crate::trigger::{Cause, Depth, Trigger};
use crate::{Result, failure};

/// After a failure the pause doubles from the first to the last of these, and never passes the interval.
const RETRY: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(600));
/// The first pause after a hook's failure. A hook has few tries, which should outlast a short outage.
const HOOK_RETRY: Duration = Duration::from_secs(10);

pub(crate) struct Worker {
    controller: Arc<Controller>,
    key: Key,
    trigger: Arc<Trigger>,
    memory: Memory,
}

/// What is kept from one reconcile to the next. The watch may lag behind what was last written.
#[derive(Default)]
struct Memory {
    uid: Option<String>,
    status: Status,
    /// The status as the resource has it.
    written: Option<serde_json::Value>,
    /// What the last Event and log entry said.
    told: Option<(State, String)>,
    /// The last Event's text, and what counts its repeats.
    series: Option<(String, Recorder)>,
    failures: u32,
    /// How many repairs have come in quick succession, and when the next no longer counts as one of them.
    repairs: Option<(u32, Instant)>,
    answered: Option<SyncRequest>,
    /// Whether all that is left is to let the resource go.
    is_finalized: bool,
    rest: Option<rest::Rest>,
    notified: webhooks::Notified,
}

pub(crate) struct Reconcile<'a> {
    pub(crate) controller: &'a Arc<Controller>,
    pub(crate) key: &'a Key,
    pub(crate) object: &'a DynamicObject,
    pub(crate) policy: &'a SyncPolicy,
    trigger: &'a Trigger,
    memory: &'a mut Memory,
    slot: CancellationToken,
    /// A request to sync that is not answered yet.
    request: Option<SyncRequest>,
    has_written: bool,
    started: Instant,
}

/// Why a reconcile ended early.
pub(crate) enum Halt {
    /// With the reason for the conditions.
    Failed(&'static str, Error),
    /// Something newer has come up, so another reconcile follows at once.
    Requeue,
}

pub(crate) type Reconciled<T = ()> = Result<T, Halt>;

pub(crate) fn because(reason: &'static str) -> impl Fn(Error) -> Halt {
    move |error| Halt::Failed(reason, error)
}

impl Worker {
    pub(crate) fn new(controller: Arc<Controller>, key: Key, trigger: Arc<Trigger>) -> Self {
        Self { controller, key, trigger, memory: Memory::default() }
    }

    pub(crate) async fn run(mut self) {
        let controller = self.controller.clone();
        while let Some(slot) = controller.stop.run_until_cancelled(self.turn()).await {
            let (_slot, depth) = (slot.clone().drop_guard(), self.trigger.take());
            let object = controller.get(&self.key);
            if object.as_ref().map(|object| &object.metadata.uid) != Some(&self.memory.uid) {
                controller.metrics.moved(&self.key, self.memory.status.state, None);
                self.memory = object.as_deref().map(|object| Memory::of(self.key.kind, object)).unwrap_or_default();
            }
            match object {
                // A reconcile is large, and a task at rest should be small.
                Some(object) => Box::pin(self.reconcile(&object, depth, slot)).await,
                None if controller.retire(&self.key) => return,
                None => self.trigger.enqueue(Cause::Source),
            }
        }
    }

    async fn turn(&self) -> CancellationToken {
        self.trigger.due().await;
        self.controller.metrics.queued.inc();
        let slot = self.controller.concurrency.take(&self.key.namespace).await;
        self.controller.metrics.queued.dec();
        slot
    }

    async fn reconcile(&mut self, object: &DynamicObject, depth: Depth, slot: CancellationToken) {
        let Self { controller, key, trigger, memory } = self;
        let (policy, started) = (&policy_of(key.kind, object), Instant::now());
        let request = sync_request(object).filter(|request| memory.answered.as_ref() != Some(request));
        let is_new = request.is_some() || memory.status.observed_generation != object.metadata.generation;
        let depth = if is_new { Depth::Source } else { depth };
        if is_new {
            memory.failures = 0;
        }
        let mut run =
            Reconcile { controller, key, object, policy, trigger, memory, slot, request, has_written: false, started };
        // To its operator, a poll is a look at the source like any other.
        let reported = if depth == Depth::Poll { Depth::Source } else { depth };
        let outcome = AssertUnwindSafe(run.run(depth)).catch_unwind().await.unwrap_or_else(|_| {
            Err(Halt::Failed("Fault", failure("the reconcile failed on a fault in pkg itself; please report it", None)))
        });
        controller.metrics.passed(key, matches!(outcome, Err(Halt::Failed(..))), started.elapsed());
        controller
            .log(Entry::new(Level::Debug, format!("looked at {reported:?} in {:.1?}", started.elapsed())).about(key));
        run.conclude(reported, outcome).await;
    }
}

impl Memory {
    fn of(kind: Kind, object: &DynamicObject) -> Self {
        let status = &object.data["status"];
        let mut known = Status::deserialize(status).ok().filter(|_| kind == Kind::Release).unwrap_or_default();
        if let Some(version) = status["version"].as_str().filter(|_| kind == Kind::PackageInstall) {
            known.package = Some(Package { name: String::new(), version: version.to_owned(), digest: String::new() });
        }
        let told = known.state.map(|state| (state, known.message().lines().next().unwrap_or_default().to_owned()));
        let notified = webhooks::Notified::of(&known);
        Self { uid: object.metadata.uid.clone(), status: known, told, notified, ..Self::default() }
    }
}

impl Reconcile<'_> {
    async fn run(&mut self, mut depth: Depth) -> Reconciled {
        if depth == Depth::Poll && self.is_at_rest().await {
            return Ok(());
        }
        if depth != Depth::Objects {
            (depth, self.memory.rest) = (Depth::Source, None);
        }
        let is_passive = self.key.kind == Kind::App && is_mirror(self.object);
        if self.object.metadata.deletion_timestamp.is_some() {
            return if depth == Depth::Source { Box::pin(self.finalize(is_passive)).await } else { Ok(()) };
        }
        if is_passive {
            return Ok(());
        }
        if self.policy.is_suspended {
            self.controller.watches.unwatch(self.key);
            self.enter(State::Suspended, "Suspended", "the controller leaves it alone until it is resumed");
            return Ok(());
        }
        match (&self.policy.problem, depth) {
            (Some(_), Depth::Objects) => Ok(()),
            (Some(problem), _) => {
                if !self.policy.webhooks.is_empty()
                    && let Ok(session) = self.session().await?
                {
                    self.read_webhooks(&session).await;
                }
                Err(Halt::Failed("Invalid", problem.clone().into()))
            }
            (None, _) if self.key.kind == Kind::PackageRepository => self.publish_packages().await,
            (None, _) => Box::pin(self.sync(depth)).await,
        }
    }

    async fn conclude(&mut self, depth: Depth, outcome: Reconciled) {
        let mut next = (depth == Depth::Source).then_some((Depth::Poll, self.policy.interval()));
        match outcome {
            Err(Halt::Requeue) => return self.trigger.set(depth, Duration::from_millis(100)),
            // What keeps the source from being deployed matters more than what follows from it.
            Err(Halt::Failed(..)) if depth == Depth::Objects && self.memory.status.state == Some(State::Failed) => {}
            Err(Halt::Failed(reason, error)) => {
                let mut message = advice::worded(&error, self.key.kind);
                if self.object.metadata.deletion_timestamp.is_some() {
                    let field = if self.key.kind == Kind::Release { "onDelete: keep" } else { "noopDelete: true" };
                    message += &format!("\n = hint: with `{field}` the resource goes, and leaves the release as it is");
                }
                self.enter(State::Failed, reason, &message);
                let first = if error.reports()[0].kind == ErrorKind::Hook { HOOK_RETRY } else { RETRY.0 };
                let pause = RETRY.1.min(first * (1 << self.memory.failures.min(16))).min(self.policy.interval());
                next = Some((Depth::Source, pause));
                self.memory.failures += 1;
                // The revision that is deployed is still guarded against drift.
                self.trigger.enqueue(Cause::Health);
            }
            Ok(()) if self.memory.status.state != Some(State::Failed) && depth == Depth::Source => {
                self.memory.failures = 0
            }
            Ok(()) => {}
        }
        if let Err(error) = self.report().await {
            self.controller.log(Entry::warning(error.reports()[0].message.clone()).about(self.key));
            next = Some((Depth::Source, RETRY.0 * 2));
        }
        // Releases that started together drift apart, and do not all come due at once.
        next.inspect(|(depth, delay)| self.trigger.set(*depth, delay.mul_f32(1.0 - fastrand::f32() / 10.0)));
    }

    /// Gives up on work that only reads once it is no longer wanted, or takes too long.
    pub(crate) async fn read<T>(
        &self,
        reason: &'static str,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Reconciled<T> {
        let superseded = async {
            // Giving up at once would let a stream of edits keep any from being deployed.
            tokio::time::sleep(LONGEST_TURN / 2).await;
            self.trigger.superseded().await;
        };
        let limit = self.policy.timeout().max(Duration::from_secs(60));
        let late =
            || failure(format!("fetching and planning took longer than {limit:?}"), Some("`timeout` sets the limit"));
        tokio::select! {
            done = tokio::time::timeout(limit, work) => done.unwrap_or_else(|_| Err(late())).map_err(because(reason)),
            () = superseded => Err(Halt::Requeue),
            () = self.controller.stop.cancelled() => Err(Halt::Requeue),
        }
    }
}
