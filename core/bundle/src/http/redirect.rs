//! Decides what a redirect leads to. It is done here because `reqwest` compares each host only with the one before it,
//! and so sends a login again when the second host redirects to itself.

use pkg_document::Diagnostic;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, LOCATION};

use super::Request;
use crate::Result;

pub(super) const MAX_REDIRECTS: usize = 10;

/// The request to send next, if `response` is a redirect that may be followed.
///
/// Once a redirect leaves the origin, the login is gone for the rest of the chain.
pub(super) fn follow(request: &Request, response: &reqwest::Response) -> Result<Option<Request>> {
    // 303 asks for a GET, and its success would pass for that of the write.
    let is_redirect = match response.status().as_u16() {
        301 | 302 | 307 | 308 => true,
        303 => request.method.is_safe(),
        _ => false,
    };
    let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else { return Ok(None) };
    let refused = |why: &str| Diagnostic::error(format!("cannot reach {}: {why}", request.shown()));
    let url = request.url.join(&String::from_utf8_lossy(location.as_bytes()));
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| refused("it redirects to something that is not an HTTP URL"))?;
    if request.url.scheme() == "https" && url.scheme() != "https" {
        return Err(refused("it redirects from HTTPS to plain HTTP"));
    }
    let mut next = Request { url, ..request.clone() };
    if !is_same_server(&request.url, &next.url) {
        if request.has_secret_body {
            return Err(refused(&format!("it redirects a login to another host, {}", next.shown())));
        }
        next.headers.remove(AUTHORIZATION);
    }
    Ok(Some(next))
}

/// The same origin, or the same host moving from HTTP to HTTPS on the usual ports.
fn is_same_server(from: &Url, to: &Url) -> bool {
    from.origin() == to.origin() || from.host() == to.host() && from.port().is_none() && to.port().is_none()
}
