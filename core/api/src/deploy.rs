//! Carries a plan out, under the release's lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use pkg_deploy::{Lock, PodLog, Record, Run, Settings};
use pkg_document::{Diagnostic, some_of};
use pkg_plan::{Action, HookEvent, KeepReason, Operation};
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Located, Result};
use crate::intent::Aim;
use crate::plan::Mode;
use crate::request::Amendment;
use crate::saved::Saved;
use crate::{Event, Intent, Pkg, Plan, Summary};

/// How a plan is carried out. By default a run waits up to five minutes for its objects to be ready.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// For taking the lock, again for each hook, and again for applying and waiting.
    pub timeout: Duration,
    /// Whether to wait until every object is ready.
    pub wait: bool,
    /// Whether a chart's `post-` hooks start only once the objects are ready, as with Helm's `--wait`.
    pub hooks_wait: bool,
    /// On failure, go back to the last good revision; if there is none, uninstall.
    pub rollback_on_failure: bool,
    /// Whether a person decides in the review. Then it comes before the lock is taken, and the run is refused if the
    /// cluster moves in the meantime.
    pub interactive: bool,
    /// How many revisions to keep. With 0, all that fit in the record.
    pub history: usize,
    /// Whether an uninstall leaves the revisions, which a rollback can then restore.
    pub keep_history: bool,
    /// How long the lock outlives a holder that dies.
    pub lock_duration: Duration,
    cancel: CancellationToken,
    is_terminated: Arc<AtomicBool>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            wait: true,
            hooks_wait: false,
            rollback_on_failure: false,
            interactive: false,
            history: 10,
            keep_history: false,
            lock_duration: Duration::from_secs(15),
            cancel: CancellationToken::new(),
            is_terminated: Arc::default(),
        }
    }
}

impl RunOptions {
    /// Asks runs with these options, or with clones of them, to record where they are and stop.
    pub fn interrupt(&self) {
        self.cancel.cancel();
    }

    /// Like [`RunOptions::interrupt`], but it counts as a failure for `rollback_on_failure`.
    pub fn terminate(&self) {
        self.is_terminated.store(true, Ordering::Relaxed);
        self.interrupt();
    }

    pub(crate) fn kept_revisions(&self) -> usize {
        if self.history == 0 { usize::MAX } else { self.history }
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings {
            // Clocks cannot add more than some years.
            timeout: self.timeout.min(Duration::from_secs(365 * 24 * 3600)),
            wait: self.wait || self.rollback_on_failure,
            hooks_wait: self.hooks_wait || self.rollback_on_failure,
            lock_duration: Duration::from_secs(self.lock_duration.as_secs().clamp(1, 3600)),
            history: self.kept_revisions(),
            keep_history: self.keep_history,
            cancel: self.cancel.clone(),
        }
    }

    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Diagnostic::interrupted().into()))
    }
}

/// The result of a run that succeeded.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// What was done.
    #[serde(flatten)]
    pub plan: Summary,
    /// The release's revision now; `None` after an uninstall.
    pub revision: Option<u32>,
    /// Whether the run made a revision.
    pub recorded: bool,
    /// What the package has to say to its user, without secret values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
}

/// What a container of a test has printed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TestLog {
    /// The Pod's name.
    pub pod: String,
    /// The container's name.
    pub container: String,
    /// The log, without secret values.
    pub text: String,
}

/// Who holds the lock, as other writers are told. It differs for each run.
pub(crate) fn holder() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let (user, host) = (whoami::username().unwrap_or_default(), whoami::hostname().unwrap_or_default());
    let run = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), RUNS.fetch_add(1, Ordering::Relaxed));
    format!("{user}@{host} (pid {}, run {:06x})", std::process::id(), run & 0xff_ffff)
}

