//! Tells how a reconcile went: in the status, an Event, the log and the metrics. At rest it writes nothing.

use kube::Resource;
use kube::api::{DynamicObject, Patch, PatchParams};
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use pkg_release::{CheckedPlan, OverlayStatus};
use pkg_spec::SYNC_REQUEST;
use serde_json::{Value, json};

use super::Reconcile;
use crate::carvel::carvel_status;
use crate::controller::Controller;
use crate::key::{Key, Kind};
use crate::log::Entry;
use crate::status::{Effect, Package, State};
use crate::{Result, cannot, cut, failure};

const MAX_MESSAGE_BYTES: usize = 8 << 10;
/// The API server's limit.
const MAX_EVENT_BYTES: usize = 1 << 10;
const LISTED: usize = 20;

pub(super) fn package(plan: &CheckedPlan) -> Package {
    let package = plan.package();
    Package { name: package.name, version: package.version, digest: package.digest }
}

pub(super) fn effects(overlays: &[OverlayStatus], home: &str) -> Vec<Effect> {
    let effect = |overlay: &OverlayStatus| {
        let mut changes = Vec::new();
        for change in overlay.changes.iter().take(LISTED) {
            let line = format!("{} {}: {}", change.action, change.object.seen_from(home), change.paths.join(", "));
            changes.push(cut(line.trim_end_matches([':', ' ']), 300));
        }
        changes
            .extend((overlay.changes.len() > LISTED).then(|| format!("and {} more", overlay.changes.len() - LISTED)));
        Effect { name: overlay.name.clone(), source: overlay.source.clone(), changes }
    };
    overlays.iter().take(2 * LISTED).map(effect).collect()
}

/// A failed test and a status that the schema refuses have the same code. Only the second is called invalid.
fn is_overtaken(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    status.code == 404 || status.code == 422 && !status.message.contains(" is invalid")
}

pub(super) fn event(is_warning: bool, reason: &str, text: &str) -> Event {
    Event {
        type_: if is_warning { EventType::Warning } else { EventType::Normal },
        reason: reason.into(),
        note: Some(cut(text, MAX_EVENT_BYTES)),
        action: "Reconcile".into(),
        secondary: None,
    }
}

impl Controller {
    pub(super) fn recorder(&self) -> Recorder {
        Recorder::new(self.client.clone(), Reporter::from("pkg-controller"))
    }

    /// Sends a JSON patch that begins with a test. One that fails its test, or finds nothing, has been overtaken.
    async fn patch(&self, key: &Key, is_status: bool, operations: Value) -> Result {
        let resources = self.api(key.kind, Some(&key.namespace));
        let patch = Patch::<()>::Json(serde_json::from_value(operations).expect("it is a JSON patch"));
        let parameters = PatchParams { field_manager: Some("pkg-controller".into()), ..PatchParams::default() };
        let send = async {
            match is_status {
                true => resources.patch_status(&key.name, &parameters, &patch).await,
                false => resources.patch(&key.name, &parameters, &patch).await,
            }
        };
        match tokio::time::timeout(std::time::Duration::from_secs(30), send).await {
            Ok(Err(error)) if !is_overtaken(&error) => Err(cannot("write the status", &error)),
            Ok(_) => Ok(()),
            Err(_) => Err(failure("cannot write the status: the server does not answer", None)),
        }
    }

    /// Replaces the status whole, so nothing stays of another controller's.
    pub(crate) async fn set_status(&self, key: &Key, object: &DynamicObject, status: &Value) -> Result {
        let same = json!({"op": "test", "path": "/metadata/uid", "value": object.metadata.uid});
        self.patch(key, true, json!([same, {"op": "add", "path": "/status", "value": status}])).await
    }
}

impl Reconcile<'_> {
    pub(crate) fn enter(&mut self, state: State, reason: &str, message: &str) {
        let status = &mut self.memory.status;
        self.controller.metrics.moved(self.key, status.state, Some(state));
        status.observed_generation = self.object.metadata.generation;
        status.enter(state, reason, &cut(message, MAX_MESSAGE_BYTES));
    }

    pub(super) async fn report(&mut self) -> Result {
        let status = &self.memory.status;
        let (Some(state), Some(ready)) = (status.state, status.ready().cloned()) else { return Ok(()) };
        if self.memory.is_finalized {
            return Ok(());
        }
        self.write_status().await?;
        if let Some(request) = self.request.take() {
            let path = format!("/metadata/annotations/{}", SYNC_REQUEST.replace('/', "~1"));
            let operations = json!([{"op": "test", "path": path, "value": request.0}, {"op": "remove", "path": path}]);
            self.controller.patch(self.key, false, operations).await?;
            self.memory.answered = Some(request);
        }
        // A diagnosis changes with every restart of a container, and its first line does not.
        let gist = (state, ready.message.lines().next().unwrap_or_default().to_owned());
        let is_news = self.memory.told.replace(gist.clone()) != Some(gist);
        if is_news {
            self.record_event(matches!(state, State::Failed | State::Degraded), &ready.reason, &ready.message).await;
        }
        self.notify_of_status(is_news);
        Ok(())
    }

    pub(super) async fn write_status(&mut self) -> Result {
        let (status, live) = (&self.memory.status, &self.object.data["status"]);
        let mut wanted = match self.key.kind {
            Kind::Release => json!(status),
            kind => carvel_status(kind, self.object, status),
        };
        wanted.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        if self.key.kind == Kind::PackageInstall {
            self.mirror(status).await?;
        }
        // What was written in this reconcile is not in the object that it began with.
        let is_unchanged = self.memory.written.as_ref().is_none_or(|written| *written == wanted);
        if is_unchanged && (self.has_written || *live == wanted) {
            return Ok(());
        }
        self.controller.set_status(self.key, self.object, &wanted).await?;
        (self.memory.written, self.has_written) = (Some(wanted), true);
        Ok(())
    }

    pub(super) async fn record_event(&mut self, is_warning: bool, reason: &str, text: &str) {
        let (controller, key, object) = (self.controller, self.key, self.object);
        controller.log(if is_warning { Entry::warning(text) } else { Entry::info(text) }.about(key));
        let event = event(is_warning, reason, text);
        // kube's recorder counts an Event with the same reason as a repeat and keeps the old text, so a new text needs
        // a new recorder.
        self.memory.series.take_if(|(last, _)| last.as_str() != text);
        let start = || (text.to_owned(), controller.recorder());
        let (_, recorder) = self.memory.series.get_or_insert_with(start);
        // A namespace that is being deleted takes no Events, and the log has it anyway.
        _ = recorder.publish(&event, &object.object_ref(&key.kind.resource())).await;
    }
}
