//! Times one command and takes its peak memory.
//!
//! Linux starts a child's peak memory at that of its parent, and the benchmark grows large. So a fresh copy of this
//! program, which is small, starts each command.

use std::env;
use std::fs::File;
use std::process::Command;
use std::time::{Duration, Instant};

use pkg_registry_tests::Result;
use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// The first argument of the copy. The command follows.
pub(crate) const FLAG: &str = "--stopwatch";
/// The files in the working directory that take the command's output.
pub(crate) const STDOUT: &str = "stdout";
pub(crate) const STDERR: &str = "stderr";

/// What the copy prints, as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) code: Option<i32>,
    pub(crate) time: Duration,
    /// In bytes.
    pub(crate) memory: u64,
}

/// Does the copy's work, if this process is one.
pub(crate) fn serve() -> Option<Result<()>> {
    let mut arguments = env::args_os().skip(1);
    arguments.next().filter(|first| *first == FLAG)?;
    Some(measure(Command::new(arguments.next()?).args(arguments)))
}

fn measure(command: &mut Command) -> Result<()> {
    command.stdout(File::create(STDOUT)?).stderr(File::create(STDERR)?);
    let start = Instant::now();
    let used = command.spawn()?.wait4()?;
    let reading = Reading { code: used.status.code(), time: start.elapsed(), memory: used.rusage.maxrss };
    println!("{}", serde_json::to_string(&reading)?);
    Ok(())
}
