//! A session with one registry: which scheme it speaks, and the answers to its challenges.
//!
//! A login goes to the registry's own origin and to the token service that it names, and nowhere else.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use pkg_document::{Diagnostic, Remedy};
use pkg_net::is_loopback;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use super::challenge::BearerChallenge;
use crate::client::Server;
use crate::credentials::{Scope, canonical_host};
use crate::http::{Failure, Request, Response, tls_error};
use crate::keychain::Keychain;
use crate::urls::{parse_url, shown};
use crate::{Client, Login, Result};

/// What came of sending a request with one login.
struct Attempt {
    /// The registry's answer, or the refusal of its token service.
    response: Response,
    authorization: Option<HeaderValue>,
}

/// How far a login got, from worst to best. Some registries answer 404 for what a login may not see, so that status does
/// not show that it was granted access.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Access {
    Unauthorized,
    Forbidden,
    NotFound,
    Granted,
}

impl Attempt {
    fn access(&self) -> Access {
        match self.response.status {
            StatusCode::UNAUTHORIZED => Access::Unauthorized,
            StatusCode::FORBIDDEN => Access::Forbidden,
            StatusCode::NOT_FOUND => Access::NotFound,
            _ => Access::Granted,
        }
    }
}

impl Client {
    pub(super) fn forget_servers(&self) {
        self.shared.servers.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }

    pub(super) async fn server(&self, host: &str) -> Result<Arc<Server>> {
        let servers = || self.shared.servers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(server) = servers().get(host) {
            return Ok(server.clone());
        }
        let server = Arc::new(self.open_server(host, None).await?);
        Ok(servers().entry(host.into()).or_insert(server).clone())
    }

    pub(super) async fn open_server(&self, host: &str, candidate: Option<Login>) -> Result<Server> {
        let address = if canonical_host(host) == "docker.io" { "registry-1.docker.io" } else { host };
        let (secure, plain) =
            (parse_url(&format!("https://{address}/v2/"))?, parse_url(&format!("http://{address}/v2/"))?);
        let speaks_tls = self.wait_for(address, Box::pin(self.speaks_tls(&secure, &plain))).await??;
        let base = if speaks_tls { secure } else { plain };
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
            Err(Failure::Transport(_, error)) => {
                Ok(tls_error(&error).is_some_and(|error| !matches!(error, rustls::Error::InvalidMessage(_))))
            }
            Err(Failure::Final(error)) => Err(error),
        }
    }

    /// Public packages need no login, so a broken file or helper alone stops nothing.
    async fn stored_login(&self, file: &Path, place: &Scope) -> Result<Option<(Scope, Login)>> {
        match async { Keychain::open(self, file)?.get(place).await }.await {
            Err(error) if !self.time_left().is_zero() => {
                self.warn(format!("going on without this login: {error}"));
                Ok(None)
            }
            outcome => outcome,
        }
    }
}

impl Server {
    /// Sends a request about the repository at `path`, and again if the registry asks who we are, as it also does when
    /// a token expires. Any status is a result; a denial carries its explanation.
    pub(super) async fn send(&self, client: &Client, path: &str, scope: &str, request: Request) -> Result<Response> {
        let is_ours = |url: &Url| url.origin() == self.base.origin();
        if !is_ours(&request.url) {
            self.check_elsewhere(&request.url)?;
            return client.send(&request).await;
        }
        let mut response = client.send(&request.clone().header(AUTHORIZATION, self.authorization(scope))).await?;
        if response.status == StatusCode::UNAUTHORIZED && is_ours(&response.url) {
            response = Box::pin(self.authenticate(client, path, scope, &request, &response)).await?;
        }
        response.warnings().for_each(|text| client.warn(format!("{} says: {text}", self.host)));
        if response.status == StatusCode::FORBIDDEN && response.explanation.is_none() {
            let hint = format!("check the name, and your rights; `pkg login {}` changes the user", self.host);
            response.explanation = Some(response.refusal().hint(hint));
        }
        Ok(response)
    }

