//! Runs one change to a release, and records it. Install, upgrade, rollback and uninstall all use this module.

use std::time::Duration;

use async_recursion::async_recursion as boxed;
use futures::future::{OptionFuture, join3};
use pkg_document::{Diagnostic, ErrorKind};
use pkg_plan::{Action, Allow, Guard, HookEvent, Manifest, Operation, Plan, Redactor, ReleaseId, Step};
use pkg_report::PackageVersion;
use pkg_resource::ObjectId;
use serde_json::json;
use tokio::time::timeout;

use crate::cluster::Address;
use crate::execute::{Deadline, Executor, Removals, STOP_GRACE, Writer, is_terminating};
use crate::helm_secrets::Archive;
use crate::hooks::run_hooks_with_logs;
use crate::phases::execute;
use crate::{
    Attempts, Cluster, Content, Event, Lock, Record, Remarks, Revision, Settings, SourceMap, State, StoredRevision,
    TestLog, recovery,
};

/// How long a failed run tries to record its failure. If it cannot, the revision shows as interrupted.
const RECORDING_A_FAILURE: Duration = Duration::from_secs(10);

pub struct Run<'a> {
    pub operation: Operation,
    /// An uninstall has the latest revision's.
    pub content: &'a Content,
    pub package: PackageVersion,
    pub remarks: Remarks,
    /// The new revision's content and bundle. An uninstall makes no revision.
    pub stored: Option<StoredRevision>,
    pub restores: Option<u32>,
    /// For a run of the controller's, how its earlier tries have gone.
    pub attempts: Option<Attempts>,
    pub settings: &'a Settings,
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// Does `work`, unless the lock is lost first. Then the writes that are on their way get a moment to be answered.
async fn while_held(lock: &Lock, work: impl Future<Output = Result<(), Diagnostic>>) -> Result<(), Diagnostic> {
    let mut work = Box::pin(work);
    tokio::select! {
        outcome = &mut work => outcome,
        lost = lock.fence.lost() => {
            _ = timeout(STOP_GRACE, work).await;
            Err(lost)
        }
    }
}

impl Run<'_> {
    /// Records the revision and what it may create, carries out the plan, and records the outcome.
    #[boxed]
    pub async fn apply(&self, lock: &Lock, record: &mut Record, plan: Plan) -> Result<(), Diagnostic> {
        let created = recovery::creations(&plan);
        let outcome = Box::pin(self.record_and_apply(lock, record, plan)).await;
        if lock.is_lost()
            && let Err(error) = Box::pin(recovery::undo_creations(lock, &record.release, &created, self.settings)).await
        {
            lock.cluster().warn(&format!("what this run created too late may be left: {}", error.message()));
        }
        outcome
    }

    async fn record_and_apply(&self, lock: &Lock, record: &mut Record, mut plan: Plan) -> Result<(), Diagnostic> {
        let cluster = &lock.cluster();
        let (release, removals) = (&plan.release.clone(), &Removals::of(&plan.guard, &plan.steps));
        let archive = match &self.stored {
            Some(stored) => self.begin_revision(cluster, record, &plan, stored).await.map(|()| None)?,
            None => self.begin_uninstall(cluster, record, &plan, removals).await.map(Some)?,
        };

        // The record lives in the release's namespace, so deleting that is the very last write.
        let is_home = |step: &Step| {
            step.id.is("", "Namespace") && step.id.name == plan.release.namespace && step.action == Action::Delete
        };
        let home = plan.steps.iter_mut().find(|step| is_home(step)).map(|step| {
            let deletion = step.clone();
            step.action = Action::Skip;
            deletion
        });
        let (writer, deadline) = (Writer { cluster, release, removals }, &Deadline::after(self.settings.timeout));
        let executor = Executor { writer, places: &self.content.places, settings: self.settings, deadline };

        if let Err(error) = while_held(lock, execute(executor, &mut plan, record)).await {
            self.conclude(cluster, record, Some(&error));
            _ = timeout(RECORDING_A_FAILURE, record.save_and_tidy(cluster)).await;
            return Err(error);
        }
        let Some(archive) = archive else {
            self.conclude(cluster, record, None);
            return record.save_and_tidy(cluster).await;
        };
        if let Some(home) = home {
            executor.run_unordered(&[home], &mut |_, _| {}).await?;
            if cluster
                .lookup("v1", &ObjectId::new("", "Namespace", "", &release.namespace))
                .await?
                .is_none_or(|it| is_terminating(&it))
            {
                return Ok(());
            }
        }
        if record.inventory.entries().any(|entry| cluster.catalog().is_silent(&entry.id.group)) {
            record.save(cluster).await?;
            return Err(Diagnostic::error("some objects cannot be deleted, because their API group does not answer")
                .hint("the release is kept for their sake; uninstall it again once the group is back"));
        }
        archive.delete(cluster).await?;
        if self.settings.keep_history { record.retire(cluster).await } else { record.erase(cluster).await }
    }

    /// Marks the release as being uninstalled, and meanwhile reads what its deletions need.
    async fn begin_uninstall(
        &self,
        cluster: &Cluster,
        record: &mut Record,
        plan: &Plan,
        removals: &Removals,
    ) -> Result<Archive, Diagnostic> {
        let mark = async {
            let Some(latest) = record.revisions.last_mut() else { return Ok(()) };
            (latest.state, latest.time, latest.attempts) = (State::Uninstalling, now(), self.attempts.clone());
            record.inventory.announce(plan, latest.number);
            record.save(cluster).await
        };
        // A hook may run for minutes, and make claims. If the survey fails here, the first deletion tries again.
        let survey = OptionFuture::from(plan.hooks.is_empty().then(|| removals.survey(cluster)));
        let (marked, archive, _) = join3(mark, Archive::load(cluster, &plan.release), survey).await;
        marked.and(archive)
    }

    async fn begin_revision(
        &self,
        cluster: &Cluster,
        record: &mut Record,
        plan: &Plan,
        stored: &StoredRevision,
    ) -> Result<(), Diagnostic> {
        let (content, bundle) = (stored.content.clone(), stored.bundle.clone());
        let mut number = record.next_number();
        if let Some(latest) = record.revisions.last_mut().filter(|latest| latest.state != State::Deployed) {
            if latest.content == content && latest.restores == self.restores {
                // A run with the same content retries that revision and makes no new one.
                number = latest.number;
                record.revisions.pop();
            } else if latest.state != State::Failed {
                (latest.state, latest.error) = (State::Failed, Some("interrupted".into()));
            }
        }
        let (operation, package, restores) = (self.operation, self.package.clone(), self.restores);
        record.revisions.push(Revision {
            number,
            operation,
            state: State::Applying,
            time: now(),
            package,
            remarks: self.remarks.clone(),
            error: None,
            restores,
            content,
            bundle,
            pre_delete_hooks_done: false,
            hook_diagnosis: None,
            attempts: self.attempts.clone(),
        });
        record.inventory.announce(plan, number);
        record.save(cluster).await
    }

    fn conclude(&self, cluster: &Cluster, record: &mut Record, error: Option<&Diagnostic>) {
        let Some((latest, earlier)) = record.revisions.split_last_mut() else { return };
        (latest.time, latest.error) = (now(), error.map(|error| error.message().to_owned()));
        latest.hook_diagnosis = error.filter(|it| it.kind() == ErrorKind::Hook).map(|it| it.notes().join("\n"));
        if let Some(attempts) = latest.attempts.as_mut().filter(|_| !self.settings.cancel.is_cancelled()) {
            attempts.failures += 1;
            attempts.hook_failures += u32::from(latest.hook_diagnosis.is_some());
        }
        if error.is_none() {
            (latest.state, latest.attempts) = (State::Deployed, None);
            earlier.iter_mut().filter(|it| it.state == State::Deployed).for_each(|it| it.state = State::Superseded);
        } else if self.operation != Operation::Uninstall {
            latest.state = State::Failed;
        }
        record.trim(self.settings.history);
        let dropped = record.trim_to_fit();
        if dropped > 0 {
            cluster.warn(&format!("the release's record is full, so it drops the oldest revisions: {dropped}"));
        }
    }
}

