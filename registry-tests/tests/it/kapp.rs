//! kapp's annotations and `Config` rules.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{
    CRDS, Cleanup, Running, UPGRADE, annotated, assert_no_diff, crd, deploy, object, own_group, patch_as, refused,
    stage, uid, with,
};

fn kapp(object: Value, name: &str, value: &str) -> Value {
    annotated(object, &format!("kapp.k14s.io/{name}"), value)
}

fn settings(name: &str, mode: &str) -> Value {
    config_map(name, json!({"mode": mode}))
}

fn config(section: &str, rules: Value) -> Value {
    with(json!({"apiVersion": "kapp.k14s.io/v1alpha1", "kind": "Config"}), section, rules)
}

/// The ConfigMaps that `work` writes, in order, as `VERB NAME`.
fn writes<T>(desk: &Desk, work: impl FnOnce() -> T) -> Vec<String> {
    let audit = desk.namespace().audit();
    work();
    let writes = audit.writes().into_iter().filter(|write| write.resource == "configmaps");
    writes.map(|write| format!("{} {}", write.verb, write.name)).collect()
}

#[test]
fn change_rules_order_writes_and_deletions() {
    let desk = Desk::new();
    let first = kapp(settings("z", "calm"), "change-rule", "upsert before upserting middle");
    let middle = kapp(settings("m", "calm"), "change-group", "middle");
    let last = kapp(settings("a", "calm"), "change-rule.up", "upsert after upserting middle");
    let objects = [
        kapp(last, "change-rule.down", "delete before deleting middle"),
        middle,
        kapp(first, "change-rule.down", "delete after deleting middle"),
    ];
    assert_eq!(writes(&desk, || deploy(&desk, &objects, "")), ["patch z", "patch m", "patch a"]);
    assert_eq!(writes(&desk, || desk.run("pkg uninstall app")), ["delete a", "delete m", "delete z"]);
}

#[test]
fn a_successor_can_wait_for_a_deletion() {
    let desk = Desk::new();
    deploy(&desk, &[kapp(settings("old", "calm"), "change-group", "old")], "");
    let objects = [kapp(settings("new", "calm"), "change-rule", "upsert after deleting old")];
    assert_eq!(writes(&desk, || deploy(&desk, &objects, "")), ["delete old", "patch new"]);
}

#[test]
fn a_cycle_of_change_rules_is_printed() {
    let desk = Desk::new();
    let link = |from: &str, to: &str| {
        kapp(kapp(settings(from, "calm"), "change-group", from), "change-rule", &format!("upsert after upserting {to}"))
    };
    stage(&desk, &[link("a", "b"), link("b", "a")]);
    refused(&desk, UPGRADE).has(&["ConfigMap/a waits for ConfigMap/b waits for ConfigMap/a"]);
}

#[test]
fn update_and_delete_strategies() {
    let desk = Desk::new();
    let objects = |mode: &str| {
        let frozen = with(settings("fallback", mode), "immutable", json!(true));
        [
            kapp(settings("always", mode), "update-strategy", "always-replace"),
            kapp(frozen, "update-strategy", "fallback-on-replace"),
            kapp(settings("skip", mode), "update-strategy", "skip"),
            kapp(settings("orphan", mode), "delete-strategy", "orphan"),
        ]
    };
    let uids = || ["always", "fallback", "skip", "orphan"].map(|name| uid(&desk, "v1", &format!("configmaps/{name}")));
    deploy(&desk, &objects("calm"), "");
    let before = uids();
    deploy(&desk, &objects("busy"), "");
    let replaced: Vec<bool> = uids().iter().zip(&before).map(|(now, then)| now != then).collect();
    assert_eq!(replaced, [true, true, false, false]);
    assert_eq!(desk.get("v1", "configmaps/skip")["data"]["mode"], "calm");
    assert_no_diff(&desk);
    desk.run("pkg uninstall app");
    assert_eq!(desk.names("v1", "configmaps"), ["orphan"]);
}

