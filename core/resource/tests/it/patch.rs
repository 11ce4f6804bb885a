//! Strategic merge, JSON Patch, and the schemas that they rest on.

use std::collections::BTreeMap;

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_resource::{JsonPatchRules, Schemas, is_cluster_scoped, json_patch, strategic_merge};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(text: &str) -> Node {
    yaml::parse_one(&Sources::new().add("test.yaml", text)).unwrap()
}

fn merge_with(schemas: &Schemas, object: &str, patch: &str) -> Result<(Node, Vec<Diagnostic>), Diagnostic> {
    let sources = Sources::new();
    let mut object = yaml::parse_one(&sources.add("object.yaml", object))?;
    let patch = yaml::parse_one(&sources.add("patch.yaml", patch))?;
    let warnings = strategic_merge(&sources, schemas, &mut object, &patch)?;
    Ok((object, warnings))
}

/// Merges one Pod spec into another.
fn merge_spec(kind: &str, spec: &str, patch: &str) -> Result<(Node, Vec<Diagnostic>), Diagnostic> {
    let object = format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: p}}, spec: {spec}}}");
    let (merged, warnings) = merge_with(&Schemas::new(), &object, &format!("spec: {patch}"))?;
    Ok((merged["spec"].clone(), warnings))
}

fn patched(object: &str, operations: &str, rules: JsonPatchRules) -> Result<Node, Diagnostic> {
    let mut object = read(object);
    json_patch(&Sources::new(), &mut object, &read(operations), rules).map(|()| object)
}

const SPEC: &str = "{containers: [{name: a, image: i, args: [x], ports: [{containerPort: 80}]}, {name: b, image: j}]}";

#[test]
fn scopes_are_known_for_built_in_kinds() {
    assert_eq!(is_cluster_scoped("", "Namespace"), Some(true));
    assert_eq!(is_cluster_scoped("storage.k8s.io", "StorageClass"), Some(true));
    assert_eq!(is_cluster_scoped("apps", "Deployment"), Some(false));
    assert_eq!(is_cluster_scoped("example.com", "Deployment"), None);
}

#[test]
fn a_container_is_added_quietly_only_if_it_is_marked() {
    for (item, warned) in [("image: k", 1), ("image: i, args: [z]", 1), ("image: i, $patch: add", 0)] {
        let (merged, warnings) = merge_spec("Pod", SPEC, &format!("{{containers: [{{name: c, {item}}}]}}")).unwrap();
        assert_eq!((merged["containers"].items().len(), warnings.len()), (3, warned), "{item}");
    }
}

#[test]
fn containers_merge_in_a_pod_and_in_what_looks_like_one() {
    let patch = "{containers: [{name: b, $patch: delete}, {name: a, args: [z], ports: \
                 [{containerPort: 80, protocol: UDP}, {containerPort: 80, protocol: TCP, name: web}]}]}";
    let expected = "{containers: [{name: a, image: i, args: [z], ports: \
                    [{containerPort: 80, protocol: TCP, name: web}, {containerPort: 80, protocol: UDP}]}]}";
    for kind in ["Pod", "Unheard"] {
        let (merged, warnings) = merge_spec(kind, SPEC, patch).unwrap();
        assert_eq!((merged, warnings.len()), (read(expected), 0));
    }
}

#[test]
fn slips_are_errors() {
    for (patch, word) in [
        ("{containers: [{name: c, args: [z]}]}", "name=c"),
        ("{containers: [{name: c, image: 'mirror.example:5000/team/i:2'}]}", "name=c"),
        ("{containers: [{name: c, $patch: delete}]}", "name=c"),
        ("{containers: [{image: k}]}", "needs its key"),
        ("{containers: [{name: a}, {name: a}]}", "twice"),
        ("{containers: [{name: a, $patch: add}]}", "already"),
        ("{$patch: remove}", "must be"),
        ("{$retainKeys: [containers]}", "not supported"),
    ] {
        let error = merge_spec("Pod", SPEC, patch).unwrap_err();
        assert!(error.message().contains(word), "{patch}: {error}");
    }
}

