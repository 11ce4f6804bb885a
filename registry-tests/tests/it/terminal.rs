//! Runs on a terminal, which `script` provides.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::desk::{Desk, PKG, config_map};

/// Calls `meanwhile` once the question is asked, and then answers. Returns whether the run succeeded, and its output.
fn answering(desk: &Desk, arguments: &str, meanwhile: impl FnOnce(), answer: &str) -> (bool, String) {
    let pkg = desk.command("pkg");
    let mut script = Command::new("script");
    script.args(["-qec", &format!("'{PKG}' {arguments}"), "/dev/null"]).current_dir(desk.path(""));
    script.envs(pkg.get_envs().filter_map(|(key, value)| Some((key, value?))));
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (mut shown, mut byte) = (Vec::new(), [0]);
    while !shown.ends_with(b"[y/N] ") {
        screen.read_exact(&mut byte).unwrap_or_else(|_| panic!("no question in {}", String::from_utf8_lossy(&shown)));
        shown.extend(byte);
    }
    meanwhile();
    writeln!(keys, "{answer}").unwrap();
    screen.read_to_end(&mut shown).unwrap();
    (child.wait().unwrap().success(), String::from_utf8_lossy(&shown).into_owned())
}

#[test]
fn a_change_is_made_only_if_it_is_confirmed_and_still_what_was_shown() {
    let desk = Desk::new();
    let word = || desk.get("v1", "configmaps/settings")["data"]["word"].clone();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"word": "old"}))]);
    desk.run("pkg install ./app");
    desk.package("app", "1.1.0", &[&config_map("settings", json!({"word": "new"}))]);

    assert!(!answering(&desk, "upgrade app ./app", || {}, "").0);
    assert_eq!(word(), "old");

    let edit = || {
        _ = desk.api().patch(&desk.namespace().path("v1", "configmaps/settings"), json!({"data": {"word": "theirs"}}))
    };
    let (succeeded, shown) = answering(&desk, "upgrade app ./app", edit, "y");
    assert!(!succeeded && shown.contains("ConfigMap/settings changed in the cluster"), "{shown}");
    assert_eq!(word(), "theirs");

    assert!(answering(&desk, "upgrade app ./app", || {}, "y").0);
    assert_eq!(word(), "new");
}

#[test]
fn a_confirmed_install_may_bring_its_own_namespace() {
    let desk = Desk::new();
    let name = format!("{}-own", desk.namespace().name());
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    desk.package("app", "1.0.0", &[&namespace, &config_map("settings", json!({}))]);
    let (succeeded, shown) = answering(&desk, &format!("install ./app -n {name}"), || {}, "yes");
    assert!(succeeded, "{shown}");
    desk.run(&format!("pkg diff app -n {name} --detailed-exitcode"));
}
