//! A Secret's values are shown only to someone who asks for them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use crate::desk::{Desk, Said, config_map, deployment};
use crate::scene::{UPGRADE, deploy, secret, stage, with};

const OLD: &str = "first-passphrase";
const NEW: &str = "second-passphrase";

fn login(password: &str) -> Value {
    secret("login", json!({"password": password}))
}

#[track_caller]
fn discreet(said: Said) -> Said {
    said.lacks(&[OLD, NEW, &BASE64.encode(OLD), &BASE64.encode(NEW)]);
    said
}

#[test]
fn no_command_shows_a_value_unasked() {
    let desk = Desk::new();
    let objects =
        |password: &str| [login(password), config_map("url", json!({"url": format!("db://u:{password}@db")}))];
    // kubectl keeps a copy of the Secret in an annotation.
    desk.write("old.yaml", login(OLD));
    desk.run("kubectl apply -f old.yaml");
    discreet(deploy(&desk, &objects(OLD), "--adopt -v"));

    stage(&desk, &objects(NEW));
    for format in ["", "-o json", "-o markdown"] {
        discreet(desk.run(&format!("pkg diff app ./app -v {format}"))).has(&["data.password", "db://u:(hidden)@db"]);
    }
    desk.run("pkg diff app ./app --show-secrets").has(&[NEW, &BASE64.encode(NEW)]);
    discreet(desk.run(&format!("{UPGRADE} -v")));
    desk.run("pkg get manifest app").has(&[NEW]);
    for line in ["status app", "history app", "list", "who secret/login", "rollback app --dry-run"] {
        discreet(desk.run(&format!("pkg {line} -v")));
        discreet(desk.run(&format!("pkg {line} -v -o json")));
    }
    discreet(desk.run("pkg rollback app -v"));
    discreet(desk.run("pkg uninstall app -v"));
}

#[test]
fn the_servers_errors_do_not_quote_a_value() {
    let desk = Desk::new();
    let labelled = with(config_map("labelled", json!({})), "metadata.labels.owner", json!(format!("{OLD}!")));
    let registry =
        with(secret("pull", json!({".dockerconfigjson": NEW})), "type", json!("kubernetes.io/dockerconfigjson"));
    let number = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pin"}, "data": {"pin": 918273645}});
    stage(&desk, &[login(OLD), labelled, registry, number]);
    for line in [UPGRADE, "pkg diff app ./app -o json"] {
        discreet(desk.fails(&format!("{line} -v")))
            .has(&["refuses ConfigMap/labelled", "refuses Secret/pull", "refuses Secret/pin"])
            .lacks(&["918273645"]);
    }
}

#[test]
fn a_containers_log_does_not_show_a_value() {
    let desk = Desk::new();
    // A simulated container logs its image's name.
    discreet(deploy(&desk, &[login(OLD), deployment("web", &format!("web:crash-{OLD}"))], "--no-wait"));
    let logged = "log: starting web:crash-(hidden)";
    eventually("the log", || discreet(desk.run("pkg status app")).stdout.contains(logged).then_some(()));
    discreet(desk.fails(&format!("{UPGRADE} -v --timeout 1s"))).has(&[logged]);
}

#[test]
fn what_comes_from_a_values_secret_is_hidden_wherever_it_lands() {
    let desk = Desk::new();
    let template = r#"
        #@ load("@ytt:data", "data")
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data:
          token: #@ data.values.token
    "#;
    desk.package("app", "1.0.0", &[&template]);
    desk.write("app/values.yaml", "token: none");
    let store = |token: &str| {
        let values = secret("private", json!({"values.yaml": format!("token: {token}")}));
        desk.api().apply(&desk.namespace().path("v1", "secrets/private"), "owner", values);
    };
    store(OLD);
    discreet(desk.run(&format!("{UPGRADE} --values-secret private -v")));
    store(NEW);
    discreet(desk.run("pkg diff app -v")).has(&["data.token", "(hidden)"]);
}

/// Writes the chart `./app` with one template, and the values Secret `private`.
fn chart_with_private_values(desk: &Desk, template: &str, values: &str) {
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", template);
    let values = secret("private", json!({"values.yaml": values}));
    desk.api().apply(&desk.namespace().path("v1", "secrets/private"), "owner", values);
}

