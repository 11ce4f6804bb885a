//! Keeps the board current while a page is open, and does nothing otherwise.
//!
//! A survey lasts for as long as the contact with the cluster is unbroken. The next one has new watches, and takes
//! nothing for current until it has read it again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pkg_core::{Error, Monitor, Notice, Touched};
use tokio::task::{Id, JoinSet};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::board::{Key, Listed};
use crate::clock::now;
use crate::look::{Found, list, look};
use crate::schedule::{Attention, Task, is_recent};
use crate::{App, heartbeat, reports};

/// How long the watches outlast the last page, so that a reload does not end them.
const LINGER: Duration = Duration::from_secs(5);
/// The time between two listings when no watch tells of a change.
const RELIST: Duration = Duration::from_secs(60);
/// How many looks may be at work for each kind of attention. Diffs are counted apart, so health never waits for one.
const AT_ONCE: [usize; 3] = [3, 2, 1];
/// A look that takes longer is waiting for a server, and makes room for another.
const TURN: Duration = Duration::from_secs(2);
/// How many of those may wait for one server, for each kind of attention.
const PER_SERVER: usize = 4;
/// The least time between two looks at releases that are not on the screen.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(200);

/// A look that is under way.
struct Running {
    key: Key,
    task: Task,
    attention: Attention,
    /// What it fetches from, besides the cluster.
    source: Option<String>,
    began: Instant,
}

struct Survey<'a> {
    app: &'a Arc<App>,
    listing: JoinSet<(Instant, Result<Listed, Error>)>,
    looks: JoinSet<Found>,
    running: HashMap<Id, Running>,
    background_from: Instant,
    /// The earliest and the latest time for the next listing.
    next_listing: (Instant, Instant),
    is_list_outdated: bool,
    /// When the monitor last looked for kinds of request, which come with a controller.
    started: Option<Instant>,
}

pub(crate) async fn run(app: &Arc<App>, mut monitor: Monitor) {
    let is_wanted = || app.board.state().asked.is_some_and(|asked| asked.elapsed() < LINGER);
    loop {
        while !is_wanted() {
            app.board.asked.notified().await;
        }
        let unwanted = async {
            while is_wanted() {
                sleep(LINGER / 10).await;
            }
        };
        tokio::select! {
            () = Survey::new(app).run(&mut monitor) => {}
            () = heartbeat::until_back(app) => {}
            () = unwanted => {}
        }
        monitor.pause();
        app.board.lose_contact();
    }
}

impl<'a> Survey<'a> {
    fn new(app: &'a Arc<App>) -> Self {
        let (now, (listing, looks, running)) = (Instant::now(), Default::default());
        let next_listing = (now, now);
        Self { app, listing, looks, running, background_from: now, next_listing, is_list_outdated: true, started: None }
    }

