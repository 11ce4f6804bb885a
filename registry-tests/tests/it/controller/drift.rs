//! What is changed in the cluster, behind the controller's back.

use pkg_registry_tests::eventually;
use serde_json::json;

use super::{
    Controller, condition, edit, events, goes, holds, level, publish, publish_chart, reaches, release, settings,
    tenant, told,
};
use crate::desk::deployment;
use crate::scene::{annotated, job, uid, with};

#[test]
fn an_edit_and_a_deletion_are_put_back_without_a_revision_a_hook_or_an_expired_job() {
    let desk = tenant();
    let hook = annotated(job("migrate", "job"), "helm.sh/hook", "post-install,post-upgrade");
    let once = with(job("once", "job"), "spec.ttlSecondsAfterFinished", json!(1));
    publish_chart(&desk, "app", &[&settings("info"), &hook, &once]);
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &["app 1.0.0", "revision 1"]);
    goes(&desk, "batch/v1", "jobs/once");
    let (audit, migration) = (desk.namespace().audit(), uid(&desk, "batch/v1", "jobs/migrate"));

    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    told(&desk, "app", "DriftCorrected", "ConfigMap/settings");
    desk.run("kubectl delete configmap settings --wait=false");
    holds(&desk, "settings", json!({"level": "info"}));
    desk.run("pkg sync app").has(&["revision 1"]);

    assert_eq!(desk.run("pkg history app -o json").json().as_array().unwrap().len(), 1);
    assert_eq!(uid(&desk, "batch/v1", "jobs/migrate"), migration);
    assert!(audit.writes().iter().all(|write| write.resource != "jobs"), "{:?}", audit.writes());
}

#[test]
fn drift_that_is_only_reported_stays_until_a_sync_or_until_it_is_undone() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({"drift": "report"}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);

    edit(&desk, "debug");
    let status = reaches(&desk, "app", "OutOfSync", &["changed in the cluster", "pkg sync app"]);
    assert!(status["pending"]["diff"].as_str().unwrap().contains("debug"), "{status}");
    assert_eq!((condition(&status, "Synced"), level(&desk)), (json!("False"), json!("debug")));
    desk.run("pkg sync app").has(&["revision 1"]);
    assert_eq!(level(&desk), "info");

    edit(&desk, "warn");
    reaches(&desk, "app", "OutOfSync", &[]);
    edit(&desk, "info");
    assert!(reaches(&desk, "app", "Synced", &["revision 1"])["pending"].is_null());
}

#[test]
fn a_fight_with_another_writer_slows_down_and_is_won_in_the_end() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);

    let event = eventually("the controller to slow down", || {
        edit(&desk, "debug");
        events(&desk, "app", "DriftRecurs").pop()
    });
    assert_eq!(event["type"], "Warning");
    assert!(event["note"].as_str().unwrap().contains("ConfigMap/settings"), "{event}");
    holds(&desk, "settings", json!({"level": "info"}));
    let repairs = events(&desk, "app", "DriftCorrected");
    assert!(
        repairs.iter().any(|event| event["series"]["count"].as_u64() > Some(1)),
        "repeats are counted: {repairs:?}"
    );
}

#[test]
fn health_follows_a_pod_that_fails_and_recovers() {
    let desk = tenant();
    let needs = json!([{"configMapRef": {"name": "needed"}}]);
    let web = with(deployment("web", "web:1"), "spec.template.spec.containers.0.envFrom", needs);
    publish(&desk, "app", "1.0.0", &[web]);
    desk.run("kubectl create configmap needed");
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);

    desk.run("kubectl delete configmap needed");
    desk.run("kubectl delete pods --all --wait=false");
    let status = reaches(&desk, "app", "Degraded", &["Deployment/web is not ready", "CreateContainerConfigError"]);
    assert_eq!((condition(&status, "Ready"), condition(&status, "Synced")), (json!("False"), json!("True")));
    desk.run("kubectl create configmap needed");
    reaches(&desk, "app", "Synced", &["revision 1"]);
}
