//! Spreads out retries.

use std::time::Duration;

/// A pause within a quarter of `pause`, so that clients that failed together do not retry together.
pub fn jitter(pause: Duration) -> Duration {
    let millis = u64::try_from(pause.as_millis()).unwrap_or(u64::MAX);
    Duration::from_millis(fastrand::u64(millis - millis / 4..=millis.saturating_add(millis / 4)))
}
