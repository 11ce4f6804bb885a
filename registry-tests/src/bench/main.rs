//! The `bench` command: runs `pkg` beside Helm, Kustomize and kubectl, and prints Markdown tables.
//!
//! A time counts only once the command's effect has been checked; a failed check ends the run.

mod app;
mod controller;
mod deploy;
mod distance;
mod floor;
mod machine;
mod overlays;
mod registry;
mod render;
mod review;
mod stack;
mod startup;
mod stopwatch;
mod table;
mod wire;
mod workbench;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use pkg_registry_tests::Result;
use serde_json::Value;

use workbench::Workbench;

/// Larger releases are for `pkg` and the floor alone: Helm would take half an hour.
const MOST_FOR_PEERS: usize = 1000;

/// Measure pkg beside Helm, helmfile, Kustomize and kubectl, on a cluster and a registry of its own
#[derive(Parser)]
#[command(name = "bench")]
struct Options {
    /// The program to measure [default: the release binary, which Cargo builds]
    #[arg(long, value_name = "PATH")]
    pkg: Option<PathBuf>,
    /// The sections to run
    #[arg(long, value_name = "SECTION,...", value_delimiter = ',', default_value = "start-up,render,registry,deploy")]
    only: Vec<Section>,
    /// How many objects to render and deploy; above 1000, only pkg and the floor deploy them
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "10,100,1000,10000")]
    #[arg(value_parser = at_least(10))]
    sizes: Vec<usize>,
    /// How often to measure each row [default: quick rows more often than slow ones]
    #[arg(long, value_name = "N", value_parser = at_least(1))]
    runs: Option<usize>,
    /// How many overlays a package has, each for one of as many objects
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "200,2000", value_parser = at_least(1))]
    overlay_sizes: Vec<usize>,
    /// How many releases a stack has; above 100, only pkg runs it
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "100,1000", value_parser = at_least(1))]
    stack_sizes: Vec<usize>,
    /// How many releases a reviewed repository has
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "200,2000", value_parser = at_least(2))]
    review_sizes: Vec<usize>,
    /// How many Releases the controller holds
    #[arg(long, value_name = "N", default_value = "1000", value_parser = at_least(1))]
    releases: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    StartUp,
    Render,
    Registry,
    Deploy,
    RoundTrips,
    Overlays,
    Stack,
    Review,
    Controller,
}

fn at_least(least: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(least..)
}

fn main() -> ExitCode {
    match stopwatch::serve().unwrap_or_else(|| run(&Options::parse())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let pkg = match &options.pkg {
        Some(path) => path.canonicalize().map_err(|error| format!("{}: {error}", path.display()))?,
        None => build_release()?,
    };
    let (bench, start) = (Workbench::new(pkg, options.runs)?, Instant::now());
    machine::describe(&bench)?;
    for section in &options.only {
        match section {
            Section::StartUp => startup::run(&bench)?,
            Section::Render => render::run(&bench, &options.sizes)?,
            Section::Registry => registry::run(&bench)?,
            Section::Deploy => deploy::run(&bench, &options.sizes)?,
            Section::RoundTrips => distance::run(&bench)?,
            Section::Overlays => overlays::run(&bench, &options.overlay_sizes)?,
            Section::Stack => stack::run(&bench, &options.stack_sizes)?,
            Section::Review => review::run(&bench, &options.review_sizes)?,
            Section::Controller => controller::run(&bench, options.releases)?,
        }
    }
    println!("\nThe run took {} s.", start.elapsed().as_secs());
    Ok(())
}

fn build_release() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--locked", "--package=pkg-cli", "--message-format=json-render-diagnostics"]);
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output()?;
    let messages = output.stdout.split(|byte| *byte == b'\n');
    let built = messages
        .filter_map(|line| serde_json::from_slice::<Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(built.filter(|_| output.status.success()).ok_or("Cargo did not build pkg; --pkg names a binary")?)
}

/// Fails with the complaint unless `holds`.
fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(complaint().into()) }
}
