//! Build, render, diff and deploy Kubernetes packages. This is the library behind `pkg`, and its only public API.
//!
//! Every operation is a prefix of one pipeline: resolve, fetch, render, overlay, validate, plan, apply. An [`Intent`]
//! says what is wanted; [`Pkg::diff`] stops after the plan, and [`Pkg::deploy`] carries the same plan out.
//!
//! ```no_run
//! use pkg_core::{Config, Inputs, Intent, Pkg, RunOptions};
//!
//! # async fn example() -> Result<(), pkg_core::Error> {
//! let pkg = Pkg::new(Config::from_environment()?, |event| eprintln!("{event:?}"));
//! let mut inputs = Inputs::default();
//! inputs.values_files.push("values.yaml".into());
//! let intent = Intent::install("logging@1.2", None, inputs);
//! let outcome = pkg.deploy(&intent, &RunOptions::default(), |_plan| true).await?;
//! println!("revision {:?}", outcome.revision);
//! # Ok(())
//! # }
//! ```
//!
//! The library never prints. It reports through [`Event`]s, and needs a multi-threaded Tokio runtime.

#![warn(missing_docs)]

mod adopt;
mod attached;
mod author;
mod bases;
mod blame;
mod carvel;
mod chart;
mod compare;
mod config;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod control;
mod copy;
mod crds;
mod deploy;
mod engine;
mod error;
mod event;
mod explain;
mod fetch;
mod find;
mod format;
mod goal;
mod images;
mod inspect;
mod intent;
mod kcl;
mod lint;
mod managed;
mod monitor;
mod outline;
mod passwords;
mod plan;
mod publish;
mod remarks;
mod render;
mod repos;
mod request;
mod rerun;
mod sarif;
mod saved;
mod schema;
mod secrets;
mod selection;
mod settle;
mod standing;
mod status;
mod summary;
mod surprises;
mod trust;
mod unattached;
mod vendor;
mod witness;

pub use adopt::Adoption;
pub use author::{Built, Naming, Pushed};
pub use chart::HelmVersion;
pub use compare::{CompareOptions, Comparison, Difference};
pub use config::Config;
pub use copy::Copied;
pub use deploy::{Outcome, RunOptions, TestLog};
pub use engine::Pkg;
pub use error::Error;
pub use event::Event;
pub use explain::{ExplainOptions, Explained, Explanation, Link, Live, Reached, Role, Uses};
pub use find::{PackageDetails, Value};
pub use inspect::{ListOptions, Owner, Part, RevisionInfo};
pub use intent::{Allow, Intent};
pub use lint::{Lint, LintFinding, LintOptions};
pub use managed::Managed;
pub use monitor::{Monitor, Notice, Touched};
pub use outline::Component;
pub use pkg_deploy::ClusterOverrides;
pub use pkg_document::{ErrorKind, Location, Remedy, Report, Severity};
pub use plan::Plan;
pub use render::{Documents, RenderOptions};
pub use repos::{Found, Indexed, Repo, RepoKind};
pub use request::{Inputs, Reuse, SetKind};
pub use status::{Finding, Health, ObjectStatus, OverlayChange, OverlayStatus, PodStatus, Status};
pub use summary::{Change, FieldChange, HookRun, ObjectChange, ObjectName, PackageVersion, Summary};
pub use trust::{SignatureFormat, Signed, Verified, Verifier};
