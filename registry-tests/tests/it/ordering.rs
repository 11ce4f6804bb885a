//! The annotations that steer order, waiting and pruning, and the built-in rules of readiness.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{
    CRDS, Cleanup, Running, UPGRADE, annotated, assert_no_diff, crd, deploy, object, own_group, patch_as, refused,
    stage, status_of,
};

fn empty(name: &str) -> Value {
    config_map(name, json!({}))
}

#[test]
fn an_object_waits_for_what_it_depends_on_and_is_deleted_before_it() {
    let desk = Desk::new();
    let gate = annotated(empty("gate"), "pkg/ready-when", "self.data.open == 'yes'");
    stage(&desk, &[annotated(empty("after"), "pkg/depends-on", "ConfigMap/gate"), gate]);
    let mut run = Running::start(&desk, UPGRADE);
    run.says("waiting for ConfigMap/gate: `self.data.open == 'yes'` does not hold");
    assert_eq!(desk.names("v1", "configmaps"), ["gate"]);
    patch_as(&desk, "keeper", "v1", "configmaps/gate", json!({"data": {"open": "yes"}}));
    run.exits(0);

    let audit = desk.namespace().audit();
    desk.run("pkg uninstall app");
    let deleted = audit.writes().into_iter().filter(|it| it.resource == "configmaps").map(|it| it.name);
    assert_eq!(Vec::from_iter(deleted), ["after", "gate"]);
}

#[test]
fn a_cycle_is_printed() {
    let desk = Desk::new();
    let link = |from: &str, to: &str| annotated(empty(from), "pkg/depends-on", &format!("ConfigMap/{to}"));
    stage(&desk, &[link("a", "b"), link("b", "c"), link("c", "a")]);
    let cycle = "ConfigMap/a waits for ConfigMap/b waits for ConfigMap/c waits for ConfigMap/a";
    refused(&desk, UPGRADE).has(&[cycle, "all.yaml:1", "all.yaml:3", "all.yaml:5"]);
}

#[test]
fn a_slip_in_an_annotation_is_an_error() {
    let desk = Desk::new();
    let slips = [
        ("pkg/depends-on", "ConfigMap/absent", "which is not in the release"),
        ("pkg/depend-on", "ConfigMap/a", "depends-on"),
        ("pkg/keep", "yes", "expected one of"),
        ("pkg/ready-when", "self.status ==", "invalid CEL"),
    ];
    for (key, value, complaint) in slips {
        stage(&desk, &[annotated(empty("a"), key, value)]);
        refused(&desk, UPGRADE).has(&[complaint, "all.yaml:1"]);
    }
}

#[test]
fn what_is_marked_to_be_kept_outlives_pruning_and_uninstalling() {
    let desk = Desk::new();
    let kept = |name: &str| annotated(empty(name), "pkg/keep", "true");
    deploy(&desk, &[kept("first"), kept("second"), empty("third")], "");
    deploy(&desk, &[kept("second"), empty("third")], "").has(&["keep ConfigMap/first (it is marked to be kept)"]);
    desk.run("pkg uninstall app --delete-data");
    assert_eq!(desk.names("v1", "configmaps"), ["first", "second"]);
}

fn lenient(mode: &str, size: &str) -> Value {
    annotated(config_map("settings", json!({"mode": mode, "size": size})), "pkg/ignore-fields", "data.mode")
}

#[test]
fn an_ignored_field_is_set_once_and_then_left_alone() {
    let desk = Desk::new();
    deploy(&desk, &[lenient("first", "1")], "");
    deploy(&desk, &[lenient("second", "2")], "");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "first", "size": "2"}));
    patch_as(&desk, "tuner", "v1", "configmaps/settings", json!({"data": {"mode": "tuned"}}));
    assert_no_diff(&desk);
    deploy(&desk, &[lenient("third", "3")], "");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "tuned", "size": "3"}));
}

#[test]
fn nothing_is_pruned_while_its_successor_is_not_ready() {
    let desk = Desk::new();
    deploy(&desk, &[empty("old")], "");
    stage(&desk, &[deployment("web", "web:invalid-name")]);
    Running::start(&desk, UPGRADE).exits(1);
    assert_eq!(desk.names("v1", "configmaps"), ["old"]);
    deploy(&desk, &[annotated(deployment("web", "web:never-ready"), "pkg/wait", "false")], "");
    assert!(desk.names("v1", "configmaps").is_empty());
}

