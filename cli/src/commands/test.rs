//! Runs a chart's tests against its release.

use std::time::Duration;

use clap::Args;
use pkg_core::TestLog;
use serde_json::json;

use super::{Context, Result};
use crate::duration;
use crate::flags::LockFlag;
use crate::signals::stop_on_signals;

#[derive(Args)]
#[command(after_help = "The first test that fails ends the run, and its log is shown.")]
pub(crate) struct Test {
    /// The release
    name: String,
    /// How long to wait for the lock, and again for the tests
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
    /// Print the logs of the tests that are Pods, also of those that pass
    #[arg(long)]
    logs: bool,
    #[command(flatten)]
    lock: LockFlag,
}

impl Test {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut options = self.lock.options();
        options.timeout = self.timeout;
        stop_on_signals(&options);
        let (outcome, logs) = match self.logs {
            true => pkg.test_with_logs(&self.name, &options).await,
            false => (pkg.test(&self.name, &options).await, Vec::new()),
        };
        terminal.clear_progress();
        let mut result = json!({"name": self.name});
        if self.logs {
            result["logs"] = json!(logs);
        }
        let logs: String = logs.iter().map(log_text).collect();
        if outcome.is_err() && !logs.is_empty() {
            terminal.result(&result, || logs.clone())?;
        }
        let passed = outcome?;
        result["passed"] = passed.into();
        terminal.result(&result, || match passed {
            0 => format!("{} has no tests.\n", self.name),
            1 => format!("{logs}The test of {} passed.\n", self.name),
            _ => format!("{logs}All {passed} tests of {} passed.\n", self.name),
        })
    }
}

fn log_text(log: &TestLog) -> String {
    format!("POD LOGS: {} ({})\n{}\n\n", log.pod, log.container, log.text.trim_end())
}
