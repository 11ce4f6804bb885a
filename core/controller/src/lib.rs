//! Keeps releases in sync with the resources that describe them.
//!
//! Each resource has a task of its own, which sleeps until something rings its bell or its interval is over. What it
//! then does is `pkg-core`'s pipeline, run as the resource's service account.

mod bell;
mod carvel;
mod controller;
mod crd;
mod log;
mod metrics;
mod reconcile;
mod release;
mod serve;
mod slots;
mod subject;
mod watches;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use crd::definitions;
pub use log::{Entry, Level};
use pkg_core::control::{self, Leadership};
use pkg_core::{Error, Pkg, Summary};
use tokio_util::task::AbortOnDropHandle;

use controller::Controller;

type Result<T = ()> = std::result::Result<T, Error>;

/// A resource with this label is taken only by the controller of that shard.
const SHARD_LABEL: &str = "packaging.pkg/shard";

pub struct Options {
    /// The one namespace whose resources are reconciled; `None` for all.
    pub namespace: Option<String>,
    /// `None` takes the resources that name no shard.
    pub shard: Option<String>,
    /// Where health and metrics are served.
    pub listen: SocketAddr,
    /// How many releases are fetched, rendered or written at once. Waiting for readiness does not count.
    pub concurrency: usize,
    /// Where the leader's Lease is; `None` to act without one.
    pub lease_namespace: Option<String>,
    /// How long the leader's Lease, and a release's lock, outlive their holder.
    pub lease_duration: Duration,
    /// To reconcile Carvel's resources too: the namespace whose Packages all others see.
    pub carvel: Option<String>,
    /// Writes a plan as plain text.
    pub describe: fn(&Summary) -> String,
    pub log: Arc<dyn Fn(Entry) + Send + Sync>,
}

/// Reconciles until `stop` ends, and then until the runs under way have recorded where they are.
pub async fn run(pkg: Pkg, options: Options, stop: impl Future<Output = ()>) -> Result {
    let controller = Controller::new(pkg, options).await?;
    let _server = AbortOnDropHandle::new(serve::start(controller.clone()).await?);
    let mut stop = std::pin::pin!(stop);
    let leadership = tokio::select! {
        leadership = lead(&controller) => leadership?,
        () = &mut stop => return Ok(()),
    };
    controller.metrics.leader.set(1);
    controller.log(Entry::info("leading"));
    let lost = async {
        match &leadership {
            Some(leadership) => leadership.lost().await,
            None => std::future::pending().await,
        }
    };
    let outcome = tokio::select! {
        () = controller.follow_all() => Ok(()),
        () = stop => Ok(()),
        () = lost => Err(control::error("another controller has taken the lead", None)),
    };
    controller.log(Entry::info("stopping"));
    controller.stop.cancel();
    controller.tasks.close();
    controller.tasks.wait().await;
    if let Some(leadership) = leadership {
        leadership.resign().await;
    }
    outcome
}

async fn lead(controller: &Controller) -> Result<Option<Leadership>> {
    controller.check_access().await?;
    let Options { lease_namespace: Some(namespace), shard, lease_duration, .. } = &controller.options else {
        return Ok(None);
    };
    let name = shard.as_ref().map_or("pkg-controller".to_owned(), |shard| format!("pkg-controller-{shard}"));
    controller.log(Entry::info(format!("waiting for the Lease `{name}` in namespace `{namespace}`")));
    Leadership::win(&controller.pkg, namespace, &name, *lease_duration).await.map(Some)
}

/// An error that begins with `cannot {what}`.
fn cannot(what: impl std::fmt::Display, error: &kube::Error) -> Error {
    let cause = if let kube::Error::Api(status) = error { status.message.clone() } else { error.to_string() };
    control::error(format!("cannot {what}: {cause}"), None)
}

/// The HTTP status of a refusal, else 0.
fn code(error: &kube::Error) -> u16 {
    if let kube::Error::Api(status) = error { status.code } else { 0 }
}

/// No lock is held across anything that can panic halfway.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
