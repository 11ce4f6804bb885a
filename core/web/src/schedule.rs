//! When to look at a release again: soon if it is on the screen or has changed, seldom otherwise.

use std::time::{Duration, Instant};

use crate::release::Release;

/// A page that is open asks every second.
const ATTENTION_SPAN: Duration = Duration::from_secs(3);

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

#[derive(Default)]
pub(crate) struct Schedule {
    opened: Option<Instant>,
    shown: Option<Instant>,
    tasks: [Turn; 3],
}

#[derive(Default)]
struct Turn {
    /// When it last ended.
    ended: Option<Instant>,
    is_outdated: bool,
    is_running: bool,
}

pub(crate) fn is_recent(time: Option<Instant>) -> bool {
    time.is_some_and(|time| time.elapsed() < ATTENTION_SPAN)
}

/// Seconds from one look to the next: after word of a change, and without any.
fn pauses(task: Task, attention: Attention, release: &Release) -> Option<(u64, u64)> {
    // Pods, their events and their logs are not watched.
    let is_settled = release.health() == "Healthy";
    Some(match (task, attention) {
        _ if release.latest.is_none() => return None,
        (Task::Diff, _) if release.managed.is_some() || release.is_under_way() => return None,
        (Task::Health, Attention::Open) => (1, if is_settled { 15 } else { 3 }),
        (Task::Health, Attention::Shown) => (2, if is_settled { 120 } else { 20 }),
        (Task::Health, Attention::Counted) => (10, if is_settled { 1800 } else { 300 }),
        (Task::Past, Attention::Open) => (1, 60),
        (Task::Past, _) => return None,
        (Task::Diff, Attention::Open) => (2, 60),
        (Task::Diff, Attention::Shown) => (5, 300),
        (Task::Diff, Attention::Counted) => (30, 1800),
    })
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
        self.tasks[task as usize].is_outdated = true;
    }

    /// The tasks whose time has come, with when each last ended.
    pub(crate) fn due(&self, release: &Release) -> impl Iterator<Item = (Task, Option<Instant>)> {
        let attention = self.attention();
        Task::ALL.into_iter().zip(&self.tasks).filter_map(move |(task, turn)| {
            let (shortest, longest) = pauses(task, attention, release).filter(|_| !turn.is_running)?;
            let pause = Duration::from_secs(if turn.is_outdated { shortest } else { longest });
            turn.ended.is_none_or(|ended| ended.elapsed() >= pause).then_some((task, turn.ended))
        })
    }

    pub(crate) fn begin(&mut self, task: Task) {
        let turn = &mut self.tasks[task as usize];
        (turn.is_running, turn.is_outdated) = (true, false);
    }

    pub(crate) fn end(&mut self, task: Task) {
        let turn = &mut self.tasks[task as usize];
        (turn.is_running, turn.ended) = (false, Some(Instant::now()));
    }
}