    /// Tries the logins for `path` until one is let in, so that a stale login in one tool's file does not hide a good
    /// one in another's. A file is read only if the logins before it have failed, since its helper may prompt.
    /// If all are refused, a pull is tried without one.
    async fn authenticate(
        &self,
        client: &Client,
        path: &str,
        scope: &str,
        request: &Request,
        challenge: &Response,
    ) -> Result<Response> {
        let (place, settings) = (Scope::new(&self.host, path), client.settings());
        let given = place.select(settings.logins.iter().map(|(key, login)| (key.as_str(), login)));
        let given: Vec<(Scope, Login)> = match &self.candidate {
            Some(candidate) => vec![(place.clone(), candidate.clone())],
            None => given.into_iter().map(|(key, login)| (Scope::parse(key), login.clone())).collect(),
        };
        let mut files = if given.is_empty() { settings.auth_files() } else { Vec::new() }.into_iter();
        let (mut given, mut tried, mut best) = (given.into_iter(), Vec::new(), None::<Attempt>);
        // How many of the logins the registry has authenticated, whether or not it then granted access.
        let mut known = 0;
        while best.as_ref().is_none_or(|best| best.access() < Access::Granted) {
            let login = match (given.next(), files.next()) {
                (None, None) => break,
                (None, Some(file)) => client.stored_login(file, &place).await?,
                (login, _) => login,
            };
            let Some((key, login)) = login.filter(|(_, login)| tried.iter().all(|(_, it)| it != login)) else {
                continue;
            };
            let attempt = self.attempt(client, scope, request, challenge, Some(&login)).await?;
            tried.push((key, login));
            known += usize::from(attempt.access() > Access::Unauthorized);
            if best.as_ref().is_none_or(|best| best.access() < attempt.access()) {
                best = Some(attempt);
            }
        }
        let mut best = match best {
            Some(best) => best,
            None => self.attempt(client, scope, request, challenge, None).await?,
        };
        // Where several logins may be the right one, the next request has to choose again.
        let mut is_settled = best.access() == Access::Granted || known <= 1;
        let is_pull = self.candidate.is_none() && !scope.contains(",push");
        if let Some((key, _)) = tried.first().filter(|_| is_pull && best.access() <= Access::Forbidden)
            && let Ok(anonymous) = self.attempt(client, scope, request, challenge, None).await
        {
            // A public repository may lack a tag. One that lacks its list of tags may be private.
            let may_be_absent = best.access() == Access::Unauthorized && !request.url.path().ends_with("/tags/list");
            let status = anonymous.response.status;
            if status.is_success() || status == StatusCode::NOT_FOUND && may_be_absent {
                client.warn(format!("going on without the stored login for {}, which was refused", key.on(&self.host)));
                (best, is_settled) = (anonymous, status.is_success());
            }
        }
        let Attempt { mut response, authorization } = best;
        if response.status == StatusCode::UNAUTHORIZED {
            response.explanation = Some(response.as_cause_of(self.denial(tried.first().map(|(key, _)| key))));
        } else if let Some(authorization) = authorization.filter(|_| is_settled) {
            self.authorizations.lock().unwrap_or_else(PoisonError::into_inner).insert(scope.into(), authorization);
        }
        Ok(response)
    }

    async fn attempt(
        &self,
        client: &Client,
        scope: &str,
        request: &Request,
        challenge: &Response,
        login: Option<&Login>,
    ) -> Result<Attempt> {
        let refused = |response| Attempt { response, authorization: None };
        let authorization = match BearerChallenge::of(challenge).filter(|_| !matches!(login, Some(Login::Bearer(_)))) {
            Some(bearer) => {
                let context = |error: Diagnostic| error.context(format!("the token service of {}", self.host));
                let request = bearer.token_request(scope, login).map_err(context)?;
                self.check_elsewhere(&request.url)?;
                let mut response = client.send(&request).await?;
                if matches!(response.status.as_u16(), 400 | 401 | 403) {
                    // Callers must not take it for the registry's answer to their own request.
                    response.status = StatusCode::UNAUTHORIZED;
                    return Ok(refused(response));
                }
                Some(token_in(&response.success()?)?)
            }
            None => login.and_then(Login::header),
        };
        if authorization.is_none() {
            return Ok(refused(challenge.clone()));
        }
        let response = client.send(&request.clone().header(AUTHORIZATION, authorization.clone())).await?;
        Ok(Attempt { response, authorization })
    }

    /// A registry may send us on to another host, but not from TLS to none.
    fn check_elsewhere(&self, url: &Url) -> Result<()> {
        if url.scheme() == "https" || self.base.scheme() == "http" {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{} points to {}, which has no TLS", self.host, shown(url))))
    }

    pub(super) fn authorization(&self, scope: &str) -> Option<HeaderValue> {
        self.authorizations.lock().unwrap_or_else(PoisonError::into_inner).get(scope).cloned()
    }

    /// `tried` is the key of the first login that was tried.
    fn denial(&self, tried: Option<&Scope>) -> Diagnostic {
        let host = &self.host;
        match (self.candidate.is_some(), tried) {
            (true, _) => {
                Diagnostic::error(format!("{host} refused the login")).hint("check the user's name and password")
            }
            (_, Some(key)) => Diagnostic::error(format!("{host} refused the stored login")).remedy(
                Remedy::Login,
                format!("check the package's name and your rights, or run `pkg login {}` again", key.on(host)),
            ),
            _ => Diagnostic::error(format!("{host} asks for a login"))
                .remedy(Remedy::Login, format!("run `pkg login {host}`, and check the package's name")),
        }
    }
}

fn token_in(response: &Response) -> Result<HeaderValue> {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let token = ["token", "access_token"].iter().find_map(|key| body[key].as_str().filter(|token| !token.is_empty()));
    let header = token.and_then(|token| Login::Bearer(token.into()).header());
    header.ok_or_else(|| Diagnostic::error(format!("{} gave no token", shown(&response.url))))
}
