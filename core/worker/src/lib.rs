//! Runs what a render needs from the machine: a thread of its own, the clock, randomness, and KCL's evaluator.
//!
//! It never fetches, and holds no login.

mod host;
mod kcl;
mod thread;

pub use host::{DEFAULT_KUBE_VERSION, Host};
pub use kcl::Evaluator;
pub use thread::{compute, cores};
