//! The HTTP connections to one server, directly or through a proxy.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::Body;
use pkg_document::Diagnostic;
use pkg_net::{Identity, Proxies, Trust};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::{BoxError, ServiceExt};
use url::{Position, Url};

use super::auth::basic;
use super::lanes::{Lanes, ResponseBody};
use super::link::{Links, links};

/// These values are client-go's. Keep-alive probes end a watch whose connection a load balancer has dropped.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const KEEPALIVE: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
/// How much may be received and not yet read on a connection of HTTP/2. It is more than the windows of all its streams,
/// so a watch that is not being read cannot hold up another request.
const CONNECTION_WINDOW: u32 = 1 << 30;

/// All that decides how a connection is made. Connections can be reused for as long as it stays the same.
#[derive(Clone, PartialEq)]
pub(super) struct Route {
    is_tls: bool,
    proxy: Option<Url>,
    trust: Trust,
    /// The name to ask for and to expect in the certificate, in place of the URL's host.
    pub(super) server_name: Option<ServerName<'static>>,
    pub(super) identity: Option<Identity>,
}

impl Route {
    /// A `proxy_url` that is not empty applies to every host. Without one, the proxy variables decide.
    pub(super) fn new(url: &Url, proxy_url: &str, trust: Trust) -> Result<Self, Diagnostic> {
        let proxy = match proxy_url {
            "" => Proxies::read(|name| std::env::var(name).ok()).for_url(url)?,
            text => Some(pkg_net::parse_proxy("the kubeconfig's `proxy-url`", text)?),
        };
        Ok(Self { is_tls: url.scheme() == "https", proxy, trust, server_name: None, identity: None })
    }

    /// The proxy's host and port, for messages.
    pub(super) fn proxy(&self) -> Option<&str> {
        self.proxy.as_ref().map(|proxy| &proxy[Position::BeforeHost..Position::AfterPort])
    }
}

#[derive(Clone)]
pub(super) struct Pool {
    lanes: Arc<Lanes>,
    /// The login for a proxy that sees the requests themselves, which it does only without TLS.
    proxy_login: Option<HeaderValue>,
}

impl Pool {
    pub(super) fn new(route: &Route) -> Result<Self, Diagnostic> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        // Nagle's algorithm would hold a new connection's first request back for 40 ms.
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE / 2));
        let tls = pkg_net::client_config(route.trust.clone(), route.identity.clone())?;
        let name = route.server_name.clone();
        // The variable is client-go's, for gateways that offer HTTP/2 and get it wrong.
        let http2 = std::env::var_os("DISABLE_HTTP2").is_none_or(|value| value.is_empty());
        let over = |links| Self::over(with_tls(links, tls, name, http2));
        let Some(proxy) = &route.proxy else { return Ok(over(links(tcp, false))) };

        let decode = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = (!proxy.username().is_empty())
            .then(|| (decode(proxy.username()), decode(proxy.password().unwrap_or_default())));
        let (scheme, host) = (proxy.scheme(), proxy.host_str().unwrap_or_default());
        let address = format!("{scheme}://{host}:{}", proxy.port_or_known_default().unwrap_or(1080));
        let address: Uri = address.parse().map_err(|_| Diagnostic::error(format!("{address} is not a valid proxy")))?;
        if scheme.starts_with("socks") {
            let socks = SocksV5::new(address, tcp);
            let socks = login.into_iter().fold(socks, |socks, (user, password)| socks.with_auth(user, password));
            return Ok(over(links(socks, false)));
        }
        let login = login.map(|(user, password)| basic(&user, &password)).transpose()?;
        // Go checks an HTTPS proxy against the cluster's authorities. A company's proxy is known to the system's.
        let to_proxy = with_tls(tcp, pkg_net::client_config(route.trust.clone().with_system(), None)?, None, false);
        if route.is_tls {
            let tunnel = login.into_iter().fold(Tunnel::new(address, to_proxy), Tunnel::with_auth);
            return Ok(over(links(tunnel, false)));
        }
        let forwarding = to_proxy.map_request(move |_: Uri| address.clone());
        Ok(Self { proxy_login: login, ..over(links(forwarding, true)) })
    }

    fn over(connector: HttpsConnector<Links>) -> Self {
        let mut connector = TimeoutConnector::new(connector);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let mut builder = Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new());
        builder.http2_keep_alive_interval(KEEPALIVE).http2_keep_alive_timeout(KEEPALIVE / 2);
        builder.http2_initial_connection_window_size(CONNECTION_WINDOW);
        let lanes = Lanes::new(move || {
            let client = builder.build::<_, Body>(connector.clone());
            Box::new(move |request| client.request(request))
        });
        Self { lanes: lanes.into(), proxy_login: None }
    }

    /// Sends a request, and follows redirects that stay on its server. Its credentials must not go to another.
    pub(super) async fn send(&self, request: Request<Body>) -> Result<Response<ResponseBody>, BoxError> {
        let (mut head, body) = request.into_parts();
        head.headers.insert(header::USER_AGENT, HeaderValue::from_static(concat!("pkg/", env!("CARGO_PKG_VERSION"))));
        head.headers.extend(self.proxy_login.clone().map(|login| (header::PROXY_AUTHORIZATION, login)));
        let body = body.collect_bytes().await?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.lanes.send(Request::from_parts(head.clone(), body.clone().into())).await?;
            let keeps_method =
                matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let location = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else { return Ok(response) };
            let from = Url::parse(&head.uri.to_string())?;
            let to = from.join(location)?;
            if to.origin() != from.origin() {
                let origin = to.origin().ascii_serialization();
                return Err(
                    format!("it redirects to {origin}, which gets no credentials unless it is the server").into()
                );
            }
            if !keeps_method && !head.method.is_safe() {
                return Ok(response);
            }
            head.uri = to.as_str().parse()?;
        }
        Err(format!("it redirects more than {MAX_REDIRECTS} times").into())
    }
}

fn with_tls<C>(connector: C, tls: ClientConfig, name: Option<ServerName<'static>>, http2: bool) -> HttpsConnector<C> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let builder = builder.enable_http1();
    if http2 { builder.enable_http2().wrap_connector(connector) } else { builder.wrap_connector(connector) }
}
