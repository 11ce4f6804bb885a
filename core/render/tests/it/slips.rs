//! Files in the wrong place.

use pkg_render::Inputs;

use crate::{POD, assert_says, failure, files, inputs, overlay, package};

const PATCH: &str = "target: {kind: Pod}\npatch: [{op: add, path: /spec/hostname, value: web}]\n";

#[test]
fn an_overlay_that_the_package_holds_does_not_run_twice() {
    let inputs = Inputs { overlays: vec![overlay(PATCH)], ..inputs() };
    let plain = files("app", &[("pod.yaml", POD), ("mine.yaml", PATCH)]);
    assert_says(&failure(plain, &inputs), &["twice", "app/mine.yaml", ".pkgignore"]);
    assert_says(&failure(package(&[("overlays/a.yaml", PATCH)]), &inputs), &["twice", "app/overlays/a.yaml"]);
}
