//! Carries a plan out, under the release's lock.

use std::sync::atomic::Ordering;
use std::time::Duration;

use async_recursion::async_recursion as boxed;
use futures::future::join;
use pkg_deploy::{Cluster, Lock, Membership, Record, Run, Settings, StoredRevision};
use pkg_document::{Diagnostic, some_of};
use pkg_plan::{Action, KeepReason, Operation};
use pkg_report::{Error, Event, Located, Result};
use pkg_spec::Amendment;
use serde::Serialize;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::desired::release_of_intent;
use crate::diff::{plan_discovered, plan_intent};
use crate::intent::{Intent, IntentKind};
use crate::managed::{defer_to, managing, refuse_managed};
use crate::saved::{Saved, plan_saved};
use crate::scout::{self, Purpose};
use crate::session::Session;
use crate::{Plan, RunOptions, Summary, holder};

/// How long a run that stops before its first change tries to delete the revision that it has stored.
const DISCARDING: Duration = Duration::from_secs(3);

/// Is shown the plan, and tells whether to carry it out.
pub(crate) type Review<'a> = dyn FnMut(&Plan) -> bool + Send + 'a;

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

#[boxed]
pub async fn deploy(
    session: &Session,
    intent: &Intent,
    options: &RunOptions,
    review: &mut Review<'_>,
) -> Result<Outcome> {
    let amendment = intent.read_inputs()?;
    let (plan, is_at_rest) = options.unless_interrupted(plan_run(session, intent, &amendment)).await?;
    carry_out(session, (intent, &amendment), plan, is_at_rest, options, review).await
}

/// Whether the run has nothing to write. A lock that is there belongs to a run which may yet write, or which was killed
/// before it had tidied up.
pub(crate) async fn is_at_rest(cluster: &Cluster, intent: &Intent, plan: &Plan) -> bool {
    let (record, membership) = (&plan.current.record, &intent.in_stack.membership);
    plan.is_idle()
        && (membership.is_none() || *membership == record.stack)
        && Lock::holder(cluster, &record.release).await.is_none()
}

pub(crate) async fn carry_out(
    session: &Session,
    (intent, amendment): (&Intent, &Amendment),
    plan: Plan,
    is_at_rest: bool,
    options: &RunOptions,
    review: &mut Review<'_>,
) -> Result<Outcome> {
    let (cluster, release, settings) = (&session.cluster, plan.current.record.release.clone(), options.settings());
    if options.interactive || is_at_rest || plan.obstacles().is_some() {
        approve(&plan, review)?;
    }
    if is_at_rest {
        return confirm_idle(&session.cluster, &plan, &settings).await;
    }

    // A person may have taken long to decide.
    let plan =
        if options.interactive { options.unless_interrupted(plan_unchanged(session, &plan)).await? } else { plan };

    if plan.desired.operation != Operation::Uninstall {
        pkg_deploy::create_namespace(cluster, &release, &plan.desired.content.manifest, plan.options.create_namespace)
            .await?;
    }
    let lock = Lock::acquire(cluster, &release, &holder(), &settings).await?;
    let locked = async {
        let stores_ahead = !lock.waited && plan.makes_revision();
        let approved = async {
            let refreshed = refresh(session, plan, intent, amendment, &lock, options.interactive);
            let plan = options.unless_interrupted(refreshed).await?;
            if options.interactive { Ok(plan) } else { approve(&plan, review).map(|()| plan) }
        };
        let plan = match approved.await {
            Ok(plan) => plan,
            // What stays after this goes with the next run.
            Err(error) if stores_ahead => {
                _ = timeout(DISCARDING, pkg_deploy::tidy_up(&lock, &release)).await;
                return Err(error);
            }
            Err(error) => return Err(error),
        };
        let is_upgrade = plan.desired.operation == Operation::Upgrade;
        match apply(&session.cluster, plan, intent.in_stack.membership.clone(), &lock, &settings).await {
            Err(error) if lock.is_lost() => Err(error),
            Err(error) if options.rollback_on_failure && !options.cancel.is_cancelled() => {
                Err(roll_back(session, error, intent, &release, &lock, &settings).await)
            }
            Err(error) if options.rollback_on_failure && options.is_terminated.load(Ordering::Relaxed) => {
                let settings = Settings { cancel: CancellationToken::new(), ..settings.clone() };
                Err(roll_back(session, error, intent, &release, &lock, &settings).await)
            }
            Err(error) if options.cancel.is_cancelled() => {
                let undo =
                    if is_upgrade { format!(", or `pkg rollback {}` to go back", release.name) } else { String::new() };
                Err(error.note(format!("run the same command again to finish{undo}")))
            }
            outcome => outcome,
        }
    };
    let outcome = locked.await;
    lock.release().await;
    outcome
}

