//! Watches the resources, and starts a task for each.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use kube::api::DynamicObject;
use kube::runtime::reflector::store::Writer;
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use pkg_spec::{SYNC_REQUEST, SyncRequest};

use crate::controller::Controller;
use crate::key::{Key, Kind, sync_request};
use crate::log::Entry;
use crate::readable::readable;
use crate::reconcile::Worker;
use crate::trigger::{Cause, Trigger};
use crate::{SHARD_LABEL, locked};

/// What a resource asked for when it was last seen.
type Seen = (u64, Option<SyncRequest>);

impl Controller {
    /// It never ends.
    pub(crate) async fn follow_all(self: &Arc<Self>) {
        let writers = std::mem::take(&mut *locked(&self.writers));
        let sweeping = crate::cache::keep_sweeping(self.connector.tenants_cache());
        tokio::join!(
            futures::future::join_all(writers.into_iter().map(|(kind, writer)| self.follow(kind, writer))),
            sweeping
        );
    }

    async fn follow(self: &Arc<Self>, kind: Kind, writer: Writer<DynamicObject>) {
        let labels = match &self.options.shard {
            _ if kind == Kind::Package => String::new(),
            Some(shard) => format!("{SHARD_LABEL}={shard}"),
            None => format!("!{SHARD_LABEL}"),
        };
        let config = Config::default().labels(&labels).page_size(100);
        let events = watcher(self.api_for(kind, self.options.namespace.as_deref()), config).default_backoff();
        let report = |object: &DynamicObject, fault: &str| {
            self.log(Entry::warning(format!("cannot read the resource: {fault}")).about(&Key::of(kind, object)));
        };
        let events = events.try_filter_map(|event| std::future::ready(Ok(readable(event, report))));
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

    /// Enqueues the resource if it asks for something new. The controller's own writes do not.
    fn notice(self: &Arc<Self>, key: Key, seen: &mut HashMap<Key, Seen>, hasher: &RandomState) {
        self.triggers.changed(&key);
        if key.kind == Kind::App {
            // It may be the one that shows how a PackageInstall is doing.
            self.triggers.enqueue(&Key::new(Kind::PackageInstall, &key.namespace, &key.name), Cause::Health);
        }
        let Some(object) = self.get(&key) else {
            seen.remove(&key);
            return self.triggers.enqueue(&key, Cause::Request);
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
        let mut triggers = locked(&self.triggers.all);
        let start = |key: &Key| {
            let trigger = Arc::new(Trigger::default());
            self.tasks.spawn(Worker::new(self.clone(), key.clone(), trigger.clone()).run());
            trigger
        };
        triggers.entry(key).or_insert_with_key(start).enqueue(Cause::Request);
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
