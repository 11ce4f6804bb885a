//! Keeps the credentials that all requests to a cluster share, and renews them when they expire or are refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use http::{HeaderMap, HeaderValue};
use pkg_document::Diagnostic;
use pkg_net::Trust;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::auth::{credentials, impersonation_headers};
use super::config::{Config, Connection, Server};
use super::pool::{Pool, Route};
use crate::Events;

/// One set of credentials, and the connections that go with them.
pub(super) struct Session {
    pub(super) pool: Pool,
    pub(super) route: Route,
    pub(super) authorization: Option<HeaderValue>,
    pub(super) impersonation: HeaderMap,
    expires: Option<SystemTime>,
    is_refused: AtomicBool,
}

impl Session {
    /// Notes that the server answered 401, so that the next request gets new credentials.
    pub(super) fn mark_refused(&self) {
        self.is_refused.store(true, Ordering::Relaxed);
    }

    fn is_usable(&self) -> bool {
        !self.is_refused.load(Ordering::Relaxed) && self.expires.is_none_or(|expires| SystemTime::now() < expires)
    }
}

pub(super) struct Sessions {
    connection: Connection,
    events: Events,
    /// It stays locked while a plugin runs, so that requests which start together run it once.
    state: Mutex<State>,
}

struct State {
    config: Config,
    session: Option<Arc<Session>>,
    /// When the last attempt to start a session ended, and how.
    last: Option<(Instant, Result<Arc<Session>, Diagnostic>)>,
}

impl Sessions {
    /// `config` is what `connection` gave. Nothing is read or run until a request needs it.
    pub(super) fn new(connection: Connection, config: Config, events: Events) -> Self {
        // `kubectl config use-context` in another terminal must not move a run that is under way.
        let connection = Connection { context: config.context.clone(), ..connection };
        Self { connection, events, state: Mutex::new(State { config, session: None, last: None }) }
    }

    pub(super) async fn current(&self) -> Result<Arc<Session>, Diagnostic> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(session) = state.session.as_ref().filter(|session| session.is_usable()) {
            return Ok(session.clone());
        }
        match &state.last {
            Some((ended, outcome)) if *ended > asked => return outcome.clone(),
            // The user may have logged in again. If the kubeconfig is now broken or names another server, it is ignored.
            Some(_) => {
                if let Some(config) = self.connection.config().ok().filter(|config| config.url == state.config.url) {
                    state.config = config;
                }
            }
            None => {}
        }
        // It is boxed because it is large and rarely runs, and every request's future would otherwise hold it.
        let outcome = Box::pin(self.start(&state.config, state.session.as_deref())).await.map(Arc::new);
        // A file may be unreadable for a moment while it is replaced, and what it held is still good until it is refused.
        let is_from_files = state.config.user.exec.is_none() && state.config.user.auth_provider.is_none();
        let previous = state.session.clone().filter(|it| is_from_files && !it.is_refused.load(Ordering::Relaxed));
        let outcome = outcome.or_else(|error| previous.ok_or(error));
        state.session = outcome.clone().ok().or(state.session.take());
        state.last = Some((Instant::now(), outcome.clone()));
        outcome
    }

    async fn start(&self, config: &Config, previous: Option<&Session>) -> Result<Session, Diagnostic> {
        let server = &config.server;
        let trust = if config.url.scheme() == "https" { trust(server)? } else { Trust::SystemAnd(Vec::new()) };
        let mut route = Route::new(&config.url, &server.proxy_url, trust)?;
        if !server.tls_server_name.is_empty() {
            let invalid = |_| Diagnostic::error(format!("`{}` is not a TLS server name", server.tls_server_name));
            route.server_name = Some(server.tls_server_name.clone().try_into().map_err(invalid)?);
        }
        let impersonation = impersonation_headers(&config.user)?;
        let overrides = &self.connection.overrides;
        let timeouts = [overrides.request_timeout, overrides.plugin_timeout].into_iter().flatten();
        let credentials = credentials(config, timeouts.filter(|it| !it.is_zero()).min(), &self.events).await?;
        route.identity = credentials.identity;
        let pool = match previous {
            Some(previous) if previous.route == route => previous.pool.clone(),
            _ => Pool::new(&route)?,
        };
        let (authorization, expires) = (credentials.authorization, credentials.expires);
        Ok(Session { pool, route, authorization, impersonation, expires, is_refused: AtomicBool::new(false) })
    }
}

fn trust(server: &Server) -> Result<Trust, Diagnostic> {
    const FIELD: &str = "certificate-authority";
    match (server.authority.is_given(), server.insecure) {
        (true, true) => {
            Err(Diagnostic::error("the cluster has both a certificate authority and insecure-skip-tls-verify")
                .hint("remove one of them"))
        }
        (true, false) => {
            pkg_net::parse_authorities(&server.authority.name(FIELD), &server.authority.read(FIELD)?).map(Trust::Only)
        }
        (false, true) => Ok(Trust::Anyone),
        (false, false) => Ok(Trust::SystemAnd(Vec::new())),
    }
}
