//! What the tests of deploying share. Each works on the release `app` of the package `./app`.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr};

use pkg_registry_tests::{Api, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, Said, deployment};

pub(crate) const UPGRADE: &str = "pkg upgrade --install app ./app";
pub(crate) const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Writes the package. Each object takes one line of `templates/all.yaml`: the first, the third, and so on.
pub(crate) fn stage(desk: &Desk, objects: &[Value]) {
    let documents: Vec<&dyn ToString> = objects.iter().map(|object| object as &dyn ToString).collect();
    desk.package("app", "1.0.0", &documents);
}

#[track_caller]
pub(crate) fn deploy(desk: &Desk, objects: &[Value], flags: &str) -> Said {
    stage(desk, objects);
    desk.run(&format!("{UPGRADE} --timeout 90s {flags}"))
}

/// A command that must fail without a single write.
#[track_caller]
pub(crate) fn refused(desk: &Desk, line: &str) -> Said {
    let audit = desk.namespace().audit();
    let said = desk.fails(line);
    assert!(audit.writes().is_empty(), "`{line}` wrote {:?}", audit.writes());
    said
}

#[track_caller]
pub(crate) fn assert_no_diff(desk: &Desk) {
    desk.run("pkg diff app ./app --detailed-exitcode").has(&["No object changes."]);
}

/// The object with `value` at a dotted path, in which a number is a list's index.
pub(crate) fn with(mut object: Value, path: &str, value: Value) -> Value {
    let place = path.split('.').fold(&mut object, |node, key| match key.parse::<usize>() {
        Ok(index) => &mut node[index],
        Err(_) => &mut node[key],
    });
    *place = value;
    object
}

pub(crate) fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

pub(crate) fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub(crate) fn secret(name: &str, strings: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": strings})
}

pub(crate) fn job(name: &str, image: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "app", "image": image}]});
    object("batch/v1", "Job", name, json!({"backoffLimit": 0, "template": {"spec": pod}}))
}

pub(crate) fn service(name: &str) -> Value {
    object("v1", "Service", name, json!({"selector": {"app": name}, "ports": [{"port": 80}]}))
}

pub(crate) fn claim(name: &str, class: &str) -> Value {
    let size = json!({"requests": {"storage": "1Gi"}});
    let spec = json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": size});
    object("v1", "PersistentVolumeClaim", name, spec)
}

/// One Pod with one claim, `data-NAME-0`.
pub(crate) fn stateful_set(name: &str, when_deleted: &str) -> Value {
    let mut set = with(deployment(name, "db:1"), "kind", json!("StatefulSet"));
    let mut template = claim("data", "");
    template["spec"].as_object_mut().unwrap().remove("storageClassName");
    set["spec"]["persistentVolumeClaimRetentionPolicy"] = json!({"whenDeleted": when_deleted});
    with(set, "spec.volumeClaimTemplates", json!([template]))
}

/// The names of the claims that are not being deleted.
pub(crate) fn claims(desk: &Desk) -> Vec<String> {
    let all = desk.list("v1", "persistentvolumeclaims");
    let staying = all.iter().map(|claim| &claim["metadata"]).filter(|it| it["deletionTimestamp"].is_null());
    staying.map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

/// An API group that no other test has.
pub(crate) fn own_group(desk: &Desk) -> String {
    format!("{}.example.com", desk.namespace().name())
}

/// Defines a namespaced kind that has a status and accepts anything. It is stored in the last of `versions`.
pub(crate) fn crd(group: &str, kind: &str, versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &&str| {
        let stored = versions.last() == Some(name);
        json!({"name": name, "served": true, "storage": stored, "subresources": {"status": {}}, "schema": schema})
    };
    let (plural, versions) = (format!("{}s", kind.to_lowercase()), Vec::from_iter(versions.iter().map(version)));
    let names = json!({"kind": kind, "plural": plural});
    let spec = json!({"group": group, "scope": "Namespaced", "names": names, "versions": versions});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), spec)
}

/// Deletes a cluster-scoped object when the test ends, however it ends.
pub(crate) struct Cleanup<'a>(pub(crate) &'a Api, pub(crate) String);

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        self.0.request("DELETE", &self.1, "", &Value::Null);
    }
}

/// A merge patch, as a controller of that name would send it. `object` may end in a subresource.
#[track_caller]
pub(crate) fn patch_as(desk: &Desk, manager: &str, api_version: &str, object: &str, patch: Value) {
    desk.api().patch(&format!("{}?fieldManager={manager}", desk.namespace().path(api_version, object)), patch);
}

#[track_caller]
pub(crate) fn uid(desk: &Desk, api_version: &str, object: &str) -> String {
    desk.get(api_version, object)["metadata"]["uid"].as_str().expect("there is no such object").to_owned()
}

/// The names of the namespace's Pods, once there are `count`.
#[track_caller]
pub(crate) fn pods(desk: &Desk, count: usize) -> Vec<String> {
    eventually("the Pods", || Some(desk.names("v1", "pods")).filter(|names| names.len() == count))
}

/// What `pkg status` says of the object of that name.
#[track_caller]
pub(crate) fn status_of(desk: &Desk, name: &str) -> Value {
    let status = desk.run("pkg status app -o json").json();
    let found = status["objects"].as_array().unwrap().iter().find(|object| object["name"] == name);
    found.expect("the status has no such object").clone()
}

/// A command that is under way, so that a test can act on what it says. It is killed when dropped.
pub(crate) struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
    heard: String,
}

impl Running {
    pub(crate) fn start(desk: &Desk, line: &str) -> Self {
        let mut child = desk.start(&format!("{line} --timeout 90s"));
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child, heard: String::new() }
    }

    /// Returns once the command has said this on stderr.
    #[track_caller]
    pub(crate) fn says(&mut self, text: &str) -> &mut Self {
        while !self.heard.contains(text) {
            let read = self.stderr.read_line(&mut self.heard).unwrap();
            assert!(read > 0, "it ended without saying `{text}`:\n{}", self.heard);
        }
        self
    }

    #[track_caller]
    pub(crate) fn exits(mut self, code: i32) -> Said {
        self.stderr.read_to_string(&mut self.heard).unwrap();
        let stdout = std::io::read_to_string(self.child.stdout.take().unwrap()).unwrap();
        let said = Said { code: self.child.wait().unwrap().code(), stdout, stderr: self.heard.clone() };
        assert_eq!(said.code, Some(code), "it said:\n{}", said.all());
        said
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
