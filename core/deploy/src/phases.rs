//! Runs a plan's phases in order: the prerequisites of hooks and checks, pre-hooks, steps, and post-hooks.

use std::pin::pin;

use pkg_document::{Diagnostic, Node};
use pkg_plan::{Action, Entry, HookEvent, Inventory, Operation, Plan, Step};
use tokio::sync::oneshot;

use crate::execute::Executor;
use crate::hooks::run_hooks;
use crate::{Attempts, Cluster, Event, Record, Settings, check, observe, recovery};

/// Carries out the plan's hooks and steps, and keeps the record's inventory up to date in memory.
pub(crate) async fn execute(executor: Executor<'_>, plan: &mut Plan, record: &mut Record) -> Result<(), Diagnostic> {
    let cluster = executor.writer.cluster;
    recovery::invalidate_late_writes(cluster, &plan.steps).await?;
    unblock(executor, plan, &mut record.inventory).await?;
    let (before, after): (Vec<_>, Vec<_>) =
        plan.hooks.iter().cloned().partition(|it| matches!(it.event, HookEvent::Before(_)));
    if !before.is_empty() {
        // As in Helm, the chart's `crds/` are installed before any hook runs.
        write_first(executor, plan, &mut record.inventory, Step::is_shared).await?;
        run_hooks(executor, &before).await.inspect_err(|_| record.inventory.withdraw(plan))?;
        if let Some(latest) = record.revisions.last_mut().filter(|_| plan.operation == Operation::Uninstall) {
            latest.pre_delete_hooks_done = true;
            record.save(cluster).await?;
        } else {
            note_hooks_done(cluster, record, |attempts| attempts.pre_hooks_done = true).await?;
        }
        recheck(executor, plan, record).await?;
    }
    define_first(executor, plan, &mut record.inventory).await?;
    cluster.emit(Event::Started { objects: plan.steps.len() });
    if executor.settings.hooks_wait || after.is_empty() || plan.operation == Operation::Uninstall {
        run_steps(executor, plan, &mut record.inventory, None).await?;
        return run_hooks(executor, &after).await;
    }
    // Meanwhile the record keeps the inventory as it was announced, which is safe to save at any time.
    let mut inventory = record.inventory.clone();
    let hooks = async {
        run_hooks(executor, &after).await?;
        note_hooks_done(cluster, record, |attempts| attempts.post_hooks_done = true).await
    };
    let outcome = run_beside(executor, plan, &mut inventory, hooks).await;
    record.inventory = inventory;
    outcome
}

/// For a run of the controller's, saves at once that some hooks have passed, so that not even a crash repeats them.
async fn note_hooks_done(cluster: &Cluster, record: &mut Record, note: fn(&mut Attempts)) -> Result<(), Diagnostic> {
    let Some(attempts) = record.revisions.last_mut().and_then(|latest| latest.attempts.as_mut()) else { return Ok(()) };
    note(attempts);
    record.save(cluster).await
}

/// Changes or deletes the release's own webhooks that do not answer, since no other write would get past them.
async fn unblock(executor: Executor<'_>, plan: &mut Plan, inventory: &mut Inventory) -> Result<(), Diagnostic> {
    let indices = (0..plan.steps.len()).filter(|&index| plan.steps[index].unblocks).collect();
    apply_early(executor, plan, inventory, indices).await
}

/// Reads the objects again, because a hook may have scaled, changed or deleted one that the plan found unchanged.
async fn recheck(executor: Executor<'_>, plan: &mut Plan, record: &mut Record) -> Result<(), Diagnostic> {
    let cluster = executor.writer.cluster;
    let kept = plan.steps.iter().filter(|step| step.expects_its_object());
    let kept = Inventory::from(kept.map(|step| Entry::new(&step.id, &step.api_version)).collect::<Vec<_>>());
    let mut live = observe::live_objects(cluster, &plan.release, &[], &kept).await?;
    let mut has_more_writes = false;
    for step in plan.steps.iter_mut().filter(|step| step.expects_its_object()) {
        has_more_writes |= step.follow(live.remove(&step.id), &plan.release);
    }
    if has_more_writes {
        record.inventory.announce(plan, record.latest().map_or(0, |latest| latest.number));
        record.save(cluster).await?;
    }
    Ok(())
}

