//! Reaching a cluster as kubectl and Helm do, and living with what its platform fills in.

mod credentials;
mod kubeconfigs;
mod network;
mod platforms;
mod servers;
mod waiting;

use std::sync::{Arc, Mutex};

use pkg_registry_tests::{Fault, Proxy, Seen};
use serde_json::{Value, json};

use crate::desk::Desk;

/// A server in front of the sandbox's, which adds the real credentials and remembers what it was sent.
struct Front {
    proxy: Proxy,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Front {
    fn new(desk: &Desk) -> Self {
        Self::deciding(desk, |_| Fault::Pass)
    }

    fn deciding(desk: &Desk, mut decide: impl FnMut(&Seen) -> Fault + Send + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let proxy = desk.namespace().proxy(move |request| {
            log.lock().unwrap().push(request.clone());
            decide(request)
        });
        Self { proxy, seen }
    }

    fn url(&self) -> String {
        format!("http://{}", self.proxy.host())
    }

    /// The requests since the last call.
    fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// The values that a header has had since the last call, without repeats in a row.
    fn take_header(&self, name: &str) -> Vec<String> {
        let mut values: Vec<String> = self.take().iter().map(|seen| seen.header(name).to_owned()).collect();
        values.dedup();
        values
    }
}

/// A desk whose `KUBECONFIG` is `kube/config`, and which has no proxy variables.
fn desk() -> Desk {
    let mut desk = Desk::new();
    desk.set_variable("KUBECONFIG", desk.path("kube/config").display());
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
        desk.set_variable(name, "");
        desk.set_variable(&name.to_lowercase(), "");
    }
    desk
}

fn kubeconfig(desk: &Desk, cluster: Value, user: Value) -> Value {
    json!({
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it", "namespace": desk.namespace().name()}}],
        "current-context": "it",
    })
}

fn configure(desk: &Desk, cluster: Value, user: Value) {
    desk.write("kube/config", kubeconfig(desk, cluster, user));
}
