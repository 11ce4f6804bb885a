//! What a release sees of its dependencies, and what a failure holds back.

use pkg_registry_tests::eventually;
use serde_json::json;

use super::{ECHO, after, chart, maps, release, results, simple, stack, word};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{CRDS, Cleanup, Running, crd, job, object, own_group, secret};

#[test]
fn a_release_is_planned_with_the_kinds_and_secrets_of_its_dependencies() {
    let desk = Desk::new();
    let group = own_group(&desk);
    let _crd = Cleanup(desk.api(), format!("{CRDS}/kites.{group}"));
    let mut kind = crd(&group, "Kite", &["v1"]);
    kind["spec"]["versions"][0]["subresources"] = json!({});
    desk.package("base", "1.0.0", &[&kind, &secret("shared", json!({"values.yaml": "word: correct-horse"}))]);
    let kite = object(&format!("{group}/v1"), "Kite", "red", json!({}));
    let found = r#"{{ if lookup "v1" "Secret" .Release.Namespace "shared" }}"#;
    chart(
        &desk,
        "app",
        &format!(
            "{ECHO}\n---\n{found}{{{{ if .Capabilities.APIVersions.Has \"{group}/v1\" }}}}{kite}{{{{ end }}}}{{{{ end }}}}"
        ),
    );
    let app = release("app", json!({"dependsOn": [{"name": "middle"}], "valuesFrom": [{"secret": "shared"}]}));
    simple(&desk, ["middle"]);
    stack(&desk, &[app, after("middle", "base"), release("base", json!({}))]);
    desk.exits(2, "pkg diff ./all.yaml --detailed-exitcode")
        .has(&["create Kite/red", "defines its kind"])
        .lacks(&["correct-horse"]);
    desk.run("pkg apply ./all.yaml").lacks(&["correct-horse", "has changed since"]);
    assert_eq!(word(&desk, "app"), "correct-horse");
    assert_eq!(desk.names(&format!("{group}/v1"), "kites"), ["red"]);

    desk.package("base", "1.0.1", &[&kind, &secret("shared", json!({"values.yaml": "word: battery-staple"}))]);
    desk.run("pkg diff ./all.yaml").has(&["update ConfigMap/app"]).lacks(&["battery-staple"]);
    let said = desk.run("pkg uninstall ./all.yaml --delete-data -o json");
    assert_eq!(results(&said), ["app uninstalled", "middle uninstalled", "base uninstalled"]);
    eventually("the CRD to go", || desk.api().get(&format!("{CRDS}/kites.{group}")).is_none().then_some(()));
}

#[test]
fn a_release_follows_the_one_that_renders_its_namespace_or_brings_the_same_crd() {
    let desk = Desk::new();
    let (group, namespace) = (own_group(&desk), format!("{}-inner", desk.namespace().name()));
    let _made =
        [format!("{CRDS}/kites.{group}"), format!("/api/v1/namespaces/{namespace}")].map(|it| Cleanup(desk.api(), it));
    desk.package(
        "home",
        "1.0.0",
        &[&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})],
    );
    chart(&desk, "echo", ECHO);
    desk.write("echo/crds/kites.yaml", crd(&group, "Kite", &["v1"]));
    let [mut inner, left, right] = ["inner", "left", "right"].map(|name| release(name, json!({"package": "./echo"})));
    inner["metadata"]["namespace"] = namespace.into();
    stack(&desk, &[inner, left, right, release("home", json!({}))]);
    let said = desk.run("pkg apply ./all.yaml -o json");
    assert_eq!(results(&said), ["home installed", "inner installed", "left installed", "right installed"]);
}

#[test]
fn a_failure_holds_back_its_dependents_and_the_next_run_goes_on() {
    let desk = Desk::new();
    let [_, _, docs] = simple(&desk, ["api", "web", "docs"]);
    desk.package("db", "1.0.0", &[&job("migrate", "crash:1")]);
    stack(&desk, &[after("web", "api"), after("api", "db"), release("db", json!({})), docs]);
    let said = desk.fails("pkg apply ./all.yaml -o json");
    assert_eq!(results(&said), ["db failed", "api skipped", "web skipped", "docs installed"]);
    assert!(said.json()["releases"][2]["reason"].as_str().unwrap().ends_with("/db, which failed"));
    assert_eq!(maps(&desk), ["docs"]);

    desk.package("db", "1.0.1", &[&config_map("db", json!({}))]);
    assert_eq!(
        results(&desk.run("pkg apply ./all.yaml -o json")),
        ["db installed", "api installed", "web installed", "docs unchanged"]
    );
}

#[test]
fn releases_that_wait_do_not_keep_others_from_starting() {
    let desk = Desk::new();
    chart(&desk, "slow", &deployment("NAME", "never-ready:1").to_string().replace("NAME", "{{ .Release.Name }}"));
    let documents: Vec<_> =
        (0..34).map(|index| release(&format!("slow{index}"), json!({"package": "./slow"}))).collect();
    stack(&desk, &documents);
    let _running = Running::start(&desk, "pkg apply ./all.yaml");
    eventually("all to start", || (desk.names("apps/v1", "deployments").len() == 34).then_some(()));
}

#[test]
fn a_deletion_that_was_not_shown_is_not_made() {
    let desk = Desk::new();
    let [base] = simple(&desk, ["base"]);
    // Only the server adds the UID, so the plan cannot know that the chart will see one.
    let uid = r#"{{ if not (dig "metadata" "uid" "" (lookup "v1" "ConfigMap" .Release.Namespace "base")) }}"#;
    chart(&desk, "app", &format!("{ECHO}\n---\n{uid}{}{{{{ end }}}}", config_map("spare", json!({"word": "one"}))));
    desk.run("pkg install ./app");
    stack(&desk, &[base, after("app", "base")]);
    desk.fails("pkg apply ./all.yaml").has(&["would also delete ConfigMap/spare"]);
    assert_eq!(maps(&desk), ["app", "base", "spare"]);
    desk.run("pkg apply ./all.yaml").has(&["- delete ConfigMap/spare"]);
}
