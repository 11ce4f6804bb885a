//! What a diff shows, what is checked before the first write, and saved plans.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{UPGRADE, assert_no_diff, deploy, patch_as, refused, stage, with};

fn settings(mode: &str) -> Value {
    config_map("settings", json!({"mode": mode}))
}

#[test]
fn defaults_and_other_spellings_are_no_change() {
    let desk = Desk::new();
    let web = |container| with(deployment("web", "web:1"), "spec.template.spec.containers.0", container);
    let requests = json!({"requests": {"cpu": "0.5", "memory": "1024Mi"}});
    deploy(&desk, &[web(json!({"name": "app", "image": "web:1", "resources": requests}))], "--no-wait");

    let requests = json!({"requests": {"cpu": "500m", "memory": "1Gi"}});
    let respelt = json!({"name": "app", "image": "web:1", "resources": requests, "imagePullPolicy": "IfNotPresent"});
    stage(&desk, &[web(respelt)]);
    assert_no_diff(&desk);
}

#[test]
fn drift_is_told_from_a_change_and_put_back() {
    let desk = Desk::new();
    let limits = config_map("limits", json!({"size": "1"}));
    deploy(&desk, &[deployment("web", "web:1"), settings("calm"), limits.clone()], "");
    desk.run("kubectl set image deployment/web app=web:hotfix");
    desk.run("kubectl delete configmap limits");
    patch_as(&desk, "tagger", "v1", "configmaps/settings", json!({"data": {"theirs": "kept"}}));
    stage(&desk, &[deployment("web", "web:1"), settings("busy"), limits]);

    let audit = desk.namespace().audit();
    let plan = desk.exits(2, "pkg diff app ./app --detailed-exitcode -o json").json();
    assert!(audit.writes().is_empty());
    let of = |name: &str| plan["objects"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let image = "spec.template.spec.containers[name=app].image";
    assert_eq!(
        of("web")["fields"],
        json!([{"path": image, "before": "web:hotfix", "after": "web:1", "drift": ["kubectl-set"]}])
    );
    assert_eq!(of("web")["restartsPods"], true);
    assert_eq!(of("settings")["fields"], json!([{"path": "data.mode", "before": "calm", "after": "busy"}]));

    desk.run(UPGRADE).has(&["(drift: changed by kubectl-set)", "drift: it was deleted outside this release"]);
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "busy", "theirs": "kept"}));
    assert_no_diff(&desk);
}

#[test]
fn only_a_change_of_the_template_is_marked_as_a_restart() {
    let desk = Desk::new();
    deploy(&desk, &[deployment("web", "web:1")], "--no-wait");
    stage(&desk, &[with(deployment("web", "web:1"), "spec.replicas", json!(2))]);
    desk.run("pkg diff app ./app").has(&["spec.replicas"]).lacks(&["restarts its Pods"]);
    stage(&desk, &[deployment("web", "web:2")]);
    desk.run("pkg diff app ./app").has(&["update Deployment/web (restarts its Pods)"]);
}

#[test]
fn markdown_fences_what_looks_like_markup() {
    let desk = Desk::new();
    deploy(&desk, &[settings("calm"), config_map("old", json!({}))], "");
    stage(&desk, &[settings("a ``` b")]);
    let said = desk.run("pkg diff app ./app -o markdown");
    assert!(said.stdout.starts_with("### Plan for app\n"), "{}", said.stdout);
    said.has(&["**1 to update, 1 to delete.**", "#### delete ` ConfigMap/old `", "\n````diff\n", "\n-   calm\n"]);
}

#[test]
fn every_invalid_object_is_reported_before_the_first_write() {
    let desk = Desk::new();
    deploy(&desk, &[settings("calm")], "");
    let negative = with(deployment("web", "web:1"), "spec.replicas", json!(-1));
    let misspelt = with(deployment("api", "api:1"), "spec.replcas", json!(2));
    let unserved = with(deployment("old", "old:1"), "apiVersion", json!("apps/v1beta1"));
    stage(&desk, &[settings("busy"), negative, misspelt, unserved]);
    refused(&desk, UPGRADE)
        .has(&["spec.replicas: Invalid value: -1", "all.yaml:3", "spec.replcas: field not declared", "all.yaml:5"])
        .has(&["it serves Deployment in apps/v1", "all.yaml:7", "nothing was changed"]);
}

#[test]
fn a_saved_plan_is_private_and_applies_what_was_reviewed_once() {
    let desk = Desk::new();
    deploy(&desk, &[settings("calm")], "");
    stage(&desk, &[settings("reviewed")]);
    desk.write("next.plan", "an earlier file that everyone can read");
    desk.run("pkg diff app ./app --save-plan next.plan");
    assert_eq!(desk.path("next.plan").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    stage(&desk, &[settings("never reviewed")]);
    patch_as(&desk, "tagger", "v1", "configmaps/settings", json!({"metadata": {"labels": {"unrelated": "yes"}}}));
    refused(&desk, "pkg upgrade other --plan next.plan").has(&["the plan is for release `app`"]);
    desk.run("pkg upgrade app --plan next.plan");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["mode"], "reviewed");
    desk.run("pkg upgrade app --plan next.plan").has(&["up to date (revision 2)"]);
    desk.run(UPGRADE);
    refused(&desk, "pkg upgrade app --plan next.plan").has(&["has had another run"]);
}

#[test]
fn a_saved_plan_is_refused_once_the_cluster_has_moved() {
    let desk = Desk::new();
    let bystander = config_map("bystander", json!({"mode": "calm"}));
    deploy(&desk, &[settings("calm"), bystander.clone()], "");
    stage(&desk, &[settings("busy"), bystander]);
    for name in ["settings", "bystander"] {
        desk.run("pkg diff app ./app --save-plan next.plan");
        patch_as(&desk, "colleague", "v1", &format!("configmaps/{name}"), json!({"data": {"mode": "urgent"}}));
        refused(&desk, "pkg upgrade app --plan next.plan").has(&[&format!("ConfigMap/{name} changed in the cluster")]);
    }
    refused(&desk, "pkg upgrade app --plan app/package.yaml").has(&["is not a saved plan"]);
}

#[test]
fn a_job_that_has_expired_is_no_drift_and_runs_again_only_when_it_changes() {
    let desk = Desk::new();
    let once = |image: &str| with(crate::scene::job("once", image), "spec.ttlSecondsAfterFinished", json!(3600));
    deploy(&desk, &[once("job:one")], "");
    desk.run(r#"kubectl patch job once -p '{"metadata": {"finalizers": ["example.com/linger"]}}'"#);
    desk.run("kubectl delete job once --wait=false");
    deploy(&desk, &[once("job:one")], "").has(&["up to date"]);
    desk.run(r#"kubectl patch job once --type merge -p '{"metadata": {"finalizers": []}}'"#);
    deploy(&desk, &[once("job:one")], "").has(&["up to date"]);
    deploy(&desk, &[once("job:two")], "").has(&["create Job/once"]);
}
