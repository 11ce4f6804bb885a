//! Commands that look at releases.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use pkg_core::{Owner, RevisionInfo};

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
    /// List releases of every status, which is the default
    #[arg(short = 'a', long = "all", hide = true)]
    _all: bool,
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
    /// The release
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
    /// The release
    name: String,
    /// List only so many of the latest revisions
    #[arg(long, value_name = "COUNT")]
    max: Option<NonZeroUsize>,
}

impl History {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut revisions = pkg.history(&self.name).await?;
        let older = self.max.map_or(0, |max| revisions.len().saturating_sub(max.get()));
        revisions.drain(..older);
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
#[command(after_help = "Example:\n  pkg who pod/web-5d9c7b-x2x4q")]
pub(crate) struct Who {
    /// Any object in the cluster, a Pod too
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
