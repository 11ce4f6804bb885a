//! A release that does not come up says why, loses nothing, and recovers.

use serde_json::json;

use super::{Controller, condition, edit, events, holds, publish, pushed, reaches, release, settings, tenant, told};
use crate::desk::deployment;

#[test]
fn the_diagnosis_is_there_while_waiting_and_after_and_a_fix_does_not_wait() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[deployment("web", "web:never-ready")]);
    release(&desk, "app", json!({"timeout": "1h"}));
    let _controller = Controller::start(&desk, "");
    let waiting = reaches(&desk, "app", "Syncing", &["waiting for Deployment/web", "Readiness probe failed"]);
    assert_eq!((condition(&waiting, "Ready"), condition(&waiting, "Reconciling")), (json!("Unknown"), json!("True")));

    publish(&desk, "app", "1.1.0", &[deployment("web", "web:pull-error")]);
    release(&desk, "app", json!({"timeout": "3s"}));
    let failed = reaches(&desk, "app", "Failed", &["Deployment/web", "ImagePullBackOff", "templates/all.yaml:1"]);
    assert_eq!((condition(&failed, "Ready"), condition(&failed, "Stalled")), (json!("False"), json!("True")));
    assert_eq!((&failed["attempted"]["version"], &failed["package"]), (&json!("1.1.0"), &json!(null)));
    assert_eq!(told(&desk, "app", "ApplyFailed", "Deployment/web")["type"], "Warning");

    publish(&desk, "app", "1.2.0", &[deployment("web", "web:1")]);
    release(&desk, "app", json!({}));
    let synced = reaches(&desk, "app", "Synced", &["app 1.2.0"]);
    assert_eq!((condition(&synced, "Ready"), condition(&synced, "Stalled")), (json!("True"), json!(null)));
    assert!(synced["package"]["digest"].as_str().unwrap().starts_with("sha256:"), "{synced}");
    assert_eq!(told(&desk, "app", "Deployed", "app 1.2.0")["type"], "Normal");
}

#[test]
fn a_source_that_fails_is_tried_again_and_prunes_nothing() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, "--verbose");
    reaches(&desk, "app", "Synced", &[]);

    desk.package("app", "2.0.0", &[&format!("#@ if False:\n---\n{}\n#@ end", settings("info"))]);
    desk.run("pkg push app");
    release(&desk, "app", json!({"package": pushed(&desk, "app@2")}));
    reaches(&desk, "app", "Failed", &["renders no objects"]);
    release(&desk, "app", json!({"interval": "soon"}));
    reaches(&desk, "app", "Failed", &["`interval`", "soon"]);
    release(&desk, "app", json!({"package": pushed(&desk, "app@3")}));
    assert_eq!(reaches(&desk, "app", "Failed", &[])["package"]["version"], "1.0.0");
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));

    // Nothing rings for a push, and the interval is an hour.
    controller.looks_again("app", 1);
    publish(&desk, "app", "3.0.0", &[settings("warn")]);
    reaches(&desk, "app", "Synced", &["app 3.0.0", "revision 2"]);
    told(&desk, "app", "Deployed", "revision 2");
    assert_eq!(events(&desk, "app", "PlanFailed").len(), 2, "a failure that repeats is told once");
}
