//! What the commands print, whole. After a change that is meant, run these with `INSTA_UPDATE=always` and review the diff.

use pkg_registry_tests::Sandbox;
use regex::Regex;
use serde_json::json;

use crate::desk::{Desk, config_map, finish};

/// What differs from run to run, and what stands in for it.
const FILTERS: [(&str, &str); 6] = [
    // Whether an object is waited for, and in which states it is seen, depends on how fast the cluster is.
    (r"(?m)^(waiting for|done with) .*\n", ""),
    (r"(?m)^.* is not ready\n(  .*\n)+", ""),
    (r"sha256:[0-9a-f]{64}", "sha256:[digest]"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(\.\d+)?(Z| UTC)?", "[time]"),
    (r"\b(web|migrate)(-[a-z0-9]{6,10})?-[b-z2-9]{5}\b", "[pod]"),
    (r"(?m) +$", ""),
];

/// The output and exit status of each command in turn, as a terminal would show them.
fn transcript(desk: &Desk, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        let said = finish(desk.start(line));
        text += &format!("$ {line}\n{}", said.stdout);
        if !filtered(desk, &said.stderr).is_empty() {
            text += &format!("--- stderr\n{}", said.stderr);
        }
        text += &format!("--- exit {}\n\n", said.code.unwrap());
    }
    filtered(desk, &text)
}

fn filtered(desk: &Desk, text: &str) -> String {
    let text = text
        .replace(&Sandbox::shared().registry().to_string(), "[registry]")
        .replace(desk.namespace().name(), "the-namespace")
        .replace(&*desk.path("").to_string_lossy(), "[directory]/");
    FILTERS.iter().fold(text, |text, (pattern, with)| Regex::new(pattern).unwrap().replace_all(&text, *with).into())
}

const OBJECTS: &str = r#"
    apiVersion: v1
    kind: Secret
    metadata:
      name: login
    stringData:
      password: {{ .Values.password }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: settings
    data:
      level: {{ .Values.level }}
      url: db://app:{{ .Values.password }}@db
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      replicas: {{ .Values.replicas }}
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - name: app
            image: web:{{ .Chart.Version }}
"#;

const HOOK: &str = r#"
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: migrate
      annotations: {helm.sh/hook: pre-upgrade}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: migrate
            image: migrate:{{ .Chart.Version }}
"#;

const OVERLAY: &str = "
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      template:
        spec:
          containers:
          - name: app
            env:
            - {name: REGION, value: north}
";

/// Writes the chart `./app`, and the user's files for it.
fn chart(desk: &Desk, version: &str) {
    desk.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}"));
    desk.write("app/values.yaml", "level: info\nreplicas: 1\npassword: change-me-first");
    desk.write("app/templates/all.yaml", OBJECTS);
    desk.write("app/templates/hook.yaml", HOOK);
    desk.write("app/templates/NOTES.txt", "The level is {{ .Values.level }}.");
    desk.write("mine.yaml", "level: debug\npassword: correct-horse");
    desk.write("region.yaml", OVERLAY);
}

/// A desk with version 1.0.0 installed, and version 1.1.0 pushed.
fn installed() -> Desk {
    let desk = Desk::new();
    chart(&desk, "1.0.0");
    desk.run("pkg push ./app");
    desk.run("pkg install app@1 -f mine.yaml");
    chart(&desk, "1.1.0");
    desk.run("pkg push ./app");
    desk
}

#[test]
fn publishing_and_installing() {
    let desk = Desk::new();
    chart(&desk, "1.0.0");
    let lines = [
        "pkg lint ./app",
        "pkg render ./app -f mine.yaml",
        "pkg push ./app",
        "pkg diff app app@1 -f mine.yaml",
        "pkg install app@1 -f mine.yaml",
        "pkg upgrade app",
    ];
    insta::assert_snapshot!(transcript(&desk, &lines));
}

#[test]
fn a_diff_in_each_format() {
    let lines = [
        "pkg diff app --overlay region.yaml --set level=warn --detailed-exitcode",
        "pkg diff app --overlay region.yaml --set level=warn -o markdown",
        "pkg diff app --overlay region.yaml --set level=warn -o json",
    ];
    insta::assert_snapshot!(transcript(&installed(), &lines));
}

#[test]
fn upgrading_and_inspecting() {
    let lines = [
        "pkg upgrade app --overlay region.yaml",
        "pkg status app",
        "pkg list",
        "pkg history app",
        "pkg history app -o json",
        "pkg get values app",
        "pkg get request app",
        "pkg get notes app",
        "pkg get manifest app",
        "pkg explain app deployment/web",
        "pkg explain app configmap/settings data.level",
    ];
    insta::assert_snapshot!(transcript(&installed(), &lines));
}

#[test]
fn rolling_back_and_uninstalling() {
    let desk = installed();
    desk.run("pkg upgrade app --overlay region.yaml");
    let lines = ["pkg rollback app", "pkg history app", "pkg uninstall app", "pkg list", "pkg status app"];
    insta::assert_snapshot!(transcript(&desk, &lines));
}

#[test]
fn typical_errors() {
    let desk = installed();
    desk.run("pkg init web");
    desk.write("typo.yaml", "replcas: 2");
    desk.write("wrong.yaml", "replicas: many");
    let release = "apiVersion: packaging.pkg/v1\nkind: Release\nmetadata:\n  name: app\nspec:\n";
    desk.write("misspelt.yaml", format!("{release}  package: app@1\n  valeus: {{level: warn}}"));
    desk.write("empty.yaml", format!("{release}  values: {{level: warn}}"));
    desk.package("twin", "1.0.0", &[&config_map("settings", json!({}))]);
    desk.package("late", "1.0.0", &[&config_map("by-hand", json!({}))]);
    desk.run("kubectl create configmap by-hand");
    let lines = [
        "pkg render ./web -f typo.yaml",
        "pkg render ./web -f wrong.yaml",
        "pkg upgrade app -f wrong.yaml",
        "pkg apply -f misspelt.yaml",
        "pkg apply -f empty.yaml",
        "pkg install ./twin",
        "pkg install ./late",
        "pkg install ./late -o json",
        "pkg install app@1",
        "pkg upgrade app@2",
        "pkg rollback app 7",
    ];
    insta::assert_snapshot!(transcript(&desk, &lines));
}
