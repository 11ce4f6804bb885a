//! Many releases under one plan.

pub(crate) mod encrypted;
mod helmfiles;
mod membership;
mod moves;
mod order;
mod reading;

use serde_json::{Value, json};

use crate::desk::{Desk, Said, config_map};

/// A document for the package `./NAME`, unless `spec` names another.
pub(crate) fn release(name: &str, mut spec: Value) -> Value {
    spec.as_object_mut().unwrap().entry("package").or_insert(format!("./{name}").into());
    json!({"apiVersion": "packaging.pkg/v1", "kind": "Release", "metadata": {"name": name}, "spec": spec})
}

pub(crate) fn after(name: &str, dependency: &str) -> Value {
    release(name, json!({"dependsOn": [{"name": dependency}]}))
}

/// Writes `all.yaml`.
pub(crate) fn stack(desk: &Desk, documents: &[Value]) {
    desk.write("all.yaml", documents.iter().map(|it| format!("---\n{it}\n")).collect::<String>());
}

/// Packages that each have one ConfigMap of their own name. Returns a document for each.
fn simple<const N: usize>(desk: &Desk, names: [&str; N]) -> [Value; N] {
    names.map(|name| {
        desk.package(name, "1.0.0", &[&config_map(name, json!({"word": "one"}))]);
        release(name, json!({}))
    })
}

/// A chart in `./NAME`, with one template.
fn chart(desk: &Desk, name: &str, template: &str) {
    desk.write(
        &format!("{name}/Chart.yaml"),
        format!("{{apiVersion: v2, name: {}, version: 1.0.0}}", name.rsplit('/').next().unwrap()),
    );
    desk.write(&format!("{name}/templates/all.yaml"), template);
}

/// A template for a ConfigMap that is named after its release, and holds the value `word`.
const ECHO: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {word: '{{ .Values.word }}'}}";

/// A claim of the default class.
fn data() -> Value {
    let mut data = crate::scene::claim("data", "");
    data["spec"].as_object_mut().unwrap().remove("storageClassName");
    data
}

fn word(desk: &Desk, name: &str) -> Value {
    desk.get("v1", &format!("configmaps/{name}"))["data"]["word"].clone()
}

fn maps(desk: &Desk) -> Vec<String> {
    desk.names("v1", "configmaps")
}

/// Each release of a run with `-o json`, as `NAME RESULT`.
fn results(said: &Said) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}", it["name"], it["result"]).replace('"', "");
    said.json()["releases"].as_array().unwrap().iter().map(describe).collect()
}
