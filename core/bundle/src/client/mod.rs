//! The handle through which packages are fetched and pushed, its settings and its progress events.

mod deadline;
mod login_hosts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pkg_document::Diagnostic;
use reqwest::Url;
use reqwest::header::HeaderValue;

use self::deadline::Deadline;
pub use self::login_hosts::LoginHosts;
use crate::credentials::Scope;
use crate::{ClientCertificate, Login, Proxies, Result, TlsFiles, Trust};

#[derive(Clone, Debug)]
pub struct Settings {
    pub cache: PathBuf,
    /// The bytes that the cache is kept to.
    pub cache_limit: u64,
    /// Docker's `config.json`; see [`crate::docker_config_path`]. Without it, only `logins` are known.
    pub docker_config: Option<PathBuf>,
    /// Further files of that form, which are only read; see [`crate::other_auth_files`]. They count only beside
    /// `docker_config`.
    pub other_auth_files: Vec<PathBuf>,
    /// Logins by the keys of Docker's config, for every kind of source. They are used in place of Docker's and Git's.
    /// One is sent without TLS only if its key begins with `http://`, or where plain HTTP is allowed.
    pub logins: Vec<(String, Login)>,
    /// Lets a registry that is not on loopback speak HTTP without TLS.
    pub plain_http: bool,
    /// PEM files of authorities to trust beside the system's.
    pub ca_files: Vec<PathBuf>,
    /// For the servers that ask for one. A confined client shows none.
    pub client_certificate: Option<ClientCertificate>,
    pub proxies: Proxies,
    /// How long one operation may wait for servers and programs. The default is ten minutes, and more for large blobs.
    pub timeout: Option<Duration>,
    /// How long an operation waits before the first [`Event::Waiting`].
    pub report_after: Duration,
    /// The wait before the first retry. It doubles with each further one.
    pub retry_wait: Duration,
    /// Who must have signed what is pulled.
    pub trust: Trust,
    /// For Git over SSH, in place of the user's own keys.
    pub ssh: Option<SshIdentity>,
    /// Keeps this machine's files and credentials out of reach, for fetching on behalf of others. A confined
    /// client connects to no link-local or cloud metadata address.
    pub confined: bool,
    /// The only hosts that a confined client connects to, in the forms of `NO_PROXY`. If empty, it allows any.
    pub allowed_hosts: Vec<String>,
    /// If given, what lies on any other host is fetched by a confined client.
    pub login_hosts: Option<Arc<LoginHosts>>,
}

#[derive(Clone)]
pub struct SshIdentity {
    pub key: String,
    pub known_hosts: String,
}

impl std::fmt::Debug for SshIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SshIdentity(hidden)")
    }
}

impl Settings {
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            cache_limit: 1 << 30,
            docker_config: None,
            other_auth_files: Vec::new(),
            logins: Vec::new(),
            plain_http: false,
            ca_files: Vec::new(),
            client_certificate: None,
            proxies: Proxies::default(),
            timeout: None,
            report_after: Duration::from_secs(3),
            retry_wait: Duration::from_millis(250),
            trust: Trust::default(),
            ssh: None,
            confined: false,
            allowed_hosts: Vec::new(),
            login_hosts: None,
        }
    }

    /// The same, for fetching on behalf of others.
    pub fn confined(&self) -> Self {
        Self { confined: true, docker_config: None, ..self.clone() }
    }

    pub(crate) fn tls(&self) -> TlsFiles {
        let client_certificate = self.client_certificate.clone().filter(|_| !self.confined);
        TlsFiles { ca_files: self.ca_files.clone(), client_certificate }
    }

    /// The files in which to look for a registry's login, in order.
    pub(crate) fn auth_files(&self) -> Vec<&Path> {
        let Some(docker) = self.docker_config.as_ref().filter(|_| !self.confined) else { return Vec::new() };
        [docker].into_iter().chain(&self.other_auth_files).map(PathBuf::as_path).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A transfer starts with `done` at 0, again after a retry, and ends with `done` equal to `total`.
    Transfer {
        name: String,
        direction: Direction,
        done: u64,
        total: Option<u64>,
    },
    Retry {
        reason: String,
        wait: Duration,
    },
    /// The operation has taken `elapsed` so far, and now waits for a server or a program.
    Waiting {
        what: String,
        elapsed: Duration,
    },
    Warning(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Download,
    Upload,
}

/// Creating one is cheap. Clones share connections and tokens.
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<Shared>,
    /// See [`Client::with_deadline`].
    pub(crate) deadline: Option<Arc<Deadline>>,
}

