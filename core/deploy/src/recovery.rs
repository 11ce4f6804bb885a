//! Deals with the writes of a run that was killed or lost its lock, which may arrive late.
//!
//! Every update and deletion names the resource version that it was made for. The next run gives each object that such
//! a write could be meant for a new version, so the server refuses it. Kubernetes has no such condition for creating an
//! object. A run that finds that it created one too late therefore takes the lock again, and deletes it.

use async_recursion::async_recursion as boxed;
use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::Diagnostic;
use pkg_plan::{Action, Allow, Entry, History, Inventory, Manifest, Peers, Plan, PlanInput, ReleaseId, Step};

use crate::execute::{Deadline, Executor, Removals, Writer};
use crate::{Cluster, Lock, Record, Settings, SourceMap, State, observe};

/// Changes the resource versions of the plan's objects, so that the server rejects an interrupted run's late writes.
pub(crate) async fn invalidate_late_writes(cluster: &Cluster, steps: &[Step]) -> Result<(), Diagnostic> {
    let touch = |step: &Step| {
        let (address, id) = (cluster.address(&step.id, &step.api_version), step.id.clone());
        async move {
            let Some(address) = address else { return Ok(()) };
            cluster.touch(&address, &id.name).await.map(drop).map_err(|error| error.cannot(format_args!("change {id}")))
        }
    };
    let touches: Vec<_> = steps.iter().filter(|step| step.must_be_touched()).map(touch).collect();
    stream::iter(touches).buffer_unordered(cluster.concurrency()).try_collect().await
}

/// Deletes the chunks that the head does not refer to, such as those of a run that was killed or has changed its plan.
/// The head gets a new version first, so that no late write makes it refer to them after all.
#[boxed]
pub async fn tidy_up(lock: &Lock, release: &ReleaseId) -> Result<(), Diagnostic> {
    let cluster = &lock.cluster();
    Record::touch(cluster, release).await?;
    Record::load(cluster, release).await?.collect_garbage(cluster).await
}

/// The objects that a plan creates and could safely delete again. A Secret may hold the only password to its data.
pub(crate) fn creations(plan: &Plan) -> Vec<Entry> {
    let is_needed = |step: &Step| step.id.is_secret() && plan.guard.uses_storage();
    let created = plan.steps.iter().filter(|step| step.action == Action::Create && !is_needed(step));
    created.map(|step| Entry::new(&step.id, &step.api_version)).collect()
}

/// Deletes those of `created` that the run which took the lock does not want, and could not know of.
pub(crate) async fn undo_creations(
    lost: &Lock,
    release: &ReleaseId,
    created: &[Entry],
    settings: &Settings,
) -> Result<(), Diagnostic> {
    let cluster = lost.unfenced_cluster();
    let inventory = strays(cluster, release, created).await?;
    if observe::live_objects(cluster, release, &[], &inventory).await?.is_empty() {
        return Ok(());
    }
    let lock = Lock::acquire(cluster, release, lost.holder_name(), settings).await?;
    let delete = async {
        let (cluster, previous) = (&lock.cluster(), &Manifest::default());
        let inventory = &strays(cluster, release, created).await?;
        let (history, options) = (History::NONE, Allow::default());
        let input = PlanInput {
            release,
            manifest: previous,
            previous,
            inventory,
            history,
            options,
            peers: &Peers::default(),
            secrets: &[],
            is_lenient: false,
        };
        let plan = crate::plan(cluster, &input).await?;
        let writer = Writer { cluster, release, removals: &Removals::of(&plan.guard, &plan.steps) };
        let (places, deadline) = (&SourceMap::default(), &Deadline::after(settings.timeout));
        Executor { writer, places, settings, deadline }.run(&plan.steps, &plan.graph, &mut |_, _| {}).await
    };
    let outcome = delete.await;
    lock.release().await;
    outcome
}

async fn strays(cluster: &Cluster, release: &ReleaseId, created: &[Entry]) -> Result<Inventory, Diagnostic> {
    let record = Record::load(cluster, release).await?;
    let wanted = match record.latest().filter(|latest| latest.state != State::Uninstalling) {
        Some(latest) => record.content(cluster, latest).await?.manifest.objects,
        None => Vec::new(),
    };
    let wanted: std::collections::HashSet<_> = wanted.iter().map(|object| object.id()).collect();
    let is_stray = |entry: &&Entry| {
        !wanted.contains(&entry.id) && record.inventory.get(&entry.id).is_none_or(|it| it.uid.is_empty())
    };
    Ok(created.iter().filter(is_stray).cloned().collect::<Vec<_>>().into())
}