#[test]
fn a_test_hooks_log_does_not_show_a_value_from_a_values_secret() {
    let desk = Desk::new();
    let hook = r#"
        apiVersion: v1
        kind: Pod
        metadata: {name: probe, annotations: {helm.sh/hook: test}}
        spec: {restartPolicy: Never, containers: [{name: run, image: "crash-{{ .Values.token }}"}]}
        ---
        {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
    "#;
    chart_with_private_values(&desk, hook, &format!("token: {OLD}"));
    discreet(desk.run("pkg install ./app --values-secret private"));
    discreet(desk.fails("pkg test app")).has(&["log: starting", "(hidden)"]);
}

#[test]
fn a_template_that_fails_does_not_quote_a_values_secret() {
    let desk = Desk::new();
    chart_with_private_values(&desk, "{{ fail .Values.token }}", &format!("token: {OLD}"));
    for command in [
        "diff app ./app",
        "render ./app",
        "render ./app --origins",
        "explain ./app configmap/settings",
        "explain ./app --value token",
        "compare ./app --to-set other=1",
        "lint ./app",
    ] {
        discreet(desk.fails(&format!("pkg {command} --values-secret private"))).has(&["error: (hidden)"]);
    }
}

#[test]
fn numbers_and_booleans_from_a_values_secret_are_hidden() {
    let desk = Desk::new();
    let service = r#"
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          publishNotReadyAddresses: {{ .Values.early }}
          ports:
          - port: 80
            targetPort: {{ .Values.port }}
    "#;
    chart_with_private_values(&desk, service, "{early: true, port: 4711}");
    let hidden = ["publishNotReadyAddresses: (hidden)", "targetPort: (hidden)", "port: 80"];
    desk.run("pkg diff app ./app --values-secret private").has(&hidden);
    desk.run("pkg install ./app --values-secret private");

    chart_with_private_values(&desk, service, "{early: true, port: 4712}");
    let plan = desk.run("pkg diff app -o json").json();
    let change = &plan["objects"][0]["fields"][0];
    assert_eq!([&change["before"], &change["after"]], ["(hidden)", "(hidden)"]);
}

/// Checks that a field that a chart or ytt makes from a values Secret, is shown by no command.
#[track_caller]
fn stays_hidden(is_chart: bool, field: &str) {
    let desk = Desk::new();
    let object = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\ndata:\n  open: plain\n  made: {field}\n"
    );
    if is_chart {
        desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
        desk.write("app/templates/all.yaml", &object);
    } else {
        let loads = ["data", "base64", "json", "yaml"].map(|name| format!("#@ load('@ytt:{name}', '{name}')\n"));
        desk.package("app", "1.0.0", &[&(loads.concat() + &object)]);
    }
    desk.write("app/values.yaml", "db: {pin: none}");
    let store = |pin: &str| {
        let values = secret("private", json!({"values.yaml": format!("db: {{pin: {pin}}}")}));
        desk.api().apply(&desk.namespace().path("v1", "secrets/private"), "owner", values);
    };
    store("q7x");
    desk.run(&format!("{UPGRADE} --values-secret private"));
    store("z9k");
    let diff = desk.run("pkg diff app -o json");
    let plan: Value = serde_json::from_str(&diff.stdout).unwrap();
    let change = &plan["objects"][0]["fields"][0];
    assert_eq!(
        ["path", "before", "after"].map(|key| change[key].as_str().unwrap().trim_end()),
        ["data.made", "(hidden)", "(hidden)"],
        "{field}"
    );
    desk.run("pkg compare ./app --values-secret private --to-set db.pin=other").has(&["data.made", "(hidden)"]);
    desk.run("pkg explain app configmap/settings").has(&["data.made = \"(hidden)\"", "data.open = \"plain\""]);
}

#[test]
fn what_a_template_makes_of_a_values_secret_is_hidden() {
    stays_hidden(true, "{{ .Values.db.pin | upper }}");
    stays_hidden(true, "{{ .Values.db.pin | sha256sum }}");
    stays_hidden(false, "#@ data.values.db.pin");
    stays_hidden(false, "#@ base64.encode('user:' + data.values.db.pin)");
}

#[test]
fn a_value_late_in_a_charts_string_is_hidden() {
    stays_hidden(true, "\"Authorization: Basic {{ .Values.db.pin | b64enc }}\"");
    stays_hidden(true, "|\n    user=me\n\n    pin={{ .Values.db.pin }}");
}

#[test]
fn a_value_in_an_encoded_map_is_hidden() {
    stays_hidden(false, "#@ yaml.encode(data.values.db)");
    stays_hidden(false, "#@ base64.encode(json.encode({'auth': data.values.db}))");
}

#[test]
fn a_value_is_hidden_whichever_argument_it_is() {
    stays_hidden(true, r#"{{ list "user" .Values.db.pin | join "," }}"#);
    stays_hidden(true, r#"{{ dict "pin" .Values.db.pin | toJson | b64enc }}"#);
    stays_hidden(true, r#"{{ .Chart.Name | replace "app" .Values.db.pin }}"#);
}

#[test]
fn a_misspelt_field_of_a_secret_is_hidden_too() {
    let desk = Desk::new();
    stage(&desk, &[with(secret("login", json!({})), "stringdata.password", json!(OLD))]);
    discreet(desk.fails("pkg diff app ./app")).has(&["stringdata: field not declared"]);
}

#[test]
fn a_value_is_hidden_when_it_is_escaped_or_indented() {
    let desk = Desk::new();
    let (password, lines) = (format!("{OLD}\"&more"), ["c2VjcmV0LWxpbmUtb25lLi4u", "c2VjcmV0LWxpbmUtdHdvLi4u"]);
    let files = json!({
        "settings.json": json!({"password": password}).to_string(),
        "settings.yaml": format!("key: |\n  {}\n", lines.join("\n  ")),
    });
    stage(
        &desk,
        &[secret("login", json!({"password": password, "key": lines.join("\n")})), config_map("files", files)],
    );
    discreet(desk.run("pkg diff app ./app")).has(&["settings.json", "settings.yaml"]).lacks(&lines);
}
