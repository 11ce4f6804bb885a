//! A release has one owner: the command line or the controller.

use serde_json::json;

use super::{
    API, Controller, edit, goes, holds, level, may_not, publish, publish_chart, pushed, reaches, release, remove,
    settings, tenant,
};
use crate::desk::deployment;
use crate::scene::{annotated, job, pods, refused, uid, with};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn the_command_line_refuses_until_the_release_is_suspended() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "--no-leader-election");
    reaches(&desk, "app", "Synced", &[]);
    publish(&desk, "app", "1.1.0", &[settings("warn")]);
    desk.run("pkg sync app").has(&["Synced app", "app 1.1.0"]);

    desk.write("request.yaml", desk.run("pkg get request app").stdout);
    desk.package("app", "1.1.1", &[&settings("debug")]);
    let source = pushed(&desk, "app@1");
    for command in [
        "upgrade app",
        "upgrade --install app ./app",
        "install app@1",
        "install ./app",
        "apply -f request.yaml",
        "rollback app",
        "uninstall app",
    ] {
        desk.fails(&format!("pkg {command}")).has(&["the controller manages", &source, "pkg suspend app"]);
    }
    assert_eq!(level(&desk), "warn");
    desk.fails("pkg sync other").has(&["no controller manages"]);

    desk.run("pkg suspend app");
    reaches(&desk, "app", "Suspended", &[]);
    desk.fails("pkg sync app").has(&["is suspended", "pkg resume app"]);
    desk.run("pkg upgrade app ./app").has(&["is suspended"]);
    assert_eq!(level(&desk), "debug");
    desk.run("pkg resume app");
    reaches(&desk, "app", "Synced", &["app 1.1.0", "revision 4"]);
    edit(&desk, "error");
    holds(&desk, "settings", json!({"level": "warn"}));
}

#[test]
fn a_release_passes_to_the_controller_and_back_and_nothing_runs_again() {
    let desk = tenant();
    let hook = annotated(job("migrate", "job"), "helm.sh/hook", "post-install,pre-upgrade");
    let once = with(job("once", "job"), "spec.ttlSecondsAfterFinished", json!(1));
    publish_chart(&desk, "app", &[&deployment("web", "web:1"), &hook, &once]);
    desk.run("pkg install app@1");
    goes(&desk, "batch/v1", "jobs/once");
    let (before, migration) = (pods(&desk, 2), uid(&desk, "batch/v1", "jobs/migrate"));
    let audit = desk.namespace().audit();

    let request = desk.run("pkg get request app").documents().remove(0);
    release(&desk, "app", request["spec"].clone());
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);
    desk.fails("pkg upgrade app").has(&["the controller manages"]);
    desk.run("pkg suspend app");
    remove(&desk, API, "releases/app");
    assert!(audit.writes().iter().all(|write| write.resource != "jobs"), "{:?}", audit.writes());
    assert_eq!(uid(&desk, "batch/v1", "jobs/migrate"), migration);
    assert_eq!(pods(&desk, 2), before);

    // To the command line, an expired Job is one to create.
    desk.run("pkg upgrade app").lacks(&["hook"]);
    assert_eq!(uid(&desk, "batch/v1", "jobs/migrate"), migration);
    assert_eq!(desk.get("apps/v1", "deployments/web")["metadata"]["generation"], 1);
}

#[test]
fn a_user_who_may_not_read_releases_is_refused_by_the_record() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);
    drop(controller);

    // The role `admin` may have been given Releases, so this user gets a role of its own.
    let (user, namespace) = (desk.namespace().restricted(), desk.namespace().name());
    desk.run("kubectl create role few --verb '*' --resource configmaps,secrets,leases");
    desk.run(&format!("kubectl create rolebinding few --role few --group system:serviceaccounts:{namespace}"));
    for binding in desk.names(RBAC, "rolebindings").iter().filter(|name| name.starts_with("deployer-")) {
        remove(&desk, RBAC, &format!("rolebindings/{binding}"));
    }
    let as_user = format!("--kubeconfig {}", user.kubeconfig().display());
    may_not(&desk, &format!("get pods {as_user}"));

    let words = ["the controller manages", &pushed(&desk, "app@1"), "you may not read"];
    desk.fails(&format!("pkg uninstall app {as_user}")).has(&words);
    desk.fails(&format!("pkg suspend app {as_user}")).has(&["you may not read Release"]);
    refused(&desk, "pkg uninstall app").lacks(&["you may not read"]);
    assert_eq!(level(&desk), "info");
}

#[test]
fn a_release_of_another_package_is_taken_over_only_on_request() {
    let desk = tenant();
    desk.package("blog", "1.0.0", &[&crate::desk::config_map("posts", json!({}))]);
    desk.run("pkg install app ./blog");
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let _controller = Controller::start(&desk, "--no-leader-election");
    reaches(&desk, "app", "Failed", &["another package, blog 1.0.0", "allow.adopt"]);
    assert_eq!(desk.names("v1", "configmaps"), ["posts"]);
    release(&desk, "app", json!({"allow": {"adopt": true}}));
    reaches(&desk, "app", "Synced", &[]);
    assert_eq!(desk.names("v1", "configmaps"), ["settings"]);
}
