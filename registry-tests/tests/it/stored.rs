//! What an earlier `pkg` stored must open in this one. The files in `tests/stored` are never made anew: a new format
//! adds files of its own.

use serde_json::{Value, json};

use crate::desk::{Desk, project};

#[test]
fn a_record_of_format_1_opens_whole() {
    // The record's objects name this namespace.
    const NAMESPACE: &str = "stored-format-1";
    let desk = Desk::new();
    let path = |rest: &str| format!("/api/v1/namespaces/{NAMESPACE}/{rest}");
    let pkg = |command: &str| desk.run(&format!("pkg {command} -n {NAMESPACE}"));
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}});
    desk.api().apply(&format!("/api/v1/namespaces/{NAMESPACE}"), "test", namespace);
    for secret in serde_json::from_str::<Vec<Value>>(include_str!("../stored/record-1.json")).unwrap() {
        desk.api().create(&path("secrets"), secret);
    }
    let data = || desk.api().get(&path("configmaps/settings")).unwrap()["data"].clone();

    pkg("history app").has(&["superseded", "deployed", "app 1.0.0"]);
    pkg("rollback app 1");
    assert_eq!(data(), json!({"word": "first", "file": "kept", "overlay": "kept"}));
    pkg("upgrade app --set word=third");
    assert_eq!(data(), json!({"word": "third", "file": "kept", "overlay": "kept"}));
    pkg("uninstall app");
    assert!(desk.api().list(&path("secrets")).is_empty());
}

#[test]
fn a_bundle_of_format_1_opens_and_is_built_again_with_its_digest() {
    let (desk, bundle) = (Desk::offline(), project("registry-tests/tests/stored/bundle-1.tgz"));
    assert_eq!(
        desk.run(&format!("pkg render '{}'", bundle.display())).documents()[0]["data"],
        json!({"word": "default"})
    );
    desk.run(&format!("pkg pull '{}'", bundle.display()));
    desk.run("pkg build app");
    assert_eq!(std::fs::read(desk.path("app-1.0.0.tgz")).unwrap(), std::fs::read(bundle).unwrap());
}
