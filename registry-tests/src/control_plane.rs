//! How etcd, the API server, the controller manager and the scheduler are configured and started.

use std::net::TcpStream;
use std::path::{Path, PathBuf};

use rcgen::KeyPair;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::api::kubeconfig;
use crate::process::{Process, Scratch, free_port};
use crate::tls::{self, random_hex};
use crate::{Api, Result};

/// The user of the control plane and of the stand-in, which the audit log leaves out.
const SYSTEM_USER: &str = "system:sandbox";

/// What another process needs to know of a running sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Cluster {
    pub(crate) directory: PathBuf,
    pub(crate) authority: String,
    pub(crate) admin_token: String,
    pub(crate) system_token: String,
    pub(crate) api_port: u16,
    etcd_port: u16,
}

impl Cluster {
    pub(crate) fn configure(scratch: &Scratch, authority: &str) -> Result<Self> {
        let (admin_token, system_token) = (random_hex::<16>(), random_hex::<16>());
        scratch.write(
            "tokens.csv",
            format!("{admin_token},admin,1,system:masters\n{system_token},{SYSTEM_USER},2,system:masters\n"),
        )?;
        let key = KeyPair::generate()?;
        scratch.write("accounts.key", key.serialize_pem())?;
        scratch.write("accounts.pub", key.public_key_pem())?;
        let audit = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [{"level": "None", "users": [SYSTEM_USER, "system:apiserver"]}, {"level": "Metadata"}],
        });
        scratch.write("audit.json", audit.to_string())?;
        let gate =
            json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": scratch.path.join("gate")}}});
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": gate}, {"name": "controlplane", "connection": gate}],
        });
        scratch.write("egress.json", egress.to_string())?;
        let (directory, authority) = (scratch.path.clone(), authority.into());
        let cluster =
            Self { directory, authority, admin_token, system_token, api_port: free_port()?, etcd_port: free_port()? };
        for (name, token) in [("kubeconfig", &cluster.admin_token), ("system.kubeconfig", &cluster.system_token)] {
            scratch.write(name, cluster.kubeconfig(&cluster.api(cluster.api_port, token)?, "default"))?;
        }
        Ok(cluster)
    }

    pub(crate) fn api(&self, port: u16, token: &str) -> Result<Api> {
        Ok(Api { http: tls::client(&self.authority)?, url: format!("https://127.0.0.1:{port}"), token: token.into() })
    }

    pub(crate) fn kubeconfig(&self, api: &Api, namespace: &str) -> String {
        kubeconfig(
            json!({"server": api.url, "certificate-authority": self.file("ca.crt")}),
            json!({"token": api.token}),
            namespace,
        )
    }

    fn file(&self, name: &str) -> String {
        self.directory.join(name).display().to_string()
    }

    pub(crate) fn start_etcd(&self, scratch: &Scratch) -> Result<Process> {
        let (client, peer) = (self.etcd_url(), format!("http://127.0.0.1:{}", free_port()?));
        let options = [
            ("data-dir", "etcd"),
            ("listen-client-urls", &client),
            ("advertise-client-urls", &client),
            ("listen-peer-urls", &peer),
            ("initial-advertise-peer-urls", &peer),
            ("initial-cluster", &format!("default={peer}")),
            // A lone member need not wait long to elect itself.
            ("heartbeat-interval", "10"),
            ("election-timeout", "100"),
            ("unsafe-no-fsync", "true"),
        ];
        let mut etcd = scratch.spawn("etcd", &flags(&options))?;
        etcd.until(|| TcpStream::connect(("127.0.0.1", self.etcd_port)).is_ok()).map(|()| etcd)
    }

    fn etcd_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.etcd_port)
    }

    /// Its audit log is `audit.log` in `scratch`.
    pub(crate) fn start_api_server(&self, scratch: &Scratch, port: u16) -> Result<Process> {
        let options = [
            ("etcd-servers", self.etcd_url().as_str()),
            // The cache needs a newer etcd than some packagers have; without one, watches time out.
            ("watch-cache", "false"),
            ("bind-address", "127.0.0.1"),
            ("advertise-address", "127.0.0.1"),
            ("secure-port", &port.to_string()),
            ("tls-cert-file", &self.file("server.crt")),
            ("tls-private-key-file", &self.file("server.key")),
            ("endpoint-reconciler-type", "none"),
            ("service-cluster-ip-range", "10.96.0.0/16"),
            ("allow-privileged", "true"),
            ("authorization-mode", "RBAC"),
            ("token-auth-file", &self.file("tokens.csv")),
            ("service-account-issuer", "https://kubernetes.default.svc"),
            ("service-account-key-file", &self.file("accounts.pub")),
            ("service-account-signing-key-file", &self.file("accounts.key")),
            ("kubelet-preferred-address-types", "InternalIP"),
            ("kubelet-certificate-authority", &self.file("ca.crt")),
            ("egress-selector-config-file", &self.file("egress.json")),
            ("audit-policy-file", &self.file("audit.json")),
            ("audit-log-path", "audit.log"),
            ("audit-log-maxsize", "100000"),
        ]
        .map(flag);
        let api = self.api(port, &self.system_token)?;
        let mut server = scratch.spawn("kube-apiserver", &options)?;
        server.until(|| api.probe("/readyz").is_some()).map(|()| server)
    }

    /// The controller manager and the scheduler.
    pub(crate) fn start_controllers(&self, scratch: &Scratch) -> Result<[Process; 2]> {
        let shared = flags(&[
            ("kubeconfig", "system.kubeconfig"),
            ("leader-elect", "false"),
            ("secure-port", "0"),
            // At the default of 20 a second, large releases would measure the controllers.
            ("kube-api-qps", "1000"),
            ("kube-api-burst", "2000"),
        ]);
        let own = [
            ("root-ca-file", "ca.crt"),
            ("service-account-private-key-file", "accounts.key"),
            ("flex-volume-plugin-dir", "flex"),
        ];
        Ok([
            scratch.spawn("kube-controller-manager", &[flags(&own), shared.clone()].concat())?,
            scratch.spawn("kube-scheduler", &shared)?,
        ])
    }
}

fn flag((name, value): (&str, &str)) -> String {
    format!("--{name}={value}")
}

fn flags(options: &[(&str, &str)]) -> Vec<String> {
    options.iter().copied().map(flag).collect()
}

/// A second API server of the same cluster, which one test can stop and start without disturbing the others.
pub struct ApiServer {
    process: Option<Process>,
    cluster: Cluster,
    port: u16,
    kubeconfig: PathBuf,
    scratch: Scratch,
}

impl ApiServer {
    pub(crate) fn new(cluster: &Cluster, token: &str, namespace: &str) -> Result<Self> {
        let (scratch, port) = (Scratch::new()?, free_port()?);
        let kubeconfig = scratch.write("kubeconfig", cluster.kubeconfig(&cluster.api(port, token)?, namespace))?;
        Ok(Self {
            process: Some(cluster.start_api_server(&scratch, port)?),
            cluster: cluster.clone(),
            port,
            kubeconfig,
            scratch,
        })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Kills it, as a crash would.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Kills it if it runs, starts it on the same port, and waits until it is ready.
    pub fn restart(&mut self) {
        self.stop();
        self.process =
            Some(self.cluster.start_api_server(&self.scratch, self.port).unwrap_or_else(|error| panic!("{error}")));
    }
}
