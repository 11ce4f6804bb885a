//! The command that prints the objects of a package, a helmfile or a whole repository.

use std::path::PathBuf;

use clap::Args;
use pkg_core::RenderOptions;
use pkg_document::Diagnostic;

use super::{Context, Result};
use crate::flags::{InputFlags, Named};
use crate::stack_flags::{ChoiceFlags, is_path, refuse};
use crate::tree_flags::TreeFlags;

#[derive(Args)]
#[command(
    override_usage = "pkg render [NAME] PACKAGE [OPTIONS]",
    after_help = "\
Examples:
  pkg render ./logging -f values.yaml --overlay extra-volume.yaml
  pkg render logging@1.2 --name audit -n ops
  pkg render ./helmfile.yaml -e prod
  pkg render ./clusters/prod --follow"
)]
pub(crate) struct Render {
    #[command(flatten)]
    named: Named,
    /// The Kubernetes version that templates see
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Print what the package's own tool would: no labels of ours, no namespace filled in
    #[arg(long)]
    raw: bool,
    /// APIs that templates see besides the built-in ones: GROUP/VERSION or GROUP/VERSION/KIND
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// With --raw, print a chart's crds/ too
    #[arg(long)]
    include_crds: bool,
    /// Have a chart see .Release.IsUpgrade in place of .Release.IsInstall
    #[arg(long)]
    is_upgrade: bool,
    /// Leave out a chart's hooks and tests
    #[arg(long)]
    no_hooks: bool,
    /// Leave out a chart's tests
    #[arg(long)]
    skip_tests: bool,
    /// Print only the objects of this kind, or only this object
    #[arg(long, value_name = "KIND[/NAME]")]
    only: Vec<String>,
    /// Print only the objects that this file makes, such as templates/web.yaml; it may hold *
    #[arg(short, long, value_name = "FILE")]
    show_only: Vec<String>,
    /// Write the objects below this directory, in one file for each file that makes some
    #[arg(long, alias = "output-files", value_name = "DIRECTORY", conflicts_with = "origins")]
    output_dir: Option<PathBuf>,
    /// Say in a comment where each field came from
    #[arg(long)]
    origins: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    tree: TreeFlags,
}

impl Render {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result {
        let (package, name) = self.named.split()?;
        let mut options = RenderOptions::default();
        (options.name, options.kube_version, options.raw) = (name, self.kube_version, self.raw);
        (options.api_versions, options.include_crds) = (self.api_versions, self.include_crds);
        (options.no_hooks, options.skip_tests, options.only) = (self.no_hooks, self.skip_tests, self.only);
        let inputs = self.inputs.into_inputs(arguments);
        (options.only_files, options.is_upgrade) = (self.show_only, self.is_upgrade);
        // A bare word is a package in the registry, unless it names a file.
        let path = PathBuf::from(&package);
        if self.tree.follow && !pkg.is_helmfile(&path) {
            if self.origins || self.output_dir.is_some() || options.name.is_some() || !options.only_files.is_empty() {
                let error = "a release's name, --show-only, --origins and --output-dir are not supported with --follow";
                return Err(Diagnostic::error(error).into());
            }
            refuse::<ChoiceFlags>(arguments, "--follow", "it is for a helmfile")?;
            let mut tree = self.tree.options(path, inputs, &self.choice, arguments);
            tree.api_versions.clone_from(&options.api_versions);
            return terminal.documents(&pkg.pick_objects(pkg.render_tree(&tree).await?, &options)?, false);
        }
        if !self.tree.follow {
            refuse::<TreeFlags>(arguments, "a render without --follow", "pass --follow")?;
        }
        if (is_path(&package) || package.contains('.')) && pkg.is_helmfile(&path) {
            if self.origins || self.output_dir.is_some() {
                return Err(Diagnostic::error("--origins and --output-dir are not supported with a helmfile").into());
            }
            let documents = pkg.render_helmfile(&self.choice.options(vec![path], arguments), &inputs, &options).await?;
            return terminal.documents(&documents, false);
        }
        refuse::<ChoiceFlags>(
            arguments,
            "a package",
            "here it is for a helmfile; --follow renders what Release documents deploy",
        )?;
        if let Some(directory) = self.output_dir {
            let paths = pkg.render_into(&directory, &package, &inputs, &options).await?;
            return terminal
                .result(&paths, || paths.iter().map(|path| format!("wrote {}\n", path.display())).collect());
        }
        if self.origins {
            return terminal.commented(&pkg.render_with_origins(&package, &inputs, &options).await?);
        }
        let documents = pkg.render(&package, &inputs, &options).await?;
        terminal.documents(&documents, false)?;
        // The process is about to end, and freeing a large tree node by node takes as long as printing it.
        std::mem::forget(documents);
        Ok(())
    }
}
