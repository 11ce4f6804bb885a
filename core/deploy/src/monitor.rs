//! Tells which releases something happened to, for a program that stays and shows them. It watches only metadata.
//!
//! It is a hint. What is deleted between two watches, or may not be watched, goes unreported.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pkg_document::Node;
use pkg_plan::RECORD_LABEL;
use pkg_plan::ReleaseId;
use pkg_resource::ObjectId;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::Cluster;
use crate::cluster::{Address, WatchEvents};

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// The server ends a watch after this long, which also bounds how long a dead connection goes unnoticed.
const WATCH: Duration = Duration::from_secs(240);
const RETRY: Duration = Duration::from_secs(2);

/// What changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Touched {
    /// The release's record, or the resource that asks a controller for it.
    Record,
    /// One of its objects was created, edited or deleted.
    Object,
    /// Only the status of one of its objects.
    Status,
}

/// A collection, a label selector, and whether it holds records or objects.
type Target = (Address, &'static str, Touched);

/// Dropping it ends the watches.
pub struct Monitor {
    cluster: Cluster,
    /// Empty for all.
    namespace: String,
    watched: HashSet<Target>,
    tasks: JoinSet<()>,
    sender: Sender<(Touched, Node)>,
    receiver: Receiver<(Touched, Node)>,
    /// Each object's version and the hash of its edits, by UID. A watch begins by repeating what exists.
    seen: HashMap<String, (String, u64)>,
    cut_off: Arc<AtomicBool>,
}

impl Monitor {
    /// For the releases of a namespace, or of all if that is empty. It watches nothing yet.
    pub fn new(cluster: &Cluster, namespace: &str) -> Self {
        let ((sender, receiver), (watched, tasks, seen, cut_off)) = (channel(256), Default::default());
        Self {
            cluster: cluster.clone(),
            namespace: namespace.to_owned(),
            watched,
            tasks,
            sender,
            receiver,
            seen,
            cut_off,
        }
    }

    /// Watches the records, and those kinds of request that the cluster serves.
    pub async fn cover_records(&mut self) {
        const REQUESTS: [(&str, &str); 3] =
            [("packaging.pkg", "Release"), ("packaging.carvel.dev", "PackageInstall"), ("kappctrl.k14s.io", "App")];
        self.watch((Address::secrets(&self.namespace), RECORD_LABEL, Touched::Record));
        _ = self.cluster.discover().await;
        for (group, kind) in REQUESTS {
            if let Some(address) = self.cluster.address(&ObjectId::new(group, kind, &self.namespace, ""), "") {
                self.watch((address, "", Touched::Record));
            }
        }
    }

    /// Watches what releases have of these objects' kinds.
    pub async fn cover(&mut self, objects: &[ObjectId]) {
        if objects.iter().any(|id| self.cluster.catalog().kind_of(id).is_none()) {
            _ = self.cluster.discover().await;
        }
        for id in objects {
            let namespace = if self.namespace.is_empty() { "" } else { &id.namespace };
            if let Some(address) = self.cluster.address(&ObjectId::new(&id.group, &id.kind, namespace, ""), "") {
                self.watch((address, pkg_plan::NAME_LABEL, Touched::Object));
            }
        }
    }

    fn watch(&mut self, target: Target) {
        if self.watched.insert(target.clone()) {
            self.tasks.spawn(follow(self.cluster.clone(), target, self.sender.clone(), self.cut_off.clone()));
        }
    }

    /// Whether a watch has failed to reach the server since the last call.
    pub fn was_cut_off(&self) -> bool {
        self.cut_off.swap(false, Ordering::Relaxed)
    }

    /// Ends the watches. Once they are covered again, what changed meanwhile is reported.
    pub fn pause(&mut self) {
        (self.watched, self.tasks) = Default::default();
    }

    /// The next change. An object that is seen for the first time is one. It is safe to cancel.
    pub async fn next(&mut self) -> (ReleaseId, Touched) {
        loop {
            let (touched, event) = self.receiver.recv().await.expect("this holds a sender");
            if let Some(news) = self.news(touched, &event) {
                return news;
            }
        }
    }

    fn news(&mut self, touched: Touched, event: &Node) -> Option<(ReleaseId, Touched)> {
        let metadata = &event["object"]["metadata"];
        let (uid, now) = (metadata["uid"].text(), (metadata["resourceVersion"].text().to_owned(), edits(metadata)));
        // A request may also be an object of another release.
        let key = format!("{touched:?} {uid}");
        let before = match event["type"].text() {
            "DELETED" => self.seen.remove(&key).and(None),
            _ => self.seen.insert(key, now.clone()),
        };
        if before.as_ref() == Some(&now) {
            return None;
        }
        if touched == Touched::Record {
            let name = metadata["labels"][RECORD_LABEL].as_str().unwrap_or(metadata["name"].text());
            return Some((ReleaseId::new(name, metadata["namespace"].text()).ok()?, touched));
        }
        let is_edited = before.is_none_or(|(_, edits)| edits != now.1);
        Some((ReleaseId::owner_of(&event["object"])?, if is_edited { touched } else { Touched::Status }))
    }
}

/// It stays the same when only the status changes, if the kind counts generations.
fn edits(metadata: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    let version = metadata.get("generation").unwrap_or(&metadata["resourceVersion"]);
    [version, &metadata["labels"], &metadata["annotations"]].map(Node::to_json).hash(&mut hasher);
    hasher.finish()
}

/// Watches for ever, unless that is forbidden.
async fn follow(
    cluster: Cluster,
    (address, labels, touched): Target,
    sender: Sender<(Touched, Node)>,
    cut_off: Arc<AtomicBool>,
) {
    let call = address.watch(labels).query("timeoutSeconds", &WATCH.as_secs().to_string()).accept(METADATA_ONLY);
    let mut pause = RETRY;
    loop {
        pause = match cluster.open(&call).await {
            Ok(response) if response.status().is_success() => {
                _ = timeout(WATCH + 5 * RETRY, forward(response.into_body(), touched, &sender)).await;
                RETRY
            }
            Ok(response) if matches!(response.status().as_u16(), 403 | 405) => return,
            answer => {
                cut_off.fetch_or(answer.is_err(), Ordering::Relaxed);
                (pause * 2).min(15 * RETRY)
            }
        };
        sleep(pause).await;
        if pause > RETRY {
            // Unlike a watch, this request tells the user when it has to wait for the cluster.
            _ = cluster.version().await;
        }
    }
}

async fn forward(body: kube::client::Body, touched: Touched, sender: &Sender<(Touched, Node)>) -> Option<()> {
    let mut events = WatchEvents::new(body);
    loop {
        sender.send((touched, events.next().await?)).await.ok()?;
    }
}
