//! Renders a whole repository without a cluster, as Flux, Argo CD or `pkg` would deploy it, and compares it with a commit.
//!
//! A *unit* is one thing that gives objects: the path that was named, a `Release`, a Flux `Kustomization` or
//! `HelmRelease`, an Argo CD `Application` or `ApplicationSet`, or a helmfile's release.

mod argo;
mod cause;
mod envsubst;
mod explain;
mod fields;
mod files;
mod flux;
mod follow;
mod git;
mod helmfile;
mod index;
mod job;
mod kustomize;
mod lint;
mod options;
mod packages;
mod release;
mod repository;
mod review;
mod superseded;
mod top;
mod unit;

pub use explain::explain_tree;
pub use follow::render_tree;
pub use lint::lint_tree;
pub use options::TreeOptions;
pub use review::{CausedChange, Review, ReviewedObject, Unfollowed, review};

type Result<T, E = pkg_document::Diagnostic> = std::result::Result<T, E>;
