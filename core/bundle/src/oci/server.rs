//! A session with one registry: which scheme it speaks, and the answers to its challenges.
//!
//! A login goes to the registry's own origin and to the token service that it names, and nowhere else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pkg_document::Diagnostic;
use reqwest::header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use crate::credentials::{Keychain, canonical_host};
use crate::http::{Failure, Request, Response, parse_url, shown, tls_error};
use crate::location::is_loopback;
use crate::{Client, Login, Registry, Result, blocking};

pub(crate) struct Server {
    host: String,
    /// Ends in `/v2/`.
    pub(super) base: Url,
    /// The login under test, in place of the stored one.
    candidate: Option<Login>,
    /// By scope.
    authorizations: Mutex<HashMap<String, HeaderValue>>,
}

impl Client {
    /// Checks a login against the registry and stores it as Docker does. Returns the file or helper that has it.
    pub async fn login(&self, registry: &Registry, login: Login) -> Result<String> {
        let (host, path) = self.keychain_for(registry)?;
        if matches!(&login, Login::Password { username, .. } if username.is_empty() || username.contains(':')) {
            return Err(Diagnostic::error("a user's name cannot be empty or hold a `:`"));
        }
        let server = self.open_server(&host, Some(login.clone())).await?;
        server.send(self, "", Request::new(Method::GET, server.base.clone())).await?.success()?;
        if server.authorization("").is_none() {
            self.warn(format!("{host} asked for no login, so this one is stored unchecked"));
        }
        self.forget_servers();
        blocking(move || Keychain::open(&path, &host)?.store(&login)).await
    }

    /// Returns whether there was a login.
    pub async fn logout(&self, registry: &Registry) -> Result<bool> {
        let (host, path) = self.keychain_for(registry)?;
        self.forget_servers();
        blocking(move || Keychain::open(&path, &host)?.erase()).await
    }

    fn keychain_for(&self, registry: &Registry) -> Result<(String, std::path::PathBuf)> {
        let Registry::Server { host, .. } = registry else {
            return Err(
                Diagnostic::error(format!("{registry} is a directory, which has no logins")).hint("name a host")
            );
        };
        let no_home = || Diagnostic::error("there is no place to keep logins").hint("set HOME or DOCKER_CONFIG");
        Ok((host.clone(), self.settings().docker_config.clone().ok_or_else(no_home)?))
    }

    fn forget_servers(&self) {
        self.0.servers.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub(super) async fn server(&self, host: &str) -> Result<Arc<Server>> {
        let servers = || self.0.servers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(server) = servers().get(host) {
            return Ok(server.clone());
        }
        let server = Arc::new(self.open_server(host, None).await?);
        Ok(servers().entry(host.into()).or_insert(server).clone())
    }

    async fn open_server(&self, host: &str, candidate: Option<Login>) -> Result<Server> {
        let address = if canonical_host(host) == "docker.io" { "registry-1.docker.io" } else { host };
        let (secure, plain) =
            (parse_url(&format!("https://{address}/v2/"))?, parse_url(&format!("http://{address}/v2/"))?);
        let base = if self.speaks_tls(&secure, &plain).await? { secure } else { plain };
        Ok(Server { host: host.into(), base, candidate, authorizations: Mutex::default() })
    }

    /// Where plain HTTP is allowed, finds out without sending a login. A bad certificate never leads to HTTP.
    async fn speaks_tls(&self, secure: &Url, plain: &Url) -> Result<bool> {
        if is_loopback(plain) {
            // A TLS server refuses plain HTTP with 400, or hangs up.
            let answer = self.send_once(&Request::new(Method::GET, plain.clone())).await;
            if answer.is_ok_and(|answer| answer.status != StatusCode::BAD_REQUEST && answer.url.scheme() == "http") {
                return Ok(false);
            }
        } else if !self.settings().plain_http {
            return Ok(true);
        }
        match self.send_once(&Request::new(Method::GET, secure.clone())).await {
            Ok(_) => Ok(true),
            Err(Failure::Transport(error)) => {
                Ok(tls_error(&error).is_some_and(|error| !matches!(error, rustls::Error::InvalidMessage(_))))
            }
            Err(Failure::Final(error)) => Err(error),
        }
    }
}

impl Server {
    /// Sends a request, and once more if the registry asks who we are, as it also does when a token expires.
    pub(super) async fn send(&self, client: &Client, scope: &str, request: Request) -> Result<Response> {
        let is_ours = |url: &Url| url.origin() == self.base.origin();
        if !is_ours(&request.url) {
            self.check_elsewhere(&request.url)?;
            return client.send(&request).await;
        }
        let mut response = client.send(&request.clone().header(AUTHORIZATION, self.authorization(scope))).await?;
        if response.status == StatusCode::UNAUTHORIZED && is_ours(&response.url) {
            let login = self.login(client).await?;
            if let Some(answer) = self.answer(client, &response, scope, login.as_ref()).await? {
                self.authorizations.lock().unwrap_or_else(PoisonError::into_inner).insert(scope.into(), answer.clone());
                response = client.send(&request.header(AUTHORIZATION, answer)).await?;
            }
            if response.status == StatusCode::UNAUTHORIZED {
                return Err(self.denied(&response, login.is_some()));
            }
        }
        if response.status == StatusCode::FORBIDDEN {
            return Err(response
                .refusal()
                .hint(format!("check the name, and your rights; `pkg login {}` changes the user", self.host)));
        }
        Ok(response)
    }

