//! Spreads requests over as few connections as will carry them.
//!
//! A lane is one connection of HTTP/2, or a pool of connections to a server that speaks only HTTP/1.1.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::{Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Bytes;
use hyper_util::client::legacy::ResponseFuture;
use kube::client::Body;
use tokio::time::Instant;
use tower::BoxError;

/// How many requests the API server takes on one connection. Any more would wait, and a watch may never end.
const STREAMS: usize = 100;
/// If a request has had no answer for this long when its sender gives up, the connection may be dead.
const SUSPICIOUS: Duration = Duration::from_secs(2);

pub(super) type Lane = Box<dyn Fn(Request<Body>) -> ResponseFuture + Send + Sync>;
pub(super) type ResponseBody = UnsyncBoxBody<Bytes, hyper::Error>;

pub(super) struct Lanes {
    open: Box<dyn Fn() -> Lane + Send + Sync>,
    /// Each request holds a reference to its lane until its answer has ended.
    usable: Mutex<Vec<Arc<Lane>>>,
}

impl Lanes {
    pub(super) fn new(open: impl Fn() -> Lane + Send + Sync + 'static) -> Self {
        Self { open: Box::new(open), usable: Mutex::default() }
    }

    pub(super) async fn send(&self, request: Request<Body>) -> Result<Response<ResponseBody>, BoxError> {
        let lane = self.with_room();
        let mut unanswered = Unanswered { lanes: self, lane: Some(&lane), since: Instant::now() };
        let response = lane(request).await;
        unanswered.lane = None;
        drop(unanswered);
        let holding_the_lane = move |error| {
            let _held = &lane;
            error
        };
        Ok(response?.map(|body| body.map_err(holding_the_lane).boxed_unsync()))
    }

    fn with_room(&self) -> Arc<Lane> {
        let mut usable = self.usable();
        match usable.iter().find(|lane| Arc::strong_count(lane) <= STREAMS) {
            Some(lane) => lane.clone(),
            None => usable.push_mut(Arc::new((self.open)())).clone(),
        }
    }

    fn usable(&self) -> MutexGuard<'_, Vec<Arc<Lane>>> {
        self.usable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Retires the lane of a request that timed out, so that the next attempt gets a new connection. The other requests on
/// that lane carry on.
struct Unanswered<'a> {
    lanes: &'a Lanes,
    lane: Option<&'a Arc<Lane>>,
    since: Instant,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(retired) = self.lane.filter(|_| self.since.elapsed() >= SUSPICIOUS) {
            self.lanes.usable().retain(|lane| !Arc::ptr_eq(lane, retired));
        }
    }
}
