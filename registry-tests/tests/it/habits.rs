//! What the users of Helm, Kustomize and Carvel type out of habit.

use serde_json::json;

use crate::desk::{Desk, config_map};
use crate::scene::annotated;

const VALUES: &str = "# How to greet.\ngreeting: hello\n";

/// The chart `./app`: one ConfigMap, a hook, a test, notes and a README.
fn with_chart(desk: Desk) -> Desk {
    let hook = |name: &str, event: &str| annotated(config_map(name, json!({})), "helm.sh/hook", event);
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values }}";
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/values.yaml", VALUES);
    desk.write("app/Readme.md", "Read me.");
    desk.write("app/templates/settings.yaml", settings);
    desk.write("app/templates/hook.yaml", hook("prepare", "pre-install"));
    desk.write("app/templates/test.yaml", hook("probe", "test"));
    desk.write("app/templates/NOTES.txt", "Say {{ .Values.greeting }}.");
    desk
}

#[test]
fn a_revision_gives_its_notes_and_metadata() {
    let desk = with_chart(Desk::new());
    desk.run("pkg install ./app");
    desk.run("pkg upgrade app --set greeting=goodbye");
    assert_eq!(desk.run("pkg get notes app").stdout, "Say goodbye.\n");
    assert_eq!(desk.run("pkg get notes app --revision 1").stdout, "Say hello.\n");
    desk.run("pkg get metadata app --revision 1").has(&["app 1.0.0", "superseded"]);
    desk.fails("pkg get metadata app --revision 7").has(&["has no revision 7"]);

    desk.run("pkg get all app").has(&["Revision:  2", "greeting: goodbye", "name: prepare", "Say goodbye."]);
    let all = desk.run("pkg get all app -o json").json();
    assert_eq!(all["values"], json!({"greeting": "goodbye"}));
    assert_eq!(all["manifest"][0]["metadata"]["name"], "settings");

    let latest = desk.run("pkg history app --max 1 -o json").json();
    assert_eq!((latest.as_array().unwrap().len(), &latest[0]["revision"]), (1, &json!(2)));
    assert_eq!(desk.run("pkg list -aq").stdout, "app\n");

    desk.run("pkg uninstall absent app --ignore-not-found").has(&["no release `absent`", "Uninstalled app"]);
    desk.fails("pkg uninstall app");
}

#[test]
fn show_prints_the_values_file_and_the_readme() {
    let desk = with_chart(Desk::offline());
    assert_eq!(desk.run("pkg show values ./app --raw").stdout, VALUES);
    assert_eq!(desk.run("pkg show readme ./app").stdout, "Read me.\n");
    desk.run("pkg create other");
    desk.fails("pkg show readme ./other").has(&["has no README.md"]);
}

#[test]
fn a_render_can_be_narrowed() {
    let desk = with_chart(Desk::offline());
    let names = |flags: &str| {
        let documents = desk.run(&format!("pkg template ./app {flags}")).documents();
        let mut names = Vec::from_iter(documents.iter().map(|it| it["metadata"]["name"].as_str().unwrap()));
        names.sort_unstable();
        names.join(" ")
    };
    assert_eq!(names("--only configmap"), "prepare probe settings");
    assert_eq!(names("--skip-tests"), "prepare settings");
    assert_eq!(names("--no-hooks --raw"), "settings");
    assert_eq!(names("--only configmap/probe --only ConfigMap/settings"), "probe settings");
    desk.fails("pkg render ./app --only ConfigMap/setings").has(&["did you mean `ConfigMap/settings`?"]);

    desk.write(
        "app/templates/_map.tpl",
        format!("{{{{ define \"map\" }}}}{} {{{{ end }}}}", config_map("helped", json!({}))),
    );
    desk.write("app/templates/short.yaml", "{{ include \"map\" . }}");
    desk.write("app/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0");
    desk.write("app/charts/db/templates/settings.yaml", config_map("db", json!({})));
    assert_eq!(names("-s templates/settings.yaml"), "settings");
    assert_eq!(names("-s 'templates/s*.yaml' --raw"), "helped settings");
    assert_eq!(names("--show-only charts/db/templates/settings.yaml -s templates/hook.yaml"), "db prepare");
    desk.fails("pkg template ./app -s templates/setings.yaml").has(&["did you mean `templates/settings.yaml`?"]);
}

