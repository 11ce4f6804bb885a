//! What follows a revision that fails or does not get ready: drift is still put back, hooks are not run without end,
//! and a rollback stays.

use pkg_registry_tests::{Audit, eventually};
use serde_json::{Value, json};

use super::{API, Controller, edit, goes, holds, publish, publish_chart_as, reaches, release, settings, tenant, told};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, job, with};

/// A controller that is killed keeps the next one waiting only briefly.
const QUICK_RESTART: &str = "--verbose --no-leader-election --lease-duration 4s";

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
    let controller = Controller::start(&desk, QUICK_RESTART);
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
    let controller = Controller::start(&desk, QUICK_RESTART);
    holds(&desk, "settings", json!({"level": "info"}));
    controller.looks_again("app", 2);
    assert_eq!(runs(&audit, "migrate"), 3);
    desk.fails("pkg sync app");
    assert_eq!(runs(&audit, "migrate"), 4);

    let hooks = [hook("migrate", "pre-upgrade", "db:1"), hook("backup", "pre-delete", "db:crash")];
    publish_chart_as(&desk, "app", "1.2.0", &[&settings("warn"), &hooks[0], &hooks[1]]);
    reaches(&desk, "app", "Synced", &["app 1.2.0"]);

    desk.api().delete(&desk.namespace().path(API, "releases/app"));
    reaches(&desk, "app", "Failed", &["gave up after 3 tries", "Job/backup", "onDelete: keep"]);
    controller.looks_again("app", 1);
    assert_eq!(runs(&audit, "backup"), 3);
    release(&desk, "app", json!({"onDelete": "keep"}));
    goes(&desk, API, "releases/app");
}

#[test]
fn drift_is_put_back_while_a_rollout_waits_and_hooks_that_passed_run_once() {
    let desk = tenant();
    let steady = config_map("steady", json!({"a": "1"}));
    publish_chart_as(&desk, "app", "1.0.0", &[&settings("info"), &steady, &deployment("web", "web:1")]);
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, QUICK_RESTART);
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

    eventually("the record to say that the hooks have passed", || {
        let mut later = audit.writes().into_iter().skip_while(|it| it.name != "after");
        later.any(|it| it.name == "pkg.release.app" && it.resource == "secrets").then_some(())
    });
    // Not even a crash repeats a hook.
    drop(controller);
    release(&desk, "app", json!({"timeout": "1s"}));
    let controller = Controller::start(&desk, QUICK_RESTART);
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
    let controller = Controller::start(&desk, QUICK_RESTART);
    reaches(&desk, "app", "Synced", &[]);

    publish(&desk, "app", "1.1.0", &[settings("warn"), deployment("web", "web:invalid-name")]);
    let status = reaches(&desk, "app", "Failed", &["rolled back", "InvalidImageName", "pkg sync app"]);
    let versions = [&status["package"]["version"], &status["attempted"]["version"]];
    assert_eq!((versions, &status["revision"]), ([&json!("1.0.0"), &json!("1.1.0")], &json!(3)));
    assert_eq!((image(&desk), super::level(&desk)), (json!("web:1"), json!("info")));

    drop(controller);
    let controller = Controller::start(&desk, QUICK_RESTART);
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    controller.looks_again("app", 2);
    assert_eq!(revisions(), 3);

    release(&desk, "app", spec("6m"));
    eventually("another try", || (desk.get(API, "releases/app")["status"]["revision"] == 5).then_some(()));
    publish(&desk, "app", "1.2.0", &[settings("warn"), deployment("web", "web:2")]);
    reaches(&desk, "app", "Synced", &["app 1.2.0", "revision 6"]);
}

#[test]
fn a_takeover_that_is_rolled_back_stays_taken_over_and_a_revert_forgets_the_failure() {
    let desk = tenant();
    let spec =
        |version: &str| json!({"onFailure": "rollback", "package": super::pushed(&desk, &format!("app@{version}"))});
    publish(&desk, "app", "1.0.0", &[settings("info"), deployment("web", "web:1")]);
    desk.run("pkg install app@1");
    publish(&desk, "app", "2.0.0", &[settings("warn"), deployment("web", "web:invalid-name")]);
    release(&desk, "app", spec("2"));
    let _controller = Controller::start(&desk, "");
    assert_eq!(reaches(&desk, "app", "Failed", &["rolled back"])["revision"], 3);
    desk.run("kubectl delete configmap settings");
    holds(&desk, "settings", json!({"level": "info"}));

    // The first revert records another request, and the second has nothing at all to change.
    for _ in 0..2 {
        release(&desk, "app", spec("1"));
        let good = reaches(&desk, "app", "Synced", &[])["revision"].as_i64().unwrap();
        release(&desk, "app", spec("2"));
        assert_eq!(reaches(&desk, "app", "Failed", &["rolled back"])["revision"], good + 2);
    }
}

#[test]
fn what_a_rollout_has_not_reached_stays_as_it_was_also_after_a_crash() {
    let desk = tenant();
    let last = |level: &str| annotated(settings(level), "pkg/depends-on", "Deployment/web");
    let steady = config_map("steady", json!({"a": "1"}));
    publish(&desk, "app", "1.0.0", &[deployment("web", "web:1"), last("info"), steady.clone()]);
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, QUICK_RESTART);
    reaches(&desk, "app", "Synced", &[]);
    publish(&desk, "app", "1.1.0", &[deployment("web", "web:never-ready"), last("warn"), steady]);
    release(&desk, "app", json!({"timeout": "1h"}));
    reaches(&desk, "app", "Syncing", &["waiting for Deployment/web"]);
    desk.run("kubectl delete configmap settings");
    holds(&desk, "settings", json!({"level": "info"}));

    drop(controller);
    release(&desk, "app", json!({"package": super::pushed(&desk, "app@2")}));
    desk.run("kubectl delete configmap steady");
    let _controller = Controller::start(&desk, QUICK_RESTART);
    holds(&desk, "steady", json!({"a": "1"}));
    assert_eq!(image(&desk), "web:never-ready");
}
