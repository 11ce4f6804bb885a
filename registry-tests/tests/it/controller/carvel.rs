//! With `--carvel`: PackageRepository, PackageInstall and App, and the status that kctrl reads.

use std::sync::Once;

use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use super::{Controller, attach, define, edit, goes, holds, keeps_to_itself, level, remove, settings, tenant};
use crate::desk::Desk;

/// An API version, a kind and its plural.
type Kind = (&'static str, &'static str, &'static str);

const REPOSITORY: Kind = ("packaging.carvel.dev/v1alpha1", "PackageRepository", "packagerepositories");
const INSTALL: Kind = ("packaging.carvel.dev/v1alpha1", "PackageInstall", "packageinstalls");
const APP: Kind = ("kappctrl.k14s.io/v1alpha1", "App", "apps");
const PACKAGE: Kind = ("data.packaging.carvel.dev/v1alpha1", "Package", "packages");

const SCHEMA: &str = "#@data/values-schema\n---\nlevel: info\n";
const SETTINGS: &str = "#@ load(\"@ytt:data\", \"data\")\n---\napiVersion: v1\nkind: ConfigMap\n\
    metadata: {name: settings}\ndata:\n  level: #@ data.values.level\n";
const OVERLAY: &str = "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.all\n\
    ---\ndata:\n  #@overlay/match missing_ok=True\n  token: ";

fn carvel_tenant() -> Desk {
    static DEFINED: Once = Once::new();
    let desk = tenant();
    DEFINED.call_once(|| define(&desk, "--carvel"));
    desk
}

/// Creates or changes a resource. `rest` has its spec, and any metadata besides the name.
fn put(desk: &Desk, (api_version, kind, plural): Kind, name: &str, mut rest: Value) -> Value {
    rest["apiVersion"] = api_version.into();
    rest["kind"] = kind.into();
    rest["metadata"]["name"] = name.into();
    desk.api().apply(&desk.namespace().path(api_version, &format!("{plural}/{name}")), "tests", rest)
}

/// The status, once it is of the present generation and its description begins so.
#[track_caller]
fn shows(desk: &Desk, (api_version, _, plural): Kind, name: &str, description: &str) -> Value {
    eventually(&format!("{plural}/{name} to show `{description}`"), || {
        let resource = desk.get(api_version, &format!("{plural}/{name}"));
        let status = &resource["status"];
        let is_current = status["observedGeneration"] == resource["metadata"]["generation"];
        (status["friendlyDescription"].as_str()?.starts_with(description) && is_current).then(|| status.clone())
    })
}

/// kctrl takes a condition by its type, and reads an App's `deploy` whenever there is one.
#[track_caller]
fn succeeds(desk: &Desk, kind: Kind, name: &str) -> Value {
    let status = shows(desk, kind, name, "Reconcile succeeded");
    let first = &status["conditions"][0];
    assert_eq!((&first["type"], &first["status"]), (&json!("ReconcileSucceeded"), &json!("True")));
    assert!(status["usefulErrorMessage"].is_null(), "{status}");
    if kind != INSTALL {
        let deploy = &status["deploy"];
        assert!(deploy["finished"] == true && deploy["exitCode"] == 0 && deploy["updatedAt"].is_string(), "{status}");
    }
    status
}

fn app_spec(files: Value) -> Value {
    json!({"fetch": [{"inline": {"paths": files}}], "template": [{"ytt": {}}], "deploy": [{"kapp": {}}]})
}

fn package(version: &str) -> Value {
    let app = app_spec(json!({"schema.yaml": SCHEMA, "settings.yaml": SETTINGS}));
    json!({
        "apiVersion": PACKAGE.0,
        "kind": PACKAGE.1,
        "metadata": {"name": format!("app.example.com.{version}")},
        "spec": {"refName": "app.example.com", "version": version, "template": {"spec": app}},
    })
}

fn repository(versions: &[&str]) -> Value {
    let file = |version: &&str| (format!("packages/app/{version}.yml"), json!(package(version).to_string()));
    let paths: serde_json::Map<String, Value> = versions.iter().map(file).collect();
    json!({"spec": {"fetch": {"inline": {"paths": paths}}}})
}

fn install(constraints: &str) -> Value {
    let wanted = json!({"refName": "app.example.com", "versionSelection": {"constraints": constraints}});
    json!({"spec": {"serviceAccountName": "deployer", "syncPeriod": "1h", "packageRef": wanted}})
}

#[test]
fn a_package_install_follows_its_repository_values_and_overlays() {
    let desk = carvel_tenant();
    let controller = Controller::start(&desk, "--carvel");
    attach(&desk, "Secret", "values", "level: hunter2-a");
    attach(&desk, "Secret", "overlay", format!("{OVERLAY}hunter2-b"));
    let mut request = install("1.x");
    request["spec"]["values"] = json!([{"secretRef": {"name": "values"}}]);
    request["metadata"]["annotations"] = json!({"ext.packaging.carvel.dev/ytt-paths-from-secret-name.0": "overlay"});
    put(&desk, INSTALL, "app", request.clone());
    let failed = shows(&desk, INSTALL, "app", "Reconcile failed");
    assert_eq!(failed["conditions"][0]["type"], "ReconcileFailed");
    assert!(failed["usefulErrorMessage"].as_str().unwrap().contains("no Package `app.example.com`"), "{failed}");
    assert_eq!(shows(&desk, APP, "app", "Reconcile failed")["deploy"]["exitCode"], 1);

    put(&desk, REPOSITORY, "platform", repository(&["1.0.0", "2.0.0"]));
    succeeds(&desk, REPOSITORY, "platform");
    assert_eq!(succeeds(&desk, INSTALL, "app")["version"], "1.0.0");
    holds(&desk, "settings", json!({"level": "hunter2-a", "token": "hunter2-b"}));
    attach(&desk, "Secret", "overlay", format!("{OVERLAY}hunter2-c"));
    holds(&desk, "settings", json!({"level": "hunter2-a", "token": "hunter2-c"}));
    attach(&desk, "Secret", "values", "level: hunter2-d");
    let data = json!({"level": "hunter2-d", "token": "hunter2-c"});
    holds(&desk, "settings", data.clone());

    put(&desk, REPOSITORY, "platform", repository(&["1.0.0", "1.1.0"]));
    eventually("the upgrade", || {
        (desk.get(INSTALL.0, "packageinstalls/app")["status"]["version"] == "1.1.0").then_some(())
    });
    succeeds(&desk, REPOSITORY, "platform");
    assert_eq!(desk.names(PACKAGE.0, PACKAGE.2), ["app.example.com.1.0.0", "app.example.com.1.1.0"]);
    desk.fails("pkg uninstall app").has(&["the controller manages", "PackageInstall `app`"]);

    // This is how kctrl asks for a reconcile.
    request["spec"]["paused"] = true.into();
    put(&desk, INSTALL, "app", request.clone());
    shows(&desk, APP, "app", "Canceled/paused");
    assert_eq!(shows(&desk, INSTALL, "app", "Canceled/paused")["version"], "1.1.0");
    edit(&desk, "debug");
    request["spec"]["paused"] = false.into();
    put(&desk, INSTALL, "app", request);
    holds(&desk, "settings", data);
    let statuses = [succeeds(&desk, INSTALL, "app"), succeeds(&desk, APP, "app")];
    keeps_to_itself(&desk, &controller, &statuses, "hunter2");

    assert!(desk.api().delete(&desk.namespace().path(APP.0, "apps/app")));
    succeeds(&desk, APP, "app");
    remove(&desk, INSTALL.0, "packageinstalls/app");
    assert!(level(&desk).is_null());
}

#[test]
fn an_app_deploys_and_then_nothing_is_written() {
    let desk = carvel_tenant();
    let mut spec = app_spec(json!({"settings.yaml": settings("info").to_string()}));
    spec["syncPeriod"] = "1s".into();
    put(&desk, APP, "own", json!({"spec": spec}));
    let controller = Controller::start(&desk, "--carvel --verbose --no-leader-election");
    shows(&desk, APP, "own", "Reconcile failed: `serviceAccountName` must be given");
    spec["serviceAccountName"] = "deployer".into();
    put(&desk, APP, "own", json!({"spec": spec}));
    succeeds(&desk, APP, "own");
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));

    for name in ["first", "twin"] {
        let mut resource = repository(&["1.0.0"]);
        resource["spec"]["syncPeriod"] = "1s".into();
        put(&desk, REPOSITORY, name, resource);
        succeeds(&desk, REPOSITORY, name);
    }
    controller.looks_again("twin", 1);
    let audit = desk.namespace().audit();
    controller.looks_again("twin", 2);
    controller.looks_again("own", 1);
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());

    remove(&desk, APP.0, "apps/own");
    assert!(level(&desk).is_null());
}

