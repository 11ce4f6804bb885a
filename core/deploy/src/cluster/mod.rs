//! The connection to an API server. Objects stay untyped.
//!
//! `config` chooses the server and the user, `auth` gets the user's credentials, `session` keeps them fresh, `pool` makes
//! the connections, `lanes` shares them out, `transport` sends one attempt, and `send` decides whether to try again.

mod apart;
mod auth;
mod config;
mod discovery;
mod fence;
mod lanes;
mod link;
mod objects;
mod pool;
mod read_ahead;
mod send;
mod session;
mod shared_lists;
mod transport;
mod waiting;
mod watch;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Duration;

use async_recursion::async_recursion as boxed;
use http::HeaderValue;
use pkg_document::Diagnostic;
use pkg_plan::{Discovery, Redactor};
use tokio::time::Instant;

pub use config::{ClusterOverrides, Connection};
use discovery::Discovered;
pub(crate) use fence::{Fence, LockState};
pub(crate) use objects::{Address, Query};
use read_ahead::ReadAhead;
pub(crate) use send::{Call, Error, describe};
use session::Sessions;
pub use shared_lists::SharedLists;
use transport::Transport;
pub(crate) use watch::WatchEvent;

use crate::{Event, Events};

/// How many requests keep a server busy, and how many may be under way to one that is far away.
const CONCURRENCY: (usize, usize) = (16, 90);

/// Long enough for an API server or a webhook to restart.
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(90);
const LONGEST_REQUEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    /// If present, every write first makes sure that the lock is still held.
    fence: Option<Fence>,
    lists: Weak<SharedLists>,
    ahead: Option<ReadAhead>,
}

struct Shared {
    transport: Arc<Transport>,
    client: kube::Client,
    /// The user on whose behalf every request is made, if not the connection's own.
    user: Option<HeaderValue>,
    /// Whether the kubeconfig or a flag says to act as someone else.
    impersonates: bool,
    /// Whether other releases may be using the same transport.
    is_one_of_many: bool,
    discovered: Arc<Mutex<Option<Discovered>>>,
    server: String,
    context: Option<String>,
    namespace: String,
    events: Events,
    /// Whether the server has ever answered. Until it has, a failure to connect is retried only briefly.
    reached: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    catalog: Arc<Discovery>,
    redactor: Arc<Redactor>,
    warned: HashSet<String>,
    /// When the user was last told that a request is waiting.
    announced: Option<Instant>,
}

impl Cluster {
    /// Reads the kubeconfig. It sends no request, and runs no credential plugin.
    #[boxed]
    pub async fn connect(connection: Connection, events: Events) -> Result<Self, Diagnostic> {
        let config = connection.config()?;
        config.warning.iter().for_each(|warning| events(Event::warning(warning.clone())));
        let (server, context, namespace) = (config.address.clone(), config.context.clone(), config.namespace.clone());
        let impersonates = !config.user.as_user.is_empty();
        // To kubectl, zero means that no timeout is chosen.
        let timeout = connection.overrides.request_timeout.filter(|timeout| !timeout.is_zero());
        let transport = Arc::new(Transport {
            base: config.url.as_str().trim_end_matches('/').to_owned(),
            timeout: timeout.unwrap_or(DEFAULT_REQUEST_TIMEOUT).min(LONGEST_REQUEST_TIMEOUT),
            sessions: Sessions::new(connection, config, events.clone()),
            leadership: OnceLock::new(),
            quickest: u32::MAX.into(),
        });
        let client = transport.client(&namespace, None);
        let (user, discovered, reached, state) = Default::default();
        let shared = Shared {
            transport,
            client,
            user,
            impersonates,
            is_one_of_many: false,
            discovered,
            server,
            context,
            namespace,
            events,
            reached,
            state,
        };
        Ok(Self { shared: Arc::new(shared), fence: None, lists: Weak::new(), ahead: None })
    }

    /// For requests that are not about a release, made as the same user.
    pub fn transport(&self) -> kube::Client {
        self.shared.client.clone()
    }

    /// The API server's address.
    pub fn server(&self) -> &str {
        &self.shared.server
    }

    /// The name of the kubeconfig's context, if one is in use.
    pub fn context(&self) -> Option<&str> {
        self.shared.context.as_deref()
    }

    /// The context's namespace.
    pub fn namespace(&self) -> &str {
        &self.shared.namespace
    }

    /// What [`Cluster::discover`] last found.
    pub fn catalog(&self) -> Arc<Discovery> {
        self.state().catalog.clone()
    }

    /// How many requests to have under way at once. One that is on the wire costs the server nothing, so the number
    /// grows with the distance. Over HTTP/1.1 it does not, because each takes a connection.
    pub(crate) fn concurrency(&self) -> usize {
        let (least, most) = CONCURRENCY;
        match self.shared.transport.quickest.load(Ordering::Relaxed) {
            u32::MAX => least,
            _ if self.shared.is_one_of_many => least,
            milliseconds => (2 * milliseconds as usize).clamp(least, most),
        }
    }

    pub(crate) fn fenced(&self, fence: Fence) -> Self {
        Self { shared: self.shared.clone(), fence: Some(fence), lists: Weak::new(), ahead: None }
    }

    /// From now on every write over this connection, as any user, passes the fence, but for those to the path `lease`.
    pub(crate) fn fence_all(&self, fence: Fence, lease: String) {
        self.shared.transport.leadership.get_or_init(|| (fence, lease));
    }

    /// Whether its writes are made under a release's lock.
    pub(crate) fn is_fenced(&self) -> bool {
        self.fence.is_some()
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

    /// Emits a warning, unless the same one was emitted before.
    pub(crate) fn warn(&self, text: &str) {
        let text = self.redactor().text(text);
        if self.state().warned.insert(text.clone()) {
            self.emit(Event::warning(text));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
