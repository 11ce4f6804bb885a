//! `pkg lint`, and its agreement with the API server.

use serde_json::json;

use crate::desk::{Desk, project};

fn pod(more: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec:\n  containers:\n  - name: main\n    image: web\n    {more}\n"
    )
}

#[test]
fn lint_and_the_server_agree() {
    let desk = Desk::new();
    for (line, code) in [
        ("env: null", 0),
        ("resources: {limits: {cpu: 0.5}}", 0),
        ("livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: Cookie}]}}", 0),
        ("imagePullPolcy: Always", 1),
        ("env: [{name: PORT, value: 80}]", 1),
        ("ports: [{name: http}]", 1),
        ("livenessProbe: {periodSeconds: 3}", 1),
        ("volumeMounts: [{name: absent, mountPath: /x}]", 1),
    ] {
        desk.package("app", "1.0.0", &[&pod(line)]);
        desk.exits(code, "kubectl create --dry-run=server --validate=strict -f app/templates/all.yaml");
        desk.exits(code, "pkg lint app");
    }
}

#[test]
fn our_own_packages_have_no_errors() {
    let desk = Desk::offline();
    desk.run("pkg init fresh");
    desk.run("pkg lint --strict fresh");
    for (name, flags) in [("logging", ""), ("webapp", "--set database.password=correct-horse")] {
        desk.run(&format!("pkg lint {flags} '{}'", project(&format!("packages/{name}")).display()));
    }
}

#[test]
fn every_profile_is_checked_and_named() {
    let desk = Desk::offline();
    let template = format!("#@ load(\"@ytt:data\", \"data\")\n---\n{}", pod("tty: #@ data.values.tty"));
    desk.package("app", "1.0.0", &[&template]);
    desk.write("app/values.yaml", "tty: null");
    desk.write("app/profiles/dev/values.yaml", "tty: true");
    desk.write("app/profiles/prod/values.yaml", "tty: never");
    desk.run("pkg lint app --profile dev");
    desk.fails("pkg lint app").has(&["all.yaml:10", "a boolean", "profile prod"]).lacks(&["profile dev"]);

    let lint = desk.fails("pkg lint app -o json").json();
    assert_eq!(
        (&lint["findings"][0]["rule"], &lint["findings"][0]["profiles"]),
        (&json!("wrong-type"), &json!(["prod"]))
    );
    let sarif = desk.fails("pkg lint app -o sarif").json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "app/templates/all.yaml");
    assert_eq!(place["region"]["startLine"], 10);
    desk.fails("pkg render ./app -o sarif").has(&["lint"]);
}

#[test]
fn given_crds_are_used() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&"apiVersion: example.com/v1\nkind: Queue\nmetadata: {name: jobs}\nsise: 1\n"]);
    desk.write(
        "crds.yaml",
        "
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: queues.example.com}
        spec:
          group: example.com
          names: {kind: Queue}
          versions:
          - {name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}
        ",
    );
    desk.run("pkg lint app").has(&["no schema"]);
    desk.fails("pkg lint app --strict");
    desk.fails("pkg lint app --crds crds.yaml").has(&["did you mean `size`"]);
    desk.fails("pkg lint app --crds app/package.yaml").has(&["holds no CustomResourceDefinition"]);
}

#[test]
fn an_install_warns_of_an_absent_config_map_and_goes_on() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&pod("envFrom: [{configMapRef: {name: settings}}]")]);
    desk.run("pkg install ./app --yes --no-wait").has(&["warning", "ConfigMap `settings`", "all.yaml:8"]);
}

#[test]
fn the_example_workflow_passes_on_the_shipped_packages() {
    let (desk, sources) = (Desk::offline(), pkg_document::Sources::new());
    let source = sources.add("workflow".to_owned(), include_str!("../../../examples/ci/github-actions.yaml"));
    let workflow = pkg_document::yaml::parse_one(&source).unwrap();
    let entries = workflow["jobs"]["check"]["strategy"]["matrix"]["include"].items();
    assert!(!entries.is_empty());
    for entry in entries {
        let package = format!("'{}/../packages/{}'", env!("CARGO_MANIFEST_DIR"), entry["package"].text());
        desk.run(&format!("pkg fmt --check {package}"));
        desk.run(&format!("pkg lint {package} {} --kube-version 1.34", entry["flags"].text()));
    }
}