    async fn run(mut self, monitor: &mut Monitor) {
        let mut tick = interval(Duration::from_millis(100));
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                notice = monitor.next() => {
                    self.note(notice);
                    continue;
                }
                Some(Ok((began, listed))) = self.listing.join_next() => self.end_listing(began, listed, monitor).await,
                Some(ended) = self.looks.join_next_with_id() => match ended {
                    Ok((id, found)) => self.end_look(id, Some(found), monitor).await,
                    Err(panic) => self.end_look(panic.id(), None, monitor).await,
                },
                _ = tick.tick() => if monitor.was_cut_off() {
                    self.is_list_outdated = true;
                    self.app.board.state().entries.values_mut().for_each(|it| it.schedule.outdate(Task::Health));
                },
            }
            self.begin_listing();
            while self.begin_look() {}
        }
    }

    fn note(&mut self, Notice { name, namespace, touched, .. }: Notice) {
        self.is_list_outdated |= touched == Touched::Record;
        if let Some(entry) = self.app.board.state().entries.get_mut(&Key { namespace, name }) {
            // A listing does not show damage to what a record's head refers to.
            entry.schedule.outdate(Task::Health);
            if touched == Touched::Object {
                entry.schedule.outdate(Task::Diff);
                entry.is_edited = true;
            }
        }
    }

    fn begin_listing(&mut self) {
        let (began, (first, last), app) = (Instant::now(), self.next_listing, self.app.clone());
        if self.listing.is_empty() && began >= if self.is_list_outdated { first } else { last } {
            self.is_list_outdated = false;
            app.board.state().unlisted_since.get_or_insert_with(now);
            self.listing.spawn(async move { (began, list(&app).await) });
        }
    }

    async fn end_listing(&mut self, began: Instant, listed: Result<Listed, Error>, monitor: &mut Monitor) {
        let (now, failed) = (Instant::now(), listed.is_err());
        self.app.board.relist(listed.map_err(|error| reports(&error)));
        // Nothing tells when a lock expires, or when the cluster is back.
        let is_unsettled = failed
            || monitor.is_blind_to_records()
            || self.app.board.state().entries.values().any(|it| it.release.is_under_way());
        let first = now + (began.elapsed() * 4).clamp(Duration::from_millis(500), Duration::from_secs(10));
        self.next_listing = (first, first + if is_unsettled { RELIST / 15 } else { RELIST });
        if !failed && self.started.is_none_or(|started| started.elapsed() > RELIST) {
            self.started = Some(now);
            monitor.start().await;
        }
    }

    fn has_room(&self, task: Task, attention: Attention, source: Option<&str>) -> bool {
        let is_rival = |it: &&Running| it.attention == attention && (it.task == Task::Diff) == (task == Task::Diff);
        let rivals = || self.running.values().filter(is_rival);
        rivals().filter(|it| it.began.elapsed() < TURN).count() < AT_ONCE[attention as usize]
            && rivals().filter(|it| it.source.as_deref() == source).count() < PER_SERVER
    }

    /// Starts the most urgent look that has room. Returns whether there was one.
    fn begin_look(&mut self) -> bool {
        let (began, mut state) = (Instant::now(), self.app.board.state());
        let counts = is_recent(state.list_shown) && began >= self.background_from;
        let wanted = state.entries.iter().filter(|(_, it)| counts || it.schedule.attention() != Attention::Counted);
        let due = wanted.flat_map(|(key, entry)| {
            let source = |task| entry.release.source().filter(|_| task == Task::Diff);
            let attention = entry.schedule.attention();
            entry.schedule.due(&entry.release).map(move |(task, ended)| (attention, ended, task, key, source(task)))
        });
        let possible = due.filter(|(attention, _, task, _, source)| self.has_room(*task, *attention, *source));
        let Some((attention, _, task, key, source)) = possible.min() else { return false };
        let (key, source) = (key.clone(), source.map(str::to_owned));
        state.entries.get_mut(&key).into_iter().for_each(|entry| entry.schedule.begin(task, &entry.release));
        drop(state);
        if attention == Attention::Counted {
            self.background_from = began + BACKGROUND_PAUSE;
        }
        let (app, subject) = (self.app.clone(), key.clone());
        let id = self.looks.spawn(async move { look(&app, &subject, task).await }).id();
        self.running.insert(id, Running { key, task, attention, source, began });
        true
    }

    async fn end_look(&mut self, id: Id, found: Option<Found>, monitor: &mut Monitor) {
        let Some(Running { key, task, .. }) = self.running.remove(&id) else { return };
        let objects = match &found {
            Some(Found::Health(Ok(status))) => status.objects.clone(),
            _ => Vec::new(),
        };
        self.app.board.update(&key, |entry| {
            entry.schedule.end(task);
            if task == Task::Health {
                entry.schedule.is_unwatched = monitor.is_blind_to(&objects);
            }
            found.unwrap_or_else(|| Found::fault(task, entry.release.listing.latest.clone())).enter(self.app, entry);
        });
        monitor.cover(&objects).await;
    }
}
