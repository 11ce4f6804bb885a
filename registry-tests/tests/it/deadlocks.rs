//! A run does not wait for, or stop at, something that it is itself about to clear away.

use pkg_registry_tests::{Fault, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment, finish};
use crate::interruptions::signal;
use crate::scene::{
    CRDS, Cleanup, UPGRADE, crd, deploy, object, own_group, refused, service, stage, stateful_set, with,
};

fn image(desk: &Desk, workload: &str) -> Value {
    desk.get("apps/v1", workload)["spec"]["template"]["spec"]["containers"][0]["image"].clone()
}

#[test]
fn a_renamed_object_gets_the_port_of_the_old_one() {
    let desk = Desk::new();
    deploy(&desk, &[with(service("old"), "spec.type", json!("NodePort"))], "");
    let node_port = desk.get("v1", "services/old")["spec"]["ports"][0]["nodePort"].clone();
    let objects = |name: &str| {
        let ports = json!([{"containerPort": 80, "hostPort": node_port.as_i64().unwrap() - 10000}]);
        let exposed = with(service(name), "spec.type", json!("NodePort"));
        [
            with(deployment(name, "web:1"), "spec.template.spec.containers.0.ports", ports),
            with(exposed, "spec.ports.0.nodePort", node_port.clone()),
        ]
    };
    deploy(&desk, &objects("old"), "");
    deploy(&desk, &objects("new"), "");
    assert_eq!([desk.names("v1", "services"), desk.names("apps/v1", "deployments")], [["new"], ["new"]]);
}

#[test]
fn a_release_switches_off_its_own_dead_webhook_first() {
    let desk = Desk::new();
    let (name, home) = (own_group(&desk), desk.namespace().name());
    let webhook = json!({
        "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": home, "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": home}},
        "rules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["deployments"]}],
    });
    let guard = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name}, "webhooks": [webhook],
    });
    deploy(&desk, &[deployment("web", "web:1"), guard], "");
    stage(&desk, &[deployment("web", "web:2")]);
    eventually("the webhook", || desk.run("pkg diff app ./app").stdout.contains("does not answer").then_some(()));
    desk.run(UPGRADE);
    assert_eq!(image(&desk, "deployments/web"), "web:2");
}

#[test]
fn a_port_that_was_renumbered_by_hand_is_put_back() {
    let desk = Desk::new();
    deploy(&desk, &[service("web")], "");
    desk.run(
        r#"kubectl patch service web --type json -p '[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]'"#,
    );
    desk.run(UPGRADE);
    let ports = desk.get("v1", "services/web")["spec"]["ports"].clone();
    assert_eq!((ports.as_array().unwrap().len(), &ports[0]["port"]), (1, &json!(80)));
}

#[test]
fn an_upgrade_may_raise_a_quota_and_use_it() {
    let desk = Desk::new();
    let quota = |count: u32| object("v1", "ResourceQuota", "limits", json!({"hard": {"services": count.to_string()}}));
    // A Service that is made in the same moment as the quota may not be counted until the next resync.
    deploy(&desk, &[service("first")], "");
    deploy(&desk, &[quota(1), service("first")], "");
    let used = || desk.get("v1", "resourcequotas/limits")["status"]["used"]["services"].clone();
    eventually("the quota's usage", || (used() == "1").then_some(()));
    stage(&desk, &[quota(2), service("first"), service("second")]);

    // The old limit holds until Kubernetes' controller has copied the new one to the status, however long that takes.
    let mut lagging_answers = 3;
    let proxy = desk.namespace().proxy(move |seen| {
        let answer = |code, body: Value| Fault::Answer(code, Vec::new(), body.to_string().into_bytes());
        if lagging_answers > 0 && seen.is_write && seen.path.ends_with("/services/second") {
            answer(403, json!({"kind": "Status", "code": 403, "message": "exceeded quota: limits"}))
        } else if lagging_answers > 0 && seen.path.ends_with("/resourcequotas") && !seen.query.contains("labelSelector")
        {
            lagging_answers -= 1;
            answer(200, json!({"items": [with(quota(2), "status", json!({"hard": {"services": "1"}}))]}))
        } else {
            Fault::Pass
        }
    });
    desk.run(&format!("{UPGRADE} --kubeconfig {}", proxy.kubeconfig().display())).has(&["this plan changes a quota"]);
    assert_eq!(desk.names("v1", "services"), ["first", "second"]);
}