/// Plans a run, and tells whether it [is at rest](is_at_rest). If the controller manages the release, that error takes
/// the place of any other.
pub(crate) async fn plan_run(session: &Session, intent: &Intent, amendment: &Amendment) -> Result<(Plan, bool)> {
    let session = &scout::discover(session, intent, Purpose::Run).await?;
    let planned = plan_discovered(session, intent, amendment).await;
    if let Ok(plan) = &planned {
        refuse_managed(session, &plan.current).await?;
    } else if let Some(release) = release_of_intent(session, &intent.kind)
        && let Ok(Some(managing)) = managing(&session.cluster, &release).await
    {
        defer_to(&session.fetcher, &managing, &release)?;
    }
    let plan = planned?;
    let is_at_rest = is_at_rest(&session.cluster, intent, &plan).await;
    Ok((plan, is_at_rest))
}

/// The same plan again, or an error if the cluster has moved.
async fn plan_unchanged(session: &Session, plan: &Plan) -> Result<Plan> {
    let name = &plan.current.record.release.name;
    let again = plan_saved(session, &plan.sources, Saved::of(plan), name).await.located(&plan.sources)?;
    again.obstacles().map_or(Ok(again), Err)
}

/// Plans again if another writer may have changed the release since. That is rare, so the new revision is stored while
/// the record is read.
async fn refresh(
    session: &Session,
    mut plan: Plan,
    intent: &Intent,
    amendment: &Amendment,
    lock: &Lock,
    reviewed: bool,
) -> Result<Plan> {
    let record = &plan.current.record;
    if !lock.waited {
        let (now, stored) = join(Record::load(&session.cluster, &record.release), store_revision(&plan, lock)).await;
        if now?.is_same_as(record) {
            plan.stored = stored?;
            return Ok(plan);
        }
        if plan.makes_revision() {
            pkg_deploy::tidy_up(lock, &record.release).await?;
        }
    }
    if reviewed {
        plan_unchanged(session, &plan).await
    } else {
        match (plan_intent(session, intent, amendment).await, &intent.kind) {
            // The lock that was waited for may have been all that was left of the release.
            (Err(_), IntentKind::Uninstall { .. }) if !record.exists() => Ok(plan),
            (again, _) => again,
        }
    }
}

/// `None` if the run makes no revision.
async fn store_revision(plan: &Plan, lock: &Lock) -> Result<Option<StoredRevision>, Diagnostic> {
    if !plan.makes_revision() {
        return Ok(None);
    }
    plan.current.record.store_revision(lock, &plan.desired.content, plan.desired.bundle.as_deref()).await.map(Some)
}

async fn confirm_idle(cluster: &Cluster, plan: &Plan, settings: &Settings) -> Result<Outcome> {
    pkg_deploy::await_ready(cluster, &plan.steps, &plan.desired.content.places, settings)
        .await
        .located(&plan.sources)?;
    let revision = plan.current.record.latest().map(|latest| latest.number);
    Ok(Outcome { plan: plan.summary(false), revision, recorded: false, notes: None })
}

