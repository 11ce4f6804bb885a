//! Objects and fields that controllers, people and other tools have a share in.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{
    Cleanup, Running, UPGRADE, annotated, assert_no_diff, deploy, object, patch_as, pods, refused, service, stage, with,
};

fn web(image: &str, replicas: u32) -> Value {
    with(deployment("web", image), "spec.replicas", json!(replicas))
}

fn web_as(account: &str) -> Value {
    with(deployment("web", "web:1"), "spec.template.spec.serviceAccountName", json!(account))
}

fn autoscaler() -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    object("autoscaling/v2", "HorizontalPodAutoscaler", "web", json!({"scaleTargetRef": target, "maxReplicas": 9}))
}

/// The sandbox has no metrics, so the test scales in the controller's place.
fn scale_as(desk: &Desk, manager: &str, replicas: u32) {
    patch_as(desk, manager, "apps/v1", "deployments/web/scale", json!({"spec": {"replicas": replicas}}));
}

fn spec(desk: &Desk) -> Value {
    desk.get("apps/v1", "deployments/web")["spec"].clone()
}

#[test]
fn replicas_are_left_to_the_packages_autoscaler() {
    let desk = Desk::new();
    deploy(&desk, &[web("web:1", 1), autoscaler()], "--no-wait");
    scale_as(&desk, "kube-controller-manager", 3);
    assert_no_diff(&desk);
    deploy(&desk, &[web("web:2", 2), autoscaler()], "--no-wait").lacks(&["spec.replicas"]);
    assert_eq!(spec(&desk)["replicas"], 3);
}

#[test]
fn replicas_are_left_to_an_autoscaler_outside_the_package() {
    let desk = Desk::new();
    deploy(&desk, &[web("web:1", 1)], "--no-wait");
    scale_as(&desk, "custom-scaler", 3);
    deploy(&desk, &[web("web:2", 1)], "--no-wait");
    assert_eq!(spec(&desk)["replicas"], 3);
}

#[test]
fn replicas_are_not_reset_while_they_pass_to_an_autoscaler() {
    for in_package in [true, false] {
        let desk = Desk::new();
        deploy(&desk, &[web("web:1", 3)], "--no-wait");
        let mut objects = vec![deployment("web", "web:2")];
        if in_package {
            objects.push(autoscaler());
        } else {
            desk.api().create(&desk.namespace().path("autoscaling/v2", "horizontalpodautoscalers"), autoscaler());
        }
        deploy(&desk, &objects, "--no-wait");
        assert_eq!(spec(&desk)["replicas"], 3);
        assert_no_diff(&desk);
    }
}

#[test]
fn scaling_by_hand_is_drift() {
    let desk = Desk::new();
    deploy(&desk, &[web("web:1", 1)], "--no-wait");
    desk.run("kubectl scale deployment/web --replicas 2");
    desk.run(UPGRADE).has(&["spec.replicas (drift: changed by kubectl"]);
    assert_eq!(spec(&desk)["replicas"], 1);
}

#[test]
fn an_injected_ca_bundle_survives_an_upgrade() {
    let desk = Desk::new();
    let name = desk.namespace().name();
    // Without rules it is never called.
    let configuration = |seconds: u32| {
        let webhook = json!({
            "name": "check.example.com", "timeoutSeconds": seconds, "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {"caBundle": "Cg==", "service": {"namespace": name, "name": "check"}},
        });
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": name}, "webhooks": [webhook],
        })
    };
    let path = format!("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/{name}");
    let _cleanup = Cleanup(desk.api(), path.clone());
    deploy(&desk, &[configuration(5)], "");
    let injection = json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "Y2E="}]);
    desk.api().patch(&format!("{path}?fieldManager=cainjector"), injection);
    assert_no_diff(&desk);

    deploy(&desk, &[configuration(6)], "");
    let live = desk.api().get(&path).unwrap();
    assert_eq!(live["webhooks"][0]["timeoutSeconds"], 6);
    assert_eq!(live["webhooks"][0]["clientConfig"]["caBundle"], "Y2E=");
}

#[test]
fn two_releases_cannot_claim_one_object() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("shared", json!({}))], "");
    for flags in ["", "--adopt"] {
        refused(&desk, &format!("pkg install rival ./app {flags}")).has(&["ConfigMap/shared belongs to release `app`"]);
    }
}

