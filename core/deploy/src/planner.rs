//! Makes a plan: observe, draft, check, conclude. It writes nothing and takes no lock.

use std::collections::{HashMap, HashSet};

use async_recursion::async_recursion as boxed;
use futures::FutureExt;
use futures::future::join_all;
use pkg_document::{Diagnostic, Node, Str};
use pkg_plan::{Discovery, Manifest, Observed, Plan, PlanInput, ReleaseId, SurveyScope};
use pkg_resource::ObjectId;

use crate::cluster::{Address, Query};
use crate::{Cluster, Record, check, new_namespaces, observe, survey};

/// Gives the manifest's versioned objects their names.
#[boxed]
pub async fn assign_versions(
    cluster: &Cluster,
    record: &Record,
    manifest: &mut Manifest,
    adopt: bool,
) -> Result<(), Diagnostic> {
    if manifest.unversioned().next().is_none() {
        return Ok(());
    }
    manifest.assign_versions(&record.inventory, &observe::versions(cluster, &record.release, manifest, adopt).await?)
}

#[boxed]
pub async fn plan(cluster: &Cluster, input: &PlanInput<'_>) -> Result<Plan, Diagnostic> {
    let missing = new_namespaces::created_outside(cluster, input).await?;
    let (mut plan, manifest) = (draft(cluster, input, &missing).await?, input.manifest);

    let scalable = |live: &Node| live["spec"].get("replicas").is_some();
    let changing = plan.steps.iter().filter(|step| step.needs_check() && step.live.as_ref().is_some_and(scalable));
    let autoscalers =
        observe::autoscalers(cluster, changing.map(|step| step.id.namespace.to_string()).collect()).await?;
    // The release's own autoscalers are skipped, because one that the plan deletes no longer scales anything.
    plan.note_autoscalers(autoscalers.values().flatten().filter(|autoscaler| !input.release.owns(autoscaler)));
    autoscalers.keys().for_each(|namespace| plan.note_no_more_autoscalers(namespace));

    new_namespaces::put_off_checks(cluster, &mut plan, manifest, &missing).await?;
    let indices = (0..plan.steps.len()).filter(|&index| plan.steps[index].needs_check()).collect();
    let written = plan.steps.iter().filter(|step| step.action.is_change()).filter_map(|step| step.desired.as_ref());
    let redefined = Discovery::defined_by(
        written.chain(manifest.hooks.iter().map(|hook| hook.node())).chain(input.peers.expected_crds()),
    );
    let checks = check::check_all(cluster, &mut plan, indices, &redefined).await?;
    let survey = survey::survey(cluster, input.release, &plan.survey_scope(&checks)).await?;
    plan.conclude(checks, &manifest.hooks, &survey);
    if input.peers.checks_elsewhere {
        check::check_elsewhere(cluster, &mut plan).await?;
    }
    Ok(plan)
}

/// Has a [scout](Cluster::with_scout) start on what a plan reads about a release's recorded objects.
pub fn scout_objects(scout: &Cluster, record: &Record, is_uninstall: bool) {
    observe::live_objects(scout, &record.release, &[], &record.inventory).now_or_never();
    if is_uninstall {
        let namespaces = record.inventory.entries().map(|it| it.id.namespace.clone()).filter(|it| !it.is_empty());
        let scope = SurveyScope { namespaces: namespaces.collect(), left_behind: true, ..SurveyScope::default() };
        survey::survey(scout, &record.release, &scope).now_or_never();
    }
}

/// `missing` are namespaces that are known not to exist.
pub(crate) async fn draft(
    cluster: &Cluster,
    input: &PlanInput<'_>,
    missing: &HashSet<Str>,
) -> Result<Plan, Diagnostic> {
    let wanted: Vec<_> = input.manifest.objects.iter().filter(|it| !missing.contains(&it.id().namespace)).collect();
    let mut live = observe::live_objects(cluster, input.release, &wanted, input.inventory).await?;
    for entry in input.inventory.entries().filter(|_| input.peers.is_importing) {
        live.get_mut(&entry.id).into_iter().for_each(|object| input.release.label(object));
    }
    let abandoned = abandoned(cluster, input.release, &live).await;
    let plan = Plan::draft(input, &Observed { live, abandoned, catalog: cluster.catalog() })?;
    cluster.redact_with(plan.redactor.clone());
    Ok(plan)
}

/// The objects that have another release's labels, but are not in its record. If that release's record cannot be
/// read, it is assumed to still own them.
async fn abandoned(cluster: &Cluster, release: &ReleaseId, live: &HashMap<ObjectId, Node>) -> HashSet<ObjectId> {
    let mut by_owner: HashMap<ReleaseId, Vec<&ObjectId>> = HashMap::new();
    for (id, object) in live.iter().filter(|(_, object)| !release.owns(object)) {
        if let Some(owner) = ReleaseId::owner_of(object) {
            by_owner.entry(owner).or_default().push(id);
        }
    }
    let mut abandoned = HashSet::new();
    for (owner, ids) in by_owner {
        if let Ok(record) = Record::load(cluster, &owner).await {
            abandoned.extend(ids.into_iter().filter(|id| record.inventory.get(id).is_none()).cloned());
        }
    }
    abandoned
}

/// Whether an uninstalled release has left anything that `--delete-data` would look at.
#[boxed]
pub async fn has_left_data(cluster: &Cluster, release: &ReleaseId) -> Result<bool, Diagnostic> {
    Ok(survey::left_behind(cluster, release, &Default::default()).await?.iter().any(|it| release.has_left(it)))
}

/// The objects outside namespaces that a release wrote. They outlive a record that was deleted with its namespace.
#[boxed]
pub async fn cluster_wide_remains(cluster: &Cluster, release: &ReleaseId) -> Vec<ObjectId> {
    let (catalog, labels) = (cluster.catalog(), &release.selector());
    let addresses: Vec<_> =
        catalog.kinds().filter(|it| !it.namespaced && it.stored).map(|it| Address::of(it, "", "")).collect();
    let query = Query { labels, fields: "", metadata_only: true };
    let lists = join_all(addresses.iter().map(|address| cluster.list(address, query))).await;
    let mut found: Vec<_> =
        lists.iter().flatten().flatten().filter(|it| release.has_left(it)).map(ObjectId::of).collect();
    found.sort();
    found
}
