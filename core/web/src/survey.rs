//! Keeps the board current while a page is open, and does nothing otherwise. It never writes to the cluster.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use pkg_core::{Error, Event, Health, Inputs, Intent, Monitor, Notice, Plan, Report, Status, Touched};
use serde_json::json;
use tokio::time::{MissedTickBehavior, interval, timeout};

use crate::board::{Key, Listed};
use crate::release::{Past, Pending, Release};
use crate::schedule::{Attention, Task, is_recent};
use crate::{App, lock, reports};

/// How long the watches outlast the last page, so that a reload does not end them.
const LINGER: Duration = Duration::from_secs(5);
/// The time between two listings when no watch tells of a change.
const RELIST: Duration = Duration::from_secs(60);
/// A listing that takes longer is reported to the page.
const OVERDUE: Duration = Duration::from_secs(10);
/// How many looks may be under way for each kind of attention. None has to wait for another kind's.
const AT_ONCE: [usize; 3] = [3, 2, 1];
/// The least time between two looks at releases that are not on the screen.
const BACKGROUND_PAUSE: Duration = Duration::from_millis(200);

enum Done {
    Listed { took: Duration, failed: bool },
    Looked(Attention, Option<Box<Status>>),
}

struct Survey<'a> {
    app: &'a App,
    work: FuturesUnordered<BoxFuture<'a, Done>>,
    running: [usize; 3],
    background_from: Instant,
    /// The earliest and the latest time for the next listing; absent during one.
    next_listing: Option<(Instant, Instant)>,
    is_list_outdated: bool,
    /// When the monitor last looked for kinds of request, which come with a controller.
    started: Option<Instant>,
}

pub(crate) async fn run(app: &App, mut monitor: Monitor) {
    let is_wanted = || app.board.state().asked.is_some_and(|asked| asked.elapsed() < LINGER);
    loop {
        while !is_wanted() {
            app.board.asked.notified().await;
        }
        let mut survey = Survey::new(app);
        let mut tick = interval(Duration::from_millis(100));
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while is_wanted() || !survey.work.is_empty() {
            tokio::select! {
                notice = monitor.next() => {
                    survey.note(notice);
                    continue;
                }
                Some(done) = survey.work.next() => survey.conclude(done, &mut monitor).await,
                _ = tick.tick() => survey.is_list_outdated |= monitor.was_cut_off(),
            }
            while is_wanted() && survey.begin() {}
        }
        monitor.pause();
    }
}

impl<'a> Survey<'a> {
    fn new(app: &'a App) -> Self {
        // No watch will tell of what was deleted during the pause.
        app.board.state().entries.values_mut().for_each(|entry| entry.schedule.outdate(Task::Health));
        let (now, work) = (Instant::now(), FuturesUnordered::new());
        Self {
            app,
            work,
            running: [0; 3],
            background_from: now,
            next_listing: Some((now, now)),
            is_list_outdated: true,
            started: None,
        }
    }

    fn note(&mut self, Notice { name, namespace, touched, .. }: Notice) {
        if touched == Touched::Record {
            self.is_list_outdated = true;
            return;
        }
        if let Some(entry) = self.app.board.state().entries.get_mut(&Key { namespace, name }) {
            entry.schedule.outdate(Task::Health);
            if touched == Touched::Object {
                entry.schedule.outdate(Task::Diff);
                entry.is_edited = true;
            }
        }
    }

    /// Starts a listing if one is due, and the most urgent look that has room. Returns whether there was such a look.
    fn begin(&mut self) -> bool {
        let (app, now) = (self.app, Instant::now());
        if self
            .next_listing
            .take_if(|(first, last)| now >= if self.is_list_outdated { *first } else { *last })
            .is_some()
        {
            self.is_list_outdated = false;
            self.work.push(list(app).boxed());
        }
        let mut state = app.board.state();
        let counts = is_recent(state.list_shown) && now >= self.background_from;
        let has_room = |attention: Attention| {
            self.running[attention as usize] < AT_ONCE[attention as usize]
                && (counts || attention != Attention::Counted)
        };
        let candidates = state.entries.iter().filter(|(_, entry)| has_room(entry.schedule.attention()));
        let due = candidates.flat_map(|(key, entry)| {
            let attention = entry.schedule.attention();
            entry.schedule.due(&entry.release).map(move |(task, ended)| (attention, ended, task, key))
        });
        let Some((attention, _, task, key)) = due.min() else { return false };
        let key = key.clone();
        state.entries.get_mut(&key).into_iter().for_each(|entry| entry.schedule.begin(task));
        self.running[attention as usize] += 1;
        self.work.push(async move { Done::Looked(attention, look(app, &key, task).await) }.boxed());
        true
    }

