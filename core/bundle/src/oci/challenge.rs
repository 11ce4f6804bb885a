//! Reads a registry's `WWW-Authenticate`, and builds the request to the token service that it names.

use std::collections::HashMap;

use reqwest::Method;
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};

use crate::http::{Request, Response};
use crate::urls::parse_url;
use crate::{Login, Result};

/// The parameters of a `Bearer` challenge, by their names in lower case.
pub(super) struct BearerChallenge(HashMap<String, String>);

impl BearerChallenge {
    /// A header may list several challenges, as in `Basic realm="a", Bearer realm="b",service=c`.
    pub(super) fn of(response: &Response) -> Option<Self> {
        let headers = response.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let mut parameters: Option<HashMap<String, String>> = None;
        for item in headers.flat_map(split_list) {
            let (names, value) = item.split_once('=').map_or((&*item, None), |(names, value)| (names, Some(value)));
            let mut words: Vec<&str> = names.split_whitespace().collect();
            let name = value.and_then(|_| words.pop());
            match words.first() {
                Some(_) if parameters.is_some() => break,
                Some(scheme) if scheme.eq_ignore_ascii_case("bearer") => parameters = Some(HashMap::new()),
                _ => {}
            }
            if let Some((parameters, (name, value))) = parameters.as_mut().zip(name.zip(value)) {
                parameters.entry(name.to_ascii_lowercase()).or_insert(value.trim().into());
            }
        }
        parameters.map(Self)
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

/// Splits a header at the commas that are not quoted, and takes the quotes and escapes out of each item.
fn split_list(header: &str) -> Vec<String> {
    let (mut items, mut item, mut is_quoted, mut characters) = (Vec::new(), String::new(), false, header.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => item.extend(characters.next()),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            other => item.push(other),
        }
    }
    items.push(item);
    items
}
