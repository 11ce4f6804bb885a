//! HTTP with TLS, retries, size limits and progress. No message holds a URL's password or query.

use std::convert::Infallible;
use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, iter};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use pkg_document::{Diagnostic, FileSet};
use reqwest::header::{AsHeaderName, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Certificate, Method, StatusCode, Url, redirect};

use crate::location::is_loopback;
use crate::stream::Stream;
use crate::{Client, Digest, Direction, Event, Result};

const ATTEMPTS: u32 = 5;
/// A host that takes no connection is more often mistyped than restarting.
const CONNECT_ATTEMPTS: u32 = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;
/// For manifests, tokens, pages of tags and error messages.
pub(crate) const SMALL: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Bytes>,
    pub(crate) stream: Option<Stream>,
    pub(crate) limit: u64,
    /// What progress events call the transfer. Without a name there are none.
    pub(crate) name: Option<String>,
}

pub(crate) struct Response {
    pub(crate) status: StatusCode,
    /// After redirects.
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

pub(crate) enum Failure {
    Transport(reqwest::Error),
    Final(Diagnostic),
}

impl Request {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None, stream: None, limit: SMALL, name: None }
    }

    /// A `GET` of something as large as a package.
    pub(crate) fn download(url: Url, name: &str) -> Self {
        Self { limit: FileSet::MAX_BYTES, name: Some(name.into()), ..Self::new(Method::GET, url) }
    }

    pub(crate) fn header(mut self, name: HeaderName, value: impl Into<Option<HeaderValue>>) -> Self {
        self.headers.extend(value.into().map(|value| (name, value)));
        self
    }

    pub(crate) fn body(self, media_type: &'static str, body: Bytes) -> Self {
        Self { body: Some(body), ..self }.header(reqwest::header::CONTENT_TYPE, HeaderValue::from_static(media_type))
    }
}

impl Response {
    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    /// The status, with the reasons that a registry gives in the body.
    pub(crate) fn refusal(&self) -> Diagnostic {
        let error = Diagnostic::error(format!("{} answered {}", shown(&self.url), self.status));
        let body: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let reasons = body["errors"].as_array().into_iter().flatten().filter_map(|error| error["message"].as_str());
        let printable = |text: &str| text.chars().filter(|c| !c.is_control()).take(500).collect::<String>();
        reasons.take(3).fold(error, |error, reason| error.note(printable(reason)))
    }
}

impl Client {
    /// Fetches a file over HTTP or HTTPS. With a digest, it is checked and cached.
    pub async fn download(&self, url: &str, sha256: Option<Digest>) -> Result<Vec<u8>> {
        let url = parse_url(url)?;
        let login = self.given_login(&url).and_then(crate::Login::header);
        self.download_as(url, sha256, login).await.map(Vec::from)
    }

    pub(crate) async fn download_as(
        &self,
        url: Url,
        sha256: Option<Digest>,
        login: Option<HeaderValue>,
    ) -> Result<Bytes> {
        self.download_trusted(url, sha256, login, None).await
    }

    /// For [`Client::download_trusted`] alone.
    pub(crate) async fn download_unverified(
        &self,
        url: Url,
        sha256: Option<Digest>,
        login: Option<HeaderValue>,
    ) -> Result<Bytes> {
        if let Some(content) = sha256.and_then(|digest| self.cached_blob(digest)) {
            return Ok(content);
        }
        let name = shown(&url);
        let request = Request::download(url, name.rsplit('/').next().unwrap_or(&name));
        let content = self.send(&request.header(reqwest::header::AUTHORIZATION, login)).await?.success()?.body;
        if let Some(digest) = sha256 {
            digest.verify(&content, name)?;
            self.cache_blob(digest, &content);
        }
        Ok(content)
    }

