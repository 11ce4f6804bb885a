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

#[test]
fn plain_values_among_the_templates_are_pointed_out() {
    let desk = Desk::offline();
    desk.write("bare/settings.yaml", GREETING);
    desk.write("bare/values.yaml", "greeting: hello");
    for line in ["pkg render ./bare", "pkg render ./bare -f bare/values.yaml"] {
        desk.fails(line).has(&["bare/values.yaml lies among the templates", "#@data/values"]);
    }
    desk.write("bare/values.yaml", "#@data/values\n---\ngreeting: hello");
    desk.run("pkg render ./bare").has(&["greeting: hello"]);

    desk.package("app", "1.0.0", &[&GREETING]);
    desk.write("app/templates/values.yaml", "greeting: hello");
    desk.fails("pkg render ./app").has(&["move it beside package.yaml"]);
}

#[test]
fn a_render_of_nothing_says_so() {
    let desk = Desk::offline();
    std::fs::create_dir(desk.path("empty")).unwrap();
    assert_eq!(desk.run("pkg render ./empty").has(&["`./empty` renders no objects"]).stdout, "");
}

#[test]
fn a_version_of_kubernetes_must_be_one() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    for command in ["render ./app", "compare ./app ./app", "explain ./app configmap/settings"] {
        desk.fails(&format!("pkg {command} --kube-version banana")).has(&["`banana` is not a version of Kubernetes"]);
    }
    for version in ["1.31", "v1.30.2-gke.1", "1.29.4+k3s1"] {
        desk.run(&format!("pkg render ./app --kube-version {version}"));
    }
}

#[test]
fn the_file_that_heads_a_package_stands_for_it() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    assert_eq!(desk.run("pkg render app/package.yaml").stdout, desk.run("pkg render ./app").stdout);

    desk.write("base/settings.yaml", config_map("settings", json!({})));
    desk.write("base/kustomization.yaml", "resources: [settings.yaml]");
    desk.write("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-");
    desk.run("pkg render prod/kustomization.yaml").has(&["name: prod-settings"]);
    desk.run("pkg render base/settings.yaml").has(&["name: settings"]);
}

#[test]
fn a_package_is_not_taken_for_a_release() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[]);
    for command in ["upgrade", "diff"] {
        desk.fails(&format!("pkg {command} ./app")).has(&["is a package", "`NAME ./app`"]);
    }
}

#[test]
fn an_overlay_that_another_release_uses_is_not_forgotten() {
    let desk = Desk::new();
    let overlay = r#"
        #@ load("@ytt:overlay", "overlay")
        #@overlay/match by=overlay.subset({"kind": "ConfigMap"})
        ---
        data: {level: debug}
    "#;
    desk.write("louder.yaml", overlay);
    desk.run("kubectl create secret generic louder --from-file louder.yaml");
    for name in ["one", "two"] {
        desk.package(name, "1.0.0", &[&config_map(name, json!({"level": "info"}))]);
        desk.run(&format!("pkg install ./{name}"));
    }
    desk.run("pkg status two").has(&["is not attached"]);
    desk.run("pkg upgrade one --overlay-secret louder");
    desk.run("pkg status two").lacks(&["louder"]);
}

#[test]
fn code_that_breaks_off_says_so() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&"a: #@ 1 +"]);
    desk.fails("pkg render ./app").has(&["all.yaml:1", "an operand should follow"]);
}
