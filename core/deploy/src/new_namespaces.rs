//! Saves the requests to namespaces that do not exist yet, whose answers are known.

use std::collections::{BTreeSet, HashSet};

use futures::future::try_join_all;
use pkg_document::{Diagnostic, Str};
use pkg_plan::{Action, Manifest, NEEDS_WHAT_IS_CREATED, Plan, PlanInput, Step};
use pkg_resource::ObjectId;

use crate::Cluster;

fn namespace(name: &str) -> ObjectId {
    ObjectId::new("", "Namespace", "", name)
}

/// The namespaces that do not exist, of those that `--create-namespace` or a release that runs first would create.
pub(crate) async fn created_outside(cluster: &Cluster, input: &PlanInput<'_>) -> Result<HashSet<Str>, Diagnostic> {
    let in_use: HashSet<&Str> = input.inventory.entries().map(|entry| &entry.id.namespace).collect();
    let wanted: BTreeSet<&Str> = input.manifest.objects.iter().map(|object| &object.id().namespace).collect();
    let is_created = |name: &&Str| {
        input.options.create_namespace && **name == input.release.namespace
            || input.peers.expected_object(&namespace(name)).is_some()
    };
    let if_missing = async |name: &Str| {
        let found = cluster.readable(&namespace(name)).await?;
        Ok::<_, Diagnostic>(found.is_some_and(|found| found.is_empty()).then(|| name.clone()))
    };
    let asked: Vec<_> =
        wanted.into_iter().filter(|it| !in_use.contains(it)).filter(is_created).map(if_missing).collect();
    Ok(try_join_all(asked).await?.into_iter().flatten().collect())
}

/// Leaves the steps in new namespaces to be checked once those exist. `outside` are the ones that no step creates.
///
/// The server checks the user's rights and the object's schema before it looks for the namespace. So it still gets an
/// object that may not keep to its schema, and one of each kind for a namespace in which the plan grants no rights.
pub(crate) async fn put_off_checks(
    cluster: &Cluster,
    plan: &mut Plan,
    manifest: &Manifest,
    outside: &HashSet<Str>,
) -> Result<(), Diagnostic> {
    let is_new = |step: &&Step| step.id.is("", "Namespace") && step.action == Action::Create;
    let missing: HashSet<&Str> = plan.steps.iter().filter(is_new).map(|step| &step.id.name).chain(outside).collect();
    let objects: Vec<_> = manifest.objects.iter().filter(|it| missing.contains(&it.id().namespace)).collect();
    if objects.is_empty() {
        return Ok(());
    }
    let used: HashSet<_> = objects.iter().map(|it| (&it.id().group, &it.id().kind)).collect();
    let crds = cluster.custom_crds(|it| used.contains(&(&it.group, &it.kind))).await?;
    let conforming = pkg_lint::conforming(&objects, &crds);
    let mut asked = HashSet::new();
    for step in plan.steps.iter_mut().filter(|step| step.needs_check() && conforming.contains(&step.id)) {
        let ObjectId { group, kind, namespace, .. } = step.id.clone();
        if !(outside.contains(&namespace) && asked.insert((group, kind, namespace))) {
            step.unverified = Some(NEEDS_WHAT_IS_CREATED.into());
        }
    }
    Ok(())
}
