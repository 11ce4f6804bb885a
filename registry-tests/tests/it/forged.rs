//! Whoever may write a namespace's Secrets may write its records.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map};
use crate::scene::{deploy, patch_as, stage};

const HEAD: &str = "secrets/pkg.release.app";

fn gzip(desk: &Desk, flags: &str, bytes: &[u8]) -> Vec<u8> {
    let path = desk.path("head.bin");
    fs::write(&path, bytes).unwrap();
    let output = Command::new("gzip").arg(flags).stdin(fs::File::open(path).unwrap()).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

#[test]
fn a_record_cannot_name_a_path_on_the_readers_disk() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("settings", json!({}))], "");
    let packed = BASE64.decode(desk.get("v1", HEAD)["data"]["data"].as_str().unwrap()).unwrap();
    let mut head: Value = serde_json::from_slice(&gzip(&desk, "-dc", &packed)).unwrap();
    head["revisions"][0].as_object_mut().unwrap().remove("bundle").unwrap();
    let packed = BASE64.encode(gzip(&desk, "-c", head.to_string().as_bytes()));
    patch_as(&desk, "tenant", "v1", HEAD, json!({"data": {"data": packed}}));

    stage(&desk, &[config_map("private", json!({}))]);
    for line in ["pkg diff app", "pkg upgrade app", "pkg explain app configmap/settings"] {
        desk.fails(line).has(&["has no copy of it"]).lacks(&["ConfigMap/private"]);
    }
    desk.run("pkg diff app ./app").has(&["ConfigMap/private"]);
}
