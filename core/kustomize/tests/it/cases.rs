//! Each `cases/NAME.txt` must build to what Kustomize itself wrote to `NAME.yaml`. `record.py` makes those files.

use std::fs;
use std::path::Path;

use pkg_document::yaml;

use crate::memory::{Memory, documents};

#[test]
fn builds_what_kustomize_builds() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt")).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let built = Memory::new(&fs::read_to_string(&case).unwrap()).build().documents;
        let expected = documents(&fs::read_to_string(case.with_extension("yaml")).unwrap());
        assert!(built == expected, "{} built:\n{}", case.display(), yaml::emit_all(&built));
    }
}

#[test]
fn changes_point_at_the_line_that_made_them() {
    let memory = Memory::new(
        "resources: [app.yaml]
replicas:
- {name: app, count: 2}
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: app}
    spec: {paused: true}
-- app.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec: {replicas: 1, paused: false}
",
    );
    let built = memory.build().documents;
    for (field, line) in [("replicas", "kustomization.yaml:3"), ("paused", "kustomization.yaml:9")] {
        let origin = built[0]["spec"][field].origin;
        assert_eq!(memory.sources.locate(origin).unwrap().to_string(), line);
        let previous = memory.sources.step(origin).unwrap().previous;
        assert_eq!(memory.sources.locate(previous).unwrap().to_string(), "app.yaml:4");
    }
}

#[test]
fn thousands_of_references_follow_their_objects() {
    let mut settings = "resources: [pods.yaml]\nnamePrefix: p-\npatches:\n".to_owned();
    let mut objects = String::new();
    for n in 0..2500 {
        settings += &format!(
            "- {{target: {{name: a{n}}}, patch: '{{kind: Pod, metadata: {{name: a}}, spec: {{priority: {n}}}}}'}}\n"
        );
        objects += &format!(
            "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: a{n}}}, spec: {{serviceAccountName: s{n}}}}}\n"
        );
        objects += &format!("---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: s{n}}}}}\n");
    }
    let built = Memory::new(&format!("{settings}-- pods.yaml\n{objects}")).build().documents;
    assert_eq!(built.len(), 5000);
    for pod in &built[2500..] {
        let n = pod["spec"]["priority"].as_i64().unwrap();
        assert_eq!(pod["metadata"]["name"].text(), format!("p-a{n}"));
        assert_eq!(pod["spec"]["serviceAccountName"].text(), format!("p-s{n}"));
    }
}
