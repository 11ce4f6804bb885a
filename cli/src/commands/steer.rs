//! Commands that steer the controller.

use std::time::Duration;

use clap::Args;
use pkg_core::RunOptions;

use super::{Context, Result};
use crate::duration;

#[derive(Args)]
#[command(after_help = "\
If the release shows a pending diff, that very diff is applied; should it have changed since, nothing is.

Example:
  pkg diff logging && pkg sync logging")]
pub(crate) struct Sync {
    /// The release
    name: String,
    /// How long to wait for the outcome
    #[arg(long, default_value = "6m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
}

impl Sync {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut options = RunOptions::default();
        options.timeout = self.timeout;
        let managed = pkg.sync(&self.name, &options).await?;
        terminal.clear_progress();
        terminal.result(&managed, || {
            format!("Synced {} in namespace {}: {}.\n", managed.name, managed.namespace, managed.message)
        })
    }
}

#[derive(Args)]
#[command(after_help = "\
The release can then be changed from the command line. Deleting its resource leaves it installed.

Example:
  pkg suspend logging && pkg rollback logging")]
pub(crate) struct Suspend {
    /// The release
    name: String,
}

impl Suspend {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let managed = pkg.suspend(&self.name).await?;
        terminal.result(&managed, || format!("Suspended {} in namespace {}.\n", managed.name, managed.namespace))
    }
}

#[derive(Args)]
#[command(after_help = "The controller undoes what was changed meanwhile. `pkg sync` waits for that.")]
pub(crate) struct Resume {
    /// The release
    name: String,
}

impl Resume {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let managed = pkg.resume(&self.name).await?;
        terminal.result(&managed, || format!("Resumed {} in namespace {}.\n", managed.name, managed.namespace))
    }
}
