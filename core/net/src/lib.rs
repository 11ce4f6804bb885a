//! Where a connection may go, which proxy it takes, which certificates it trusts and shows, and when it is retried.
//!
//! kubectl and Helm are written in Go, so the connections to clusters and to registries both follow Go's rules. This
//! crate opens no connection itself.

mod destination;
mod hosts;
mod proxy;
mod retry;
mod tls;

pub use destination::{Destination, permitted_addresses};
pub use hosts::check_allowed_host;
pub use proxy::{Proxies, is_loopback, parse_proxy};
pub use retry::jitter;
pub use tls::{Identity, Trust, client_config, parse_authorities, system_authorities};

type Result<T> = std::result::Result<T, pkg_document::Diagnostic>;