impl Pkg {
    /// Plans a run and carries it out. `review` sees the plan first, also one that has problems, and may decline it.
    pub async fn deploy(
        &self,
        intent: &Intent,
        options: &RunOptions,
        mut review: impl FnMut(&Plan) -> bool + Send,
    ) -> Result<Outcome> {
        let (amendment, settings) = (intent.read_inputs()?, options.settings());
        let plan = options.unless_interrupted(self.plan_unmanaged(intent, &amendment)).await?;
        let (cluster, release) = (self.cluster().await?, plan.standing.record.release.clone());
        // A lock that is there belongs to a run which may yet write, or which was killed before it had tidied up.
        let is_at_rest = plan.is_idle() && Lock::holder(cluster, &release).await.is_none();
        if options.interactive || is_at_rest || plan.obstacles().is_some() {
            approve(&plan, &mut review)?;
        }
        if is_at_rest {
            return self.confirm_idle(&plan, &settings).await;
        }

        // A person may have taken long to decide.
        let plan =
            if options.interactive { options.unless_interrupted(self.plan_unchanged(&plan)).await? } else { plan };

        if plan.goal.operation != Operation::Uninstall {
            pkg_deploy::create_namespace(cluster, &release, &plan.goal.content.manifest, plan.options.create_namespace)
                .await?;
        }
        let lock = Lock::acquire(cluster, &release, &holder(), &settings).await?;
        let locked = async {
            let plan =
                options.unless_interrupted(self.refresh(plan, intent, &amendment, &lock, options.interactive)).await?;
            if !options.interactive {
                approve(&plan, &mut review)?;
            }
            let is_upgrade = plan.goal.operation == Operation::Upgrade;
            match self.carry_out(plan, &lock, &settings).await {
                Err(error) if lock.is_lost() => Err(error),
                Err(error) if options.rollback_on_failure && !options.cancel.is_cancelled() => {
                    Err(self.roll_back(error, intent, &release, &lock, &settings).await)
                }
                Err(error) if options.rollback_on_failure && options.is_terminated.load(Ordering::Relaxed) => {
                    let settings = Settings { cancel: CancellationToken::new(), ..settings.clone() };
                    Err(self.roll_back(error, intent, &release, &lock, &settings).await)
                }
                Err(error) if options.cancel.is_cancelled() => {
                    let undo = if is_upgrade {
                        format!(", or `pkg rollback {}` to go back", release.name)
                    } else {
                        String::new()
                    };
                    Err(error.note(format!("run the same command again to finish{undo}")))
                }
                outcome => outcome,
            }
        };
        let outcome = locked.await;
        lock.release().await;
        outcome
    }

    /// That the release is the controller's comes before whatever else is wrong.
    async fn plan_unmanaged(&self, intent: &Intent, amendment: &Amendment) -> Result<Plan> {
        let planned = self.plan(intent, amendment).await;
        if let Ok(plan) = &planned {
            self.refuse_managed(&plan.standing).await?;
        } else if let Some(release) = self.release_aimed_at(&intent.aim).await
            && let Ok(Some(managing)) = self.managing(&release).await
        {
            self.defer_to(&managing, &release)?;
        }
        planned
    }

    /// The same plan again, or an error if the cluster has moved.
    async fn plan_unchanged(&self, plan: &Plan) -> Result<Plan> {
        let name = &plan.standing.record.release.name;
        let again = self.plan_saved(&plan.sources, Saved::of(plan), name).await.located(&plan.sources)?;
        again.obstacles().map_or(Ok(again), Err)
    }

    /// The plan again, if another writer may have overtaken it.
    async fn refresh(
        &self,
        plan: Plan,
        intent: &Intent,
        amendment: &Amendment,
        lock: &Lock,
        reviewed: bool,
    ) -> Result<Plan> {
        let (cluster, record) = (self.cluster().await?, &plan.standing.record);
        if !lock.waited && Record::load(cluster, &record.release).await?.is_same_as(record) {
            Ok(plan)
        } else if reviewed {
            self.plan_unchanged(&plan).await
        } else {
            match (self.plan(intent, amendment).await, &intent.aim) {
                // The lock that was waited for may have been all that was left of the release.
                (Err(_), Aim::Uninstall { .. }) if !record.exists() => Ok(plan),
                (again, _) => again,
            }
        }
    }

    async fn confirm_idle(&self, plan: &Plan, settings: &Settings) -> Result<Outcome> {
        pkg_deploy::await_ready(self.cluster().await?, &plan.steps, &plan.goal.content.places, settings)
            .await
            .located(&plan.sources)?;
        let revision = plan.standing.record.latest().map(|latest| latest.number);
        Ok(Outcome { plan: plan.summary(false), revision, recorded: false, notes: None })
    }

