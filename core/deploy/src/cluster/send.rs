//! Sends one request, and retries it while the failure may be transient.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::{HeaderValue, Method, Request, Response, header};
use kube::client::Body;
use pkg_document::{Diagnostic, ErrorKind, Node};
use pkg_net::jitter;
use pkg_plan::ApiError;
use tokio::time::{Instant, sleep};

use super::Cluster;
use super::session::Session;
use super::transport::{Attempt, Transport};
use super::waiting::announced;
use crate::Event;

const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// An internal error, or a server that has never answered, rarely recovers and so gets fewer retries.
const FEW_ATTEMPTS: u32 = 6;

#[derive(Clone, Debug)]
pub(crate) enum Error {
    Api(ApiError),
    Failed(Diagnostic),
}

impl Error {
    pub(crate) fn code(&self) -> u16 {
        if let Self::Api(api_error) = self { api_error.code } else { 0 }
    }

    /// A diagnostic that begins with `cannot {what}`.
    pub(crate) fn cannot(self, what: impl std::fmt::Display) -> Diagnostic {
        match self {
            Self::Api(api_error) if api_error.code == 401 => {
                Diagnostic::error("the cluster does not accept the credentials")
                    .of_kind(ErrorKind::Denied)
                    .hint("log in to the cluster again")
            }
            Self::Api(api_error) => {
                let error = Diagnostic::error(format!("cannot {what}: {}", api_error.message));
                if api_error.code == 403 { error.of_kind(ErrorKind::Denied) } else { error }
            }
            Self::Failed(diagnostic) => diagnostic,
        }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(diagnostic)
    }
}

/// Formats an error with its causes, which often hold the useful detail.
pub(crate) fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[derive(Clone)]
pub(crate) struct Call {
    method: Method,
    path: String,
    accept: &'static str,
    content_type: &'static str,
    body: Vec<u8>,
    /// The tag of an answer that is already known. If it still holds, the answer is 304.
    known: Option<HeaderValue>,
    dry_run: bool,
    /// Whether to give up at the first failure.
    once: bool,
}

impl Call {
    pub(crate) fn new(method: Method, path: impl Into<String>) -> Self {
        let json = "application/json";
        Self {
            method,
            path: path.into(),
            accept: json,
            content_type: json,
            body: Vec::new(),
            known: None,
            dry_run: false,
            once: false,
        }
    }

    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    pub(crate) fn query(mut self, key: &str, value: &str) -> Self {
        let separator = if self.path.contains('?') { '&' } else { '?' };
        self.path = format!("{}{separator}{key}={}", self.path, super::objects::escape(value));
        self
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub(crate) fn body(self, content_type: &'static str, body: &Node) -> Self {
        Self { content_type, body: body.to_json().into_bytes(), ..self }
    }

    pub(crate) fn unless(self, known: Option<HeaderValue>) -> Self {
        Self { known, ..self }
    }

    pub(crate) fn dry_run(self) -> Self {
        Self { dry_run: true, ..self.query("dryRun", "All") }
    }

    pub(crate) fn once(self) -> Self {
        Self { once: true, ..self }
    }

    /// The method and the path, without the query.
    fn summary(&self) -> String {
        format!("{} {}", self.method, self.path.split('?').next().unwrap_or_default())
    }

    /// What tells a read from any other; `None` if the call is no read.
    pub(super) fn what_it_reads(&self) -> Option<(String, &'static str)> {
        (self.method == Method::GET).then(|| (self.path.clone(), self.accept))
    }

    fn writes(&self) -> bool {
        self.method != Method::GET && !self.dry_run
    }
}

impl Cluster {
    /// The answer as a tree.
    pub(crate) async fn call(&self, call: Call) -> Result<Node, Error> {
        self.parse(&call, &self.bytes(&call).await?)
    }

    pub(super) fn parse(&self, call: &Call, body: &[u8]) -> Result<Node, Error> {
        Node::from_json(body).map_err(|error| {
            Diagnostic::error(format!(
                "{} answered {} with something other than JSON: {error}",
                self.server(),
                call.path
            ))
            .into()
        })
    }

    /// As [`Cluster::call`], with `None` for what does not exist.
    pub(crate) async fn find(&self, call: Call) -> Result<Option<Node>, Error> {
        match self.call(call).await {
            Err(error) if error.code() == 404 => Ok(None),
            result => result.map(Some),
        }
    }

    pub(crate) async fn bytes(&self, call: &Call) -> Result<Vec<u8>, Error> {
        match self.sent_ahead(call) {
            Some(answer) => answer.await,
            None => self.answer(call).await.map(Response::into_body),
        }
    }

    pub(super) async fn answer(&self, call: &Call) -> Result<Response<Vec<u8>>, Error> {
        // Logging in may take minutes, which do not count towards the request's time.
        let session = self.shared.transport.sessions.current().await?;
        let (started, reason) = (Instant::now(), Mutex::new("no answer yet".to_owned()));
        let reason = || reason.lock().unwrap_or_else(PoisonError::into_inner);
        let attempts = Box::pin(self.attempts(call, session, |failure| *reason() = failure));
        announced(attempts, || self.announce_wait(started, &call.summary(), &reason())).await
    }

