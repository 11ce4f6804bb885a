//! The `sandbox` command.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use pkg_registry_tests::{Result, Sandbox, tools};

const USAGE: &str = "usage:
  sandbox run -- COMMAND...   start a cluster and a registry, run the command, and stop them
  sandbox up                  start them, print the exports, and stay until interrupted
  sandbox tools               find or install the programs, and print their directories for PATH";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let result = match arguments.as_slice() {
        [verb, dashes, program, rest @ ..] if verb == "run" && dashes == "--" => run(program, rest),
        [verb] if verb == "up" => up(),
        [verb] if verb == "tools" => print_tools(),
        _ => Err(USAGE.into()),
    };
    result.unwrap_or_else(|error| {
        eprintln!("sandbox: {error}");
        ExitCode::FAILURE
    })
}

fn run(program: &OsString, arguments: &[OsString]) -> Result<ExitCode> {
    let sandbox = start()?;
    let status = Command::new(program).args(arguments).envs(sandbox.environment()).status();
    let status = status.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn up() -> Result<ExitCode> {
    let sandbox = start()?;
    for (name, value) in sandbox.environment() {
        println!("export {name}='{}'", value.replace('\'', r"'\''"));
    }
    eprintln!("sandbox: ready; Ctrl-C stops it");
    loop {
        std::thread::park();
    }
}

fn start() -> Result<Sandbox> {
    eprintln!("sandbox: starting a cluster and a registry on loopback");
    Sandbox::start()
}

fn print_tools() -> Result<ExitCode> {
    println!("{}", env::join_paths(tools::directories()?)?.display());
    Ok(ExitCode::SUCCESS)
}
