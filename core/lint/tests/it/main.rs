//! Tests of `pkg-lint`, through its public API.

mod builtin;
mod custom;
mod relations;

use pkg_document::{Sources, yaml};
use pkg_lint::{Version, lint};
use pkg_resource::{Resource, flatten_lists};

/// Each finding as its rule, then as a user would read it.
fn findings_in(version: &str, text: &str) -> Vec<String> {
    let sources = Sources::new();
    let documents = flatten_lists(yaml::parse(&sources.add("all.yaml", text)).unwrap().documents);
    let objects: Vec<Resource> = documents.into_iter().map(|node| Resource::new(node).unwrap()).collect();
    let found = lint(&sources, &objects.iter().collect::<Vec<_>>(), &[], Version::parse(version).unwrap());
    found.iter().map(|finding| format!("{} {}", finding.rule.id(), finding.diagnostic.report(&sources))).collect()
}

fn findings(text: &str) -> Vec<String> {
    findings_in("1.34", text)
}

#[track_caller]
fn assert_clean(text: &str) {
    assert_eq!(findings(text), [""; 0], "in:\n{text}");
}

#[track_caller]
fn assert_one(found: &[String], words: &[&str]) {
    assert!(matches!(found, [one] if words.iter().all(|word| one.contains(word))), "not {words:?}: {found:#?}");
}

/// A Deployment with a line added to its container, which is line 12, and one to its Pod.
fn deployment(container: &str, pod: &str) -> String {
    format!(
        "apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      containers:
      - name: main
        image: web
        {container}
      {pod}
"
    )
}

fn object(api_version: &str, kind: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: it}}\n{rest}\n")
}
