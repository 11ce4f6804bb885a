//! The times that the page is told.

use std::time::{SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970. Unlike an `Instant`, it goes on while the machine sleeps.
pub(crate) type Time = u64;

pub(crate) fn now() -> Time {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Time)
}