#[test]
fn what_kapp_controller_left_behind_is_taken_over_and_can_be_deleted() {
    let desk = carvel_tenant();
    desk.run("kubectl create configmap settings --from-literal level=old");
    put(&desk, PACKAGE, "app.example.com.1.0.0", package("1.0.0"));
    let mut request = install("1.0.0");
    request["metadata"]["finalizers"] = json!(["finalizers.packageinstall.packaging.carvel.dev/delete"]);
    let uid = put(&desk, INSTALL, "app", request)["metadata"]["uid"].clone();
    let owner = json!({"apiVersion": INSTALL.0, "kind": INSTALL.1, "name": "app", "uid": uid, "controller": true});
    let metadata = json!({"ownerReferences": [owner], "finalizers": ["finalizers.kapp-ctrl.k14s.io/delete"]});
    let mut stale = app_spec(json!({"settings.yaml": settings("stale").to_string()}));
    stale["serviceAccountName"] = "deployer".into();
    put(&desk, APP, "app", json!({"metadata": metadata, "spec": stale}));
    let mut platform = repository(&["0.9.0"]);
    platform["metadata"]["finalizers"] = json!(["finalizers.packagerepository.packaging.carvel.dev/delete"]);
    put(&desk, REPOSITORY, "platform", platform);

    let _controller = Controller::start(&desk, "--carvel");
    succeeds(&desk, INSTALL, "app");
    succeeds(&desk, APP, "app");
    succeeds(&desk, REPOSITORY, "platform");
    assert_eq!(level(&desk), "info");

    remove(&desk, INSTALL.0, "packageinstalls/app");
    assert!(level(&desk).is_null());
    remove(&desk, REPOSITORY.0, "packagerepositories/platform");
    goes(&desk, APP.0, "apps/app");
    goes(&desk, PACKAGE.0, "packages/app.example.com.0.9.0");
    assert_eq!(desk.names(PACKAGE.0, PACKAGE.2), ["app.example.com.1.0.0"]);
}
