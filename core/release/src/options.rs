//! How a plan is carried out.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use pkg_deploy::Settings;
use pkg_document::Diagnostic;
use pkg_report::Result;
use tokio_util::sync::CancellationToken;

/// How a plan is carried out. By default a run waits up to five minutes for its objects to be ready.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// For taking the lock, again for each hook, and again for applying and waiting.
    pub timeout: Duration,
    /// Whether to wait until every object is ready.
    pub wait: bool,
    /// Whether a chart's `post-` hooks start only once the objects are ready, as with Helm's `--wait`.
    pub hooks_wait: bool,
    /// On failure, go back to the last good revision; if there is none, uninstall.
    pub rollback_on_failure: bool,
    /// Whether a person decides in the review. Then it comes before the lock is taken, and the run is refused if the
    /// cluster moves in the meantime.
    pub interactive: bool,
    /// How many revisions to keep. With 0, all that fit in the record.
    pub history: usize,
    /// Whether an uninstall leaves the revisions, which a rollback can then restore.
    pub keep_history: bool,
    /// How long the lock outlives a holder that dies.
    pub lock_duration: Duration,
    pub(crate) cancel: CancellationToken,
    pub(crate) is_terminated: Arc<AtomicBool>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            wait: true,
            hooks_wait: false,
            rollback_on_failure: false,
            interactive: false,
            history: 10,
            keep_history: false,
            lock_duration: Duration::from_secs(15),
            cancel: CancellationToken::new(),
            is_terminated: Arc::default(),
        }
    }
}

impl RunOptions {
    /// Asks runs with these options, or with clones of them, to record where they are and stop.
    pub fn interrupt(&self) {
        self.cancel.cancel();
    }

    /// Like [`RunOptions::interrupt`], but it counts as a failure for `rollback_on_failure`.
    pub fn terminate(&self) {
        self.is_terminated.store(true, Ordering::Relaxed);
        self.interrupt();
    }

    /// The same options, for a run that can be interrupted alone. Interrupting these still interrupts it too.
    pub fn for_one_run(&self) -> Self {
        Self { cancel: self.cancel.child_token(), ..self.clone() }
    }

    pub(crate) fn kept_revisions(&self) -> usize {
        if self.history == 0 { usize::MAX } else { self.history }
    }

    #[doc(hidden)]
    pub fn settings(&self) -> Settings {
        Settings {
            // Clocks cannot add more than some years.
            timeout: self.timeout.min(Duration::from_secs(365 * 24 * 3600)),
            wait: self.wait || self.rollback_on_failure,
            hooks_wait: self.hooks_wait || self.rollback_on_failure,
            lock_duration: Duration::from_secs(self.lock_duration.as_secs().clamp(1, 3600)),
            history: self.kept_revisions(),
            keep_history: self.keep_history,
            cancel: self.cancel.clone(),
        }
    }

    #[doc(hidden)]
    pub fn is_interrupted(&self) -> bool {
        self.cancel.is_cancelled()
    }

    #[doc(hidden)]
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Diagnostic::interrupted().into()))
    }
}

/// Who holds the lock, as other writers are told. It differs for each run.
pub fn holder() -> String {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let (user, host) = (whoami::username().unwrap_or_default(), whoami::hostname().unwrap_or_default());
    let run = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), RUNS.fetch_add(1, Ordering::Relaxed));
    format!("{user}@{host} (pid {}, run {:06x})", std::process::id(), run & 0xff_ffff)
}
