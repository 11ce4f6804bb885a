//! Reads live objects in bulk: one list for each kind and namespace.

use std::collections::{HashMap, HashSet};

use futures::{StreamExt, TryStreamExt, stream};
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Inventory, Manifest, ReleaseId};
use pkg_resource::{ObjectId, Resource};

use crate::Cluster;
use crate::cluster::{Address, Error, Query};

/// Up to this many objects are cheaper to ask for by name than to find in a list of their whole kind.
const FEW: usize = 4;

/// Reads the desired and the recorded objects that exist, whoever owns them.
pub(crate) async fn live_objects(
    cluster: &Cluster,
    release: &ReleaseId,
    wanted: &[&Resource],
    inventory: &Inventory,
) -> Result<HashMap<ObjectId, Node>, Diagnostic> {
    let wanted = wanted.iter().map(|object| (object.id(), object.api_version()));
    let recorded = inventory.entries().map(|entry| (&entry.id, entry.api_version.as_str()));
    let mut seen = HashSet::new();
    let mut groups: HashMap<Address, Vec<ObjectId>> = HashMap::new();
    for (id, api_version) in wanted.chain(recorded).filter(|(id, _)| seen.insert(*id)) {
        if let Some(address) = cluster.address(id, api_version) {
            groups.entry(address).or_default().push(id.clone());
        }
    }
    let read = |(address, ids): (Address, Vec<ObjectId>)| async move {
        let recorded = ids.iter().any(|id| inventory.get(id).is_some());
        let found = read_group(cluster, &address, &ids, recorded.then_some(release)).await;
        found.map_err(|error| error.cannot(format_args!("read {}", ids[0])))
    };
    let lists: Vec<Vec<Node>> =
        stream::iter(groups).map(read).buffer_unordered(cluster.concurrency()).try_collect().await?;
    Ok(lists.into_iter().flatten().map(|object| (ObjectId::of(&object), object)).collect())
}

/// Most of a group has the labels of `release`, if one is given; the rest may exist without them.
async fn read_group(
    cluster: &Cluster,
    address: &Address,
    ids: &[ObjectId],
    release: Option<&ReleaseId>,
) -> Result<Vec<Node>, Error> {
    let mut missing: HashSet<&str> = ids.iter().map(|id| id.name.as_str()).collect();
    let mut found = Vec::new();
    if let Some(release) = release {
        if let Some(shared) = cluster.take_listed(release, address, ids).await {
            found = shared?;
        } else if ids.len() > 1 {
            let query = Query { labels: &release.selector(), ..Query::default() };
            found = cluster.list_if_possible(address, query).await?.unwrap_or_default();
        }
        found.retain(|object| missing.remove(object["metadata"]["name"].text()));
    }
    if missing.len() > FEW
        && let Some(all) = cluster.list_if_possible(address, Query { metadata_only: true, ..Query::default() }).await?
    {
        let names: HashSet<&str> = all.iter().map(|object| object["metadata"]["name"].text()).collect();
        missing.retain(|name| names.contains(name));
    }
    let calls: Vec<_> = missing.into_iter().map(|name| cluster.find(address.get(name))).collect();
    let rest: Vec<Option<Node>> = stream::iter(calls).buffer_unordered(cluster.concurrency()).try_collect().await?;
    found.extend(rest.into_iter().flatten());
    Ok(found)
}

/// Every live version of the manifest's versioned objects, and other objects of their kinds.
pub(crate) async fn versions(
    cluster: &Cluster,
    release: &ReleaseId,
    manifest: &Manifest,
    adopting: bool,
) -> Result<Vec<Node>, Diagnostic> {
    let addresses: HashSet<Address> =
        manifest.unversioned().filter_map(|it| cluster.address(it.id(), it.api_version())).collect();
    let labels = if adopting { String::new() } else { release.selector() };
    let mut found = Vec::new();
    for address in addresses {
        let listed = cluster.list(&address, Query { labels: &labels, ..Query::default() }).await;
        found.extend(listed.map_err(|error| error.cannot("list versioned objects"))?);
    }
    Ok(found)
}

/// The autoscalers in each of the namespaces in which the user may list them.
pub(crate) async fn autoscalers(
    cluster: &Cluster,
    namespaces: HashSet<String>,
) -> Result<HashMap<String, Vec<Node>>, Diagnostic> {
    let mut found = HashMap::new();
    for namespace in namespaces {
        let address = Address::new("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", &namespace);
        let listed = cluster.list_if_allowed(&address, Query::default()).await;
        if let Some(autoscalers) = listed.map_err(|error| error.cannot("list autoscalers"))? {
            found.insert(namespace, autoscalers);
        }
    }
    Ok(found)
}
