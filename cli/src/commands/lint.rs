//! `pkg lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use pkg_core::{LintOptions, Severity};
use pkg_document::{Diagnostic, counted};

use super::{Context, Result};
use crate::flags::InputFlags;
use crate::stack_flags::{ChoiceFlags, refuse, refuse_choice};
use crate::tree_flags::TreeFlags;

#[derive(Args)]
#[command(after_help = "\
Examples:
  pkg lint ./logging -f values.yaml
  pkg lint packages/* --kube-version 1.31 --crds crds.yaml -o sarif
  pkg lint ./clusters/prod --follow")]
pub(crate) struct Lint {
    /// A package's directory, or a file of objects
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The Kubernetes version to check for [default: the newest built in]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// A file of CRDs that the package uses but does not hold
    #[arg(long, value_name = "FILE")]
    crds: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    tree: TreeFlags,
}

impl Lint {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result<ExitCode> {
        let mut options = LintOptions::default();
        (options.kube_version, options.crd_files) = (self.kube_version, self.crds);
        let (inputs, is_helmfile) =
            (self.inputs.into_inputs(arguments), self.paths.iter().any(|it| pkg.is_helmfile(it)));
        if !is_helmfile {
            refuse_choice(arguments, "anything but a helmfile")?;
        }
        let lint = match &self.paths[..] {
            _ if !self.tree.follow && !is_helmfile => {
                refuse::<TreeFlags>(arguments, "a check without --follow", "pass --follow")?;
                pkg.lint(&self.paths, &inputs, &options).await?
            }
            [path] => {
                pkg.lint_tree(&self.tree.options(path.clone(), inputs, &self.choice, arguments), &options).await?
            }
            _ => return Err(Diagnostic::error("a helmfile, or a path with --follow, is checked alone").into()),
        };
        if terminal.wants_sarif() {
            terminal.print_data(&format!("{:#}\n", lint.to_sarif()));
        } else {
            terminal.result(&lint, || text(&lint))?;
        }
        let failed = lint.count(Severity::Error) > 0 || self.strict && !lint.findings.is_empty();
        Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn text(lint: &pkg_core::Lint) -> String {
    let mut text = String::new();
    for finding in &lint.findings {
        let mut report = finding.report.clone();
        report.notes.extend(finding.profiles.iter().map(|profile| format!("with the profile {profile}")));
        text += &format!("{}\n\n", report.render(true));
    }
    text += &format!(
        "Checked {} for Kubernetes {}: {}, {}.\n",
        counted(lint.objects, "object", "objects"),
        lint.kube_version,
        counted(lint.count(Severity::Error), "error", "errors"),
        counted(lint.count(Severity::Warning), "warning", "warnings"),
    );
    text
}
