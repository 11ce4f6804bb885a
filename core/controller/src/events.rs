//! Writes Kubernetes Events, and counts one that repeats in place of writing it again.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::controller::Controller;
use crate::cut;

const REPORTER: &str = "pkg-controller";
/// The API server's limit.
const MAX_NOTE_BYTES: usize = 1 << 10;
/// After this long, the same Event is a new one. It is client-go's value.
const SERIES_TIME: Duration = Duration::from_secs(6 * 60);

#[derive(PartialEq)]
pub(crate) struct Event {
    is_warning: bool,
    reason: String,
    note: String,
}

impl Event {
    pub(crate) fn new(is_warning: bool, reason: &str, text: &str) -> Self {
        Self { is_warning, reason: reason.to_owned(), note: cut(text, MAX_NOTE_BYTES) }
    }
}

/// An Event that was written, and how often it has happened.
pub(crate) struct Series {
    event: Event,
    name: String,
    count: u32,
    last_seen: Instant,
}

impl Controller {
    /// Writes an Event about an object's reference, or counts it if it repeats `earlier`.
    ///
    /// `None` if it could not be written. A namespace that is being deleted takes no Events, and the log has them anyway.
    pub(crate) async fn publish_event(&self, event: Event, about: &Value, earlier: Option<Series>) -> Option<Series> {
        let namespace = about["namespace"].as_str().unwrap_or("default");
        let events = self.cluster.resources("events.k8s.io/v1", "Event", "events", namespace);
        let (now, last_seen) = (Timestamp::now(), Instant::now());
        let time = format!("{now:.6}");
        if let Some(series) = earlier.filter(|it| it.event == event && it.last_seen.elapsed() < SERIES_TIME) {
            let count = series.count + 1;
            let patch = json!({"series": {"count": count, "lastObservedTime": time}});
            events.merge(&series.name, &patch.into()).await.ok()?;
            return Some(Series { count, last_seen, ..series });
        }
        let name = format!("{}.{:x}", about["name"].as_str().unwrap_or(REPORTER), now.as_nanosecond());
        let object = json!({
            "metadata": {"name": name},
            "type": if event.is_warning { "Warning" } else { "Normal" },
            "action": "Reconcile",
            "reason": event.reason,
            "note": event.note,
            "regarding": about,
            "eventTime": time,
            "reportingController": REPORTER,
            "reportingInstance": whoami::hostname().unwrap_or_else(|_| REPORTER.to_owned()),
        });
        events.create(&object.into()).await.ok()?;
        Some(Series { event, name, count: 1, last_seen })
    }
}
