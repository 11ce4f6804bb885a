//! Many releases under one plan, from `Release` documents or from a helmfile.
//!
//! It decides which releases a run has and in which order they go. `pkg-release` plans and applies each of them.

mod charts;
mod documents;
mod graph;
mod helmfile;
mod hooks;
mod member;
mod options;
mod outdated;
mod overlap;
mod packages;
mod plan;
mod read;
mod render;
mod roster;
mod run;
mod status;
mod summary;

pub use charts::locate_chart;
pub use helmfile::{helmfile_options, is_helmfile};
pub use options::StackOptions;
pub use outdated::{Outdated, outdated};
pub use plan::{StackPlan, diff_stack};
pub use render::render_helmfile;
pub use run::deploy_stack;
pub use status::{MemberStatus, StackStatus, stack_status};
pub use summary::{MemberOutcome, MemberPlan, StackOutcome, StackSummary};

/// How many releases are read, planned or written at once.
const CONCURRENCY: usize = 32;
