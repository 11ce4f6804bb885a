//! Changes that the server refuses to make in place, and objects that move between API versions.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{
    CRDS, Cleanup, UPGRADE, annotated, assert_no_diff, claim, crd, deploy, job, object, own_group, refused, service,
    stage, uid, with,
};

fn frozen(mode: &str) -> Value {
    with(config_map("frozen", json!({"mode": mode})), "immutable", json!(true))
}

/// Objects of several kinds, each with `word` in a field that cannot change.
fn several(word: &str) -> Vec<Value> {
    let stateful = with(deployment("db", "db:1"), "kind", json!("StatefulSet"));
    let selecting = with(deployment("web", "web:1"), "spec.selector.matchLabels.app", json!(word));
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": word});
    vec![
        frozen(word),
        job("migrate", &format!("migrate:{word}")),
        with(selecting, "spec.template.metadata.labels.app", json!(word)),
        with(stateful, "spec.serviceName", json!(word)),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "typed"}, "type": word}),
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
            "metadata": {"name": "reader"}, "roleRef": role,
        }),
        if word == "old" { service("web") } else { with(service("web"), "spec.clusterIP", json!("None")) },
    ]
}

#[test]
fn immutable_fields_are_found_while_planning_and_recreated_on_request() {
    let desk = Desk::new();
    deploy(&desk, &several("old"), "");
    stage(&desk, &several("new"));
    refused(&desk, UPGRADE).has(&[
        "ConfigMap/frozen must be recreated: `data`",
        "Job/migrate must be recreated: `spec.template`",
        "Deployment/web must be recreated: `spec.selector`",
        "StatefulSet/db must be recreated",
        "Secret/typed must be recreated: `type`",
        "RoleBinding/reader must be recreated: `roleRef`",
        "Service/web must be recreated",
        "all.yaml:13",
        "--recreate",
    ]);
    deploy(&desk, &several("new"), "--recreate").has(&["7 to recreate."]);
    assert_eq!(desk.get("v1", "services/web")["spec"]["clusterIP"], "None");
    assert_no_diff(&desk);
}

#[test]
fn an_annotation_asks_for_recreation_only_when_it_is_needed() {
    let desk = Desk::new();
    let marked = |mode: &str| annotated(frozen(mode), "pkg/recreate", "if-needed");
    deploy(&desk, &[marked("calm")], "");
    let first = uid(&desk, "v1", "configmaps/frozen");
    deploy(&desk, &[annotated(marked("calm"), "note", "harmless")], "");
    assert_eq!(uid(&desk, "v1", "configmaps/frozen"), first);
    deploy(&desk, &[marked("busy")], "").has(&["recreate ConfigMap/frozen"]);
    assert_ne!(uid(&desk, "v1", "configmaps/frozen"), first);
}

#[test]
fn nothing_is_deleted_for_an_invalid_replacement() {
    let desk = Desk::new();
    deploy(&desk, &[job("migrate", "migrate:1")], "");
    stage(&desk, &[with(job("migrate", "migrate:2"), "spec.template.spec.restartPolicy", json!("Always"))]);
    refused(&desk, &format!("{UPGRADE} --recreate")).has(&["restartPolicy"]);
}

#[test]
fn an_object_that_moves_to_another_version_stays_the_same_object() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/widgets.{group}"));
    let (v1, v2) = (format!("{group}/v1"), format!("{group}/v2"));
    let widget = |api_version: &str, size: u32| object(api_version, "Widget", "main", json!({"size": size}));
    deploy(&desk, &[crd(&group, "Widget", &["v1"]), widget(&v1, 1)], "--no-wait");
    let first = uid(&desk, &v1, "widgets/main");

    deploy(&desk, &[crd(&group, "Widget", &["v1", "v2"]), widget(&v2, 2)], "--no-wait").lacks(&["to delete"]);
    assert_eq!(uid(&desk, &v2, "widgets/main"), first);
    assert_eq!(desk.get(&v2, "widgets/main")["spec"]["size"], 2);
    assert_no_diff(&desk);
}

#[test]
fn a_pod_is_recreated_on_request_and_a_claim_only_if_its_data_may_go() {
    let desk = Desk::new();
    let pod = |word: &str| {
        object("v1", "Pod", "lone", json!({"containers": [{"name": "app", "image": "lone:1", "args": [word]}]}))
    };
    deploy(&desk, &[pod("old"), claim("data", "old")], "--no-wait");
    stage(&desk, &[pod("new"), claim("data", "new")]);
    refused(&desk, UPGRADE).has(&["Pod/lone must be recreated", "PersistentVolumeClaim/data must be recreated"]);
    refused(&desk, &format!("{UPGRADE} --recreate")).has(&["it holds data", "--delete-data"]);

    let expendable = annotated(claim("data", "new"), "pkg/recreate", "if-needed");
    stage(&desk, &[pod("new"), expendable.clone()]);
    refused(&desk, &format!("{UPGRADE} --recreate")).has(&["it holds data"]);
    deploy(&desk, &[pod("new"), expendable], "--recreate --delete-data --no-wait").has(&["2 to recreate."]);
    assert_eq!(desk.get("v1", "persistentvolumeclaims/data")["spec"]["storageClassName"], "new");
}

/// Events are the one kind that a current server offers in two groups.
#[test]
fn an_object_that_moves_to_another_group_is_not_pruned() {
    let desk = Desk::new();
    let event = |api_version: &str, subject: &str, reporter: &str| {
        json!({
            "apiVersion": api_version, "kind": "Event", "metadata": {"name": "note"},
            subject: {"kind": "ConfigMap", "name": "settings", "namespace": desk.namespace().name()},
            reporter: "example.com/test", "reportingInstance": "one",
            "reason": "Noted", "action": "Note", "type": "Normal", "eventTime": "2020-01-01T00:00:00.000000Z",
        })
    };
    deploy(&desk, &[event("v1", "involvedObject", "reportingComponent")], "");
    let first = uid(&desk, "v1", "events/note");
    deploy(&desk, &[event("events.k8s.io/v1", "regarding", "reportingController")], "").lacks(&["to delete"]);
    assert_eq!(uid(&desk, "v1", "events/note"), first);
    assert_no_diff(&desk);
}
