//! Commands that plan changes to a release, and carry them out.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use pkg_core::Intent;
use pkg_document::Diagnostic;

use super::run::deploy;
use super::stack::{deploy_stack, diff_stack};
use super::{Context, Result, exit_code};
use crate::flags::{AllowFlags, AmendFlags, InputFlags, Named, RemarkFlags, RunFlags, versioned};
use crate::output::Detail;
use crate::stack_flags::{ChoiceFlags, MembershipFlags, is_path, may_be_path, refuse, refuse_choice};

#[derive(Args)]
#[command(
    override_usage = "pkg install [NAME] PACKAGE [OPTIONS]",
    after_help = "\
An install that failed or was interrupted is resumed by running it again.

Examples:
  pkg install logging@1.2 -f values.yaml
  pkg install audit ./logging -n ops --create-namespace"
)]
pub(crate) struct Install {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    inputs: InputFlags,
    /// Generate a chart's passwords anew, although an earlier install has left them or their data
    #[arg(long)]
    regenerate: bool,
    #[command(flatten)]
    remarks: RemarkFlags,
    #[command(flatten)]
    run: RunFlags,
}

impl Install {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let (package, name) = self.named.split()?;
        let mut inputs = self.inputs.into_inputs(context.arguments);
        inputs.regenerate = self.regenerate;
        self.remarks.apply_to(&mut inputs);
        deploy(context, Intent::install(&package, name.as_deref(), inputs), &self.run).await
    }
}

/// What `upgrade` and `diff` both take.
#[derive(Args)]
struct Amendment {
    /// The release, with a new range of versions if you like
    #[arg(value_name = "NAME[@RANGE]")]
    release: String,
    /// Another package for it [default: the one it remembers]
    package: Option<String>,
    /// The version or range, in place of @RANGE
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    /// The URL of a repository to take the package from, which need not be added
    #[arg(long, value_name = "URL", requires = "package")]
    repo: Option<String>,
    /// Install the release if it does not exist
    #[arg(short, long, alias = "allow-unreleased")]
    install: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    amend: AmendFlags,
    #[command(flatten)]
    remarks: RemarkFlags,
}

impl Amendment {
    fn into_intent(self, context: &Context) -> Result<Intent> {
        if self.package.is_none() && is_path(&self.release) {
            let error = Diagnostic::error(format!("`{}` is a package, and not a release's name", self.release));
            return Err(error.hint(format!("name the release first: `NAME {}`", self.release)).into());
        }
        let mut inputs = self.inputs.into_inputs(context.arguments);
        self.amend.apply_to(&mut inputs);
        self.remarks.apply_to(&mut inputs);
        let package = match (self.repo, self.package) {
            (Some(url), Some(package)) => Some(pkg_core::Repo::reference(&url, &package)?),
            (_, package) => package,
        };
        Ok(Intent::upgrade(&versioned(self.release, self.version.as_deref()), package.as_deref(), inputs, self.install))
    }
}

#[derive(Args)]
#[command(after_help = "\
An upgrade starts from what the release remembers: its range of versions, values and overlays.

Examples:
  pkg upgrade logging                              the highest version in the remembered range
  pkg upgrade logging@2 --set level=debug
  pkg upgrade logging --overlay extra-volume.yaml --overlay-secret log-overlay")]
pub(crate) struct Upgrade {
    /// Carry out exactly what `pkg diff --save-plan` wrote, or refuse if the cluster has moved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["package", "version", "InputFlags", "AmendFlags", "RemarkFlags", "AllowFlags"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    amendment: Amendment,
    #[command(flatten)]
    run: RunFlags,
}

impl Upgrade {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let intent = match self.plan {
            Some(file) => Intent::saved_plan(&self.amendment.release, &file),
            None => self.amendment.into_intent(context)?,
        };
        deploy(context, intent, &self.run).await
    }
}

#[derive(Args)]
#[command(
    override_usage = "pkg diff NAME[@RANGE] [PACKAGE] [OPTIONS]\n       pkg diff ./PATH [OPTIONS]",
    after_help = "\
It takes what `pkg upgrade` takes, or a stack's path, and compares the live objects with what the server would store.

