//! Bounds the time that an operation waits for servers and programs, and reports a wait that grows long.

use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pkg_document::{Diagnostic, ErrorKind, Remedy};

use crate::{Client, Event, Result};

/// The limit where the settings give none.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const REPORT_INTERVAL: Duration = Duration::from_secs(15);

/// All requests of one operation share it, so that many short waits count as one long one.
pub(crate) struct Deadline {
    started: Instant,
    limit: Duration,
    /// Counted from `started`.
    next_report: Mutex<Duration>,
}

impl Client {
    /// A client whose requests must all end within the timeout, counted from now. An earlier deadline is kept.
    pub fn with_deadline(&self) -> Self {
        self.with_deadline_plus(Duration::ZERO)
    }

    /// The default timeout grows by `allowance`, for a large transfer. One that the user gave does not.
    pub(crate) fn with_deadline_plus(&self, allowance: Duration) -> Self {
        let start = || {
            let limit = self.settings().timeout.unwrap_or(DEFAULT_TIMEOUT + allowance);
            Arc::new(Deadline { started: Instant::now(), limit, next_report: self.settings().report_after.into() })
        };
        Self { deadline: Some(self.deadline.clone().unwrap_or_else(start)), ..self.clone() }
    }

    /// For an operation that may move gigabytes: unless the user gave a timeout, only its requests have deadlines.
    pub(crate) fn with_given_deadline(&self) -> Self {
        if self.settings().timeout.is_some() { self.with_deadline() } else { self.clone() }
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.as_ref().map_or(Duration::MAX, |it| it.limit.saturating_sub(it.started.elapsed()))
    }

    /// Fails if the deadline has passed, and reports the wait for `what` if that is due. Returns how long the caller
    /// may wait before it calls again.
    pub(crate) fn check_deadline(&self, what: &str) -> Result<Duration> {
        let Some(deadline) = &self.deadline else { return Ok(REPORT_INTERVAL) };
        let elapsed = deadline.started.elapsed();
        if elapsed >= deadline.limit {
            let error = Diagnostic::error(format!("gave up waiting for {what} after {:?}", deadline.limit));
            return Err(error
                .of_kind(ErrorKind::Timeout)
                .remedy(Remedy::RaiseTimeout, "if it is only slow, allow more time with --timeout"));
        }
        let mut next_report = deadline.next_report.lock().unwrap_or_else(PoisonError::into_inner);
        if elapsed >= *next_report {
            *next_report = elapsed + REPORT_INTERVAL;
            self.emit(Event::Waiting { what: what.to_owned(), elapsed });
        }
        Ok(deadline.limit.min(*next_report) - elapsed)
    }

    /// Awaits `work` until the deadline. `what` completes the sentence "waiting for …".
    pub(crate) async fn wait_for<T>(&self, what: &str, work: impl Future<Output = T>) -> Result<T> {
        let (client, mut work) = (self.with_deadline(), pin!(work));
        loop {
            if let Ok(result) = tokio::time::timeout(client.check_deadline(what)?, &mut work).await {
                return Ok(result);
            }
        }
    }
}
