//! `packages/pkg-controller`, and the controller with just the rights and arguments that it gives.

use std::fs;

use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use super::{API, Controller, define, holds, reaches, release, tenant};
use crate::desk::{Desk, config_map, project};
use crate::scene::{CRDS, patch_as, secret};

fn package() -> String {
    format!("'{}'", project("packages/pkg-controller").display())
}

/// Installs it at `home`, and runs what its Deployment would, as its service account. Returns its kubeconfig too.
fn install(home: &Desk, flags: &str) -> (Controller, String) {
    let namespace = home.namespace().name();
    home.run(&format!("kubectl label namespace {namespace} pod-security.kubernetes.io/enforce=restricted"));
    // Aggregated roles would change what the users of other tests may do.
    home.run(&format!("pkg install ctl {} --set aggregateRoles=false {flags}", package()));
    let mut config: Value = serde_json::from_slice(&fs::read(home.namespace().kubeconfig()).unwrap()).unwrap();
    config["users"][0]["user"] = json!({"token": home.run("kubectl create token ctl").stdout.trim()});
    home.write("account", config);
    let pod = &home.get("apps/v1", "deployments/ctl")["spec"]["template"]["spec"];
    let arguments = pod["containers"][0]["args"].as_array().unwrap()[1..].iter().filter_map(Value::as_str);
    let arguments: Vec<&str> = arguments.filter(|argument| !argument.starts_with("--listen")).collect();
    let account = format!("--kubeconfig '{}'", home.path("account").display());
    (Controller::start_wide(home, &format!("{account} {}", arguments.join(" "))), account)
}

#[test]
fn its_crds_are_those_that_the_program_prints() {
    let desk = Desk::offline();
    assert!(
        fs::read_to_string(project("packages/pkg-controller/templates/crds.yaml")).unwrap()
            == desk.run("pkg controller --print-crds --carvel").stdout,
        "run `pkg controller --print-crds --carvel > packages/pkg-controller/templates/crds.yaml`"
    );
    for (value, flag) in [(false, ""), (true, "--carvel")] {
        let mut crds = desk.run(&format!("pkg render {} --set carvel.enabled={value}", package())).documents();
        crds.retain(|object| object["kind"] == "CustomResourceDefinition");
        let printed = desk.run(&format!("pkg controller --print-crds {flag}")).documents();
        assert_eq!(crds.len(), printed.len());
        for (crd, printed) in crds.iter().zip(&printed) {
            let annotations = &crd["metadata"]["annotations"];
            assert_eq!(crd["spec"], printed["spec"]);
            assert_eq!(annotations["pkg/shared"], concat!("pkg-controller@", env!("CARGO_PKG_VERSION")));
            assert_eq!(annotations["pkg/ignore-fields"] == "spec", crd["spec"]["group"] != "packaging.pkg");
        }
    }
}

#[test]
fn what_is_optional_comes_with_its_value() {
    let desk = Desk::offline();
    let optional =
        ["PodDisruptionBudget", "--allow-kcl", "'*'", "https_proxy", "--allowed-host=ghcr.io", "PKG_WEBHOOK_URL"];
    desk.run(&format!("pkg render {}", package())).lacks(&optional).has(&["aggregate-to-view", "aggregate-to-edit"]);
    let flags = "--set replicas=2,allowKcl=true,watchAll=true,proxy.https=http://proxy.example.com \
        --set 'allowedHosts={ghcr.io}'";
    desk.run(&format!("pkg render {} {flags} --set notify.secret=slack", package())).has(&optional);
    desk.run(&format!("pkg lint --strict {} {flags}", package()));
}

