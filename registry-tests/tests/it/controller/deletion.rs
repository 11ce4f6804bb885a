//! A Release that is deleted uninstalls what it has deployed, and goes even if it cannot.

use pkg_registry_tests::eventually;
use serde_json::json;

use super::{API, Controller, goes, level, may_not, publish, reaches, release, remove, settings, tenant, told};
use crate::desk::{Desk, config_map};
use crate::scene::{claim, with};

/// Deploys a release that has one ConfigMap, of its own name.
fn deployed(desk: &Desk, name: &str, spec: serde_json::Value) {
    publish(desk, name, "1.0.0", &[config_map(name, json!({}))]);
    release(desk, name, spec);
    reaches(desk, name, "Synced", &[]);
}

#[test]
fn deleting_uninstalls_but_for_data_and_what_is_to_be_kept() {
    let desk = tenant();
    let _controller = Controller::start(&desk, "");
    publish(&desk, "app", "1.0.0", &[settings("info"), claim("data", "standard")]);
    release(&desk, "app", json!({}));
    reaches(&desk, "app", "Synced", &[]);
    // It takes no source to uninstall.
    release(&desk, "app", json!({"package": "./nowhere"}));
    reaches(&desk, "app", "Failed", &[]);
    remove(&desk, API, "releases/app");
    told(&desk, "app", "Uninstalled", "uninstalled");
    assert!(level(&desk).is_null() && desk.names("v1", "secrets").is_empty());
    assert_eq!(desk.names("v1", "persistentvolumeclaims"), ["data"]);

    deployed(&desk, "kept", json!({"onDelete": "keep"}));
    remove(&desk, API, "releases/kept");
    assert_eq!(desk.names("v1", "configmaps"), ["kept"]);
    desk.run("pkg uninstall kept");
    assert!(desk.names("v1", "configmaps").is_empty());
}

#[test]
fn a_release_that_never_took_over_leaves_the_command_lines_alone() {
    let desk = tenant();
    desk.package("app", "1.0.0", &[&settings("info")]);
    desk.run("pkg install ./app");
    publish(&desk, "app", "1.1.0", &[settings("warn")]);
    release(&desk, "app", json!({"sync": "manual"}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "OutOfSync", &[]);
    remove(&desk, API, "releases/app");
    told(&desk, "app", "Kept", "nothing is uninstalled");
    assert_eq!(level(&desk), "info");
    desk.run("pkg uninstall app");
}

#[test]
fn a_release_goes_without_its_account_or_its_rights() {
    let desk = tenant();
    let _controller = Controller::start(&desk, "");
    for name in ["stuck", "unbound", "orphan"] {
        deployed(&desk, name, json!({}));
    }
    let account = format!("system:serviceaccount:{}:deployer", desk.namespace().name());

    // With some rights left it may be meant to get the others back, so it holds on, and says how to end that.
    desk.run("kubectl create role some --verb '*' --resource secrets,leases");
    desk.run(&format!("kubectl create rolebinding some --role some --user {account}"));
    desk.run("kubectl delete rolebinding deployer");
    may_not(&desk, &format!("get configmaps --as {account}"));
    desk.api().delete(&desk.namespace().path(API, "releases/stuck"));
    reaches(&desk, "stuck", "Failed", &["onDelete: keep"]);
    release(&desk, "stuck", json!({"onDelete": "keep"}));
    goes(&desk, API, "releases/stuck");

    desk.run("kubectl delete rolebinding some");
    may_not(&desk, &format!("get secrets --as {account}"));
    remove(&desk, API, "releases/unbound");
    assert_eq!(told(&desk, "unbound", "Orphaned", "has lost its rights")["type"], "Warning");

    desk.run("kubectl delete serviceaccount deployer");
    remove(&desk, API, "releases/orphan");
    told(&desk, "orphan", "Orphaned", "the service account is gone");
    assert_eq!(desk.names("v1", "configmaps"), ["orphan", "stuck", "unbound"]);
}

#[test]
fn a_whole_namespace_can_be_deleted() {
    let desk = tenant();
    // Its Lease would go with the namespace.
    let _controller = Controller::start(&desk, "--no-leader-election");
    deployed(&desk, "base", json!({}));
    deployed(&desk, "top", json!({"dependsOn": [{"name": "base"}]}));
    let (other, home) = (Desk::new(), desk.namespace().name());
    other.run(&format!("kubectl create rolebinding guest --clusterrole admin --serviceaccount {home}:deployer"));
    let away = with(config_map("away", json!({})), "metadata.namespace", json!(other.namespace().name()));
    publish(&desk, "wide", "1.0.0", &[away]);
    release(&desk, "wide", json!({}));
    let named = reaches(&desk, "wide", "Synced", &[])["objectsElsewhere"][0].as_str().unwrap().to_owned();
    assert!(named.contains("ConfigMap/away") && named.contains(other.namespace().name()), "{named}");

    let namespace = format!("/api/v1/namespaces/{}", desk.namespace().name());
    assert!(desk.api().delete(&namespace));
    eventually("the namespace to go", || desk.api().get(&namespace).is_none().then_some(()));
    let events = desk.api().list("/apis/events.k8s.io/v1/namespaces/default/events");
    let note = events.iter().find(|event| event["regarding"]["name"] == home).expect("an Event")["note"].to_string();
    assert!(note.contains("Release `wide`") && note.contains(&named), "{note}");
}
