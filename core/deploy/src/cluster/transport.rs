//! Sets up `kube`'s client.

use http::HeaderValue;
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::{Builder, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use pkg_document::Diagnostic;
use tower::{BoxError, ServiceBuilder};

use super::describe;

pub(super) fn client(config: kube::Config) -> Result<kube::Client, Diagnostic> {
    let client = if config.proxy_url.is_some() { config.try_into() } else { direct(config) };
    client.map_err(|error| Diagnostic::error(format!("cannot set up the connection: {}", describe(&error))))
}

/// `kube`'s own stack leaves Nagle's algorithm on, which holds a new connection's first request back for 40 ms.
fn direct(config: kube::Config) -> kube::Result<kube::Client> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    connector.set_connect_timeout(config.connect_timeout);
    let pool = Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build::<_, Body>(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(kube::Client::new(service, config.default_namespace))
}

/// The same connections, with every request made as `user`.
pub(super) fn impersonating(client: kube::Client, user: Option<HeaderValue>) -> kube::Client {
    let Some(user) = user else { return client };
    let namespace = client.default_namespace().to_owned();
    let send = move |mut request: http::Request<Body>| {
        request.headers_mut().insert("impersonate-user", user.clone());
        let client = client.clone();
        async move { client.send(request).await }
    };
    kube::Client::new(tower::service_fn(send), namespace)
}
