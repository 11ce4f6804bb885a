//! Everything that talks to a cluster: observing it, carrying out plans, explaining failures, and release records.
//!
//! What to do is decided in `pkg-plan`. This crate decides only when to try again.

mod check;
mod cluster;
mod crds;
mod diagnose;
mod drift;
mod execute;
mod health;
mod helm_secrets;
mod hooks;
mod lock;
mod monitor;
mod new_namespaces;
mod observe;
mod phases;
mod planner;
mod record;
mod recovery;
mod run;
mod settings;
mod survey;
mod takeover;

pub use cluster::{Cluster, ClusterOverrides, Connection, SharedLists};
pub use diagnose::{PodStatus, SourceMap};
pub use drift::{plan_put_back, put_back};
pub use health::{Health, ObjectStatus, health, owners};
pub use helm_secrets::HelmSecrets;
pub use hooks::{TestLog, check_hooks};
pub use lock::Lock;
pub use monitor::{Monitor, Notice, Touched, ping};
use pkg_report::{Event, Events, Finding};
pub use planner::{assign_versions, cluster_wide_remains, has_left_data, plan, scout_objects};
pub use record::{
    Attempts, Content, ListedHead, Membership, ReadError, Record, Remarks, Revision, State, StoredRevision,
};
pub use recovery::tidy_up;
pub use run::{Run, await_ready, create_namespace, repair, run_tests};
pub use settings::Settings;
pub use takeover::{Imported, Takeover, give_back};
