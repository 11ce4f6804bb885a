//! Variants of one package: profiles, `pkg compare`, and the examples.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment, finish, project};
use crate::kcl::with_evaluator;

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

/// Runs a command in an example's directory, and gives the objects and the warnings.
#[track_caller]
fn in_example(desk: &Desk, example: &str, line: &str) -> (Vec<Value>, String) {
    let mut command = desk.command(line);
    command.current_dir(project("examples").join(example)).stdout(Stdio::piped()).stderr(Stdio::piped());
    let said = finish(command.spawn().unwrap());
    assert_eq!(said.code, Some(0), "`{line}` said:\n{}", said.all());
    (if line.contains("compare") { vec![said.json()] } else { said.documents() }, said.stderr)
}

#[test]
fn the_ldap_example_renders_alike_in_three_ways() {
    let desk = with_evaluator(Desk::offline());
    let disk = json!({"name": "data", "gcePersistentDisk": {"pdName": "ldap-data", "readOnly": true}});
    let variants = [
        (["./profiles", "./kustomize/base", "./kcl"], 1, json!({"name": "data", "emptyDir": {}})),
        (["./profiles --profile prod", "./kustomize/prod", "./kcl -D env=prod"], 6, disk),
    ];
    for (ways, replicas, volume) in variants {
        let rendered = ways.map(|way| in_example(&desk, "ldap", &format!("pkg render {way} --name ldap")));
        let objects = &rendered[0].0;
        assert_eq!(objects[0]["spec"]["replicas"], replicas);
        assert_eq!(objects[0]["spec"]["template"]["spec"]["volumes"], json!([volume]));
        rendered.iter().for_each(|(other, warnings)| assert_eq!((other, warnings.as_str()), (objects, "")));
    }
    let compared = ["./profiles --to-profile prod", "./kustomize/base ./kustomize/prod", "./kcl --to-set env=prod"];
    for sides in compared {
        let (result, _) = in_example(&desk, "ldap", &format!("pkg compare {sides} -o json"));
        assert_eq!(result[0]["objects"][0]["fields"].as_array().unwrap().len(), 3, "{sides}");
    }
}

#[test]
fn the_rollout_example_keeps_its_container_unless_kustomizes_own_output_is_asked_for() {
    let desk = Desk::offline();
    let container = |way: &str| {
        let (objects, warnings) = in_example(&desk, "rollout", &format!("pkg render {way}"));
        (objects[0]["spec"]["template"]["spec"]["containers"][0].clone(), warnings)
    };
    let (lossy, warning) = container("./kustomize --raw");
    assert_eq!(lossy, json!({"name": "web", "resources": {"limits": {"memory": "512Mi"}}}));
    assert!(["memory.yaml", "image", "--merge-crds"].iter().all(|word| warning.contains(word)), "{warning}");

    let (mut whole, _) = container("./base");
    whole["resources"] = lossy["resources"].clone();
    assert_eq!(container("./kustomize --merge-crds=false").0, lossy);
    for way in ["./kustomize", "./kustomize --raw --merge-crds", "./base --overlay kustomize/memory.yaml"] {
        assert_eq!(container(way), (whole.clone(), String::new()));
    }
}
