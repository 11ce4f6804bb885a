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

/// Defines methods that pass their arguments to the function of the same name in the crate `$to`, after `$first`.
macro_rules! forward {
    ($to:ident, |$pkg:ident| $first:expr; $($(#[$doc:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        $($(#[$doc])* pub async fn $name(&self, $($arg: $type),*) -> $result {
            let $pkg = self;
            $to::$name($first, $($arg),*).await
        })*
    };
}

mod packages;
mod releases;
mod stacks;
mod trees;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use pkg_author::{
    Built, Component, Copied, Indexed, Lint, LintFinding, LintOptions, Naming, PackageDetails, Pushed, Signed,
    Verified, Verifier,
};
pub use pkg_bundle::{CachePart, CacheUsage, SignatureFormat};
pub use pkg_deploy::{ClusterOverrides, Health, Monitor, Notice, ObjectStatus, PodStatus, TestLog, Touched};
pub use pkg_document::{ErrorKind, Location, Remedy, Report, Severity};
pub use pkg_fetch::Found;
pub use pkg_pipeline::{
    CompareOptions, Comparison, Difference, ExplainOptions, Explained, Explanation, Link, Live, Reached, RenderOptions,
    Role, Uses,
};
pub use pkg_plan::{Allow, HookRun, ObjectChange};
use pkg_release::Connector;
pub use pkg_release::{
    Adoption, Config, Intent, ListOptions, ListedRelease, Managed, Outcome, OverlayChange, OverlayStatus, Owner, Part,
    Plan, RevisionInfo, RunOptions, StackPlace, Status, Summary,
};
pub use pkg_render::{HelmVersion, SettingKind as SetKind, ValueInfo as Value};
pub use pkg_report::{
    Change, Documents, Error, Event, FieldChange, Finding, ObjectName, PackageVersion, ReleaseName, ReleaseResult,
};
pub use pkg_spec::{Inputs, Repo, RepoKind, Reuse};
pub use pkg_stack::{
    MemberOutcome, MemberPlan, MemberStatus, Outdated, StackOptions, StackOutcome, StackPlan, StackStatus, StackSummary,
};

pub use pkg_tree::{CausedChange, Review, ReviewedObject, TreeOptions, Unfollowed};

/// Runs operations with one configuration. It connects to nothing until an operation needs it. Clones share
/// connections.
#[derive(Clone)]
pub struct Pkg {
    config: Arc<Config>,
    connector: Connector,
}

impl Pkg {
    /// `events` hears of progress and warnings. It may be called from any thread, and should return quickly.
    pub fn new(config: Config, events: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { connector: Connector::new(&config, Arc::new(events)), config: config.into() }
    }

    /// The configuration that it was made with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The same, for releases in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        let mut config = self.config.clone();
        Arc::make_mut(&mut config).namespace = Some(namespace.to_owned());
        Self { config, connector: self.connector.in_namespace(namespace) }
    }

    /// The same, for work on one release while others are worked on. Clones will not do, since they share which values
    /// are secret: those of the release that was last looked at. Its events go to `events`, except for those of
    /// requests and of registries.
    pub async fn apart(&self, events: impl Fn(Event) + Send + Sync + 'static) -> Result<Self, Error> {
        Ok(Self { config: self.config.clone(), connector: self.connector.apart(Arc::new(events)).await? })
    }

    /// The same, for records that others may have written: [`Pkg::diff_recorded`] and [`Pkg::explain`] refuse a release
    /// whose [`Status::fetches_from`] is none of `sources`, before they fetch anything. They decrypt nothing.
    pub fn only_from(&self, sources: BTreeSet<String>) -> Self {
        Self { config: self.config.clone(), connector: self.connector.only_from(sources) }
    }

    /// The default registry and the sources that the user has added, in the form that [`Pkg::only_from`] takes.
    pub fn own_sources(&self) -> Result<BTreeSet<String>, Error> {
        pkg_release::own_sources(&self.connector.fetcher)
    }

    /// The namespace of releases. It needs no cluster.
    pub async fn namespace(&self) -> String {
        self.connector.fetcher.cluster.namespace()
    }
}
