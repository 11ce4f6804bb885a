//! Chooses the cluster, the user and the namespace, by the rules of client-go, which kubectl and Helm use.
//!
//! This module reads kubeconfigs and nothing that they refer to. It runs no plugin.

mod entries;
mod files;
mod pod;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use pkg_document::Diagnostic;
use url::Url;

pub(super) use entries::{AuthProvider, Exec, Interactive, Material, Server, User};
use files::Kubeconfig;
pub(super) use files::update_auth_provider;
use pod::Pod;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Which cluster to talk to. What is not given is found as kubectl finds it.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub overrides: ClusterOverrides,
}

/// Settings that take the place of the kubeconfig's, as kubectl's flags of the same names do.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ClusterOverrides {
    /// The name of a cluster in the kubeconfig, in place of the context's.
    pub cluster: Option<String>,
    /// The name of a user in the kubeconfig, in place of the context's.
    pub user: Option<String>,
    /// The API server's URL.
    pub server: Option<String>,
    /// A PEM file of the authorities that the server's certificate may come from.
    pub certificate_authority: Option<PathBuf>,
    /// The name that the server's certificate must have, if that is not the host in its URL.
    pub tls_server_name: Option<String>,
    /// Accepts any certificate from the server.
    pub insecure_skip_tls_verify: bool,
    /// A bearer token.
    pub token: Option<String>,
    /// A PEM file with the client's certificate.
    pub client_certificate: Option<PathBuf>,
    /// A PEM file with that certificate's key.
    pub client_key: Option<PathBuf>,
    /// The user to impersonate.
    pub as_user: Option<String>,
    /// That user's UID.
    pub as_uid: Option<String>,
    /// That user's groups.
    pub as_groups: Vec<String>,
    /// How long one request may take, with its retries. The default is 90 seconds.
    pub request_timeout: Option<Duration>,
    /// How long a credential plugin may run where there is no terminal. It gets no more than a `request_timeout` that
    /// is given, and no more than five minutes.
    pub plugin_timeout: Option<Duration>,
}

impl fmt::Debug for ClusterOverrides {
    /// The token is secret, and the server's URL may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ClusterOverrides");
        fields.field("cluster", &self.cluster).field("user", &self.user).field("as_user", &self.as_user);
        fields.finish_non_exhaustive()
    }
}

/// The settings of one connection.
#[derive(Clone)]
pub(super) struct Config {
    /// The kubeconfig's context, if one is in use.
    pub(super) context: Option<String>,
    /// The server's URL, without a user or a query. Its path is a prefix for every request, as behind Rancher.
    pub(super) url: Url,
    /// The server's URL as messages and saved plans spell it.
    pub(super) address: String,
    pub(super) server: Server,
    pub(super) user: User,
    pub(super) namespace: String,
    pub(super) warning: Option<String>,
}

impl Connection {
    /// The context's namespace, if there is a context to ask.
    pub fn namespace(&self) -> Option<String> {
        self.config().ok().map(|config| config.namespace)
    }

    pub(super) fn config(&self) -> Result<Config> {
        self.config_in(std::env::var_os("KUBECONFIG"), Pod::detect())
    }

