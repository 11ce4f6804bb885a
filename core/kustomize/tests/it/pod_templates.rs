//! Patches on custom resources that hold Pod templates.

use pkg_kustomize::{Merge, Options};

use crate::memory::{Memory, documents};

#[track_caller]
fn assert_patched(spec: &str, patch: &str, expected: &str) {
    let object =
        |spec: &str| format!("{{apiVersion: example.com/v1, kind: Thing, metadata: {{name: a}}, spec: {spec}}}\n");
    let files = format!(
        "resources: [a.yaml]\npatches: [{{path: b.yaml}}]\n-- a.yaml\n{}-- b.yaml\n{}",
        object(spec),
        object(patch)
    );
    let output = Memory::new(&files).build_with(Options { merge: Merge::PodTemplates, ..Options::default() });
    assert_eq!(output.documents[0]["spec"], documents(expected)[0]);
}

#[test]
fn the_lists_of_a_pod_template_merge_as_in_a_deployment() {
    assert_patched(
        "{template: {spec: {containers: [{name: a, image: a1, env: [{name: X}], args: [x]}, {name: b, image: b1}],
          volumes: [{name: v}]}}}",
        "{template: {spec: {containers: [{name: a, env: [{name: Z}], args: [z]}], volumes: [{name: w}]}}}",
        "{template: {spec: {containers: [{name: a, image: a1, env: [{name: Z}, {name: X}], args: [z]},
          {name: b, image: b1}], volumes: [{name: w}, {name: v}]}}}",
    );
}

#[test]
fn a_patch_can_still_delete_replace_and_clear() {
    let spec = "{containers: [{name: a, image: a1}, {name: b, image: b1}], volumes: [{name: v}]}";
    assert_patched(
        spec,
        "{containers: [{name: b, $patch: delete}], volumes: []}",
        "{containers: [{name: a, image: a1}], volumes: []}",
    );
    assert_patched(
        spec,
        "{containers: [{$patch: replace}, {name: c, image: c1}]}",
        "{containers: [{name: c, image: c1}], volumes: [{name: v}]}",
    );
}

#[test]
fn a_container_without_a_name_keeps_its_image() {
    assert_patched(
        "{containers: [{image: a1}]}",
        "{containers: [{args: [x]}]}",
        "{containers: [{image: a1, args: [x]}]}",
    );
}

#[test]
fn a_list_of_pod_templates_merges_only_if_an_image_would_be_lost() {
    let spec = "{groups: [{groupName: g, pod: {containers: [{name: a, image: a1}]}}, {groupName: h}]}";
    assert_patched(
        spec,
        "{groups: [{groupName: g, pod: {containers: [{name: a, args: [x]}]}}]}",
        "{groups: [{groupName: g, pod: {containers: [{name: a, image: a1, args: [x]}]}}, {groupName: h}]}",
    );
    let whole = "{groups: [{groupName: g, pod: {containers: [{name: a, image: a2}]}}]}";
    assert_patched(spec, whole, whole);
}

#[test]
fn other_lists_are_replaced_as_kustomize_replaces_them() {
    assert_patched("{routes: [{name: a, to: x}, {name: b}]}", "{routes: [{name: a}]}", "{routes: [{name: a}]}");
}
