//! Releases with many workloads, or many bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{assert_no_diff, deploy, job, stage, with};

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
