//! A user with rights in one namespace only.

use serde_json::json;

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{Running, UPGRADE, assert_no_diff, deploy, job, pods, refused, secret, service, stage, with};

#[test]
fn a_releases_whole_life_needs_no_more() {
    let desk = Desk::restricted();
    let objects = |version: &str| {
        let (web, migrate) = (deployment("web", &format!("web:{version}")), job("migrate", &format!("db:{version}")));
        [web, migrate, service("web"), secret("login", json!({"pin": version})), config_map("settings", json!({}))]
    };
    desk.run("kubectl create configmap settings");
    deploy(&desk, &objects("1"), "--adopt").lacks(&["warning"]);
    desk.run(&format!("pkg who pod/{}", pods(&desk, 2)[1])).has(&["Deployment/web", "release    app"]);

    stage(&desk, &objects("2"));
    desk.run("pkg diff app ./app --recreate --save-plan next.plan").lacks(&["not verified"]);
    desk.run("pkg upgrade app --plan next.plan");
    assert_no_diff(&desk);

    stage(&desk, &[job("check", "check:crash")]);
    let said = Running::start(&desk, &format!("{UPGRADE} --rollback-on-failure")).exits(1);
    said.has(&["log: fatal: simulated crash", "rolled back to revision 2"]);
    desk.run("pkg rollback app 1 --recreate");
    assert_eq!(desk.run("pkg status app -o json").json()["healthy"], true);
    assert_eq!(desk.run("pkg list --short").stdout, "app\n");
    desk.run("pkg uninstall app");
    assert!(desk.names("v1", "secrets").is_empty());
}

#[test]
fn a_missing_right_is_found_before_the_first_write() {
    let desk = Desk::restricted();
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "more"}});
    stage(&desk, &[config_map("settings", json!({})), quota]);
    desk.run("pkg diff app ./app").has(&["ResourceQuota/more (not verified: you may not write it)"]);
    refused(&desk, UPGRADE).has(&["ResourceQuota/more", "forbidden", "all.yaml:3"]);

    let elsewhere = with(config_map("far", json!({})), "metadata.namespace", json!("default"));
    stage(&desk, &[config_map("settings", json!({})), elsewhere]);
    refused(&desk, UPGRADE).has(&["ConfigMap/far", "forbidden"]);
}
