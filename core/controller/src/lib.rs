//! Keeps releases in sync with the resources that describe them.
//!
//! Each resource has a task of its own, which sleeps until a change triggers it or its interval is over. What it
//! then does is `pkg-release`'s pipeline, run as the resource's service account.

mod cache;
mod carvel;
mod concurrency;
mod controller;
mod crd;
mod follow;
mod key;
mod log;
mod metrics;
mod notify;
mod readable;
mod reconcile;
mod serve;
mod status;
mod trigger;
mod watches;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use crd::definitions;
pub use log::{Entry, Level};
pub use notify::Webhook;
use pkg_deploy::Lock;
use pkg_document::Diagnostic;
use pkg_release::{Config, Connector, RunOptions, Summary, holder};
use pkg_report::{Error, Events};
pub use pkg_spec::WebhookFormat;
pub use pkg_worker::serve_parent as serve_render;
use tokio_util::task::AbortOnDropHandle;

use controller::Controller;

/// A resource with this label is taken only by the controller of that shard.
const SHARD_LABEL: &str = "packaging.pkg/shard";

type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Options {
    /// The one namespace whose resources are reconciled; `None` for all.
    pub namespace: Option<String>,
    /// `None` takes the resources that name no shard.
    pub shard: Option<String>,
    /// Where health and metrics are served.
    pub listen: SocketAddr,
    /// How many releases are fetched, rendered or written at once. Waiting for readiness does not count.
    pub concurrency: usize,
    /// How many of them render at once, each in a process of its own. The program must begin with [`serve_render`].
    pub renders: usize,
    /// The bytes that one render may allocate.
    pub render_memory: u64,
    /// The processor time of one render.
    pub render_time: Duration,
    /// It is told of every resource.
    pub webhook: Option<Webhook>,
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
pub async fn run(config: &Config, events: Events, options: Options, stop: impl Future<Output = ()>) -> Result {
    let controller = Controller::new(Connector::new(config, events), options).await?;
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
            Some(leadership) => leadership.lapsed().await,
            None => std::future::pending().await,
        }
    };
    let finish = async {
        tokio::select! {
            () = controller.follow_all() => {}
            () = stop => {}
        }
        controller.log(Entry::info("stopping"));
        controller.stop.cancel();
        controller.tasks.close();
        controller.tasks.wait().await;
    };
    tokio::select! {
        () = finish => {}
        // The runs under way can write nothing more, not even where they are.
        () = lost => return Err(match leadership.as_ref().is_some_and(|leadership| leadership.is_lost()) {
            true => failure("another controller has taken the lead", None),
            false => failure("cannot renew the leader's Lease, so another controller may lead by now", None),
        }),
    }
    if let Some(leadership) = leadership {
        leadership.release().await;
    }
    Ok(())
}

async fn lead(controller: &Controller) -> Result<Option<Lock>> {
    controller.check_access().await?;
    let Options { lease_namespace: Some(namespace), shard, lease_duration, .. } = &controller.options else {
        return Ok(None);
    };
    let name = shard.as_ref().map_or("pkg-controller".to_owned(), |shard| format!("pkg-controller-{shard}"));
    controller.log(Entry::info(format!("waiting for the Lease `{name}` in namespace `{namespace}`")));
    let mut options = RunOptions::default();
    (options.lock_duration, options.timeout) = (*lease_duration, Duration::MAX);
    let cluster = controller.connector.session().await?.cluster;
    Ok(Some(Lock::elect(&cluster, (namespace, &name), &holder(), &options.settings()).await?))
}

fn failure(message: impl Into<String>, hint: Option<&str>) -> Error {
    hint.into_iter().fold(Diagnostic::error(message.into()), Diagnostic::hint).into()
}

/// An error that begins with `cannot {what}`.
fn cannot(what: impl std::fmt::Display, error: &kube::Error) -> Error {
    let cause = if let kube::Error::Api(status) = error { status.message.clone() } else { error.to_string() };
    failure(format!("cannot {what}: {cause}"), None)
}

/// The HTTP status of a refusal, else 0.
fn code(error: &kube::Error) -> u16 {
    if let kube::Error::Api(status) = error { status.code } else { 0 }
}

/// At most so many bytes, with a mark if that is not all.
fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes - 3)]) }
}

/// No lock is held across anything that can panic halfway.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
