//! Reports which releases have changed, for the web view. It watches only metadata.
//!
//! The reports are hints. They may miss a deletion between two watches, and kinds that the user may not watch.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_recursion::async_recursion as boxed;
use futures::StreamExt;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{RECORD_LABEL, ReleaseId};
use pkg_resource::ObjectId;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinSet;

use crate::cluster::{Address, Query, WatchEvent};
use crate::{Cluster, ObjectStatus};

const WATCH_SECONDS: u32 = 240;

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

/// Word that something of a release has changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Notice {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// Which part of it.
    pub touched: Touched,
}

/// Tells which releases to look at again. Dropping it ends the watches.
pub struct Monitor {
    cluster: Cluster,
    /// Empty for all.
    namespace: String,
    watched: HashSet<Target>,
    /// A task ends only if its watch is refused.
    tasks: JoinSet<Target>,
    sender: Sender<(Touched, WatchEvent)>,
    receiver: Receiver<(Touched, WatchEvent)>,
    /// Each object's version and the hash of its edits, by UID. A watch begins by repeating what exists.
    seen: HashMap<String, (String, u64)>,
    cut_off: Arc<AtomicBool>,
    /// The watches that the server does not allow.
    refused: HashSet<Target>,
}

impl Monitor {
    /// For the releases of a namespace, or of all if that is empty. It watches nothing yet.
    #[doc(hidden)]
    pub fn new(cluster: &Cluster, namespace: &str) -> Self {
        let ((sender, receiver), (watched, tasks, seen, cut_off, refused)) = (channel(256), Default::default());
        let (cluster, namespace) = (cluster.clone(), namespace.to_owned());
        Self { cluster, namespace, watched, tasks, sender, receiver, seen, cut_off, refused }
    }

    /// Watches the records, and those kinds of request that the cluster serves.
    #[boxed]
    pub async fn start(&mut self) {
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

    /// Watches the kinds of these objects, for objects that belong to a release.
    #[boxed]
    pub async fn cover(&mut self, objects: &[ObjectStatus]) {
        let objects: &Vec<ObjectId> = &objects.iter().map(|it| it.object.id()).collect();
        if objects.iter().any(|id| self.cluster.catalog().kind_of(id).is_none()) {
            _ = self.cluster.discover().await;
        }
        for id in objects {
            if let Some(target) = self.target_of(id) {
                self.watch(target);
            }
        }
    }

    /// Whether the server has refused a watch that would report on one of these objects.
    pub fn is_blind_to(&mut self, objects: &[ObjectStatus]) -> bool {
        self.note_refusals();
        objects.iter().filter_map(|it| self.target_of(&it.object.id())).any(|target| self.refused.contains(&target))
    }

    /// Whether it has refused the watch of the records.
    pub fn is_blind_to_records(&mut self) -> bool {
        self.note_refusals();
        self.refused.contains(&(Address::secrets(&self.namespace), RECORD_LABEL, Touched::Record))
    }

    fn note_refusals(&mut self) {
        self.refused.extend(std::iter::from_fn(|| self.tasks.try_join_next()).flatten());
    }

    fn target_of(&self, id: &ObjectId) -> Option<Target> {
        let namespace = if self.namespace.is_empty() { "" } else { &id.namespace };
        let address = self.cluster.address(&ObjectId::new(&id.group, &id.kind, namespace, ""), "")?;
        Some((address, pkg_plan::NAME_LABEL, Touched::Object))
    }

    fn watch(&mut self, target: Target) {
        if !self.watched.insert(target.clone()) {
            return;
        }
        let ((address, labels, touched), cluster) = (target.clone(), self.cluster.clone());
        let (sender, cut_off) = (self.sender.clone(), self.cut_off.clone());
        let events = cluster.watch(&address, Query { labels, fields: "", metadata_only: true }, WATCH_SECONDS);
        self.tasks.spawn(async move {
            let mut events = std::pin::pin!(events);
            while let Some(event) = events.next().await {
                cut_off.fetch_or(matches!(event, WatchEvent::Interrupted { .. }), Ordering::Relaxed);
                if let WatchEvent::Interrupted { is_unreachable: true } = event {
                    // Unlike a watch, this request tells the user when it has to wait for the cluster.
                    _ = cluster.version().await;
                }
                _ = sender.send((touched, event)).await;
            }
            target
        });
    }

    /// Whether a watch has failed since the last call, and so may have missed something.
    pub fn was_cut_off(&self) -> bool {
        self.cut_off.swap(false, Ordering::Relaxed)
    }

    /// Ends the watches. Once they are started again, what changed meanwhile is reported.
    pub fn pause(&mut self) {
        (self.watched, self.tasks, self.refused) = Default::default();
    }

    /// Waits for the next change. Seeing an object for the first time counts as a change. This is safe to cancel.
    #[boxed]
    pub async fn next(&mut self) -> Notice {
        loop {
            let (touched, event) = self.receiver.recv().await.expect("this holds a sender");
            if let Some((ReleaseId { name, namespace }, touched)) = self.change_in(touched, &event) {
                return Notice { name, namespace, touched };
            }
        }
    }

    fn change_in(&mut self, touched: Touched, event: &WatchEvent) -> Option<(ReleaseId, Touched)> {
        let (WatchEvent::Applied(object) | WatchEvent::Deleted(object)) = event else { return None };
        let metadata = &object["metadata"];
        let (uid, now) = (metadata["uid"].text(), (metadata["resourceVersion"].text().to_owned(), edits(metadata)));
        // A request may also be an object of another release.
        let key = format!("{touched:?} {uid}");
        let before = match event {
            WatchEvent::Deleted(_) => self.seen.remove(&key).and(None),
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
        Some((ReleaseId::owner_of(object)?, if is_edited { touched } else { Touched::Status }))
    }
}

/// Tells whether the records in a namespace can be read now. It is one request, which is not repeated. Unlike a request
/// for the version, it needs the user's rights and the server's storage.
#[boxed]
pub async fn ping(cluster: &Cluster, namespace: &str) -> Result<(), Diagnostic> {
    // The server reads one key for this, however many Secrets there are.
    let call = Address::secrets(namespace).list_named("pkg.ping");
    cluster.bytes(&call.once()).await.map(drop).map_err(|error| error.cannot("list releases"))
}

/// A hash of the object's edits. If the kind has generations, a change of status alone does not alter it.
fn edits(metadata: &Node) -> u64 {
    let mut hasher = DefaultHasher::new();
    let version = metadata.get("generation").unwrap_or(&metadata["resourceVersion"]);
    [version, &metadata["labels"], &metadata["annotations"]].map(Node::to_json).hash(&mut hasher);
    hasher.finish()
}
