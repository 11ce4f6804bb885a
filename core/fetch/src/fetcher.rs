//! What fetching needs: the user's settings, a client, and a way to read the cluster.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use pkg_bundle::{Client, Reference, Registry, Repository};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_report::{Event, Events};
use pkg_resource::ObjectId;
use pkg_sops::Keys;
use pkg_worker::Renderer;

/// What the user's configuration says of packages, apart from how servers are reached.
#[derive(Clone)]
pub struct Settings {
    pub registry: Option<String>,
    pub config_file: PathBuf,
    pub data_directory: PathBuf,
    pub helm_repositories: Option<PathBuf>,
    pub pass_credentials: bool,
    pub allow_outside_files: bool,
    pub allow_kcl: bool,
    pub kcl_timeout: Option<Duration>,
    /// The keys for files that SOPS encrypted.
    pub keys: Keys,
    /// The user's name and password for a chart repository, in place of those that are stored.
    pub chart_login: Option<(String, String)>,
}

/// All that fetching and rendering may learn of a cluster. It connects only when it is asked something.
pub trait ClusterReader: Send + Sync {
    /// The namespace of releases. It needs no connection.
    fn namespace(&self) -> String;

    fn version(&self) -> BoxFuture<'_, Result<String, Diagnostic>>;

    /// One object, or without a name all of the kind as a `List`. `None` if it or its kind does not exist.
    fn read<'a>(&'a self, api_version: &'a str, id: &'a ObjectId) -> BoxFuture<'a, Result<Option<Node>, Diagnostic>>;
}

#[derive(Clone)]
pub struct Fetcher {
    pub settings: Arc<Settings>,
    pub client: Client,
    pub cluster: Arc<dyn ClusterReader>,
    pub events: Events,
    pub renderer: Renderer,
}

impl Fetcher {
    pub fn new(
        settings: Settings,
        client: pkg_bundle::Settings,
        cluster: Arc<dyn ClusterReader>,
        events: Events,
    ) -> Self {
        let client = Client::new(client, relay(events.clone()));
        Self { settings: settings.into(), client, cluster, events, renderer: Renderer::default() }
    }

    /// The same, with other logins or rules.
    pub fn with_client(&self, settings: pkg_bundle::Settings) -> Self {
        Self { client: self.client.sibling(settings, relay(self.events.clone())), ..self.clone() }
    }

    /// The same, with one deadline for all that it fetches from now on.
    pub(crate) fn with_deadline(&self) -> Self {
        Self { client: self.client.with_deadline(), ..self.clone() }
    }

    /// The same, for a request that someone else wrote: it cannot reach this machine's files and credentials.
    pub fn confined(&self) -> Self {
        self.with_client(self.client.settings().confined())
    }

    pub fn is_confined(&self) -> bool {
        self.client.settings().confined
    }

    /// Someone else's request gets none of this machine's keys.
    pub fn keys(&self) -> Keys {
        if self.is_confined() { Keys::default() } else { self.settings.keys.clone() }
    }

    pub fn emit(&self, event: Event) {
        (self.events)(event);
    }

    pub fn warn(&self, warnings: &[Diagnostic], sources: &Sources) {
        warnings.iter().for_each(|warning| self.emit(Event::Warning(warning.report(sources))));
    }

    pub fn default_registry(&self) -> Result<Registry, Diagnostic> {
        let built_in = || Ok(Registry::Directory(self.settings.data_directory.join("registry")));
        self.settings.registry.as_deref().map_or_else(built_in, Registry::parse)
    }

    /// The OCI repository that a reference names.
    pub fn repository(&self, reference: &Reference) -> Result<Repository, Diagnostic> {
        match reference {
            Reference::Name { name, .. } => self.default_registry()?.repository(name),
            Reference::Oci { repository, .. } => Ok(repository.clone()),
            _ => Err(Diagnostic::error(format!("`{reference}` is not in a registry, so it has no versions"))),
        }
    }
}

fn relay(events: Events) -> impl Fn(pkg_bundle::Event) + Send + Sync + 'static {
    move |event| {
        events(match event {
            pkg_bundle::Event::Transfer { name, done, total, .. } => Event::Transfer { name, done, total },
            pkg_bundle::Event::Retry { reason, wait } => Event::warning(format!("{reason}; trying again in {wait:?}")),
            pkg_bundle::Event::Waiting { what, elapsed } => {
                Event::SlowSource { source: what, seconds: elapsed.as_secs() }
            }
            pkg_bundle::Event::Warning(text) => Event::warning(text),
        })
    }
}
