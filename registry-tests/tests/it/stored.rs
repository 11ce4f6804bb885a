//! What an earlier `pkg` stored must open in this one. The files in `tests/stored` are never made anew: a new format
//! adds files of its own.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::desk::{Desk, config_map, project};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(project("registry-tests/tests/stored").join(name)).unwrap()
}

/// Puts a stored record and its objects into the namespace that they name, and checks what must hold of every record:
/// an unchanged upgrade makes no revision and runs no hook.
#[track_caller]
fn restore(record: &str, namespace: &str, revision: u32) -> Desk {
    let (desk, path) = (Desk::new(), format!("/api/v1/namespaces/{namespace}"));
    desk.api().apply(&path, "test", json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
    for secret in serde_json::from_slice::<Vec<Value>>(&stored(record)).unwrap() {
        desk.api().create(&format!("{path}/secrets"), secret);
    }
    desk.write("objects.yaml", desk.run(&format!("pkg get manifest app -n {namespace}")).stdout);
    desk.run("kubectl apply --server-side --field-manager pkg -f objects.yaml");
    let upgrade = desk.run(&format!("pkg upgrade app -n {namespace}"));
    upgrade.has(&[&format!("up to date (revision {revision})")]).lacks(&["hook", "Hook"]);
    desk
}

#[test]
fn a_record_of_format_1_opens_whole() {
    const NAMESPACE: &str = "stored-format-1";
    let desk = restore("record-1.json", NAMESPACE, 2);
    let path = |rest: &str| format!("/api/v1/namespaces/{NAMESPACE}/{rest}");
    let pkg = |command: &str| desk.run(&format!("pkg {command} -n {NAMESPACE}"));
    let data = || desk.api().get(&path("configmaps/settings")).unwrap()["data"].clone();

    pkg("history app").has(&["superseded", "deployed", "app 1.0.0"]);
    pkg("rollback app 1");
    assert_eq!(data(), json!({"word": "first", "file": "kept", "overlay": "kept"}));
    pkg("upgrade app --set word=third");
    assert_eq!(data(), json!({"word": "third", "file": "kept", "overlay": "kept"}));
    pkg("uninstall app");
    assert!(desk.api().list(&path("secrets")).is_empty());
}

#[test]
fn a_chart_in_a_record_of_format_1_keeps_its_generated_password() {
    const NAMESPACE: &str = "stored-chart-1";
    let desk = restore("chart-record-1.json", NAMESPACE, 1);
    let pkg = |command: &str| desk.run(&format!("pkg {command} -n {NAMESPACE}"));
    let path = |rest: &str| format!("/api/v1/namespaces/{NAMESPACE}/{rest}");
    let password = || desk.api().get(&path("secrets/login")).unwrap()["data"].clone();
    let first = password();

    pkg("upgrade app --set word=second").has(&["revision 2", "pre-upgrade hook"]);
    assert_eq!(password(), first);
}

#[test]
fn a_bundle_of_format_1_opens_and_is_built_again_with_its_digest() {
    let (desk, bundle) = (Desk::offline(), project("registry-tests/tests/stored/bundle-1.tgz"));
    assert_eq!(
        desk.run(&format!("pkg render '{}'", bundle.display())).documents()[0]["data"],
        json!({"word": "default"})
    );
    desk.run(&format!("pkg pull '{}'", bundle.display()));
    desk.run("pkg build app");
    assert_eq!(std::fs::read(desk.path("app-1.0.0.tgz")).unwrap(), std::fs::read(bundle).unwrap());
}

/// The fingerprint that a plan of format 1 has for the update of `data.word` from `first`, in the object with this UID.
fn fingerprint(uid: &str) -> String {
    let mut hasher = Sha256::new();
    for (tag, text) in [("a", "Update"), ("s", uid), ("p", "data.word"), ("s", "first")] {
        hasher.update([tag.as_bytes(), &(text.len() as u64).to_le_bytes(), text.as_bytes()].concat());
    }
    hasher.finalize()[..10].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_saved_plan_of_format_1_is_carried_out_on_the_release_that_it_was_made_for() {
    const NAMESPACE: &str = "stored-plan-1";
    let desk = restore("plan-record-1.json", NAMESPACE, 1);
    let get = |rest: &str| desk.api().get(&format!("/api/v1/namespaces/{NAMESPACE}/{rest}")).unwrap();
    let (upgrade, password) = (format!("pkg upgrade app --plan old.plan -n {NAMESPACE}"), get("secrets/login"));

    // No cluster can have the server's address and the object's UID again, so the plan gets those of this one.
    let mut plan: Value = serde_json::from_slice(&stored("plan-1.json")).unwrap();
    desk.run(&format!("pkg diff app --set word=second --save-plan new.plan -n {NAMESPACE}"));
    plan["server"] =
        serde_json::from_slice::<Value>(&std::fs::read(desk.path("new.plan")).unwrap()).unwrap()["server"].take();
    desk.write("old.plan", &plan);
    desk.fails(&upgrade).has(&["error: ConfigMap/settings changed in the cluster"]);
    let settings = &mut plan["fingerprints"]["ConfigMap/settings"];
    assert_eq!(*settings, fingerprint("37121681-9a25-4a8d-b3ee-66b28c07c4cd"));
    *settings = fingerprint(get("configmaps/settings")["metadata"]["uid"].as_str().unwrap()).into();
    desk.write("old.plan", &plan);

    desk.run(&upgrade).has(&["revision 2", "pre-upgrade hook"]);
    for name in ["settings", "added", "migrate"] {
        assert_eq!(get(&format!("configmaps/{name}"))["data"], json!({"word": "second"}));
    }
    assert_eq!(get("secrets/login"), password);
    desk.run(&format!("pkg upgrade app -n {NAMESPACE}")).has(&["up to date (revision 2)"]).lacks(&["hook"]);
}

#[test]
fn a_lock_of_format_1_pins_its_source_and_is_written_again_as_it_is() {
    let desk = Desk::new();
    desk.run(&format!("pkg push '{}'", project("registry-tests/tests/stored/chart-1.tgz").display()));
    desk.write(
        "site/package.yaml",
        "apiVersion: packaging.pkg/v1\nkind: Package\nname: site\nversion: 1.0.0\nsources: [lib@1]",
    );
    desk.run("pkg build ./site");
    assert_eq!(std::fs::read(desk.path("site/package.lock")).unwrap(), stored("package-1.lock"));

    desk.write("lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.1.0");
    desk.write("lib/templates/all.yaml", config_map("settings", json!({"word": "newer"})));
    desk.run("pkg push ./lib");
    assert_eq!(desk.run("pkg render ./site").documents()[0]["data"], json!({"word": "locked"}));
}
