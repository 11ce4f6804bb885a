//! Sync and rollback. A run plans, shows its plan, and waits for the page's answer, as it would at a terminal's
//! prompt. So what is confirmed is what is carried out, or else the run is refused.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pkg_core::{Error, Event, Intent, Managed, Pkg, Plan, RunOptions};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::board::Key;
use crate::release::{Pending, Run};
use crate::survey::{Warnings, upgrade};
use crate::{App, access, error, lock, reports};

/// How long a plan waits to be confirmed, and how many may.
const PATIENCE: Duration = Duration::from_secs(600);
const MOST_WAITING: usize = 16;

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub(crate) enum Action {
    Sync,
    Rollback { revision: u32 },
}

/// A plan, or the controller's account of one, to be confirmed by its id.
#[derive(Serialize)]
pub(crate) struct Proposal {
    /// Absent if the plan has problems.
    id: Option<String>,
    pending: Option<Pending>,
    managed: Option<Managed>,
}

#[derive(Default)]
pub(crate) struct Runs {
    /// A message confirms a plan; dropping its sender declines it.
    waiting: Mutex<HashMap<String, mpsc::Sender<()>>>,
    threads: Mutex<JoinSet<()>>,
}

impl Runs {
    /// Returns whether the plan was still waiting.
    pub(crate) fn answer(&self, id: &str, confirmed: bool) -> bool {
        lock(&self.waiting).remove(id).is_some_and(|sender| !confirmed || sender.send(()).is_ok())
    }

    pub(crate) async fn finish(&self) {
        lock(&self.waiting).clear();
        let mut threads = std::mem::take(&mut *lock(&self.threads));
        while threads.join_next().await.is_some() {}
    }
}

/// Starts a run, and returns once it has a plan.
pub(crate) async fn propose(app: &Arc<App>, key: Key, action: Action, options: RunOptions) -> Result<Proposal, Error> {
    let (id, (confirm, confirmation), (show, shown)) = (access::random(), mpsc::channel(), oneshot::channel());
    {
        let mut waiting = lock(&app.runs.waiting);
        if waiting.len() >= MOST_WAITING {
            return Err(error("too many plans wait to be confirmed", "cancel some, or try again in ten minutes"));
        }
        waiting.insert(id.clone(), confirm);
    }
    let dialogue = Dialogue { app: app.clone(), key, action, id, show: Some(show), confirmation };
    {
        let mut threads = lock(&app.runs.threads);
        while threads.try_join_next().is_some() {}
        // The review of a plan blocks, so the run needs a thread.
        threads.spawn_blocking(move || Handle::current().block_on(dialogue.run(options)));
    }
    shown.await.unwrap_or_else(|_| Err(error("planning failed on a fault in pkg itself", "please report it")))
}

struct Dialogue {
    app: Arc<App>,
    key: Key,
    action: Action,
    id: String,
    /// Taken once the page has been sent a plan.
    show: Option<oneshot::Sender<Result<Proposal, Error>>>,
    confirmation: mpsc::Receiver<()>,
}

impl Dialogue {
    async fn run(mut self, options: RunOptions) {
        let outcome = self.carry_out(options).await;
        lock(&self.app.runs.waiting).remove(&self.id);
        match (self.show.take(), outcome) {
            (Some(show), Err(error)) => _ = show.send(Err(error)),
            (_, outcome) => report(&self.app, &self.key, &self.id, |run| {
                run.done = true;
                (run.progress, run.errors) = match outcome {
                    Ok(conclusion) => (conclusion, Vec::new()),
                    Err(error) => (String::new(), reports(&error)),
                };
            }),
        }
    }

    async fn carry_out(&mut self, mut options: RunOptions) -> Result<String, Error> {
        let (app, key, id, warnings) = (self.app.clone(), self.key.clone(), self.id.clone(), Warnings::default());
        let collect = warnings.collector();
        let events = move |event| match progress(&event) {
            Some(text) => report(&app, &key, &id, |run| run.progress = text),
            None => collect(event),
        };
        let pkg = self.app.pkg_for(&self.key, events).await?;
        let intent = match self.action {
            Action::Rollback { revision } => Intent::rollback(&self.key.name, Some(revision)),
            Action::Sync => match pkg.managed(&self.key.name).await? {
                Some(managed) => return self.ask_controller(&pkg, managed, &options).await,
                None => upgrade(&self.key),
            },
        };
        options.interactive = true;
        let review = |plan: &Plan| self.is_confirmed(Some(warnings.pending(plan, plan.obstacles())), None);
        let outcome = pkg.deploy(&intent, &options, review).await?;
        let revision = outcome.revision.unwrap_or_default();
        Ok(match outcome.recorded {
            true => format!("Revision {revision} is deployed."),
            false => format!("Revision {revision} was up to date."),
        })
    }

    /// The controller made the plan, and is the one to carry it out.
    async fn ask_controller(&mut self, pkg: &Pkg, managed: Managed, options: &RunOptions) -> Result<String, Error> {
        if !self.is_confirmed(None, Some(managed.clone())) {
            return Err(error("declined", "nothing was changed"));
        }
        if pkg.managed(&self.key.name).await?.is_none_or(|now| now.diff != managed.diff) {
            return Err(error("what is pending has changed since it was shown", "sync again, and review it"));
        }
        Ok(pkg.sync(&self.key.name, options).await?.message)
    }

    /// Shows the plan, and blocks until it is confirmed, declined or forgotten.
    fn is_confirmed(&mut self, pending: Option<Pending>, managed: Option<Managed>) -> bool {
        let is_possible = pending.as_ref().is_none_or(|pending| pending.problems.is_empty());
        let proposal = Proposal { id: is_possible.then(|| self.id.clone()), pending, managed };
        let is_shown = self.show.take().is_some_and(|show| show.send(Ok(proposal)).is_ok());
        if !(is_shown && is_possible && self.confirmation.recv_timeout(PATIENCE).is_ok()) {
            return false;
        }
        let title = match self.action {
            Action::Sync => "Sync".to_owned(),
            Action::Rollback { revision } => format!("Rollback to revision {revision}"),
        };
        let run = Run { id: self.id.clone(), title, progress: "Starting".into(), done: false, errors: Vec::new() };
        self.app.board.update(&self.key, |entry| entry.release.run = Some(run));
        true
    }
}

/// Changes what the board says of a run, if it was confirmed and is the release's latest.
fn report(app: &App, key: &Key, id: &str, change: impl FnOnce(&mut Run)) {
    app.board.update(key, |entry| _ = entry.release.run.as_mut().filter(|run| run.id == id).map(change));
}

fn progress(event: &Event) -> Option<String> {
    Some(match event {
        Event::SlowSource { source, .. } => format!("Waiting for {source}"),
        Event::LockHeld { holder } => format!("Waiting for the release's lock, held by {holder}"),
        Event::Started { .. } => "Applying".into(),
        Event::Hook { object, hook } => format!("Running the {hook} hook {object}"),
        Event::Waiting { object, state } => format!("Waiting for {object}: {state}"),
        Event::Finding { object, finding } => format!("{object} is not ready: {}", finding.reason),
        _ => return None,
    })
}
