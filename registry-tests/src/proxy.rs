//! A proxy in which a test decides the fate of each request. It listens on loopback.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{HeaderMap, Method, Request, Response};
use reqwest::Body;
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::api::kubeconfig;
use crate::serve::Server;
use crate::{Api, Result, tls};

/// A request as it arrived.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Whether it may change something: it is no read and no dry run.
    pub is_write: bool,
}

impl Seen {
    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

pub enum Fault {
    Pass,
    /// Answers 429, with these seconds in `Retry-After`.
    Throttle(u32),
    /// Answers 500.
    ServerError,
    /// Closes the connection; the server never sees the request.
    DropBefore,
    /// Closes the connection once the server has answered.
    DropAfter,
    /// Runs once the server has answered and before the client hears of it; see [`Fault::then`].
    Then(Box<dyn FnOnce() + Send>),
    /// Holds the request until the callback returns, and then sends it even if the client has gone. The sender is told
    /// once the server has answered.
    Late(Box<dyn FnOnce() + Send>, std::sync::mpsc::Sender<()>),
    /// Answers in the server's place, with a status, headers and a body.
    Answer(u16, Vec<(&'static str, String)>, Vec<u8>),
}

impl Fault {
    pub fn then(callback: impl FnOnce() + Send + 'static) -> Self {
        Self::Then(Box::new(callback))
    }
}

type Decide = Arc<Mutex<dyn FnMut(&Seen) -> Fault + Send>>;

/// The test's closure sees one request at a time, and may block.
pub struct Proxy {
    server: Server,
    kubeconfig: Option<PathBuf>,
}

impl Proxy {
    /// In front of a plain HTTP server at `host:port`, such as the open registry.
    pub fn new(upstream: &str, decide: impl FnMut(&Seen) -> Fault + Send + 'static) -> Self {
        let http = tls::client("").expect("cannot make a client");
        Self::start(Api { http, url: format!("http://{upstream}"), token: String::new() }, Arc::new(Mutex::new(decide)))
    }

    /// The same, speaking HTTPS to its clients.
    pub fn with_tls(
        upstream: &str,
        config: rustls::ServerConfig,
        decide: impl FnMut(&Seen) -> Fault + Send + 'static,
    ) -> Self {
        let http = tls::client("").expect("cannot make a client");
        let upstream = Api { http, url: format!("http://{upstream}"), token: String::new() };
        let decide: Decide = Arc::new(Mutex::new(decide));
        let handler = move |request| handle(upstream.clone(), decide.clone(), request);
        let server = Server::start(Some(Arc::new(config).into()), handler);
        Self { server: server.expect("cannot listen on loopback"), kubeconfig: None }
    }

    pub(crate) fn for_api(
        api: &Api,
        namespace: &str,
        directory: &Path,
        decide: impl FnMut(&Seen) -> Fault + Send + 'static,
    ) -> Self {
        let proxy = Self::start(api.clone(), Arc::new(Mutex::new(decide)));
        let path = directory.join(format!("proxy-{}", tls::random_hex::<4>()));
        let text = kubeconfig(json!({"server": format!("http://{}", proxy.host())}), json!({}), namespace);
        std::fs::write(&path, text).expect("cannot write a kubeconfig");
        Self { kubeconfig: Some(path), ..proxy }
    }

    fn start(upstream: Api, decide: Decide) -> Self {
        let server = Server::start(None, move |request| handle(upstream.clone(), decide.clone(), request));
        Self { server: server.expect("cannot listen on loopback"), kubeconfig: None }
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.server.port)
    }

    /// It holds no credentials: the proxy adds them.
    pub fn kubeconfig(&self) -> &Path {
        self.kubeconfig.as_ref().expect("this proxy is not in front of the API server")
    }

    /// Closes every open connection, watches included.
    pub fn hang_up(&self) {
        self.server.hang_up();
    }
}

async fn handle(upstream: Api, decide: Decide, request: Request<Incoming>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes().to_vec();
    let (path, query) = (head.uri.path().to_owned(), head.uri.query().unwrap_or_default().to_owned());
    // A deletion carries its options in the body.
    let is_dry_run = query.split('&').any(|pair| pair == "dryRun=All")
        || head.method == Method::DELETE && String::from_utf8_lossy(&body).contains(r#""dryRun":["All"]"#);
    let is_write = !head.method.is_safe() && !is_dry_run;
    let seen = Seen {
        method: head.method.to_string(),
        path,
        query,
        headers: head.headers.clone(),
        body: body.clone(),
        is_write,
    };
    let fault = spawn_blocking(move || decide.lock().expect("the test's closure panicked")(&seen)).await?;

    let mut headers = head.headers;
    if !upstream.token.is_empty() {
        headers.insert(hyper::header::AUTHORIZATION, format!("Bearer {}", upstream.token).parse()?);
    }
    // A client that takes this for a forward proxy sends a whole URL.
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    let forward = upstream.http.request(head.method, format!("{}{target}", upstream.url)).headers(headers).body(body);
    match fault {
        Fault::Pass => Ok(forward.send().await?.into()),
        Fault::Throttle(seconds) => failure(429, "TooManyRequests", Some(seconds)),
        Fault::ServerError => failure(500, "InternalError", None),
        Fault::DropBefore => Err("dropped".into()),
        Fault::DropAfter => forward.send().await.map_err(Into::into).and(Err("dropped".into())),
        Fault::Then(callback) => {
            let response = forward.send().await?;
            spawn_blocking(callback).await?;
            Ok(response.into())
        }
        Fault::Late(wait, answered) => {
            let deliver = tokio::spawn(async move {
                _ = spawn_blocking(wait).await;
                let response = forward.send().await;
                _ = answered.send(());
                response
            });
            Ok(deliver.await??.into())
        }
        Fault::Answer(status, headers, body) => answer(status, headers, body),
    }
}

/// An error as the API server words it.
fn failure(code: u16, reason: &str, retry_after: Option<u32>) -> Result<Response<Body>> {
    let status = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason,
        "message": "injected by the fault proxy", "details": {"retryAfterSeconds": retry_after},
    });
    let mut headers = vec![("content-type", "application/json".to_owned())];
    headers.extend(retry_after.map(|seconds| ("retry-after", seconds.to_string())));
    answer(code, headers, status.to_string().into())
}

fn answer(status: u16, headers: Vec<(&'static str, String)>, body: Vec<u8>) -> Result<Response<Body>> {
    let response =
        headers.into_iter().fold(Response::builder(), |response, (name, value)| response.header(name, value));
    Ok(response.status(status).body(body.into())?)
}
