//! The handle on which all operations hang.

use std::sync::Arc;

use pkg_bundle::Registry;
use pkg_deploy::{Cluster, Connection};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::ReleaseId;
use tokio::sync::{OnceCell, oneshot};

use crate::{Config, Event, event};

/// Templates recurse. Their limits on depth are set for a stack of this size, all of which counts against a
/// cap on memory. Frames are several times larger without optimisation.
const RENDER_STACK: usize = if cfg!(debug_assertions) { 128 << 20 } else { 64 << 20 };

/// Runs operations with one configuration. It connects to nothing until an operation needs it. Clones share
/// connections.
#[derive(Clone)]
pub struct Pkg {
    pub(crate) config: Arc<Config>,
    pub(crate) client: pkg_bundle::Client,
    events: Arc<dyn Fn(Event) + Send + Sync>,
    cluster: Arc<OnceCell<Cluster>>,
}

impl Pkg {
    /// `events` hears of progress and warnings. It may be called from any thread, and should return quickly.
    pub fn new(config: Config, events: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let events: Arc<dyn Fn(Event) + Send + Sync> = Arc::new(events);
        let settings = config.fetch_settings();
        let forward = events.clone();
        let client = pkg_bundle::Client::new(settings, move |event| forward(event::of_bundle(event)));
        Self { config: Arc::new(config), client, events, cluster: Arc::default() }
    }

    /// The configuration that it was made with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The same, for releases in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            config: Arc::new(Config { namespace: Some(namespace.to_owned()), ..(*self.config).clone() }),
            ..self.clone()
        }
    }

    /// The same, fetching with other logins or rules.
    pub(crate) fn fetching_with(&self, settings: pkg_bundle::Settings) -> Self {
        let forward = self.events.clone();
        Self { client: self.client.sibling(settings, move |event| forward(event::of_bundle(event))), ..self.clone() }
    }

    /// The same, for a request that someone else wrote: it cannot reach this machine's files and credentials.
    pub(crate) fn confined(&self) -> Self {
        self.fetching_with(pkg_bundle::Settings {
            confined: true,
            docker_config: None,
            ..self.client.settings().clone()
        })
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.client.settings().confined
    }

    /// Confined, and with the rights of a service account.
    pub(crate) async fn acting_as(
        &self,
        namespace: &str,
        account: &str,
        events: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self, Diagnostic> {
        if !account.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
            || !account.starts_with(char::is_alphanumeric)
        {
            return Err(Diagnostic::error(format!("{account:?} is not a service account's name")));
        }
        let events: Arc<dyn Fn(Event) + Send + Sync> = Arc::new(events);
        let forward = events.clone();
        let cluster = self.cluster().await?.acting_as(
            namespace,
            account,
            Arc::new(move |event| forward(event::of_deploy(event))),
        )?;
        let pkg = Self { events, cluster: Arc::new(cluster.into()), ..self.in_namespace(namespace) }.confined();
        // What is cached is found by its digest alone, so a shared cache would hand out private packages.
        let cache = self.tenants_cache().join(namespace).join(account);
        Ok(pkg.fetching_with(pkg_bundle::Settings { cache, ..pkg.client.settings().clone() }))
    }

    pub(crate) fn tenants_cache(&self) -> std::path::PathBuf {
        self.config.cache_directory.join("tenants")
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.events)(event);
    }

    pub(crate) fn warn(&self, warnings: &[Diagnostic], sources: &Sources) {
        warnings.iter().for_each(|warning| self.emit(Event::Warning(warning.report(sources))));
    }

    /// The same, for work on one release while others are worked on. Clones will not do, since they share which values
    /// are secret: those of the release that was last looked at. Its events go to `events`, except for those of
    /// requests and of registries.
    pub async fn apart(&self, events: impl Fn(Event) + Send + Sync + 'static) -> crate::error::Result<Self> {
        let parent = self.events.clone();
        let events: Arc<dyn Fn(Event) + Send + Sync> =
            Arc::new(move |event| if matches!(event, Event::Request { .. }) { parent(event) } else { events(event) });
        let forward = events.clone();
        let cluster = self.cluster().await?.apart(Arc::new(move |event| forward(event::of_deploy(event))));
        Ok(Self { events, cluster: Arc::new(cluster.into()), ..self.clone() })
    }

    fn connection(&self) -> Connection {
        let Config { kubeconfig, context, cluster, .. } = &*self.config;
        Connection { kubeconfig: kubeconfig.clone(), context: context.clone(), overrides: cluster.clone() }
    }

    pub(crate) async fn cluster(&self) -> Result<&Cluster, Diagnostic> {
        let forward = self.events.clone();
        let connect = || Cluster::connect(self.connection(), Arc::new(move |event| forward(event::of_deploy(event))));
        self.cluster.get_or_try_init(connect).await
    }

    /// The namespace of releases. It needs no cluster.
    pub async fn namespace(&self) -> String {
        match (&self.config.namespace, self.cluster.get()) {
            (Some(namespace), _) => namespace.clone(),
            (None, Some(cluster)) => cluster.namespace().to_owned(),
            (None, None) => self.connection().namespace().unwrap_or_else(|| "default".into()),
        }
    }

    pub(crate) async fn release_id(&self, name: &str) -> Result<ReleaseId, Diagnostic> {
        ReleaseId::new(name, &self.namespace().await)
    }

    pub(crate) fn default_registry(&self) -> Result<Registry, Diagnostic> {
        match &self.config.registry {
            Some(text) => Registry::parse(text),
            None => Ok(Registry::Directory(self.config.data_directory.join("registry"))),
        }
    }
}

/// Runs pure work that may take long or recurse deeply on a thread of its own.
pub(crate) async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::Builder::new().name("render".into()).stack_size(RENDER_STACK);
    thread
        .spawn(move || {
            pkg_document::free_after(|| _ = sender.send(pkg_document::Budget::new().enter(work)));
        })
        .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
    receiver
        .await
        .unwrap_or_else(|_| Err(Diagnostic::error("rendering failed on a fault in pkg itself; please report it")))
}
