//! Where Kustomize silently loses something.

use pkg_kustomize::{Merge, Options};

use crate::memory::{Memory, documents};

const ROLLOUT: &str = "resources: [rollout.yaml]
patches: [{path: memory.yaml}]
-- rollout.yaml
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: store}
spec: {template: {spec: {containers: [{name: store, image: 'store:1'}]}}}
-- memory.yaml
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: store}
spec: {template: {spec: {containers: [{name: store, resources: {limits: {memory: 1Gi}}}]}}}
";

#[test]
fn a_replaced_list_names_the_lost_fields_and_the_cure() {
    let memory = Memory::new(ROLLOUT);
    assert!(memory.build().documents[0]["spec"]["template"]["spec"]["containers"][0]["image"].is_null());
    let warnings = memory.warnings();
    for expected in ["memory.yaml:4", "containers[name=store].image", "--merge-crds"] {
        assert!(warnings.contains(expected), "{warnings}");
    }
}

#[test]
fn merge_crds_keeps_the_fields() {
    let output = Memory::new(ROLLOUT).build_with(Options { merge: Merge::Everything, ..Options::default() });
    let expected = documents("[{name: store, image: 'store:1', resources: {limits: {memory: 1Gi}}}]");
    assert_eq!(output.documents[0]["spec"]["template"]["spec"]["containers"], expected[0]);
    assert!(output.warnings.is_empty());
}

#[test]
fn a_patch_that_repeats_everything_loses_nothing() {
    assert_eq!(Memory::new(&ROLLOUT.replace("resources: {", "image: other, resources: {")).warnings(), "");
}

#[test]
fn other_quirks_are_reported() {
    let warnings = Memory::new(include_str!("../cases/strategic-merge.txt")).warnings();
    for expected in ["`$patch: replace`", "`protocol`", "shares its key", "sets `gone` to a string"] {
        assert!(warnings.contains(expected), "{warnings}");
    }
}
