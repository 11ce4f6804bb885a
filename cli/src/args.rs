//! The commands. Each one's arguments are beside its code.

use clap::error::ErrorKind;
use clap::{ArgMatches, Args, CommandFactory, Parser, Subcommand};

use crate::commands::{
    adopt, author, cache, compare, controller, copy, deploy, explain, find, get, inspect, lint, login, render, repo,
    stack, steer, test, tools, trust, ui,
};
use crate::flags::Global;

/// Build, diff and install Kubernetes packages.
#[derive(Parser)]
#[command(
    name = "pkg",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  pkg push ./logging
  pkg install logging@1.2 -f values.yaml
  pkg upgrade logging --overlay extra-volume.yaml"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: Global,
}

impl Cli {
    /// Reads the process's arguments. To describe every command takes a tenth of a small render's time, so `render`
    /// and `--version` are first tried alone. Help and mistakes always meet the whole description.
    pub(crate) fn matches() -> Result<ArgMatches, clap::Error> {
        let bare = || clap::Command::new("pkg").version(env!("CARGO_PKG_VERSION"));
        let alone = match std::env::args_os().nth(1) {
            Some(word) if word == "--version" => Some(bare()),
            Some(word) if word == "render" => Some(
                Global::augment_args(bare()).subcommand(render::Render::augment_args(clap::Command::new("render"))),
            ),
            _ => None,
        };
        let outcome = alone.map(clap::Command::try_get_matches);
        outcome
            .filter(|outcome| outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::DisplayVersion))
            .unwrap_or_else(|| Self::command().try_get_matches())
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start a new package
    #[command(alias = "create")]
    Init(author::Init),
    /// Check packages without a cluster
    Lint(lint::Lint),
    /// Format YAML files, keeping comments
    Fmt(tools::Fmt),
    /// Print the JSON Schema of a package's values
    Schema(tools::Schema),
    /// Print the objects that a package renders
    #[command(alias = "template")]
    Render(render::Render),
    /// Show how two profiles, versions, sets of values or directories differ, offline
    Compare(compare::Compare),
    /// Write a package's archive to a file
    #[command(alias = "package")]
    Build(author::Build),
    /// Publish a package in a registry
    Push(author::Push),

    /// Add, list, update or remove sources of packages
    Repo(repo::Repo),
    /// Find packages in the added sources
    Search(repo::Search),
    /// Store credentials for a registry, as Docker does
    Login(login::Login),
    /// Forget the credentials for a registry
    Logout(login::Logout),
    /// List a package's versions
    Versions(find::Versions),
    /// Describe a package, or print its values or its README
    Show(find::Show),
    /// Fetch a package's files into a directory
    Pull(find::Pull),
    /// Copy a package with its images and signatures, to a registry or a tar file
    Copy(copy::CopyPackage),
    /// Sign a package in a registry, with cosign's key
    Sign(trust::Sign),
    /// Check a package's signature
    Verify(trust::Verify),
    /// Show or clear the cache of what was fetched
    Cache(cache::Cache),

    /// Install a package as a release
    Install(deploy::Install),
    /// Show what an upgrade would change
    Diff(deploy::Diff),
    /// Change a release: its version, values or overlays
    Upgrade(deploy::Upgrade),
    /// Install or upgrade many releases under one plan, from Release documents or a helmfile
    Apply(stack::Apply),
    /// Go back to an earlier revision
    Rollback(deploy::Rollback),
    /// Delete a release and its objects
    #[command(alias = "delete")]
    Uninstall(deploy::Uninstall),
    /// Take over a release that Helm installed
    Adopt(adopt::Adopt),
    /// Run a release's test hooks
    Test(test::Test),

    /// List releases
    #[command(alias = "ls")]
    List(inspect::List),
    /// Show a release's health, and why anything is not ready
    Status(inspect::Status),
    /// List the releases of a stack whose packages have newer versions
    Outdated(stack::Outdated),
    /// List a release's revisions
    History(inspect::History),
    /// Print what a revision keeps: its values, objects, notes or request
    Get(get::Get),
    /// Show the values, template and overlays that made a field, or where a value ends up
    Explain(explain::Explain),
    /// Tell which release, or which other tool, produced an object
    Who(inspect::Who),
    /// Show releases in a browser, live
    Ui(ui::Ui),

    /// Keep releases in sync with their Release resources
    Controller(controller::Controller),
    /// Have the controller apply a release now, and wait for the outcome
    Sync(steer::Sync),
    /// Have the controller leave a release alone
    Suspend(steer::Suspend),
    /// Hand a suspended release back to the controller
    Resume(steer::Resume),

    /// Write the manual pages to a directory
    Man(tools::Man),
    /// Print a completion script for a shell
    #[command(alias = "completion")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Whether it only works on a package's files, and so holds no lock.
    pub(crate) fn is_offline(&self) -> bool {
        matches!(
            self,
            Self::Init(_) | Self::Lint(_) | Self::Fmt(_) | Self::Schema(_) | Self::Render(_) | Self::Compare(_)
        )
    }
}