    /// Sends a request again while its failure may pass. Any status is a result.
    pub(crate) async fn send(&self, request: &Request) -> Result<Response> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (reason, asked) = match self.send_once(request).await {
                Ok(response)
                    if attempt < ATTEMPTS && matches!(response.status.as_u16(), 408 | 429 | 500 | 502..=504) =>
                {
                    let asked = response.header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
                    (response.refusal(), asked.map(Duration::from_secs))
                }
                Ok(response) => return Ok(response),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transport(error)) => {
                    let attempts = if error.is_connect() { CONNECT_ATTEMPTS } else { ATTEMPTS };
                    if attempt >= attempts || error.is_redirect() || error.is_builder() || tls_error(&error).is_some() {
                        return Err(unreachable(&request.url, &error));
                    }
                    (unreachable(&request.url, &error), None)
                }
            };
            let wait = asked.unwrap_or(self.settings().retry_wait * (1 << (attempt - 1))).min(MAX_RETRY_WAIT);
            self.emit(Event::Retry { reason: reason.message().into(), wait });
            tokio::time::sleep(wait).await;
        }
    }

    pub(crate) async fn send_once(&self, request: &Request) -> std::result::Result<Response, Failure> {
        let http = self.http(is_loopback(&request.url)).map_err(Failure::Final)?;
        let builder = http.request(request.method.clone(), request.url.clone()).headers(request.headers.clone());
        let (mut builder, longer) = self.attach_stream(request, builder).map_err(Failure::Final)?;
        let mut patience = SILENCE_TIMEOUT + longer;
        if let Some(body) = request.body.clone() {
            // A server is silent during an upload, so allow for a slow line: 16 KiB a second.
            patience += Duration::from_secs(body.len() as u64 >> 14);
            builder = builder.header(reqwest::header::CONTENT_LENGTH, body.len());
            builder = builder.body(match request.name.clone() {
                Some(name) => {
                    reqwest::Body::wrap(Upload { client: self.clone(), name, total: body.len() as u64, rest: body })
                }
                None => body.into(),
            });
        }
        let mut response = within(patience, &request.url, builder.send()).await?;
        let body = match &request.stream {
            Some(Stream::Into(path)) if response.status().is_success() => {
                self.receive_into(path, request, &mut response).await.map(|()| Bytes::new())?
            }
            _ => self.receive(request, &mut response).await?,
        };
        Ok(Response {
            status: response.status(),
            url: response.url().clone(),
            headers: response.headers().clone(),
            body,
        })
    }

    async fn receive(
        &self,
        request: &Request,
        response: &mut reqwest::Response,
    ) -> std::result::Result<Bytes, Failure> {
        let (success, total) = (response.status().is_success(), response.content_length());
        let limit = if success { request.limit } else { SMALL };
        let name = request.name.as_ref().filter(|_| success && request.body.is_none() && request.stream.is_none());
        let report = |done, total| {
            name.inspect(|name| {
                self.emit(Event::Transfer { name: name.to_string(), direction: Direction::Download, done, total })
            });
        };
        let check = |size: u64| {
            if size <= limit {
                return Ok(());
            }
            let message = format!("{} is past the limit of {} MiB", shown(&request.url), limit >> 20);
            Err(Failure::Final(Diagnostic::error(message)))
        };
        check(total.unwrap_or(0))?;
        let mut body = Vec::new();
        loop {
            report(body.len() as u64, total);
            let Some(chunk) = within(SILENCE_TIMEOUT, &request.url, response.chunk()).await? else { break };
            let size = body.len() + chunk.len();
            check(size as u64)?;
            // Left to itself, the buffer would grow to as much as twice the limit.
            body.reserve_exact(size.next_power_of_two() - body.len());
            body.extend_from_slice(&chunk);
        }
        if total.is_none() {
            report(body.len() as u64, Some(body.len() as u64));
        }
        Ok(body.into())
    }

    fn http(&self, loopback: bool) -> Result<reqwest::Client> {
        self.0.http[usize::from(loopback)].get_or_init(|| self.connect(loopback)).clone()
    }

    fn connect(&self, loopback: bool) -> Result<reqwest::Client> {
        // This fails only if the process has chosen already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut authorities = Vec::new();
        for path in &self.settings().ca_files {
            match Certificate::from_pem_bundle(&FileSet::read_file(path)?) {
                Ok(found) if !found.is_empty() => authorities.extend(found),
                _ => return Err(Diagnostic::error(format!("{} holds no PEM certificate", path.display()))),
            }
        }
        let builder = || {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("pkg/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(CONNECT_TIMEOUT)
                .referer(false)
                .redirect(redirect::Policy::custom(follow_redirect));
            if loopback { builder.no_proxy() } else { builder }
        };
        // A minimal container has no authorities of its own, which is no reason to refuse plain HTTP or `ca_files`.
        let client = builder()
            .tls_certs_merge(authorities.clone())
            .build()
            .or_else(|_| builder().tls_certs_only(authorities).build());
        client.map_err(|error| Diagnostic::error(format!("cannot set up TLS: {}", root_cause(&error))))
    }
}