    /// A registry may send us on to another host, but not from TLS to none.
    fn check_elsewhere(&self, url: &Url) -> Result<()> {
        if url.scheme() == "https" || self.base.scheme() == "http" {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{} points to {}, which has no TLS", self.host, shown(url))))
    }

    fn authorization(&self, scope: &str) -> Option<HeaderValue> {
        self.authorizations.lock().unwrap_or_else(PoisonError::into_inner).get(scope).cloned()
    }

    async fn login(&self, client: &Client) -> Result<Option<Login>> {
        let settings = client.settings();
        let given = settings.logins.iter().find(|(host, _)| canonical_host(host) == canonical_host(&self.host));
        match (self.candidate.as_ref().or(given.map(|(_, login)| login)), settings.docker_config.clone()) {
            (None, Some(path)) => {
                let host = self.host.clone();
                // Public packages need no login, so a broken helper alone stops nothing.
                let stored = blocking(move || Keychain::open(&path, &host)?.get()).await;
                Ok(stored.unwrap_or_else(|error| {
                    client.warn(format!("going on without a login: {error}"));
                    None
                }))
            }
            (login, _) => Ok(login.cloned()),
        }
    }

    async fn answer(
        &self,
        client: &Client,
        challenge: &Response,
        scope: &str,
        login: Option<&Login>,
    ) -> Result<Option<HeaderValue>> {
        let mut challenges = challenge.headers.get_all(WWW_AUTHENTICATE).iter();
        let bearer = challenges.find_map(|header| bearer_parameters(header.to_str().ok()?));
        let Some(parameters) = bearer.filter(|_| !matches!(login, Some(Login::Bearer(_)))) else {
            return Ok(login.and_then(Login::header));
        };
        let request = token_request(&parameters, scope, login)
            .map_err(|error| error.context(format!("the token service of {}", self.host)))?;
        self.check_elsewhere(&request.url)?;
        let response = client.send(&request).await?;
        if matches!(response.status.as_u16(), 400 | 401 | 403) {
            return Err(self.denied(&response, login.is_some()));
        }
        let body: Value = serde_json::from_slice(&response.success()?.body).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| body[key].as_str().filter(|token| !token.is_empty()));
        let header = token.and_then(|token| Login::Bearer(token.into()).header());
        header.map(Some).ok_or_else(|| Diagnostic::error(format!("{} gave no token", shown(&request.url))))
    }

    fn denied(&self, response: &Response, has_login: bool) -> Diagnostic {
        let (host, answer) = (&self.host, response.refusal().message().to_owned());
        match (self.candidate.is_some(), has_login) {
            (true, _) => {
                Diagnostic::error(format!("{host} refused the login")).hint("check the user's name and password")
            }
            (_, true) => Diagnostic::error(format!("{host} refused the stored login"))
                .hint(format!("check the package's name and your rights, or run `pkg login {host}` again")),
            _ => Diagnostic::error(format!("{host} asks for a login"))
                .hint(format!("run `pkg login {host}`, and check the package's name")),
        }
        .note(answer)
    }
}

fn token_request(challenge: &HashMap<String, String>, scope: &str, login: Option<&Login>) -> Result<Request> {
    let parameter = |name: &str| challenge.get(name).map_or("", String::as_str);
    let realm = parse_url(parameter("realm"))?;
    let mut scopes: Vec<&str> = scope.split_whitespace().collect();
    scopes.extend(parameter("scope").split_whitespace().filter(|asked| *asked != scope));
    let mut url = realm.clone();
    if !parameter("service").is_empty() {
        url.query_pairs_mut().append_pair("service", parameter("service"));
    }
    let Some(Login::IdentityToken(token)) = login else {
        url.query_pairs_mut().extend_pairs(scopes.iter().map(|scope| ("scope", scope)));
        return Ok(Request::new(Method::GET, url).header(AUTHORIZATION, login.and_then(Login::header)));
    };
    // A form is encoded as a query is.
    let form =
        [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "pkg"), ("scope", &scopes.join(" "))];
    url.query_pairs_mut().extend_pairs(form);
    let body = url.query().unwrap_or_default().to_owned();
    Ok(Request::new(Method::POST, realm).body("application/x-www-form-urlencoded", body.into()))
}

/// Reads `Bearer realm="…",service=…`. A quoted value may hold commas.
fn bearer_parameters(header: &str) -> Option<HashMap<String, String>> {
    let (_, mut rest) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let mut parameters = HashMap::new();
    while let Some((name, after)) = rest.split_once('=') {
        let (value, after) = match after.trim_start().strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once(',').unwrap_or((after, "")),
        };
        parameters.entry(name.trim_matches([',', ' ']).to_ascii_lowercase()).or_insert(value.trim().into());
        rest = after;
    }
    Some(parameters)
}
