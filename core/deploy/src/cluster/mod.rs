//! The connection to an API server. `kube` supplies configuration, credentials and transport; objects stay untyped.

mod apart;
mod discovery;
mod lines;
mod objects;
mod send;
mod transport;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http::HeaderValue;
use kube::config::{KubeConfigOptions, Kubeconfig};
use pkg_document::Diagnostic;
use pkg_plan::{Catalog, Redactor};

use discovery::Discovered;
pub(crate) use lines::WatchEvents;
pub(crate) use objects::{Address, Query};
pub(crate) use send::{Call, Error, describe};
use transport::{client, impersonating};

use crate::lock::Fence;
use crate::{Event, Events};

/// How many requests are under way at once. The client speaks HTTP/1.1, so each is a connection.
pub(crate) const CONCURRENCY: usize = 16;

/// Which cluster to talk to. What is not given is found as kubectl finds it.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    /// If present, every write first makes sure that the lock is still held.
    fence: Option<Fence>,
}

struct Shared {
    connection: Connection,
    /// The user on whose behalf every request is made, if not the connection's own.
    user: Option<HeaderValue>,
    /// Whether the kubeconfig itself says to act as someone else.
    impersonates: bool,
    discovered: Arc<Mutex<Option<Discovered>>>,
    server: String,
    namespace: String,
    events: Events,
    /// Whether the server has ever answered. Until then a failure to connect is not worth waiting out.
    reached: AtomicBool,
    state: Mutex<State>,
}

struct State {
    client: kube::Client,
    catalog: Arc<Catalog>,
    redactor: Arc<Redactor>,
    warned: HashSet<String>,
}

impl Connection {
    async fn config(&self) -> Result<kube::Config, Diagnostic> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let config = match file {
            Ok(file) => kube::Config::from_custom_kubeconfig(file, &options).await,
            Err(error) if self.kubeconfig.is_some() || self.context.is_some() => Err(error),
            Err(error) => kube::Config::incluster().map_err(|_| error),
        };
        let mut config = config.map_err(|error| {
            // A parser's message goes on to quote the file, which holds credentials.
            let cause = error.to_string().lines().next().unwrap_or_default().replace('"', "");
            Diagnostic::error(format!("cannot tell which cluster to use: {cause}"))
                .hint("set KUBECONFIG, or pass --kubeconfig and --context; `pkg render` needs no cluster")
        })?;
        // Its own retries may back off for minutes, and know nothing of the lock.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(10));
        config
            .headers
            .push((http::header::USER_AGENT, HeaderValue::from_static(concat!("pkg/", env!("CARGO_PKG_VERSION")))));
        Ok(config)
    }

    /// The context's namespace, if there is a context to ask.
    pub async fn namespace(&self) -> Option<String> {
        self.config().await.ok().map(|config| config.default_namespace)
    }
}

impl Cluster {
    /// Reads the configuration. It sends no request.
    pub async fn connect(connection: Connection, events: Events) -> Result<Self, Diagnostic> {
        let config = connection.config().await?;
        let (server, namespace) = (config.cluster_url.to_string(), config.default_namespace.clone());
        let (catalog, redactor, warned) = Default::default();
        let impersonates = config.auth_info.impersonate.is_some();
        let state = Mutex::new(State { client: client(config)?, catalog, redactor, warned });
        let (user, discovered, reached) = Default::default();
        let shared = Shared { connection, user, impersonates, discovered, server, namespace, events, reached, state };
        Ok(Self { shared: Arc::new(shared), fence: None })
    }

    /// For requests that are not about a release, made as the same user.
    pub fn transport(&self) -> kube::Client {
        self.state().client.clone()
    }

    /// The API server's address.
    pub fn server(&self) -> &str {
        &self.shared.server
    }

    /// The context's namespace.
    pub fn namespace(&self) -> &str {
        &self.shared.namespace
    }

    /// What [`Cluster::discover`] last found.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.state().catalog.clone()
    }

    pub(crate) fn fenced(&self, fence: Fence) -> Self {
        Self { shared: self.shared.clone(), fence: Some(fence) }
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.shared.events)(event);
    }

    pub(crate) fn redactor(&self) -> Arc<Redactor> {
        self.state().redactor.clone()
    }

    pub(crate) fn redact_with(&self, redactor: Arc<Redactor>) {
        self.state().redactor = redactor;
    }

    /// Says something once, however often it comes up.
    pub(crate) fn warn(&self, text: &str) {
        let text = self.redactor().text(text);
        if self.state().warned.insert(text.clone()) {
            self.emit(Event::Warning(text));
        }
    }

    /// Reads the credentials again, which may have been renewed since.
    async fn reconnect(&self) -> Result<(), Diagnostic> {
        let mut config = self.shared.connection.config().await?;
        if config.cluster_url.to_string() != self.shared.server {
            return Err(Diagnostic::error(
                "the credentials have expired, and the kubeconfig now names another cluster",
            ));
        }
        config.default_namespace.clone_from(&self.shared.namespace);
        self.state().client = impersonating(client(config)?, self.shared.user.clone());
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
