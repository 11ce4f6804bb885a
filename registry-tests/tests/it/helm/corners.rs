//! Small things that charts and scripts rely on.

use serde_json::json;

use super::{chart, seen, showing, shown};
use crate::desk::{Desk, config_map};
use crate::scene::{CRDS, Cleanup, crd, object, own_group};

#[test]
fn a_charts_objects_have_the_types_and_files_that_they_have_in_helm() {
    let desk = Desk::offline();
    let expressions = r#"list (typeOf .Values.db) (typeOf .Subcharts.db.Values) (toYaml .Chart.Annotations)
        (index .Chart.Dependencies 0).ImportValues (.Files.Glob "*.conf").AsSecrets (.Files.Get "requirements.lock")
        (.Files.Get ".env") (set .Values.db "mark" 1).mark .Subcharts.db.Values.mark"#;
    chart(&desk, "1.0.0", "", &[&showing(&expressions.replace('\n', " "))]);
    let dependency = "{name: db, version: 1.0.0, import-values: [link]}";
    desk.write(
        "app/Chart.yaml",
        format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    desk.write("app/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    desk.write("app/charts/db/values.yaml", "exports: {link: {port: 5432}}");
    for (name, text) in
        [("app.conf", "\u{feff}port=80"), ("requirements.lock", "{}"), (".env", "LEVEL=info"), (".token", "x")]
    {
        desk.write(&format!("app/{name}"), text);
    }
    let ours = shown(&desk.run("pkg render ./app --raw").documents()[0]);
    assert_eq!(ours, shown(&desk.run("helm template ./app").documents()[0]));
    desk.run("pkg build app");
    desk.run("pkg pull ./app-1.0.0.tgz -d copy");
    assert_eq!([".env", ".token"].map(|name| desk.path("copy").join(name).exists()), [true, false]);
}

#[test]
fn a_values_file_may_be_utf_16_and_may_not_be_encrypted() {
    let desk = Desk::offline();
    chart(&desk, "1.0.0", "", &[&showing(".Values")]);
    let bytes: Vec<u8> = "\u{feff}id: größer\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(desk.path("saved.yaml"), bytes).unwrap();
    assert_eq!(shown(&desk.run("pkg render ./app -f saved.yaml").documents()[0]), json!({"id": "größer"}));
    desk.write("locked.yaml", "id: ENC[AES256_GCM,data:AA==]\nsops:\n  mac: ENC[AES256_GCM,data:AA==]");
    desk.fails("pkg render ./app -f locked.yaml").has(&["cannot decrypt locked.yaml"]);
}

#[test]
fn a_chart_installs_if_it_renders_nothing_or_the_same_object_twice() {
    let desk = Desk::new();
    let twin = format!("{{{{ if .Values.on }}}}{}{{{{ end }}}}", config_map("twin", json!({"a": "1"})));
    chart(&desk, "1.0.0", "", &[&twin, &twin]);
    desk.run("pkg install ./app").has(&["renders no objects"]);
    desk.run("pkg upgrade app --set on=true").has(&["1 to create"]);
}

#[test]
fn a_chart_sees_its_own_crds_and_a_hook_may_use_a_field_that_the_upgrade_adds() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let _cleanup = Cleanup(desk.api(), format!("{CRDS}/widgets.{group}"));
    for (version, fields) in [("1.0.0", json!({"size": "s"})), ("1.1.0", json!({"size": "s", "colour": "red"}))] {
        let properties: serde_json::Value =
            fields.as_object().unwrap().keys().map(|key| (key, json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
        let widget = object(&format!("{group}/v1"), "Widget", "one", fields);
        let hook = crate::scene::annotated(widget, "helm.sh/hook", "post-install,post-upgrade");
        chart(&desk, version, "", &[&showing(&format!(".Capabilities.APIVersions.Has \"{group}/v1/Widget\"")), &hook]);
        let definition =
            crate::scene::with(crd(&group, "Widget", &["v1"]), "spec.versions.0.schema.openAPIV3Schema", schema);
        desk.write("app/crds/widget.yaml", definition);
        desk.run("pkg upgrade app ./app --install --no-wait");
        assert_eq!(seen(&desk), true);
    }
}

#[test]
fn a_script_is_told_of_the_values_that_it_no_longer_gives() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&showing(".Values")]);
    desk.run("pkg upgrade --install app ./app --set faults=many,size=1").lacks(&["keeps values"]);
    desk.run("pkg upgrade --install app ./app --set size=1")
        .has(&["does not give: `faults`"])
        .lacks(&["`size`", "many"]);
}

#[test]
fn an_overlay_from_another_workspace_takes_the_place_of_the_first() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&config_map("settings", json!({}))]);
    let overlay = |job: &str, layer: &str| {
        let path = format!("{job}/{layer}/overlay.yaml");
        desk.write(&path, config_map("settings", json!({format!("{layer}.{job}"): "set"})));
        format!("--overlay {}", desk.path(&path).display())
    };
    desk.run(&format!("pkg install ./app {} {}", overlay("first", "base"), overlay("first", "prod")));
    desk.run(&format!("pkg upgrade app {}", overlay("second", "base")));
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"base.second": "set", "prod.first": "set"}));
}
