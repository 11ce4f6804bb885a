//! Commands for a package's author.

use std::path::PathBuf;

use clap::Args;
use pkg_core::{Naming, Pkg, RenderOptions};
use pkg_document::Diagnostic;
use serde_json::json;

use super::{Context, Result};
use crate::flags::{InputFlags, RepoFlag, versioned};
use crate::stack_flags::{ChoiceFlags, is_path, refuse};
use crate::tree_flags::TreeFlags;

#[derive(Args)]
pub(crate) struct Init {
    /// A directory that is absent or empty; the package is named after it
    directory: PathBuf,
}

impl Init {
    pub(crate) fn run(self, Context { pkg, terminal, .. }: &Context) -> Result {
        let name = pkg.init(&self.directory)?;
        let path = std::path::Path::new(".").join(self.directory.strip_prefix(".").unwrap_or(&self.directory));
        terminal.result(&json!({"name": name, "directory": path}), || {
            format!("Created the package {name}. See its objects with `pkg render {}`.\n", path.display())
        })
    }
}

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

/// `[NAME] PACKAGE`, as Helm takes them.
#[derive(Args)]
pub(crate) struct Named {
    /// A package (name@1.2, oci://host/name@1.2, ./directory, ./name.tgz), after the release's name if you like
    #[arg(value_name = "PACKAGE", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// The release's name [default: the package's]
    #[arg(long)]
    name: Option<String>,
    /// The version or range, in place of @RANGE
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    #[command(flatten)]
    repo: RepoFlag,
}

impl Named {
    /// The package, and the release's name if one is given.
    pub(super) fn split(mut self) -> Result<(String, Option<String>)> {
        // ytt's `-v a=1` arrives here as --verbose and a package.
        let is_path = |path: &str| !path.contains(['/', '@', ':']) && !path.starts_with('.');
        if let Some((path, _)) = self.words.iter().filter_map(|word| word.split_once('=')).find(|it| is_path(it.0)) {
            let error = Diagnostic::error(format!("`{path}=…` is neither a package nor a release's name"));
            return Err(error.hint(format!("to set a value, write `--set {path}=…`")).into());
        }
        let package = self.repo.place(versioned(self.words.pop().unwrap_or_default(), self.version.as_deref()))?;
        match (self.words.pop(), self.name) {
            (Some(first), Some(flag)) if first != flag => {
                Err(Diagnostic::error(format!("the release is named both `{first}` and `{flag}`")).into())
            }
            (first, flag) => Ok((package, first.or(flag))),
        }
    }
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

#[derive(Args)]
pub(crate) struct Source {
    /// The package's directory, or its archive
    directory: PathBuf,
    /// The version, in place of the package's own
    #[arg(long)]
    version: Option<String>,
    /// A chart's appVersion, in place of its own
    #[arg(long, value_name = "VERSION")]
    app_version: Option<String>,
    /// The name, in place of the package's own
    #[arg(long, value_name = "NAME")]
    package_name: Option<String>,
    /// Pin dependencies and sources anew, in Chart.lock or package.lock
    #[arg(long)]
    update_lock: bool,
    /// Pin the images that the package renders to their digests
    #[arg(long)]
    lock_images: bool,
    /// Values to render with when looking for images; they do not go into the package
    #[arg(short = 'f', long, value_name = "FILE", requires = "lock_images")]
    values: Vec<PathBuf>,
}

impl Source {
    async fn renew_lock(&self, pkg: &Pkg) -> Result {
        if self.update_lock {
            pkg.update_lock(&self.directory).await?;
        }
        Ok(())
    }

    fn naming(&self) -> Naming {
        let mut naming = Naming::default();
        (naming.name, naming.version) = (self.package_name.clone(), self.version.clone());
        (naming.lock_images, naming.lock_values) = (self.lock_images, self.values.clone());
        naming.app_version = self.app_version.clone();
        naming
    }
}

#[derive(Args)]
pub(crate) struct Build {
    #[command(flatten)]
    source: Source,
    /// The file to write, or a directory to put NAME-VERSION.tgz in
    #[arg(short, long, default_value = ".", value_name = "PATH")]
    destination: PathBuf,
}

impl Build {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        self.source.renew_lock(pkg).await?;
        let built = pkg.build(&self.source.directory, &self.source.naming(), &self.destination).await?;
        terminal.result(&built, || format!("Built {}\nDigest: {}\n", built.file.display(), built.package.digest))
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  pkg push ./logging --registry registry.example.com/team
  pkg push ./manifests --package-name shop --version 1.0.0")]
pub(crate) struct Push {
    #[command(flatten)]
    source: Source,
    /// The registry, as Helm takes it, in place of --registry
    #[arg(value_name = "REGISTRY")]
    pub(crate) destination: Option<String>,
    /// Replace a version that the registry has with other content
    #[arg(long)]
    force: bool,
}

impl Push {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        self.source.renew_lock(pkg).await?;
        let pushed = pkg.push(&self.source.directory, &self.source.naming(), self.force).await?;
        let verb = if pushed.changed { "Pushed" } else { "Already there:" };
        terminal.result(&pushed, || format!("{verb} {}\nDigest: {}\n", pushed.reference, pushed.package.digest))?;
        if pushed.local_only {
            terminal
                .note("no registry is set, so it is only on this machine; name one with --registry or PKG_REGISTRY");
        }
        Ok(())
    }
}
