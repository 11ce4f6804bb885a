//! What a newcomer gets wrong with a first package.

use serde_json::json;

use crate::desk::{Desk, config_map};

const GREETING: &str = r#"
    #@ load("@ytt:data", "data")
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      greeting: #@ data.values.greeting
"#;

#[test]
fn a_package_with_a_syntax_error_is_not_published() {
    let faults = [
        ("templates/more.yaml", "a: #@ 1 +"),
        ("templates/more.yaml", "a: [1"),
        ("templates/helpers.star", "def f(:"),
        ("overlays/more.yaml", "a: #@ 1 +"),
        ("profiles/prod/overlays/more.yaml", "a: [1"),
        ("profiles/prod/values.yaml", "a: [1"),
        ("values.yaml", "a: [1"),
        ("values.schema.json", "{"),
    ];
    for (file, text) in faults {
        let desk = Desk::offline();
        desk.package("app", "1.0.0", &[&GREETING]);
        desk.write(&format!("app/{file}"), text);
        desk.fails("pkg push app").has(&[file]);
        desk.fails("pkg build app").has(&[file]);
        desk.fails("pkg versions app").has(&["there is no package"]);
    }
}

#[test]
fn publishing_needs_no_values() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&GREETING]);
    desk.run("pkg push app");

    desk.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0");
    desk.write("chart/templates/all.yaml", r#"a: {{ required "give a" .Values.a }}"#);
    desk.run("pkg push chart");
    desk.write("chart/templates/all.yaml", "{{ if .Values.a }}");
    desk.fails("pkg push chart --version 1.0.1").has(&["templates/all.yaml"]);
}

#[test]
fn an_imgpkg_bundle_may_hold_what_ytt_cannot_read() {
    let desk = Desk::offline();
    desk.write("app/.imgpkg/images.yml", "apiVersion: imgpkg.carvel.dev/v1alpha1\nkind: ImagesLock\nimages: []");
    desk.write("app/chart/templates/all.yaml", "a: [{{ .Values.a }}");
    desk.run("pkg push app --package-name app --version 1.0.0").has(&["warning", "chart/templates/all.yaml"]);
}
