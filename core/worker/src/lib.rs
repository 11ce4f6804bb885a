//! Runs what a render needs from the machine: a thread or a process of its own, the clock, randomness, and KCL's evaluator.
//!
//! It never fetches, and holds no login.

mod child;
mod host;
mod isolation;
mod kcl;
mod protocol;
mod renderer;
mod services;
mod thread;

pub use child::serve_parent;
pub use host::{DEFAULT_KUBE_VERSION, Host};
pub use isolation::Isolation;
pub use kcl::Evaluator;
pub use renderer::Renderer;
pub use thread::{compute, cores};
