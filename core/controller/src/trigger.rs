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
    /// Only whether the source has changed, since the interval is over and nothing else has happened.
    Poll,
    /// Fetching and rendering too.
    Source,
}

#[derive(Clone, Copy, Default)]
struct Due {
    source: Option<Instant>,
    poll: Option<Instant>,
    objects: Option<Instant>,
    /// Whether an object has changed in more than its status.
    may_have_drifted: bool,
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
            Cause::Object => {
                self.0.send_modify(|due| (due.objects, due.may_have_drifted) = (Some(Instant::now()), true));
            }
            Cause::Health => self.set(Depth::Objects, GATHER),
        }
    }

    /// Schedules a reconcile after this time, unless one is due sooner.
    pub(crate) fn set(&self, depth: Depth, delay: Duration) {
        let at = Instant::now() + delay;
        self.0.send_modify(|due| {
            let time = match depth {
                Depth::Objects => &mut due.objects,
                Depth::Poll => &mut due.poll,
                Depth::Source => &mut due.source,
            };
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
            let next = due.source.into_iter().chain(due.poll).chain(due.objects()).min();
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
            let take = |time: &mut Option<Instant>| time.take_if(|at| *at <= Instant::now()).is_some();
            depth = match (take(&mut due.source), take(&mut due.poll), due.objects.take()) {
                (true, ..) | (_, true, Some(_)) => Depth::Source,
                (_, true, None) => Depth::Poll,
                _ => Depth::Objects,
            };
            due.may_have_drifted = false;
            if depth == Depth::Source {
                (due.poll, due.is_superseded) = (None, false);
            }
        });
        depth
    }

    /// For a run that is under way: whether to look for drift now. The reconcile that is due after the run stays due.
    pub(crate) fn take_drift(&self) -> bool {
        self.0.send_if_modified(|due| {
            due.objects().is_some_and(|at| at <= Instant::now()) && std::mem::take(&mut due.may_have_drifted)
        })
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
