//! Reads what the guard must know before anything is deleted: data, its owners, and what Namespaces and CRDs hold.

use std::collections::BTreeSet;

use futures::future::{try_join, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node, Str};
use pkg_plan::{Contents, Kind, ReleaseId, Survey, SurveyScope, is_claim_of, mounted_claims};
use pkg_resource::{ObjectId, split_api_version};

use crate::Cluster;
use crate::cluster::{Address, Query};

const METADATA: Query = Query { labels: "", fields: "", metadata_only: true };

fn claims(namespace: &str) -> Address {
    Address::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims", namespace)
}

fn pods(namespace: &str) -> Address {
    Address::new("v1", "Pod", "pods", namespace)
}

fn stateful_sets(namespace: &str) -> Address {
    Address::new("apps/v1", "StatefulSet", "statefulsets", namespace)
}

fn volumes() -> Address {
    Address::new("v1", "PersistentVolume", "persistentvolumes", "")
}

fn namespaces() -> Address {
    Address::new("v1", "Namespace", "namespaces", "")
}

/// `None` if this user may not list them.
async fn list(cluster: &Cluster, address: Address, query: Query<'_>) -> Result<Option<Vec<Node>>, Diagnostic> {
    let listed = cluster.list_if_allowed(&address, query).await;
    listed.map_err(|error| error.cannot("find out what a deletion would take with it"))
}

pub(crate) async fn survey(cluster: &Cluster, release: &ReleaseId, scope: &SurveyScope) -> Result<Survey, Diagnostic> {
    let data = try_join_all(scope.namespaces.iter().map(|namespace| data_in(cluster, namespace)));
    let search = async {
        if scope.left_behind { left_behind(cluster, release, &scope.namespaces).await } else { Ok(Vec::new()) }
    };
    let (data, left_behind) = try_join(data, search).await?;
    let data = scope.namespaces.iter().zip(data).filter_map(|(namespace, data)| Some((namespace.clone(), data?)));
    let mut survey = Survey { data: data.collect(), left_behind, ..Survey::default() };

    let deletable = if scope.deletes_data { survey.left_behind.clone() } else { Vec::new() };
    survey.pods = users_of(cluster, &deletable, pods).await?;
    let mut owned = deletable.clone();
    owned.extend(survey.data.values().flatten().filter(|_| scope.owners).cloned());
    survey.sets = users_of(cluster, &owned, stateful_sets).await?;
    owned.extend(survey.sets.iter().cloned());
    survey.secrets = if scope.owners { owned_secrets_beside(cluster, &owned).await? } else { Vec::new() };
    owned.extend(survey.pods.iter().cloned());
    add_owners(cluster, &mut survey, &owned).await?;

    let is_container = |object: &&Node| matches!(object["kind"].text(), "Namespace" | "CustomResourceDefinition");
    // A custom resource that is deleted with its data may own a Namespace.
    let dependents = survey.data.values().flatten().filter(|it| scope.deletes_data && has_owners(it));
    let containers: Vec<Node> =
        scope.containers.iter().chain(&deletable).chain(dependents).filter(is_container).cloned().collect();
    for container in containers {
        survey.contents.insert(ObjectId::of(&container), contents(cluster, &container).await?);
    }
    for (crd, versions) in &scope.narrowed_crds {
        let kind = Kind::of_crd(crd);
        let lists = versions.iter().map(|it| (Address::of(&kind, &kind.api_version(it), ""), kind.clone()));
        survey.contents.insert(ObjectId::of(crd), gather(cluster, lists.collect(), Query::default()).await?);
    }
    Ok(survey)
}

fn has_owners(object: &Node) -> bool {
    !object["metadata"]["ownerReferences"].items().is_empty()
}

/// A namespace's claims; for the whole cluster, also its volumes and Namespaces.
async fn data_in(cluster: &Cluster, namespace: &str) -> Result<Option<Vec<Node>>, Diagnostic> {
    let mut lists = vec![list(cluster, claims(namespace), METADATA)];
    if namespace.is_empty() {
        lists.extend([list(cluster, volumes(), Query::default()), list(cluster, namespaces(), METADATA)]);
    }
    Ok(try_join_all(lists).await?.into_iter().collect::<Option<Vec<_>>>().map(|lists| lists.concat()))
}

