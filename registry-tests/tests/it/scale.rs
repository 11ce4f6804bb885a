//! Releases with many workloads, or many bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, assert_no_diff, deploy, job, stage, with};

#[test]
fn there_is_one_watch_for_each_kind_and_namespace() {
    let (desk, other) = (Desk::new(), Desk::new());
    let (here, there) = (desk.namespace().name(), other.namespace().name());
    let mut objects = Vec::new();
    for index in 0..5 {
        let web = deployment(&format!("web-{index}"), "web:1");
        objects.extend([web.clone(), with(web, "metadata.namespace", json!(there))]);
        objects.extend([job(&format!("job-{index}"), "job:slow"), config_map(&format!("map-{index}"), json!({}))]);
    }
    let audit = desk.namespace().audit();
    deploy(&desk, &objects, "");
    let watches = audit.requests().into_iter().filter(|request| request.verb == "watch");
    let mut watched: Vec<String> = watches.map(|watch| format!("{} {}", watch.resource, watch.namespace)).collect();
    let mut expected = [format!("deployments {here}"), format!("deployments {there}"), format!("jobs {here}")];
    watched.sort();
    expected.sort();
    assert_eq!(watched, expected);
}

/// A ConfigMap of 800,000 characters. A tenth are random, so that 25 of them do not compress to fit one Secret.
fn heavy(seed: u64) -> Value {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    let bytes = std::iter::successors(Some(seed), step).map(|state| state.to_be_bytes()[0]);
    let text = BASE64.encode(Vec::from_iter(bytes.take(60_000))) + &"x".repeat(720_000);
    config_map(&format!("heavy-{seed}"), json!({"text": text}))
}

#[test]
fn a_release_of_twenty_megabytes_installs_diffs_and_rolls_back() {
    let desk = Desk::new();
    let mut objects: Vec<Value> = (1..=25).map(heavy).collect();
    deploy(&desk, &objects, "");
    assert_no_diff(&desk);

    let dropped = objects.pop().unwrap();
    objects[0]["data"]["note"] = json!("new");
    stage(&desk, &objects);
    desk.run("pkg upgrade app ./app").has(&["1 to update, 1 to delete, 23 unchanged."]);
    desk.run("pkg rollback app").has(&["1 to create, 1 to update, 23 unchanged."]);
    assert!(desk.get("v1", "configmaps/heavy-25")["data"] == dropped["data"]);
    desk.run("pkg uninstall app");
    assert!(desk.names("v1", "secrets").is_empty());
}

/// Objects whose names do not compress, in a namespace that is never made, so that none is even checked.
const CROWD: &str = r#"
    {apiVersion: v1, kind: Namespace, metadata: {name: "{{ .Release.Namespace }}-new"}}
    {{- range until 6000 }}
    {{- $hash := sha256sum (print .) }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: n{{ $hash }}{{ sha256sum $hash }}{{ sha256sum (upper $hash) }}
      namespace: {{ $.Release.Namespace }}-new
    {{- end }}
"#;

#[test]
fn an_inventory_too_large_for_the_head_is_kept_beside_it() {
    let desk = Desk::new();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/kept.yaml", config_map("kept", json!({})));
    desk.write("app/templates/dropped.yaml", config_map("dropped", json!({})));
    desk.run("pkg install ./app");

    // The hook stops the run once the objects are on record.
    desk.write("app/templates/crowd.yaml", CROWD);
    desk.write("app/templates/stop.yaml", annotated(job("stop", "stop:crash"), "helm.sh/hook", "pre-upgrade"));
    desk.fails("pkg upgrade app ./app").has(&["pre-upgrade hook"]);
    let head = desk.get("v1", "secrets/pkg.release.app");
    assert!(head["data"]["data"].as_str().unwrap().len() < 10_000);

    for name in ["crowd", "stop", "dropped"] {
        std::fs::remove_file(desk.path(&format!("app/templates/{name}.yaml"))).unwrap();
    }
    desk.run("pkg upgrade app ./app --history-max 1");
    assert_eq!(desk.names("v1", "configmaps"), ["kept"]);
    // The head, the revision and its package.
    assert_eq!(desk.names("v1", "secrets").len(), 3);
}
