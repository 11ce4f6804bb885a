//! No large change happens by accident.

use serde_json::json;

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{CRDS, Cleanup, crd, own_group, refused};

#[test]
fn a_version_that_has_left_the_registry_does_not_lead_to_a_lower_one() {
    let mut desk = Desk::new();
    let mut publish = |store: &str, versions: &[&str]| {
        _ = std::fs::remove_dir_all(desk.path(store));
        desk.set_variable("PKG_REGISTRY", desk.path(store).display());
        for version in versions {
            desk.package("app", version, &[&config_map("settings", json!({"version": version}))]);
            desk.run("pkg push ./app");
        }
        versions.iter().filter(|it| **it == "1.5.0").for_each(|_| _ = desk.run("pkg install app@1"));
    };
    publish("store", &["1.0.0", "1.5.0"]);
    publish("store", &["1.0.0"]);
    desk.write("request.yaml", desk.run("pkg get request app").stdout);
    for command in ["upgrade app", "upgrade app@1", "upgrade --install app app", "apply -f request.yaml"] {
        refused(&desk, &format!("pkg {command}")).has(&["would go down from 1.5.0 to 1.0.0", "app@1.0.0"]);
    }
    desk.run("pkg upgrade app@1.0.0");
}

#[test]
fn a_plan_says_in_its_summary_that_it_replaces_the_package() {
    let desk = Desk::new();
    for name in ["shop", "blog"] {
        desk.package(name, "1.0.0", &[&config_map(name, json!({}))]);
    }
    desk.run("pkg install app ./shop").lacks(&["replaces"]);
    let plan = desk.run("pkg diff app ./blog").stdout;
    let summary = plan.split("\n\n").next().unwrap();
    assert!(summary.ends_with("This replaces the package shop with another package, blog."), "{plan}");
    assert_eq!(desk.run("pkg diff app ./blog -o json").json()["replacesPackage"], true);
}

#[test]
fn what_a_chart_has_in_crds_does_not_hide_an_empty_render() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/widgets.{group}"));
    desk.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    desk.write("app/crds/widget.yaml", crd(&group, "Widget", &["v1"]));
    desk.write("app/crds/extra.yaml", config_map("extra", json!({})));
    desk.write(
        "app/templates/web.yaml",
        format!("{{{{ if .Values.on }}}}\n{}\n{{{{ end }}}}", deployment("web", "web:1")),
    );
    desk.run("pkg install ./app");
    desk.run("pkg upgrade app --set on=true");
    refused(&desk, "pkg upgrade app --set on=false").has(&["renders no objects besides"]);
}
