//! What all resources' tasks share, and the watch that starts them.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use kube::api::{Api, DynamicObject, ListParams};
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use pkg_core::Pkg;
use pkg_core::control::{self, SYNC_REQUEST, SyncRequest};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::bell::{Bell, Bells, Cause};
use crate::metrics::Metrics;
use crate::reconcile::Worker;
use crate::slots::Slots;
use crate::subject::{Key, Kind, sync_request};
use crate::watches::Watches;
use crate::{Entry, Options, Result, SHARD_LABEL, cannot, code, locked};

/// What was fetched is kept for this long, and then fetched again if it is still wanted.
const CACHE_AGE: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Controller {
    pub(crate) pkg: Pkg,
    /// With the controller's own rights.
    pub(crate) client: kube::Client,
    pub(crate) options: Options,
    stores: HashMap<Kind, Store<DynamicObject>>,
    writers: Mutex<Vec<(Kind, Writer<DynamicObject>)>>,
    pub(crate) bells: Bells,
    pub(crate) watches: Watches,
    pub(crate) slots: Slots,
    pub(crate) metrics: Metrics,
    /// Held for writing while a repository's Packages are only partly there.
    pub(crate) publishing: RwLock<()>,
    /// Whether it can read its resources, and so could lead.
    pub(crate) is_ready: AtomicBool,
    pub(crate) stop: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

/// What a resource asked for when it was last seen.
type Seen = (u64, Option<SyncRequest>);

impl Controller {
    pub(crate) async fn new(pkg: Pkg, options: Options) -> Result<Arc<Self>> {
        let carvel = [Kind::PackageInstall, Kind::App, Kind::PackageRepository, Kind::Package];
        let kinds = [Kind::Release].into_iter().chain(carvel.into_iter().filter(|_| options.carvel.is_some()));
        let writers: Vec<_> = kinds.map(|kind| (kind, Writer::new(kind.resource()))).collect();
        let client = control::transport(&pkg).await?;
        Ok(Arc::new(Self {
            pkg,
            client,
            stores: writers.iter().map(|(kind, writer)| (*kind, writer.as_reader())).collect(),
            writers: writers.into(),
            bells: Bells::default(),
            watches: Watches::default(),
            slots: Slots::new(options.concurrency, options.namespace.is_none()),
            metrics: Metrics::new(),
            publishing: RwLock::default(),
            is_ready: AtomicBool::new(false),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
            options,
        }))
    }

    pub(crate) fn log(&self, entry: Entry) {
        (self.options.log)(entry);
    }

    pub(crate) fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &kind.resource()),
            None => Api::all_with(self.client.clone(), &kind.resource()),
        }
    }

    /// A resource as the watch last saw it, if it is this controller's.
    pub(crate) fn get(&self, key: &Key) -> Option<Arc<DynamicObject>> {
        self.stores.get(&key.kind)?.get(&ObjectRef::new_with(&key.name, key.kind.resource()).within(&key.namespace))
    }

    pub(crate) async fn all(&self, kind: Kind) -> Vec<Arc<DynamicObject>> {
        let Some(store) = self.stores.get(&kind) else { return Vec::new() };
        _ = store.wait_until_ready().await;
        store.state()
    }

    pub(crate) async fn check_access(&self) -> Result {
        for kind in self.stores.keys() {
            let listed =
                self.api(*kind, self.options.namespace.as_deref()).list_metadata(&ListParams::default().limit(1)).await;
            let flag = if *kind == Kind::Release { "" } else { " --carvel" };
            listed.map_err(|error| match code(&error) {
                404 => control::error(
                    format!("the cluster has no kind {kind:?}"),
                    Some(&format!("define it: `pkg controller --print-crds{flag} | kubectl apply --server-side -f -`")),
                ),
                _ => cannot(format_args!("list {kind:?} resources"), &error),
            })?;
        }
        self.is_ready.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// It never ends.
    pub(crate) async fn follow_all(self: &Arc<Self>) {
        let writers = std::mem::take(&mut *locked(&self.writers));
        let sweep = async {
            loop {
                control::sweep_cache(&self.pkg, CACHE_AGE).await;
                tokio::time::sleep(CACHE_AGE / 24).await;
            }
        };
        tokio::join!(
            futures::future::join_all(writers.into_iter().map(|(kind, writer)| self.follow(kind, writer))),
            sweep
        );
    }

    async fn follow(self: &Arc<Self>, kind: Kind, writer: Writer<DynamicObject>) {
        let labels = match &self.options.shard {
            _ if kind == Kind::Package => String::new(),
            Some(shard) => format!("{SHARD_LABEL}={shard}"),
            None => format!("!{SHARD_LABEL}"),
        };
        let config = Config::default().labels(&labels).page_size(100);
        let events = watcher(self.api(kind, self.options.namespace.as_deref()), config).default_backoff();
        let mut events = events.modify(slim).reflect(writer).boxed();
        let (mut seen, hasher) = (HashMap::<Key, Seen>::new(), RandomState::new());
        while let Some(event) = events.next().await {
            let keys: Vec<Key> = match event {
                Ok(Event::Apply(object) | Event::Delete(object)) if kind == Kind::Package => {
                    self.package_changed(Some(&object));
                    continue;
                }
                Ok(Event::InitDone) if kind == Kind::Package => {
                    self.package_changed(None);
                    continue;
                }
                Ok(Event::Apply(object) | Event::Delete(object)) => vec![Key::of(kind, &object)],
                Ok(Event::InitDone) => {
                    self.known(kind).iter().map(|it| Key::of(kind, it)).chain(seen.keys().cloned()).collect()
                }
                Ok(Event::Init | Event::InitApply(_)) => continue,
                Err(error) => {
                    self.log(Entry::warning(format!("cannot watch {kind:?} resources: {error}")));
                    continue;
                }
            };
            keys.into_iter().for_each(|key| self.notice(key, &mut seen, &hasher));
        }
    }

    /// As [`Controller::all`], without waiting for the first list.
    pub(crate) fn known(&self, kind: Kind) -> Vec<Arc<DynamicObject>> {
        self.stores.get(&kind).map(Store::state).unwrap_or_default()
    }

    /// Rings if the resource asks for something new. The controller's own writes do not.
    fn notice(self: &Arc<Self>, key: Key, seen: &mut HashMap<Key, Seen>, hasher: &RandomState) {
        self.bells.changed(&key);
        if key.kind == Kind::App {
            // It may be the one that shows how a PackageInstall is doing.
            self.bells.ring(&Key::new(Kind::PackageInstall, &key.namespace, &key.name), Cause::Health);
        }
        let Some(object) = self.get(&key) else {
            seen.remove(&key);
            return self.bells.ring(&key, Cause::Request);
        };
        let metadata = &object.metadata;
        // Carvel's annotations attach overlays, and templates can read its labels.
        let texts = [&metadata.annotations, &metadata.labels].into_iter().flatten().flatten();
        let texts: Vec<_> = texts.filter(|(name, _)| key.kind != Kind::Release && *name != SYNC_REQUEST).collect();
        let shape = hasher.hash_one((&metadata.uid, metadata.generation, metadata.deletion_timestamp.is_some(), texts));
        let request = sync_request(&object);
        let before = seen.insert(key.clone(), (shape, request.clone()));
        if before.is_some_and(|(old, asked)| old == shape && (request.is_none() || request == asked)) {
            return;
        }
        let mut bells = locked(&self.bells.all);
        let start = |key: &Key| {
            let bell = Arc::new(Bell::default());
            self.tasks.spawn(Worker::new(self.clone(), key.clone(), bell.clone()).run());
            bell
        };
        bells.entry(key).or_insert_with_key(start).ring(Cause::Request);
    }

    /// Forgets a resource, unless it has come back. Returns whether it did.
    pub(crate) fn retire(&self, key: &Key) -> bool {
        self.unwatch(key);
        self.bells.stop_awaiting(key);
        let mut bells = locked(&self.bells.all);
        self.get(key).is_none() && bells.remove(key).is_some()
    }
}

/// Drops what is large and never read.
fn slim(object: &mut DynamicObject) {
    object.metadata.managed_fields = None;
    if let Some(annotations) = &mut object.metadata.annotations {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    if let Some(spec) = object.data.get_mut("spec").and_then(|spec| spec.as_object_mut()) {
        spec.shift_remove("valuesSchema");
    }
}
