//! The commands, each with its arguments.

pub(crate) mod adopt;
pub(crate) mod author;
pub(crate) mod cache;
pub(crate) mod compare;
pub(crate) mod controller;
pub(crate) mod copy;
pub(crate) mod deploy;
pub(crate) mod explain;
pub(crate) mod find;
pub(crate) mod get;
pub(crate) mod inspect;
pub(crate) mod lint;
pub(crate) mod login;
pub(crate) mod render;
pub(crate) mod repo;
mod run;
pub(crate) mod stack;
pub(crate) mod steer;
pub(crate) mod test;
pub(crate) mod tools;
pub(crate) mod trust;
pub(crate) mod ui;

use std::process::ExitCode;

use pkg_core::{Error, Pkg};

use crate::output::Terminal;

pub(crate) struct Context<'a> {
    pub(crate) pkg: Pkg,
    pub(crate) terminal: &'a Terminal,
    /// The command's arguments as typed, for their order.
    pub(crate) arguments: &'a clap::ArgMatches,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

/// The status that `--detailed-exitcode` asks for.
fn exit_code(detailed: bool, has_changes: bool) -> ExitCode {
    if detailed && has_changes { ExitCode::from(2) } else { ExitCode::SUCCESS }
}
