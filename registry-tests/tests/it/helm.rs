//! Helm charts, rendered and deployed.

mod corners;
mod crds;
mod expressions;
mod flags;
mod generated;
mod hooks;
mod passwords;

use serde_json::{Value, json};

use crate::desk::Desk;

/// Writes, or writes anew, the chart `./app` with each template in a file of its own.
fn chart(desk: &Desk, version: &str, values: &str, templates: &[&dyn ToString]) {
    _ = std::fs::remove_dir_all(desk.path("app"));
    desk.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}"));
    desk.write("app/values.yaml", values);
    for (index, template) in templates.iter().enumerate() {
        desk.write(&format!("app/templates/{index}.yaml"), template.to_string());
    }
}

/// A template of the ConfigMap `seen`, with the value of an expression as JSON.
fn showing(expression: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: seen}}\ndata:\n  it: {{{{ toJson ({expression}) | quote }}}}"
    )
}

fn shown(object: &Value) -> Value {
    serde_json::from_str(object["data"]["it"].as_str().unwrap()).unwrap()
}

fn seen(desk: &Desk) -> Value {
    shown(&desk.get("v1", "configmaps/seen"))
}

#[test]
fn a_packaged_chart_with_an_archived_subchart_renders_as_in_helm() {
    let desk = Desk::offline();
    desk.write("db/Chart.yaml", "{apiVersion: v2, name: db, version: 2.1.0}");
    desk.write("db/values.yaml", "{size: 2500000, exports: {link: {dbPort: 5432}}}");
    desk.write("db/init.sql", "select 1;");
    desk.write("db/templates/db.yaml", showing(r#"list .Chart.Name (print .Values.size) (.Files.Get "init.sql")"#));
    chart(&desk, "1.0.0", "", &[&showing(".Values.dbPort")]);
    let dependency = "[{name: db, version: 2.x, alias: store, import-values: [link]}]";
    desk.write("app/Chart.yaml", format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: {dependency}}}"));
    // It does not reach into the subchart's archive, nor into the chart's own.
    desk.write("app/.helmignore", "*.sql");
    desk.run("helm package db --destination app/charts");
    desk.run("helm package app");
    for (package, flags) in [("./app", ""), ("./app-1.0.0.tgz", ""), ("./app", "--set store.size=3000000")] {
        let ours = desk.run(&format!("pkg render {package} --raw {flags}")).documents();
        assert_eq!(ours, desk.run(&format!("helm template {package} {flags}")).documents(), "{package} {flags}");
        assert_eq!(shown(&ours[0])[2], "select 1;\n");
    }
}

#[test]
fn a_package_gives_its_values_and_overlays_to_a_chart() {
    let desk = Desk::offline();
    desk.write(
        "mine/package.yaml",
        "{apiVersion: packaging.pkg/v1, kind: Package, name: mine, version: 1.0.0, sources: [web]}",
    );
    desk.write("mine/values.yaml", "{b: package, c: package, d: null}");
    desk.write("mine/overlays/label.yaml", "{kind: ConfigMap, metadata: {name: seen, labels: {team: ops}}}");
    desk.write("mine/web/Chart.yaml", "{apiVersion: v2, name: web, version: 3.0.0}");
    desk.write("mine/web/values.yaml", "{a: chart, b: chart, c: chart, d: chart}");
    desk.write("mine/web/templates/seen.yaml", showing(".Values"));
    let object = &desk.run("pkg render ./mine --set c=user").documents()[0];
    assert_eq!(shown(object), json!({"a": "chart", "b": "package", "c": "user"}));
    assert_eq!(object["metadata"]["labels"]["team"], "ops");
    desk.run("pkg show values ./mine").has(&[r#""chart""#, r#""package""#]);
}

#[test]
fn quirks_that_lose_something_get_a_warning() {
    let desk = Desk::offline();
    chart(&desk, "1.0.0", "hosts: [a, b]\nnone: []\nsize: 2500000", &[&showing("quote .Values.size")]);
    desk.run("pkg render ./app --set hosts[0]=c").has(&["drops the defaults of `hosts`", "values.yaml:1", "2.5e+06"]);
    desk.run("pkg render ./app --set none[0]=c,size=2500000").lacks(&["drops the defaults", "2.5e+06"]);
}

#[test]
fn schemas_of_charts_and_subcharts_are_checked() {
    let desk = Desk::offline();
    chart(&desk, "1.0.0", "", &[&showing("1")]);
    let properties = json!({"ip": {"format": "ipv4"}, "pod": {"$ref": "pod.json#/spec"}});
    desk.write(
        "app/values.schema.json",
        json!({"$schema": "https://json-schema.org/draft-07/schema", "properties": properties}),
    );
    desk.write("app/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    let size = json!({"$schema": "http://json-schema.org/schema#", "properties": {"size": {"type": "integer"}}});
    desk.write("app/charts/db/values.schema.json", size);
    desk.run("pkg render ./app --set ip=192.0.2.1,db.size=1").has(&["not checked against pod.json"]);
    desk.fails("pkg render ./app --set ip=nowhere").has(&["`ip`", "ipv4"]).lacks(&["nowhere"]);
    desk.write("mine.yaml", "db:\n  size: big");
    desk.fails("pkg render ./app -f mine.yaml").has(&["subchart `db`", "`size`", "mine.yaml:2"]);
    desk.write("app/values.schema.json", "{\n,}");
    desk.fails("pkg render ./app").has(&["values.schema.json:2"]);
}

#[test]
fn helm_takes_the_keys_and_certificates_that_we_make() {
    let desk = Desk::offline();
    let made = r#"list (genCA "rsa" 1) (genCAWithKey "ec" 1 (genPrivateKey "ecdsa")) (genCAWithKey "ed" 1 (genPrivateKey "ed25519"))"#;
    chart(&desk, "1.0.0", "", &[&showing(made)]);
    let authorities = shown(&desk.run("pkg render ./app").documents()[0]);
    assert!(authorities[1]["Key"].as_str().unwrap().starts_with("-----BEGIN EC PRIVATE KEY-----"));
    let signed =
        r#"(genSignedCert "leaf" nil nil 1 (buildCustomCert (b64enc .Values.Cert) (b64enc .Values.Key))).Cert"#;
    for authority in authorities.as_array().unwrap() {
        chart(&desk, "1.0.0", &authority.to_string(), &[&showing(signed)]);
        for command in ["helm template ./app", "pkg render ./app"] {
            desk.run(command).has(&["BEGIN CERTIFICATE"]);
        }
    }
}

#[test]
fn render_takes_api_versions() {
    let desk = Desk::offline();
    chart(
        &desk,
        "1.0.0",
        "",
        &[&showing(r#"list (.Capabilities.APIVersions.Has "x.io/v1") (.Capabilities.APIVersions.Has "apps/v1")"#)],
    );
    assert_eq!(shown(&desk.run("pkg render ./app").documents()[0]), json!([false, true]));
    assert_eq!(shown(&desk.run("pkg render ./app --api-versions x.io/v1").documents()[0]), json!([true, true]));
}

#[test]
fn a_release_remembers_its_version_of_helm() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "empty: null", &[&showing(".Values")]);
    desk.run("pkg install ./app --helm-version 3");
    desk.run("pkg upgrade app --set a=1");
    assert_eq!(seen(&desk), json!({"a": 1, "empty": null}));

    let request = desk.run("pkg get request app");
    assert_eq!(request.documents()[0]["spec"]["helmVersion"], 3);
    desk.run("pkg upgrade app --helm-version 4");
    assert_eq!(seen(&desk), json!({"a": 1}));
    desk.write("request.yaml", &request.stdout);
    desk.run("pkg apply -f request.yaml");
    assert_eq!(seen(&desk), json!({"a": 1, "empty": null}));
    desk.write("request.yaml", request.stdout.replace("helmVersion: 3", "helmVersion: 2"));
    desk.fails("pkg apply -f request.yaml").has(&["3 or 4", "request.yaml:"]);
}

#[test]
fn reused_values_keep_the_old_defaults() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "{a: old, b: old}", &[&showing(".Values")]);
    desk.run("pkg install ./app --set b=mine");
    chart(&desk, "2.0.0", "{a: new, b: new, c: new}", &[&showing(".Values")]);
    desk.run("pkg upgrade app ./app --reuse-values");
    assert_eq!(seen(&desk), json!({"a": "old", "b": "mine"}));
    desk.run("pkg upgrade app ./app --reset-then-reuse-values");
    assert_eq!(seen(&desk), json!({"a": "new", "b": "mine", "c": "new"}));
}

#[test]
fn lookup_reads_objects_and_lists_with_the_users_rights() {
    let desk = Desk::restricted();
    desk.run("kubectl create secret generic outside --from-literal a=b");
    let lookups = r#"list (lookup "v1" "Secret" .Release.Namespace "outside").data (lookup "v1" "Secret" .Release.Namespace "absent")
        (lookup "x.io/v1" "Unknown" "" "") (first (lookup "v1" "ServiceAccount" .Release.Namespace "").items).kind"#;
    desk.run("kubectl create serviceaccount one");
    chart(&desk, "1.0.0", "", &[&showing(lookups)]);
    desk.run("pkg install ./app");
    assert_eq!(seen(&desk), json!([{"a": "Yg=="}, {}, {}, "ServiceAccount"]));
    chart(&desk, "1.0.0", "", &[&showing(r#"lookup "v1" "Node" "" """#)]);
    desk.fails("pkg diff app ./app").has(&["lookup", "0.yaml:5"]);
}