#[test]
fn a_versioned_object_takes_its_references_along() {
    let desk = Desk::new();
    let objects = |mode: &str| {
        let source = json!([{"configMapRef": {"name": "settings"}}]);
        [
            kapp(kapp(settings("settings", mode), "versioned", ""), "num-versions", "2"),
            with(deployment("web", "web:1"), "spec.template.spec.containers.0.envFrom", source),
        ]
    };
    for mode in ["one", "two", "two", "three"] {
        deploy(&desk, &objects(mode), "--no-wait");
    }
    assert_eq!(desk.names("v1", "configmaps"), ["settings-ver-2", "settings-ver-3"]);
    let container = desk.get("apps/v1", "deployments/web")["spec"]["template"]["spec"]["containers"][0].clone();
    assert_eq!(container["envFrom"][0]["configMapRef"]["name"], "settings-ver-3");
    desk.run("pkg uninstall app");
    assert!(desk.names("v1", "configmaps").is_empty());
}

#[test]
fn exists_noop_and_disable_wait() {
    let desk = Desk::new();
    let objects = [
        kapp(settings("theirs", "ours"), "exists", ""),
        kapp(settings("never", "calm"), "noop", ""),
        kapp(deployment("web", "web:never-ready"), "disable-wait", ""),
    ];
    stage(&desk, &objects);
    let mut run = Running::start(&desk, UPGRADE);
    run.says("ConfigMap/theirs: it does not exist yet");
    desk.api().create(&desk.namespace().path("v1", "configmaps"), settings("theirs", "theirs"));
    run.exits(0);
    assert_eq!(desk.names("v1", "configmaps"), ["theirs"]);
    desk.run("pkg uninstall app");
    assert_eq!(desk.get("v1", "configmaps/theirs")["data"]["mode"], "theirs");
}

#[test]
fn rebase_rules_choose_a_side() {
    let desk = Desk::new();
    let matchers = json!([{"apiVersionKindMatcher": {"apiVersion": "v1", "kind": "ConfigMap"}}]);
    let rules = json!([
        {"path": ["data", "live"], "type": "copy", "sources": ["existing", "new"], "resourceMatchers": matchers},
        {"path": ["data", "ours"], "type": "copy", "sources": ["new", "existing"], "resourceMatchers": matchers},
        {"paths": [["data", "gone"]], "type": "remove", "resourceMatchers": matchers},
    ]);
    let objects =
        [config_map("settings", json!({"live": "a", "ours": "a", "gone": "a"})), config("rebaseRules", rules)];
    deploy(&desk, &objects, "");
    patch_as(&desk, "tuner", "v1", "configmaps/settings", json!({"data": {"live": "b", "ours": "b"}}));
    deploy(&desk, &objects, "");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"live": "b", "ours": "a"}));
}

#[test]
fn wait_rules_name_success_and_failure() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let (_cleanup, api_version) = (Cleanup(desk.api(), format!("{CRDS}/widgets.{group}")), format!("{group}/v1"));
    let rule = json!({
        "resourceMatchers": [{"apiGroupKindMatcher": {"apiGroup": group, "kind": "Widget"}}],
        "conditionMatchers": [
            {"type": "Broken", "status": "True", "failure": true},
            {"type": "Built", "status": "True", "success": true},
        ],
    });
    let widget = object(&api_version, "Widget", "main", json!({}));
    stage(&desk, &[crd(&group, "Widget", &["v1"]), widget, config("waitRules", json!([rule]))]);
    let report = |condition: &str| {
        let status = json!({"conditions": [{"type": condition, "status": "True", "message": "said the operator"}]});
        patch_as(&desk, "operator", &api_version, "widgets/main/status", json!({"status": status}));
    };
    let mut run = Running::start(&desk, UPGRADE);
    run.says("no condition of its wait rule is met");
    report("Broken");
    run.exits(1).has(&["Widget/main has failed", "said the operator"]);
    report("Built");
    Running::start(&desk, UPGRADE).exits(0);
}

#[test]
fn what_has_no_effect_is_named() {
    let desk = Desk::new();
    let objects = [kapp(settings("a", "calm"), "renew-duration", "1h"), config("ownershipLabelRules", json!([]))];
    deploy(&desk, &objects, "").has(&["`kapp.k14s.io/renew-duration` has no effect", "`ownershipLabelRules`"]);
}
