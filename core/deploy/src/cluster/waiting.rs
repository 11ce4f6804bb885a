//! Tells the user what a slow request is waiting for.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Cluster;
use crate::Event;

/// How long a wait may last before it is announced.
const QUIET: Duration = Duration::from_secs(4);
/// How long a cluster waits between two announcements. When the server is down, all requests wait for the same reason.
const REPEAT: Duration = Duration::from_secs(15);

/// Runs `work`, and calls `announce` every few seconds for as long as it has not ended.
pub(super) async fn announced<T>(work: impl Future<Output = T>, announce: impl Fn()) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            biased;
            outcome = &mut work => return outcome,
            () = sleep(QUIET) => announce(),
        }
    }
}

impl Cluster {
    /// Says that a request has been waiting since `started`, unless another has just said so.
    pub(super) fn announce_wait(&self, started: Instant, request: &str, reason: &str) {
        let mut state = self.state();
        if state.announced.is_some_and(|last| last.elapsed() < REPEAT) {
            return;
        }
        state.announced = Some(Instant::now());
        drop(state);
        let (server, waited, limit) =
            (self.server(), started.elapsed().as_secs(), self.shared.transport.timeout.as_secs());
        let text =
            format!("waiting for the cluster at {server} ({waited} s of at most {limit} s): {request}: {reason}");
        self.emit(Event::warning(self.redactor().text(&text)));
    }
}
