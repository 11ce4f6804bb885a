//! An interpreter for ytt's dialect of Starlark.
//!
//! Blocks close with `end` instead of by indentation, and `while`, recursion and reassigning globals are allowed.
//! A template compiler writes a [`Script`] of code and instructions; the [`Program`] made from it hands those
//! instructions to its [`Host`]. Every [`Value`] remembers the data value that it came from.
//!
//! Nothing here reads files, the environment or the clock, and a [`Thread`] bounds steps, memory and depth.

mod args;
mod call;
mod collections;
mod compare;
mod eval;
mod index;
mod library;
mod operators;
mod program;
mod secrecy;
mod syntax;
mod text;
mod thread;
mod value;

pub use args::Args;
pub use collections::{Dict, List};
pub use library::builtins::names as builtin_names;
pub use program::{Host, Program};
pub use syntax::Script;
pub use thread::{MAX_CALL_DEPTH, MAX_MEMORY, MAX_STEPS, MAX_VALUE_BYTES, Thread};
pub use value::{Kind, Object, Value};

use pkg_document::Diagnostic;

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// Names with their values, in order: what a file exports, or a call's keyword arguments.
pub type Members = Vec<(pkg_document::Str, Value)>;

/// A failure without a position. The evaluator adds that of the expression that it is running.
pub fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(message))
}
