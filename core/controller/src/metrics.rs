//! What Prometheus is told.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::key::Key;
use crate::status::State;

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    registry: Registry,
    pub(crate) leader: Gauge,
    pub(crate) queued: Gauge,
    pub(crate) repairs: Counter,
    passes: Family<Labels, Counter>,
    durations: Histogram,
    states: Family<Labels, Gauge>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let (leader, queued, repairs, passes, states) = Default::default();
        let (registry, durations) = (Registry::with_prefix("pkg"), Histogram::new(exponential_buckets(0.01, 3.0, 11)));
        let mut metrics = Self { registry, leader, queued, repairs, passes, durations, states };
        let Self { registry, leader, queued, repairs, passes, durations, states } = &mut metrics;
        registry.register("leader", "Whether this process reconciles", leader.clone());
        registry.register("reconciles_queued", "Resources that are due and wait for their turn", queued.clone());
        registry.register("drift_corrections", "Times that objects were put back", repairs.clone());
        registry.register("reconciles", "Passes over a resource", passes.clone());
        registry.register("reconcile_duration_seconds", "How long passes take, waiting included", durations.clone());
        registry.register("resource_state", "1 for the state that each resource is in", states.clone());
        metrics
    }

    pub(crate) fn passed(&self, key: &Key, has_failed: bool, took: Duration) {
        let outcome = if has_failed { "failure" } else { "success" };
        self.passes.get_or_create(&vec![("kind", format!("{:?}", key.kind)), ("outcome", outcome.into())]).inc();
        self.durations.observe(took.as_secs_f64());
    }

    /// Names are the API server's, and so need no escaping.
    pub(crate) fn moved(&self, key: &Key, from: Option<State>, to: Option<State>) {
        let labels = |state: State| {
            let (kind, state) = (format!("{:?}", key.kind), format!("{state:?}"));
            vec![("kind", kind), ("namespace", key.namespace.clone()), ("name", key.name.clone()), ("state", state)]
        };
        from.filter(|_| from != to).map(|state| self.states.remove(&labels(state)));
        to.map(|state| self.states.get_or_create(&labels(state)).set(1));
    }

    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
