//! Stops writes once a lock is lost: a release's, or that of the controllers' leader.

use std::time::Duration;

use pkg_document::Diagnostic;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

/// How long a write waits for a renewal that is overdue, as when the API server restarts.
const RENEWAL_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub(crate) enum LockState {
    HeldUntil(Instant),
    Lost { to: String },
}

/// Holds back each write until the lock is known to be held.
#[derive(Clone)]
pub(crate) struct Fence(pub(crate) watch::Receiver<LockState>);

impl Fence {
    pub(crate) async fn pass(&self) -> Result<(), Diagnostic> {
        let mut state = self.0.clone();
        let settled = state.wait_for(|state| !matches!(state, LockState::HeldUntil(end) if *end <= Instant::now()));
        match timeout(RENEWAL_PATIENCE, settled).await {
            Ok(Ok(state)) => match &*state {
                LockState::HeldUntil(_) => Ok(()),
                LockState::Lost { to } => Err(lost(to)),
            },
            _ => Err(Diagnostic::error("cannot renew the release's lock, so nothing more is written")),
        }
    }

    /// Waits until a renewal has been overdue for this long, or the lock is lost.
    pub(crate) async fn lapsed(&self, patience: Duration) {
        let mut state = self.0.clone();
        loop {
            let LockState::HeldUntil(end) = *state.borrow_and_update() else { return };
            if !matches!(timeout_at(end + patience, state.changed()).await, Ok(Ok(()))) {
                return;
            }
        }
    }

    /// Waits until the lock is lost, which is normally never.
    pub(crate) async fn lost(&self) -> Diagnostic {
        let mut state = self.0.clone();
        let lost_to = state.wait_for(|state| matches!(state, LockState::Lost { .. })).await.map(|state| state.clone());
        match lost_to {
            Ok(LockState::Lost { to }) => lost(&to),
            _ => std::future::pending().await,
        }
    }
}

fn lost(to: &str) -> Diagnostic {
    Diagnostic::error(format!("lost the release's lock to {to}, so nothing more is written"))
}
