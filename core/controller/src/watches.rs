//! Watches the metadata of releases' objects and of what they attach, and enqueues the resources concerned.
//!
//! Where the controller may itself list a kind, one watch serves every release. Else there is one for each namespace
//! and service account, which costs more connections and needs no rights.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, ListParams, ObjectMeta, PartialObjectMeta};
use kube::runtime::watcher::{Config, Event};
use kube::runtime::{WatchStreamExt, watcher};
use pkg_plan::{NAME_LABEL, NAMESPACE_LABEL, RECORD_LABEL};
use pkg_release::Collection;
use tokio_util::task::AbortOnDropHandle;

use crate::key::{Key, Kind};
use crate::log::Entry;
use crate::trigger::{Cause, Triggers};
use crate::{Options, code, locked};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Purpose {
    Objects,
    Inputs,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Target {
    purpose: Purpose,
    /// Without a namespace, in all.
    collection: Collection,
    /// A namespace and a service account in it; `None` for the controller itself.
    account: Option<(String, String)>,
}

struct Running {
    /// With the names of the inputs that each attaches.
    users: HashMap<Key, Vec<String>>,
    /// Whether it would report a change now.
    is_live: Arc<AtomicBool>,
    _task: AbortOnDropHandle<()>,
}

pub(crate) struct Watches {
    /// With the controller's own rights.
    client: kube::Client,
    triggers: Arc<Triggers>,
    options: Options,
    running: Mutex<HashMap<Target, Running>>,
    /// Whether the controller may list each collection that has come up.
    rights: Mutex<HashMap<Collection, bool>>,
}

fn api(client: kube::Client, collection: &Collection) -> Api<PartialObjectMeta<DynamicObject>> {
    let (group, version) = collection.api_version.split_once('/').unwrap_or(("", &collection.api_version));
    let kind = GroupVersionKind::gvk(group, version, &collection.kind);
    let resource = ApiResource::from_gvk_with_plural(&kind, &collection.plural);
    match collection.namespace.as_str() {
        "" => Api::all_with(client, &resource),
        namespace => Api::namespaced_with(client, namespace, &resource),
    }
}

impl Watches {
    pub(crate) fn new(client: kube::Client, triggers: Arc<Triggers>, options: &Options) -> Arc<Self> {
        Arc::new(Self {
            client,
            triggers,
            options: options.clone(),
            running: Mutex::default(),
            rights: Mutex::default(),
        })
    }

    /// Replaces what is watched for a resource and a purpose. `client` has the rights of its service account.
    pub(crate) async fn watch(
        self: &Arc<Self>,
        key: &Key,
        purpose: Purpose,
        wanted: impl IntoIterator<Item = (Collection, Vec<String>)>,
        (account, client): (&str, &kube::Client),
    ) {
        let mut targets = HashMap::new();
        for (collection, names) in wanted {
            let namespace = if self.options.namespace.is_some() { collection.namespace.clone() } else { String::new() };
            let widest = Collection { namespace, ..collection.clone() };
            let target = match self.may_list(&widest).await {
                true => Target { purpose, collection: widest, account: None },
                false => Target { purpose, collection, account: Some((key.namespace.clone(), account.to_owned())) },
            };
            targets.insert(target, names);
        }
        let mut running = locked(&self.running);
        running.retain(|target, watch| {
            if target.purpose == purpose && !targets.contains_key(target) {
                watch.users.remove(key);
            }
            !watch.users.is_empty()
        });
        for (target, names) in targets {
            let client = if target.account.is_some() { client } else { &self.client };
            let watch = running.entry(target).or_insert_with_key(|target| {
                let is_live = Arc::<AtomicBool>::default();
                let task = tokio::spawn(self.clone().relay(target.clone(), client.clone(), is_live.clone()));
                Running { users: HashMap::new(), is_live, _task: AbortOnDropHandle::new(task) }
            });
            watch.users.insert(key.clone(), names);
        }
    }

    pub(crate) fn unwatch(&self, key: &Key) {
        locked(&self.running).retain(|_, watch| {
            watch.users.remove(key);
            !watch.users.is_empty()
        });
    }

    /// Whether every change to what is watched for a resource would be heard of.
    pub(crate) fn are_live(&self, key: &Key) -> bool {
        locked(&self.running).values().all(|it| it.is_live.load(Ordering::Relaxed) || !it.users.contains_key(key))
    }

    async fn may_list(&self, collection: &Collection) -> bool {
        if let Some(known) = locked(&self.rights).get(collection) {
            return *known;
        }
        let answer = api(self.client.clone(), collection).list(&ListParams::default().limit(1)).await;
        if answer.as_ref().err().is_none_or(|error| code(error) == 403) {
            locked(&self.rights).insert(collection.clone(), answer.is_ok());
        }
        answer.is_ok()
    }

    async fn relay(self: Arc<Self>, target: Target, client: kube::Client, is_live: Arc<AtomicBool>) {
        let labels = match target.purpose {
            Purpose::Objects => NAME_LABEL.to_owned(),
            Purpose::Inputs => format!("!{RECORD_LABEL}"),
        };
        let events = watcher(api(client, &target.collection), Config::default().labels(&labels));
        let (mut events, mut shapes, mut has_failed) = (events.default_backoff().boxed(), Shapes::default(), false);
        while let Some(event) = events.next().await {
            is_live.store(!matches!(event, Err(_) | Ok(Event::Init | Event::InitApply(_))), Ordering::Relaxed);
            match (event, target.purpose) {
                (Ok(Event::Init), _) => shapes = Shapes::default(),
                (Ok(Event::InitApply(object)), Purpose::Objects) => _ = shapes.note(&object.metadata),
                (Ok(Event::InitApply(_)), Purpose::Inputs) => {}
                // Anything may have changed while nothing was watching.
                (Ok(Event::InitDone), purpose) => {
                    has_failed = false;
                    self.enqueue_users(
                        &target,
                        None,
                        if purpose == Purpose::Inputs { Cause::Source } else { Cause::Object },
                    );
                }
                (Ok(Event::Apply(object) | Event::Delete(object)), Purpose::Inputs) => {
                    self.enqueue_users(&target, Some(&object.metadata), Cause::Request);
                }
                (Ok(Event::Apply(object)), Purpose::Objects) => {
                    self.enqueue_owner(&object.metadata, shapes.note(&object.metadata))
                }
                (Ok(Event::Delete(object)), Purpose::Objects) => {
                    shapes.forget(&object.metadata);
                    self.enqueue_owner(&object.metadata, Cause::Object);
                }
                (Err(error), _) if !std::mem::replace(&mut has_failed, true) => {
                    let plural = &target.collection.plural;
                    (self.options.log)(Entry::warning(format!(
                        "cannot watch {plural}, so changes to them may wait for the interval: {error}"
                    )));
                }
                (Err(_), _) => {}
            }
        }
    }

    /// Those that attach `input`, or all.
    fn enqueue_users(&self, target: &Target, input: Option<&ObjectMeta>, cause: Cause) {
        let attaches = |key: &Key, names: &[String], input: &ObjectMeta| {
            input.namespace.as_ref() == Some(&key.namespace) && input.name.as_ref().is_some_and(|it| names.contains(it))
        };
        for (key, names) in locked(&self.running).get(target).into_iter().flat_map(|watch| &watch.users) {
            if input.is_none_or(|input| attaches(key, names, input)) {
                self.triggers.enqueue(key, cause);
            }
        }
    }

    fn enqueue_owner(&self, object: &ObjectMeta, cause: Cause) {
        let label = |key| object.labels.as_ref()?.get(key);
        if let Some((namespace, name)) = label(NAMESPACE_LABEL).zip(label(NAME_LABEL)) {
            for kind in [Kind::Release, Kind::PackageInstall, Kind::App] {
                self.triggers.enqueue(&Key::new(kind, namespace, name), cause);
            }
        }
    }
}

/// Hashes of all but the status, for the objects whose generation tells that apart.
#[derive(Default)]
struct Shapes {
    hasher: RandomState,
    by_uid: HashMap<u64, u64>,
}

impl Shapes {
    fn note(&mut self, object: &ObjectMeta) -> Cause {
        let Some(generation) = object.generation else { return Cause::Object };
        let shape = self.hasher.hash_one((generation, &object.labels, &object.annotations));
        let before = self.by_uid.insert(self.hasher.hash_one(&object.uid), shape);
        if before == Some(shape) { Cause::Health } else { Cause::Object }
    }

    fn forget(&mut self, object: &ObjectMeta) {
        self.by_uid.remove(&self.hasher.hash_one(&object.uid));
    }
}