/// `written` is notified once every desired object has been written.
async fn run_steps(
    executor: Executor<'_>,
    plan: &Plan,
    inventory: &mut Inventory,
    mut written: Option<oneshot::Sender<()>>,
) -> Result<(), Diagnostic> {
    let steps = &plan.steps;
    let mut unwritten = steps.iter().filter(|step| step.desired.is_some()).count();
    let mut confirm = |index: usize, live: Option<&Node>| {
        inventory.confirm(&steps[index], live);
        unwritten -= usize::from(steps[index].desired.is_some());
        written.take_if(|_| unwritten == 0).into_iter().for_each(|written| _ = written.send(()));
    };
    executor.run(steps, &plan.graph, &mut confirm).await?;
    // A plan may have no steps at all.
    written.into_iter().for_each(|written| _ = written.send(()));
    executor.writer.remove_anchors(&plan.anchored).await
}

/// Starts the hooks once the objects are written, since Pods may not become ready until a hook has done its work.
async fn run_beside(
    executor: Executor<'_>,
    plan: &Plan,
    inventory: &mut Inventory,
    hooks: impl Future<Output = Result<(), Diagnostic>>,
) -> Result<(), Diagnostic> {
    let (sender, written) = oneshot::channel();
    let mut steps = Box::pin(run_steps(executor, plan, inventory, Some(sender)));
    let mut hooks = pin!(async { if written.await.is_ok() { hooks.await } else { Ok(()) } });
    tokio::select! {
        // A running hook may be a migration, so it is allowed to finish.
        outcome = &mut steps => hooks.await.and(outcome),
        outcome = &mut hooks => {
            outcome?;
            steps.await
        }
    }
}

/// If some steps could not be checked without a CRD or a Namespace, creates those first and then checks the steps.
async fn define_first(executor: Executor<'_>, plan: &mut Plan, inventory: &mut Inventory) -> Result<(), Diagnostic> {
    if plan.steps.iter().all(|step| step.unverified.is_none()) {
        return Ok(());
    }
    write_first(executor, plan, inventory, |step| step.id.is_crd() || step.id.is("", "Namespace")).await?;
    check::check_again(executor.writer.cluster, plan).await
}

/// Carries out the chosen steps that wait for nothing, ahead of the rest.
async fn write_first(
    executor: Executor<'_>,
    plan: &mut Plan,
    inventory: &mut Inventory,
    chosen: fn(&Step) -> bool,
) -> Result<(), Diagnostic> {
    let is_due = |step: &Step| step.is_ours() && step.action.is_change() && chosen(step);
    let indices: Vec<usize> =
        (0..plan.steps.len()).filter(|&it| is_due(&plan.steps[it]) && plan.graph.before[it].is_empty()).collect();
    apply_early(executor, plan, inventory, indices).await
}

async fn apply_early(
    executor: Executor<'_>,
    plan: &mut Plan,
    inventory: &mut Inventory,
    indices: Vec<usize>,
) -> Result<(), Diagnostic> {
    let first: Vec<Step> = indices.iter().map(|&index| plan.steps[index].clone()).collect();
    let mut confirm = |at: usize, live: Option<&Node>| inventory.confirm(&first[at], live);
    let settings = &Settings { wait: true, ..executor.settings.clone() };
    Executor { settings, ..executor }.run_unordered(&first, &mut confirm).await?;
    for index in indices {
        let step = &mut plan.steps[index];
        step.live = executor.writer.cluster.lookup(&step.api_version, &step.id).await?;
        step.action = if step.desired.is_some() { Action::Unchanged } else { Action::Forget };
    }
    Ok(())
}
