//! The handle through which packages are fetched and pushed, its settings and its progress events.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use pkg_document::Diagnostic;
use reqwest::Url;

use crate::oci::Server;
use crate::{Login, Result, Trust};

#[derive(Clone, Debug)]
pub struct Settings {
    pub cache: PathBuf,
    /// Docker's `config.json`; see [`crate::docker_config_path`]. Without it, only `logins` are known.
    pub docker_config: Option<PathBuf>,
    /// Logins by `host[:port]` or `http://host[:port]`, for every kind of source. They come before Docker's and Git's.
    pub logins: Vec<(String, Login)>,
    /// Lets a registry that is not on loopback speak HTTP without TLS.
    pub plain_http: bool,
    /// PEM files of authorities to trust beside the system's.
    pub ca_files: Vec<PathBuf>,
    /// The wait before the first retry. It doubles with each further one.
    pub retry_wait: Duration,
    /// Who must have signed what is pulled.
    pub trust: Trust,
    /// For Git over SSH, in place of the user's own keys.
    pub ssh: Option<SshIdentity>,
    /// Keeps this machine's files and credentials out of reach, for fetching on behalf of others.
    pub confined: bool,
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
            docker_config: None,
            logins: Vec::new(),
            plain_http: false,
            ca_files: Vec::new(),
            retry_wait: Duration::from_millis(250),
            trust: Trust::default(),
            ssh: None,
            confined: false,
        }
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
    Warning(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Download,
    Upload,
}

/// Creating one is cheap. Clones share connections and tokens.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    settings: Settings,
    on_event: Box<dyn Fn(Event) + Send + Sync>,
    /// For other hosts and for loopback, which no proxy can reach.
    pub(crate) http: Arc<[OnceLock<Result<reqwest::Client>>; 2]>,
    pub(crate) servers: Mutex<HashMap<String, Arc<Server>>>,
}

impl Client {
    pub fn new(settings: Settings, on_event: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let (http, servers) = Default::default();
        Self(Arc::new(Shared { settings, on_event: Box::new(on_event), http, servers }))
    }

    /// A client that shares this one's connections and authorities, and none of its logins and tokens.
    pub fn sibling(&self, settings: Settings, on_event: impl Fn(Event) + Send + Sync + 'static) -> Self {
        let (http, servers) = (self.0.http.clone(), Mutex::default());
        Self(Arc::new(Shared { settings, on_event: Box::new(on_event), http, servers }))
    }

    /// The login that the settings give for a URL's host. Without TLS it is sent only where that was asked for.
    pub(crate) fn given_login(&self, url: &Url) -> Option<&Login> {
        let host = url.authority().rsplit('@').next()?;
        let is_safe = url.scheme() != "http" || self.settings().plain_http || crate::location::is_loopback(url);
        let fits = |known: &str| known.strip_prefix("http://").or(is_safe.then_some(known)) == Some(host);
        self.settings().logins.iter().find(|(known, _)| fits(known)).map(|(_, login)| login)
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
        &self.0.settings
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.0.on_event)(event);
    }

    pub(crate) fn warn(&self, message: String) {
        self.emit(Event::Warning(message));
    }
}
