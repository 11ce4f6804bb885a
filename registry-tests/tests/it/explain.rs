//! `pkg explain`, `render --origins`, and the warnings about inputs that have no effect.

use serde_json::{Value, json};

use crate::desk::{Desk, Said, config_map};

const YTT: &str = r#"
    #@ load("@ytt:data", "data")
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: web}
    data:
      level: #@ data.values.level
      image: #@ data.values.image.name + ":" + data.values.image.tag
      #@ if data.values.verbose or hasattr(data.values, "debug"):
      noise: |
        much
        more
      #@ end
"#;

const HELM: &str = r#"
    {{- /* A chart. */}}

    apiVersion: v1
    kind: ConfigMap
    metadata: {name: web}
    data:
      level: {{ .Values.level }}
      image: {{ .Values.image.name }}:{{ .Values.image.tag }}
      {{- if or .Values.verbose .Values.debug }}
      noise: |
        much
        more
      {{- end }}
"#;

const VALUES: &str = "level: info\nimage: {name: web, tag: v1}\nverbose: false";

fn package(desk: Desk) -> Desk {
    desk.package("app", "1.0.0", &[&YTT]);
    desk.write("app/values.yaml", VALUES);
    desk.write("mine.yaml", "# Ours.\nlevel: warn");
    desk.write("loud.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  level: trace");
    desk
}

/// The same package with ytt and as a chart, with its fields on the same lines.
fn both() -> [Desk; 2] {
    let chart = package(Desk::offline());
    std::fs::remove_file(chart.path("app/package.yaml")).unwrap();
    chart.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    chart.write("app/templates/all.yaml", HELM);
    [package(Desk::offline()), chart]
}

fn chain(said: &Said) -> Vec<String> {
    let link = |it: &Value| format!("{} {}:{}", it["role"].as_str().unwrap(), it["file"].as_str().unwrap(), it["line"]);
    said.json()["entries"][0]["chain"].as_array().unwrap().iter().map(link).collect()
}

#[test]
fn a_chain_runs_from_the_default_to_the_last_overlay() {
    for desk in both() {
        let said = desk.run("pkg explain ./app cm/web data.level -f mine.yaml --overlay loud.yaml -o json");
        let expected = [
            "value app/values.yaml:1",
            "override mine.yaml:2",
            "template app/templates/all.yaml:7",
            "overlay loud.yaml:5",
        ];
        assert_eq!(chain(&said), expected);
        desk.run("pkg explain ./app configmap/web data.image --set image.tag=v2").has(&[
            "web:v2",
            "--set image.tag",
            "values.yaml:2",
            "all.yaml:8",
        ]);
        desk.fails("pkg explain ./app configmap/web data.levle").has(&["did you mean `level`"]);
        desk.fails("pkg explain ./app configmap/wbe").has(&["did you mean `configmap/web`"]);
    }
}

#[test]
fn a_value_is_followed_to_its_fields() {
    for desk in both() {
        let uses = |value: &str| {
            desk.run(&format!("pkg explain ./app --value {value} -o json")).json()["entries"][0]["uses"].clone()
        };
        let fields = uses("image.tag")["fields"].clone();
        assert_eq!((fields.as_array().unwrap().len(), &fields[0]["path"]), (1, &json!("data.image")));
        assert_eq!(uses("verbose"), json!({"read": true, "fields": []}));
    }
}

#[test]
fn origins_are_comments_that_change_nothing() {
    for desk in both() {
        let line = "pkg render ./app -f mine.yaml --set verbose=true";
        let commented = desk.run(&format!("{line} --origins"));
        commented.has(&["level: warn  # app/templates/all.yaml:7 < mine.yaml:2"]);
        assert_eq!(commented.documents(), desk.run(line).documents());
    }
}

#[test]
fn only_a_value_that_nothing_reads_gets_a_warning() {
    for desk in both() {
        desk.write("slips.yaml", "levle: warn\nimage:\n  tga: v2\ntag: v3");
        let said = desk.run("pkg render ./app -f slips.yaml");
        said.has(&["slips.yaml:1", "did you mean `level`", "`image.tga`", "value `tag`", "did you mean `image.tag`"]);
        assert_eq!(desk.run("pkg render ./app --set verbose=true,debug=true,image.tag=v2").stderr, "");
    }
}

#[test]
fn a_release_is_explained_as_recorded_and_beside_the_live_object() {
    let desk = package(Desk::new());
    desk.run("pkg push ./app");
    desk.run("pkg install app@1 -f mine.yaml");
    desk.package("app", "1.1.0", &[&config_map("web", json!({"level": "newer"}))]);
    desk.run("pkg push ./app");
    std::fs::remove_file(desk.path("mine.yaml")).unwrap();

    let line = "pkg explain app configmap/web data.level";
    desk.run(line).has(&["app 1.0.0", "mine.yaml:2", "all.yaml:7", "as recorded"]).lacks(&["newer"]);
    desk.run(r#"kubectl patch configmap web -p '{"data": {"level": "edited"}}'"#);
    desk.run(line).has(&["differs: \"edited\""]);
}

#[test]
fn what_came_from_a_secret_stays_hidden() {
    let desk = package(Desk::new());
    desk.run("kubectl create secret generic mine '--from-literal=values.yaml=level: xq7'");
    desk.run("pkg install ./app --values-secret mine");
    for what in ["configmap/web", "--value level"] {
        desk.run(&format!("pkg explain app {what}")).has(&["secret/mine/values.yaml:1", "(hidden)"]).lacks(&["xq7"]);
        desk.run(&format!("pkg explain app {what} --show-secrets")).has(&["xq7"]);
    }
}

#[test]
fn a_diff_lists_all_that_the_next_version_would_ignore() {
    let desk = package(Desk::new());
    desk.write("more.yaml", config_map("web", json!({"more": "yes"})));
    desk.run("pkg push ./app");
    desk.run("pkg install app@1 -f mine.yaml --set image.tag=v2 --overlay loud.yaml --overlay more.yaml");
    desk.package("app", "2.0.0", &[&config_map("site", json!({}))]);
    desk.write("app/values.yaml", "{}");
    desk.run("pkg push ./app");
    desk.fails("pkg diff app@2").has(&["overlay loud.yaml", "overlay more.yaml", "value `level`", "value `image`"]);

    desk.write("app/values.schema.json", json!({"additionalProperties": false, "properties": {"size": {}}}));
    desk.run("pkg push ./app --version 3.0.0");
    desk.fails("pkg diff app@3").has(&["overlay loud.yaml", "overlay more.yaml", "value `level`", "value `image`"]);
}
