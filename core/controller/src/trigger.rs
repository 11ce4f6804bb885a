//! Decides when each resource is next reconciled, and how deeply. Whatever sees a change enqueues the resource.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::key::Key;
use crate::locked;

/// A rollout changes its status many times, and one look serves for all within this time.
const GATHER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(crate) enum Cause {
    /// The resource or what it attaches has changed, so a run that is only waiting is not worth finishing.
    Request,
    /// The source, or what the release waits for, may have changed.
    Source,
    Object,
    /// Only an object's status has changed.
    Health,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// The live objects against the latest revision.
    Objects,
    /// Fetching and rendering too.
    Source,
}

#[derive(Clone, Copy, Default)]
struct Due {
    source: Option<Instant>,
    objects: Option<Instant>,
    /// Before this, objects are not looked at.
    quiet_until: Option<Instant>,
    is_superseded: bool,
}

impl Due {
    fn objects(&self) -> Option<Instant> {
        self.objects.map(|at| at.max(self.quiet_until.unwrap_or(at)))
    }
}

#[derive(Default)]
pub(crate) struct Trigger(watch::Sender<Due>);

impl Trigger {
    pub(crate) fn enqueue(&self, cause: Cause) {
        match cause {
            Cause::Request => {
                self.0.send_modify(|due| (due.source, due.is_superseded) = (Some(Instant::now()), true));
            }
            Cause::Source => self.set(Depth::Source, Duration::ZERO),
            Cause::Object => self.set(Depth::Objects, Duration::ZERO),
            Cause::Health => self.set(Depth::Objects, GATHER),
        }
    }

    /// Schedules a reconcile after this time, unless one is due sooner.
    pub(crate) fn set(&self, depth: Depth, delay: Duration) {
        let at = Instant::now() + delay;
        self.0.send_modify(|due| {
            let time = if depth == Depth::Source { &mut due.source } else { &mut due.objects };
            *time = Some(time.map_or(at, |set| set.min(at)));
        });
    }

    pub(crate) fn keep_quiet(&self, time: Duration) {
        self.0.send_modify(|due| due.quiet_until = Some(Instant::now() + time));
    }

    pub(crate) async fn due(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let due = *changes.borrow_and_update();
            let next = due.source.into_iter().chain(due.objects()).min();
            tokio::select! {
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => return,
                _ = changes.changed() => {}
            }
        }
    }

    /// Clears the pending triggers. A later change queues another reconcile.
    pub(crate) fn take(&self) -> Depth {
        let mut depth = Depth::Objects;
        self.0.send_modify(|due| {
            due.objects = None;
            if due.source.take_if(|at| *at <= Instant::now()).is_some() {
                (depth, due.is_superseded) = (Depth::Source, false);
            }
        });
        depth
    }

    pub(crate) fn is_superseded(&self) -> bool {
        self.0.borrow().is_superseded
    }

    pub(crate) async fn superseded(&self) {
        _ = self.0.subscribe().wait_for(|due| due.is_superseded).await;
    }
}

#[derive(Default)]
pub(crate) struct Triggers {
    pub(crate) all: Mutex<HashMap<Key, Arc<Trigger>>>,
    /// For each resource, those that are enqueued once when it next changes in any way.
    waiting: Mutex<HashMap<Key, HashSet<Key>>>,
}

impl Triggers {
    pub(crate) fn enqueue(&self, key: &Key, cause: Cause) {
        locked(&self.all).get(key).inspect(|trigger| trigger.enqueue(cause));
    }

    pub(crate) fn await_change(&self, awaited: &Key, waiter: &Key) {
        locked(&self.waiting).entry(awaited.clone()).or_default().insert(waiter.clone());
    }

    pub(crate) fn stop_awaiting(&self, waiter: &Key) {
        locked(&self.waiting).retain(|_, waiters| {
            waiters.remove(waiter);
            !waiters.is_empty()
        });
    }

    pub(crate) fn changed(&self, key: &Key) {
        let waiters = locked(&self.waiting).remove(key);
        waiters.iter().flatten().for_each(|waiter| self.enqueue(waiter, Cause::Source));
    }
}
