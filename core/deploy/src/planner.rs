//! Makes a plan: observe, draft, check, conclude. It writes nothing and takes no lock.

use std::collections::{HashMap, HashSet};

use futures::future::join_all;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Catalog, History, Inventory, Manifest, Observed, Options, Plan, ReleaseId, Situation};
use pkg_resource::ObjectId;

use crate::cluster::{Address, Query};
use crate::{Cluster, Record, check, observe, survey};

/// The inputs of a plan, apart from the cluster's state.
pub struct Basis<'a> {
    pub release: &'a ReleaseId,
    pub inventory: &'a Inventory,
    /// The manifest of the latest revision.
    pub previous: &'a Manifest,
    pub history: History<'a>,
    pub options: Options,
    /// Secret values besides those in the objects.
    pub secrets: &'a [String],
    /// See [`Plan::is_lenient`].
    pub is_lenient: bool,
}

/// Plans the changes that lead to `manifest`, and gives its versioned objects their names.
pub async fn plan(cluster: &Cluster, manifest: &mut Manifest, basis: &Basis<'_>) -> Result<Plan, Diagnostic> {
    if manifest.unversioned().next().is_some() {
        let versions = observe::versions(cluster, basis.release, manifest, basis.options.adopt).await?;
        manifest.assign_versions(basis.inventory, &versions)?;
    }
    let mut plan = draft(cluster, manifest, basis).await?;

    let scalable = |live: &Node| live["spec"].get("replicas").is_some();
    let changing = plan.steps.iter().filter(|step| step.needs_check() && step.live.as_ref().is_some_and(scalable));
    let autoscalers =
        observe::autoscalers(cluster, changing.map(|step| step.id.namespace.to_string()).collect()).await?;
    // The release's own autoscalers are skipped, because one that the plan deletes no longer scales anything.
    plan.note_autoscalers(autoscalers.values().flatten().filter(|autoscaler| !basis.release.owns(autoscaler)));
    autoscalers.keys().for_each(|namespace| plan.note_no_more_autoscalers(namespace));

    plan.skip_checks_in_new_namespaces();
    let indices = (0..plan.steps.len()).filter(|&index| plan.steps[index].needs_check()).collect();
    let written = plan.steps.iter().filter(|step| step.action.is_change()).filter_map(|step| step.desired.as_ref());
    let redefined = Catalog::defined_by(written.chain(manifest.hooks.iter().map(|hook| hook.node())));
    let checks = check::check_all(cluster, &mut plan, indices, &redefined).await?;
    let survey = survey::survey(cluster, basis.release, &plan.survey_scope(&checks)).await?;
    plan.conclude(checks, &manifest.hooks, &survey);
    Ok(plan)
}

pub(crate) async fn draft(cluster: &Cluster, manifest: &Manifest, basis: &Basis<'_>) -> Result<Plan, Diagnostic> {
    let Basis { release, inventory, previous, history, options, secrets, is_lenient } = *basis;
    let live = observe::live_objects(cluster, release, manifest, inventory).await?;
    let abandoned = abandoned(cluster, release, &live).await;
    let (catalog, observed) = (&cluster.catalog(), &Observed { live, abandoned });
    let situation = Situation { release, manifest, previous, inventory, catalog, observed, history, options, secrets };
    let mut plan = Plan::draft(&situation)?;
    plan.is_lenient = is_lenient;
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
pub async fn has_left_data(cluster: &Cluster, release: &ReleaseId) -> Result<bool, Diagnostic> {
    Ok(survey::left_behind(cluster, release, &Default::default()).await?.iter().any(|it| release.has_left(it)))
}

/// The objects outside namespaces that a release wrote. They outlive a record that was deleted with its namespace.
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