/// Waits until the objects of a plan without work are ready. It writes nothing, so it needs no lock.
#[boxed]
pub async fn await_ready(
    cluster: &Cluster,
    plan: &Plan,
    places: &SourceMap,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let writer = Writer { cluster, release: &plan.release, removals: &Removals::of(&plan.guard, &[]) };
    cluster.emit(Event::Started { objects: plan.steps.len() });
    Executor { writer, places, settings, deadline: &Deadline::after(settings.timeout) }
        .run_unordered(&plan.steps, &mut |_, _| {})
        .await
}

/// Restores the objects of the latest revision. It makes no new revision.
#[boxed]
pub async fn repair(
    lock: &Lock,
    record: &mut Record,
    mut plan: Plan,
    content: &Content,
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let (cluster, release) = (&lock.cluster(), &plan.release.clone());
    let recorded = record.inventory.clone();
    record.inventory.announce(&plan, record.latest().map_or(0, |latest| latest.number));
    if record.inventory != recorded {
        record.save(cluster).await?;
    }
    let removals = &Removals::of(&plan.guard, &plan.steps);
    let (writer, deadline) = (Writer { cluster, release, removals }, &Deadline::after(settings.timeout));
    let executor = Executor { writer, places: &content.places, settings, deadline };
    let announced = record.inventory.clone();
    let outcome = while_held(lock, execute(executor, &mut plan, record)).await;
    if record.inventory != announced {
        record.save_and_tidy(cluster).await?;
    }
    outcome
}

/// Runs a revision's test hooks. `secrets` are values to hide besides those in the objects.
#[boxed]
pub async fn run_tests(
    lock: &Lock,
    release: &ReleaseId,
    content: &Content,
    secrets: &[String],
    settings: &Settings,
    logs: Option<&mut Vec<TestLog>>,
) -> Result<(), Diagnostic> {
    let (cluster, manifest) = (&lock.cluster(), &content.manifest);
    cluster.redact_with(Redactor::of_manifests(&[manifest], secrets)?.into());
    let writer = Writer { cluster, release, removals: &Removals::of(&Guard::new(release, Allow::default()), &[]) };
    let deadline = &Deadline::after(settings.timeout);
    let executor = Executor { writer, places: &content.places, settings, deadline };
    run_hooks_with_logs(executor, &manifest.hooks_at(HookEvent::Test), logs).await
}

/// Creates the namespace for the release's lock and record: the package's own Namespace, or a bare one if `asked`.
#[boxed]
pub async fn create_namespace(
    cluster: &Cluster,
    release: &ReleaseId,
    manifest: &Manifest,
    asked: bool,
) -> Result<(), Diagnostic> {
    let id = ObjectId::new("", "Namespace", "", &release.namespace);
    let own = manifest.objects.iter().find(|object| *object.id() == id);
    if own.is_none() && !asked {
        return Ok(());
    }
    let address = Address::new("v1", "Namespace", "namespaces", "");
    let create = async {
        if cluster.find(address.get(&id.name)).await?.is_some() {
            return Ok(());
        }
        let bare = || json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": id.name}}).into();
        cluster.call(address.apply(&own.map_or_else(bare, |own| own.node().clone()))).await.map(drop)
    };
    create.await.map_err(|error| error.cannot(format_args!("create the namespace `{}`", id.name)))
}
