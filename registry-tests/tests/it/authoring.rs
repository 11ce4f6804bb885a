//! `pkg fmt`, `pkg schema` and `pkg man`.

use std::fs;

use serde_json::{Value, json};

use crate::desk::{Desk, project};

fn read(desk: &Desk, name: &str) -> String {
    fs::read_to_string(desk.path(name)).unwrap()
}

#[test]
fn fmt_changes_the_layout_and_not_the_objects() {
    let desk = Desk::offline();
    desk.run("pkg init app");
    desk.run("pkg fmt --check app");
    let (tidy, rendered) = (read(&desk, "app/templates/app.yaml"), desk.run("pkg render ./app").stdout);
    let untidy = tidy.replace("\n  ", "\n     ");
    fs::write(desk.path("app/templates/app.yaml"), &untidy).unwrap();
    assert_eq!(desk.run("pkg render ./app").stdout, rendered);

    desk.fails("pkg fmt --check app").has(&["app/templates/app.yaml"]);
    assert_eq!(read(&desk, "app/templates/app.yaml"), untidy);
    desk.run("pkg fmt app");
    assert_eq!(read(&desk, "app/templates/app.yaml"), tidy);
}

#[test]
fn fmt_leaves_helm_templates_alone_and_writes_nothing_beside_a_broken_file() {
    let desk = Desk::offline();
    for (name, text) in [("Chart.yaml", "name:   c\n"), ("templates/a.yaml", "{{- if .x }}\na:   1\n"), ("b.yml", "[")]
    {
        desk.write(&format!("chart/{name}"), text);
    }
    desk.fails("pkg fmt chart").has(&["b.yml", "invalid YAML"]).lacks(&["a.yaml"]);
    assert!(read(&desk, "chart/Chart.yaml").contains("name:   c"));
    desk.run("pkg fmt chart/Chart.yaml chart/templates/a.yaml").has(&["Chart.yaml"]).lacks(&["a.yaml"]);
}

#[test]
fn an_inferred_schema_describes_the_values_and_is_enforced_once_saved() {
    let desk = Desk::offline();
    desk.run("pkg init app");
    assert_eq!(desk.run("pkg schema ./app").json()["additionalProperties"], false);
    fs::remove_file(desk.path("app/values.schema.json")).unwrap();

    let said = desk.run("pkg schema ./app");
    let values = &said.json()["properties"];
    assert_eq!(values["replicas"], json!({"type": "integer", "description": "How many Pods to run.", "default": 1}));
    assert_eq!(values["image"]["properties"]["tag"]["type"], "string");
    desk.write("app/values.schema.json", &said.stdout);
    desk.run("pkg render ./app");
    desk.fails("pkg render ./app --set replicas=many").has(&["replicas"]);
}

#[test]
fn the_manifest_schema_has_the_keys_that_pkg_reads() {
    let desk = Desk::offline();
    desk.run("pkg init app");
    let schema = desk.run("pkg schema --manifest").json();
    assert_eq!(serde_json::from_str::<Value>(&read(&desk, "app/.package.schema.json")).unwrap(), schema);
    assert!(read(&desk, "app/package.yaml").contains("$schema=.package.schema.json"));

    desk.write("app/package.yaml", read(&desk, "app/package.yaml") + "stray: 1\n");
    let said = desk.fails("pkg render ./app").all();
    let listed = said.split("the keys are: ").nth(1).and_then(|rest| rest.lines().next()).unwrap();
    let described: Vec<&str> = schema["properties"].as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(listed, described.join(", "));
}

#[test]
fn our_own_packages_are_formatted() {
    Desk::offline().run(&format!("pkg fmt --check '{}'", project("packages").display()));
}

#[test]
fn each_command_has_a_manual_page() {
    let desk = Desk::offline();
    desk.run("pkg man pages");
    assert!(read(&desk, "pages/pkg.1").contains("lint"));
    assert!(read(&desk, "pages/pkg-lint.1").contains("crds"));
}

#[test]
fn show_draws_sources_and_dependencies() {
    let desk = Desk::offline();
    desk.write(
        "app/package.yaml",
        "apiVersion: packaging.pkg/v1\nkind: Package\nname: app\nversion: 1.0.0\nsources: [web, extra]",
    );
    desk.write("app/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 2.0.0");
    desk.write("app/web/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 3.0.0");
    desk.write("app/extra/_ytt_lib/helpers/labels.star", "labels = {}");
    let drawn = "Made of:     ├─ web 2.0.0 (helm)
             │  └─ db 3.0.0 (helm)
             └─ extra (ytt)
                └─ _ytt_lib/helpers (ytt)";
    desk.run("pkg show ./app").has(&[drawn]);
}

#[test]
fn the_shell_is_offered_releases_and_packages() {
    let desk = Desk::new();
    desk.run("pkg init shop");
    desk.run("pkg push shop ./registry");
    desk.run("pkg install shed ./shop --no-wait");
    let offered = |line: &str| {
        let script = format!(
            r#"eval "$(pkg completions bash)"; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            $(complete -p pkg | sed 's/.*-F \([^ ]*\).*/\1/') pkg "${{COMP_WORDS[COMP_CWORD]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let pkg = desk.command("pkg");
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", &script])
            .current_dir(desk.path(""))
            .envs(pkg.get_envs().filter_map(|(key, value)| Some((key, value?))));
        let path = format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap());
        String::from_utf8(bash.env("PATH", path).output().unwrap().stdout).unwrap().trim().to_owned()
    };
    std::fs::create_dir(desk.path("bin")).unwrap();
    std::os::unix::fs::symlink(crate::desk::PKG, desk.path("bin/pkg")).unwrap();
    assert_eq!(offered("pkg upgrade sh"), "shed");
    assert_eq!(offered("pkg status -n default sh"), "");
    assert_eq!(offered("pkg install --registry ./registry sh"), "shop");
    assert_eq!(offered("pkg roll"), "rollback");
}
