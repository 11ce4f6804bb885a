//! Starts the whole sandbox, or attaches to one that another process holds.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::json;

use crate::control_plane::Cluster;
use crate::kubelet::{self, Kubelet};
use crate::namespace::{USERS, binding};
use crate::process::{Process, Scratch};
use crate::tls::Certificates;
use crate::{Access, Api, Audit, Namespace, Registry, Result, Task, gate};

/// Names the directory of a running sandbox.
const DIRECTORY_VARIABLE: &str = "PKG_SANDBOX";
const STATE_FILE: &str = "sandbox.json";

pub struct Sandbox {
    pub(crate) cluster: Cluster,
    registry: String,
    api: Api,
    _running: Option<Running>,
}

/// Fields are dropped in order, and the directory must be last.
struct Running {
    _kubelet: Kubelet,
    _gate: Task,
    _processes: [Process; 4],
    _registry: Registry,
    _scratch: Scratch,
}

impl Sandbox {
    /// The one sandbox of this process: the one that `PKG_SANDBOX` names, or else a new one.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Result<Sandbox>> = OnceLock::new();
        let open =
            || env::var_os(DIRECTORY_VARIABLE).map_or_else(Self::start, |directory| Self::attach(directory.as_ref()));
        SHARED.get_or_init(open).as_ref().unwrap_or_else(|error| panic!("no sandbox: {error}"))
    }

    /// Returns once Pods can run. It stops when it is dropped or this process ends.
    pub fn start() -> Result<Self> {
        let scratch = Scratch::new()?;
        let certificates = Certificates::create(&scratch)?;
        let cluster = Cluster::configure(&scratch, &certificates.authority)?;
        let gate = gate::start(&scratch.path.join("gate"))?;
        let registry = Registry::start(Access::Open)?;
        let etcd = cluster.start_etcd(&scratch)?;
        let api_server = cluster.start_api_server(&scratch, cluster.api_port)?;
        let [mut manager, mut scheduler] = cluster.start_controllers(&scratch)?;

        let system = cluster.api(cluster.api_port, &cluster.system_token)?;
        let kubelet = Kubelet::start(&system, certificates.acceptor()?)?;
        system.create("/api/v1/namespaces", json!({"metadata": {"name": USERS}}));
        let users = json!({"kind": "Group", "name": format!("system:serviceaccounts:{USERS}")});
        system.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding(USERS, "cluster-admin", users));
        manager.until(|| {
            system.probe("/api/v1/namespaces/default/serviceaccounts/default").is_some()
                && kubelet::is_schedulable(&system)
        })?;
        scheduler.until(|| true)?;

        scratch.write(STATE_FILE, json!([cluster, registry.host()]).to_string())?;
        let (host, api) = (registry.host().into(), system.with_token(&cluster.admin_token));
        let processes = [scheduler, manager, api_server, etcd];
        let running =
            Running { _kubelet: kubelet, _gate: gate, _processes: processes, _registry: registry, _scratch: scratch };
        Ok(Self { cluster, registry: host, api, _running: Some(running) })
    }

    fn attach(directory: &Path) -> Result<Self> {
        let gone = || format!("no sandbox runs in {}; unset {DIRECTORY_VARIABLE}", directory.display());
        let (cluster, registry): (Cluster, _) =
            serde_json::from_slice(&fs::read(directory.join(STATE_FILE)).map_err(|_| gone())?)?;
        let api = cluster.api(cluster.api_port, &cluster.admin_token)?;
        api.probe("/version").ok_or_else(gone)?;
        Ok(Self { cluster, registry, api, _running: None })
    }

    /// What a command needs to use this sandbox.
    pub fn environment(&self) -> [(&'static str, String); 3] {
        [
            ("KUBECONFIG", self.kubeconfig().display().to_string()),
            ("PKG_SANDBOX_REGISTRY", self.registry.clone()),
            (DIRECTORY_VARIABLE, self.cluster.directory.display().to_string()),
        ]
    }

    /// As the cluster's administrator.
    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.cluster.directory.join("kubeconfig")
    }

    /// The open registry's `127.0.0.1:PORT`.
    pub fn registry(&self) -> &str {
        &self.registry
    }

    /// Every client's requests from now on.
    pub fn audit(&self) -> Audit {
        Audit::from_now(self.cluster.directory.join("audit.log"), None)
    }

    /// A new namespace, with a user of its own who may do anything in the cluster.
    pub fn namespace(&self) -> Namespace<'_> {
        Namespace::create(self)
    }
}