#[test]
fn its_rights_serve_a_release_to_the_end_and_reach_no_secret_or_workload() {
    let (desk, home) = (tenant(), Desk::new());
    let name = desk.namespace().name();
    let (controller, account) = install(&home, &format!("--set shard={name}"));
    for right in ["get secrets", "list secrets", "create deployments", "impersonate serviceaccounts/default"] {
        desk.fails(&format!("kubectl {account} -n {name} auth can-i {right}")).has(&["no"]);
    }
    let overlay = |extra: &str| {
        let patch = config_map("settings", json!({"extra": extra})).to_string();
        desk.api().apply(
            &desk.namespace().path("v1", "secrets/more"),
            "tests",
            secret("more", json!({"a.yaml": patch})),
        );
    };
    overlay("one");
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info"}))]);
    desk.run("pkg push app");
    release(&desk, "app", json!({"overlays": [{"secret": "more"}]}));
    desk.run(&format!("kubectl label releases.packaging.pkg app packaging.pkg/shard={name}"));
    reaches(&desk, "app", "Synced", &[]);
    patch_as(&desk, "someone", "v1", "configmaps/settings", json!({"data": {"level": "debug"}}));
    holds(&desk, "settings", json!({"level": "info", "extra": "one"}));
    overlay("two");
    holds(&desk, "settings", json!({"level": "info", "extra": "two"}));
    desk.run("pkg sync app");
    release(&desk, "other", json!({"serviceAccountName": "default"}));
    desk.run(&format!("kubectl label releases.packaging.pkg other packaging.pkg/shard={name}"));
    reaches(&desk, "other", "Failed", &["may not act as the service account `default`", "`serviceAccounts`"]);
    desk.run("kubectl delete releases.packaging.pkg other --timeout 90s");
    desk.run("kubectl delete releases.packaging.pkg app --timeout 90s");
    holds(&desk, "settings", Value::Null);
    assert!(desk.list(API, "releases").is_empty());
    desk.run("kubectl get events").has(&["Uninstalled"]);
    assert!(!controller.log().contains("forbidden"));
    home.run("pkg uninstall ctl");
    assert!(desk.api().get(&format!("{CRDS}/releases.packaging.pkg")).is_some());
}

#[test]
fn its_rights_in_one_namespace_serve_carvels_resources() {
    const PACKAGING: &str = "packaging.carvel.dev/v1alpha1";
    let (desk, home) = (tenant(), Desk::new());
    define(&desk, "--carvel");
    let (controller, _) = install(&home, &format!("--set namespace={},carvel.enabled=true", desk.namespace().name()));
    let put = |kind: &str, plural: &str, spec: Value| {
        let object = json!({"apiVersion": PACKAGING, "kind": kind, "metadata": {"name": "app"}, "spec": spec});
        desk.api().apply(&desk.namespace().path(PACKAGING, &format!("{plural}/app")), "tests", object);
    };
    let publish = |version: &str| {
        let paths = json!({"map.yaml": config_map("settings", json!({"version": version})).to_string()});
        let steps =
            json!({"fetch": [{"inline": {"paths": paths}}], "template": [{"ytt": {}}], "deploy": [{"kapp": {}}]});
        let package = json!({
            "apiVersion": "data.packaging.carvel.dev/v1alpha1", "kind": "Package",
            "metadata": {"name": format!("app.example.com.{version}")},
            "spec": {"refName": "app.example.com", "version": version, "template": {"spec": steps}},
        });
        let fetch = json!({"inline": {"paths": {"packages/all.yml": package.to_string()}}});
        put("PackageRepository", "packagerepositories", json!({"fetch": fetch}));
    };
    let wanted = json!({"refName": "app.example.com", "versionSelection": {"constraints": ">=1.0.0"}});
    put("PackageInstall", "packageinstalls", json!({"serviceAccountName": "deployer", "packageRef": wanted}));
    for version in ["1.0.0", "1.1.0"] {
        publish(version);
        holds(&desk, "settings", json!({"version": version}));
    }
    let is_done = || desk.get(PACKAGING, "packageinstalls/app")["status"]["version"] == "1.1.0";
    eventually("the status", || is_done().then_some(()));
    desk.run("kubectl delete packageinstall app --timeout 90s");
    holds(&desk, "settings", Value::Null);
    assert!(!controller.log().contains("forbidden"));
}