    async fn conclude(&mut self, done: Done, monitor: &mut Monitor) {
        let now = Instant::now();
        match done {
            Done::Listed { took, failed } => {
                // Nothing tells when a lock expires, or when the cluster is back.
                let is_unsettled =
                    failed || self.app.board.state().entries.values().any(|it| it.release.is_under_way());
                let first = now + (took * 4).clamp(Duration::from_millis(500), Duration::from_secs(10));
                self.next_listing = Some((first, first + if is_unsettled { RELIST / 15 } else { RELIST }));
                if !failed && self.started.is_none_or(|started| started.elapsed() > RELIST) {
                    self.started = Some(now);
                    monitor.start().await;
                }
            }
            Done::Looked(attention, status) => {
                self.running[attention as usize] -= 1;
                if attention == Attention::Counted {
                    self.background_from = now + BACKGROUND_PAUSE;
                }
                if let Some(status) = status {
                    monitor.cover(&status.objects).await;
                }
            }
        }
    }
}

async fn list(app: &App) -> Done {
    let (start, all) = (Instant::now(), app.options.all_namespaces);
    let key = |namespace: &str, name: &str| Key { namespace: namespace.to_owned(), name: name.to_owned() };
    let listed = async {
        let mut listed = Listed::new();
        for latest in app.pkg.list(all).await? {
            listed.insert(key(&latest.namespace, &latest.name), (Some(latest), None));
        }
        for managed in app.pkg.list_managed(all).await? {
            let entry = listed.entry(key(&managed.namespace, &managed.name)).or_default();
            entry.1 = Some(managed);
        }
        Ok::<_, Error>(listed)
    };
    let mut listed = std::pin::pin!(listed);
    // Requests are tried again for a long time, during which the page must not pass for current.
    let listed = match timeout(OVERDUE, &mut listed).await {
        Ok(listed) => listed,
        Err(_) => {
            let hint = "what is shown may be out of date; pkg keeps trying";
            app.board.relist(None, vec![Report::error("the cluster does not answer", hint)]);
            listed.await
        }
    };
    let errors = listed.as_ref().err().map(reports).unwrap_or_default();
    let failed = listed.is_err();
    app.board.relist(listed.ok(), errors);
    Done::Listed { took: start.elapsed(), failed }
}

/// Returns the status, if that is what it read.
async fn look(app: &App, key: &Key, task: Task) -> Option<Box<Status>> {
    let warnings = Warnings::default();
    let pkg = app.pkg_for(key, warnings.collector());
    let mut read = None;
    match task {
        Task::Health => {
            let status = async { pkg.await?.status(&key.name).await }.await.map_err(|error| reports(&error));
            read = status.as_ref().ok().cloned().map(Box::new);
            app.board.update(key, |entry| {
                let before = missing(&entry.release);
                entry.release.status = Some(status);
                entry.release.edits += u64::from(std::mem::take(&mut entry.is_edited));
                if missing(&entry.release) != before {
                    entry.schedule.outdate(Task::Diff);
                }
            });
        }
        Task::Past => {
            let past = async {
                let pkg = pkg.await?;
                Ok(Past { history: pkg.history(&key.name).await?, notes: pkg.masked_notes(&key.name).await? })
            };
            let past = past.await.map_err(|error| reports(&error));
            app.board.update(key, |entry| entry.release.past = Some(past));
        }
        Task::Diff => {
            let revision = json!(app.board.state().entries.get(key).and_then(|entry| entry.release.latest.as_ref()));
            let pending = match async { pkg.await?.diff(&upgrade(key)).await }.await {
                Ok(plan) => warnings.pending(&plan, plan.problems()),
                Err(error) => Pending { problems: reports(&error), ..Pending::default() },
            };
            app.board.update(key, |entry| {
                // A run that overtook it has made the next look due.
                let is_current = json!(entry.release.latest) == revision && entry.release.managed.is_none();
                entry.release.pending = is_current.then_some(pending);
            });
        }
    }
    app.board.state().entries.get_mut(key).into_iter().for_each(|entry| entry.schedule.end(task));
    read
}

fn missing(release: &Release) -> usize {
    release.status().map_or(0, |status| status.objects.iter().filter(|it| it.health == Health::Missing).count())
}

/// What `pkg upgrade NAME` and `pkg diff NAME` aim for.
pub(crate) fn upgrade(key: &Key) -> Intent {
    Intent::upgrade(&key.name, None, Inputs::default(), false)
}

/// The warnings of one plan, each once.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<Report>>>);

impl Warnings {
    pub(crate) fn collector(&self) -> impl Fn(Event) + Send + Sync + use<> {
        let warnings = self.0.clone();
        move |event| {
            let mut warnings = lock(&warnings);
            if let Event::Warning(report) = event
                && !warnings.iter().any(|known| known.message == report.message)
            {
                warnings.push(report);
            }
        }
    }

    pub(crate) fn pending(&self, plan: &Plan, problems: Option<Error>) -> Pending {
        Pending {
            summary: Some(plan.summary(false)),
            has_changes: plan.has_changes(),
            problems: problems.as_ref().map(reports).unwrap_or_default(),
            warnings: lock(&self.0).clone(),
        }
    }
}
