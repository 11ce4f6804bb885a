//! What follows a revision that fails or does not get ready: drift is still put back, hooks are not run without end,
//! and a rollback stays.

use pkg_registry_tests::{Audit, eventually};
use serde_json::{Value, json};

use super::{API, Controller, edit, holds, publish, publish_chart_as, reaches, release, settings, tenant, told};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, job, with};

fn hook(name: &str, event: &str, image: &str) -> Value {
    annotated(with(job(name, image), "spec.backoffLimit", json!(0)), "helm.sh/hook", event)
}

/// How often the controller has created this Job.
fn runs(audit: &Audit, name: &str) -> usize {
    audit.writes().iter().filter(|it| it.resource == "jobs" && it.name == name && it.verb == "patch").count()
}

fn image(desk: &Desk) -> Value {
    desk.get("apps/v1", "deployments/web")["spec"]["template"]["spec"]["containers"][0]["image"].clone()
}

#[test]
fn a_failing_hook_is_tried_three_times_while_the_good_revision_is_guarded() {
    let desk = tenant();
    publish_chart_as(&desk, "app", "1.0.0", &[&settings("info")]);
    release(&desk, "app", json!({"interval": "1s"}));
    let controller = Controller::start(&desk, "--no-leader-election");
    reaches(&desk, "app", "Synced", &[]);

    let audit = desk.namespace().audit();
    publish_chart_as(&desk, "app", "1.1.0", &[&settings("warn"), &hook("migrate", "pre-upgrade", "db:crash")]);
    reaches(
        &desk,
        "app",
        "Failed",
        &["gave up after 3 tries", "Job/migrate", "fatal: simulated crash", "pkg sync app"],
    );
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));

    // The count is in the record, and so outlasts the process.
    drop(controller);
    desk.run("kubectl delete configmap settings");
    let controller = Controller::start(&desk, "--verbose --no-leader-election --lease-duration 2s");
    holds(&desk, "settings", json!({"level": "info"}));
    controller.looks_again("app", 2);
    assert_eq!(runs(&audit, "migrate"), 3);
    desk.fails("pkg sync app");
    assert_eq!(runs(&audit, "migrate"), 4);

    publish_chart_as(&desk, "app", "1.2.0", &[&settings("warn"), &hook("migrate", "pre-upgrade", "db:1")]);
    reaches(&desk, "app", "Synced", &["app 1.2.0"]);
}

#[test]
fn drift_is_put_back_while_a_rollout_waits_and_hooks_that_passed_run_once() {
    let desk = tenant();
    let steady = config_map("steady", json!({"a": "1"}));
    publish_chart_as(&desk, "app", "1.0.0", &[&settings("info"), &steady, &deployment("web", "web:1")]);
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, "--verbose");
    reaches(&desk, "app", "Synced", &[]);

    let audit = desk.namespace().audit();
    let (before, after) = (hook("before", "pre-upgrade", "db:1"), hook("after", "post-upgrade", "db:1"));
    let stuck = deployment("web", "web:never-ready");
    publish_chart_as(&desk, "app", "1.1.0", &[&settings("warn"), &steady, &stuck, &before, &after]);
    release(&desk, "app", json!({"timeout": "1h"}));
    reaches(&desk, "app", "Syncing", &["waiting for Deployment/web"]);
    edit(&desk, "debug");
    desk.run("kubectl delete configmap steady");
    holds(&desk, "settings", json!({"level": "warn"}));
    holds(&desk, "steady", json!({"a": "1"}));
    told(&desk, "app", "DriftCorrected", "ConfigMap/steady");
    reaches(&desk, "app", "Syncing", &["waiting for Deployment/web"]);

    release(&desk, "app", json!({"timeout": "1s"}));
    told(&desk, "app", "ApplyFailed", "Deployment/web");
    controller.looks_again("app", 1);
    assert_eq!((runs(&audit, "before"), runs(&audit, "after")), (1, 1));

    // With no source to try, each object is kept as it was last written, and nothing goes back.
    release(&desk, "app", json!({"package": super::pushed(&desk, "app@2")}));
    reaches(&desk, "app", "Failed", &["no version"]);
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "warn"}));
    assert_eq!(image(&desk), "web:never-ready");
}

#[test]
fn a_rollback_stays_until_the_source_or_the_spec_changes() {
    let desk = tenant();
    let spec = |timeout: &str| json!({"onFailure": "rollback", "interval": "1s", "timeout": timeout});
    let revisions = || desk.run("pkg history app -o json").json().as_array().unwrap().len();
    publish(&desk, "app", "1.0.0", &[settings("info"), deployment("web", "web:1")]);
    release(&desk, "app", spec("5m"));
    let controller = Controller::start(&desk, "--no-leader-election");
    reaches(&desk, "app", "Synced", &[]);

    publish(&desk, "app", "1.1.0", &[settings("warn"), deployment("web", "web:invalid-name")]);
    let status = reaches(&desk, "app", "Failed", &["rolled back", "InvalidImageName", "pkg sync app"]);
    let versions = [&status["package"]["version"], &status["attempted"]["version"]];
    assert_eq!((versions, &status["revision"]), ([&json!("1.0.0"), &json!("1.1.0")], &json!(3)));
    assert_eq!((image(&desk), super::level(&desk)), (json!("web:1"), json!("info")));

    drop(controller);
    let controller = Controller::start(&desk, "--verbose --no-leader-election --lease-duration 2s");
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    controller.looks_again("app", 2);
    assert_eq!(revisions(), 3);

    release(&desk, "app", spec("6m"));
    eventually("another try", || (desk.get(API, "releases/app")["status"]["revision"] == 5).then_some(()));
    publish(&desk, "app", "1.2.0", &[settings("warn"), deployment("web", "web:2")]);
    reaches(&desk, "app", "Synced", &["app 1.2.0", "revision 6"]);
}
