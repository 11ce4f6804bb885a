//! A whole repository, followed without a cluster and compared with a commit.

mod argo;
mod diffs;
mod flux;
mod reach;
mod stacks;
mod strangers;

use std::process::Command;

use serde_json::{Value, json};

use crate::desk::{Desk, Said};

fn git(desk: &Desk, arguments: &str) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
    assert!(
        command.args(arguments.split(' ')).current_dir(desk.path("")).output().unwrap().status.success(),
        "{arguments}"
    );
}

fn commit(desk: &Desk) {
    desk.write(".gitignore", ".home\nage.key");
    ["init", "add --all", "commit --allow-empty -m change"].iter().for_each(|line| git(desk, line));
}

fn edit(desk: &Desk, file: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(desk.path(file)).unwrap();
    assert!(text.contains(old), "{text}");
    desk.write(file, text.replace(old, new));
}

/// The chart `./chart`: a Deployment whose image has the value `tag`, and a ConfigMap if `extra` is set.
fn chart(desk: &Desk) {
    desk.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    desk.write("chart/values.yaml", "tag: default\nextra: false");
    desk.write(
        "chart/templates/all.yaml",
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: {{ .Release.Name }}, annotations: {salt: {{ randAlpha 8 }}}}
        spec:
          selector: {matchLabels: {app: {{ .Release.Name }}}}
          template:
            metadata: {labels: {app: {{ .Release.Name }}}}
            spec:
              containers:
              - name: app
                image: web:{{ .Values.tag }}
        {{- if .Values.extra }}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
        {{- end }}",
    );
}

/// Each change of a comparison with `-o json`, as its object, its release, and its new values and causes.
fn changes(said: &Said) -> Vec<Value> {
    let describe = |it: &Value| {
        let fields: Vec<Value> =
            it["fields"].as_array().unwrap().iter().map(|it| json!([it["after"], it["causes"]])).collect();
        let name = format!("{} {}/{}", it["change"], it["kind"], it["name"]).replace('"', "");
        json!([name, it["release"], if fields.is_empty() { it["causes"].clone() } else { fields.into() }])
    };
    said.json()["objects"].as_array().unwrap().iter().map(describe).collect()
}