Examples:
  pkg diff logging@2
  pkg diff logging -f values.yaml -o markdown --save-plan reviewed.plan
  pkg diff ./prod --stack prod --prune"
)]
pub(crate) struct Diff {
    /// Exit with status 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Show secret values
    #[arg(long)]
    show_secrets: bool,
    /// Write the plan for `pkg upgrade --plan`; it holds the release's secrets
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    #[command(flatten)]
    amendment: Amendment,
    #[command(flatten)]
    allow: AllowFlags,
    #[command(flatten)]
    membership: MembershipFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl Diff {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result<ExitCode> {
        let (Amendment { release, package, .. }, arguments) = (&self.amendment, context.arguments);
        if is_path(release) {
            refuse::<Amendment>(
                arguments,
                "a stack",
                "to diff one release with a package, name it first: `NAME ./PACKAGE`",
            )?;
            if self.save_plan.is_some() {
                return Err(Diagnostic::error("--save-plan is not supported for a stack")
                    .hint("it takes one release")
                    .into());
            }
            let mut options =
                self.choice.options([release].into_iter().chain(package).map(PathBuf::from).collect(), arguments);
            (options.name, options.prune) = (self.membership.stack, self.membership.prune);
            return diff_stack(context, options, &self.allow, (self.show_secrets, self.detailed_exitcode)).await;
        }
        refuse_choice(arguments, "one release")?;
        refuse::<MembershipFlags>(arguments, "one release", "a stack's path has a `/`, as in ./prod")?;
        let alone = package.is_none().then(|| release.clone());
        let mut intent = self.allow.apply_to(self.amendment.into_intent(context)?);
        intent.or_install_given_package();
        let plan = context
            .pkg
            .diff(&intent)
            .await
            .map_err(|error| alone.iter().map(String::as_str).fold(error, may_be_path))?;
        context.terminal.plan(&plan.summary(self.show_secrets), Detail::Full);
        plan.problems().map_or(Ok(()), Err)?;
        self.save_plan.map_or(Ok(()), |file| plan.save(&file))?;
        Ok(exit_code(self.detailed_exitcode, plan.has_changes()))
    }
}

#[derive(Args)]
pub(crate) struct Rollback {
    /// The release
    name: String,
    /// The revision to restore, with its request [default: the last good one before the latest]
    revision: Option<u32>,
    #[command(flatten)]
    run: RunFlags,
}

impl Rollback {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        deploy(context, Intent::rollback(&self.name, self.revision), &self.run).await
    }
}

#[derive(Args)]
#[command(
    after_help = "What holds data (volumes, claims, Namespaces, CRDs) is left and listed, unless you pass --delete-data.\nThat flag also deletes what an earlier upgrade or uninstall has kept."
)]
pub(crate) struct Uninstall {
    /// The releases, or the paths of a stack, whose releases go in the reverse order of their dependencies
    #[arg(required = true, value_name = "NAME|./PATH")]
    names: Vec<String>,
    /// Pass over a release that does not exist
    #[arg(long)]
    ignore_not_found: bool,
    /// Keep the revisions, with their secret values, for `pkg history` and `pkg rollback`
    #[arg(long)]
    keep_history: bool,
    /// Leave every object in the cluster and run no hook, so that another release can take them with --adopt-from
    #[arg(long, conflicts_with = "delete_data")]
    keep_objects: bool,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl Uninstall {
    pub(crate) async fn run(mut self, context: &Context<'_>) -> Result {
        (self.run.keep_history, self.run.allow.keep_objects) = (self.keep_history, self.keep_objects);
        if let Some(path) = self.names.iter().find(|name| is_path(name)) {
            if let Some(name) = self.names.iter().find(|name| !is_path(name)) {
                let error = Diagnostic::error(format!("`{name}` is a release's name, and `{path}` is a stack's path"));
                return Err(error.hint("give either names or paths; a path has a `/`").into());
            }
            let mut options = self.choice.options(self.names.iter().map(PathBuf::from).collect(), context.arguments);
            options.uninstall = true;
            return deploy_stack(context, options, &self.run).await;
        }
        refuse_choice(context.arguments, "a release")?;
        let mut exists = Vec::new();
        for name in &self.names {
            let is_asked = self.ignore_not_found || self.names.len() > 1;
            let has_data =
                async || Ok::<_, pkg_core::Error>(self.run.allow.delete_data && context.pkg.has_kept_data(name).await?);
            exists.push(!is_asked || context.pkg.has_release(name).await? || has_data().await?);
        }
        // A run that was killed has uninstalled the first few already.
        let done = exists.iter().position(|exists| *exists).unwrap_or(0);
        for (index, name) in self.names.iter().enumerate() {
            if !exists[index] && (self.ignore_not_found || index < done) {
                context.terminal.note(&format!("there is no release `{name}`"));
                continue;
            }
            deploy(context, Intent::uninstall(name), &self.run).await?;
        }
        Ok(())
    }
}
