//! Who may ask: the browser that first presented the link's token, from this server's own page.
//!
//! The session is a bearer token that the page keeps, and no cookie, since a browser would send that to every port of
//! the host.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use ring::digest::{SHA256, digest};

use crate::http_error::HttpError;
use crate::{App, lock};

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(crate) struct Access {
    hosts: Vec<String>,
    key: Mutex<Key>,
}

/// The hash of the one secret that opens anything now. How long it takes to compare hashes tells nothing.
#[derive(PartialEq)]
enum Key {
    Token(Vec<u8>),
    Session(Vec<u8>),
}

pub(crate) fn random() -> String {
    let bytes = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new());
    hex::encode(bytes.expect("the system has random numbers").expose())
}

fn hash(secret: &str) -> Vec<u8> {
    digest(&SHA256, secret.as_bytes()).as_ref().to_vec()
}

fn bearer(headers: &HeaderMap) -> Vec<u8> {
    let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    hash(value.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default())
}

impl Access {
    /// With its one-time token.
    pub(crate) fn new(address: SocketAddr) -> (Self, String) {
        let mut hosts = vec![address.to_string(), format!("localhost:{}", address.port())];
        // Browsers leave the default port out.
        hosts.extend(hosts.clone().iter().filter_map(|host| host.strip_suffix(":80")).map(str::to_owned));
        let token = random();
        (Self { hosts, key: Mutex::new(Key::Token(hash(&token))) }, token)
    }

    /// The session, the first time that the token is presented.
    pub(crate) fn exchange(&self, headers: &HeaderMap) -> Option<String> {
        let (mut key, session) = (lock(&self.key), random());
        (*key == Key::Token(bearer(headers))).then(|| {
            *key = Key::Session(hash(&session));
            session
        })
    }

    /// Another host's name can be made to resolve to loopback, and any page can send a request here.
    fn is_own(&self, headers: &HeaderMap) -> bool {
        let Some(host) = self.hosts.iter().find(|own| headers.get(header::HOST).is_some_and(|host| host == *own))
        else {
            return false;
        };
        headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
    }
}

/// For every request.
pub(crate) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let mut response = if app.access.is_own(request.headers()) {
        next.run(request).await
    } else {
        let hint = "use the address that `pkg ui` printed";
        HttpError::new(StatusCode::FORBIDDEN, "the request names another host or origin", hint).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// For every request for data.
pub(crate) async fn require_session(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    if *lock(&app.access.key) != Key::Session(bearer(request.headers())) {
        let hint = "open the link that `pkg ui` printed";
        return HttpError::new(StatusCode::UNAUTHORIZED, "there is no session", hint).into_response();
    }
    next.run(request).await
}
