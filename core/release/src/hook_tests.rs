//! Runs a chart's tests.

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Lock, TestLog};
use pkg_plan::HookEvent;
use pkg_report::Result;

use crate::current::load_by_name;
use crate::session::Session;
use crate::{RunOptions, holder};

/// Returns how many there were. With `logs`, it collects those of the tests that are Pods.
#[boxed]
pub async fn run_tests(
    session: &Session,
    name: &str,
    options: &RunOptions,
    logs: Option<&mut Vec<TestLog>>,
) -> Result<usize> {
    let (cluster, release, settings) = (&session.cluster, &session.release_id(name)?, options.settings());
    load_by_name(session, name).await?.latest()?;
    cluster.discover().await?;
    let lock = Lock::acquire(cluster, release, &holder(), &settings).await?;
    let locked = async {
        // The run that held the lock may have made a revision.
        let current = load_by_name(session, name).await?;
        current.latest()?;
        pkg_deploy::run_tests(&lock, release, &current.content, &current.secrets, &settings, logs).await?;
        Ok(current.content.manifest.hooks_at(HookEvent::Test).len())
    };
    let outcome = locked.await;
    lock.release().await;
    outcome
}
