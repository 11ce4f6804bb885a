//! Gives every request its address, its credentials and a deadline. The controller's requests pass through here too.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use http::{HeaderValue, Method, Request, Response, StatusCode, Version, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, BodyStream, Full, StreamBody};
use hyper::body::Bytes;
use kube::client::Body;
use tokio::time::{Instant, sleep, timeout_at};
use tower::BoxError;

use super::auth::IMPERSONATE_USER;
use super::fence::Fence;
use super::session::{Session, Sessions};

/// Longer than the server's own limit of a minute, so that its answer comes first.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a watch that names no time may last. The server ends it within an hour.
const LONGEST_WATCH: Duration = Duration::from_secs(3600);

pub(super) struct Transport {
    /// The server's URL, without a slash at the end.
    pub(super) base: String,
    pub(super) sessions: Sessions,
    /// How long a request may take, with its retries.
    pub(super) timeout: Duration,
    /// For a process that was elected leader: its fence, and the path of its Lease, to which it may always write.
    pub(super) leadership: OnceLock<(Fence, String)>,
    /// The milliseconds that the quickest answer over HTTP/2 took, which is about one round trip.
    pub(super) quickest: AtomicU32,
}

/// The credentials and the time limit of one attempt, passed as an extension of its request.
#[derive(Clone)]
pub(super) struct Attempt {
    pub(super) session: Arc<Session>,
    pub(super) time_left: Duration,
}

impl Transport {
    /// A client that makes every request as `user`, if there is one.
    pub(super) fn client(self: &Arc<Self>, namespace: &str, user: Option<HeaderValue>) -> kube::Client {
        let transport = self.clone();
        let send = move |mut request: Request<Body>| {
            request
                .headers_mut()
                .extend(user.clone().map(|user| (http::HeaderName::from_static(IMPERSONATE_USER), user)));
            transport.clone().send(request)
        };
        kube::Client::new(tower::service_fn(send), namespace)
    }

    async fn send(
        self: Arc<Self>,
        mut request: Request<Body>,
    ) -> Result<Response<UnsyncBoxBody<Bytes, BoxError>>, BoxError> {
        let Attempt { session, time_left } = match request.extensions_mut().remove() {
            Some(attempt) => attempt,
            None => {
                let session = self.sessions.current().await.map_err(|error| error.message().to_owned())?;
                Attempt { session, time_left: self.timeout }
            }
        };
        if let Some((fence, lease)) = self.leadership.get()
            && request.method() != Method::GET
            && request.uri().path() != lease
        {
            fence.pass().await.map_err(|_| "this controller no longer leads")?;
        }
        let watch = watch_duration(request.uri().query().unwrap_or_default());
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("{}{path}", self.base).parse()?;
        let headers = request.headers_mut();
        headers.extend(session.authorization.clone().map(|value| (header::AUTHORIZATION, value)));
        if !headers.contains_key(IMPERSONATE_USER) {
            headers.extend(session.impersonation.clone());
        }

        let limit = time_left.min(ATTEMPT_TIMEOUT);
        let started = Instant::now();
        let (deadline, seconds) = (started + limit, limit.as_secs_f32().round());
        let sent = timeout_at(deadline, session.pool.send(request)).await;
        let (head, body) = sent.map_err(|_| format!("it gave no answer in {seconds} s"))??.into_parts();
        if head.version == Version::HTTP_2 {
            self.quickest.fetch_min(started.elapsed().as_millis() as u32, Ordering::Relaxed);
        }
        if head.status == StatusCode::UNAUTHORIZED {
            session.mark_refused();
        }
        let body = match watch.filter(|_| head.status.is_success()) {
            Some(duration) => {
                let events = BodyStream::new(body).take_until(sleep(duration + ATTEMPT_TIMEOUT));
                StreamBody::new(events).map_err(BoxError::from).boxed_unsync()
            }
            None => {
                let body = timeout_at(deadline, body.collect()).await;
                let body = body.map_err(|_| format!("its answer did not end in {seconds} s"))??;
                Full::new(body.to_bytes()).map_err(BoxError::from).boxed_unsync()
            }
        };
        Ok(Response::from_parts(head, body))
    }
}

/// How long the server is asked to keep a watch open, or `None` if the request is no watch.
fn watch_duration(query: &str) -> Option<Duration> {
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let seconds = parameter("timeoutSeconds").and_then(|seconds| seconds.parse().ok());
    (parameter("watch") == Some("true")).then(|| seconds.map_or(LONGEST_WATCH, Duration::from_secs))
}
