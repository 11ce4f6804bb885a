//! The status that kctrl, kapp and `kubectl wait` read.

use kube::Resource;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};

use crate::reconcile::Pass;
use crate::release::{State, Status};
use crate::subject::{Key, Kind};
use crate::{Result, cannot};

/// Whether an App only shows how the PackageInstall of its name is doing.
pub(crate) fn is_mirror(app: &DynamicObject) -> bool {
    app.metadata.owner_references.iter().flatten().any(|owner| owner.kind == "PackageInstall")
}

pub(crate) fn status(kind: Kind, object: &DynamicObject, status: &Status) -> Value {
    let (message, is_going) = (status.message(), object.metadata.deletion_timestamp.is_some());
    let gist = message.lines().next().unwrap_or_default();
    let (condition, description) = match status.state {
        Some(State::Synced) => (Some("ReconcileSucceeded"), "Reconcile succeeded".to_owned()),
        Some(State::Suspended) => (None, "Canceled/paused".to_owned()),
        Some(State::Failed) if is_going => (Some("DeleteFailed"), format!("Delete failed: {gist}")),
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
    // The times are those of the last change, so that a pass without one writes nothing.
    let old = &object.data["status"]["deploy"];
    let is_same = deploy.as_object().is_some_and(|fields| fields.iter().all(|(key, value)| old[key] == *value));
    let now = Value::from(crate::release::now());
    let kept = |key: &str, keeps: bool| if keeps && old[key].is_string() { old[key].clone() } else { now.clone() };
    (deploy["startedAt"], deploy["updatedAt"]) =
        (kept("startedAt", is_same || old["finished"] == false), kept("updatedAt", is_same));
    result["deploy"] = deploy;
    result
}

impl Pass<'_> {
    /// kctrl follows a PackageInstall through the App of its name.
    pub(crate) async fn mirror(&self, own: &Status) -> Result {
        let Key { namespace, name, .. } = self.key;
        let apps = self.controller.api(Kind::App, Some(namespace));
        let app = match apps.get_opt(name).await.map_err(|error| cannot("read the App", &error))? {
            Some(app) => app,
            None if self.object.metadata.deletion_timestamp.is_some() => return Ok(()),
            None => {
                let mut app = DynamicObject::new(name, &Kind::App.resource()).data(json!({"spec": {}}));
                app.metadata.owner_references =
                    self.object.owner_ref(&self.key.kind.resource()).map(|owner| vec![owner]);
                apps.create(&PostParams::default(), &app).await.map_err(|error| cannot("create the App", &error))?
            }
        };
        let wanted = status(Kind::App, &app, own);
        if !is_mirror(&app) || app.data["status"] == wanted {
            return Ok(());
        }
        self.controller.set_status(&Key::of(Kind::App, &app), &app, &wanted).await
    }
}
