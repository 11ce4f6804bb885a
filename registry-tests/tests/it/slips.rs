//! Everyday slips and awkward input on the command line.

use serde_json::json;

use crate::desk::{Desk, config_map};

#[test]
fn a_values_secret_is_hidden_whatever_its_keys_and_types() {
    let desk = Desk::new();
    let template = r#"
        #@ load("@ytt:data", "data")
        #@ load("@ytt:json", "json")
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data:
          all: #@ json.encode(data.values)
    "#;
    desk.package("app", "1.0.0", &[&template]);
    let text = "pin: 98765432\nuser: {name: first-secret}\npassword: second&secret\n";
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}, "stringData": {"v": text}});
    desk.package("keys", "1.0.0", &[&secret]);
    desk.run("pkg install ./keys");
    let said = desk.run("pkg diff app ./app --values-secret mine");
    said.has(&["(hidden)"]).lacks(&["98765432", "first-secret", "second"]);
}

#[test]
fn a_version_cannot_be_given_twice() {
    let desk = Desk::new();
    desk.fails("pkg diff app app@2 --version 1").has(&["given twice"]);
    desk.fails("pkg upgrade --install app@1 app@2").has(&["given twice"]);
}

#[test]
fn a_build_leaves_out_the_archives_of_earlier_builds() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    let digest = |to: &str| desk.run(&format!("pkg build app -d {to} -o json")).json()["digest"].clone();
    let first = digest("app");
    assert_eq!(digest("new/"), first);
    assert!(desk.path("app/app-1.0.0.tgz").is_file() && desk.path("new/app-1.0.0.tgz").is_file());
}

#[test]
fn an_overlay_is_the_same_with_a_leading_dot() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info"}))]);
    desk.write("mine.yaml", config_map("settings", json!({"old": "1"})));
    desk.run("pkg install ./app --overlay mine.yaml");
    desk.write("mine.yaml", config_map("settings", json!({"new": "1"})));
    desk.run("pkg upgrade app --overlay ./mine.yaml");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"level": "info", "new": "1"}));
    desk.run("pkg upgrade app --detach mine.yaml");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"level": "info"}));
}

#[test]
fn an_upgrade_that_names_no_package_tells_of_edits_to_its_directory() {
    let (desk, told) = (Desk::new(), ["./app differs from the release's copy", "`pkg upgrade app ./app`"]);
    let level = || desk.get("v1", "configmaps/settings")["data"]["level"].clone();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info"}))]);
    desk.run("pkg install ./app");
    desk.run("pkg diff app").lacks(&told);

    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "debug"}))]);
    desk.run("pkg diff app").has(&told);
    desk.run("pkg upgrade app").has(&told);
    assert_eq!(level(), "info");
    desk.run("pkg upgrade app ./app").lacks(&told);
    assert_eq!(level(), "debug");

    desk.write("app/templates/more.yaml", config_map("more", json!({})));
    desk.run("pkg diff app").has(&told);
    desk.run("pkg upgrade app ./app");
    std::fs::remove_file(desk.path("app/templates/more.yaml")).unwrap();
    desk.run("pkg diff app").has(&told);

    desk.write("app/package.yaml", "{apiVersion: packaging.pkg/v1, kind: Package, name: other, version: 1.0.0}");
    desk.run("pkg diff app").lacks(&told);
    std::fs::remove_dir_all(desk.path("app")).unwrap();
    desk.run("pkg diff app").lacks(&told);
}

#[test]
fn a_dependency_that_was_fetched_is_no_edit_to_a_chart() {
    let desk = Desk::new();
    desk.write("db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    desk.write("db/templates/db.yaml", config_map("db", json!({})));
    let dependencies = "[{name: db, version: 1.0.0, repository: 'file://../db'}]";
    desk.write(
        "app/Chart.yaml",
        format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: {dependencies}}}"),
    );
    desk.run("pkg install ./app");
    desk.run("pkg diff app").lacks(&["differs from"]);
    desk.write("app/values.yaml", "size: 1");
    desk.run("pkg diff app").has(&["./app differs from"]);
}

#[test]
fn reuse_values_is_refused_with_what_it_would_undo() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"level": "info"}))]);
    desk.write("app/values.yaml", "size: 1");
    desk.write("app/profiles/prod/values.yaml", "size: 3");
    desk.run("pkg install ./app --set size=2");
    desk.fails("pkg upgrade app --reuse-values --unset size").has(&["undo --unset"]);
    desk.fails("pkg upgrade app --reuse-values --profile prod").has(&["undo --profile"]);
    desk.run("pkg upgrade app --reuse-values");
}

