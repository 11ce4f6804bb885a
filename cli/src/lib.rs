//! The `pkg` program: arguments in, text out. What it does is in `pkg-core`.
//!
//! It is a library only so that the end-to-end tests can build it too, and has no API.

mod args;
mod cluster_flags;
mod commands;
mod complete;
mod dispatch;
mod flags;
mod habits;
mod output;
mod reference;
mod signals;
mod stack_flags;
mod tree_flags;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use pkg_core::{Config, Error, Pkg};
use pkg_document::Diagnostic;
use tokio::runtime::Builder;

use args::Cli;
use output::Terminal;

#[doc(hidden)]
pub fn main() -> ExitCode {
    if let Some(status) = pkg_controller::serve_render() {
        return status;
    }
    complete::answer_shell();
    let parsed = Cli::matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            match habits::explain(&error) {
                Some(advice) => Terminal::new(output::Format::Text, false).error(&advice.into()),
                None => _ = error.print(),
            }
            // Status 2, which is usual for a wrong command line, means "there are changes" here.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    let terminal = Terminal::new(cli.global.output, cli.global.verbose).folding(!cli.global.full);
    let outcome = run(cli, &matches, &terminal).and_then(|code| terminal.check_written().map(|()| code));
    terminal.clear_progress();
    outcome.unwrap_or_else(|error| {
        terminal.error(&error);
        ExitCode::FAILURE
    })
}

/// Parses a command line, whose first word is the program, and runs nothing. The tests of the manual use it.
#[doc(hidden)]
pub fn check_arguments(words: &[String]) -> Result<(), String> {
    match Cli::command().try_get_matches_from(words) {
        Err(error) if error.use_stderr() => Err(error.to_string()),
        _ => Ok(()),
    }
}

fn run(cli: Cli, matches: &clap::ArgMatches, terminal: &Terminal) -> Result<ExitCode, Error> {
    let mut config = Config::from_environment()?;
    cli.global.apply_to(&mut config);
    cluster_flags::follow_timeout(matches, &mut config.cluster);
    if let args::Command::Push(push) = &cli.command {
        config.registry = push.destination.clone().or(config.registry);
    }
    let events = terminal.clone();
    let pkg = Pkg::new(config, move |event| events.event(&event));

    // A release's lock is renewed on a worker, whatever the main thread is busy with.
    let is_busy = matches!(cli.command, args::Command::Controller(_));
    let workers =
        if is_busy { std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)) } else { 1 };
    let mut builder =
        if cli.command.is_offline() { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    if is_busy {
        // The controller plans on its workers, which so need the stack that other commands have on the main thread.
        builder.thread_stack_size(8 << 20);
    }
    let runtime = builder.worker_threads(workers).enable_all().build();
    let runtime = runtime.map_err(|error| Diagnostic::error(format!("cannot start: {error}")))?;
    let arguments = matches.subcommand().map_or(matches, |(_, arguments)| arguments);
    let outcome = runtime.block_on(dispatch::run(cli.command, &commands::Context { pkg, terminal, arguments }));
    runtime.shutdown_background();
    outcome
}

fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| duration.try_into().ok());
    parsed.ok_or("write a duration with its unit, such as 90s, 5m or 1h30m")
}
