//! Looks names up for a confined client. The connection is made to the addresses that were checked, so a name that
//! answers differently the second time gains nothing.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

/// A refusal is a `Diagnostic`, and any other error is the system's.
pub(crate) async fn look_up(host: &str) -> Result<Vec<IpAddr>, Box<dyn Error + Send + Sync>> {
    let answer = tokio::net::lookup_host((host, 0)).await?;
    Ok(pkg_net::permitted_addresses(host, answer.map(|address| address.ip()))?)
}

pub(super) struct ConfinedResolver;

impl Resolve for ConfinedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = look_up(name.as_str()).await?;
            // `reqwest` puts the URL's port in place of 0.
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
