//! Hedged requests: a second attempt gets past one that hangs, and one that is only slow may still finish.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};

/// The outcome of whichever attempt ends first. The first attempt has no limit. Once it has taken `patience`,
/// `is_late` is called, and beside it runs one further attempt after another, each for that long.
pub(crate) async fn hedged<T, F: Future<Output = T>>(
    patience: Duration,
    attempt: impl Fn() -> F,
    is_late: impl FnOnce(),
) -> T {
    let first = pin!(attempt());
    let others = async {
        sleep(patience).await;
        is_late();
        loop {
            if let Ok(outcome) = timeout(patience, attempt()).await {
                return outcome;
            }
        }
    };
    tokio::select! {
        biased;
        outcome = first => outcome,
        outcome = others => outcome,
    }
}
