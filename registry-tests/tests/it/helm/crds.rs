//! A chart's `crds/` are installed and upgraded, shared between releases, and never deleted.

use serde_json::{Value, json};

use super::chart;
use crate::desk::Desk;

fn group(desk: &Desk) -> String {
    format!("{}.example.com", desk.namespace().name())
}

fn crd(desk: &Desk, fields: &[&str]) -> Value {
    let properties: Value = fields.iter().map(|field| (*field, json!({"type": "string"}))).collect();
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": properties}});
    let spec = json!({
        "group": group(desk), "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let metadata = json!({"name": format!("widgets.{}", group(desk))});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
}

/// The chart makes one widget in a hook and one as usual.
fn operator(desk: &Desk, version: &str, fields: &[&str]) {
    let widget =
        |metadata| json!({"apiVersion": format!("{}/v1", group(desk)), "kind": "Widget", "metadata": metadata});
    let early = widget(json!({"name": "{{ .Release.Name }}-early", "annotations": {"helm.sh/hook": "pre-install"}}));
    chart(desk, version, "", &[&early, &widget(json!({"name": "{{ .Release.Name }}"}))]);
    desk.write("app/crds/widgets.yaml", crd(desk, fields));
}

fn live_fields(desk: &Desk) -> Vec<String> {
    let live = desk.run(&format!("kubectl get crd widgets.{} -o json", group(desk))).json();
    live["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

#[test]
fn releases_share_crds_and_the_newest_wins() {
    let desk = Desk::new();
    operator(&desk, "1.0.0", &["a", "old"]);
    let count = |flags: &str| desk.run(&format!("pkg render ./app {flags}")).documents().len();
    assert_eq!([count(""), count("--raw"), count("--raw --include-crds")], [3, 2, 3]);
    desk.run("pkg install one ./app");
    desk.run("pkg install two ./app").lacks(&["warning"]);
    desk.run("pkg diff one --detailed-exitcode");

    operator(&desk, "2.0.0", &["a", "b"]);
    desk.run("pkg upgrade two ./app");
    assert_eq!(live_fields(&desk), ["a", "b"]);
    desk.run("pkg diff one --detailed-exitcode").has(&["app 2.0.0", "--downgrade-crds"]);
    desk.run("pkg rollback two");
    assert_eq!(live_fields(&desk), ["a", "b"]);
    desk.run("pkg upgrade one --downgrade-crds");
    assert_eq!(live_fields(&desk), ["a", "old"]);

    desk.run("pkg uninstall one --delete-data");
    desk.run("pkg uninstall two --delete-data").has(&["releases share it"]);
    assert_eq!(live_fields(&desk), ["a", "old"]);
}

#[test]
fn a_crd_from_elsewhere_loses_no_field_unasked() {
    let desk = Desk::new();
    desk.write("crd.json", crd(&desk, &["a", "b"]));
    desk.run("kubectl create -f crd.json");
    desk.run("kubectl wait --for condition=Established -f crd.json");
    operator(&desk, "1.0.0", &["a"]);
    desk.run("pkg install ./app").has(&["the field `b`"]);
    assert_eq!(live_fields(&desk), ["a", "b"]);
    operator(&desk, "1.1.0", &["a", "b", "c"]);
    desk.run("pkg upgrade app ./app");
    assert_eq!(live_fields(&desk), ["a", "b", "c"]);
}
