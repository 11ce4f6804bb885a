//! One read of the cluster: the list of releases, or one part of a release. It never writes to the cluster.

use std::time::Duration;

use pkg_core::{Error, ErrorKind, Health, Intent, Report, RevisionInfo, Status};
use serde_json::json;

use crate::board::{Entry, Key, Listed};
use crate::hedge::hedged;
use crate::release::{Past, Pending, Release};
use crate::schedule::Task;
use crate::warnings::Warnings;
use crate::{App, reports};

/// A read that takes longer is begun a second time.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) enum Found {
    Health(Result<Box<Status>, Vec<Report>>),
    Past(Result<Past, Vec<Report>>),
    /// With the revision that was the latest when the look began.
    Diff(Box<(Pending, Option<RevisionInfo>)>),
}

pub(crate) async fn list(app: &App) -> Result<Listed, Error> {
    let all = app.options.all_namespaces;
    let key = |namespace: &str, name: &str| Key { namespace: namespace.to_owned(), name: name.to_owned() };
    let attempt = || async {
        let mut listed = Listed::new();
        for record in app.pkg.list_records(all).await? {
            let listing = listed.entry(key(&record.release.namespace, &record.release.name)).or_default();
            (listing.latest, listing.damage) = (record.latest.clone().ok(), record.latest.err());
            listing.stack = record.stack;
        }
        for managed in app.pkg.list_managed(all).await? {
            let listing = listed.entry(key(&managed.namespace, &managed.name)).or_default();
            listing.managed = Some(managed);
        }
        Ok(listed)
    };
    hedged(PATIENCE, attempt, || {}).await
}

pub(crate) async fn look(app: &App, key: &Key, task: Task) -> Found {
    let listed = |entry: &Entry| (entry.release.listing.latest.clone(), entry.release.listing.managed.is_some());
    let (latest, is_managed) = app.board.state().entries.get(key).map(listed).unwrap_or_default();
    match task {
        Task::Health => {
            let attempt = || async { app.pkg_for(key, drop).await?.status(&key.name).await.map(Box::new) };
            Found::Health(hedged(PATIENCE, attempt, || {}).await.map_err(|error| reports(&error)))
        }
        Task::Past => Found::Past(hedged(PATIENCE, || past(app, key), || {}).await.map_err(|error| reports(&error))),
        Task::Diff => {
            let is_late = || app.board.update(key, |entry| entry.release.pending = Some(late(&entry.release)));
            let deployed = latest.as_ref().filter(|_| is_managed).map(|latest| latest.revision);
            Found::Diff((hedged(PATIENCE, || diff(app, key, deployed), is_late).await, latest).into())
        }
    }
}

async fn past(app: &App, key: &Key) -> Result<Past, Error> {
    let pkg = app.pkg_for(key, drop).await?;
    let history = pkg.history(&key.name).await?;
    // The history of a damaged revision is the way out of it.
    let is_damaged = history.last().is_some_and(|latest| latest.status == "damaged");
    Ok(Past { history, notes: if is_damaged { None } else { pkg.masked_notes(&key.name).await? } })
}

/// With a `deployed` revision it looks only for drift from that, which needs no source.
async fn diff(app: &App, key: &Key, deployed: Option<u32>) -> Pending {
    let warnings = Warnings::default();
    let plan = async {
        let pkg = app.pkg_for(key, warnings.collector()).await?;
        match deployed {
            Some(revision) => pkg.diff(&Intent::rollback(&key.name, Some(revision))).await,
            None => app.sources.limit(pkg).diff_recorded(&key.name).await,
        }
    };
    let mut problems = match plan.await {
        Ok(plan) => return warnings.pending(&plan, plan.problems()),
        Err(error) => reports(&error),
    };
    for problem in problems.iter_mut().filter(|it| it.kind == ErrorKind::MissingKey && app.options.all_namespaces) {
        problem.hints = vec![format!("`pkg ui -A` uses none of your keys; `pkg ui -n {}` does", key.namespace)];
    }
    Pending { problems, ..Pending::default() }
}

fn late(release: &Release) -> Pending {
    let hint = match release.source() {
        Some(source) => format!("{source} may not be answering; pkg keeps trying"),
        None => "pkg keeps trying".to_owned(),
    };
    let report = Report::error(format!("no plan could be made in {} s", PATIENCE.as_secs()), &hint);
    Pending { problems: vec![report], ..Pending::default() }
}

impl Found {
    /// For a look that has panicked.
    pub(crate) fn fault(task: Task, latest: Option<RevisionInfo>) -> Self {
        let problems = vec![Report::error("reading it failed on a fault in pkg itself", "please report it")];
        match task {
            Task::Health => Self::Health(Err(problems)),
            Task::Past => Self::Past(Err(problems)),
            Task::Diff => Self::Diff((Pending { problems, ..Pending::default() }, latest).into()),
        }
    }

    pub(crate) fn enter(self, app: &App, entry: &mut Entry) {
        let release = &mut entry.release;
        match self {
            // The record has gone, or has been damaged, since the look began.
            _ if release.listing.latest.is_none() => release.pending = None,
            Self::Health(status) => {
                let before = missing(release);
                release.status = Some(status.map(|status| *status));
                release.unasked = release.source().filter(|source| !app.sources.allows(source)).map(str::to_owned);
                if !release.is_compared_here() {
                    release.pending = None;
                }
                release.edits += u64::from(std::mem::take(&mut entry.is_edited));
                if missing(release) != before {
                    entry.schedule.outdate(Task::Diff);
                }
            }
            Self::Past(past) => release.past = Some(past),
            Self::Diff(found) => {
                let (pending, latest) = *found;
                // A run that overtook it has made the next look due.
                let is_current = json!(release.listing.latest) == json!(latest);
                release.pending = (is_current && release.is_compared_here()).then_some(pending);
            }
        }
    }
}

fn missing(release: &Release) -> usize {
    release.status().map_or(0, |status| status.objects.iter().filter(|it| it.health == Health::Missing).count())
}