/// The data and the Secrets that have the release's labels, as far as this user may list them. One who may not search
/// all namespaces gets those of the release's own, and of the `known` ones.
pub(crate) async fn left_behind(
    cluster: &Cluster,
    release: &ReleaseId,
    known: &BTreeSet<Str>,
) -> Result<Vec<Node>, Diagnostic> {
    let selector = release.selector();
    let (whole, metadata) = (Query { labels: &selector, ..Query::default() }, Query { labels: &selector, ..METADATA });
    let crds = Address::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", "");
    let home = Str::from(release.namespace.as_str());
    let everywhere = [claims(""), volumes(), namespaces(), crds].map(|address| list(cluster, address, whole));
    let (lists, secrets) = try_join(try_join_all(everywhere), list(cluster, Address::secrets(&home), metadata)).await?;

    let may_list_all_claims = lists[0].is_some();
    let mut found: Vec<Node> = lists.into_iter().chain([secrets]).flatten().flatten().collect();
    if !may_list_all_claims {
        let places: BTreeSet<&Str> = known.iter().filter(|it| !it.is_empty()).chain([&home]).collect();
        let lists = try_join_all(places.into_iter().map(|it| list(cluster, claims(it), whole))).await?;
        found.extend(lists.into_iter().flatten().flatten());
    }
    let elsewhere: BTreeSet<Str> = found.iter().map(|it| ObjectId::of(it).namespace).collect();
    let elsewhere = elsewhere.iter().filter(|it| !it.is_empty() && **it != home);
    let lists = try_join_all(elsewhere.map(|it| list(cluster, Address::secrets(it), metadata))).await?;
    found.extend(lists.into_iter().flatten().flatten());
    Ok(found)
}

/// The objects of one kind that mount or make one of the claims among `data`.
async fn users_of(cluster: &Cluster, data: &[Node], at: fn(&str) -> Address) -> Result<Vec<Node>, Diagnostic> {
    let ids: Vec<ObjectId> = data.iter().map(ObjectId::of).filter(|id| id.is("", "PersistentVolumeClaim")).collect();
    let places: BTreeSet<&Str> = ids.iter().map(|id| &id.namespace).collect();
    let lists = try_join_all(places.into_iter().map(|it| list(cluster, at(it), Query::default()))).await?;
    let uses_one = |user: &Node| {
        mounted_claims(user).iter().any(|id| ids.contains(id)) || ids.iter().any(|id| is_claim_of(user, id))
    };
    Ok(lists.into_iter().flatten().flatten().filter(uses_one).collect())
}

/// The Secrets that have an owner, in the namespaces where one of `objects` has one too.
async fn owned_secrets_beside(cluster: &Cluster, objects: &[Node]) -> Result<Vec<Node>, Diagnostic> {
    let places: BTreeSet<Str> =
        objects.iter().filter(|it| has_owners(it)).map(|it| ObjectId::of(it).namespace).collect();
    let lists = places.iter().filter(|it| !it.is_empty()).map(|it| list(cluster, Address::secrets(it), METADATA));
    Ok(try_join_all(lists).await?.into_iter().flatten().flatten().filter(has_owners).collect())
}

/// Looks up the objects' owners recursively. An owner that the user may not read stays unknown.
pub(crate) async fn add_owners(cluster: &Cluster, survey: &mut Survey, objects: &[Node]) -> Result<(), Diagnostic> {
    let look_up = |(namespace, reference): (Str, Node)| async move {
        let (group, _) = split_api_version(reference["apiVersion"].text());
        let id = ObjectId::new(group, reference["kind"].text(), &namespace, reference["name"].text());
        let found = if cluster.catalog().is_silent(group) { None } else { cluster.readable(&id).await? };
        let owner = found.map(|found| found.into_iter().find(|it| it["metadata"]["uid"] == reference["uid"]));
        Ok::<_, Diagnostic>(owner.map(|owner| (Str::from(reference["uid"].text()), owner)))
    };
    loop {
        let unknown = survey.unknown_owners(objects.iter());
        let found: Vec<_> =
            stream::iter(unknown).map(look_up).buffer_unordered(cluster.concurrency()).try_collect().await?;
        if found.iter().all(Option::is_none) {
            return Ok(());
        }
        survey.owners.extend(found.into_iter().flatten());
    }
}

/// The objects that deleting a Namespace or a CRD would also delete.
async fn contents(cluster: &Cluster, container: &Node) -> Result<Contents, Diagnostic> {
    let (id, catalog) = (ObjectId::of(container), cluster.catalog());
    if id.is_crd() {
        let kind = Kind::of_crd(container);
        return gather(cluster, vec![(Address::of(&kind, "", ""), kind)], METADATA).await;
    }
    let kinds = catalog.kinds().filter(|kind| kind.namespaced && kind.stored && kind.kind != "Event");
    let lists = kinds.map(|kind| (Address::of(kind, "", &id.name), kind.clone())).collect();
    let mut contents = gather(cluster, lists, METADATA).await?;
    let silent = catalog.silent_groups().filter(|group| !group.ends_with("metrics.k8s.io"));
    contents.unknown.extend(silent.map(|group| format!("whatever `{group}` has")));
    Ok(contents)
}

async fn gather(cluster: &Cluster, lists: Vec<(Address, Kind)>, query: Query<'_>) -> Result<Contents, Diagnostic> {
    let read = |(address, kind)| async move { Ok::<_, Diagnostic>((kind, list(cluster, address, query).await?)) };
    let lists: Vec<(Kind, _)> = stream::iter(lists).map(read).buffered(cluster.concurrency()).try_collect().await?;
    let mut contents = Contents::default();
    for (kind, listed) in lists {
        match listed {
            Some(objects) => contents.objects.extend(objects),
            None => contents.unknown.push(format!("{} that you may not list", kind.plural)),
        }
        contents.kinds.insert((kind.group, kind.kind));
    }
    Ok(contents)
}
