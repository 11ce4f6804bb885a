//! HTTP with TLS, proxies, redirects, retries, size limits and progress. No message holds a URL's user, password or
//! query.

mod parse;
mod redirect;
mod resolver;
mod response;
pub(crate) mod stream;

use std::error::Error;
use std::sync::PoisonError;
use std::time::Duration;
use std::{io, iter};

use async_recursion::async_recursion as boxed;
use bytes::Bytes;
use pkg_document::{Diagnostic, FileSet};
use pkg_net::Destination;
use reqwest::header::{CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use rustls::AlertDescription;

pub(crate) use self::parse::bearer_parameters;
use self::resolver::ConfinedResolver;
pub(crate) use self::resolver::look_up;
pub(crate) use self::response::Response;
use self::stream::{Stream, Upload};
use crate::client::PoolKey;
use crate::urls::{parse_url, shown};
use crate::{Client, Digest, Direction, Event, Result};

const ATTEMPTS: u32 = 5;
/// A host that takes no connection is more often mistyped than restarting.
const CONNECT_ATTEMPTS: u32 = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_RETRY_WAIT: Duration = Duration::from_secs(60);
/// For manifests, tokens and error messages.
pub(crate) const SMALL: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Bytes>,
    /// Whether the body is a form that holds a login.
    pub(crate) has_secret_body: bool,
    /// Whether messages must leave the URL's path out too, as for a webhook.
    pub(crate) has_secret_path: bool,
    pub(crate) stream: Option<Stream>,
    pub(crate) limit: u64,
    /// What progress events call the transfer. Without a name there are none.
    pub(crate) name: Option<String>,
}

pub(crate) enum Failure {
    /// With the URL that could not be reached, which a redirect may have named.
    Transport(Box<Url>, reqwest::Error),
    Final(Diagnostic),
}

impl Request {
    pub(crate) fn new(method: Method, url: Url) -> Self {
        let (headers, body, stream, name) = Default::default();
        Self { method, url, headers, body, has_secret_body: false, has_secret_path: false, stream, limit: SMALL, name }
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

    /// What messages call it.
    fn shown(&self) -> String {
        self.show(&self.url)
    }

    /// The same for a URL that it was redirected to.
    fn show(&self, url: &Url) -> String {
        if self.has_secret_path { url.origin().ascii_serialization() } else { shown(url) }
    }

    fn upload_size(&self) -> u64 {
        match &self.stream {
            Some(Stream::From(extent)) => extent.size,
            _ => self.body.as_ref().map_or(0, |body| body.len() as u64),
        }
    }
}

/// How long so many bytes take on a slow line, at 16 KiB a second.
fn time_to_move(bytes: u64) -> Duration {
    Duration::from_secs(bytes >> 14)
}

impl Client {
    /// Fetches a file over HTTP or HTTPS. With a digest, it is checked and cached.
    #[boxed]
    pub async fn download(&self, url: &str, sha256: Option<Digest>) -> Result<Vec<u8>> {
        let url = parse_url(url)?;
        let login = self.given_login(&url).and_then(crate::Login::header);
        let expected =
            sha256.map(|digest| (digest, "the file was changed or is damaged; check the digest that is given"));
        self.for_url(url.as_str()).download_trusted(url, expected, login, None).await.map(Vec::from)
    }

