//! Runs a chart's tests against its release.

use std::time::Duration;

use clap::Args;
use pkg_core::RunOptions;
use serde_json::json;

use super::{Context, Result};
use crate::flags::duration;
use crate::signals::stop_on_signals;

#[derive(Args)]
#[command(after_help = "The first test that fails ends the run, and its log is shown.")]
pub(crate) struct Test {
    /// The release
    name: String,
    /// How long to wait for the lock, and again for the tests
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
}

impl Test {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut options = RunOptions::default();
        options.timeout = self.timeout;
        stop_on_signals(&options);
        let passed = pkg.test(&self.name, &options).await?;
        terminal.clear_progress();
        terminal.result(&json!({"name": self.name, "passed": passed}), || match passed {
            0 => format!("{} has no tests.\n", self.name),
            1 => format!("The test of {} passed.\n", self.name),
            _ => format!("All {passed} tests of {} passed.\n", self.name),
        })
    }
}
