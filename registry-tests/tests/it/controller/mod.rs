//! The controller, and what its tests share. Each test runs one of its own, kept to the test's namespace.

mod drift;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use pkg_registry_tests::{Sandbox, eventually};
use serde_json::{Value, json};

use crate::desk::Desk;
use crate::scene::CRDS;

pub(crate) const API: &str = "packaging.pkg/v1";

/// A desk in a cluster that has `Release`, and a service account `deployer` with the role `admin` in the namespace.
pub(crate) fn tenant() -> Desk {
    static DEFINED: Once = Once::new();
    let desk = Desk::new();
    DEFINED.call_once(|| define(&desk, ""));
    desk.run("kubectl create serviceaccount deployer");
    let namespace = desk.namespace().name();
    desk.run(&format!("kubectl create rolebinding deployer --clusterrole admin --serviceaccount {namespace}:deployer"));
    desk
}

/// Applies what `--print-crds` prints, and waits until discovery lists each kind.
pub(crate) fn define(desk: &Desk, flags: &str) {
    for crd in desk.run(&format!("pkg controller --print-crds {flags}")).documents() {
        desk.api().apply(&format!("{CRDS}/{}", crd["metadata"]["name"].as_str().unwrap()), "tests", crd.clone());
        let spec = &crd["spec"];
        let path =
            format!("/apis/{}/{}", spec["group"].as_str().unwrap(), spec["versions"][0]["name"].as_str().unwrap());
        let is_it = |resource: &Value| resource["name"] == spec["names"]["plural"];
        eventually("discovery", || desk.api().get(&path)?["resources"].as_array()?.iter().any(is_it).then_some(()));
    }
}

/// The URL of a package that the desk has pushed, as in `pushed(desk, "app@1")`.
pub(crate) fn pushed(desk: &Desk, package: &str) -> String {
    format!("oci://{}/{}/{package}", Sandbox::shared().registry(), desk.namespace().name())
}

/// Creates or changes a Release. Unless `spec` says otherwise, it is `NAME@1` as `deployer`, looked at once an hour.
pub(crate) fn release(desk: &Desk, name: &str, spec: Value) {
    let mut whole =
        json!({"package": pushed(desk, &format!("{name}@1")), "serviceAccountName": "deployer", "interval": "1h"});
    let fields = whole.as_object_mut().unwrap();
    fields.extend(spec.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    let resource = json!({"apiVersion": API, "kind": "Release", "metadata": {"name": name}, "spec": whole});
    desk.api().apply(&desk.namespace().path(API, &format!("releases/{name}")), "tests", resource);
}

/// A running controller. It is killed when dropped, and its log is shown if the test fails.
pub(crate) struct Controller {
    pub(crate) child: Child,
    log: PathBuf,
}

impl Controller {
    pub(crate) fn start(desk: &Desk, flags: &str) -> Self {
        Self::start_wide(desk, &format!("-n {} {flags}", desk.namespace().name()))
    }

    /// For all namespaces, so it must be given a shard of its own.
    pub(crate) fn start_wide(desk: &Desk, flags: &str) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let log = desk.path(&format!("controller-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let mut command = desk.command(&format!("pkg controller --listen 127.0.0.1:0 {flags}"));
        Self { child: command.stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the controller said:\n{}", fs::read_to_string(&self.log).unwrap_or_default());
        }
    }
}

/// The status of a Release, once its present generation is in this state with these words in its message.
#[track_caller]
pub(crate) fn reaches(desk: &Desk, name: &str, state: &str, words: &[&str]) -> Value {
    eventually(&format!("{name} to be {state} with {words:?}"), || {
        let resource = desk.get(API, &format!("releases/{name}"));
        let status = &resource["status"];
        let message = status["conditions"][0]["message"].as_str()?;
        let is_current = status["observedGeneration"] == resource["metadata"]["generation"];
        (is_current && status["state"] == state && words.iter().all(|word| message.contains(word)))
            .then(|| status.clone())
    })
}

/// Waits until a ConfigMap has exactly this data; null waits until it is gone.
#[track_caller]
pub(crate) fn holds(desk: &Desk, config_map: &str, data: Value) {
    let has_it = || (desk.get("v1", &format!("configmaps/{config_map}"))["data"] == data).then_some(());
    eventually(&format!("{config_map} to hold {data}"), has_it);
}
