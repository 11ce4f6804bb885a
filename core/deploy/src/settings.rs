//! How long a run waits, and what it keeps.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The time limit. It applies separately to taking the lock, to each hook, and to the objects.
    pub timeout: Duration,
    /// Whether to wait for objects that nothing else in the plan waits for.
    pub wait: bool,
    /// Whether the hooks that follow the objects start only once those are ready.
    pub hooks_wait: bool,
    pub lock_duration: Duration,
    /// How many revisions to keep.
    pub history: usize,
    /// Whether an uninstall leaves the revisions.
    pub keep_history: bool,
    pub cancel: CancellationToken,
}
