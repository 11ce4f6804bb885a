//! Where packages come from and go to: archives, OCI registries, chart repositories, URLs and Git.
//!
//! [`select_files`] and [`Bundle`] make a package's archive. A [`Client`] does all that needs the network or the
//! cache. Whatever is fetched is checked against its digest, and arrives as a `FileSet` in memory.
//! This crate never looks at what the files mean, apart from a chart's `Chart.yaml`.

mod archive;
mod bundle;
mod cache;
mod charts;
mod client;
mod credentials;
mod digest;
mod disk;
mod git;
mod git_source;
mod http;
mod keychain;
mod location;
mod manifest;
mod oci;
mod process;
mod reference;
mod select;
mod signature;
mod tags;
mod tls;
mod urls;

pub use archive::{pack, unpack};
pub use bundle::{Artifact, Bundle, Metadata, Package};
pub use cache::{CachePart, CacheUsage};
pub use charts::{ChartIndex, ChartRepository, ChartVersion};
pub use client::{Client, Direction, Event, LoginHosts, Settings, SshIdentity};
pub use credentials::{Login, docker_config_path, helm_repositories_path, other_auth_files};
pub use digest::Digest;
pub use disk::{lock, write_directory, write_file, write_with_mode};
pub use git::{Checkout, External};
pub use git_source::GitSource;
pub use keychain::logins_in_config;
pub use location::{Registry, Repository};
pub use oci::{Copied, Pinned, PushOutcome, Pushed, Shipment, SignatureFormat, Signed};
pub use pkg_net::{Proxies, check_allowed_host};
pub use reference::{Reference, Selector};
pub use select::{IGNORE_FILE, IgnoreFiles, parse_ignore_file, select_files, select_files_with};
pub use signature::{PrivateKey, Signer, Trust, verify_provenance};
pub use tls::{ClientCertificate, TlsFiles};
pub use urls::without_secrets;

/// Editors on Windows put it at the start of a text file.
const BOM: &[u8] = b"\xef\xbb\xbf";

type Result<T> = std::result::Result<T, pkg_document::Diagnostic>;

/// Runs work that holds a thread for long, such as unpacking, off the runtime's own threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(pkg_document::Diagnostic::error("interrupted")),
    }
}
