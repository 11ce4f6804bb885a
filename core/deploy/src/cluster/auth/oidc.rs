//! The `oidc` auth provider: it sends the kubeconfig's ID token, and renews that with the refresh token.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE_NO_PAD};
use http::{HeaderValue, Request, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use pkg_document::{Diagnostic, FileSet, Node};
use pkg_net::Trust;
use tokio::time::timeout;
use url::{Url, form_urlencoded};

use super::{Result, basic};
use crate::cluster::config::{AuthProvider, update_auth_provider};
use crate::cluster::describe;
use crate::cluster::pool::{Pool, Route};
use crate::cluster::waiting::announced;
use crate::{Event, Events};

/// A token is renewed this long before it expires, so that it is still valid when it arrives.
const MARGIN: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 4 << 20;

/// A valid ID token, and when to renew it.
pub(super) async fn id_token(provider: &AuthProvider, events: &Events) -> Result<(String, SystemTime)> {
    let setting = |name: &str| provider.settings.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let required = |name: &str| {
        setting(name).ok_or_else(|| Diagnostic::error(format!("the kubeconfig's `oidc` provider has no `{name}`")))
    };
    let (url, client_id) = (required("idp-issuer-url")?, required("client-id")?);
    if let Some(token) = setting("id-token") {
        let renewal = renewal_time(token)?;
        if renewal > SystemTime::now() {
            return Ok((token.to_owned(), renewal));
        }
    }
    let refresh_token = setting("refresh-token").ok_or_else(|| {
        Diagnostic::error("the kubeconfig has no valid `id-token`, and no `refresh-token` to get one with")
            .hint("log in to the cluster again")
    })?;
    let trust = trust(setting("idp-certificate-authority-data"), setting("idp-certificate-authority"))?;
    let issuer = Issuer { url, client_id, client_secret: setting("client-secret"), trust };
    let waiting = || events(Event::warning(format!("waiting for the OIDC issuer {url}")));
    let tokens = announced(issuer.refresh(refresh_token), waiting).await;
    let tokens = tokens.map_err(|error| error.context(format!("cannot renew the ID token at {url}")))?;

    let token = tokens["id_token"].text();
    // Many issuers accept a refresh token only once, so the new one must be stored or kubectl is locked out too.
    let mut renewed = vec![("id-token", token), ("refresh-token", tokens["refresh_token"].text())];
    renewed.retain(|(_, value)| !value.is_empty());
    if let Err(error) = update_auth_provider(provider, &renewed) {
        events(Event::warning(format!("the renewed tokens are not stored: {}", error.message())));
    }
    Ok((token.to_owned(), renewal_time(token)?))
}

/// Only the API server checks the signature. This reads the expiry.
fn renewal_time(token: &str) -> Result<SystemTime> {
    let claims = match token.trim().split('.').collect::<Vec<_>>()[..] {
        [_, claims, _] => URL_SAFE_NO_PAD.decode(claims).ok(),
        _ => None,
    };
    let claims: serde_json::Value = claims
        .and_then(|json| serde_json::from_slice(&json).ok())
        .ok_or_else(|| Diagnostic::error("the ID token is not a JSON Web Token").hint("log in to the cluster again"))?;
    let seconds = claims["exp"].as_f64().unwrap_or_default().clamp(0.0, u32::MAX.into());
    Ok(SystemTime::UNIX_EPOCH + Duration::from_secs_f64(seconds).saturating_sub(MARGIN))
}

fn trust(data: Option<&str>, file: Option<&str>) -> Result<Trust> {
    const DATA: &str = "the kubeconfig's `idp-certificate-authority-data`";
    let (name, pem) = match (data, file) {
        (Some(data), _) => {
            let pem = BASE64.decode(data.replace(['\r', '\n'], ""));
            (DATA, pem.map_err(|_| Diagnostic::error(format!("{DATA} is not valid base64")))?)
        }
        (None, Some(path)) => (path, FileSet::read_file(path.as_ref())?),
        (None, None) => return Ok(Trust::SystemAnd(Vec::new())),
    };
    pkg_net::parse_authorities(name, &pem).map(Trust::Only)
}

struct Issuer<'a> {
    url: &'a str,
    client_id: &'a str,
    client_secret: Option<&'a str>,
    trust: Trust,
}

impl Issuer<'_> {
    /// The token endpoint's answer, which has an `id_token`.
    async fn refresh(&self, refresh_token: &str) -> Result<Node> {
        let discovery = format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/'));
        let (status, metadata) = self.send(&discovery, None, None).await?;
        let endpoint = metadata["token_endpoint"].as_str().filter(|_| status.is_success());
        let endpoint =
            endpoint.ok_or_else(|| Diagnostic::error(format!("{discovery} names no token endpoint ({status})")))?;

        // Some issuers want the client's login in a header and some in the form, and Go's OAuth client tries both.
        let escape = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        let mut form = format!("grant_type=refresh_token&refresh_token={}", escape(refresh_token));
        let (id, secret) = (escape(self.client_id), self.client_secret.map(escape));
        let login = basic(&id, secret.as_deref().unwrap_or_default())?;
        let (mut status, mut tokens) = self.send(endpoint, Some(&form), Some(login)).await?;
        if !status.is_success() || !tokens["error"].is_null() {
            form += &format!("&client_id={id}{}", secret.map(|it| format!("&client_secret={it}")).unwrap_or_default());
            (status, tokens) = self.send(endpoint, Some(&form), None).await?;
        }
        // The description of an error may quote the token, so only its code is shown.
        let problem = match tokens["error"].as_str() {
            Some(code) => format!("the issuer answered {status}, with the error {code:?}"),
            None if !status.is_success() => format!("the issuer answered {status}"),
            None if tokens["id_token"].text().is_empty() => "the issuer's answer has no `id_token`".to_owned(),
            None => return Ok(tokens),
        };
        Err(Diagnostic::error(problem).hint("log in to the cluster again"))
    }

    /// Posts `form`, or without one gets the URL. An answer that is not JSON is null.
    async fn send(&self, url: &str, form: Option<&str>, login: Option<HeaderValue>) -> Result<(StatusCode, Node)> {
        let failed = |error: &dyn std::error::Error| Diagnostic::error(describe(error));
        let url = Url::parse(url).map_err(|error| failed(&error))?;
        let pool = Pool::new(&Route::new(&url, "", self.trust.clone())?)?;
        let request = match form {
            Some(_) => Request::post(url.as_str()).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded"),
            None => Request::get(url.as_str()),
        };
        let body = Body::from(form.unwrap_or_default().as_bytes().to_vec());
        let mut request = request.body(body).map_err(|error| failed(&error))?;
        request.headers_mut().extend(login.map(|login| (header::AUTHORIZATION, login)));
        let exchange = async {
            let (head, body) = pool.send(request).await.map_err(|error| failed(&*error))?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|error| failed(&*error))?;
            Ok((head.status, Node::from_json(&body.to_bytes()).unwrap_or_default()))
        };
        let late = || Diagnostic::error(format!("the issuer gave no answer in {} s", TIMEOUT.as_secs()));
        timeout(TIMEOUT, exchange).await.map_err(|_| late())?
    }
}
