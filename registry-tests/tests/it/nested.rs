//! Packages made of packages, through the commands that must see through them.

use std::fs;

use pkg_registry_tests::GitServer;
use serde_json::json;

use crate::copy::{image_of, publish};
use crate::desk::{Desk, deployment};
use crate::signatures::{signing_desk, trust};

const SIZED: &str = r#"
    #@ load("@ytt:data", "data")
    #@ load("@pkg:release", "release")
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: #@ release.name
    data:
      size: #@ data.values.size
"#;

fn manifest(name: &str, sources: &str) -> String {
    format!("apiVersion: packaging.pkg/v1\nkind: Package\nname: {name}\nversion: 1.0.0\nsources: {sources}\n")
}

fn wrap(desk: &Desk, name: &str, sources: &str) {
    desk.write(&format!("{name}/package.yaml"), manifest(name.rsplit('/').next().unwrap(), sources));
}

fn push_store(desk: &Desk, version: &str, size: &str) {
    desk.package("store", version, &[&SIZED]);
    desk.write("store/values.yaml", format!("# How much it holds.\nsize: {size}"));
    desk.run("pkg push ./store");
}

#[test]
fn the_tools_for_values_see_through_named_sources() {
    let desk = Desk::offline();
    push_store(&desk, "1.0.0", "default");
    wrap(
        &desk,
        "platform",
        "[{name: db, package: store@1}, {name: cache, package: store@1, condition: cache.enabled}]",
    );
    desk.write("platform/values.yaml", "db: {size: large}\ncache: {enabled: true}");
    desk.run("pkg push ./platform");

    let explained = desk.run("pkg explain platform@1 configmap/platform-db data.size --set db.size=x");
    explained.has(&["--set db.size", "values.yaml:1", ".sources/db/values.yaml:2", ".sources/db/templates/all.yaml"]);
    desk.run("pkg explain platform@1 --value cache.size").has(&["default", "platform-cache"]).lacks(&["platform-db"]);
    assert_eq!(desk.run("pkg lint ./platform -o json").json()["findings"], json!([]));
    desk.run("pkg lint ./platform --set db.sise=x").has(&["`db.sise`", "did you mean `db.size`"]);
    desk.run("pkg show values platform@1").has(&["db.size", "large", "cache.size", "How much it holds."]);
    desk.run("pkg show platform@1").has(&[
        "db: store 1.0.0 (package, from store@1)",
        "cache: store 1.0.0 (package, from store@1, if cache.enabled)",
    ]);

    desk.write("platform/values.schema.json", json!({"additionalProperties": false, "properties": {"team": {}}}));
    for package in ["platform@1", "./platform"] {
        let schema = desk.run(&format!("pkg schema {package}")).json();
        assert_eq!(schema["properties"]["db"]["properties"]["size"]["default"], "large");
        assert_eq!(schema["properties"]["cache"]["properties"]["enabled"]["type"], "boolean");
    }
    assert_eq!(desk.run("pkg render ./platform").documents().len(), 2);
}

#[test]
fn the_manifests_schema_accepts_each_form_of_a_source() {
    let desk = Desk::offline();
    desk.package("checker", "1.0.0", &[&SIZED.replace("data.values.size", "data.values.name")]);
    desk.write("checker/values.schema.json", desk.run("pkg schema --manifest").stdout);
    let chart = "repository: 'https://charts.example.com', chart: redis";
    let named = format!("{{name: cache, {chart}, version: '20', condition: cache.enabled}}");
    desk.write(
        "good.yaml",
        manifest("a", &format!("[templates, a@1, {{{chart}}}, {named}, {{name: db, package: ./db}}]")),
    );
    desk.run("pkg render ./checker -f good.yaml");
    for source in
        ["{name: db}", "{name: global, package: a}", "{package: a, chart: b}", "{package: a, condition: 'a b'}"]
    {
        desk.write("bad.yaml", manifest("a", &format!("[{source}]")));
        desk.fails("pkg render ./checker -f bad.yaml").has(&["`sources[0]` does not fit"]);
    }
}

#[test]
fn a_package_in_a_directory_has_a_lock_of_its_own() {
    let desk = Desk::offline();
    push_store(&desk, "1.0.0", "old");
    wrap(&desk, "platform", "[{name: data, package: ./data}]");
    wrap(&desk, "platform/data", "[{name: db, package: store@1}]");
    desk.run("pkg build ./platform");
    assert!(fs::read_to_string(desk.path("platform/data/package.lock")).unwrap().contains("store@1"));
    push_store(&desk, "1.1.0", "new");
    for package in ["./platform", "./platform-1.0.0.tgz"] {
        desk.run(&format!("pkg render {package}")).has(&["name: platform-data-db", "size: old"]);
    }
    desk.run("pkg build ./platform --update-lock");
    desk.run("pkg render ./platform").has(&["size: new"]);
}

