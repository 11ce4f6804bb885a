//! Chooses a proxy by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, with the meaning that Go, and so kubectl and Helm, gives them.

use pkg_document::Diagnostic;
use url::{Host, Url};

use crate::Result;
use crate::hosts::covers;

/// The values of the proxy variables. A proxy's URL may hold a password, so they are never printed.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Proxies {
    http: String,
    https: String,
    exceptions: String,
}

impl std::fmt::Debug for Proxies {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Proxies(hidden)")
    }
}

impl Proxies {
    /// `variable` looks one up. The upper-case name comes first, and an empty value counts as none.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let either = |name: &str| {
            let values = [variable(name), variable(&name.to_lowercase())];
            values.into_iter().flatten().find(|value| !value.is_empty()).unwrap_or_default()
        };
        Self { http: either("HTTP_PROXY"), https: either("HTTPS_PROXY"), exceptions: either("NO_PROXY") }
    }

    /// The proxy through which to reach `url`, if there is one.
    pub fn for_url(&self, url: &Url) -> Result<Option<Url>> {
        let (name, value) = match url.scheme() {
            "https" => ("HTTPS_PROXY", &self.https),
            _ => ("HTTP_PROXY", &self.http),
        };
        if value.is_empty() || self.is_exempt(url) {
            return Ok(None);
        }
        parse_proxy(name, value).map(Some)
    }

    pub fn is_exempt(&self, url: &Url) -> bool {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
        is_loopback(url) || self.exceptions.split(',').any(|entry| covers(entry, host, port))
    }

    /// The variables that give `git` the same proxies for `url`. Its HTTP library reads `http_proxy` in lower case
    /// only, knows neither ports in `no_proxy` nor that loopback is exempt, and takes `.a.test` to cover `a.test`.
    pub fn for_git(&self, url: &Url) -> [(&'static str, String); 3] {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let exceptions = if self.exceptions == "*" {
            self.exceptions.clone()
        } else if self.is_exempt(url) {
            format!("{host},{}", self.exceptions)
        } else {
            let dotted = |name: &str| format!(".{}", name.trim_matches('.').to_lowercase());
            let covers_for_git = |entry: &str| entry.split_whitespace().any(|it| dotted(host).ends_with(&dotted(it)));
            // The last comma keeps the value from being empty, which would let `NO_PROXY` count.
            self.exceptions.split(',').filter(|entry| !covers_for_git(entry)).collect::<Vec<_>>().join(",") + ","
        };
        [("http_proxy", self.http.clone()), ("https_proxy", self.https.clone()), ("no_proxy", exceptions)]
    }
}

/// Reads a proxy's URL. An error calls it `name`, and does not quote it.
pub fn parse_proxy(name: &str, value: &str) -> Result<Url> {
    // Go lets a SOCKS proxy resolve names, which other clients spell `socks5h`.
    let spelled = match value.split_once("://") {
        Some(("socks5", rest)) => format!("socks5h://{rest}"),
        Some(_) => value.to_owned(),
        None => format!("http://{value}"),
    };
    match Url::parse(&spelled) {
        Ok(proxy) if matches!(proxy.scheme(), "http" | "https" | "socks5h") && proxy.has_host() => Ok(proxy),
        _ => Err(Diagnostic::error(format!("{name} is not the URL of an HTTP, HTTPS or SOCKS5 proxy"))
            .hint("write it as http://host:port, and percent-encode a user and password")),
    }
}

/// Whether the URL names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}
