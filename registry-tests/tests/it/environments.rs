//! Variants of one package: profiles, `pkg compare`, and the examples.

use serde_json::json;

use crate::desk::{Desk, config_map, deployment};

const SECRET: &str = r#"
    #@ load("@ytt:data", "data")
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    stringData:
      password: #@ data.values.password
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: client}
    data:
      url: #@ "ldap://admin:" + data.values.password + "@ldap"
"#;

#[test]
fn two_versions_differ_by_field_with_lists_matched_by_key() {
    let desk = Desk::offline();
    let mut web = deployment("web", "web:1");
    desk.package("app", "1.0.0", &[&web, &config_map("same", json!({}))]);
    desk.run("pkg push ./app");
    web["spec"]["template"]["spec"]["containers"] =
        json!([{"name": "proxy", "image": "proxy:1"}, {"name": "app", "image": "web:2"}]);
    desk.package("app", "2.0.0", &[&web, &config_map("same", json!({})), &config_map("new", json!({}))]);
    desk.run("pkg push ./app");

    let result = desk.exits(2, "pkg compare app@1 app@2 --detailed-exitcode -o json").json();
    let image = json!({"path": "spec.template.spec.containers[name=app].image", "before": "web:1", "after": "web:2"});
    assert_eq!(result["objects"][0]["fields"][0], image);
    assert_eq!(result["objects"][0]["fields"][1]["path"], "spec.template.spec.containers[name=proxy]");
    assert_eq!((&result["objects"][1]["change"], &result["unchanged"]), (&json!("create"), &json!(1)));
    desk.run("pkg compare app@2 app@1 -o markdown").has(&["```diff", "removed ` ConfigMap/new `", "+   web:1"]);
    desk.run("pkg compare app@2 ./app --detailed-exitcode").has(&["No object differs."]);
    desk.fails("pkg compare ./app").has(&["--to-profile"]);
}

#[test]
fn secret_values_are_hidden_wherever_they_land() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&SECRET]);
    desk.write("app/values.yaml", "password: none");
    desk.write("dev.yaml", "password: first-secret");
    desk.write("prod.yaml", "password: second-secret");
    let line = "pkg compare ./app -f dev.yaml --to-values prod.yaml";
    for format in ["text", "markdown", "json"] {
        let said = desk.run(&format!("{line} -o {format}"));
        said.has(&["data.password", "data.url", "(hidden)"]).lacks(&["first-secret", "second-secret", "c2Vjb25k"]);
    }
    desk.run(&format!("{line} --show-secrets")).has(&["first-secret", "second-secret"]);
}

#[test]
fn a_renamed_object_is_compared_with_its_counterpart() {
    let desk = Desk::offline();
    desk.write("dev/all.yaml", config_map("dev-settings", json!({"level": "debug"})));
    desk.write("prod/all.yaml", config_map("prod-settings", json!({"level": "warn"})));
    let result = desk.run("pkg compare ./dev ./prod -o json").json();
    let paths: Vec<_> = result["objects"][0]["fields"].as_array().unwrap().iter().map(|it| &it["path"]).collect();
    assert_eq!(paths, ["metadata.name", "data.level"]);
}
