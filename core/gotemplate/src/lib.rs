//! Go's template language, with Sprig's functions and Helm's or [helmfile's](helmfile).
//!
//! An [`Engine`] holds a set of named templates and runs them on [`Value`]s. Its output is a [`Buffer`]: text that
//! knows which template line wrote each part, and which value supplied it.

mod engine;
mod format;
mod functions;
mod generated;
pub mod helmfile;
mod parse;
mod scan;
mod syntax;
mod text;
mod value;

use std::time::SystemTime;

use pkg_document::{Diagnostic, Node};

pub use engine::Engine;
pub use functions::encoding::to_yaml;
pub use functions::function_names;
pub use generated::{Generated, GeneratedKind, GeneratedValue, Taint};
pub use syntax::File;
pub use text::{Buffer, Span, Text};
pub use value::{Data, Dict, List, Object, Record, Shape, Value};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// How many steps one engine may run. A step is a command, a turn of a loop, or as much work in a function.
pub const MAX_STEPS: u64 = 6_000_000;
/// How deep blocks, parentheses, `include`, `template` and `tpl` may nest while running.
pub const MAX_CALL_DEPTH: usize = 5000;
/// How deep blocks and parentheses may nest in a template's text, and lists and maps in a value.
pub const MAX_NESTING: usize = 200;
/// The most bytes in one string, or in one template's output.
pub const MAX_TEXT: usize = 32 << 20;
/// The most items in one list, or in a value that is printed, copied or compared.
pub const MAX_ITEMS: usize = 1_000_000;
/// How many bytes of strings, lists, maps and output one engine may produce in all.
pub const MAX_WORK: usize = 256 << 20;

/// What a template can reach outside the engine: the cluster, the clock and randomness.
pub trait Host {
    /// An object of the cluster, or a list of them if `name` is empty. Offline it gives `None`.
    fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Option<Node>, String>;
    fn now(&self) -> SystemTime;
    /// Fills `bytes` from a source that is fit for keys.
    fn fill_random(&self, bytes: &mut [u8]);
}

pub(crate) fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(message))
}

/// Another library's error as ours.
pub(crate) fn foreign(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

pub(crate) fn check_text(length: usize) -> Result<()> {
    if length > MAX_TEXT { fail(format!("the text is past the limit of {} MiB", MAX_TEXT >> 20)) } else { Ok(()) }
}

pub(crate) fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS { fail(format!("the value is past the limit of {MAX_ITEMS} items")) } else { Ok(()) }
}

pub(crate) fn check_nesting(depth: usize) -> Result<()> {
    if depth > MAX_NESTING { fail(format!("nesting is past the limit of {MAX_NESTING} levels")) } else { Ok(()) }
}
