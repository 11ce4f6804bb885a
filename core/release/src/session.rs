//! The way to a cluster: a [`Connector`] until an operation needs it, and a [`Session`] from then on.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use futures::FutureExt;
use futures::future::BoxFuture;
use pkg_deploy::{Cluster, Connection};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_fetch::{ClusterReader, Fetcher};
use pkg_plan::ReleaseId;
use pkg_report::{Event, Events};
use pkg_resource::ObjectId;
use pkg_spec::is_name;
use tokio::sync::{OnceCell, Semaphore};

use crate::Config;

/// Clones share connections.
#[derive(Clone)]
pub struct Connector {
    pub fetcher: Fetcher,
    cluster: LazyCluster,
    /// If present, the only sources that a release's record may name.
    known_sources: Option<Arc<BTreeSet<String>>>,
}

#[derive(Clone)]
struct LazyCluster {
    connection: Connection,
    /// The namespace that the user gave.
    namespace: Option<String>,
    events: Events,
    connected: Arc<OnceCell<Cluster>>,
}

#[derive(Clone)]
pub struct Session {
    pub cluster: Cluster,
    pub fetcher: Fetcher,
    /// The namespace that the user gave.
    pub given_namespace: Option<String>,
    /// Whether the user has named the kubeconfig's context.
    pub is_context_given: bool,
    /// If present, a release whose record names another source is refused.
    pub(crate) known_sources: Option<Arc<BTreeSet<String>>>,
    /// The cluster's version, which all the releases of one operation share.
    pub(crate) version: Arc<OnceCell<String>>,
    /// Keeps the releases of one operation from rendering more at once than there are cores.
    pub(crate) render_slots: Arc<Semaphore>,
}

impl Connector {
    pub fn new(config: &Config, events: Events) -> Self {
        let Config { kubeconfig, context, cluster: overrides, namespace, .. } = config.clone();
        let connection = Connection { kubeconfig, context, overrides };
        let cluster = LazyCluster { connection, namespace, events: events.clone(), connected: Arc::default() };
        let fetcher =
            Fetcher::new(config.fetch_settings(), config.client_settings(), Arc::new(cluster.clone()), events);
        Self { fetcher, cluster, known_sources: None }
    }

    #[boxed]
    pub async fn session(&self) -> Result<Session, Diagnostic> {
        let (cluster, given_namespace) = (self.cluster.get().await?.clone(), self.cluster.namespace.clone());
        let (version, render_slots) = (Arc::default(), Semaphore::new(pkg_worker::cores()).into());
        let is_context_given = self.cluster.connection.context.is_some();
        let (fetcher, known_sources) = (self.fetcher.clone(), self.known_sources.clone());
        Ok(Session { cluster, fetcher, given_namespace, is_context_given, known_sources, version, render_slots })
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        self.with(LazyCluster { namespace: Some(namespace.to_owned()), ..self.cluster.clone() })
    }

    /// The same, with events of its own and its own knowledge of which values are secret.
    #[boxed]
    pub async fn apart(&self, events: Events) -> Result<Self, Diagnostic> {
        let parent = self.cluster.events.clone();
        let events: Events =
            Arc::new(move |event| if matches!(event, Event::Request { .. }) { parent(event) } else { events(event) });
        let connected = Arc::new(self.cluster.get().await?.apart(events.clone()).into());
        Ok(self.with(LazyCluster { events, connected, ..self.cluster.clone() }))
    }

    /// A session with the rights of a service account, and with nothing of this machine's. Sessions with the same `uid`
    /// share a cache, so an account that is made anew gets nothing of an earlier one of its name.
    #[boxed]
    pub async fn acting_as(
        &self,
        namespace: &str,
        (account, uid): (&str, &str),
        events: Events,
    ) -> Result<Session, Diagnostic> {
        if !is_name(account) {
            return Err(Diagnostic::error(format!("{account:?} is not a service account's name")));
        }
        let connected = Arc::new(self.cluster.get().await?.acting_as(namespace, account, events.clone())?.into());
        let mut session =
            self.with(LazyCluster { events, connected, ..self.in_namespace(namespace).cluster }).session().await?;
        // What is cached is found by its digest alone, so a shared cache would hand out private packages.
        let (cache, confined) =
            (self.tenants_cache().join(namespace).join(account).join(uid), session.fetcher.confined());
        session.fetcher = confined.with_client(pkg_bundle::Settings { cache, ..confined.client.settings().clone() });
        Ok(session)
    }