type Pools = HashMap<PoolKey, reqwest::Client>;

/// What the connections of a pool were made with.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct PoolKey {
    pub(crate) tls: TlsFiles,
    pub(crate) proxy: Option<Url>,
    /// Whether their addresses were checked. A confined client must not take over a connection that was not.
    pub(crate) checks_addresses: bool,
}

/// A session with one registry.
pub(crate) struct Server {
    pub(crate) host: String,
    /// Ends in `/v2/`.
    pub(crate) base: Url,
    /// The login under test, in place of the stored ones.
    pub(crate) candidate: Option<Login>,
    /// By scope, which names the repository.
    pub(crate) authorizations: Mutex<HashMap<String, HeaderValue>>,
}

pub(crate) struct Shared {
    settings: Settings,
    on_event: Arc<dyn Fn(Event) + Send + Sync>,
    pub(crate) pools: Arc<Mutex<Pools>>,
    pub(crate) servers: Mutex<HashMap<String, Arc<Server>>>,
}

impl Client {
    pub fn new(settings: Settings, on_event: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let (pools, servers) = Default::default();
        Self { shared: Arc::new(Shared { settings, on_event: Arc::new(on_event), pools, servers }), deadline: None }
    }

    /// A client that shares this one's connections and deadline, and none of its logins and tokens.
    pub fn sibling(&self, settings: Settings, on_event: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let (pools, servers) = (self.shared.pools.clone(), Mutex::default());
        Self { shared: Arc::new(Shared { settings, on_event: Arc::new(on_event), pools, servers }), ..self.clone() }
    }

    /// The same, trusting further authorities. Its own client certificate comes before that of `tls`.
    pub(crate) fn with_tls(&self, tls: &TlsFiles) -> Self {
        if *tls == TlsFiles::default() {
            return self.clone();
        }
        let (mut settings, on_event) = (self.settings().clone(), self.shared.on_event.clone());
        settings.ca_files.extend(tls.ca_files.iter().cloned());
        settings.client_certificate = settings.client_certificate.or(tls.client_certificate.clone());
        self.sibling(settings, move |event| on_event(event))
    }

    /// The login that the settings give for a URL. Without TLS it is sent only where that was asked for.
    pub(crate) fn given_login(&self, url: &Url) -> Option<&Login> {
        let is_safe = url.scheme() != "http" || self.settings().plain_http || pkg_net::is_loopback(url);
        let logins = self.settings().logins.iter().filter(|(key, _)| is_safe || key.starts_with("http://"));
        let place = Scope::new(url.authority().rsplit('@').next()?, url.path());
        place.select(logins.map(|(key, login)| (key.as_str(), login))).first().map(|(_, login)| *login)
    }

    /// Must pass before a source is read from this machine's disk.
    pub fn check_disk_allowed(&self) -> Result<()> {
        if !self.settings().confined {
            return Ok(());
        }
        Err(Diagnostic::error("the controller reads no file of its own machine")
            .hint("name a package by its URL: oci://host/name@1, or git+https://host/repo//directory?ref=main"))
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.shared.on_event)(event);
    }

    pub(crate) fn warn(&self, message: String) {
        self.emit(Event::Warning(message));
    }
}
