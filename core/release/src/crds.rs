//! Finds the CRDs of the kinds that are patched, for the keys of their lists.

use futures::future::try_join_all;
use pkg_deploy::Cluster;
use pkg_document::{Diagnostic, Node};
use pkg_plan::Peers;
use pkg_render::Package;
use pkg_resource::is_cluster_scoped;

pub(crate) async fn patched_crds(
    cluster: &Cluster,
    package: &Package,
    inputs: &pkg_render::Inputs,
) -> Result<Vec<Node>, Diagnostic> {
    let patched = pkg_render::patched_kinds(package, inputs);
    let catalog = cluster.catalog();
    let is_custom = |group: &str, kind: &str| group.contains('.') && is_cluster_scoped(group, kind).is_none();
    let kinds = catalog.kinds().filter(|it| patched.contains(it.kind.as_str()) && is_custom(&it.group, &it.kind));
    let crds = try_join_all(kinds.map(|kind| cluster.readable_crd(kind))).await?;
    Ok(crds.into_iter().flatten().collect())
}

/// Those that the releases which run first bring.
pub(crate) fn expected_crds(peers: &Peers, package: &Package, inputs: &pkg_render::Inputs) -> Vec<Node> {
    let patched = pkg_render::patched_kinds(package, inputs);
    peers.expected_crds().filter(|crd| patched.contains(crd["spec"]["names"]["kind"].text())).cloned().collect()
}
