//! Files in the wrong place.

use pkg_render::Inputs;

use crate::{POD, assert_says, attempt, failure, file, files, inputs, overlay, package};

const PATCH: &str = "target: {kind: Pod}\npatch: [{op: add, path: /spec/hostname, value: web}]\n";

#[test]
fn an_overlay_that_the_package_holds_does_not_run_twice() {
    let inputs = Inputs { overlays: vec![overlay(PATCH)], ..inputs() };
    let plain = files("app", &[("pod.yaml", POD), ("mine.yaml", PATCH)]);
    assert_says(&failure(plain, &inputs), &["twice", "app/mine.yaml", ".pkgignore"]);
    assert_says(&failure(package(&[("overlays/a.yaml", PATCH)]), &inputs), &["twice", "app/overlays/a.yaml"]);
}

#[test]
fn a_file_that_is_ignored_for_its_name_is_pointed_out() {
    let warnings = |more: &[(&str, &str)]| attempt(package(more), &inputs()).unwrap().1;
    for (path, text, words) in [
        ("templates/other.json", POD, ["app/templates/other.json", "not rendered"]),
        ("templates/other.YAML", POD, ["app/templates/other.YAML", "not rendered"]),
        ("overlay/a.yaml", PATCH, ["app/overlay is ignored", "`overlays`"]),
        ("values.schema.yaml", "type: object", ["app/values.schema.yaml is ignored", "`values.schema.json`"]),
        ("Values.yaml", "a: 1", ["app/Values.yaml is ignored", "`values.yaml`"]),
    ] {
        assert_says(&warnings(&[(path, text)]), &words);
    }
    let harmless =
        [("values.yaml", "a: 1"), ("values-dev.yaml", "a: 2"), ("LICENSE", ""), ("templates/README.md", POD)];
    assert_eq!(warnings(&harmless), "");
}

#[test]
fn an_overlay_given_as_values_is_pointed_out() {
    let values = vec![file("mine.yaml", "#@overlay/match by=overlay.all\n---\nspec: {}\n")];
    assert_says(&attempt(package(&[]), &Inputs { values, ..inputs() }).unwrap().1, &["mine.yaml:1", "--overlay"]);
}
