//! Runs a chart's tests.

use pkg_deploy::{Lock, PodLog};
use pkg_plan::HookEvent;
use pkg_report::Result;
use serde::Serialize;

use crate::current::load_by_name;
use crate::options::{RunOptions, holder};
use crate::session::Session;

/// What a container of a test has printed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TestLog {
    /// The Pod's name.
    pub pod: String,
    /// The container's name.
    pub container: String,
    /// The log, without secret values.
    pub text: String,
}

pub async fn test(session: &Session, name: &str, options: &RunOptions) -> Result<usize> {
    run_tests(session, name, options, None).await
}

pub async fn test_with_logs(session: &Session, name: &str, options: &RunOptions) -> (Result<usize>, Vec<TestLog>) {
    let mut logs = Vec::new();
    let outcome = run_tests(session, name, options, Some(&mut logs)).await;
    (outcome, logs.into_iter().map(|PodLog { pod, container, text }| TestLog { pod, container, text }).collect())
}

async fn run_tests(
    session: &Session,
    name: &str,
    options: &RunOptions,
    logs: Option<&mut Vec<PodLog>>,
) -> Result<usize> {
    let (current, settings) = (load_by_name(session, name).await?, options.settings());
    current.latest()?;
    let (cluster, release) = (&session.cluster, &current.record.release);
    cluster.discover().await?;
    let lock = Lock::acquire(cluster, release, &holder(), &settings).await?;
    let outcome = pkg_deploy::run_tests(&lock, release, &current.content, &current.secrets, &settings, logs).await;
    lock.release().await;
    outcome?;
    Ok(current.content.manifest.hooks_at(HookEvent::Test).len())
}
