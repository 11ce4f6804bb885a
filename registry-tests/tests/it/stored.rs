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
fn an_unchanged_upgrade_of_a_chart_in_a_record_of_format_1_makes_no_revision_and_runs_no_hook() {
    const NAMESPACE: &str = "stored-chart-1";
    let desk = Desk::new();
    let pkg = |command: &str| desk.run(&format!("pkg {command} -n {NAMESPACE}"));
    let path = |rest: &str| format!("/api/v1/namespaces/{NAMESPACE}/{rest}");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}});
    desk.api().apply(&format!("/api/v1/namespaces/{NAMESPACE}"), "test", namespace);
    for secret in serde_json::from_str::<Vec<Value>>(include_str!("../stored/chart-record-1.json")).unwrap() {
        desk.api().create(&path("secrets"), secret);
    }
    desk.write("objects.yaml", pkg("get manifest app").stdout);
    desk.run("kubectl apply --server-side --field-manager pkg -f objects.yaml");
    let password = || desk.api().get(&path("secrets/login")).unwrap()["data"].clone();
    let first = password();

    pkg("upgrade app").has(&["up to date (revision 1)"]).lacks(&["hook"]);
    pkg("upgrade app --set word=second").has(&["revision 2", "pre-upgrade hook"]);
    assert_eq!(password(), first);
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
