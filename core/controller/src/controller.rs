//! What all resources' tasks share.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pkg_deploy::{Cluster, Resources};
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
use crate::resource::Resource;
use crate::store::Store;
use crate::trigger::Triggers;
use crate::watches::Watches;
use crate::{Options, Result, cannot, failure, locked};

pub(crate) struct Controller {
    pub(crate) connector: Connector,
    /// With the controller's own rights.
    pub(crate) cluster: Cluster,
    pub(crate) options: Options,
    pub(crate) stores: HashMap<Kind, Store>,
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
        let stores = kinds.map(|kind| (kind, Store::default())).collect();
        let cluster = connector.session().await?.cluster;
        let triggers = Arc::new(Triggers::default());
        Ok(Arc::new(Self {
            connector,
            watches: Watches::new(cluster.clone(), triggers.clone(), &options),
            cluster,
            stores,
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

    pub(crate) fn api(&self, kind: Kind, namespace: Option<&str>) -> Resources {
        kind.resources(&self.cluster, namespace)
    }

    /// A resource as the watch last saw it, if it is this controller's.
    pub(crate) fn get(&self, key: &Key) -> Option<Arc<Resource>> {
        self.stores.get(&key.kind)?.get(key)
    }

    pub(crate) async fn all(&self, kind: Kind) -> Vec<Arc<Resource>> {
        let Some(store) = self.stores.get(&kind) else { return Vec::new() };
        store.first_list().await;
        store.all()
    }

    pub(crate) async fn check_access(&self) -> Result {
        for kind in self.stores.keys() {
            let listed = self.api(*kind, self.options.namespace.as_deref()).try_listing().await;
            let flag = if *kind == Kind::Release { "" } else { " --carvel" };
            listed.map_err(|error| match error.code() {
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
    pub(crate) fn known(&self, kind: Kind) -> Vec<Arc<Resource>> {
        self.stores.get(&kind).map(Store::all).unwrap_or_default()
    }

    /// Forgets a resource, unless it has come back. Returns whether it did.
    pub(crate) fn retire(&self, key: &Key) -> bool {
        self.watches.unwatch(key);
        self.triggers.stop_awaiting(key);
        let mut triggers = locked(&self.triggers.all);
        self.get(key).is_none() && triggers.remove(key).is_some()
    }
}
