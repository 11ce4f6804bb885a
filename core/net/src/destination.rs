//! Where a client that fetches on behalf of others may connect.
//!
//! Clouds hand a machine's credentials to whoever asks a link-local address, so those are always refused. Loopback and
//! private ranges are not, because a cluster's own registries and Git servers are there.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use pkg_document::Diagnostic;
use url::{Host, Url};

use crate::Result;
use crate::hosts::{covers, is_plain_name};

/// The metadata services outside 169.254/16: Alibaba's, Azure's WireServer, and Oracle's older one.
const METADATA_V4: [Ipv4Addr; 3] =
    [Ipv4Addr::new(100, 100, 100, 200), Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::new(192, 0, 0, 192)];

/// Those of AWS (instances, then Pod identities), Google, Oracle, Akamai and Scaleway.
const METADATA_V6: [Ipv6Addr; 6] = [
    Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254),
    Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23),
    Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254),
    Ipv6Addr::new(0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe),
    Ipv6Addr::new(0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1),
    Ipv6Addr::new(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42),
];

/// These are refused by name too, because a proxy resolves names out of our sight.
const METADATA_NAMES: [&str; 2] = ["metadata.google.internal", "metadata.goog"];

/// A host and port that have passed the rules. If the host is a name, its addresses must still pass
/// [`permitted_addresses`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// A name in lower-case ASCII, or an address without brackets.
    pub host: String,
    pub port: u16,
}

impl Destination {
    /// Checks a URL of HTTP, HTTPS or SSH. `allowed_hosts` has the forms of `NO_PROXY`; an empty list allows any host.
    pub fn check(url: &Url, allowed_hosts: &[String]) -> Result<Self> {
        let written = url.host_str().unwrap_or_default();
        // The URL parser leaves the host of `ssh://` as it is written, so an address may still be in octal or hex.
        let host = Host::parse(written).ok().filter(|host| !matches!(host, Host::Domain(name) if !is_plain_name(name)));
        let port = url.port_or_known_default().or((url.scheme() == "ssh").then_some(22));
        let (Some(host), Some(port)) = (host, port) else {
            return Err(Diagnostic::error(format!("`{written}` is not a host's name or address")));
        };
        let (is_refused, bare) = match &host {
            Host::Domain(name) => (METADATA_NAMES.contains(&name.trim_end_matches('.')), name.clone()),
            Host::Ipv4(address) => (is_forbidden((*address).into()), address.to_string()),
            Host::Ipv6(address) => (is_forbidden((*address).into()), address.to_string()),
        };
        if is_refused {
            return Err(forbidden(&bare));
        }
        let name = host.to_string();
        if !allowed_hosts.is_empty() && !allowed_hosts.iter().any(|entry| covers(entry, &name, Some(port))) {
            return Err(Diagnostic::error(format!("{name}:{port} is not an allowed host"))
                .hint("the controller's operator lists hosts in the value `allowedHosts`"));
        }
        Ok(Self { host: bare, port })
    }
}

/// Those of a name's addresses that may be connected to, in their order. It fails if there are none.
pub fn permitted_addresses(name: &str, answer: impl IntoIterator<Item = IpAddr>) -> Result<Vec<IpAddr>> {
    let (refused, permitted): (Vec<_>, Vec<_>) = answer.into_iter().partition(|address| is_forbidden(*address));
    match (permitted.is_empty(), refused.first()) {
        (false, _) => Ok(permitted),
        (true, Some(address)) => Err(forbidden(&format!("{name} ({address})"))),
        (true, None) => Err(Diagnostic::error(format!("{name} has no address"))),
    }
}

fn forbidden(host: &str) -> Diagnostic {
    Diagnostic::error(format!("{host} is a link-local or cloud metadata address"))
        .note("the controller never connects to one, since it may give out the machine's credentials")
}

fn is_forbidden(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local() || METADATA_V4.contains(&address),
        IpAddr::V6(address) => {
            address.is_unicast_link_local()
                || METADATA_V6.contains(&address)
                || embedded(address).into_iter().any(|inner| is_forbidden(inner.into()))
        }
    }
}

/// The IPv4 addresses to which the kernel or a gateway may translate an IPv6 address.
fn embedded(address: Ipv6Addr) -> Vec<Ipv4Addr> {
    const LAST: [usize; 4] = [12, 13, 14, 15];
    let places: &[[usize; 4]] = match address.segments() {
        // IPv4-compatible, IPv4-mapped, IPv4-translated, and NAT64's well-known prefix.
        [0, 0, 0, 0, 0, 0 | 0xffff, ..] | [0, 0, 0, 0, 0xffff, 0, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => &[LAST],
        // NAT64's prefixes for local use have 48, 56, 64 or 96 bits, and the address skips the ninth byte.
        [0x64, 0xff9b, 1, ..] => &[[6, 7, 9, 10], [7, 9, 10, 11], [9, 10, 11, 12], LAST],
        // 6to4.
        [0x2002, ..] => &[[2, 3, 4, 5]],
        _ => &[],
    };
    places.iter().map(|place| place.map(|index| address.octets()[index]).into()).collect()
}