#[test]
fn a_rule_in_cel_can_fail_a_run() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let (_cleanup, api_version) = (Cleanup(desk.api(), format!("{CRDS}/widgets.{group}")), format!("{group}/v1"));
    let widget = object(&api_version, "Widget", "main", json!({}));
    let widget = annotated(widget, "pkg/ready-when", "self.status.phase == 'Up'");
    stage(
        &desk,
        &[crd(&group, "Widget", &["v1"]), annotated(widget, "pkg/failed-when", "self.status.phase == 'Down'")],
    );
    let mut run = Running::start(&desk, UPGRADE);
    run.says("waiting for Widget/main");
    patch_as(&desk, "operator", &api_version, "widgets/main/status", json!({"status": {"phase": "Down"}}));
    run.exits(1).has(&["Widget/main has failed", "`self.status.phase == 'Down'` holds"]);
    patch_as(&desk, "operator", &api_version, "widgets/main/status", json!({"status": {"phase": "Up"}}));
    Running::start(&desk, UPGRADE).exits(0);
}

/// Gives an object of the kind each status in turn, and checks its health and what is said of it.
#[track_caller]
fn judges(group: &str, kind: &str, cases: &[(Value, &str, &str)]) {
    let desk = Desk::new();
    let (api_version, plural) = (format!("{group}/v1"), format!("{}s", kind.to_lowercase()));
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/{plural}.{group}"));
    deploy(&desk, &[crd(group, kind, &["v1"]), object(&api_version, kind, "main", json!({}))], "--no-wait");
    assert_eq!(status_of(&desk, "main")["health"], "waiting", "it has no status yet");
    for (status, health, message) in cases {
        let patch = json!([{"op": "add", "path": "/status", "value": status}]);
        desk.api().patch(&desk.namespace().path(&api_version, &format!("{plural}/main/status")), patch);
        let found = status_of(&desk, "main");
        assert!(
            found["health"] == *health && found["message"].as_str().unwrap().contains(message),
            "{status}: {found}"
        );
    }
}

fn reporting(condition: &str, status: &str, message: &str) -> Value {
    json!({"conditions": [{"type": condition, "status": status, "message": message}]})
}

#[test]
fn argo_rollouts_are_judged_by_phase() {
    let cases = [
        (json!({"phase": "Progressing", "message": "step 1 of 3"}), "waiting", "step 1 of 3"),
        (json!({"phase": "Healthy", "observedGeneration": "0"}), "waiting", "has not seen the change"),
        (json!({"phase": "Paused"}), "ready", "until it is promoted"),
        (json!({"phase": "Degraded", "message": "aborted"}), "failed", "aborted"),
        (json!({"phase": "Healthy", "observedGeneration": "1"}), "ready", ""),
    ];
    judges("argoproj.io", "Rollout", &cases);
}

#[test]
fn certificates_are_ready_once_issued() {
    let cases = [
        (reporting("Issuing", "True", ""), "waiting", "does not report Ready"),
        (reporting("Ready", "False", "no such issuer"), "waiting", "no such issuer"),
        (reporting("Ready", "True", ""), "ready", ""),
    ];
    judges("cert-manager.io", "Certificate", &cases);
}

#[test]
fn flux_resources_fail_when_stalled() {
    let cases = [
        (json!({"observedGeneration": -1}), "waiting", "has not seen the change"),
        (reporting("Ready", "Unknown", "building"), "waiting", "building"),
        (reporting("Stalled", "True", "no such path"), "failed", "no such path"),
        (reporting("Ready", "True", ""), "ready", ""),
    ];
    judges("kustomize.toolkit.fluxcd.io", "Kustomization", &cases);
}

#[test]
fn an_ignored_field_keeps_what_a_person_gave_it() {
    let desk = Desk::new();
    deploy(&desk, &[lenient("first", "1")], "");
    patch_as(&desk, "kubectl-edit", "v1", "configmaps/settings", json!({"data": {"mode": "by hand"}}));
    assert_no_diff(&desk);
    deploy(&desk, &[lenient("first", "2")], "");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "by hand", "size": "2"}));
}
