//! Follows the release's objects: one watch for each kind and namespace in which something is awaited.

use std::collections::HashSet;
use std::time::Duration;

use pkg_document::Node;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::Cluster;
use crate::cluster::{Address, WatchEvents};

/// The server ends a watch after this many seconds, which also bounds how long a dead connection goes unnoticed.
const WATCH_SECONDS: u64 = 60;

pub(super) enum Sighting {
    Changed(Node),
    /// It is gone, or has lost the release's labels.
    Left(Node),
    /// The watch on this collection ended, so what it reported may be out of date.
    Interrupted(Address),
}

/// Dropping it ends the watches.
pub(super) struct Watches {
    cluster: Cluster,
    selector: String,
    watched: HashSet<Address>,
    tasks: JoinSet<()>,
    sender: UnboundedSender<Sighting>,
}

impl Watches {
    pub(super) fn new(cluster: &Cluster, selector: String) -> (Self, UnboundedReceiver<Sighting>) {
        let (sender, receiver) = unbounded_channel();
        (Self { cluster: cluster.clone(), selector, watched: HashSet::new(), tasks: JoinSet::new(), sender }, receiver)
    }

    pub(super) fn cover(&mut self, address: &Address) {
        if self.watched.insert(address.clone()) {
            self.tasks.spawn(follow(self.cluster.clone(), address.clone(), self.selector.clone(), self.sender.clone()));
        }
    }
}

/// Watches for ever, unless that is forbidden. What no watch reports is polled.
async fn follow(cluster: Cluster, address: Address, selector: String, sender: UnboundedSender<Sighting>) {
    let call = address.watch(&selector).query("timeoutSeconds", &WATCH_SECONDS.to_string());
    loop {
        match cluster.open(&call).await {
            Ok(response) if response.status().is_success() => {
                _ = tokio::time::timeout(
                    Duration::from_secs(WATCH_SECONDS + 10),
                    forward(response.into_body(), &sender),
                )
                .await;
            }
            Ok(response) if response.status() == 403 => return,
            _ => {}
        }
        _ = sender.send(Sighting::Interrupted(address.clone()));
        sleep(Duration::from_millis(500)).await;
    }
}

async fn forward(body: kube::client::Body, sender: &UnboundedSender<Sighting>) -> Option<()> {
    let mut events = WatchEvents::new(body);
    loop {
        let mut event = events.next().await?;
        let object = event.remove("object")?;
        sender
            .send(if event["type"].text() == "DELETED" { Sighting::Left(object) } else { Sighting::Changed(object) })
            .ok()?;
    }
}
