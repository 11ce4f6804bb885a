//! Readiness of Kubernetes' own kinds. A kind without a rule is ready once it is stored.

use pkg_document::Node;

use super::{Readiness, awaiting, condition, describe, settled, true_condition, waiting};

pub(super) fn judge(kind: &str, object: &Node) -> Readiness {
    let (spec, status) = (&object["spec"], &object["status"]);
    let is_workload =
        matches!(kind, "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController");
    let is_on_delete = spec["updateStrategy"]["type"].text() == "OnDelete";
    match kind {
        _ if is_workload && status["observedGeneration"].is_null() => waiting("its controller has not seen it"),
        "Deployment" => deployment(object),
        "StatefulSet" if is_on_delete => on_delete(stateful_set(spec, status)),
        "StatefulSet" => stateful_set(spec, status),
        "DaemonSet" if is_on_delete => on_delete(daemon_set(status)),
        "DaemonSet" => daemon_set(status),
        "ReplicaSet" | "ReplicationController" => {
            counted(replicas(spec), status, &[("availableReplicas", "available")])
        }
        "Job" => job(object),
        "Pod" => pod(object),
        "Service" if spec["type"].text() == "LoadBalancer" && status["loadBalancer"]["ingress"].items().is_empty() => {
            waiting("its load balancer has no address")
        }
        "PersistentVolumeClaim" => match status["phase"].text() {
            "Bound" => Readiness::Ready,
            "Lost" => Readiness::Failed("its volume is lost".into()),
            _ => waiting("it is not bound to a volume"),
        },
        "PersistentVolume" if status["phase"].text() == "Failed" => Readiness::Failed(status["message"].text().into()),
        "CustomResourceDefinition" => match condition(object, "NamesAccepted") {
            Some(names) if names["status"].text() == "False" => Readiness::Failed(describe(names)),
            _ => awaiting(object, "Established"),
        },
        "APIService" => awaiting(object, "Available"),
        _ => Readiness::Ready,
    }
}

fn count(status: &Node, field: &str) -> i64 {
    status[field].as_i64().unwrap_or(0)
}

fn replicas(spec: &Node) -> i64 {
    spec["replicas"].as_i64().unwrap_or(1)
}

/// Ready once each of the status's counts has reached `wanted`.
fn counted(wanted: i64, status: &Node, counts: &[(&str, &str)]) -> Readiness {
    match counts.iter().find(|(field, _)| count(status, field) < wanted) {
        Some((field, state)) => waiting(format!("{} of {wanted} Pods {state}", count(status, field))),
        None => Readiness::Ready,
    }
}

fn deployment(object: &Node) -> Readiness {
    let (spec, status) = (&object["spec"], &object["status"]);
    if spec["paused"].as_bool() == Some(true) {
        return settled("it is paused");
    }
    if let Some(stalled) =
        condition(object, "Progressing").filter(|it| it["reason"].text() == "ProgressDeadlineExceeded")
    {
        return Readiness::Failed(describe(stalled));
    }
    let (wanted, old) = (replicas(spec), count(status, "replicas").saturating_sub(count(status, "updatedReplicas")));
    match counted(wanted, status, &[("updatedReplicas", "updated"), ("availableReplicas", "available")]) {
        // Old Pods count as available, and go only once the new ones are.
        Readiness::Ready if old == 1 => waiting("1 old Pod is still to be replaced"),
        Readiness::Ready if old > 1 => waiting(format!("{old} old Pods are still to be replaced")),
        Readiness::Ready if count(status, "replicas") > wanted => waiting("it is scaling down"),
        readiness => readiness,
    }
}

/// Its Pods may need a person before they are ready, as Vault's do until they are unsealed.
fn on_delete(rolled_out: Readiness) -> Readiness {
    if rolled_out.is_done() { rolled_out } else { settled("its Pods update when you delete them") }
}

fn stateful_set(spec: &Node, status: &Node) -> Readiness {
    let wanted = replicas(spec);
    let held_back = count(&spec["updateStrategy"]["rollingUpdate"], "partition");
    let updated = counted(wanted.saturating_sub(held_back), status, &[("updatedReplicas", "updated")]);
    match counted(wanted, status, &[("readyReplicas", "ready"), ("availableReplicas", "available")]) {
        _ if !updated.is_done() => updated,
        Readiness::Ready if count(status, "replicas") > wanted => waiting("it is scaling down"),
        readiness => readiness,
    }
}

fn daemon_set(status: &Node) -> Readiness {
    let counts = [("updatedNumberScheduled", "updated"), ("numberAvailable", "available")];
    counted(count(status, "desiredNumberScheduled"), status, &counts)
}

fn job(object: &Node) -> Readiness {
    if let Some(failed) = true_condition(object, "Failed").or(true_condition(object, "FailureTarget")) {
        Readiness::Failed(describe(failed))
    } else if true_condition(object, "Complete").is_some() {
        Readiness::Ready
    } else if object["spec"]["suspend"].as_bool() == Some(true) {
        settled("it is suspended")
    } else {
        waiting("it has not finished")
    }
}

fn pod(object: &Node) -> Readiness {
    let is_hook = object["metadata"]["annotations"].get("helm.sh/hook").is_some();
    match object["status"]["phase"].text() {
        "Succeeded" => Readiness::Ready,
        "Failed" => Readiness::Failed("it ended in failure".into()),
        _ if is_hook => waiting("it has not finished"),
        _ => awaiting(object, "Ready"),
    }
}
