//! Puts back some of a release's objects while its latest revision is not deployed in full.
//!
//! It deletes nothing and leaves the record alone, so it may run beside a run that only waits.

use async_recursion::async_recursion as boxed;
use pkg_document::Diagnostic;
use pkg_plan::{Action, Allow, History, Inventory, Manifest, Peers, Plan, PlanInput};

use crate::execute::{Deadline, Executor, Removals, Writer};
use crate::{Cluster, Record, Settings, SourceMap};

/// Plans the writes that make the objects of `manifest` what it says. Jobs are left out, since the revision's next try
/// decides whether they run again. Other steps stay in the plan as unchanged.
#[boxed]
pub async fn plan_put_back(
    cluster: &Cluster,
    record: &Record,
    mut manifest: Manifest,
    secrets: &[String],
    is_lenient: bool,
) -> Result<Plan, Diagnostic> {
    manifest.objects.retain(|object| !object.id().is("batch", "Job"));
    let entries = manifest.objects.iter().filter_map(|object| record.inventory.get(object.id()).cloned());
    let input = PlanInput {
        release: &record.release,
        manifest: &manifest,
        previous: &manifest,
        inventory: &Inventory::from(entries.collect::<Vec<_>>()),
        history: History::NONE,
        options: Allow::default(),
        peers: &Peers::default(),
        secrets,
        is_lenient,
    };
    let mut plan = crate::plan(cluster, &input).await?;
    for step in plan.steps.iter_mut().filter(|step| !matches!(step.action, Action::Create | Action::Update)) {
        step.action = Action::Unchanged;
    }
    Ok(plan)
}

/// `cluster` must be that of the release's [`Lock`](crate::Lock).
#[boxed]
pub async fn put_back(cluster: &Cluster, plan: &Plan, settings: &Settings) -> Result<(), Diagnostic> {
    let steps: Vec<_> = plan.steps.iter().filter(|step| step.action.is_change()).cloned().collect();
    let writer = Writer { cluster, release: &plan.release, removals: &Removals::of(&plan.guard, &[]) };
    let (settings, deadline) = (&Settings { wait: false, ..settings.clone() }, &Deadline::after(settings.timeout));
    Executor { writer, places: &SourceMap::default(), settings, deadline }.run_unordered(&steps, &mut |_, _| {}).await
}
