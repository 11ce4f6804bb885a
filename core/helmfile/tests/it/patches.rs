use pkg_document::{Node, yaml};
use pkg_helmfile::Patches;

use crate::{Tree, assert_says, node};

const OBJECTS: &str = "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: own}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: one}}";

fn apply(tree: &Tree) -> Vec<Node> {
    // Patches are stored, so they go through their stored form.
    let patches: Patches = Node::from_serde(&tree.content().patches).unwrap().to_serde().unwrap();
    let objects = yaml::parse(&tree.sources.add("chart.yaml", OBJECTS)).unwrap().documents;
    patches.apply(&tree.sources, objects, &mut Vec::new()).unwrap()
}

#[test]
fn the_namespace_comes_first_then_patches_then_transformers() {
    let tree = Tree::of_release(
        "forceNamespace: forced, values: [{word: three}], \
         jsonPatches: [{target: {kind: ConfigMap}, patch: [{op: add, path: /data/b, value: two}]}], \
         strategicMergePatches: [merge.yaml.gotmpl], \
         transformers: [{apiVersion: builtin, kind: PatchTransformer, metadata: {name: t}, path: t.yaml, target: {kind: ConfigMap}}]",
    )
    .with("merge.yaml.gotmpl", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: forced}, data: {c: {{ .Values.word }} }}")
    .with("t.yaml", "[{op: move, from: /data/c, path: /data/d}]");
    let objects = apply(&tree);
    assert_eq!(objects[0]["metadata"]["namespace"].text(), "own");
    assert_eq!(objects[1]["data"], node("{a: one, b: two, d: three}"));
    assert_eq!(tree.sources.locate(objects[1]["data"]["a"].origin).unwrap().to_string(), "chart.yaml:3");
}

#[test]
fn a_kustomization_takes_its_namespace_and_some_values() {
    let tree = Tree::new("releases: [{name: a, chart: ./k, namespace: shop, values: [{namePrefix: x-, replicas: 2}]}]")
        .with("k/kustomization.yaml", "");
    let objects = apply(&tree);
    assert_eq!(objects[0]["metadata"], node("{name: x-s, namespace: shop}"));
    assert_eq!(tree.sources.locate(objects[1]["data"]["a"].origin).unwrap().to_string(), "chart.yaml:3");
    assert!(tree.content().values.is_empty());
    assert_says(&tree.warnings(), &["`replicas` has no effect"]);
}

#[test]
fn patches_bring_the_charts_defaults_in_and_lose_set_string() {
    let tree = Tree::of_release("forceNamespace: x, setString: [{name: a, value: b}]").with("app/values.yaml", "a:");
    let chart = pkg_helmfile::load_chart(&tree.path("app"), &tree, &tree.sources).unwrap();
    assert_eq!(&*tree.content().patches.base_values(&chart).unwrap().text, "a:");
    assert_eq!(Patches::default().base_values(&chart), None);
    assert!(tree.content().settings.is_empty());
    assert_says(&tree.warnings(), &["`setString` has no effect"]);
}
