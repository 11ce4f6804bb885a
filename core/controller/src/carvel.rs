//! The status of Carvel's resources, which kctrl, kapp and `kubectl wait` read.

use kube::api::DynamicObject;
use serde_json::{Value, json};

use crate::key::Kind;
use crate::status::{State, Status, now};

/// Whether an App only shows how the PackageInstall of its name is doing.
pub(crate) fn is_mirror(app: &DynamicObject) -> bool {
    app.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "PackageInstall")
}

pub(crate) fn carvel_status(kind: Kind, object: &DynamicObject, status: &Status) -> Value {
    let (message, is_terminating) = (status.message(), object.metadata.deletion_timestamp.is_some());
    let gist = message.lines().next().unwrap_or_default();
    let (condition, description) = match status.state {
        Some(State::Synced) => (Some("ReconcileSucceeded"), "Reconcile succeeded".to_owned()),
        Some(State::Suspended) => (None, "Canceled/paused".to_owned()),
        Some(State::Failed) if is_terminating => (Some("DeleteFailed"), format!("Delete failed: {gist}")),
        Some(State::Failed) => (Some("ReconcileFailed"), format!("Reconcile failed: {gist}")),
        Some(State::Deleting) => (Some("Deleting"), "Deleting".to_owned()),
        _ => (Some("Reconciling"), "Reconciling".to_owned()),
    };
    let has_failed = status.state == Some(State::Failed);
    let conditions: Vec<Value> =
        condition.iter().map(|kind| json!({"type": kind, "status": "True", "message": gist})).collect();
    let mut result = json!({
        "observedGeneration": object.metadata.generation,
        "conditions": conditions,
        "friendlyDescription": description,
    });
    if has_failed {
        result["usefulErrorMessage"] = message.into();
    }
    if kind == Kind::PackageInstall {
        let versions = [
            ("version", &status.package),
            ("lastAttemptedVersion", &status.attempted.clone().or(status.package.clone())),
        ];
        for (field, package) in versions {
            package.iter().for_each(|package| result[field] = package.version.as_str().into());
        }
        return result;
    }
    let is_over = !matches!(condition, Some("Reconciling" | "Deleting"));
    let mut deploy = json!({"finished": is_over, "exitCode": i32::from(has_failed)});
    deploy[if has_failed { "stderr" } else { "stdout" }] =
        [&[message.to_owned()], status.warnings.as_slice()].concat().join("\n").into();
    // The times are those of the last change, so that a reconcile without one writes nothing.
    let old = &object.data["status"]["deploy"];
    let is_same = deploy.as_object().is_some_and(|fields| fields.iter().all(|(key, value)| old[key] == *value));
    let time = Value::from(now());
    let kept = |key: &str, keeps: bool| if keeps && old[key].is_string() { old[key].clone() } else { time.clone() };
    (deploy["startedAt"], deploy["updatedAt"]) =
        (kept("startedAt", is_same || old["finished"] == false), kept("updatedAt", is_same));
    result["deploy"] = deploy;
    result
}
