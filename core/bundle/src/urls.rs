//! Reads HTTP URLs, and shows them without their user, password and query.

use pkg_document::Diagnostic;
use reqwest::Url;

use crate::Result;

pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).map_err(|error| Diagnostic::error(format!("invalid URL: {error}")))?;
    match url.scheme() {
        "http" | "https" if url.query() == Some(crate::reference::HIDDEN_QUERY) => {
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
