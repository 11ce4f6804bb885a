//! Watches the resources, and starts a task for each.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use futures::StreamExt;
use pkg_deploy::{Change, Query};
use pkg_spec::{SYNC_REQUEST, SyncRequest};

use crate::controller::Controller;
use crate::key::{Key, Kind, sync_request};
use crate::log::Entry;
use crate::reconcile::Worker;
use crate::resource::Resource;
use crate::store::{Listed, Store};
use crate::trigger::{Cause, Trigger};
use crate::{SHARD_LABEL, locked};

/// What a resource asked for when it was last seen.
type Seen = (u64, Option<SyncRequest>);

impl Controller {
    /// It never ends.
    pub(crate) async fn follow_all(self: &Arc<Self>) {
        let sweeping = crate::cache::keep_sweeping(self.connector.tenants_cache());
        tokio::join!(
            futures::future::join_all(self.stores.iter().map(|(kind, store)| self.follow(*kind, store))),
            sweeping
        );
    }

    async fn follow(self: &Arc<Self>, kind: Kind, store: &Store) {
        let labels = match &self.options.shard {
            _ if kind == Kind::Package => String::new(),
            Some(shard) => format!("{SHARD_LABEL}={shard}"),
            None => format!("!{SHARD_LABEL}"),
        };
        let query = Query { labels: &labels, ..Query::default() };
        let mut changes = self.api(kind, self.options.namespace.as_deref()).follow(query);
        let (mut seen, hasher) = (HashMap::<Key, Seen>::new(), RandomState::new());
        let mut listed = Listed::new();
        let keyed = |object| {
            let resource = Arc::new(Resource::from(object).slimmed());
            (Key::of(kind, &resource), resource)
        };
        while let Some(change) = changes.next().await {
            let is_deleted = matches!(change, Change::Deleted(_));
            match change {
                Change::ListStarted => listed.clear(),
                Change::Listed(object) => listed.extend([keyed(object)]),
                Change::ListEnded => {
                    let keys: Vec<Key> = listed.keys().chain(seen.keys()).cloned().collect();
                    store.replace(std::mem::take(&mut listed));
                    match kind {
                        Kind::Package => self.package_changed(None),
                        _ => keys.into_iter().for_each(|key| self.notice(key, &mut seen, &hasher)),
                    }
                }
                Change::Applied(object) | Change::Deleted(object) => {
                    let (key, resource) = keyed(object);
                    match is_deleted {
                        true => store.remove(&key),
                        false => store.insert(key.clone(), resource.clone()),
                    }
                    match kind {
                        Kind::Package => self.package_changed(Some(&resource)),
                        _ => self.notice(key, &mut seen, &hasher),
                    }
                }
                Change::Unreadable(cause) => self.log(Entry::warning(format!("cannot read a {kind:?}: {cause}"))),
                Change::Failed(error) => {
                    self.log(Entry::warning(format!("cannot watch {kind:?} resources: {}", error.message())));
                }
            }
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
        let texts = metadata.annotations.iter().chain(&metadata.labels);
        let texts: Vec<_> = texts.filter(|(name, _)| key.kind != Kind::Release && *name != SYNC_REQUEST).collect();
        let shape = hasher.hash_one((&metadata.uid, metadata.generation, object.is_being_deleted(), texts));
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