/// With a `membership`, the release joins that stack.
pub(crate) async fn apply(
    cluster: &Cluster,
    mut plan: Plan,
    membership: Option<Membership>,
    lock: &Lock,
    settings: &Settings,
) -> Result<Outcome> {
    let record = &mut plan.current.record;
    let joins = membership.is_some() && membership != record.stack;
    record.stack = membership.or(record.stack.take());
    if plan.details.request.needs_record_format_2() {
        record.require_format_2();
    }
    if plan.is_idle() {
        if joins {
            plan.current.record.save_head(lock).await?;
        }
        pkg_deploy::tidy_up(lock, &plan.current.record.release).await?;
        return confirm_idle(cluster, &plan, settings).await;
    }
    let summary = plan.summary(false);
    let stored = match plan.stored.take() {
        Some(stored) => Some(stored),
        None => store_revision(&plan, lock).await?,
    };
    let recorded = stored.is_some();
    let Plan { current, desired, details, steps, attempts, sources, .. } = plan;
    let is_uninstall = desired.operation == Operation::Uninstall;
    let notes = details.shown_notes(&steps.redactor).filter(|_| !is_uninstall);
    let run = Run {
        operation: desired.operation,
        content: &desired.content,
        package: desired.package,
        remarks: desired.remarks,
        stored,
        restores: desired.restores,
        attempts,
        settings,
    };
    let mut record = current.record;
    match recorded || is_uninstall {
        true => run.apply(lock, &mut record, steps).await,
        false => pkg_deploy::repair(lock, &mut record, steps, &desired.content, settings).await,
    }
    .located(&sources)?;
    let revision = record.latest().map(|latest| latest.number).filter(|_| !is_uninstall);
    Ok(Outcome { plan: summary, revision, recorded, notes })
}

/// Undoes a failed run, and returns its error with how that went.
async fn roll_back(
    session: &Session,
    error: Error,
    failed: &Intent,
    release: &pkg_plan::ReleaseId,
    lock: &Lock,
    settings: &Settings,
) -> Error {
    let undo = async {
        let session = &Session { given_namespace: Some(release.namespace.clone()), ..session.clone() };
        let record = Record::load(&session.cluster, release).await?;
        let good = record.last_good().map(|revision| revision.number);
        let left = Ok("there is no revision to go back to, so the release is left as it is".to_owned());
        if matches!(failed.kind, IntentKind::Uninstall { .. }) {
            return left;
        }
        let mut intent =
            good.map_or_else(|| Intent::uninstall(&release.name), |good| Intent::rollback(&release.name, Some(good)));
        (intent.allow.recreate, intent.allow.no_hooks) = (failed.allow.recreate, failed.allow.no_hooks);
        let plan = plan_intent(session, &intent, &Amendment::default()).await?;
        // What was there before the release would stay, and may by now depend on what an uninstall deletes.
        if good.is_none() && plan.steps.steps.iter().any(|step| step.action == Action::Leave(KeepReason::Adopted)) {
            return left;
        }
        session.fetcher.emit(Event::RollingBack);
        approve(&plan, &mut |_| true)?;
        let kept = plan.steps.steps.iter().filter(|step| step.is_kept());
        let kept: Vec<String> = kept.map(|step| step.id.seen_from(&release.namespace)).collect();
        let settings = Settings { keep_history: !record.past.is_empty(), ..settings.clone() };
        apply(&session.cluster, plan, None, lock, &settings).await?;
        let done = good.map_or("uninstalled".into(), |good| format!("rolled back to revision {good}"));
        let kept = if kept.is_empty() { String::new() } else { format!(", and has kept {}", some_of(&kept, 10)) };
        Ok::<_, Error>(format!("the release was {done}{kept}"))
    };
    match undo.await {
        Ok(note) => error.note(note),
        Err(second) => error.note("rolling back failed too".into()).and(second),
    }
}

fn approve(plan: &Plan, review: &mut Review<'_>) -> Result<()> {
    let approved = review(plan);
    match plan.obstacles() {
        Some(obstacles) => Err(obstacles.note("nothing was changed".into())),
        None if approved => Ok(()),
        None => Err(Diagnostic::error("declined; nothing was changed").into()),
    }
}
