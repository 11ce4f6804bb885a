//! Readiness of custom resources: rules for well-known ones, and the usual conditions for the rest.

use pkg_document::Node;
use pkg_resource::ObjectId;

use super::{Readiness, awaiting, condition, describe, holding, settled, waiting};

pub(super) fn judge(id: &ObjectId, object: &Node, has_status: bool) -> Readiness {
    if let Some(stalled) = holding(object, "Stalled").or(holding(object, "ReconcileFailed")) {
        return Readiness::Failed(describe(stalled));
    }
    match (id.group.as_str(), id.kind.as_str()) {
        ("argoproj.io", "Rollout") => rollout(object),
        ("cert-manager.io", "Certificate") => match condition(object, "Issuing") {
            Some(issuing) if issuing["reason"].text() == "Failed" && holding(object, "Ready").is_none() => {
                waiting(describe(issuing))
            }
            _ => awaiting(object, "Ready"),
        },
        ("cert-manager.io", "Issuer" | "ClusterIssuer" | "CertificateRequest") => awaiting(object, "Ready"),
        ("kappctrl.k14s.io" | "packaging.carvel.dev", _) => awaiting(object, "ReconcileSucceeded"),
        (group, _) if group.ends_with(".toolkit.fluxcd.io") && has_status => flux(id, object),
        _ => usual(object, has_status),
    }
}

fn rollout(object: &Node) -> Readiness {
    let message = object["status"]["message"].as_str();
    match object["status"]["phase"].text() {
        "Healthy" => Readiness::Ready,
        "Paused" => settled("it is paused until it is promoted"),
        "Degraded" => Readiness::Failed(message.unwrap_or("it is degraded").into()),
        _ => waiting(message.unwrap_or("it is rolling out")),
    }
}

fn flux(id: &ObjectId, object: &Node) -> Readiness {
    if object["spec"]["suspend"].as_bool() == Some(true) {
        settled("it is suspended")
    } else if id.kind == "HelmRepository" && object["spec"]["type"].text() == "oci" {
        // Such a repository is only an address; nothing reconciles it.
        Readiness::Ready
    } else {
        awaiting(object, "Ready")
    }
}

fn usual(object: &Node, has_status: bool) -> Readiness {
    if let Some(reconciling) = holding(object, "Reconciling") {
        return waiting(describe(reconciling));
    }
    match ["Ready", "Available"].into_iter().find(|name| condition(object, name).is_some()) {
        Some(name) => awaiting(object, name),
        None if has_status && object["status"].fields().next().is_none() => Readiness::Silent,
        None => Readiness::Ready,
    }
}
