//! Stands in for the kubelets of two nodes, a load balancer and a volume provisioner. No container runs.

mod container;
mod logs;
mod pod;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;

use crate::api::send;
use crate::serve::Server;
use crate::{Api, Result, Task};

const NODES: [&str; 2] = ["node-1", "node-2"];
const STORAGE_CLASS: &str = "standard";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
const TICK: Duration = Duration::from_millis(250);

pub(crate) struct Kubelet {
    _tasks: [Task; 4],
    _logs: Server,
}

/// The API server as the stand-in's tasks use it: a few requests at a time, however many Pods there are.
#[derive(Clone)]
struct Link {
    api: Api,
    slots: Arc<Semaphore>,
}

impl Kubelet {
    pub(crate) fn start(api: &Api, tls: TlsAcceptor) -> Result<Self> {
        let link = Link { api: api.clone(), slots: Arc::new(Semaphore::new(16)) };
        let for_logs = link.clone();
        let logs = Server::start(Some(tls), move |request| logs::serve(for_logs.clone(), request.uri().clone()))?;
        register(api, logs.port);
        let tasks = [
            Task::spawn(follow(link.clone(), "pods", pod::run)),
            Task::spawn(follow(link.clone(), "services", balance)),
            Task::spawn(follow(link.clone(), "persistentvolumeclaims", provision)),
            Task::spawn(renew_leases(link)),
        ];
        Ok(Self { _tasks: tasks, _logs: logs })
    }
}

/// Whether the controller manager has taken the taint off the new nodes.
pub(crate) fn is_schedulable(api: &Api) -> bool {
    NODES
        .iter()
        .all(|name| api.probe(&format!("/api/v1/nodes/{name}")).is_some_and(|node| node["spec"]["taints"].is_null()))
}

fn register(api: &Api, port: u16) {
    let default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class = json!({"metadata": {"name": STORAGE_CLASS, "annotations": default}, "provisioner": "sandbox"});
    api.create("/apis/storage.k8s.io/v1/storageclasses", class);
    let room = json!({"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": "10000"});
    for name in NODES {
        let labels =
            json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        let status = json!({
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady", "lastHeartbeatTime": now()}],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        });
        api.create("/api/v1/nodes", json!({"metadata": {"name": name, "labels": labels}, "status": status}));
    }
}

async fn renew_leases(link: Link) {
    loop {
        for name in NODES {
            let spec = json!({"holderIdentity": name, "renewTime": format!("{:.6}", jiff::Timestamp::now())});
            let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": spec});
            let path = format!("{LEASES}/{name}?fieldManager=kubelet");
            let _ = send(link.api.build(Method::PATCH, &path, "application/apply-patch+yaml", &lease)).await;
        }
        sleep(Duration::from_secs(5)).await;
    }
}

/// Gives each object of a resource a task, which sees its latest state and ends when it is deleted.
async fn follow<F>(link: Link, resource: &'static str, run: fn(Link, watch::Receiver<Value>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let mut objects: HashMap<String, (watch::Sender<Value>, Task)> = HashMap::new();
    loop {
        // A watch without a version begins with what exists, so a broken one is simply started again.
        let response =
            link.api.build(Method::GET, &format!("/api/v1/{resource}?watch=true"), "", &Value::Null).send().await;
        let (mut response, mut buffer) = (response.ok(), Vec::new());
        while let Some(open) = &mut response
            && let Ok(Some(chunk)) = open.chunk().await
        {
            buffer.extend_from_slice(&chunk);
            let whole = buffer.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            for mut event in serde_json::Deserializer::from_slice(&buffer[..whole]).into_iter::<Value>().flatten() {
                let object = event["object"].take();
                let uid = text(&object["metadata"]["uid"]).to_owned();
                match (text(&event["type"]), objects.get(&uid)) {
                    ("ADDED" | "MODIFIED", Some((latest, _))) => drop(latest.send_replace(object)),
                    ("ADDED" | "MODIFIED", None) => {
                        let (latest, receiver) = watch::channel(object);
                        objects.insert(uid, (latest, Task::spawn(run(link.clone(), receiver))));
                    }
                    _ => drop(objects.remove(&uid)),
                }
            }
            buffer.drain(..whole);
        }
        sleep(TICK).await;
    }
}

/// Waits for the object to change, or for a tick if the last look at it did not settle it.
async fn next_look(latest: &mut watch::Receiver<Value>, settled: bool) -> bool {
    tokio::select! {
        changed = latest.changed() => changed.is_ok(),
        () = sleep(TICK), if !settled => true,
    }
}

async fn balance(link: Link, mut latest: watch::Receiver<Value>) {
    loop {
        let service = latest.borrow_and_update().clone();
        let waits = service["spec"]["type"] == "LoadBalancer" && service["status"]["loadBalancer"]["ingress"].is_null();
        // An address that is reserved for documentation.
        let status = json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}});
        let settled = !waits || link.set_status("services", &service, status).await.is_ok();
        if !next_look(&mut latest, settled).await {
            return;
        }
    }
}

/// Offers a volume to a claim of the default class. The real controller binds the two.
async fn provision(link: Link, mut latest: watch::Receiver<Value>) {
    loop {
        let claim = latest.borrow_and_update().clone();
        let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
        let volume = json!({
            "metadata": {"name": format!("pvc-{}", text(&metadata["uid"]))},
            "spec": {
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
                "claimRef": reference(&claim),
                "csi": {"driver": "sandbox", "volumeHandle": metadata["uid"]},
                "storageClassName": STORAGE_CLASS,
                "volumeMode": spec["volumeMode"],
            },
        });
        let waits = spec["storageClassName"] == STORAGE_CLASS && spec["volumeName"].is_null();
        let settled = !waits || link.call(Method::POST, "/api/v1/persistentvolumes", volume).await.is_ok();
        if !next_look(&mut latest, settled).await {
            return;
        }
    }
}

impl Link {
    /// Gives nothing if the object is missing, exists already, or has been replaced.
    async fn call(&self, method: Method, path: &str, body: Value) -> Result<Option<Value>> {
        let _slot = self.slots.acquire().await?;
        let media_type =
            if method == Method::PATCH { "application/strategic-merge-patch+json" } else { "application/json" };
        match send(self.api.build(method, path, media_type, &body)).await? {
            (200..300, body) => Ok(Some(body)),
            (404 | 409, _) => Ok(None),
            (status, body) => Err(format!("{path} answered {status}: {body}").into()),
        }
    }

    async fn get(&self, namespace: &str, resource: &str, name: &str) -> Result<Option<Value>> {
        self.call(Method::GET, &format!("/api/v1/namespaces/{namespace}/{resource}/{name}"), Value::Null).await
    }

    async fn set_status(&self, resource: &str, object: &Value, status: Value) -> Result<()> {
        let patch = json!({"metadata": {"uid": object["metadata"]["uid"]}, "status": status});
        self.call(Method::PATCH, &format!("{}/status", path(resource, object)), patch).await.map(drop)
    }
}

fn path(resource: &str, object: &Value) -> String {
    let metadata = &object["metadata"];
    format!("/api/v1/namespaces/{}/{resource}/{}", text(&metadata["namespace"]), text(&metadata["name"]))
}

fn reference(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!({"apiVersion": "v1", "kind": object["kind"], "namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]})
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