    /// Posts to a webhook, and fails unless the status is 2xx. It sends no login but the URL's own. No error or event
    /// holds more of the URL than its scheme, host and port, or any of the answer's body.
    #[boxed]
    pub async fn post_json(&self, url: &str, body: &serde_json::Value) -> Result<()> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Diagnostic::error("the URL is invalid, or begins with neither https:// nor http://"))?;
        let request = Request::new(Method::POST, url).body("application/json", body.to_string().into());
        self.send(&Request { has_secret_path: true, ..request }).await?.success().map(drop)
    }

    /// Applies no trust rule. `expected` is the file's digest, and the hint to give if it has another.
    pub(crate) async fn download_unverified(
        &self,
        url: Url,
        expected: Option<(Digest, &str)>,
        login: Option<HeaderValue>,
    ) -> Result<Bytes> {
        if let Some(content) = expected.and_then(|(digest, _)| self.cached_blob(digest)) {
            return Ok(content);
        }
        let name = shown(&url);
        let request = Request::download(url, name.rsplit('/').next().unwrap_or(&name));
        let content = self.send(&request.header(reqwest::header::AUTHORIZATION, login)).await?.success()?.body;
        if let Some((digest, hint)) = expected {
            digest.verify_or(&content, name, hint)?;
            self.cache_blob(digest, &content);
        }
        Ok(content)
    }

    /// Sends a request again while its failure may pass, until the deadline. Any status is a result.
    pub(crate) async fn send(&self, request: &Request) -> Result<Response> {
        let download_size = if matches!(request.stream, Some(Stream::Into(_))) { request.limit } else { 0 };
        let client = self.with_deadline_plus(time_to_move(request.upload_size().max(download_size)));
        // The future is large, and is part of every caller's.
        client.wait_for(&request.shown(), Box::pin(client.send_with_retries(request))).await?
    }

    async fn send_with_retries(&self, request: &Request) -> Result<Response> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (outcome, attempts, asked) = match self.send_once(request).await {
                Ok(response) if matches!(response.status.as_u16(), 408 | 429 | 500 | 502..=504) => {
                    let asked = response.retry_after();
                    (Ok(response), ATTEMPTS, asked)
                }
                Ok(response) => return Ok(response),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transport(url, error)) if error.is_builder() || tls_error(&error).is_some() => {
                    return Err(self.unreachable(request, &url, &error));
                }
                Err(Failure::Transport(url, error)) => {
                    let attempts = if error.is_connect() { CONNECT_ATTEMPTS } else { ATTEMPTS };
                    (Err(self.unreachable(request, &url, &error)), attempts, None)
                }
            };
            let backoff = pkg_net::jitter(self.settings().retry_wait * (1 << (attempt - 1)));
            let wait = asked.unwrap_or(backoff).min(MAX_RETRY_WAIT);
            // The server's own words say more than a timeout would.
            if attempt >= attempts || wait >= self.time_left() {
                return outcome;
            }
            let reason = outcome.map_or_else(|error| error.message().to_owned(), |response| response.summary());
            self.emit(Event::Retry { reason, wait });
            tokio::time::sleep(wait).await;
        }
    }

    /// Follows redirects, but neither retries nor watches the deadline.
    pub(crate) async fn send_once(&self, first: &Request) -> std::result::Result<Response, Failure> {
        let mut sent = vec![first.clone()];
        while let Some(request) = sent.last().filter(|_| sent.len() <= redirect::MAX_REDIRECTS + 1) {
            let mut response = self.start(request).await?;
            if let Some(next) = redirect::follow(request, &response).map_err(Failure::Final)? {
                sent.push(next);
                continue;
            }
            let body = match &request.stream {
                Some(Stream::Into(path)) if response.status().is_success() => {
                    self.receive_into(path, request, &mut response).await.map(|()| Bytes::new())?
                }
                _ => self.receive(request, &mut response).await?,
            };
            return Ok(Response::new(&sent, request, &response, body));
        }
        Err(Failure::Final(Diagnostic::error(format!("cannot reach {}: too many redirects", first.shown()))))
    }

    /// Sends a request, and waits for the head of the answer.
    async fn start(&self, request: &Request) -> std::result::Result<reqwest::Response, Failure> {
        if self.settings().confined {
            Destination::check(&request.url, &self.settings().allowed_hosts).map_err(Failure::Final)?;
        }
        let http = self.http(&request.url).map_err(Failure::Final)?;
        let builder = http.request(request.method.clone(), request.url.clone()).headers(request.headers.clone());
        let mut builder = self.attach_stream(request, builder).map_err(Failure::Final)?;
        if let Some(body) = request.body.clone() {
            builder = builder.header(CONTENT_LENGTH, body.len());
            builder = builder.body(match request.name.clone() {
                Some(name) => reqwest::Body::wrap(Upload::from_memory(self.clone(), name, body)),
                None => body.into(),
            });
        }
        // A server is silent during an upload.
        within(SILENCE_TIMEOUT + time_to_move(request.upload_size()), request, builder.send()).await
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
            let message = format!("{} is past the limit of {} MiB", request.shown(), limit >> 20);
            Err(Failure::Final(Diagnostic::error(message)))
        };
        check(total.unwrap_or(0))?;
        let mut body = Vec::new();
        loop {
            report(body.len() as u64, total);
            let Some(chunk) = within(SILENCE_TIMEOUT, request, response.chunk()).await? else { break };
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

    /// The connection pool for the settings' certificates and the proxy that leads to `url`.
    fn http(&self, url: &Url) -> Result<reqwest::Client> {
        let proxy = self.settings().proxies.for_url(url)?;
        // With a proxy, the only name that is looked up here is the proxy's own, which the operator chose.
        let checks_addresses = self.settings().confined && proxy.is_none();
        let key = PoolKey { tls: self.settings().tls(), proxy, checks_addresses };
        let mut pools = self.shared.pools.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(&key) {
            return Ok(pool.clone());
        }
        let failed = |error| Diagnostic::error(format!("cannot set up HTTP: {}", root_cause(&error)));
        let builder = reqwest::Client::builder()
            .user_agent(concat!("pkg/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(key.tls.client_config()?);
        let builder = if checks_addresses { builder.dns_resolver(ConfinedResolver) } else { builder };
        let builder = match &key.proxy {
            Some(proxy) => builder.proxy(reqwest::Proxy::all(proxy.clone()).map_err(failed)?),
            None => builder.no_proxy(),
        };
        let pool = builder.build().map_err(failed)?;
        pools.insert(key, pool.clone());
        Ok(pool)
    }

    fn unreachable(&self, request: &Request, url: &Url, error: &reqwest::Error) -> Diagnostic {
        let mut diagnostic = Diagnostic::error(format!("cannot reach {}: {}", request.show(url), root_cause(error)));
        if let Ok(Some(proxy)) = self.settings().proxies.for_url(url) {
            let host = proxy.authority().rsplit('@').next().unwrap_or_default();
            diagnostic = diagnostic.note(format!("the request went to the proxy {host}; NO_PROXY lists exceptions"));
        }
        match tls_error(error) {
            Some(rustls::Error::InvalidCertificate(_)) => diagnostic
                .hint("if its certificate is self-signed or from a private authority, name that with --ca-file"),
            Some(rustls::Error::InvalidMessage(_)) => {
                diagnostic.hint("if it speaks HTTP without TLS, pass --plain-http")
            }
            Some(rustls::Error::AlertReceived(
                AlertDescription::CertificateRequired
                | AlertDescription::BadCertificate
                | AlertDescription::UnknownCA
                | AlertDescription::HandshakeFailure,
            )) => diagnostic.hint("if it asks for a client certificate, give one with --cert-file and --key-file"),
            _ => diagnostic,
        }
    }
}

async fn within<T>(
    limit: Duration,
    request: &Request,
    step: impl Future<Output = reqwest::Result<T>>,
) -> std::result::Result<T, Failure> {
    let silent =
        |_| Failure::Final(Diagnostic::error(format!("{} sent nothing for {} s", request.shown(), limit.as_secs())));
    tokio::time::timeout(limit, step).await.map_err(silent)?.map_err(|error| {
        // The resolver's refusal would not pass with another attempt.
        let refusal = causes(&error).find_map(|cause| cause.downcast_ref::<Diagnostic>()).cloned();
        refusal.map_or_else(|| Failure::Transport(request.url.clone().into(), error), Failure::Final)
    })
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
