//! Commands that look at releases.

use std::time::Duration;

use clap::{Args, ValueEnum};
use pkg_core::{Owner, Part, RevisionInfo};

use super::{Context, Result};
use crate::output::{status, table};

#[derive(Args)]
pub(crate) struct List {
    /// List the releases of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print only the names
    #[arg(short = 'q', long)]
    short: bool,
}

impl List {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let releases = pkg.list(self.all_namespaces).await?;
        let row = |it: &RevisionInfo| {
            [
                it.name.clone(),
                it.namespace.clone(),
                it.revision.to_string(),
                it.status.clone(),
                it.package.to_string(),
                it.updated.clone(),
            ]
        };
        terminal.result(&releases, || match self.short {
            true => releases.iter().map(|release| format!("{}\n", release.name)).collect(),
            false => table(["NAME", "NAMESPACE", "REVISION", "STATUS", "PACKAGE", "UPDATED"], releases.iter().map(row)),
        })
    }
}

#[derive(Args)]
pub(crate) struct Status {
    name: String,
    /// Keep looking, and print each change, until interrupted
    #[arg(short, long)]
    watch: bool,
}

impl Status {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        const PAUSE: Duration = Duration::from_secs(2);
        let mut shown = String::new();
        loop {
            let status = pkg.status(&self.name).await?;
            let text = status::tree(&status);
            if text != shown {
                let gap = if shown.is_empty() { "" } else { "\n" };
                terminal.result(&status, || format!("{gap}{text}"))?;
                shown = text;
            }
            if !self.watch || terminal.is_closed() {
                return Ok(());
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

#[derive(Args)]
pub(crate) struct History {
    name: String,
}

impl History {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let revisions = pkg.history(&self.name).await?;
        let row = |it: &RevisionInfo| {
            let what = it.restores.map_or(it.operation.clone(), |restored| format!("rollback to {restored}"));
            let what = it.error.as_ref().map_or(what.clone(), |error| format!("{what}: {error}"));
            [it.revision.to_string(), it.updated.clone(), it.status.clone(), it.package.to_string(), what]
        };
        terminal.result(&revisions, || {
            table(["REVISION", "UPDATED", "STATUS", "PACKAGE", "DESCRIPTION"], revisions.iter().map(row))
        })
    }
}

#[derive(Args)]
#[command(after_help = "Secret values are printed as they are.")]
pub(crate) struct Get {
    what: What,
    name: String,
    /// The revision [default: the latest]
    #[arg(long)]
    revision: Option<u32>,
    /// With `values`: the package's defaults too
    #[arg(short, long)]
    all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    /// The values that were given
    Values,
    /// The objects that were deployed
    Manifest,
    /// The hooks
    Hooks,
    /// The Release document, for `pkg apply`
    Request,
}

impl Get {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let part = match self.what {
            What::Values if self.all => Part::AllValues,
            What::Values => Part::Values,
            What::Manifest => Part::Manifest,
            What::Hooks => Part::Hooks,
            What::Request => Part::Request,
        };
        terminal.documents(
            &pkg.get(&self.name, self.revision, part).await?,
            matches!(self.what, What::Values | What::Request),
        )
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  pkg who pod/web-5d9c7b-x2x4q")]
pub(crate) struct Who {
    #[arg(value_name = "KIND/NAME")]
    object: String,
}

impl Who {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let owner = pkg.who(&self.object).await?;
        terminal.result(&owner, || describe(&owner))
    }
}

fn describe(owner: &Owner) -> String {
    let mut lines = vec![owner.chain.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n  made by    ")];
    match &owner.release {
        Some(release) => lines.extend([
            format!(
                "  release    {} in namespace {} (revision {}, {})",
                release.name, release.namespace, release.revision, release.status
            ),
            format!("  package    {}", release.package),
        ]),
        None => lines
            .push(format!("  made by    {}, not by a release", owner.other.as_deref().unwrap_or("someone unknown"))),
    }
    lines.extend(owner.template.as_ref().map(|template| format!("  template   {template}")));
    lines.join("\n") + "\n"
}
