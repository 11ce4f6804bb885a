//! Decides what a run does to the cluster. Nothing here reads or writes one.
//!
//! [`Manifest::prepare`] makes rendered objects fit to send. [`Plan::draft`] compares them with what is live, and says
//! which need the server's opinion. [`Plan::conclude`] takes the dry runs' answers, asks the [`Guard`] what may
//! be deleted, and orders the steps.

mod api_error;
mod conclude;
mod cost;
mod discovery;
mod draft;
mod fields;
mod guard;
mod handover;
mod hash;
mod hooks;
mod invalid_fields;
mod inventory;
mod kapp;
mod keep;
mod manifest;
mod order;
mod peers;
mod platform;
mod pods;
mod policy;
mod ready;
mod redact;
mod release;
mod shared;
mod step;
mod summary;
mod write;

pub use api_error::{ApiError, Cause};
pub use conclude::{Check, NEEDS_WHAT_IS_CREATED};
pub use cost::cel_steps;
pub use discovery::{Discovery, Kind, is_built_in};
pub use draft::{History, Observed, PlanInput, scale_target};
pub use guard::{
    Admission, Contents, Dependent, Guard, Survey, SurveyScope, Verdict, disown, is_anchored, is_claim_of, is_stuck,
    mounted_claims, touch,
};
pub use handover::{Handover, Return};
pub use hooks::{Hook, HookEvent, Operation, hook_words};
pub use inventory::{Entry, Inventory};
pub use keep::KeepReason;
pub use manifest::Manifest;
pub use order::{Edge, Graph, Milestone};
pub use peers::{Expected, Peers};
pub use pods::pod_spec_path;
pub use ready::{Readiness, condition};
pub use redact::Redactor;
pub use release::{FIELD_MANAGER, NAME_LABEL, NAMESPACE_LABEL, RECORD_LABEL, ReleaseId, other_tool};
pub use step::{Action, Allow, Change, Plan, Step};
pub use summary::{HookRun, ObjectChange};
pub use write::Write;
