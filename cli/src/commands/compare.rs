//! The command that compares two variants of a package, two revisions of a release, or a repository with a commit.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use pkg_core::{CompareOptions, SetKind};

use super::{Context, Result, exit_code};
use crate::flags::InputFlags;
use crate::stack_flags::{ChoiceFlags, refuse};
use crate::tree_flags::TreeFlags;

#[derive(Args)]
#[command(
    group = ArgGroup::new("second").required(true).multiple(true),
    after_help = "\
Values and overlays apply to both sides; the --to flags change them for the second. Only --revision needs a cluster.

Examples:
  pkg compare ./ldap --to-profile prod
  pkg compare ./ldap -f staging.yaml --to-values prod.yaml
  pkg compare logging@1.2 logging@2 -o markdown
  pkg compare ./kustomize/dev ./kustomize/prod
  pkg compare logging --revision 3
  pkg compare ./clusters/prod --base origin/main --follow -o markdown"
)]
pub(crate) struct Compare {
    /// The package of the first side; with --base, any path in a repository; with --revision, a release
    package: String,
    /// The package of the second side [default: the same]
    #[arg(value_name = "TO_PACKAGE", group = "second")]
    to_package: Option<String>,
    /// Compare the path with what this Git ref has of it, and name the line behind each change
    #[arg(long, value_name = "REF", group = "second")]
    #[arg(conflicts_with_all = ["to_package", "to_profile", "to_values", "to_set", "to_overlay", "name"])]
    base: Option<String>,
    /// Compare this revision of a release with a later one
    #[arg(long, value_name = "NUMBER", group = "second")]
    #[arg(conflicts_with_all = ["to_package", "base", "to_profile", "to_values", "to_set", "to_overlay", "name", "kube_version"])]
    revision: Option<u32>,
    /// The second side's revision [default: the latest]
    #[arg(long, value_name = "NUMBER", requires = "revision")]
    to_revision: Option<u32>,
    /// The second side's profile, in place of --profile; '' is none
    #[arg(long, value_name = "PROFILE", group = "second")]
    to_profile: Option<String>,
    /// The second side's files of values, in place of -f
    #[arg(long, value_name = "FILE", value_delimiter = ',', group = "second")]
    to_values: Vec<PathBuf>,
    /// Set values on the second side only
    #[arg(long, value_name = "PATH=VALUE", group = "second")]
    to_set: Vec<String>,
    /// An overlay file for the second side only
    #[arg(long, value_name = "FILE", group = "second")]
    to_overlay: Vec<PathBuf>,
    /// The release's name on both sides [default: the first package's]
    #[arg(long)]
    name: Option<String>,
    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Exit with status 2 if the objects differ
    #[arg(long)]
    detailed_exitcode: bool,
    /// Show secret values
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    tree: TreeFlags,
}

impl Compare {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result<ExitCode> {
        let path = PathBuf::from(&self.package);
        if self.base.is_none() || !pkg.is_helmfile(&path) {
            refuse::<ChoiceFlags>(arguments, "this comparison", "it is for a helmfile, with --base")?;
        }
        if let Some(base) = &self.base {
            let tree = self.tree.options(path, self.inputs.into_inputs(arguments), &self.choice, arguments);
            let review = pkg.review(&tree, base, self.show_secrets).await?;
            terminal.review(&review);
            return Ok(exit_code(self.detailed_exitcode, review.has_changes()));
        }
        refuse::<TreeFlags>(arguments, "a comparison without --base", "pass --base REF")?;
        if let Some(from) = self.revision {
            refuse::<InputFlags>(
                arguments,
                "a comparison of revisions",
                "`pkg diff` shows what other values would change",
            )?;
            let comparison = pkg.compare_revisions(&self.package, from, self.to_revision, self.show_secrets).await?;
            terminal.comparison(&comparison);
            return Ok(exit_code(self.detailed_exitcode, !comparison.objects.is_empty()));
        }
        let mut options = CompareOptions::default();
        (options.to_package, options.name, options.kube_version) = (self.to_package, self.name, self.kube_version);
        options.show_secrets = self.show_secrets;
        options.to_inputs.profile = self.to_profile;
        options.to_inputs.values_files = self.to_values;
        options.to_inputs.set = self.to_set.into_iter().map(|text| (SetKind::Auto, text)).collect();
        options.to_inputs.overlay_files = self.to_overlay;
        let comparison = pkg.compare(&self.package, &self.inputs.into_inputs(arguments), &options).await?;
        terminal.comparison(&comparison);
        Ok(exit_code(self.detailed_exitcode, !comparison.objects.is_empty()))
    }
}
