//! Lists of hosts in the forms of `NO_PROXY`.

use std::net::IpAddr;

use ipnet::IpNet;
use pkg_document::Diagnostic;
use url::Host;

use crate::Result;

/// Whether one entry of a list covers a host, which is written as in a URL. An entry that cannot be read covers nothing.
pub(crate) fn covers(entry: &str, host: &str, port: Option<u16>) -> bool {
    let entry = entry.trim().to_lowercase();
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address_of(host).is_some_and(|address| network.contains(&address));
    }
    let (name, listed_port) = split_port(&entry);
    if name.is_empty() || listed_port.is_some_and(|listed| !listed.is_empty() && listed.parse().ok() != port) {
        return false;
    }
    match (address_of(name), address_of(host)) {
        (None, None) => match parent_domain(name) {
            Some(domain) => host.ends_with(&format!(".{domain}")),
            None => host == name || host.ends_with(&format!(".{name}")),
        },
        (listed, asked) => listed == asked,
    }
}

/// Checks the syntax of one entry of a list of allowed hosts. A mistyped entry would otherwise just cover nothing.
pub fn check_allowed_host(entry: &str) -> Result<()> {
    let lowered = entry.trim().to_lowercase();
    let (name, port) = split_port(&lowered);
    let domain = parent_domain(name).unwrap_or(name);
    let is_name = is_plain_name(domain) && matches!(Host::parse(domain), Ok(Host::Domain(_)));
    let is_port = port.is_none_or(|port| port.parse::<u16>().is_ok_and(|port| port > 0));
    if lowered == "*" || lowered.parse::<IpNet>().is_ok() || (is_name || address_of(name).is_some()) && is_port {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{entry}` is not a host, an address or a network"))
        .hint("write example.com, example.com:5000, 192.0.2.1 or 192.0.2.0/24, without a scheme or a path"))
}

/// Whether every program reads the text as a name in DNS, and none as an option or a pattern.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let is_label = |label: &str| {
        label.starts_with(|first| first != '-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    name.strip_suffix('.').unwrap_or(name).split('.').all(is_label)
}

fn address_of(text: &str) -> Option<IpAddr> {
    text.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| address.to_canonical())
}

/// The colons of a bare IPv6 address begin no port.
fn split_port(entry: &str) -> (&str, Option<&str>) {
    let split = entry.rsplit_once(':').filter(|_| address_of(entry).is_none());
    split.map_or((entry, None), |(name, port)| (name, Some(port)))
}

/// The domain of an entry that covers only subdomains.
fn parent_domain(name: &str) -> Option<&str> {
    name.strip_prefix("*.").or(name.strip_prefix('.'))
}
