//! Namespaces, CRDs and claims, whose deletion takes more with it, and API groups that do not answer.

use std::sync::{Mutex, PoisonError};

use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map};
use crate::scene::{CRDS, Cleanup, UPGRADE, claim, crd, deploy, object, own_group, refused, stage, with};

/// No Namespace can be shown to be empty, or be deleted, while an API group does not answer.
static DISCOVERY: Mutex<()> = Mutex::new(());

#[test]
fn a_claim_is_deleted_only_on_request() {
    let desk = Desk::new();
    deploy(&desk, &[claim("data", "absent")], "--no-wait");
    desk.run("pkg uninstall app").has(&["keep PersistentVolumeClaim/data", "--delete-data"]);
    assert_eq!(desk.names("v1", "persistentvolumeclaims"), ["data"]);
    deploy(&desk, &[claim("data", "absent")], "--no-wait");
    desk.run("pkg uninstall app --delete-data");
    assert!(desk.names("v1", "persistentvolumeclaims").is_empty());
}

#[test]
fn a_namespace_stays_while_it_holds_a_strangers_object() {
    let desk = Desk::new();
    let _alone = DISCOVERY.lock().unwrap_or_else(PoisonError::into_inner);
    let name = format!("{}-annex", desk.namespace().name());
    let path = format!("/api/v1/namespaces/{name}");
    let objects = [
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
        with(config_map("ours", json!({})), "metadata.namespace", json!(name)),
    ];
    deploy(&desk, &objects, "");
    desk.api().create(&format!("{path}/configmaps"), config_map("theirs", json!({})));
    desk.run("pkg uninstall app --delete-data").has(&["it still holds ConfigMap/theirs"]);
    assert_eq!(desk.api().get(&path).unwrap()["status"]["phase"], "Active");
    assert_eq!(desk.api().get(&format!("{path}/configmaps/ours")), None);

    // Nothing in the Namespace speaks for a claim that a cluster-scoped object owns.
    desk.api().delete(&format!("{path}/configmaps/theirs"));
    let owner = desk.api().get(&format!("/api/v1/namespaces/{}", desk.namespace().name())).unwrap()["metadata"].clone();
    let reference = json!({"apiVersion": "v1", "kind": "Namespace", "name": owner["name"], "uid": owner["uid"]});
    let owned = with(claim("theirs", "absent"), "metadata.ownerReferences", json!([reference]));
    desk.api().create(&format!("{path}/persistentvolumeclaims"), owned);
    desk.run("pkg uninstall app --delete-data").has(&["it still holds PersistentVolumeClaim/theirs"]);

    desk.api().delete(&format!("{path}/persistentvolumeclaims/theirs"));
    deploy(&desk, &objects, "");
    desk.run("pkg uninstall app --delete-data");
    assert_eq!(desk.api().get(&path), None);
}

#[test]
fn a_crd_stays_while_a_stranger_uses_it() {
    let (desk, stranger) = (Desk::new(), Desk::new());
    let group = own_group(&desk);
    let (path, api_version) = (format!("{CRDS}/widgets.{group}"), format!("{group}/v1"));
    let _cleanup = Cleanup(desk.api(), path.clone());
    let widget = |name: &str| object(&api_version, "Widget", name, json!({}));
    let objects = [crd(&group, "Widget", &["v1"]), widget("ours")];
    deploy(&desk, &objects, "--no-wait");
    stranger.api().create(&stranger.namespace().path(&api_version, "widgets"), widget("theirs"));
    desk.run("pkg uninstall app --delete-data").has(&["it still holds Widget/theirs"]);
    assert_eq!(stranger.names(&api_version, "widgets"), ["theirs"]);

    stranger.api().delete(&stranger.namespace().path(&api_version, "widgets/theirs"));
    deploy(&desk, &objects, "--no-wait");
    desk.run("pkg uninstall app --delete-data");
    assert_eq!(desk.api().get(&path), None);
}

#[test]
fn a_broken_api_group_harms_only_what_is_in_it() {
    let desk = Desk::new();
    let _alone = DISCOVERY.lock().unwrap_or_else(PoisonError::into_inner);
    let (group, services) = (own_group(&desk), "/apis/apiregistration.k8s.io/v1/apiservices");
    let spec = json!({
        "group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "service": {"namespace": desk.namespace().name(), "name": "absent"},
    });
    let _cleanup = Cleanup(desk.api(), format!("{services}/v1.{group}"));
    desk.api().create(services, object("apiregistration.k8s.io/v1", "APIService", &format!("v1.{group}"), spec));

    stage(&desk, &[object(&format!("{group}/v1"), "Widget", "main", json!({}))]);
    eventually("the group to show as broken", || {
        refused(&desk, UPGRADE).all().contains("does not answer").then_some(())
    });

    let empty = |name: &str| -> Value { config_map(name, json!({})) };
    deploy(&desk, &[empty("old")], "");
    deploy(&desk, &[empty("new")], "");
    assert_eq!(desk.names("v1", "configmaps"), ["new"]);
    assert_eq!(desk.run("pkg status app -o json").json()["healthy"], true);
    desk.run("pkg uninstall app");
    assert!(desk.names("v1", "configmaps").is_empty());
}
