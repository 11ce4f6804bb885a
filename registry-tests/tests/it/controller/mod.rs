//! The controller, and what its tests share. Each test runs one of its own, kept to the test's namespace.

mod carvel;
mod deletion;
mod depends;
mod drift;
mod failures;
mod gitops;
mod image;
mod inputs;
mod manual;
mod notifications;
mod operation;
mod owner;
mod package;
mod renders;
mod retries;
mod sources;
mod tenancy;
mod watching;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use pkg_registry_tests::{Sandbox, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, finish};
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

    /// The log's entries, but for one that is half written.
    fn entries(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The first message in the log that begins so, once there is one.
    #[track_caller]
    fn says(&self, start: &str) -> String {
        let message = |entry: &Value| entry["message"].as_str().filter(|it| it.starts_with(start)).map(str::to_owned);
        eventually(&format!("the controller to say `{start}`"), || self.entries().iter().find_map(message))
    }

    /// Waits until it has looked at a resource's source so many more times. It needs `--verbose`.
    #[track_caller]
    fn looks_again(&self, name: &str, times: usize) {
        let is_look =
            |it: &&Value| it["name"] == name && it["message"].as_str().unwrap().starts_with("looked at Source");
        let looks = || self.entries().iter().filter(is_look).count();
        let wanted = looks() + times;
        eventually(&format!("more looks at {name}"), || (looks() >= wanted).then_some(()));
    }

    /// Its exit code, once it has ended; `None` if a signal ended it.
    #[track_caller]
    fn ends(&mut self) -> Option<i32> {
        eventually("the controller to end", || self.child.try_wait().unwrap()).code()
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

/// Pushes a package of these objects.
fn publish(desk: &Desk, name: &str, version: &str, objects: &[Value]) {
    let documents: Vec<&dyn ToString> = objects.iter().map(|object| object as &dyn ToString).collect();
    desk.package(name, version, &documents);
    desk.run(&format!("pkg push {name}"));
}

/// Pushes version 1.0.0 of a chart with these templates.
fn publish_chart(desk: &Desk, name: &str, templates: &[&dyn ToString]) {
    publish_chart_as(desk, name, "1.0.0", templates);
}

fn publish_chart_as(desk: &Desk, name: &str, version: &str, templates: &[&dyn ToString]) {
    _ = fs::remove_dir_all(desk.path(name));
    desk.write(&format!("{name}/Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: {version}"));
    for (index, template) in templates.iter().enumerate() {
        desk.write(&format!("{name}/templates/{index}.yaml"), template.to_string());
    }
    desk.run(&format!("pkg push {name}"));
}

/// The ConfigMap `settings`.
fn settings(level: &str) -> Value {
    config_map("settings", json!({"level": level}))
}

/// Sets the `level` of the ConfigMap `settings`, as someone else.
fn edit(desk: &Desk, level: &str) {
    crate::scene::patch_as(desk, "someone", "v1", "configmaps/settings", json!({"data": {"level": level}}));
}

fn level(desk: &Desk) -> Value {
    desk.get("v1", "configmaps/settings")["data"]["level"].clone()
}

/// Creates or changes a Secret or ConfigMap that has one file.
fn attach(desk: &Desk, kind: &str, name: &str, text: impl ToString) {
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    object[if kind == "Secret" { "stringData" } else { "data" }] = json!({"file.yaml": text.to_string()});
    desk.api().apply(&desk.namespace().path("v1", &format!("{}s/{name}", kind.to_lowercase())), "tests", object);
}

/// The Events about a resource that have this reason.
fn events(desk: &Desk, name: &str, reason: &str) -> Vec<Value> {
    let all = desk.list("events.k8s.io/v1", "events");
    all.into_iter().filter(|event| event["regarding"]["name"] == name && event["reason"] == reason).collect()
}

/// An Event with this reason and these words, once there is one.
#[track_caller]
fn told(desk: &Desk, name: &str, reason: &str, words: &str) -> Value {
    let has_them = |event: &Value| event["note"].as_str().is_some_and(|note| note.contains(words));
    eventually(&format!("the Event {reason} with `{words}`"), || events(desk, name, reason).into_iter().find(has_them))
}

/// The status of one of a Release's conditions; null if it has none such.
fn condition(status: &Value, kind: &str) -> Value {
    let found = status["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == kind);
    found.map_or(Value::Null, |condition| condition["status"].clone())
}

#[track_caller]
fn goes(desk: &Desk, api_version: &str, object: &str) {
    eventually(&format!("{object} to go"), || desk.get(api_version, object).is_null().then_some(()));
}

/// Deletes an object, and waits until its finalizers have let it go.
#[track_caller]
fn remove(desk: &Desk, api_version: &str, object: &str) {
    assert!(desk.api().delete(&desk.namespace().path(api_version, object)));
    goes(desk, api_version, object);
}

/// Waits until `kubectl auth can-i` says no.
#[track_caller]
fn may_not(desk: &Desk, question: &str) {
    let answer = || finish(desk.start(&format!("kubectl auth can-i {question}"))).stdout;
    eventually("the right to be lost", || answer().starts_with("no").then_some(()));
}

/// Asserts that nothing which the controller shows has the word.
#[track_caller]
fn keeps_to_itself(desk: &Desk, controller: &Controller, statuses: &[Value], word: &str) {
    let shown = format!("{}\n{}\n{}", json!(statuses), json!(desk.list("v1", "events")), controller.log());
    assert!(!shown.contains(word), "`{word}` is in:\n{shown}");
}

fn signal(pid: u32, name: &str) {
    assert!(Command::new("kill").args(["-s", name, &pid.to_string()]).status().unwrap().success());
}