#[test]
fn a_cycle_through_git_is_refused() {
    let (desk, server) = (Desk::offline(), GitServer::open().unwrap());
    let reference = |directory: &str| format!("git+{}//{directory}", server.url());
    let listing = |name: &str, other: &str| manifest(name, &format!("[{{name: it, package: '{}'}}]", reference(other)));
    server.commit(&[("a/package.yaml", &listing("a", "b")), ("b/package.yaml", &listing("b", "a"))]);
    desk.fails(&format!("pkg render {}", reference("a"))).has(&["cycle", "package.yaml:5"]);
}

#[test]
fn kcl_that_a_nested_package_fetched_is_not_the_users_own() {
    let desk = Desk::offline();
    desk.write("module/main.k", "items = []");
    desk.run("pkg push ./module --package-name module --version 1.0.0");
    wrap(&desk, "platform", "[inner]");
    wrap(&desk, "platform/inner", "[module@1]");
    desk.fails("pkg render ./platform").has(&["--allow-kcl"]);
}

#[test]
fn passwords_outlast_reordering_and_switching_off_and_stay_hidden() {
    let desk = Desk::new();
    desk.write("app/store/Chart.yaml", "apiVersion: v2\nname: store\nversion: 1.0.0");
    desk.write(
        "app/store/templates/secret.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  \
        password: {{ randAlphaNum 20 | quote }}\n  token: {{ .Values.token | default \"none\" }}",
    );
    desk.write("app/values.yaml", "cache: {enabled: true}");
    let (db, cache) = ("{name: db, package: store}", "{name: cache, package: store, condition: cache.enabled}");
    wrap(&desk, "app", &format!("[{db}, {cache}]"));
    desk.run("pkg install app ./app --set db.token=correct-horse").lacks(&["correct-horse"]);
    desk.run("pkg explain app --value db.token").lacks(&["correct-horse"]);
    let passwords =
        || ["db", "cache"].map(|name| desk.get("v1", &format!("secrets/app-{name}"))["data"]["password"].clone());
    let first = passwords();
    assert!(first[0] != first[1] && first.iter().all(|password| password.is_string()));

    wrap(&desk, "app", &format!("[{cache}, {db}]"));
    desk.run("pkg upgrade app ./app");
    assert_eq!(passwords(), first);
    desk.run("pkg upgrade app ./app --set cache.enabled=false");
    assert_eq!(passwords(), [first[0].clone(), json!(null)]);
    desk.run("pkg diff app ./app --detailed-exitcode");
    desk.run("pkg upgrade app ./app --set cache.enabled=true");
    assert_eq!(passwords(), first);
}

#[test]
fn a_trust_rule_holds_for_a_source_of_a_nested_package() {
    let (desk, registry) = signing_desk();
    push_store(&desk, "1.0.0", "default");
    wrap(&desk, "platform", "[{name: data, package: data}]");
    wrap(&desk, "platform/data", "[{name: db, package: store@1}]");
    trust(&desk, &[(&registry, "key", "ours.pub")]);
    desk.fails("pkg render ./platform").has(&["signature", "data/package.yaml:5"]);
    desk.run("pkg sign store --key ours.key");
    desk.run("pkg render ./platform").has(&["platform-data-db"]);
}

#[test]
fn a_copy_takes_the_images_of_nested_and_switched_off_sources() {
    let (desk, registry) = signing_desk();
    let (image, _) = publish(&desk, &registry);
    let far = format!("{registry}/far");
    wrap(&desk, "mall", "[{name: shop, package: shop@1}]");
    desk.run("pkg push ./mall");
    assert_eq!(desk.run(&format!("pkg copy mall {far} -o json")).json()["images"], 1);
    assert_eq!(
        image_of(&desk.run(&format!("pkg render oci://{far}/mall")).documents()[0]),
        format!("{far}/mall@{image}")
    );

    wrap(&desk, "extra", "[{name: web, package: web, condition: web.enabled}]");
    desk.write("extra/values.yaml", "web: {enabled: false}");
    desk.write("extra/web/all.yaml", deployment("web", &format!("{registry}/app:1")));
    desk.run("pkg push ./extra --lock-images");
    let rendered = desk.run("pkg render extra@1 --set web.enabled=true").documents();
    assert_eq!(image_of(&rendered[0]), format!("{registry}/app@{image}"));
}