#[test]
fn adopting_from_kubectl_restarts_nothing_and_takes_all_its_fields() {
    let desk = Desk::new();
    let objects = [deployment("web", "web:1"), config_map("settings", json!({"mode": "calm"}))];
    let stale = config_map("settings", json!({"mode": "calm", "stale": "yes"}));
    desk.write("old.yaml", format!("---\n{}\n---\n{stale}", objects[0]));
    desk.run("kubectl apply -f old.yaml");
    let before = pods(&desk, 1);

    stage(&desk, &objects);
    refused(&desk, UPGRADE).has(&["Deployment/web already exists; it was made by kubectl", "--adopt"]);
    deploy(&desk, &objects, "--adopt").has(&["adopted from kubectl"]).lacks(&["restarts its Pods"]);
    assert_eq!(desk.names("v1", "pods"), before);
    let settings = desk.get("v1", "configmaps/settings");
    assert_eq!(settings["data"], json!({"mode": "calm"}));
    assert_eq!(settings["metadata"]["annotations"], Value::Null);
    assert_no_diff(&desk);
}

#[test]
fn adopting_from_kapp_keeps_its_label_in_selectors() {
    let desk = Desk::new();
    let selector = json!({"app": "web", "kapp.k14s.io/app": "1700"});
    let labels = json!({"app": "web", "kapp.k14s.io/app": "1700", "kapp.k14s.io/association": "v1.abc"});
    let mut theirs = with(deployment("web", "web:1"), "spec.selector.matchLabels", selector.clone());
    theirs = with(theirs, "spec.template.metadata.labels", labels.clone());
    let their_service = with(service("web"), "spec.selector", selector.clone());
    for (api_version, plural, object) in [("apps/v1", "deployments", theirs), ("v1", "services", their_service)] {
        let object = annotated(with(object, "metadata.labels", labels.clone()), "kapp.k14s.io/original", "{}");
        desk.api().create(&desk.namespace().path(api_version, &format!("{plural}?fieldManager=kapp")), object);
    }
    let before = pods(&desk, 1);
    desk.run(&format!("pkg who pod/{}", before[0])).has(&["Deployment/web", "kapp app `1700`, not by a release"]);

    deploy(&desk, &[deployment("web", "web:1"), service("web")], "--adopt").lacks(&["restarts its Pods"]);
    assert_eq!(desk.names("v1", "pods"), before);
    // With the label gone from the object itself, deleting the kapp app spares it.
    assert_eq!(desk.get("apps/v1", "deployments/web")["metadata"]["labels"].get("kapp.k14s.io/app"), None);

    deploy(&desk, &[deployment("web", "web:2"), service("web")], "");
    assert_eq!(spec(&desk)["selector"]["matchLabels"], selector);
    assert_eq!(desk.get("v1", "services/web")["spec"]["selector"], selector);
    assert_no_diff(&desk);
}

#[test]
fn a_rolling_update_can_become_recreate() {
    let desk = Desk::new();
    deploy(&desk, &[deployment("web", "web:1")], "--no-wait");
    let recreating = with(deployment("web", "web:1"), "spec.strategy.type", json!("Recreate"));
    deploy(&desk, &[recreating], "--no-wait").has(&["spec.strategy.rollingUpdate"]);
    assert_eq!(spec(&desk)["strategy"], json!({"type": "Recreate"}));
    assert_no_diff(&desk);
}

#[test]
fn a_dropped_service_account_goes() {
    let desk = Desk::new();
    deploy(&desk, &[web_as("robot")], "--no-wait");
    deploy(&desk, &[deployment("web", "web:1")], "--no-wait").has(&["serviceAccountName", "restarts its Pods"]);
    assert_eq!(spec(&desk)["template"]["spec"].get("serviceAccountName"), None);
    assert_no_diff(&desk);
}

#[test]
fn a_dropped_field_goes_though_kubectl_shares_it() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("settings", json!({"mode": "calm", "old": "x"}))], "");
    desk.write("mine.yaml", config_map("settings", json!({"old": "x", "mine": "y"})));
    desk.run("kubectl apply --server-side -f mine.yaml");
    deploy(&desk, &[config_map("settings", json!({"mode": "calm"}))], "").has(&["data.old"]);
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "calm", "mine": "y"}));
}

