//! What admission adds to an object, or changes in it, is no difference.

use std::sync::atomic::{AtomicU32, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_registry_tests::{Webhook, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map};
use crate::scene::{Cleanup, assert_no_diff, deploy, object, stage};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// The paths that a diff shows of its one object.
fn changed_paths(desk: &Desk) -> Vec<String> {
    let plan = desk.run("pkg diff app ./app -o json").json();
    let fields = plan["objects"][0]["fields"].as_array().unwrap();
    fields.iter().map(|field| field["path"].as_str().unwrap().to_owned()).collect()
}

/// Rewrites a ConfigMap's `image`, and gives it another `stamp` on every call.
fn mirror_and_stamp() -> Webhook {
    let calls = AtomicU32::new(0);
    let answer = move |object: &Value| {
        let image = object["data"]["image"].as_str().unwrap_or_default().trim_start_matches("mirror/");
        let patch = json!([
            {"op": "add", "path": "/data/image", "value": format!("mirror/{image}")},
            {"op": "add", "path": "/data/stamp", "value": calls.fetch_add(1, Ordering::Relaxed).to_string()},
        ]);
        json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64.encode(patch.to_string())})
    };
    Webhook::start(answer).unwrap()
}

#[test]
fn a_mutating_webhook_makes_no_diff_and_spoils_no_saved_plan() {
    let (desk, webhook) = (Desk::new(), mirror_and_stamp());
    let name = desk.namespace().name();
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]});
    let hook = json!({
        "name": "mirror.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None", "rules": [rule],
        "clientConfig": {"url": webhook.url(), "caBundle": BASE64.encode(webhook.authority())},
        "objectSelector": {"matchLabels": {"pkg/namespace": name}},
    });
    let _cleanup = Cleanup(desk.api(), format!("{WEBHOOKS}/{name}"));
    desk.api().create(WEBHOOKS, json!({"metadata": {"name": name}, "webhooks": [hook]}));
    let probe = json!({"metadata": {"name": "probe", "labels": {"pkg/namespace": name}}, "data": {"image": "a"}});
    eventually("the webhook", || {
        let stored = desk.api().create(&desk.namespace().path("v1", "configmaps?dryRun=All"), probe.clone());
        (stored["data"]["image"] == "mirror/a").then_some(())
    });

    let settings = |mode: &str| [config_map("settings", json!({"image": "web:1", "mode": mode}))];
    deploy(&desk, &settings("calm"), "");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["image"], "mirror/web:1");
    assert_no_diff(&desk);

    stage(&desk, &settings("busy"));
    assert_eq!(changed_paths(&desk), ["data.mode", "data.stamp"]);
    desk.run("pkg diff app ./app --save-plan next.plan");
    desk.run("pkg upgrade app --plan next.plan");
    assert_no_diff(&desk);
}

#[test]
fn what_admission_fills_in_is_no_change() {
    let desk = Desk::new();
    // Admission adds to the tolerations, which are one atomic list, and mounts the account's token.
    let pod = |image: &str| {
        let containers = json!([{"name": "app", "image": image}]);
        let spec = json!({"tolerations": [{"key": "spot", "operator": "Exists"}], "containers": containers});
        [object("v1", "Pod", "lone", spec)]
    };
    deploy(&desk, &pod("lone:1"), "--no-wait");
    assert!(desk.get("v1", "pods/lone")["spec"]["tolerations"].as_array().unwrap().len() > 1);
    assert_no_diff(&desk);
    stage(&desk, &pod("lone:2"));
    assert_eq!(changed_paths(&desk), ["spec.containers[name=app].image"]);
}
