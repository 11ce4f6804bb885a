//! Finds the CRDs of the kinds that are patched, for the keys of their lists.

use pkg_deploy::Cluster;
use pkg_document::{Diagnostic, Node};
use pkg_plan::Peers;
use pkg_render::Package;

pub(crate) async fn patched_crds(
    cluster: &Cluster,
    package: &Package,
    inputs: &pkg_render::Inputs,
) -> Result<Vec<Node>, Diagnostic> {
    let patched = pkg_render::patched_kinds(package, inputs);
    cluster.custom_crds(|it| patched.contains(it.kind.as_str())).await
}

/// Those that the releases which run first bring.
pub(crate) fn expected_crds(peers: &Peers, package: &Package, inputs: &pkg_render::Inputs) -> Vec<Node> {
    let patched = pkg_render::patched_kinds(package, inputs);
    peers.expected_crds().filter(|crd| patched.contains(crd["spec"]["names"]["kind"].text())).cloned().collect()
}
