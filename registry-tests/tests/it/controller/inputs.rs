//! Values and overlays. The interval is an hour, so each change takes effect by being watched.

use serde_json::{Value, json};

use super::{Controller, attach, holds, keeps_to_itself, reaches, release, tenant, told};
use crate::desk::{Desk, config_map};

const TEMPLATE: &str = r#"
    #@ load("@ytt:data", "data")
    #@ if data.values.level == "refused":
    #@   fail("the token " + data.values.token + " is refused")
    #@ end
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      level: #@ data.values.level
      region: #@ data.values.region
      token: #@ data.values.token
"#;

fn publish_app(desk: &Desk) {
    desk.package("app", "1.0.0", &[&TEMPLATE]);
    desk.write("app/values.yaml", "level: info\nregion: none\ntoken: none");
    desk.run("pkg push app");
}

fn patch(data: Value) -> String {
    config_map("settings", data).to_string()
}

#[test]
fn each_input_takes_effect_when_it_changes() {
    let desk = tenant();
    publish_app(&desk);
    let spec = |level: &str, own: &str| {
        let inline = json!({"name": "own", "inline": patch(json!({"own": own}))});
        json!({
            "values": {"level": level},
            "valuesFrom": [{"configMap": "site"}, {"secret": "login"}],
            "overlays": [{"secret": "private"}, {"configMap": "public"}, inline],
        })
    };
    attach(&desk, "ConfigMap", "site", "{region: north, level: outranked}");
    attach(&desk, "Secret", "login", "token: hunter2-a");
    attach(&desk, "ConfigMap", "public", patch(json!({"public": "a"})));
    release(&desk, "app", spec("warn", "a"));
    let controller = Controller::start(&desk, "--verbose");
    reaches(&desk, "app", "Failed", &["Secret `private` does not exist"]);

    attach(&desk, "Secret", "private", patch(json!({"private": "hunter2-b"})));
    let status = reaches(&desk, "app", "Synced", &[]);
    let effect = |name: &str, source: &str, key: &str| {
        let changes = [format!("changed ConfigMap/settings: data.{key}")];
        json!({"name": name, "source": source, "changes": changes})
    };
    let effects = [
        effect("private", "secret", "private"),
        effect("configmap/public", "configMap", "public"),
        effect("own", "file", "own"),
    ];
    assert_eq!(status["overlays"], json!(effects));

    let mut data = json!({
        "level": "warn", "region": "north", "token": "hunter2-a", "private": "hunter2-b", "public": "a", "own": "a",
    });
    holds(&desk, "settings", data.clone());
    for (kind, name, key, value) in [
        ("ConfigMap", "site", "region", "south"),
        ("Secret", "login", "token", "hunter2-c"),
        ("Secret", "private", "private", "hunter2-d"),
        ("ConfigMap", "public", "public", "b"),
    ] {
        let is_overlay = name == key;
        attach(&desk, kind, name, if is_overlay { patch(json!({key: value})) } else { format!("{key}: {value}") });
        data[key] = value.into();
        holds(&desk, "settings", data.clone());
    }
    release(&desk, "app", spec("debug", "b"));
    (data["level"], data["own"]) = (json!("debug"), json!("b"));
    holds(&desk, "settings", data);
    keeps_to_itself(&desk, &controller, &[status, reaches(&desk, "app", "Synced", &[])], "hunter2");
}

#[test]
fn no_secret_value_is_in_a_pending_diff_or_a_failure() {
    let desk = tenant();
    publish_app(&desk);
    let spec = |level: &str| json!({"sync": "manual", "values": {"level": level}, "valuesFrom": [{"secret": "login"}]});
    attach(&desk, "Secret", "login", "token: hunter2-a");
    release(&desk, "app", spec("info"));
    let controller = Controller::start(&desk, "--verbose");
    let mut statuses = vec![reaches(&desk, "app", "OutOfSync", &[])];
    desk.run("pkg sync app").lacks(&["hunter2"]);

    attach(&desk, "Secret", "login", "token: hunter2-b");
    statuses.push(reaches(&desk, "app", "OutOfSync", &[]));
    assert!(statuses[1]["pending"]["diff"].as_str().unwrap().contains("data.token"), "{}", statuses[1]);
    release(&desk, "app", spec("refused"));
    statuses.push(reaches(&desk, "app", "Failed", &["the token (hidden) is refused", "all.yaml:3"]));
    attach(&desk, "Secret", "login", "token: [hunter2-c");
    statuses.push(reaches(&desk, "app", "Failed", &["invalid YAML", "secret/login/file.yaml:1"]));

    told(&desk, "app", "PlanFailed", "invalid YAML");
    keeps_to_itself(&desk, &controller, &statuses, "hunter2");
}
