//! Builds, checks, finds and publishes packages.
//!
//! It never touches a release.

mod build;
mod copy;
mod find;
mod format;
mod images;
mod index;
mod init;
mod lint;
mod outline;
mod publish;
mod sarif;
mod schema;
mod trust;

pub use build::{Built, Naming, Pushed, build, push, update_lock};
pub use copy::{Copied, copy};
pub use find::{PackageDetails, known_packages, login, logout, package_file, pull, show, values, versions};
pub use format::format;
pub use index::{Indexed, index_repo};
pub use init::init;
pub use lint::{Lint, LintFinding, LintOptions, lint, read_crds};
pub use outline::Component;
pub use schema::{manifest_schema, values_schema};
pub use trust::{Signed, Verified, Verifier, sign, verify};