#[test]
fn helms_habits_work() {
    let desk = Desk::new();
    for version in ["1.0.0", "2.0.0"] {
        desk.package("app", version, &[&config_map("settings", json!({}))]);
        desk.run("pkg push app ./elsewhere");
    }
    desk.run("pkg package app").has(&["app-2.0.0.tgz"]);
    desk.fails("pkg template ./app --version 1").has(&["is on disk"]);
    desk.run("pkg install first app --version 1 --registry ./elsewhere");
    desk.run("pkg diff first app --registry ./elsewhere").has(&["no range is given", "1.0.0 → 2.0.0"]);

    desk.package("second", "1.0.0", &[&config_map("more", json!({}))]);
    desk.run("pkg install ./second");
    desk.run("pkg uninstall first second");
    assert!(desk.names("v1", "configmaps").is_empty());
}

#[test]
fn labels_that_are_no_map_are_refused_and_not_replaced() {
    let desk = Desk::offline();
    desk.package(
        "app",
        "1.0.0",
        &[&"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  labels: [team=blue]"],
    );
    desk.fails("pkg render ./app").has(&["`metadata.labels` must be a map", "all.yaml:5"]);
}

#[test]
fn an_empty_registry_is_said_to_be_empty() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    desk.fails("pkg push ./app --registry ''").has(&["the registry's name is empty", "host[:port][/prefix]"]);
}

#[test]
fn an_overlay_that_is_given_as_values_is_pointed_out_also_when_the_render_fails() {
    let desk = Desk::offline();
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    desk.write("app/values.yaml", "kind: small");
    desk.write("object.yaml", config_map("settings", json!({"level": "debug"})));
    desk.write("ytt.yaml", "#@overlay/match by=overlay.all\n---\ndata: {level: debug}");
    desk.write("values.yaml", "{kind: large, metadata: {team: blue}}");
    desk.run("pkg render ./app -f object.yaml").has(&["object.yaml looks like an overlay", "--overlay"]);
    desk.run("pkg render ./app -f values.yaml").lacks(&["--overlay"]);
    desk.write("app/values.schema.json", json!({"additionalProperties": false, "properties": {"kind": {}}}));
    desk.fails("pkg render ./app -f ytt.yaml").has(&["ytt.yaml looks like an overlay", "--overlay", "unknown value"]);
}

#[test]
fn an_edit_to_a_kustomizations_base_or_dotfile_is_told_of() {
    let (desk, told) = (Desk::new(), ["./prod differs from the release's copy"]);
    desk.write("base/kustomization.yaml", "resources: [map.yaml]");
    desk.write("base/map.yaml", config_map("base", json!({"level": "info"})));
    desk.write("prod/kustomization.yaml", "{resources: [../base], configMapGenerator: [{name: own, envs: [.env]}]}");
    desk.write("prod/.env", "A=1");
    desk.run("pkg install app ./prod");
    for (file, text) in [("prod/.env", "A=2".to_owned()), ("base/map.yaml", config_map("base", json!({})).to_string())]
    {
        desk.run("pkg diff app").lacks(&told);
        desk.write(file, text);
        desk.run("pkg diff app").has(&told);
        desk.run("pkg upgrade app ./prod");
    }
}

#[test]
fn a_pkgignore_takes_from_a_chart_only_what_it_lists() {
    let desk = Desk::offline();
    desk.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    let names = "{{ range $name, $_ := .Files.Glob `**` }}{{ $name }} {{ end }}";
    let template = config_map("files", json!({"names": names})).to_string();
    desk.write("web/templates/all.yaml", format!("# {{{{ .Files.Get \".named\" | len }}}}\n{template}"));
    for file in [".named", ".unnamed", ".asked", "files/.inner", "files/.listed", "notes/todo"] {
        desk.write(&format!("web/{file}"), "text");
    }
    let names = || desk.run("pkg render ./web --raw").documents()[0]["data"]["names"].clone();
    assert_eq!(names(), ".named files/.inner files/.listed notes/todo ");
    desk.write("web/.pkgignore", "notes/\n.listed\n!.asked");
    assert_eq!(names(), ".asked .named files/.inner ");
}

#[test]
fn a_json_patch_given_as_values_and_a_directory_of_kustomizations_get_a_hint() {
    let desk = Desk::offline();
    desk.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    desk.write("web/templates/all.yaml", config_map("web", json!({})));
    desk.write("patch.yaml", "{target: {kind: ConfigMap}, patch: [{op: add, path: /data/a, value: b}]}");
    desk.run("pkg render ./web -f patch.yaml").has(&["looks like an overlay", "--overlay"]);
    desk.write("apps/one/kustomization.yaml", "resources: [map.yaml]");
    desk.write("apps/one/map.yaml", config_map("one", json!({})));
    desk.fails("pkg render ./apps").has(&["name its directory; --follow"]);
}

#[test]
fn a_release_that_helm_already_has_is_not_given_again() {
    let desk = Desk::new();
    desk.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    desk.write("web/templates/all.yaml", config_map("web", json!({})));
    desk.run("pkg install ./web");
    desk.run("pkg adopt web --undo").lacks(&["already"]);
    desk.run("pkg adopt web --undo").has(&["Helm already has", "nothing was changed"]);
    desk.fails("pkg adopt other --undo").has(&["there is no release `other`"]);
}
