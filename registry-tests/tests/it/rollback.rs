//! Going back to a kept revision, on request or on failure.

use std::fs;

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{Running, UPGRADE, deploy, job, refused, stage};

fn settings(mode: &str) -> Value {
    config_map("settings", json!({"mode": mode}))
}

/// Each kept revision as `NUMBER STATUS`.
fn history(desk: &Desk) -> Vec<String> {
    let revisions = desk.run("pkg history app -o json").json();
    let describe = |it: &Value| format!("{} {}", it["revision"], it["status"].as_str().unwrap());
    revisions.as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_rollback_restores_the_request_without_a_registry() {
    let mut desk = Desk::new();
    desk.set_variable("PKG_REGISTRY", desk.path("store").display());
    let push = |version: &str| {
        let template = format!(
            "
            #@ load(\"@ytt:data\", \"data\")
            apiVersion: v1
            kind: ConfigMap
            metadata: {{name: settings-{version}}}
            data:
              mode: #@ data.values.mode
            "
        );
        desk.package("app", version, &[&template]);
        desk.write("app/values.yaml", "mode: default");
        desk.run("pkg push ./app");
    };
    push("1.0.0");
    desk.run("pkg install app@1 --set mode=calm");
    let request = desk.run("pkg get request app").stdout;
    push("1.1.0");
    desk.run("pkg upgrade app --set mode=busy");
    assert_eq!(desk.names("v1", "configmaps"), ["settings-1.1.0"]);

    fs::rename(desk.path("store"), desk.path("away")).unwrap();
    _ = fs::remove_dir_all(desk.path(".home/XDG_CACHE_HOME"));
    desk.run("pkg rollback app").has(&["back to revision 1 (now revision 3)"]);
    assert_eq!(desk.names("v1", "configmaps"), ["settings-1.0.0"]);
    assert_eq!(desk.run("pkg get request app").stdout, request);
    desk.run("pkg history app").has(&["rollback to 1"]);

    fs::rename(desk.path("away"), desk.path("store")).unwrap();
    desk.run("pkg diff app@1.0.0").lacks(&["rolled back"]);
    desk.run("pkg upgrade app").has(&["version 1.1.0 is the one that revision 3 rolled back", "app@1.0.0"]);
    assert_eq!(desk.get("v1", "configmaps/settings-1.1.0")["data"]["mode"], "calm");
}

#[test]
fn history_is_bounded_and_any_kept_revision_can_be_restored() {
    let desk = Desk::new();
    let mut stored = Vec::new();
    for mode in ["one", "two", "three", "four", "five"] {
        deploy(&desk, &[settings(mode)], "--history-max 3");
        stored.push(desk.names("v1", "secrets").len());
    }
    assert_eq!(history(&desk), ["3 superseded", "4 superseded", "5 deployed"]);
    assert_eq!(stored[4], stored[2], "what only dropped revisions need is deleted");
    refused(&desk, "pkg rollback app 2").has(&["has no revision 2", "it keeps 3, 4, 5"]);
    desk.run("pkg rollback app 3");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["mode"], "three");
}

#[test]
fn failures_never_push_the_last_good_revision_out() {
    let desk = Desk::new();
    deploy(&desk, &[settings("good")], "");
    for mode in ["bad", "worse"] {
        stage(&desk, &[settings(mode), deployment("web", "web:invalid-name")]);
        Running::start(&desk, &format!("{UPGRADE} --history-max 2")).exits(1);
    }
    assert_eq!(history(&desk), ["1 deployed", "3 failed"]);
    desk.run("pkg rollback app");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["mode"], "good");
    assert!(desk.names("apps/v1", "deployments").is_empty());
}

#[test]
fn a_failed_upgrade_is_undone_on_request() {
    let desk = Desk::new();
    deploy(&desk, &[deployment("web", "web:1"), config_map("old", json!({}))], "");
    stage(&desk, &[deployment("web", "web:invalid-name"), config_map("new", json!({}))]);
    let said = Running::start(&desk, &format!("{UPGRADE} --rollback-on-failure")).exits(1);
    said.has(&["InvalidImageName", "the release was rolled back to revision 1"]);
    assert_eq!(desk.get("apps/v1", "deployments/web")["spec"]["template"]["spec"]["containers"][0]["image"], "web:1");
    assert_eq!(desk.names("v1", "configmaps"), ["old"]);
    assert_eq!(history(&desk), ["1 superseded", "2 failed", "3 deployed"]);
}

#[test]
fn a_failed_install_is_undone_on_request() {
    let desk = Desk::new();
    stage(&desk, &[settings("calm"), deployment("web", "web:invalid-name")]);
    Running::start(&desk, "pkg install ./app --rollback-on-failure").exits(1).has(&["the release was uninstalled"]);
    for (api_version, plural) in [("v1", "configmaps"), ("v1", "secrets"), ("apps/v1", "deployments")] {
        assert!(desk.names(api_version, plural).is_empty(), "{plural} are left");
    }
}

#[test]
fn a_second_try_at_an_install_does_not_uninstall_what_the_first_adopted() {
    let desk = Desk::new();
    desk.api().create(&desk.namespace().path("v1", "configmaps"), settings("calm"));
    stage(&desk, &[settings("calm"), job("migrate", "migrate:crash")]);
    desk.fails(&format!("{UPGRADE} --adopt"));
    desk.fails(&format!("{UPGRADE} --rollback-on-failure")).has(&["the release is left as it is"]);
    assert_eq!(desk.names("v1", "configmaps"), ["settings"]);
}

#[test]
fn undoing_an_upgrade_gives_back_what_it_adopted() {
    for is_automatic in [true, false] {
        let desk = Desk::new();
        deploy(&desk, &[config_map("own", json!({}))], "");
        desk.api().create(&desk.namespace().path("v1", "configmaps"), settings("theirs"));
        let mut objects = vec![config_map("own", json!({})), config_map("new", json!({})), settings("ours")];
        if is_automatic {
            objects.push(job("migrate", "migrate:crash"));
            stage(&desk, &objects);
            desk.fails(&format!("{UPGRADE} --adopt --atomic")).has(&["has kept ConfigMap/settings"]);
        } else {
            deploy(&desk, &objects, "--adopt");
            desk.run("pkg rollback app").has(&["keep ConfigMap/settings (it was there before"]);
        }
        assert_eq!(desk.names("v1", "configmaps"), ["own", "settings"]);
        refused(&desk, UPGRADE).has(&["ConfigMap/settings already exists"]);
    }
}

#[test]
fn a_second_rollback_does_not_return_to_what_the_first_left() {
    let desk = Desk::new();
    ["one", "two", "three"].iter().for_each(|mode| _ = deploy(&desk, &[settings(mode)], ""));
    desk.run("pkg rollback app");
    desk.run("pkg rollback app").has(&["already been rolled back to revision 2", "up to date (revision 4)"]);
    desk.run("pkg rollback app 3");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["mode"], "three");
}