#[test]
fn a_list_with_no_key_is_replaced_with_a_warning_unless_that_is_asked_for() {
    for (list, count) in [("[{id: 2}]", 1), ("[{$patch: replace}, {id: 2}]", 0)] {
        let (merged, warnings) = merge_spec("Unheard", "{rules: [{id: 1}]}", &format!("{{rules: {list}}}")).unwrap();
        assert_eq!((merged, warnings.len()), (read("{rules: [{id: 2}]}"), count));
    }
}

#[test]
fn a_crd_gives_keys_and_scope() {
    let crd = read(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: x.io, scope: Cluster, \
         names: {kind: W}, versions: [{name: v1, schema: {openAPIV3Schema: {properties: \
         {rules: {x-kubernetes-list-map-keys: [id]}}}}}]}}",
    );
    let mut schemas = Schemas::new();
    schemas.add_crds([&crd]);
    let object = "{apiVersion: x.io/v1, kind: W, rules: [{id: 1, a: 1}, {id: 2}]}";
    let (merged, _) = merge_with(&schemas, object, "rules: [{id: 1, a: null, b: 2}]").unwrap();
    assert_eq!(merged["rules"], read("[{id: 1, b: 2}, {id: 2}]"));
    assert_eq!(schemas.is_cluster_scoped("x.io", "W"), Some(true));
}

#[test]
fn a_patched_field_remembers_what_it_replaced() {
    let sources = Sources::new();
    let mut object = yaml::parse_one(&sources.add("object.yaml", "kind: W\nsize: 1")).unwrap();
    let patch = yaml::parse_one(&sources.add("patch.yaml", "size: 2")).unwrap();
    strategic_merge(&sources, &Schemas::new(), &mut object, &patch).unwrap();
    let step = sources.step(object["size"].origin).unwrap();
    assert_eq!(sources.locate(step.at).unwrap().to_string(), "patch.yaml:1");
    assert_eq!(sources.locate(step.previous).unwrap().to_string(), "object.yaml:2");
}

#[test]
fn json_patch_has_all_six_operations() {
    let operations = "[{op: test, path: /a/0, value: 1.0}, {op: add, path: /a/-, value: 3}, \
        {op: add, path: /a/0, value: 0}, {op: remove, path: /a/2}, {op: replace, path: /b~1c, value: 5}, \
        {op: copy, from: /a, path: /d}, {op: move, from: /b~1c, path: /e}]";
    let result = patched("{a: [1, 2], b/c: 4}", operations, JsonPatchRules::Strict).unwrap();
    assert_eq!(result, read("{a: [0, 1, 3], d: [0, 1, 3], e: 5}"));
}

#[test]
fn only_kustomize_rules_forgive() {
    for operation in ["{op: replace, path: /b, value: 1}", "{op: remove, path: /a/-1}", "{op: add, path: /b}"] {
        assert!(patched("a: [1]", &format!("[{operation}]"), JsonPatchRules::Strict).is_err(), "{operation}");
        assert!(patched("a: [1]", &format!("[{operation}]"), JsonPatchRules::Kustomize).is_ok(), "{operation}");
    }
}

#[test]
fn copies_of_copies_are_refused() {
    let operations = format!("[{}]", ["{op: copy, from: /a, path: /a/-}"; 60].join(", "));
    assert!(patched("a: [1]", &operations, JsonPatchRules::Strict).unwrap_err().message().contains("limit"));
}

fn with_env<'a>(env: impl Iterator<Item = (&'a String, &'a i32)>) -> String {
    let items: Vec<String> = env.map(|(name, value)| format!("{{name: '{name}', value: '{value}'}}")).collect();
    format!("{{containers: [{{name: a, image: i, env: [{}]}}]}}", items.join(", "))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_keyed_merge_keeps_order_updates_in_place_and_appends_the_rest(
        old in prop::collection::btree_map("[a-h]", 0..9i32, 0..6),
        new in prop::collection::btree_map("[a-h]", 0..9i32, 0..6),
    ) {
        let (merged, _) = merge_spec("Pod", &with_env(old.iter().rev()), &with_env(new.iter())).unwrap();
        let last: BTreeMap<&String, &i32> = old.iter().chain(&new).collect();
        let names = old.keys().rev().chain(new.keys().filter(|name| !old.contains_key(*name)));
        prop_assert_eq!(merged, read(&with_env(names.map(|name| (name, last[&name])))));
    }
}
