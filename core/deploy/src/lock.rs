//! One writer at a time: a Lease for each release, which names its holder.
//!
//! A Lease counts as expired when it has not changed for its duration by *our* clock, so clocks need not agree. The
//! holder writes only while its last renewal is recent, and never again once someone else has taken the Lease.

use std::time::Duration;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node, Remedy};
use pkg_plan::{RECORD_LABEL, ReleaseId};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::{Address, Error, Fence, LockState};
use crate::{Cluster, Event, Settings};

const POLL: Duration = Duration::from_millis(250);
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(7);

pub struct Lock {
    lease: Lease,
    pub(crate) fence: Fence,
    renewal: JoinHandle<()>,
    /// The Lease as it was last written.
    written: watch::Receiver<Node>,
    /// Whether another writer held it first, and so may have changed the release.
    pub waited: bool,
}

#[derive(Clone)]
struct Lease {
    cluster: Cluster,
    address: Address,
    namespace: String,
    name: String,
    labels: serde_json::Value,
    /// The name that messages use for the thing that is locked.
    subject: String,
    holder: String,
    duration: Duration,
}

fn holder_of(lease: &Node) -> &str {
    lease["spec"]["holderIdentity"].text()
}

fn now() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

impl Lease {
    fn new(cluster: &Cluster, release: &ReleaseId) -> Self {
        let lease = Self::named(cluster, &release.namespace, &format!("pkg.release.{}", release.name));
        Self { labels: json!({RECORD_LABEL: release.name}), subject: release.to_string(), ..lease }
    }

    fn named(cluster: &Cluster, namespace: &str, name: &str) -> Self {
        Self {
            cluster: cluster.clone(),
            address: Address::new("coordination.k8s.io/v1", "Lease", "leases", namespace),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            labels: json!({}),
            subject: format!("`{name}`"),
            holder: String::new(),
            duration: Duration::ZERO,
        }
    }

    async fn read(&self) -> Result<Option<Node>, Error> {
        self.cluster.find(self.address.get(&self.name)).await
    }

    /// Creates the Lease, or replaces `current` if that has not changed. `None` if someone else was quicker.
    async fn write(&self, current: Option<&Node>, time: &str) -> Result<Option<Node>, Error> {
        let mut lease = Node::from(json!({
            "metadata": {"name": self.name, "labels": self.labels},
            "spec": {"holderIdentity": self.holder, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": time},
        }));
        let call = match current {
            None => self.address.create(&lease),
            Some(current) => {
                // Leases can be created by replacing them; the UID keeps a deleted one from coming back.
                for key in ["resourceVersion", "uid"] {
                    lease.set(&["metadata", key], current["metadata"][key].clone());
                }
                self.address.replace(&lease)
            }
        };
        match self.cluster.call(call).await {
            // An earlier attempt may have succeeded and its response been lost.
            Err(error) if error.code() == 409 => Ok(self.read().await?.filter(|lease| holder_of(lease) == self.holder)),
            result => result.map(Some),
        }
    }

    /// The lock counts as expired a little early, to leave time for requests in flight.
    fn state(&self, renewed: Instant) -> LockState {
        LockState::HeldUntil(renewed + self.duration.mul_f32(0.8))
    }

    async fn renew(self, written: watch::Sender<Node>, state: watch::Sender<LockState>) {
        loop {
            sleep(self.duration / 4).await;
            let (started, time, current) = (Instant::now(), now(), written.borrow().clone());
            // A request that hangs gives way to another, on another connection.
            match timeout(RENEWAL_TIMEOUT, self.write(Some(&current), &time)).await {
                Ok(Ok(Some(renewed))) => {
                    // What was found may be an earlier renewal whose answer was lost. Others count from that one.
                    if renewed["spec"]["renewTime"].text() == time {
                        state.send_replace(self.state(started));
                    }
                    written.send_replace(renewed);
                }
                Ok(Ok(None)) => {
                    let taker = self.read().await.ok().flatten();
                    state.send_replace(LockState::Lost {
                        to: taker.as_ref().map_or("someone who deleted it", holder_of).to_owned(),
                    });
                    return;
                }
                // The fence holds writes back until a renewal gets through.
                Ok(Err(_)) | Err(_) => {}
            }
        }
    }
}

impl Lock {
    /// Waits for the lock, up to the timeout. `holder` must differ from that of every other process.
    #[boxed]
    pub async fn acquire(
        cluster: &Cluster,
        release: &ReleaseId,
        holder: &str,
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        Self::take(Lease::new(cluster, release), holder, settings, POLL).await
    }

    /// As [`Lock::acquire`], for leader election. The Lease belongs to no release and may be held for months. Every
    /// write of the process then waits while a renewal is overdue, which is before another can take the Lease.
    #[boxed]
    pub async fn elect(
        cluster: &Cluster,
        (namespace, name): (&str, &str),
        holder: &str,
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        let lock =
            Self::take(Lease::named(cluster, namespace, name), holder, settings, settings.lock_duration / 8).await?;
        cluster.fence_all(lock.fence.clone(), lock.lease.address.path_of(name));
        Ok(lock)
    }

