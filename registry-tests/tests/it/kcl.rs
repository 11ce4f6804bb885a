//! KCL modules, with their makers' evaluator.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::desk::{Desk, project};

const SETTINGS: &str = r#"
    apiVersion = "v1"
    kind = "ConfigMap"
    metadata = {name = option("pkg.release").name}
    data = {env = option("env", default="dev")}
"#;

/// Leaves on the desk's `PATH` only a Python with `kcl-lib`, which is installed under `target/tools` if it is absent.
pub(crate) fn with_evaluator(mut desk: Desk) -> Desk {
    let tools = project("target/tools");
    fs::create_dir_all(&tools).unwrap();
    let lock = File::create(tools.join("kcl-lib.lock")).unwrap();
    lock.lock().unwrap();
    let prefix = tools.join("kcl-lib");
    if !prefix.join("installed").exists() {
        let run = |command: &mut Command| assert!(command.status().unwrap().success(), "{command:?} failed");
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&prefix));
        run(Command::new(prefix.join("bin/python3")).args(["-m", "pip", "install", "--quiet", "kcl-lib==0.13.2"]));
        File::create(prefix.join("installed")).unwrap();
    }
    desk.set_variable("PATH", fs::canonicalize(prefix.join("bin")).unwrap().display());
    desk
}

/// A desk whose only program is a `kcl` that runs this shell script.
fn with_program(script: &str) -> Desk {
    let mut desk = Desk::offline();
    desk.write("bin/kcl", format!("#!/bin/sh\n{script}"));
    fs::set_permissions(desk.path("bin/kcl"), Permissions::from_mode(0o755)).unwrap();
    desk.set_variable("PATH", desk.path("bin").display());
    desk.write("app/main.k", SETTINGS);
    desk
}

#[test]
fn values_arrive_as_options_with_their_types() {
    let desk = with_evaluator(Desk::offline());
    let options = r#"spec = {a = option("a"), b = option("b"), c = option("c")}"#;
    desk.write("app/main.k", format!("apiVersion = \"x/v1\"\nkind = \"X\"\nmetadata = {{name = \"x\"}}\n{options}"));
    desk.write("app/kcl.yaml", "kcl_options: [{key: a, value: own}, {key: b, value: own}]");
    desk.write("mine.yaml", "b: {tag: '1.20', answer: 'no'}");
    let documents = desk.run("pkg render ./app -f mine.yaml -D 'c=[1, true]'").documents();
    assert_eq!(documents[0]["spec"], json!({"a": "own", "b": {"tag": "1.20", "answer": "no"}, "c": [1, true]}));
}

#[test]
fn the_result_may_be_items_or_a_stream() {
    let desk = with_evaluator(Desk::offline());
    let list = r#"[{apiVersion = "v1", kind = "ConfigMap", metadata.name = it} for it in ["a", "b"]]"#;
    for program in [format!("size = 2\nitems = {list}"), format!("import manifests\nmanifests.yaml_stream({list})")] {
        desk.write("app/main.k", program);
        let documents = desk.run("pkg render ./app").documents();
        assert_eq!(documents.iter().map(|it| &it["metadata"]["name"]).collect::<Vec<_>>(), ["a", "b"]);
    }
    desk.write("app/main.k", format!("objects = {list}"));
    desk.fails("pkg render ./app").has(&["objects", "`items`"]);
}

#[test]
fn errors_keep_their_positions_and_quote_no_value() {
    let desk = with_evaluator(Desk::offline());
    desk.write("app/main.k", "a = 1\nb = (1 +");
    desk.fails("pkg render ./app").has(&["app/main.k:2", "expected one of"]).lacks(&["pkg-kcl-"]);
    desk.write("app/main.k", "a = 1\n\nport = option(\"port\", type=\"int\")");
    desk.fails("pkg render ./app -D port=a-password").has(&["app/main.k:3", "cannot use"]).lacks(&["a-password"]);
}

#[test]
fn a_package_from_a_registry_must_be_allowed() {
    let desk = with_evaluator(Desk::offline());
    desk.write("app/main.k", SETTINGS);
    desk.run("pkg render ./app");
    desk.run("pkg push ./app --package-name app --version 1.0.0");
    desk.fails("pkg render app@1").has(&["--allow-kcl"]);
    assert_eq!(desk.run("pkg render app@1 --allow-kcl").documents()[0]["data"]["env"], "dev");

    let manifest = "apiVersion: packaging.pkg/v1\nkind: Package\nname: outer\nversion: 1.0.0";
    desk.write("outer/package.yaml", format!("{manifest}\nsources: [app@1]"));
    desk.fails("pkg render ./outer").has(&["--allow-kcl"]);
    desk.run("pkg render ./outer --allow-kcl");
}

#[test]
fn a_release_remembers_its_options_and_runs_unasked_only_where_it_came_from() {
    let mut desk = with_evaluator(Desk::new());
    desk.write("app/main.k", SETTINGS);
    desk.run("pkg install ./app -D env=prod");
    desk.run("pkg upgrade app");
    assert_eq!(desk.get("v1", "configmaps/app")["data"]["env"], "prod");
    desk.set_variable("XDG_CACHE_HOME", desk.path("another-machine").display());
    desk.fails("pkg upgrade app").has(&["--allow-kcl"]);
    desk.run("pkg upgrade app --unset env --allow-kcl");
    assert_eq!(desk.get("v1", "configmaps/app")["data"]["env"], "dev");
}

#[test]
fn the_program_gets_no_value_on_its_command_line() {
    let desk =
        with_program(r#"echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {line: $*}}" > "$5""#);
    desk.run("pkg render ./app -D env=a-password").has(&["run --setting kcl.yaml"]).lacks(&["a-password"]);
}

#[test]
fn an_evaluator_that_hangs_or_is_absent_is_reported() {
    let desk = with_program("exec /bin/sleep 600");
    desk.fails("pkg render ./app --kcl-timeout 100ms").has(&["past the limit", "--kcl-timeout"]);
    fs::remove_file(desk.path("bin/kcl")).unwrap();
    desk.fails("pkg render ./app").has(&["`kcl` program", "pip install kcl-lib"]);
}
