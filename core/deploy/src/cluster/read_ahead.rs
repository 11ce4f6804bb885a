//! Sends reads before they are needed, so that their round trips overlap.
//!
//! A scout runs the same functions as the work that follows, and leaves each answer for it. The work takes an answer
//! once: if it reads the same again, it does so to see a change, and asks the server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, RemoteHandle, Shared};
use http::Response;
use tokio::time::Instant;

use super::{Call, Cluster, Error};

/// After a slow fetch or render, the cluster is read again.
const FRESH_FOR: Duration = Duration::from_secs(3);

type Answer = Result<Vec<u8>, Error>;
/// The path and the accepted types.
type Read = (String, &'static str);
/// When a request was sent, and its answer. The request ends when this is dropped.
type Sent = (Instant, Shared<RemoteHandle<Answer>>);

#[derive(Clone, Default)]
pub(super) struct ReadAhead {
    answers: Arc<Mutex<HashMap<Read, Sent>>>,
    is_scout: bool,
}

impl Cluster {
    /// Two handles: the first takes the answers to what the second, its scout, has read. Drop both before anything is
    /// written.
    pub fn with_scout(&self) -> (Self, Self) {
        let ahead = ReadAhead::default();
        let scout = ReadAhead { is_scout: true, ..ahead.clone() };
        (Self { ahead: Some(ahead), ..self.clone() }, Self { ahead: Some(scout), ..self.clone() })
    }

    /// The answer to a read that was sent ahead, or that a scout now sends.
    pub(super) fn sent_ahead(&self, call: &Call) -> Option<BoxFuture<'static, Answer>> {
        let (ahead, key) = (self.ahead.as_ref()?, call.what_it_reads()?);
        let mut answers = ahead.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if !ahead.is_scout {
            return answers
                .remove(&key)
                .filter(|(sent, _)| sent.elapsed() < FRESH_FOR)
                .map(|(_, answer)| answer.boxed());
        }
        let (_, answer) = answers.entry(key).or_insert_with(|| {
            let (cluster, call) = (Self { ahead: None, ..self.clone() }, call.clone());
            let (request, answer) = async move { cluster.answer(&call).await.map(Response::into_body) }.remote_handle();
            tokio::spawn(request);
            (Instant::now(), answer.shared())
        });
        Some(answer.clone().boxed())
    }
}
