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
