//! Lets a release at rest cost the API server nothing.
//!
//! Watches report on its resource, its inputs and its objects, so when the interval is over only the source is left to
//! ask. What nothing watches, such as what a chart looks up, is seen by the full reconcile that each still gets in turn.

use std::time::Duration;

use pkg_fetch::Fetcher;
use pkg_release::SourceProbe;
use tokio::time::Instant;

use super::Reconcile;
use crate::locked;
use crate::status::State;

/// However many resources are at rest, one of them gets a full reconcile about this often.
const FULL_RECONCILE_EVERY: Duration = Duration::from_secs(3);

pub(super) struct Rest {
    probe: SourceProbe,
    since: Instant,
    /// Around 1. It spreads the turns of releases that came to rest together.
    stretch: f32,
}

impl Rest {
    pub(super) fn new(probe: SourceProbe) -> Self {
        Self { probe, since: Instant::now(), stretch: 0.5 + fastrand::f32() }
    }
}

impl Reconcile<'_> {
    /// Whether a full reconcile would find nothing new, as far as that can be told without one.
    pub(super) async fn is_at_rest(&self) -> bool {
        let (controller, Some(rest)) = (self.controller, &self.memory.rest) else { return false };
        let resources = locked(&controller.triggers.all).len() as f32;
        let may_rest = matches!(self.memory.status.state, Some(State::Synced | State::OutOfSync))
            && rest.since.elapsed() < FULL_RECONCILE_EVERY.mul_f32(resources * rest.stretch)
            && controller.watches.are_live(self.key);
        let fetcher =
            Fetcher { renderer: controller.renderer(&self.key.namespace), ..controller.connector.fetcher.clone() };
        let probe = async { Ok(rest.probe.is_unchanged(&fetcher).await) };
        may_rest && self.read("PlanFailed", probe).await.unwrap_or(false)
    }
}