#[test]
fn who_walks_from_a_pod_to_its_template() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("settings", json!({})), deployment("web", "web:1")], "");
    let owner = desk.run(&format!("pkg who pod/{} -o json", pods(&desk, 1)[0])).json();
    let kinds: Vec<&str> = owner["chain"].as_array().unwrap().iter().filter_map(|it| it["kind"].as_str()).collect();
    assert_eq!(kinds, ["Pod", "ReplicaSet", "Deployment"]);
    desk.run("pkg who deploy/web").has(&["release    app in namespace", "app 1.0.0", "templates/all.yaml:3"]);

    desk.run("kubectl create configmap by-hand --from-literal a=b");
    desk.run("pkg who cm/by-hand").has(&["kubectl, not by a release"]);
    desk.run("kubectl annotate configmap by-hand meta.helm.sh/release-name=legacy");
    desk.run("pkg who cm/by-hand").has(&["Helm release `legacy`"]);
    desk.fails("pkg who cm/absent").has(&["there is no ConfigMap/absent"]);
}

#[test]
fn adopting_an_autoscaled_workload_keeps_its_replicas() {
    for adopted in [web("web:1", 3), deployment("web", "web:1")] {
        let desk = Desk::new();
        desk.write("old.yaml", format!("---\n{}\n---\n{}", web("web:1", 3), autoscaler()));
        desk.run("kubectl apply -f old.yaml");
        deploy(&desk, &[adopted, autoscaler()], "--adopt --no-wait").lacks(&["spec.replicas"]);
        assert_eq!(spec(&desk)["replicas"], 3);
    }
}

#[test]
fn dropped_fields_go_though_the_run_that_dropped_them_failed() {
    let desk = Desk::new();
    deploy(&desk, &[web_as("robot"), config_map("settings", json!({"mode": "calm", "old": "x"}))], "--no-wait");
    desk.write("mine.yaml", config_map("settings", json!({"old": "x"})));
    desk.run("kubectl apply --server-side -f mine.yaml");

    let slimmer = [deployment("web", "web:1"), config_map("settings", json!({"mode": "calm"}))];
    let mut held_up = slimmer.clone().map(|it| annotated(it, "pkg/depends-on", "Deployment/db")).to_vec();
    held_up.push(deployment("db", "db:invalid-name"));
    stage(&desk, &held_up);
    Running::start(&desk, UPGRADE).exits(1);

    deploy(&desk, &slimmer, "--no-wait");
    assert_eq!(spec(&desk)["template"]["spec"].get("serviceAccountName"), None);
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"mode": "calm"}));
}

#[test]
fn replicas_come_back_to_the_package_when_it_drops_its_autoscaler() {
    let desk = Desk::new();
    deploy(&desk, &[web("web:1", 2), autoscaler()], "--no-wait");
    scale_as(&desk, "kube-controller-manager", 3);
    deploy(&desk, &[web("web:2", 2), autoscaler()], "--no-wait");
    deploy(&desk, &[web("web:2", 2)], "--no-wait").has(&["spec.replicas"]);
    assert_eq!(spec(&desk)["replicas"], 2);
}

#[test]
fn a_field_that_kubectl_holds_can_give_way_to_its_alternative() {
    let desk = Desk::new();
    let setting =
        |variable: Value| with(deployment("web", "web:1"), "spec.template.spec.containers.0.env", json!([variable]));
    deploy(&desk, &[setting(json!({"name": "WHO", "value": "us"}))], "--no-wait");
    desk.run("kubectl set env deployment/web WHO=them");
    let source = json!({"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}});
    let variable = json!({"name": "WHO", "valueFrom": source});
    deploy(&desk, &[setting(variable.clone())], "--no-wait");
    assert_eq!(spec(&desk)["template"]["spec"]["containers"][0]["env"], json!([variable]));
    assert_no_diff(&desk);
}

#[test]
fn drift_that_swaps_one_alternative_for_another_is_put_back() {
    let desk = Desk::new();
    let mut web = deployment("web", "web:1");
    web["spec"]["template"]["spec"]["containers"][0]["readinessProbe"] = json!({"httpGet": {"port": 80}});
    desk.package("app", "1.0.0", &[&web]);
    desk.run("pkg install ./app");
    let swap = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/readinessProbe", "value": {"tcpSocket": {"port": 80}}}]);
    desk.run(&format!("kubectl patch deployment/web --type json -p '{swap}'"));

    desk.run("pkg upgrade app").has(&["readinessProbe.tcpSocket", "readinessProbe.httpGet"]);
    let live = desk.get("apps/v1", "deployments/web");
    let probe = &live["spec"]["template"]["spec"]["containers"][0]["readinessProbe"];
    assert!(probe["tcpSocket"].is_null() && probe["httpGet"]["port"] == 80, "{probe}");
    desk.run("pkg diff app --detailed-exitcode");
}
