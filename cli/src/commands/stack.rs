//! Commands that work on a stack: many releases under one plan.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use pkg_core::{StackOptions, StackPlan};

use super::run::{conclusion, is_agreed, run_options};
use super::{Context, Result, exit_code};
use crate::flags::{AllowFlags, RunFlags};
use crate::output::{Detail, stack, table};
use crate::stack_flags::{ChoiceFlags, MembershipFlags};

#[derive(Args)]
#[command(
    override_usage = "pkg apply PATH... [OPTIONS]",
    after_help = "\
Every release is rendered and checked before the first write. Each starts once those that it depends on are ready.

Examples:
  pkg apply ./prod --stack prod --prune
  pkg apply ./helmfile.yaml -e prod --selector tier=web
  pkg get request logging > logging.yaml
  pkg apply -f logging.yaml"
)]
pub(crate) struct Apply {
    /// Files or directories of Release documents, or helmfiles
    #[arg(value_name = "PATH", required_unless_present = "file")]
    paths: Vec<PathBuf>,
    /// A file of Release, PackageInstall or App documents, which run one after another; - is standard input
    #[arg(short, long, alias = "filename")]
    file: Vec<PathBuf>,
    /// Make a chart's generated passwords and certificates anew
    #[arg(long)]
    regenerate: bool,
    #[command(flatten)]
    membership: MembershipFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    run: RunFlags,
}

impl Apply {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let is_list = self.paths.is_empty() && self.file.iter().all(|it| !it.is_dir() && !context.pkg.is_helmfile(it));
        let mut options = self.choice.options([self.file, self.paths].concat(), context.arguments);
        (options.name, options.prune) = (self.membership.stack, self.membership.prune);
        (options.regenerate, options.as_list) = (self.regenerate, is_list);
        deploy_stack(context, options, &self.run).await
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  pkg outdated ./prod")]
pub(crate) struct Outdated {
    /// Files or directories of Release documents, or helmfiles
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl Outdated {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result {
        let found = pkg.outdated(&self.choice.options(self.paths, arguments)).await?;
        let row = |it: &pkg_core::Outdated| {
            let [installed, wanted] = [&it.installed, &it.wanted].map(|version| version.clone().unwrap_or("-".into()));
            [
                it.release.name.clone(),
                it.release.namespace.clone(),
                installed,
                wanted,
                it.latest.clone(),
                it.package.clone(),
            ]
        };
        terminal.result(&found, || match found.is_empty() {
            true => "No package has a newer version.\n".into(),
            false => table(["NAME", "NAMESPACE", "INSTALLED", "WANTED", "LATEST", "PACKAGE"], found.iter().map(row)),
        })
    }
}

fn with_permissions(mut options: StackOptions, flags: &AllowFlags) -> StackOptions {
    (options.allow, options.adopt_from) = (flags.allow(), flags.adopt_from.clone());
    options
}

pub(super) async fn diff_stack(
    Context { pkg, terminal, .. }: &Context<'_>,
    options: StackOptions,
    allow: &AllowFlags,
    (show_secrets, detailed_exitcode): (bool, bool),
) -> Result<ExitCode> {
    let plan = pkg.diff_stack(&with_permissions(options, allow)).await?;
    terminal.stack_plan(&plan.summary(show_secrets), Detail::Full);
    plan.problems().map_or(Ok(exit_code(detailed_exitcode, plan.has_changes())), Err)
}

pub(super) async fn deploy_stack(
    Context { pkg, terminal, .. }: &Context<'_>,
    stack: StackOptions,
    flags: &RunFlags,
) -> Result {
    let stack = with_permissions(stack, &flags.allow);
    // The releases of `-f FILE` are each reported as if they had run alone.
    let is_apart = stack.as_list && stack.name.is_none();
    terminal.report_releases_apart(is_apart);
    let show = |plan: &StackPlan, detail| match plan.summary(false) {
        summary if is_apart => summary.releases.iter().for_each(|release| terminal.plan(&release.plan, detail)),
        summary => terminal.stack_plan(&summary, detail),
    };
    if flags.dry_run.is_some() {
        let plan = pkg.diff_stack(&stack).await?;
        show(&plan, Detail::Full);
        return plan.obstacles().map_or(Ok(()), Err);
    }
    let options = run_options(flags);
    let review = |plan: &StackPlan| {
        show(plan, Detail::BeforeRun);
        !(options.interactive && plan.has_changes() && plan.obstacles().is_none())
            || is_agreed(terminal, plan.summary(false).context.as_deref())
    };
    let outcome = pkg.deploy_stack(&stack, &options, review).await?;
    terminal.clear_progress();
    if is_apart {
        for release in &outcome.releases {
            match (&release.outcome, &release.reason) {
                (Some(own), _) => terminal.outcome(own, || conclusion(own, flags.hide_notes)),
                (None, Some(reason)) if release.result == pkg_core::ReleaseResult::Skipped => {
                    terminal.note(&format!("{} was skipped: {reason}", release.release));
                }
                _ => {}
            }
        }
    } else {
        terminal.outcome(&outcome, || stack::outcome(&outcome, flags.hide_notes));
    }
    outcome.error.map_or(Ok(()), Err)
}
