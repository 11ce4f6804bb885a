//! With `sync: manual`, a change is shown, and waits for `pkg sync`.

use serde_json::json;

use super::{Controller, edit, holds, level, publish, publish_chart, reaches, release, settings, tenant};
use crate::scene::{annotated, claim};

#[test]
fn only_the_diff_that_was_shown_is_applied() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({"sync": "manual"}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "OutOfSync", &["pkg diff app", "pkg sync app"]);
    assert!(level(&desk).is_null());
    desk.run("pkg sync app").has(&["app 1.0.0", "revision 1"]);
    assert_eq!(level(&desk), "info");

    publish(&desk, "app", "1.1.0", &[settings("warn")]);
    release(&desk, "app", json!({"sync": "manual", "interval": "2h"}));
    let status = reaches(&desk, "app", "OutOfSync", &[]);
    assert_eq!((&status["package"]["version"], &status["attempted"]["version"]), (&json!("1.0.0"), &json!("1.1.0")));
    let shown = status["pending"]["diff"].as_str().unwrap();
    desk.exits(2, "pkg diff app --detailed-exitcode").has(&[shown.trim_end(), "warn"]);

    publish(&desk, "app", "1.2.0", &[settings("debug")]);
    desk.fails("pkg sync app").has(&["has changed, so nothing was applied"]);
    assert_eq!(level(&desk), "info");
    let moved = reaches(&desk, "app", "OutOfSync", &[]);
    assert_ne!(moved["pending"]["id"], status["pending"]["id"]);
    desk.run("pkg sync app").has(&["app 1.2.0", "revision 2"]);
    assert_eq!(level(&desk), "debug");
    let done = reaches(&desk, "app", "Synced", &[]);
    assert!(done["pending"].is_null() && done["attempted"].is_null(), "{done}");
}

#[test]
fn drift_can_be_corrected_while_a_change_waits() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);
    publish(&desk, "app", "1.1.0", &[settings("warn")]);
    release(&desk, "app", json!({"sync": "manual", "drift": "correct"}));
    reaches(&desk, "app", "OutOfSync", &[]);

    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    assert_eq!(reaches(&desk, "app", "OutOfSync", &["a change is pending"])["revision"], 1);
}

#[test]
fn a_pending_plans_id_follows_a_charts_values() {
    let desk = tenant();
    publish_chart(&desk, "app", &[&settings("{{ .Values.level }}")]);
    let _controller = Controller::start(&desk, "");
    let [first, second] = ["info", "debug"].map(|level| {
        release(&desk, "app", json!({"sync": "manual", "values": {"level": level}}));
        reaches(&desk, "app", "OutOfSync", &[])["pending"]["id"].clone()
    });
    assert_ne!(first, second);
}

#[test]
fn the_command_lines_diff_has_what_the_release_allows() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info"), annotated(claim("data", "any"), "pkg/wait", "false")]);
    release(&desk, "app", json!({"sync": "manual", "allow": {"deleteData": true}}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "OutOfSync", &[]);
    desk.run("pkg sync app");
    publish(&desk, "app", "1.1.0", &[settings("info")]);
    desk.run("pkg diff app").has(&["delete PersistentVolumeClaim/data"]);
}
