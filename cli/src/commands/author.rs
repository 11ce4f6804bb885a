//! Commands that start, build and publish a package.

use std::path::PathBuf;

use clap::Args;
use pkg_core::{Naming, Pkg};
use serde_json::json;

use super::{Context, Result};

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
