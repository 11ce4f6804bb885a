//! The cache keeps to its limit, evicts what was used longest ago, and can be shown and cleared.

use std::fs;

use pkg_bundle::Digest;
use serde_json::json;

use crate::desk::{Desk, config_map};

const CACHE: &str = ".home/XDG_CACHE_HOME/pkg";
const CONFIG: &str = ".home/XDG_CONFIG_HOME/pkg/config.yaml";

/// Pushes and then renders a package of 400 KB that do not compress. Returns its archive's place in the cache.
fn fetch(desk: &Desk, version: &str, seed: u64) -> String {
    desk.package("app", version, &[&config_map("settings", json!({}))]);
    let mut noise = vec![0; 400_000];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    fs::write(desk.path("app/noise.bin"), noise).unwrap();
    desk.run("pkg build app");
    let archive = format!("app-{version}.tgz");
    desk.run(&format!("pkg push {archive}"));
    desk.run(&format!("pkg render app@{version}"));
    format!("{CACHE}/blobs/{}", Digest::of(&fs::read(desk.path(&archive)).unwrap()).hex())
}

#[test]
fn it_keeps_to_its_limit_and_to_what_is_in_use() {
    let desk = Desk::new();
    desk.write(CONFIG, "cacheLimit: 1Mi");
    desk.write(&format!("{CACHE}/blobs/notes.txt"), "someone's own");
    let (first, second) = (fetch(&desk, "1.0.0", 1), fetch(&desk, "2.0.0", 2));
    desk.run("pkg render app@1.0.0");
    let third = fetch(&desk, "3.0.0", 3);
    assert_eq!([first, second, third].map(|blob| desk.path(&blob).exists()), [true, false, true]);
    let usage = desk.run("pkg cache -o json").json();
    assert!((800_000..=1 << 20).contains(&usage["bytes"].as_u64().unwrap()), "{usage}");
    desk.run("pkg cache").has(&["of at most 1.00 MiB", "blobs"]);

    assert_eq!(desk.run("pkg cache clear -o json").json()["freed"], usage["bytes"]);
    desk.run("pkg cache").has(&["holds 0 B"]);
    assert!(desk.path(&format!("{CACHE}/blobs/notes.txt")).exists());
    desk.run("pkg render app@2.0.0");

    desk.write(CONFIG, "cacheLimit: much");
    desk.fails("pkg cache").has(&["config.yaml:1", "500Mi"]);
}
