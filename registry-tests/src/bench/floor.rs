//! The floor: a release's objects as bare concurrent requests, with no rendering, ordering, lock or record.

use std::time::{Duration, Instant};

use pkg_registry_tests::{Namespace, Result};
use serde_json::Value;

use crate::app::App;
use crate::table::{self, Sample};
use crate::wire::Wire;
use crate::workbench::Ran;

const CONCURRENCIES: [usize; 5] = [4, 8, 16, 32, 64];
const TRIAL: App = App { maps: 300, ..App::GONE };

pub(crate) struct Floor<'a> {
    namespace: &'a Namespace<'a>,
    wire: Wire,
    concurrency: usize,
}

/// Tries each concurrency twice, prints the better time of each, and returns the fastest.
pub(crate) fn best_concurrency(namespace: &Namespace) -> Result<usize> {
    let mut times = CONCURRENCIES.map(|concurrency| (Duration::MAX, concurrency));
    for _ in 0..2 {
        for (best, concurrency) in &mut times {
            let floor = Floor::new(namespace, *concurrency)?;
            *best = (*best).min(floor.apply(TRIAL, false)?.sample.time + floor.delete(TRIAL)?.sample.time);
        }
    }
    let (_, best) = times.into_iter().min().ok_or("there is no concurrency to try")?;
    let tried = times.map(|(time, concurrency)| format!("{} at {concurrency}", table::time(time))).join(", ");
    println!("\n### The floor\n\nIt sends {best} requests at a time.");
    println!("Applying and deleting {} ConfigMaps took {tried}.", TRIAL.maps);
    Ok(best)
}

impl<'a> Floor<'a> {
    pub(crate) fn new(namespace: &'a Namespace<'a>, concurrency: usize) -> Result<Self> {
        Ok(Self { namespace, wire: Wire::new(namespace)?, concurrency })
    }

    pub(crate) fn apply(&self, app: App, dry_run: bool) -> Result<Ran> {
        self.send(app.objects().iter().map(|object| self.wire.apply(&self.path(object), object, dry_run)))
    }

    /// The Deployments go last, so that collecting their Pods does not slow the rest.
    pub(crate) fn delete(&self, app: App) -> Result<Ran> {
        self.send(app.objects().iter().rev().map(|object| self.wire.delete(&self.path(object))))
    }

    /// In the order that `pkg` keeps: no ConfigMap goes while a Deployment may use it.
    pub(crate) fn delete_in_order(&self, app: App) -> Result<Ran> {
        let workloads = self.delete(App { maps: 0, ..app })?;
        let mut rest = self.delete(App { deployments: 0, ..app })?;
        rest.sample.time += workloads.sample.time;
        Ok(rest)
    }

    /// Waits for the Deployments with one watch, and returns how long that took.
    pub(crate) fn await_ready(&self, app: App) -> Result<Duration> {
        let (deployments, start) = (self.namespace.path("apps/v1", "deployments"), Instant::now());
        self.wire.await_condition(&deployments, "Available", app.deployments, || Ok(()))?;
        Ok(start.elapsed())
    }

    fn send(&self, requests: impl Iterator<Item = String>) -> Result<Ran> {
        let (time, stdout) = self.wire.send_all(&Vec::from_iter(requests), self.concurrency)?;
        Ok(Ran { sample: Sample { time, memory: None, requests: None }, stdout })
    }

    fn path(&self, object: &Value) -> String {
        let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let rest = format!("{}s/{}", text("/kind").to_lowercase(), text("/metadata/name"));
        self.namespace.path(text("/apiVersion"), &rest)
    }
}
