//! How a chart repository is reached: its login and certificates, as `pkg repo add` or `helm repo add` stored them.

use std::path::{self, PathBuf};

use pkg_bundle::{ChartRepository, ClientCertificate, Login, TlsFiles};
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use serde::{Deserialize, Serialize};

use super::chart_url;
use crate::{Config, Event, Pkg};

/// It is stored in `repo-logins.json`: fields may be added, never renamed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Access {
    username: String,
    password: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pass_credentials: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ca_files: Vec<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cert_file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_file: Option<PathBuf>,
}

impl Access {
    /// What this run was given, over what was stored.
    pub(super) fn updated(mut self, config: &Config, login: Option<(&str, &str)>) -> Self {
        let absolute = |file: &PathBuf| path::absolute(file).unwrap_or_else(|_| file.clone());
        if let Some((username, password)) = login {
            // Leave to pass one login on is no leave to pass on the next.
            (self.username, self.password, self.pass_credentials) = (username.into(), password.into(), false);
        }
        self.pass_credentials |= config.pass_credentials;
        if !config.ca_files.is_empty() {
            self.ca_files = config.ca_files.iter().map(absolute).collect();
        }
        if let Some(cert_file) = &config.cert_file {
            (self.cert_file, self.key_file) = (Some(absolute(cert_file)), config.key_file.as_ref().map(absolute));
        }
        self
    }

    pub(super) fn open(self, url: &str) -> Result<ChartRepository, Diagnostic> {
        let has_login = !self.username.is_empty() || !self.password.is_empty();
        let login = has_login.then(|| Login::password(self.username, self.password));
        let client_certificate = client_certificate(self.cert_file, self.key_file);
        let repository = ChartRepository::new(url, login)?.passing_credentials(self.pass_credentials);
        Ok(repository.with_tls(TlsFiles { ca_files: self.ca_files, client_certificate }))
    }

    /// An entry of Helm's `repositories.yaml`.
    fn of_helm(entry: &Node) -> Self {
        let file = |key: &str| entry[key].as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
        Self {
            username: entry["username"].text().into(),
            password: entry["password"].text().into(),
            pass_credentials: entry["pass_credentials_all"].as_bool().unwrap_or_default(),
            ca_files: file("caFile").into_iter().collect(),
            cert_file: file("certFile"),
            key_file: file("keyFile"),
        }
    }
}

/// Without a file of its own, the key is in the certificate's.
pub(crate) fn client_certificate(cert_file: Option<PathBuf>, key_file: Option<PathBuf>) -> Option<ClientCertificate> {
    cert_file.map(|cert_file| ClientCertificate { key_file: key_file.unwrap_or(cert_file.clone()), cert_file })
}

impl Pkg {
    /// With what was given when it was added, to `pkg` or else to Helm.
    pub(crate) fn chart_repository(&self, url: &str) -> Result<ChartRepository, Diagnostic> {
        let url = chart_url(url)?;
        if self.is_confined() {
            return ChartRepository::new(&url, None);
        }
        let mut access = self.stored_access(&url)?;
        access.pass_credentials |= self.config.pass_credentials;
        access.open(&url)
    }

    pub(super) fn stored_access(&self, url: &str) -> Result<Access, Diagnostic> {
        let own = self.config.access_for(url)?;
        if own.as_ref().is_some_and(|own| !own.username.is_empty()) {
            return Ok(own.unwrap_or_default());
        }
        // Public repositories need no login, so a broken file of Helm's stops nothing.
        let helms = self.helms_access(url).unwrap_or_else(|error| {
            self.emit(Event::Warning(Diagnostic::warning(format!("going on without Helm's logins: {error}")).into()));
            Access::default()
        });
        Ok(match own {
            Some(own) => Access {
                username: helms.username,
                password: helms.password,
                pass_credentials: own.pass_credentials || helms.pass_credentials,
                ..own
            },
            None => helms,
        })
    }

    fn helms_access(&self, url: &str) -> Result<Access, Diagnostic> {
        let Some(path) = self.config.helm_repositories.as_ref().filter(|path| path.is_file()) else {
            return Ok(Access::default());
        };
        let (sources, name) = (Sources::new(), path.display().to_string());
        // The parser's own message may quote a password.
        let file =
            yaml::parse_one(&sources.add_bytes(name.as_str(), &FileSet::read_file(path)?)?).map_err(|error| {
                let line = sources.locate(error.origin()).map_or(1, |at| at.line);
                Diagnostic::error(format!("{name}:{line} is not valid YAML"))
            })?;
        let is_it = |entry: &&Node| chart_url(entry["url"].text()).is_ok_and(|its| its == url);
        let mut entries = file["repositories"].items().iter().filter(is_it).map(Access::of_helm);
        Ok(entries.find(|access| *access != Access::default()).unwrap_or_default())
    }
}
