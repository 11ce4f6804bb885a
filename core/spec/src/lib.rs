//! What is wanted of a release. Flags, `Release` documents and Carvel's resources all end in one request.
//!
//! It reads the files that the user names, and never a network or a cluster.

mod amend;
pub mod carvel;
mod carvel_file;
mod document;
mod export;
mod manager;
mod paths;
mod policy;
mod repo;
mod request;
mod requested;
mod schema;
mod spec;

pub use amend::{Amendment, Inputs, Reuse};
pub use document::{find_releases, read_file, read_resource};
pub use export::request_documents;
pub use manager::{FINALIZER, Manager, SYNC_REQUEST, SyncRequest};
pub use paths::PackageBase;
pub use policy::{SyncPolicy, is_name};
pub use repo::{CARVEL, CHART, ChartUrl, Query, Repo, RepoKind, bundle_reference, with_query};
pub use request::{CONFIG_MAP, File, FromHelmfile, Request};
pub use requested::Requested;
pub use schema::{check_schema, schema_of};
pub use spec::{Dependency, Spec, Webhook, WebhookFormat};