    fn config_in(&self, listed: Option<OsString>, pod: Option<Pod>) -> Result<Config> {
        let kubeconfig = Kubeconfig::load(self.kubeconfig.as_deref(), listed)?;
        let overrides = &self.overrides;
        let name = given(&self.context).or(Some(kubeconfig.current_context.clone()).filter(|name| !name.is_empty()));
        let context = name.as_deref().map(|name| kubeconfig.context(name)).transpose()?.unwrap_or_default();

        let cluster = given(&overrides.cluster).unwrap_or(context.cluster);
        let mut server = match kubeconfig.cluster(&cluster) {
            Ok(server) => server,
            // client-go would go on to a default server, or to the Pod's own. That cannot be what the context means.
            Err(error) if !cluster.is_empty() && given(&overrides.server).is_none() => return Err(error),
            Err(_) => Server::default(),
        };
        let mut user = match given(&overrides.user) {
            Some(name) => kubeconfig.user(&name)?,
            None => kubeconfig.user(&context.user).unwrap_or_default(),
        };

        let mut warning = None;
        if server.url.is_empty() && given(&overrides.server).is_none() {
            let default_server = std::env::var("KUBERNETES_MASTER").ok().filter(|url| !url.is_empty());
            match (&pod, default_server) {
                _ if !cluster.is_empty() => {
                    return Err(Diagnostic::error(format!("the kubeconfig's cluster `{cluster}` has no `server`")));
                }
                (Some(pod), _) => {
                    (server, user) = (pod.server(), pod.user());
                    let reason = kubeconfig.why_no_cluster();
                    warning = kubeconfig.is_asked_for().then(|| format!("{reason}, so this Pod's own cluster is used"));
                }
                (None, Some(url)) => server.url = url,
                (None, None) => {
                    let error = format!("cannot tell which cluster to use: {}", kubeconfig.why_no_cluster());
                    return Err(Diagnostic::error(error)
                        .hint("set KUBECONFIG, or pass --kubeconfig and --context; `pkg render` needs no cluster"));
                }
            }
        }
        overrides.apply(&mut server, &mut user);
        let (url, address) = parse_server(&server.url, &mut user)?;
        let namespace = Some(context.namespace).filter(|namespace| !namespace.is_empty());
        let namespace = namespace.or_else(|| pod?.namespace()).unwrap_or_else(|| "default".to_owned());
        Ok(Config { context: name, url, address, server, user, namespace, warning })
    }
}

/// An empty flag or variable counts as none.
fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.is_empty())
}

impl ClusterOverrides {
    fn apply(&self, server: &mut Server, user: &mut User) {
        let file = |path: &Option<PathBuf>| path.clone().filter(|it| !it.as_os_str().is_empty()).map(Material::of_file);
        if let Some(url) = given(&self.server) {
            // The kubeconfig's TLS server name does not apply to another server.
            (server.url, server.tls_server_name) = (url, String::new());
        }
        server.tls_server_name = given(&self.tls_server_name).unwrap_or(std::mem::take(&mut server.tls_server_name));
        if self.insecure_skip_tls_verify || file(&self.certificate_authority).is_some() {
            server.insecure = self.insecure_skip_tls_verify;
            server.authority = file(&self.certificate_authority).unwrap_or_default();
        }
        if let Some(token) = given(&self.token) {
            (user.token, user.token_file) = (token, None);
            (user.username, user.password) = Default::default();
        }
        user.certificate = file(&self.client_certificate).unwrap_or(std::mem::take(&mut user.certificate));
        user.key = file(&self.client_key).unwrap_or(std::mem::take(&mut user.key));
        user.as_user = given(&self.as_user).unwrap_or(std::mem::take(&mut user.as_user));
        user.as_uid = given(&self.as_uid).unwrap_or(std::mem::take(&mut user.as_uid));
        if !self.as_groups.is_empty() {
            user.as_groups.clone_from(&self.as_groups);
        }
    }
}

/// Reads a server's URL. A login in it becomes the user's, unless the user has a token or a login already.
fn parse_server(text: &str, user: &mut User) -> Result<(Url, String)> {
    let invalid = || {
        Diagnostic::error("the cluster's server is not a valid URL")
            .hint("write it as https://HOST or https://HOST:PORT")
    };
    // client-go takes a bare `host:port` for plain HTTP.
    let text = if text.contains("://") { text.trim().to_owned() } else { format!("http://{}", text.trim()) };
    let mut url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(invalid)?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login && user.token.is_empty() && user.token_file.is_none() && user.username.is_empty() {
        let decode = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        (user.username, user.password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    }
    let is_plain = !has_login && url.query().is_none();
    url.set_username("").and_then(|()| url.set_password(None)).map_err(|()| invalid())?;
    url.set_query(None);
    url.set_fragment(None);
    // A `Url` drops a default port, and a saved plan compares the address as it was written.
    let written = text.parse::<Uri>().ok().filter(|_| is_plain);
    let address = written.map_or_else(|| url.to_string(), |uri| uri.to_string());
    Ok((url, address))
}
