//! Turns a package and a request into objects, and explains and compares them.
//!
//! It never writes to a cluster, and does not depend on the crates that can.

mod compare;
mod explain;
mod inputs;
mod print;
mod render;
mod secrets;

pub use compare::{CompareOptions, Comparison, Difference, Side, compare, compare_sides};
pub use explain::{
    ExplainOptions, Explained, Explanation, Link, Live, Reached, Role, Subject, Uses, explain_among, explain_field,
    explain_path, package_subject, render_with_origins,
};
pub use inputs::render_inputs;
pub use print::{pick_objects, render, render_into, render_request};
pub use render::{RenderOptions, checked_manifest, manifest_of};
pub use secrets::{mask_names, offline_redactor, secret_values, secret_values_in};