#[test]
fn a_render_can_be_written_file_by_file_but_not_over_its_package() {
    let desk = with_chart(Desk::offline());
    desk.run("pkg template ./app --output-dir out").has(&["wrote out/app/templates/hook.yaml"]);
    let read = |path: &str| std::fs::read_to_string(desk.path(path)).unwrap();
    assert!(read("out/app/templates/settings.yaml").contains("greeting: hello"));
    desk.package("plain", "1.0.0", &[&config_map("one", json!({})), &config_map("two", json!({}))]);
    desk.run("pkg render ./plain --output-dir out");
    assert_eq!(read("out/plain/templates/all.yaml").matches("kind: ConfigMap").count(), 2);
    for package in ["app", "plain"] {
        desk.fails(&format!("pkg render ./{package} --output-dir .")).has(&["the package's own files"]);
    }
    assert!(read("app/templates/settings.yaml").contains("toJson"));
}

#[test]
fn files_are_named_by_their_package_wherever_it_lies() {
    let desk = Desk::offline();
    let hook = |event: &str| annotated(config_map("migrate", json!({})), "helm.sh/hook", event);
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [config_map("listed", json!({}))]});
    desk.write("charts/source/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("charts/source/templates/install.yaml", hook("pre-install"));
    desk.write("charts/source/templates/upgrade.yaml", hook("pre-upgrade"));
    desk.write("charts/source/templates/list.yaml", list);
    desk.run("pkg render ./charts/source -s templates/upgrade.yaml").has(&["pre-upgrade"]).lacks(&["pre-install"]);
    desk.run("pkg render ./charts/source --output-dir out");
    for file in ["install", "upgrade", "list"] {
        assert!(desk.path(&format!("out/app/templates/{file}.yaml")).is_file(), "{file}");
    }

    desk.run("pkg init charts/web");
    desk.run("pkg render ./charts/web -s templates/app.yaml").has(&["kind: Deployment"]);
    desk.run(&format!("pkg render '{}' --output-dir out", desk.path("charts/web").display()));
    assert!(desk.path("out/web/templates/app.yaml").is_file());
}

#[test]
fn a_literal_value_stays_as_it_is() {
    let desk = with_chart(Desk::offline());
    for value in [r"a,b=c\d", "{x,y}", "true", "", r"ends\"] {
        let said = desk.run(&format!("pkg render ./app --no-hooks --set-literal 'greeting={value}'"));
        assert_eq!(said.documents()[0]["data"]["greeting"], value);
    }
}

#[test]
fn another_tools_word_gets_ours() {
    let desk = Desk::offline();
    desk.write("base/kustomization.yaml", "configMapGenerator: [{name: settings}]");
    for (line, advice) in [
        ("version", "pkg --version"),
        ("dependency update ./app", "--update-lock"),
        ("-n shop registry login example.com", "pkg login"),
        ("deploy -a app -f .", "pkg upgrade --install"),
        ("upgrade app --force", "--recreate"),
        ("upgrade app --wait=false", "--no-wait"),
        ("install ./app --post-renderer=./patch", "--overlay"),
        ("delete -a app", "first argument"),
        ("apply -k base", "the directory is the package"),
        ("build base", "pkg render"),
        ("render -f base", "-f gives it values"),
        ("render ./base --data-value a=1", "--set-string"),
        ("render ./base -v a=hunter2", "--set a="),
    ] {
        desk.fails(&format!("pkg {line}")).has(&["hint", advice]).lacks(&["hunter2"]);
    }
    desk.fails("pkg list --force").has(&["unexpected argument"]).lacks(&["--recreate"]);
    desk.fails("pkg repo version").has(&["unrecognized subcommand"]);
}

#[test]
fn a_release_of_helms_leads_to_adopt() {
    let desk = with_chart(Desk::new());
    desk.run("helm install app ./app --no-hooks");
    desk.fails("pkg status app").has(&["`pkg adopt app`"]);
    desk.fails("pkg upgrade --install app ./app").has(&["`pkg adopt app` takes over Helm's release"]);
}