#[test]
fn a_rollback_replaces_a_stateful_sets_broken_pod() {
    let desk = Desk::new();
    let set = |image: &str| with(stateful_set("db", "Retain"), "spec.template.spec.containers.0.image", json!(image));
    deploy(&desk, &[set("db:1")], "");
    stage(&desk, &[set("db:crash")]);
    desk.fails(&format!("{UPGRADE} --timeout 5s"));
    desk.run("pkg rollback app").has(&["Pod/db-0", "it is deleted"]);
    assert_eq!(desk.get("v1", "pods/db-0")["spec"]["containers"][0]["image"], "db:1");
}

#[test]
fn a_rollback_leaves_what_cannot_go_back_and_restores_the_rest() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/widgets.{group}"));
    let mode = |mode: &str| config_map("settings", json!({"mode": mode}));
    deploy(&desk, &[crd(&group, "Widget", &["v1"]), mode("one")], "");
    let stored = with(crd(&group, "Widget", &["v1", "v2"]), "spec.versions.0.storage", json!(false));
    deploy(&desk, &[with(stored, "spec.versions.1.storage", json!(true)), mode("two")], "");
    desk.run("pkg rollback app").has(&["cannot go back, and is left as it is"]);
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["mode"], "one");
}

#[test]
fn sigterm_undoes_an_atomic_upgrade_and_ctrl_c_says_what_to_do() {
    for (name, words, left) in
        [("TERM", "rolled back to revision 1", "web:1"), ("INT", "`pkg rollback app`", "never-ready:1")]
    {
        let desk = Desk::new();
        deploy(&desk, &[deployment("web", "web:1")], "");
        stage(&desk, &[deployment("web", "never-ready:1")]);
        let run = desk.start(&format!("{UPGRADE} --atomic"));
        eventually("the write", || (image(&desk, "deployments/web") == "never-ready:1").then_some(()));
        signal(run.id(), name);
        finish(run).has(&[words]);
        assert_eq!(image(&desk, "deployments/web"), left);
    }
}

#[test]
fn a_node_port_moves_only_if_all_else_about_its_new_service_is_in_order() {
    let (desk, stranger) = (Desk::new(), Desk::new());
    let exposed = |name: &str| with(service(name), "spec.type", json!("NodePort"));
    let port =
        |desk: &Desk, name: &str| desk.get("v1", &format!("services/{name}"))["spec"]["ports"][0]["nodePort"].clone();
    let on = |name: &str, ports: &[&Value]| {
        let ports =
            ports.iter().zip(80..).map(|(it, port)| json!({"name": format!("p{port}"), "port": port, "nodePort": it}));
        with(exposed(name), "spec.ports", ports.collect())
    };
    deploy(&stranger, &[exposed("theirs")], "");
    deploy(&desk, &[exposed("a"), exposed("b"), exposed("c")], "");
    let [taken, first, second, third] =
        [port(&stranger, "theirs"), port(&desk, "a"), port(&desk, "b"), port(&desk, "c")];
    deploy(&desk, &[on("a", &[&first]), on("b", &[&second])], "");

    stage(&desk, &[on("new", &[&first, &taken]), on("b", &[&second])]);
    refused(&desk, UPGRADE).has(&["already allocated"]);
    deploy(&desk, &[on("a", &[&third]), on("b", &[&first])], "");
    assert_eq!([port(&desk, "a"), port(&desk, "b")], [third, first]);
}

#[test]
fn a_rollback_deletes_nothing_that_an_object_which_it_leaves_may_need() {
    let desk = Desk::new();
    let frozen = |mode: &str| with(config_map("frozen", json!({"mode": mode})), "immutable", json!(true));
    deploy(&desk, &[frozen("one")], "");
    deploy(&desk, &[frozen("two"), config_map("new", json!({}))], "--recreate");
    desk.run("pkg rollback app").has(&["keep ConfigMap/new", "--recreate"]);
    desk.run("pkg rollback app 1 --recreate");
    assert_eq!(desk.names("v1", "configmaps"), ["frozen"]);
}
