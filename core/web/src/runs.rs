//! Sync and rollback. A run plans, shows its plan, and waits for the page's answer, as it would at a terminal's
//! prompt. So what is confirmed is what is carried out, or else the run is refused.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pkg_core::{Error, ErrorKind, Event, Inputs, Intent, Managed, Pkg, Plan, RunOptions};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::board::Key;
use crate::clock::now;
use crate::release::{Pending, Run};
use crate::warnings::Warnings;
use crate::{App, access, controlled, error, lock, reports};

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
    /// The runs that were confirmed and have not ended, by their plan's id.
    under_way: Mutex<HashMap<String, (Key, RunOptions)>>,
    threads: Mutex<JoinSet<()>>,
}

impl Runs {
    /// Returns whether the plan was still waiting.
    pub(crate) fn answer(&self, id: &str, confirmed: bool) -> bool {
        lock(&self.waiting).remove(id).is_some_and(|sender| !confirmed || sender.send(()).is_ok())
    }

    /// What interrupts the runs of a release.
    fn of(&self, key: &Key) -> Vec<RunOptions> {
        lock(&self.under_way).values().filter(|(own, _)| own == key).map(|(_, options)| options.clone()).collect()
    }

    pub(crate) async fn finish(&self) {
        lock(&self.waiting).clear();
        let mut threads = std::mem::take(&mut *lock(&self.threads));
        while threads.join_next().await.is_some() {}
    }
}

/// Has a release's run record where it is and stop. The controller is stopped by suspending its resource, since it
/// would otherwise try again.
pub(crate) async fn stop(app: &App, key: &Key) -> Result<(), Error> {
    let runs = app.runs.of(key);
    let managed = app.board.state().entries.get(key).and_then(|entry| entry.release.listing.managed.clone());
    match managed.filter(|managed| !managed.suspended) {
        Some(managed) if !runs.is_empty() || managed.state == "Syncing" => {
            app.pkg_for(key, drop).await?.suspend(&key.name).await?;
        }
        _ if runs.is_empty() => {
            return Err(error("there is nothing to stop", "the run has ended, or is someone else's"));
        }
        _ => {}
    }
    runs.iter().for_each(RunOptions::interrupt);
    Ok(())
}

/// Interrupts the planning if the page stops waiting for it.
struct Awaited(Option<RunOptions>);

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.iter().for_each(RunOptions::interrupt);
    }
}

/// Starts a run, and returns once it has a plan.
pub(crate) async fn propose(app: &Arc<App>, key: Key, action: Action, options: &RunOptions) -> Result<Proposal, Error> {
    if !app.runs.of(&key).is_empty() {
        return Err(error(format!("a run of {} is under way", key.name), "wait until it has ended, or stop it"));
    }
    let (id, (confirm, confirmation), (show, shown)) = (access::random(), mpsc::channel(), oneshot::channel());
    {
        let mut waiting = lock(&app.runs.waiting);
        if waiting.len() >= MOST_WAITING {
            return Err(error("too many plans wait to be confirmed", "cancel some, or try again in ten minutes"));
        }
        waiting.insert(id.clone(), confirm);
    }
    let options = options.for_one_run();
    let mut awaited = Awaited(Some(options.clone()));
    let dialogue = Dialogue { app: app.clone(), key, action, id, options, show: Some(show), confirmation };
    {
        let mut threads = lock(&app.runs.threads);
        while threads.try_join_next().is_some() {}
        // The review of a plan blocks, so the run needs a thread.
        threads.spawn_blocking(move || Handle::current().block_on(dialogue.run()));
    }
    let shown = shown.await;
    awaited.0 = None;
    shown.unwrap_or_else(|_| Err(error("planning failed on a fault in pkg itself", "please report it")))
}

struct Dialogue {
    app: Arc<App>,
    key: Key,
    action: Action,
    id: String,
    options: RunOptions,
    /// Taken once the page has been sent a plan.
    show: Option<oneshot::Sender<Result<Proposal, Error>>>,
    confirmation: mpsc::Receiver<()>,
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        lock(&self.app.runs.waiting).remove(&self.id);
        lock(&self.app.runs.under_way).remove(&self.id);
    }
}

impl Dialogue {
    async fn run(mut self) {
        let outcome = self.carry_out().await;
        let (app, key, id, show) = (self.app.clone(), self.key.clone(), self.id.clone(), self.show.take());
        // A page that hears of the end may ask for the next run at once.
        drop(self);
        match (show, outcome) {
            (Some(show), Err(error)) => _ = show.send(Err(error)),
            (_, outcome) => report(&app, &key, &id, |run| {
                (run.done, run.ended, run.progress) = (true, now(), String::new());
                match outcome {
                    Ok(conclusion) => run.progress = conclusion,
                    Err(error) if error.reports()[0].kind == ErrorKind::Interrupted => run.stopped = true,
                    Err(error) => run.errors = reports(&error),
                }
            }),
        }
    }

    async fn carry_out(&mut self) -> Result<String, Error> {
        let (app, key, id, warnings) = (self.app.clone(), self.key.clone(), self.id.clone(), Warnings::default());
        let collect = warnings.collector();
        let events = move |event| match progress(&event) {
            Some(text) => report(&app, &key, &id, |run| run.progress = text),
            None => collect(event),
        };
        let pkg = self.app.pkg_for(&self.key, events).await?;
        let (name, mut options) = (&self.key.name, self.options.clone());
        let intent = match self.action {
            Action::Rollback { revision } => {
                warn_of_failed(&pkg, name, revision, &warnings).await?;
                Intent::rollback(name, Some(revision))
            }
            Action::Sync => match pkg.managed(name).await? {
                Some(managed) => return self.ask_controller(&pkg, &managed, &warnings).await,
                None => Intent::upgrade(name, None, Inputs::default(), false),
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

    async fn ask_controller(&mut self, pkg: &Pkg, managed: &Managed, warnings: &Warnings) -> Result<String, Error> {
        let preview = controlled::preview(pkg, managed, &self.options).await?;
        let pending = preview.plan.as_ref().map(|plan| warnings.pending(plan, plan.problems()));
        if !self.is_confirmed(pending, Some(preview.managed.clone())) {
            return Err(error("declined", "nothing was changed"));
        }
        controlled::sync(pkg, preview, &self.options).await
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
        lock(&self.app.runs.under_way).insert(self.id.clone(), (self.key.clone(), self.options.clone()));
        let run = Run { id: self.id.clone(), title, progress: "Starting".into(), ..Run::default() };
        self.app.board.update(&self.key, |entry| entry.release.run = Some(run));
        true
    }
}

async fn warn_of_failed(pkg: &Pkg, name: &str, revision: u32, warnings: &Warnings) -> Result<(), Error> {
    let target = pkg.revision(name, Some(revision)).await?;
    if matches!(target.status.as_str(), "failed" | "interrupted" | "applying") {
        let cause = target.error.map(|cause| format!(": {cause}")).unwrap_or_default();
        let hint = "it may fail again; a superseded revision is one that was deployed in full";
        warnings.add(format!("revision {revision} failed, and was never deployed in full{cause}"), hint);
    }
    Ok(())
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