    async fn take(lease: Lease, holder: &str, settings: &Settings, poll: Duration) -> Result<Self, Diagnostic> {
        let cluster = lease.cluster.clone();
        let lease = Lease { holder: holder.to_owned(), duration: settings.lock_duration, ..lease };
        let failed = |error: Error| match error {
            Error::Api(api_error) if api_error.missing_namespace().is_some() => {
                Diagnostic::error(format!("the namespace `{}` does not exist", lease.namespace))
                    .remedy(Remedy::CreateNamespace, "pass --create-namespace")
            }
            error => error.cannot(format_args!("take the lock of {}", lease.subject)),
        };
        let deadline = Instant::now() + settings.timeout;
        // The Lease of another holder, and the time when it last changed.
        let mut seen: Option<(Node, Instant)> = None;
        let mut named = None;
        loop {
            let lasts = |other: &Node| {
                Duration::from_secs(other["spec"]["leaseDurationSeconds"].as_i64().unwrap_or(0).unsigned_abs())
            };
            if seen.as_ref().is_none_or(|(other, since)| since.elapsed() >= lasts(other)) {
                let started = Instant::now();
                if let Some(held) = lease.write(seen.as_ref().map(|(other, _)| other), &now()).await.map_err(failed)? {
                    let (state, fence) = watch::channel(lease.state(started));
                    let (renewed, written) = watch::channel(held);
                    let renewal = tokio::spawn(lease.clone().renew(renewed, state));
                    return Ok(Self { lease, fence: Fence(fence), renewal, written, waited: named.is_some() });
                }
            } else {
                tokio::select! {
                    () = sleep(pkg_net::jitter(poll)) => {}
                    () = settings.cancel.cancelled() => return Err(Diagnostic::interrupted()),
                }
            }
            seen = lease.read().await.map_err(failed)?.map(|other| match seen.take() {
                Some((before, since)) if before == other => (other, since),
                _ => (other, Instant::now()),
            });
            let Some(other) = seen.as_ref().map(|(other, _)| holder_of(other).to_owned()) else { continue };
            if Instant::now() >= deadline {
                return Err(Diagnostic::error(format!("{other} holds the lock of {}", lease.subject)).remedy(
                    Remedy::RaiseTimeout,
                    "run again with a longer --timeout; the lock expires by itself if its holder has died",
                ));
            }
            if named.replace(other.clone()).as_ref() != Some(&other) {
                cluster.emit(Event::LockHeld { holder: other });
            }
        }
    }

    /// The current or last holder of the release's lock, and whether the lock was renewed recently.
    #[boxed]
    pub async fn holder(cluster: &Cluster, release: &ReleaseId) -> Option<(String, bool)> {
        let lease = Lease::new(cluster, release).read().await.ok()??;
        let renewed = lease["spec"]["renewTime"].text().parse::<jiff::Timestamp>().ok();
        let age = renewed.map_or(i64::MAX, |renewed| jiff::Timestamp::now().as_second() - renewed.as_second());
        Some((holder_of(&lease).to_owned(), age <= lease["spec"]["leaseDurationSeconds"].as_i64().unwrap_or(0)))
    }

    /// Waits until someone else has taken the lock, or it has not been renewed for about twice its duration.
    #[boxed]
    pub async fn lapsed(&self) {
        self.fence.lapsed(self.lease.duration).await;
    }

    /// The cluster, with every write conditional on this lock.
    pub fn cluster(&self) -> Cluster {
        self.lease.cluster.fenced(self.fence.clone())
    }

    /// The cluster, for reading and for taking the lock again.
    pub(crate) fn unfenced_cluster(&self) -> &Cluster {
        &self.lease.cluster
    }

    pub(crate) fn holder_name(&self) -> &str {
        &self.lease.holder
    }

    pub fn is_lost(&self) -> bool {
        matches!(*self.fence.0.borrow(), LockState::Lost { .. })
    }

    /// Releases the lock. Errors are ignored, because the lock then expires.
    #[boxed]
    pub async fn release(self) {
        self.renewal.abort();
        if self.is_lost() {
            return;
        }
        let Lease { cluster, address, name, holder, .. } = &self.lease;
        let delete = async {
            let mut lease = self.written.borrow().clone();
            // A renewal that was under way may still change the Lease once, before or after it is read again.
            for _ in 0..3 {
                let metadata = &lease["metadata"];
                let unchanged = json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
                if cluster.find(address.delete(name, unchanged)).await.is_ok() {
                    return;
                }
                match self.lease.read().await {
                    Ok(Some(current)) if holder_of(&current) == holder => lease = current,
                    _ => return,
                }
            }
        };
        _ = timeout(Duration::from_secs(10), delete).await;
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}
