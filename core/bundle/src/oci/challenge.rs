//! Reads a registry's `WWW-Authenticate`, and builds the request to the token service that it names.

use std::collections::HashMap;

use reqwest::Method;
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};

use crate::http::{Request, Response, bearer_parameters};
use crate::urls::parse_url;
use crate::{Login, Result};

/// The parameters of a `Bearer` challenge, by their names in lower case.
pub(super) struct BearerChallenge(HashMap<String, String>);

impl BearerChallenge {
    pub(super) fn of(response: &Response) -> Option<Self> {
        let headers = response.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        bearer_parameters(headers).map(Self)
    }

    /// Asks for `scope`, and for whatever else the challenge names.
    pub(super) fn token_request(&self, scope: &str, login: Option<&Login>) -> Result<Request> {
        let parameter = |name: &str| self.0.get(name).map_or("", String::as_str);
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
        let scopes = scopes.join(" ");
        let form =
            [("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "pkg"), ("scope", &scopes)];
        url.query_pairs_mut().extend_pairs(form.iter().filter(|(_, value)| !value.is_empty()));
        let body = url.query().unwrap_or_default().to_owned();
        let request = Request::new(Method::POST, realm).body("application/x-www-form-urlencoded", body.into());
        Ok(Request { has_secret_body: true, ..request })
    }
}
