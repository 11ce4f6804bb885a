//! Commands that look at releases.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use pkg_core::{ListOptions, Owner, RevisionInfo};
use serde::Serialize;

use super::{Context, Result};
use crate::output::{Terminal, one_line, stack, status, table};
use crate::stack_flags::{ChoiceFlags, is_path, may_be_path, refuse_choice};

#[derive(Args)]
pub(crate) struct List {
    /// List the releases of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Print only the names
    #[arg(short = 'q', long)]
    short: bool,
    /// List only the releases whose labels match: a=b, a!=b, a in (b,c), a or !a, with commas between
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Also list the releases that were uninstalled with --keep-history
    #[arg(short, long)]
    all: bool,
    /// List only those
    #[arg(long)]
    uninstalled: bool,
}

impl List {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut options = ListOptions::default();
        (options.all_namespaces, options.uninstalled) = (self.all_namespaces, self.all || self.uninstalled);
        options.selector = self.selector;
        let mut releases = pkg.list_with(&options).await?;
        releases.retain(|it| self.all || !self.uninstalled || it.status == "uninstalled");
        let row = |it: &RevisionInfo| {
            [
                it.name.clone(),
                it.namespace.clone(),
                it.revision.to_string(),
                it.status.clone(),
                it.package.to_string(),
                it.updated.clone(),
                app_version(it),
            ]
        };
        terminal.result(&releases, || match self.short {
            true => releases.iter().map(|release| format!("{}\n", release.name)).collect(),
            false => table(
                ["NAME", "NAMESPACE", "REVISION", "STATUS", "PACKAGE", "UPDATED", "APP VERSION"],
                releases.iter().map(row),
            ),
        })
    }
}

fn app_version(revision: &RevisionInfo) -> String {
    revision.app_version.as_deref().map(one_line).unwrap_or_default()
}

#[derive(Args)]
pub(crate) struct Status {
    /// The release, or the path of a stack
    #[arg(value_name = "NAME|./PATH")]
    name: String,
    /// Keep looking, and print each change, until interrupted
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    choice: ChoiceFlags,
}

impl Status {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result {
        if is_path(&self.name) {
            let options = self.choice.options(vec![self.name.clone().into()], arguments);
            return self.report(terminal, async || pkg.stack_status(&options).await, stack::status).await;
        }
        refuse_choice(arguments, "a release")?;
        self.report(
            terminal,
            async || pkg.status(&self.name).await.map_err(|error| may_be_path(error, &self.name)),
            status::tree,
        )
        .await
    }

    async fn report<T: Serialize>(
        &self,
        terminal: &Terminal,
        look: impl AsyncFn() -> Result<T>,
        draw: fn(&T) -> String,
    ) -> Result {
        const PAUSE: Duration = Duration::from_secs(2);
        let mut shown = String::new();
        loop {
            let status = look().await?;
            let text = draw(&status);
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
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut revisions = pkg.history(&self.name).await?;
        let older = self.max.map_or(0, |max| revisions.len().saturating_sub(max.get()));
        revisions.drain(..older);
        let row = |it: &RevisionInfo| {
            let what = it.restores.map_or(it.operation.clone(), |restored| format!("rollback to {restored}"));
            let what = it.description.as_deref().map_or(what, one_line);
            let what = it.error.as_ref().map_or(what.clone(), |error| format!("{what}: {error}"));
            [
                it.revision.to_string(),
                it.updated.clone(),
                it.status.clone(),
                it.package.to_string(),
                app_version(it),
                what,
            ]
        };
        terminal.result(&revisions, || {
            table(["REVISION", "UPDATED", "STATUS", "PACKAGE", "APP VERSION", "DESCRIPTION"], revisions.iter().map(row))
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
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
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
