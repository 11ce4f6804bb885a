//! Turns a kubeconfig's user into credentials: a header, a client certificate, or both.

mod exec;
mod impersonation;
mod oidc;

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http::HeaderValue;
use pkg_document::{Diagnostic, FileSet};
use pkg_net::Identity;

pub(super) use impersonation::{IMPERSONATE_USER, impersonation_headers};

use super::config::{Config, User};
use crate::Events;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How soon a file is read again. The kubelet replaces a Pod's token well before it expires.
const FILE_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Credentials {
    pub(super) authorization: Option<HeaderValue>,
    pub(super) identity: Option<Identity>,
    /// When to get them anew, even if the server still accepts them.
    pub(super) expires: Option<SystemTime>,
}

/// Reads the user's files, runs their plugin, or renews their OIDC token.
pub(super) async fn credentials(
    config: &Config,
    plugin_timeout: Option<Duration>,
    events: &Events,
) -> Result<Credentials> {
    let user = &config.user;
    check(user)?;
    // client-go sends no credentials without TLS. On loopback nobody can listen in, and a local proxy may need them.
    if config.url.scheme() != "https" && !(pkg_net::is_loopback(&config.url) && config.server.proxy_url.is_empty()) {
        return Ok(Credentials::default());
    }
    let (authorization, identity) = (stated_authorization(user)?, stated_identity(user)?);
    let has_files = user.token_file.is_some() || user.certificate.file.is_some();
    let stated = Credentials { authorization, identity, expires: has_files.then(|| SystemTime::now() + FILE_LIFETIME) };
    match (&user.exec, &user.auth_provider) {
        _ if stated.authorization.is_some() => Ok(stated),
        (Some(plugin), _) if stated.identity.is_none() => exec::run(plugin, config, plugin_timeout, events).await,
        (_, Some(provider)) if provider.name == "oidc" => {
            let (token, expires) = oidc::id_token(provider, events).await?;
            Ok(Credentials { authorization: Some(bearer(&token)?), expires: Some(expires), ..stated })
        }
        (_, Some(provider)) => {
            let error = Diagnostic::error(format!("the auth provider `{}` is not supported", provider.name));
            Err(error.hint(match provider.name.as_str() {
                "gcp" => "kubectl has dropped it too; use the credential plugin gke-gcloud-auth-plugin",
                "azure" => "kubectl has dropped it too; use the credential plugin kubelogin",
                _ => "use `oidc`, or a credential plugin under `exec`",
            }))
        }
        _ => Ok(stated),
    }
}

/// Refuses the combinations that client-go refuses.
fn check(user: &User) -> Result<()> {
    let has_login = !user.username.is_empty() || !user.password.is_empty();
    let (first, second) = match () {
        () if has_login && (!user.token.is_empty() || user.token_file.is_some()) => {
            ("a token", "a username or password")
        }
        () if user.exec.is_some() && user.auth_provider.is_some() => ("`exec`", "`auth-provider`"),
        () => return Ok(()),
    };
    Err(Diagnostic::error(format!("the kubeconfig's user has both {first} and {second}")).hint("remove one of them"))
}

fn stated_authorization(user: &User) -> Result<Option<HeaderValue>> {
    let from_file = user.token_file.as_deref().map(|path| {
        let token =
            String::from_utf8_lossy(&FileSet::read_file(path)?).trim_start_matches('\u{feff}').trim().to_owned();
        match token.is_empty() {
            true => Err(Diagnostic::error(format!("the token file {} is empty", path.display()))),
            false => Ok(token),
        }
    });
    match from_file {
        // The file is the one that gets renewed, so it wins. The other token is for when it cannot be read.
        Some(Ok(token)) => bearer(&token).map(Some),
        _ if !user.token.is_empty() => bearer(&user.token).map(Some),
        Some(Err(error)) => Err(error),
        None if !user.username.is_empty() => basic(&user.username, &user.password).map(Some),
        None => Ok(None),
    }
}

fn stated_identity(user: &User) -> Result<Option<Identity>> {
    let (certificate, key) = (&user.certificate, &user.key);
    if !certificate.is_given() {
        return Ok(None);
    }
    if !key.is_given() {
        let error = Diagnostic::error("the client certificate has no key");
        return Err(error.hint("give `client-key` or `client-key-data` in the kubeconfig, or pass --client-key"));
    }
    let certificate = (&*certificate.name("client-certificate"), &*certificate.read("client-certificate")?);
    Identity::parse(certificate, (&key.name("client-key"), &key.read("client-key")?)).map(Some)
}

fn bearer(token: &str) -> Result<HeaderValue> {
    secret_header(format!("Bearer {}", token.trim()))
}

pub(super) fn basic(username: &str, password: &str) -> Result<HeaderValue> {
    secret_header(format!("Basic {}", BASE64.encode(format!("{username}:{password}"))))
}

fn secret_header(text: String) -> Result<HeaderValue> {
    let invalid = |_| Diagnostic::error("the token holds a line break or another control character");
    let mut header = HeaderValue::try_from(text).map_err(invalid)?;
    header.set_sensitive(true);
    Ok(header)
}