    /// The same, for records that others may have written. It fetches only from `sources`, and has none of the user's
    /// keys: an encrypted file can name a key service of its own, or be someone else's ciphertext.
    pub fn only_from(&self, sources: BTreeSet<String>) -> Self {
        let settings = pkg_fetch::Settings { keys: Default::default(), ..(*self.fetcher.settings).clone() };
        let fetcher = Fetcher { settings: settings.into(), ..self.fetcher.clone() };
        Self { fetcher, known_sources: Some(sources.into()), ..self.clone() }
    }

    pub fn tenants_cache(&self) -> std::path::PathBuf {
        self.fetcher.client.settings().cache.join("tenants")
    }

    fn with(&self, cluster: LazyCluster) -> Self {
        let (reader, events) = (Arc::new(cluster.clone()), cluster.events.clone());
        Self { fetcher: Fetcher { cluster: reader, events, ..self.fetcher.clone() }, cluster, ..self.clone() }
    }
}

impl LazyCluster {
    async fn get(&self) -> Result<&Cluster, Diagnostic> {
        self.connected.get_or_try_init(|| Cluster::connect(self.connection.clone(), self.events.clone())).await
    }
}

impl ClusterReader for LazyCluster {
    fn namespace(&self) -> String {
        let connected = || self.connected.get().map(|cluster| cluster.namespace().to_owned());
        self.namespace.clone().or_else(connected).or_else(|| self.connection.namespace()).unwrap_or("default".into())
    }

    fn version(&self) -> BoxFuture<'_, Result<String, Diagnostic>> {
        async { self.get().await?.version().await }.boxed()
    }

    fn read<'a>(&'a self, api_version: &'a str, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Node>, Diagnostic>> {
        // These two kinds need no discovery.
        Box::pin(async move {
            match (api_version, id.kind.as_str()) {
                ("v1", "Secret") => self.get().await?.secret(&id.namespace, &id.name).await,
                ("v1", "ConfigMap") => self.get().await?.config_map(&id.namespace, &id.name).await,
                _ => self.get().await?.lookup(api_version, id).await,
            }
        })
    }
}

impl Session {
    pub fn namespace(&self) -> &str {
        self.given_namespace.as_deref().unwrap_or(self.cluster.namespace())
    }

    /// A session for one release of many: in its namespace, with its own events and its own knowledge of what is secret.
    pub fn for_release(&self, release: &ReleaseId, events: Events) -> Self {
        let (cluster, given_namespace) = (self.cluster.apart(events.clone()), Some(release.namespace.clone()));
        let reader = LazyCluster {
            connection: Connection::default(),
            namespace: given_namespace.clone(),
            events: events.clone(),
            connected: Arc::new(cluster.clone().into()),
        };
        let fetcher = Fetcher { cluster: Arc::new(reader), events, ..self.fetcher.clone() };
        Self { cluster, fetcher, given_namespace, ..self.clone() }
    }

    #[boxed]
    pub async fn version(&self) -> Result<String, Diagnostic> {
        self.version.get_or_try_init(|| self.cluster.version()).await.cloned()
    }

    /// The namespace to list, which is empty for all.
    pub(crate) fn scope(&self, all_namespaces: bool) -> &str {
        if all_namespaces { "" } else { self.namespace() }
    }

    pub(crate) fn release_id(&self, name: &str) -> Result<ReleaseId, Diagnostic> {
        ReleaseId::new(name, self.namespace())
    }

    pub(crate) fn warn(&self, warnings: &[Diagnostic], sources: &Sources) {
        self.fetcher.warn(warnings, sources);
    }
}