    pub(crate) async fn carry_out(&self, plan: Plan, lock: &Lock, settings: &Settings) -> Result<Outcome> {
        if plan.is_idle() {
            pkg_deploy::tidy_up(lock, &plan.standing.record).await?;
            return self.confirm_idle(&plan, settings).await;
        }
        let summary = plan.summary(false);
        let makes_revision = !(plan.is_recorded() && matches!(plan.mode, Mode::Repair | Mode::RecordOnly));
        let Plan { standing, goal, details, steps, sources, .. } = plan;
        let is_uninstall = goal.operation == Operation::Uninstall;
        let notes = details.shown_notes(&steps.redactor).filter(|_| !is_uninstall);
        let run = Run {
            operation: goal.operation,
            content: &goal.content,
            package: goal.package,
            remarks: goal.remarks,
            bundle: goal.bundle.as_deref(),
            restores: goal.restores,
            settings,
        };
        let mut record = standing.record;
        match makes_revision {
            true => run.carry_out(lock, &mut record, steps).await,
            false => pkg_deploy::repair(lock, &mut record, steps, &goal.content, settings).await,
        }
        .located(&sources)?;
        let revision = record.latest().map(|latest| latest.number).filter(|_| !is_uninstall);
        Ok(Outcome { plan: summary, revision, recorded: makes_revision && !is_uninstall, notes })
    }

    /// Undoes a failed run, and returns its error with how that went.
    async fn roll_back(
        &self,
        error: Error,
        failed: &Intent,
        release: &pkg_plan::ReleaseId,
        lock: &Lock,
        settings: &Settings,
    ) -> Error {
        let undo = async {
            let pkg = self.in_namespace(&release.namespace);
            let record = Record::load(self.cluster().await?, release).await?;
            let good = record.last_good_before(u32::MAX).map(|revision| revision.number);
            let left = Ok("there is no revision to go back to, so the release is left as it is".to_owned());
            if matches!(failed.aim, Aim::Uninstall { .. }) {
                return left;
            }
            let mut intent = good
                .map_or_else(|| Intent::uninstall(&release.name), |good| Intent::rollback(&release.name, Some(good)));
            (intent.allow.recreate, intent.allow.no_hooks) = (failed.allow.recreate, failed.allow.no_hooks);
            let plan = pkg.plan(&intent, &Amendment::default()).await?;
            // What was there before the release would stay, and may by now depend on what an uninstall deletes.
            if good.is_none() && plan.steps.steps.iter().any(|step| step.action == Action::Leave(KeepReason::Adopted)) {
                return left;
            }
            self.emit(Event::RollingBack);
            approve(&plan, &mut |_| true)?;
            let kept = plan.steps.steps.iter().filter(|step| step.is_kept());
            let kept: Vec<String> = kept.map(|step| step.id.seen_from(&release.namespace)).collect();
            let settings = Settings { keep_history: !record.past.is_empty(), ..settings.clone() };
            pkg.carry_out(plan, lock, &settings).await?;
            let done = good.map_or("uninstalled".into(), |good| format!("rolled back to revision {good}"));
            let kept = if kept.is_empty() { String::new() } else { format!(", and has kept {}", some_of(&kept, 10)) };
            Ok::<_, Error>(format!("the release was {done}{kept}"))
        };
        match undo.await {
            Ok(note) => error.note(note),
            Err(second) => error.note("rolling back failed too".into()).and(second),
        }
    }

    /// Runs a release's test hooks, and returns how many there were.
    pub async fn test(&self, name: &str, options: &RunOptions) -> Result<usize> {
        self.run_tests(name, options, None).await
    }

    /// As [`Pkg::test`], with the logs of the tests that are Pods, whether they pass or not.
    pub async fn test_with_logs(&self, name: &str, options: &RunOptions) -> (Result<usize>, Vec<TestLog>) {
        let mut logs = Vec::new();
        let outcome = self.run_tests(name, options, Some(&mut logs)).await;
        (outcome, logs.into_iter().map(|PodLog { pod, container, text }| TestLog { pod, container, text }).collect())
    }

    async fn run_tests(&self, name: &str, options: &RunOptions, logs: Option<&mut Vec<PodLog>>) -> Result<usize> {
        let (standing, settings) = (self.standing_of(name).await?, options.settings());
        standing.latest()?;
        let (cluster, release) = (self.cluster().await?, &standing.record.release);
        cluster.discover().await?;
        let lock = Lock::acquire(cluster, release, &holder(), &settings).await?;
        let outcome =
            pkg_deploy::run_tests(&lock, release, &standing.content, &standing.secrets, &settings, logs).await;
        lock.release().await;
        outcome?;
        Ok(standing.content.manifest.hooks_at(HookEvent::Test).len())
    }
}

fn approve(plan: &Plan, review: &mut (impl FnMut(&Plan) -> bool + Send)) -> Result<()> {
    let approved = review(plan);
    match plan.obstacles() {
        Some(obstacles) => Err(obstacles.note("nothing was changed".into())),
        None if approved => Ok(()),
        None => Err(Diagnostic::error("declined; nothing was changed").into()),
    }
}
