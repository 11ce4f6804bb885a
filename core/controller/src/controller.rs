//! What all resources' tasks share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use kube::Resource;
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use kube::core::DynamicResourceScope;
use kube::runtime::reflector::store::Writer;
use kube::runtime::reflector::{ObjectRef, Store};
use pkg_release::{Connector, Session};
use pkg_report::Events;
use pkg_worker::{Isolation, Renderer};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::concurrency::ConcurrencyLimit;
use crate::key::{Key, Kind};
use crate::log::Entry;
use crate::metrics::Metrics;
use crate::readable::Attempt;
use crate::trigger::Triggers;
use crate::watches::Watches;
use crate::{Options, Result, cannot, code, failure, locked};

pub(crate) struct Controller {
    pub(crate) connector: Connector,
    /// With the controller's own rights.
    pub(crate) client: kube::Client,
    pub(crate) options: Options,
    stores: HashMap<Kind, Store<DynamicObject>>,
    pub(crate) writers: Mutex<Vec<(Kind, Writer<DynamicObject>)>>,
    pub(crate) triggers: Arc<Triggers>,
    pub(crate) watches: Arc<Watches>,
    pub(crate) concurrency: ConcurrencyLimit,
    renders: ConcurrencyLimit,
    pub(crate) metrics: Metrics,
    /// Held for writing while a repository's Packages are only partly there.
    pub(crate) publishing: RwLock<()>,
    /// Whether it can read its resources, and so could lead.
    pub(crate) is_ready: AtomicBool,
    pub(crate) stop: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

impl Controller {
    pub(crate) async fn new(connector: Connector, options: Options) -> Result<Arc<Self>> {
        let carvel = [Kind::PackageInstall, Kind::App, Kind::PackageRepository, Kind::Package];
        let kinds = [Kind::Release].into_iter().chain(carvel.into_iter().filter(|_| options.carvel.is_some()));
        let writers: Vec<_> = kinds.map(|kind| (kind, Writer::new(kind.resource()))).collect();
        let client = connector.session().await?.cluster.transport();
        let triggers = Arc::new(Triggers::default());
        Ok(Arc::new(Self {
            connector,
            watches: Watches::new(client.clone(), triggers.clone(), &options),
            client,
            stores: writers.iter().map(|(kind, writer)| (*kind, writer.as_reader())).collect(),
            writers: writers.into(),
            triggers,
            concurrency: ConcurrencyLimit::new(options.concurrency, options.namespace.is_none()),
            renders: ConcurrencyLimit::new(options.renders, options.namespace.is_none()),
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

    /// A session with the rights of a service account, given by its name and a UID, whose renders run apart.
    pub(crate) async fn acting_as(&self, namespace: &str, account: (&str, &str), events: Events) -> Result<Session> {
        let mut session = self.connector.acting_as(namespace, account, events).await?;
        session.fetcher.renderer = self.renderer(namespace);
        Ok(session)
    }

    pub(crate) fn renderer(&self, namespace: &str) -> Renderer {
        let Options { render_memory: memory, render_time: time, .. } = self.options;
        Renderer::Process(Isolation { memory, time, queues: self.renders.queues(namespace).into() })
    }

    pub(crate) fn api(&self, kind: Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        self.api_for(kind, namespace)
    }

    pub(crate) fn api_for<T>(&self, kind: Kind, namespace: Option<&str>) -> Api<T>
    where
        T: Resource<DynamicType = ApiResource, Scope = DynamicResourceScope>,
    {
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
            let listed = self
                .api_for::<Attempt>(*kind, self.options.namespace.as_deref())
                .list(&ListParams::default().limit(1))
                .await;
            let flag = if *kind == Kind::Release { "" } else { " --carvel" };
            listed.map_err(|error| match code(&error) {
                404 => failure(
                    format!("the cluster has no kind {kind:?}"),
                    Some(&format!("define it: `pkg controller --print-crds{flag} | kubectl apply --server-side -f -`")),
                ),
                _ => cannot(format_args!("list {kind:?} resources"), &error),
            })?;
        }
        self.is_ready.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// As [`Controller::all`], without waiting for the first list.
    pub(crate) fn known(&self, kind: Kind) -> Vec<Arc<DynamicObject>> {
        self.stores.get(&kind).map(Store::state).unwrap_or_default()
    }

    /// Forgets a resource, unless it has come back. Returns whether it did.
    pub(crate) fn retire(&self, key: &Key) -> bool {
        self.watches.unwatch(key);
        self.triggers.stop_awaiting(key);
        let mut triggers = locked(&self.triggers.all);
        self.get(key).is_none() && triggers.remove(key).is_some()
    }
}
