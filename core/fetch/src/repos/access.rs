//! How a chart repository is reached: its login and certificates, as `pkg repo add` or `helm repo add` stored them.

use std::path::{self, PathBuf};

use percent_encoding::percent_decode_str;
use pkg_bundle::{ChartRepository, ClientCertificate, Login, TlsFiles};
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_report::Event;
use pkg_spec::{ChartUrl, with_query};
use serde::{Deserialize, Serialize};

use crate::Fetcher;
use crate::repos::resolve::added_sources;
use crate::repos::store::access_for;

/// It is stored in `repo-logins.json`: fields may be added, never renamed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Access {
    username: String,
    password: String,
    /// Of the repository's URL, where it may hold an access key.
    #[serde(skip_serializing_if = "String::is_empty")]
    query: String,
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
    pub(crate) fn updated(mut self, fetcher: &Fetcher, login: Option<(&str, &str)>) -> Self {
        let config = fetcher.client.settings();
        let absolute = |file: &PathBuf| path::absolute(file).unwrap_or_else(|_| file.clone());
        if let Some((username, password)) = login {
            // A new login does not inherit the permission to be sent to other hosts.
            (self.username, self.password, self.pass_credentials) = (username.into(), password.into(), false);
        }
        self.pass_credentials |= fetcher.settings.pass_credentials;
        if !config.ca_files.is_empty() {
            self.ca_files = config.ca_files.iter().map(absolute).collect();
        }
        if let Some(ClientCertificate { cert_file, key_file }) = &config.client_certificate {
            (self.cert_file, self.key_file) = (Some(absolute(cert_file)), Some(absolute(key_file)));
        }
        self
    }

    /// With the login and the query of a URL, where it has them.
    pub(crate) fn with_url(mut self, url: &ChartUrl) -> Self {
        if !url.userinfo.is_empty() {
            let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let (username, password) = url.userinfo.split_once(':').unwrap_or((&url.userinfo, ""));
            (self.username, self.password, self.pass_credentials) = (decode(username), decode(password), false);
        }
        self.with_query(&url.query)
    }

    pub(crate) fn with_query(self, query: &str) -> Self {
        if query.is_empty() { self } else { Self { query: query.into(), ..self } }
    }

    pub(crate) fn open(self, url: &str) -> Result<ChartRepository, Diagnostic> {
        let url = &with_query(url, &self.query);
        let has_login = !self.username.is_empty() || !self.password.is_empty();
        let login = has_login.then(|| Login::password(self.username, self.password));
        let client_certificate = ClientCertificate::of(self.cert_file, self.key_file);
        let repository = ChartRepository::new(url, login)?.passing_credentials(self.pass_credentials);
        Ok(repository.with_tls(TlsFiles { ca_files: self.ca_files, client_certificate }))
    }

    /// An entry of Helm's `repositories.yaml`, with its plain URL. Its own login comes before the one in its URL.
    fn of_helm(entry: &Node) -> Option<(String, Self)> {
        let url = ChartUrl::parse(entry["url"].text()).ok()?;
        let mut access = Self::default().with_url(&url);
        if !entry["username"].text().is_empty() || url.userinfo.is_empty() {
            (access.username, access.password) = (entry["username"].text().into(), entry["password"].text().into());
        }
        let file = |key: &str| entry[key].as_str().filter(|path| !path.is_empty()).map(PathBuf::from);
        let access = Self {
            pass_credentials: entry["pass_credentials_all"].as_bool().unwrap_or_default(),
            ca_files: file("caFile").into_iter().collect(),
            cert_file: file("certFile"),
            key_file: file("keyFile"),
            ..access
        };
        Some((url.plain, access))
    }
}

/// With what its URL holds, and what was given when it was added, to `pkg` or else to Helm.
pub(crate) fn chart_repository(fetcher: &Fetcher, url: &str) -> Result<ChartRepository, Diagnostic> {
    let url = ChartUrl::parse(url)?;
    if fetcher.is_confined() {
        return Access::default().with_url(&url).open(&url.plain);
    }
    let mut access = stored_access(fetcher, &url.plain, &url.query)?.with_url(&url);
    if let Some((username, password)) = &fetcher.settings.chart_login {
        access = access.updated(fetcher, Some((username, password)));
    }
    open_charts(fetcher, &url.plain, access)
}

/// The repository that Helm has under this name, unless `pkg` has a source of that name.
pub(crate) fn helms_repository(fetcher: &Fetcher, name: &str) -> Result<Option<ChartRepository>, Diagnostic> {
    if fetcher.is_confined() || added_sources(fetcher)?.iter().any(|repo| repo.name == name) {
        return Ok(None);
    }
    let entry = helms_entries(fetcher).into_iter().find(|entry| entry["name"].text() == name);
    entry.as_ref().and_then(Access::of_helm).map(|(url, access)| open_charts(fetcher, &url, access)).transpose()
}

fn open_charts(fetcher: &Fetcher, url: &str, mut access: Access) -> Result<ChartRepository, Diagnostic> {
    if !fetcher.client.may_log_in_to(url) {
        access = Access::default();
    }
    access.pass_credentials |= fetcher.settings.pass_credentials;
    access.open(url)
}

/// `url` is plain. Of Helm's entries for it, one with this `query` comes first.
pub(crate) fn stored_access(fetcher: &Fetcher, url: &str, query: &str) -> Result<Access, Diagnostic> {
    let own = access_for(&fetcher.settings, url)?;
    if own.as_ref().is_some_and(|own| !own.username.is_empty()) {
        return Ok(own.unwrap_or_default());
    }
    let entries = helms_entries(fetcher);
    let found = entries.iter().filter_map(Access::of_helm).filter(|(its, it)| its == url && *it != Access::default());
    let helms = found.map(|(_, access)| access).min_by_key(|access| access.query != query).unwrap_or_default();
    Ok(match own {
        Some(own) => Access {
            username: helms.username,
            password: helms.password,
            query: if own.query.is_empty() { helms.query } else { own.query },
            pass_credentials: own.pass_credentials || helms.pass_credentials,
            ..own
        },
        None => helms,
    })
}

/// Public repositories need no login, so a broken file of Helm's stops nothing.
fn helms_entries(fetcher: &Fetcher) -> Vec<Node> {
    let Some(path) = fetcher.settings.helm_repositories.as_ref().filter(|path| path.is_file()) else {
        return Vec::new();
    };
    let (sources, name) = (Sources::new(), path.display().to_string());
    let read = || {
        // The parser's own message may quote a password.
        yaml::parse_one(&sources.add_bytes(name.as_str(), &FileSet::read_file(path)?)?).map_err(|error| {
            let line = sources.locate(error.origin()).map_or(1, |at| at.line);
            Diagnostic::error(format!("{name}:{line} is not valid YAML"))
        })
    };
    read().map(|file| file["repositories"].items().to_vec()).unwrap_or_else(|error| {
        fetcher.emit(Event::Warning(Diagnostic::warning(format!("going on without Helm's logins: {error}")).into()));
        Vec::new()
    })
}
