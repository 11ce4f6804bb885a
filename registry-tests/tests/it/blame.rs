//! A failure is traced to the line that most likely caused it.

use serde_json::json;

use crate::desk::{Desk, deployment};
use crate::scene::with;

#[test]
fn a_bad_image_is_blamed_on_the_value_that_changed() {
    let desk = Desk::new();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/values.yaml", "repository: web\ntag: one");
    desk.write("app/templates/web.yaml", deployment("web", "{{ .Values.repository }}:{{ .Values.tag }}"));
    desk.write("mine.yaml", "repository: mirror/web");
    desk.write("next.yaml", "tag: crash");
    desk.run("pkg install ./app -f mine.yaml");
    desk.fails("pkg upgrade app -f next.yaml --timeout 3s")
        .has(&["next.yaml:1"])
        .lacks(&["values.yaml:", "mine.yaml:"]);
}

#[test]
fn a_crash_is_blamed_on_the_field_that_changed_also_inside_a_list() {
    let desk = Desk::new();
    let container =
        json!({"name": "app", "image": "web:{{ .Values.tag }}", "args": ["--level", "{{ .Values.level }}"]});
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/web.yaml", with(deployment("web", ""), "spec.template.spec.containers.0", container));
    desk.run("pkg install ./app --set tag=one,level=info");
    desk.fails("pkg upgrade app --set tag=crash --timeout 3s").has(&["image is set at", "--set tag"]);
    desk.run("pkg upgrade app --no-wait");
    desk.fails("pkg upgrade app --set level=debug --timeout 3s").has(&["args is set at", "--set level"]);
}

#[test]
fn a_field_that_the_server_refuses_is_traced_to_its_value() {
    let desk = Desk::new();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/values.yaml", "replicas: 1");
    let web = with(deployment("web", "web:one"), "spec.replicas", json!("{{ .Values.replicas }}"));
    desk.write("app/templates/web.yaml", web);
    desk.write("mine.yaml", "# Mine.\nreplicas: many # not to be quoted");
    desk.fails("pkg install ./app -f mine.yaml")
        .has(&["the server refuses", "templates/web.yaml:", "mine.yaml:2: the value comes from here"])
        .lacks(&["not to be quoted"]);
    desk.fails("pkg install ./app --set replicas=many").has(&["--set replicas: the value comes from here"]);
}

#[test]
fn a_quantity_that_the_server_cannot_read_is_traced_to_its_line() {
    let desk = Desk::new();
    desk.run("pkg init web");
    for amount in ["128MB", "lots"] {
        let container = format!("{{name: app, resources: {{limits: {{cpu: 500m,\n  memory: {amount}}}}}}}");
        let spec = format!("spec: {{template: {{spec: {{containers: [{container}]}}}}}}");
        desk.write("mine.yaml", format!("kind: Deployment\nmetadata: {{name: web}}\n{spec}"));
        desk.fails("pkg install ./web --overlay mine.yaml")
            .has(&["limits.memory: must be a quantity", "mine.yaml:4"])
            .lacks(&["cpu"]);
    }
}