    /// `report` is called with the cause of each failure that is retried.
    async fn attempts(
        &self,
        call: &Call,
        mut session: Arc<Session>,
        report: impl Fn(String),
    ) -> Result<Response<Vec<u8>>, Error> {
        let Transport { sessions, timeout, .. } = &*self.shared.transport;
        let (mut started, mut renewed) = (Instant::now(), false);
        for attempt in 1.. {
            if attempt > 1 {
                let asked = Instant::now();
                session = sessions.current().await?;
                started += asked.elapsed();
            }
            if let Some(fence) = self.fence.as_ref().filter(|_| call.writes()) {
                fence.pass().await?;
            }
            let time_left = timeout.saturating_sub(started.elapsed()).max(LONGEST_PAUSE.min(*timeout));
            let exchange = async {
                let attempt = Attempt { session: session.clone(), time_left };
                let (head, body) = self.send(call, Some(attempt)).await?.into_parts();
                Ok::<_, String>((head, body.collect_bytes().await.map_err(|error| describe(&error))?))
            };
            let (error, cause, is_transient, asked) = match exchange.await {
                Ok((head, body)) if head.status.is_success() || head.status == 304 => {
                    return Ok(Response::from_parts(head, body.into()));
                }
                // The next attempt gets new credentials.
                Ok((head, _)) if head.status == 401 && !std::mem::replace(&mut renewed, true) => continue,
                Ok((head, body)) => {
                    let api_error = ApiError::parse(head.status.as_u16(), &body);
                    let asked =
                        head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                    let (cause, is_transient) =
                        (format!("{}: {}", head.status, api_error.message), is_retryable(&api_error, call, attempt));
                    (Error::Api(api_error), cause, is_transient, asked.map(Duration::from_secs))
                }
                Err(cause) => {
                    let is_transient = self.shared.reached.load(Ordering::Relaxed)
                        || attempt < FEW_ATTEMPTS - 2 && started.elapsed() < LONGEST_PAUSE;
                    (self.unreachable(&session, &cause).into(), cause, is_transient, None)
                }
            };
            let backoff = jitter(LONGEST_PAUSE.min(Duration::from_millis(25 << attempt.min(8))));
            let pause = asked.filter(|asked| !asked.is_zero()).unwrap_or(backoff);
            if call.once || !is_transient || started.elapsed().saturating_add(pause) > *timeout {
                return Err(error);
            }
            report(cause);
            sleep(pause).await;
        }
        unreachable!("the attempts are endless")
    }

    fn unreachable(&self, session: &Session, cause: &str) -> Diagnostic {
        let through = session.route.proxy().map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default();
        let error = Diagnostic::error(format!("cannot reach the cluster at {}{through}: {cause}", self.server()));
        if cause.contains("not valid for name") {
            error.hint(
                "give a name that the certificate has with `tls-server-name` in the kubeconfig, or --tls-server-name",
            )
        } else if cause.contains("UnknownIssuer") || cause.contains("CaUsedAsEndEntity") {
            error.hint("name the cluster's authority with `certificate-authority` in the kubeconfig, or --certificate-authority")
        } else {
            error
        }
    }

    /// One attempt, up to the response's head. The error says why there was no response.
    pub(super) async fn send(&self, call: &Call, attempt: Option<Attempt>) -> Result<Response<Body>, String> {
        let mut request = Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, call.content_type)
            .body(Body::from(call.body.clone()))
            .map_err(|error| describe(&error))?;
        request.headers_mut().extend(call.known.clone().map(|tag| (header::IF_NONE_MATCH, tag)));
        if let Some(attempt) = attempt {
            request.extensions_mut().insert(attempt);
        }
        let response = self.transport().send(request).await.map_err(|error| match error {
            kube::Error::Service(cause) => describe(&*cause),
            error => describe(&error),
        });
        let outcome = response.as_ref().map_or_else(String::clone, |response| response.status().as_u16().to_string());
        self.emit(Event::Request { description: format!("{} {}: {outcome}", call.method, call.path) });
        let response = response?;
        self.shared.reached.store(true, Ordering::Relaxed);
        if call.method != Method::GET {
            for warning in response.headers().get_all(header::WARNING).iter().filter_map(|value| value.to_str().ok()) {
                let text = warning.trim_start_matches("299 - ");
                self.warn(&format!(
                    "the server says: {}",
                    serde_json::from_str(text).unwrap_or_else(|_| text.to_owned())
                ));
            }
        }
        Ok(response)
    }
}

fn is_retryable(api_error: &ApiError, call: &Call, attempt: u32) -> bool {
    match api_error.code {
        // A plan reports a webhook that is down; a write waits for it, since the release may be starting it.
        _ if api_error.is_webhook_down() => call.writes(),
        429 | 502 | 503 | 504 => true,
        500 => attempt < FEW_ATTEMPTS && !api_error.is_schema_error(),
        // Concurrent writes race to update a quota's usage, and a new quota has no usage at first.
        409 | 403 => {
            api_error.message.contains("on resourcequotas") || api_error.message.contains("status unknown for quota")
        }
        _ => false,
    }
}
