//! A record of which a part is missing loses only that part.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map};
use crate::scene::refused;

const LOGIN: &str =
    "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: {{ randAlphaNum 9 }} }}";

fn chunks(desk: &Desk) -> Vec<String> {
    desk.names("v1", "secrets").into_iter().filter(|name| name.starts_with("pkg.data.")).collect()
}

fn mode(desk: &Desk) -> Value {
    desk.get("v1", "configmaps/settings")["data"]["mode"].clone()
}

/// Two revisions, of which the second has lost its content.
fn damaged() -> Desk {
    let desk = Desk::restricted();
    desk.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    desk.write("app/templates/settings.yaml", config_map("settings", json!({"mode": "{{ .Values.mode }}"})));
    desk.write("app/templates/login.yaml", LOGIN);
    desk.run("pkg install ./app --set mode=one");
    let first = chunks(&desk);
    desk.run("pkg upgrade app --set mode=two");
    let second = chunks(&desk).into_iter().find(|name| !first.contains(name)).unwrap();
    desk.run(&format!("kubectl delete secret {second}"));
    desk
}

#[test]
fn the_other_revisions_can_be_read_and_restored() {
    let desk = damaged();
    assert_eq!(desk.run("pkg list -o json").json()[0]["status"], "damaged");
    let history = desk.run("pkg history app -o json").json();
    assert_eq!([&history[0]["status"], &history[1]["status"]], ["superseded", "damaged"]);
    desk.run("pkg get values app --revision 1").has(&["mode: one"]);
    for command in ["pkg get values app", "pkg upgrade app", "pkg upgrade app ./app"] {
        refused(&desk, command).has(&["only revision 2 is lost", "pkg rollback app"]).lacks(&["delete"]);
    }
    desk.run("pkg rollback app");
    assert_eq!(mode(&desk), "one");
    refused(&desk, "pkg rollback app 2").has(&["revision 2 cannot be restored"]);
}

#[test]
fn an_upgrade_that_gives_all_again_keeps_the_password() {
    let desk = damaged();
    let login = desk.get("v1", "secrets/login")["data"].clone();
    desk.run("pkg upgrade app ./app --reset-values --set mode=two");
    assert_eq!((mode(&desk), &desk.get("v1", "secrets/login")["data"]), (json!("two"), &login));
    desk.run("pkg get values app").has(&["mode: two"]);
}

#[test]
fn it_can_be_uninstalled_with_every_chunk_gone() {
    let desk = damaged();
    desk.run("kubectl delete secret --field-selector type=pkg/release-data");
    desk.run("pkg uninstall app").has(&["damaged"]);
    assert!(desk.names("v1", "configmaps").is_empty() && desk.names("v1", "secrets").is_empty());
}
