//! Runs the command that was asked for.

use std::process::ExitCode;

use clap::CommandFactory;
use pkg_document::Diagnostic;

use crate::args::{Cli, Command};
use crate::commands::{Context, Result};

pub(crate) async fn run(command: Command, context: &Context<'_>) -> Result<ExitCode> {
    if context.terminal.wants_sarif() && !matches!(command, Command::Lint(_)) {
        return Err(Diagnostic::error("only `pkg lint` writes SARIF").hint("use -o json or -o yaml").into());
    }
    match command {
        Command::Init(command) => command.run(context)?,
        Command::Lint(command) => return command.run(context).await,
        Command::Fmt(command) => return command.run(context),
        Command::Schema(command) => command.run(context).await?,
        Command::Render(command) => command.run(context).await?,
        Command::Compare(command) => return command.run(context).await,
        Command::Build(command) => command.run(context).await?,
        Command::Push(command) => command.run(context).await?,
        Command::Repo(command) => command.run(context).await?,
        Command::Search(command) => command.run(context).await?,
        Command::Login(command) => command.run(context).await?,
        Command::Logout(command) => command.run(context).await?,
        Command::Versions(command) => command.run(context).await?,
        Command::Show(command) => command.run(context).await?,
        Command::Pull(command) => command.run(context).await?,
        Command::Copy(command) => command.run(context).await?,
        Command::Sign(command) => command.run(context).await?,
        Command::Verify(command) => command.run(context).await?,
        Command::Cache(command) => command.run(context)?,
        Command::Install(command) => command.run(context).await?,
        Command::Diff(command) => return command.run(context).await,
        Command::Upgrade(command) => command.run(context).await?,
        Command::Apply(command) => command.run(context).await?,
        Command::Rollback(command) => command.run(context).await?,
        Command::Uninstall(command) => command.run(context).await?,
        Command::Test(command) => command.run(context).await?,
        Command::Adopt(command) => command.run(context).await?,
        Command::List(command) => command.run(context).await?,
        Command::Status(command) => command.run(context).await?,
        Command::Outdated(command) => command.run(context).await?,
        Command::History(command) => command.run(context).await?,
        Command::Get(command) => command.run(context).await?,
        Command::Explain(command) => command.run(context).await?,
        Command::Who(command) => command.run(context).await?,
        Command::Controller(command) => command.run(context).await?,
        Command::Sync(command) => command.run(context).await?,
        Command::Suspend(command) => command.run(context).await?,
        Command::Resume(command) => command.run(context).await?,
        Command::Ui(command) => command.run(context).await?,
        Command::Man(command) => command.run(context, Cli::command())?,
        Command::Completions { shell } => context.terminal.print_data(&crate::complete::script(shell)),
    }
    Ok(ExitCode::SUCCESS)
}
