//! Reads URLs, and shows them without their user, password and query.

use pkg_document::{Diagnostic, without_userinfo};
use reqwest::Url;

use crate::Result;

pub(crate) fn parse_any_url(text: &str) -> Result<Url> {
    Url::parse(text).map_err(|error| Diagnostic::error(format!("invalid URL: {error}")))
}

/// Accepts only HTTP and HTTPS.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let url = parse_any_url(text)?;
    match url.scheme() {
        "http" | "https" if url.query() == Some(HIDDEN_QUERY) => {
            let error =
                Diagnostic::error(format!("the query of {} was not recorded, since it may hold a token", shown(&url)));
            Err(error.hint("give the whole URL again"))
        }
        "http" | "https" => Ok(url),
        _ => Err(Diagnostic::error("the URL must begin with https:// or http://")),
    }
}

pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// A reference is printed and kept in release records, so it may hold no password.
pub(crate) fn check_url(text: &str) -> Result<()> {
    let url = parse_any_url(text)?;
    if url.password().is_some() {
        let error = Diagnostic::error("a package's URL cannot hold a password");
        return Err(error.hint("give it to `pkg repo add`, or to Git's credential helper"));
    }
    Ok(())
}

/// What stands for a query that was left out. Without its query, a URL may name other content.
const HIDDEN_QUERY: &str = "***";

/// A reference or an HTTP URL as it may be printed and recorded: without its user, and with `***` for its query.
pub fn without_secrets(text: &str) -> String {
    if let Some((source, package)) = text.rsplit_once('/').filter(|_| text.starts_with("chart+")) {
        // A chart repository's query is part of its login, which is looked up by the rest of the URL.
        let source = source.split('?').next().unwrap_or(source);
        return without_userinfo(&format!("{source}/{}", package.split('?').next().unwrap_or(package)));
    }
    let is_http = |scheme: &str| scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https");
    if !text.split_once("://").is_some_and(|(scheme, _)| is_http(scheme)) {
        return without_userinfo(text);
    }
    let (place, query) = match text.split_once('?') {
        None => (text, String::new()),
        // A lock file has more words after a URL.
        Some((place, query)) if query.split(' ').next() == Some(HIDDEN_QUERY) => (place, format!("?{query}")),
        Some((place, _)) => (place, format!("?{HIDDEN_QUERY}")),
    };
    // A second URL in the path is part of the address, and stays as it is.
    let path = place.match_indices('/').nth(2).map_or(place.len(), |(at, _)| at);
    format!("{}{}{query}", without_userinfo(&place[..path]), &place[path..])
}