fn follow_redirect(attempt: redirect::Attempt) -> redirect::Action {
    if attempt.previous().len() > MAX_REDIRECTS {
        attempt.error("too many redirects")
    } else if attempt.url().scheme() != "https" && attempt.previous().iter().any(|url| url.scheme() == "https") {
        attempt.error("it redirects from HTTPS to plain HTTP")
    } else {
        attempt.follow()
    }
}

pub(crate) async fn within<T>(
    limit: Duration,
    url: &Url,
    step: impl Future<Output = reqwest::Result<T>>,
) -> std::result::Result<T, Failure> {
    let silent =
        |_| Failure::Final(Diagnostic::error(format!("{} sent nothing for {} s", shown(url), limit.as_secs())));
    tokio::time::timeout(limit, step).await.map_err(silent)?.map_err(Failure::Transport)
}

pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| Diagnostic::error(format!("invalid URL: {error}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        _ => Err(Diagnostic::error("the URL must begin with https:// or http://")),
    }
}

pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn causes<'a>(error: &'a reqwest::Error) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // `io::Error::source` skips the error that it wraps.
    iter::successors(Some(error as &(dyn Error + 'static)), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}

/// The outermost error quotes the whole URL, so it is passed over.
fn root_cause(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or("the request failed".into(), ToString::to_string)
}

pub(crate) fn tls_error(error: &reqwest::Error) -> Option<&rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

fn unreachable(url: &Url, error: &reqwest::Error) -> Diagnostic {
    let diagnostic = Diagnostic::error(format!("cannot reach {}: {}", shown(url), root_cause(error)));
    match tls_error(error) {
        Some(rustls::Error::InvalidCertificate(_)) => {
            diagnostic.hint("if a private authority signed its certificate, name that with --ca-file")
        }
        Some(rustls::Error::InvalidMessage(_)) => diagnostic.hint("if it speaks HTTP without TLS, pass --plain-http"),
        _ => diagnostic,
    }
}

/// A request's body that reports how much of it has been taken.
struct Upload {
    client: Client,
    name: String,
    rest: Bytes,
    total: u64,
}

impl Upload {
    fn report(&self) {
        let (name, done) = (self.name.clone(), self.total - self.rest.len() as u64);
        self.client.emit(Event::Transfer { name, direction: Direction::Upload, done, total: Some(self.total) });
    }
}

impl http_body::Body for Upload {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<std::result::Result<Frame<Bytes>, Infallible>>> {
        let length = self.rest.len().min(64 << 10);
        if length == 0 {
            return Poll::Ready(None);
        }
        if self.rest.len() as u64 == self.total {
            self.report();
        }
        let chunk = self.rest.split_to(length);
        self.report();
        Poll::Ready(Some(Ok(Frame::data(chunk))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.len() as u64)
    }
}
