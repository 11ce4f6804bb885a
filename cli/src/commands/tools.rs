//! Commands that serve an author's editor and checks.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use pkg_document::Diagnostic;
use serde_json::json;

use super::{Context, Result};

#[derive(Args)]
pub(crate) struct Fmt {
    /// A package's directory, or a YAML file
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

impl Fmt {
    pub(crate) fn run(self, Context { pkg, terminal, .. }: &Context) -> Result<ExitCode> {
        let files = pkg.format(&self.paths, self.check)?;
        let verb = if self.check { "Not formatted:" } else { "Formatted" };
        let names: Vec<String> = files.iter().map(|file| file.display().to_string()).collect();
        terminal.result(&json!({"files": names}), || names.iter().map(|name| format!("{verb} {name}\n")).collect())?;
        Ok(if self.check && !files.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  pkg schema logging@1.2 > logging.schema.json
  pkg schema --manifest > .package.schema.json")]
pub(crate) struct Schema {
    /// A package (name@1.2, oci://host/name@1.2, ./directory, ./name.tgz)
    #[arg(default_value = ".")]
    package: String,
    /// Print the schema of package.yaml instead
    #[arg(long, conflicts_with = "package")]
    manifest: bool,
}

impl Schema {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let schema = if self.manifest { pkg.manifest_schema() } else { pkg.values_schema(&self.package).await? };
        terminal.result(&schema, || format!("{schema:#}\n"))
    }
}

#[derive(Args)]
pub(crate) struct Man {
    /// Where to write them, such as ~/.local/share/man/man1
    directory: PathBuf,
    /// Write the manual's commands.md instead
    #[arg(long, hide = true)]
    markdown: bool,
}

impl Man {
    pub(crate) fn run(self, Context { terminal, .. }: &Context, cli: clap::Command) -> Result {
        let directory = self.directory.display().to_string();
        std::fs::create_dir_all(&self.directory)
            .and_then(|()| match self.markdown {
                true => std::fs::write(self.directory.join("commands.md"), crate::reference::markdown(cli)),
                false => clap_mangen::generate_to(cli, &self.directory),
            })
            .map_err(|error| Diagnostic::error(format!("cannot write to {directory}: {error}")))?;
        terminal.result(&json!({"directory": directory}), || format!("Wrote the manual pages to {directory}\n"))
    }
}
