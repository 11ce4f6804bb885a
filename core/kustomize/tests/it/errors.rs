//! What must be refused, and what the error says.

use crate::memory::Memory;

const POD: &str = "\n-- pod.yaml\n{apiVersion: v1, kind: Pod, metadata: {name: shop}, spec: {priority: 1}}\n";

#[test]
fn bad_input_is_refused_with_its_place() {
    for (archive, expected) in [
        ("namePrefixx: a", "did you mean `namePrefix`"),
        ("images: [{name: a, newTag: 1}]", "quote the value"),
        ("kind: Kustomization", "is empty"),
        ("resources: [absent.yaml]", "`absent.yaml` does not exist"),
        ("resources: [/pod.yaml]", "is absolute"),
        ("resources: [../pod.yaml]\n-- ../pod.yaml\n{}", "not in or below"),
        ("configMapGenerator: [{name: a, files: [../key]}]\n-- ../key\nx", "not in or below"),
        ("resources: [a]\n-- a/kustomization.yaml\nresources: [..]", "makes a cycle"),
        ("resources: [..]", "makes a cycle"),
        ("resources: [pod.yaml, pod.yaml]", "Pod/shop is defined twice"),
        ("components: [a]\n-- a/kustomization.yaml\nnamespace: a", "is not of `kind: Component`"),
        ("configMapGenerator: [{name: a, behavior: merge}]", "no ConfigMap/a to merge"),
        ("resources: [pod.yaml]\nreplicas: [{name: shop, count: 1}]", "no object with replicas"),
        ("resources: [pod.yaml]\npatches: [{patch: '{apiVersion: v1, kind: Pod, metadata: {name: shp}}'}]", "`shop`"),
        ("resources: [pod.yaml]\npatches: [{target: {}, patch: '- {op: remove, path: /a/b}'}]", "does not exist"),
        ("resources: [pod.yaml]\npatches: [{target: {labelSelector: 'a b'}, patch: '[]'}]", "not a valid term"),
        ("replacements: [{source: {kind: Secret}, targets: [{select: {}}]}]", "Secret/* matches no object"),
        ("vars: [{name: A, objref: {kind: Pod, name: shop}}]", "matches no object"),
        ("transformers: ['{apiVersion: example.com/v1, kind: Sops, metadata: {name: a}}']", "Sops/a"),
    ] {
        let error = Memory::new(&format!("{archive}{POD}")).error();
        assert!(error.contains(expected) && error.contains(".yaml:"), "{archive}\n{error}");
    }
}

#[test]
fn errors_do_not_show_secrets() {
    for settings in ["{name: a, literals: [hunter2]}", "{name: a, literals: [k=hunter2], tpye: x}"] {
        let error = Memory::new(&format!("secretGenerator: [{settings}]")).error();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn bases_that_multiply_meet_a_limit() {
    let mut archive = "resources: [d0]\n".to_owned();
    for level in 0..30 {
        archive += &format!("-- d{level}/kustomization.yaml\nresources: [../d{0}, ../d{0}]\n", level + 1);
    }
    archive += "-- d30/kustomization.yaml\nresources: []\n";
    assert!(Memory::new(&archive).error().contains("limit of 10000 kustomizations"));
}

#[test]
fn copies_that_multiply_meet_a_limit() {
    let mut archive = "resources: [pod.yaml]\nreplacements:\n".to_owned();
    for n in 0..60 {
        let target = format!("{{select: {{}}, fieldPaths: [spec.k{n}], options: {{create: true}}}}");
        archive += &format!("- {{source: {{fieldPath: spec}}, targets: [{target}]}}\n");
    }
    assert!(Memory::new(&format!("{archive}{POD}")).error().contains("bytes read and copied"));
}
