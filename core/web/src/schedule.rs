//! When to look at a release again: soon if it is on the screen or has changed, seldom otherwise. What is long overdue
//! is stale.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::clock::{Time, now};
use crate::release::Release;

/// A page that is open asks every second.
const ATTENTION_SPAN: Duration = Duration::from_secs(3);
/// How long a look may be due, or under way, before what the last one found is stale.
const GRACE: Duration = Duration::from_secs(8);

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attention {
    /// Its own page is open.
    Open,
    /// Its row is on the screen.
    Shown,
    /// It only counts towards the list's totals and filters.
    Counted,
}

/// The cheapest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Task {
    Health,
    /// History and notes.
    Past,
    /// It fetches and renders the package.
    Diff,
}

impl Task {
    pub(crate) const ALL: [Self; 3] = [Self::Health, Self::Past, Self::Diff];
}

/// For each part of a release that is stale, when it was read.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Stale {
    health: Option<Time>,
    past: Option<Time>,
    diff: Option<Time>,
}

#[derive(Default)]
pub(crate) struct Schedule {
    opened: Option<Instant>,
    shown: Option<Instant>,
    tasks: [Turn; 3],
    /// Whether the release has objects whose changes no watch reports.
    pub(crate) is_unwatched: bool,
}

#[derive(Default)]
struct Turn {
    /// When the last look began, and when it ended.
    last: Option<(Time, Instant)>,
    /// When the look that is under way began, and when it was due.
    running: Option<(Time, Instant)>,
    /// When word came of a change that no look has begun to read.
    outdated: Option<Instant>,
    /// Whether the contact with the cluster was broken after the last look.
    has_gap: bool,
}

impl Turn {
    /// Whether what the last look found may have been wrong for any length of time.
    fn is_void(&self) -> bool {
        self.has_gap && (self.outdated.is_some() || self.running.is_some())
    }
}

pub(crate) fn is_recent(time: Option<Instant>) -> bool {
    time.is_some_and(|time| time.elapsed() < ATTENTION_SPAN)
}

/// Seconds from one look to the next: after word of a change, and without any.
fn pauses(task: Task, attention: Attention, release: &Release, is_unwatched: bool) -> Option<(u64, u64)> {
    // Pods, their events and their logs are not watched, and nothing tells when a source is back.
    let is_settled = match task {
        Task::Health => release.health() == "Healthy",
        Task::Past => !matches!(release.past, Some(Err(_))),
        Task::Diff => release.pending.as_ref().is_some_and(|pending| pending.summary.is_some()),
    };
    let (shortest, unsettled, unwatched, settled) = match (task, attention) {
        _ if release.listing.latest.is_none() => return None,
        // The status names the source.
        (Task::Diff, _) if release.status.is_none() => return None,
        (Task::Diff, _) if !release.is_compared_here() || release.is_under_way() => return None,
        (Task::Health, Attention::Open) => (1, 3, 3, 15),
        (Task::Health, Attention::Shown) => (2, 10, 10, 120),
        (Task::Health, Attention::Counted) => (10, 300, 300, 1800),
        (Task::Past, Attention::Open) => (1, 3, 60, 60),
        (Task::Past, _) => return None,
        (Task::Diff, Attention::Open) => (2, 5, 10, 60),
        (Task::Diff, Attention::Shown) => (5, 10, 60, 300),
        (Task::Diff, Attention::Counted) => (30, 300, 1800, 1800),
    };
    let routine = if is_unwatched { unwatched } else { settled };
    Some((shortest, if is_settled { routine } else { unsettled }))
}

impl Schedule {
    pub(crate) fn attend(&mut self, attention: Attention) {
        *if attention == Attention::Open { &mut self.opened } else { &mut self.shown } = Some(Instant::now());
    }

    pub(crate) fn attention(&self) -> Attention {
        match () {
            () if is_recent(self.opened) => Attention::Open,
            () if is_recent(self.shown) => Attention::Shown,
            () => Attention::Counted,
        }
    }

    pub(crate) fn outdate(&mut self, task: Task) {
        self.tasks[task as usize].outdated.get_or_insert_with(Instant::now);
    }

    /// The looks that were under way are given up. A diff is made again only if its objects turn out to have changed.
    pub(crate) fn lose_contact(&mut self) {
        for task in Task::ALL {
            let turn = &mut self.tasks[task as usize];
            turn.has_gap = true;
            if turn.running.take().is_some() || task != Task::Diff {
                self.outdate(task);
            }
        }
    }

    /// When the next look is due. `None` if none is wanted.
    fn next(&self, task: Task, release: &Release) -> Option<Instant> {
        let (turn, (shortest, longest)) =
            (&self.tasks[task as usize], pauses(task, self.attention(), release, self.is_unwatched)?);
        let Some((_, ended)) = turn.last.filter(|_| !turn.is_void()) else { return Some(Instant::now()) };
        let [shortest, longest] = [shortest, longest].map(|seconds| ended + Duration::from_secs(seconds));
        Some(turn.outdated.map_or(longest, |outdated| outdated.clamp(shortest, longest)))
    }

    /// The tasks whose time has come, with when each last ended.
    pub(crate) fn due(&self, release: &Release) -> impl Iterator<Item = (Task, Option<Instant>)> {
        Task::ALL.into_iter().zip(&self.tasks).filter_map(move |(task, turn)| {
            let is_due = turn.running.is_none() && self.next(task, release)? <= Instant::now();
            is_due.then_some((task, turn.last.map(|(_, ended)| ended)))
        })
    }

    pub(crate) fn stale(&self, release: &Release) -> Stale {
        // Only the look at the objects finds out which of them were deleted during a gap.
        let is_unseen = self.tasks[Task::Health as usize].is_void();
        let [health, past, diff] = Task::ALL.map(|task| {
            let (turn, next) = (&self.tasks[task as usize], self.next(task, release)?);
            let due = turn.running.map_or(next, |(_, due)| due);
            let is_stale = turn.is_void() || task == Task::Diff && is_unseen || due.elapsed() > GRACE;
            turn.last.filter(|_| is_stale).map(|(began, _)| began)
        });
        // A diff that could not be made claims nothing.
        let has_diff = release.pending.as_ref().is_some_and(|pending| pending.summary.is_some());
        Stale { health, past, diff: diff.filter(|_| has_diff) }
    }

    pub(crate) fn begin(&mut self, task: Task, release: &Release) {
        let due = self.next(task, release).unwrap_or_else(Instant::now);
        let turn = &mut self.tasks[task as usize];
        // A look that is only routine says nothing against the last one.
        turn.has_gap = turn.is_void();
        (turn.running, turn.outdated) = (Some((now(), due)), None);
    }

    pub(crate) fn end(&mut self, task: Task) {
        let turn = &mut self.tasks[task as usize];
        if let Some((began, _)) = turn.running.take() {
            (turn.last, turn.has_gap) = (Some((began, Instant::now())), false);
        }
    }
}
