//! An edit shows, by whatever way it reaches an object, and a secret does not.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::flux::{COMPARE, repository};
use super::{changes, chart, commit, edit};
use crate::desk::Desk;

const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: linked}}";

#[test]
fn each_side_of_a_helmfile_has_its_own_chart() {
    let desk = Desk::offline();
    chart(&desk);
    desk.write("helmfile.yaml", "releases: [{name: web, chart: ./chart}]");
    commit(&desk);
    edit(&desk, "chart/values.yaml", "default", "edited");
    desk.run("pkg compare ./helmfile.yaml --base HEAD").has(&["web:edited", "chart/values.yaml:1"]);
}

#[test]
fn of_adjacent_edited_lines_each_change_names_its_own() {
    let desk = Desk::offline();
    chart(&desk);
    edit(&desk, "chart/templates/all.yaml", "web:", "{{ .Values.host }}/{{ .Values.name }}:");
    desk.write("chart/values.yaml", "host: old\nname: old\ntag: old\nextra: false");
    commit(&desk);
    desk.write("chart/values.yaml", "host: new\nname: new\ntag: new\nextra: true");
    let found = changes(&desk.run("pkg compare ./chart --base HEAD -o json"));
    let causes = |name: &str| found.iter().find(|it| it[0] == name).unwrap()[2].clone();
    let lines = |numbers: [u8; 3]| numbers.map(|number| format!("chart/values.yaml:{number}"));
    assert_eq!(causes("update Deployment/chart"), json!([["new/new:new", lines([1, 2, 3])]]));
    assert_eq!(causes("create ConfigMap/extra"), json!(lines([4, 1, 2])));
}

#[test]
fn an_edit_to_what_a_failed_release_never_got_to_read_counts_as_a_change() {
    let application = |sources: &str| {
        format!(
            "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a}}, \
             spec: {{destination: {{namespace: shared}}, sources: [{sources}]}}}}"
        )
    };
    let plugin = "{repoURL: here, path: apps, plugin: {name: p}}";
    let values = "{repoURL: here, path: absent, helm: {valueFiles: [$v/shared/map.yaml]}}, {repoURL: here, ref: v}";
    let variable = "{repoURL: here, path: absent, helm: {valueFiles: [/$ARGOCD_APP_NAMESPACE/map.yaml]}}";
    let flux = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, \
                spec: {path: apps, sourceRef: {kind: GitRepository, name: flux-system}}}";
    for declaration in [application(plugin), application(values), application(variable), flux.to_owned()] {
        let desk = Desk::offline();
        desk.write("cluster/a.yaml", &declaration);
        desk.write("apps/kustomization.yaml", "resources: [absent.yaml, ../shared]");
        desk.write("shared/kustomization.yaml", "resources: [map.yaml]");
        desk.write("shared/map.yaml", MAP);
        desk.write("other/map.yaml", MAP);
        commit(&desk);
        let compare = format!("{COMPARE} --root . --detailed-exitcode");
        edit(&desk, "other/map.yaml", "linked", "edited");
        desk.run(&compare);
        edit(&desk, "shared/map.yaml", "linked", "edited");
        desk.exits(2, &compare).has(&["The edit reaches what could not be compared"]);
    }
}

#[test]
fn a_directory_that_cannot_be_built_is_listed_and_the_rest_is_compared() {
    let desk = Desk::offline();
    for name in ["web", "vault"] {
        desk.write(&format!("apps/{name}/kustomization.yaml"), "resources: [map.yaml]");
        desk.write(&format!("apps/{name}/map.yaml"), MAP.replace("linked}", &format!("{name}}}, data: {{a: one}}")));
    }
    desk.write("apps/vault/ksops.yaml", "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: all}}");
    commit(&desk);
    // What changes, and what is not compared, with whether the edit has reached it.
    let compare = |code: i32| {
        let said = desk.exits(code, "pkg compare . --base HEAD --detailed-exitcode -o json");
        let describe = |it: &Value| json!([it["release"], it["changed"]]);
        let unfollowed: Vec<Value> = said.json()["unfollowed"].as_array().unwrap().iter().map(describe).collect();
        json!([changes(&said), unfollowed])
    };
    let reached = json!([[], [["./apps/vault", true]]]);

    edit(&desk, "apps/vault/kustomization.yaml", "resources:", "generators: [ksops.yaml]\nresources:");
    assert_eq!(compare(2), reached);
    commit(&desk);
    assert_eq!(compare(0), json!([[], [["./apps/vault", false]]]));
    desk.fails("pkg render . --follow").has(&["apps/vault/ksops.yaml:1"]);
    desk.fails("pkg lint . --follow").has(&["apps/vault/ksops.yaml:1", "Checked 1 object"]);

    edit(&desk, "apps/web/map.yaml", "one", "two");
    let change = json!(["update ConfigMap/web", "./", [["two", ["apps/web/map.yaml:1"]]]]);
    assert_eq!(compare(2), json!([[change], [["./apps/vault", false]]]));
    commit(&desk);
    desk.write("apps/vault/login.enc.yaml", "word: one");
    assert_eq!(compare(2), reached);
    commit(&desk);
    desk.write("apps/vault/kustomization.yaml", "resources: [map.yaml]");
    assert_eq!(compare(2), reached);
    std::fs::remove_dir_all(desk.path("apps/vault")).unwrap();
    assert_eq!(compare(2), reached);
}

#[test]
fn objects_of_one_name_are_told_apart_by_their_namespaces() {
    let desk = Desk::offline();
    commit(&desk);
    let map = |namespace: &str| MAP.replace("linked", &format!("same, namespace: {namespace}"));
    desk.write("cluster/maps.yaml", format!("{}\n---\n{}", map("east"), map("west")));
    let said = desk.run(COMPARE);
    let added: Vec<&str> = said.stdout.lines().filter(|line| line.starts_with("+ added")).collect();
    assert!(added.len() == 2 && added[0].contains("east") && added[1].contains("west"), "{}", said.stdout);
}

#[test]
fn releases_of_one_name_in_two_clusters_are_both_followed() {
    let desk = repository(Desk::offline());
    let text = std::fs::read_to_string(desk.path("cluster/apps.yaml")).unwrap();
    let far =
        text.replace("name: apps", "name: far").replace("  path:", "  kubeConfig: {secretRef: {name: far}}\n  path:");
    desk.write("cluster/far.yaml", format!("{}\n    substitute: {{TAG: far}}", far.trim_end()));
    desk.run("pkg render ./cluster --follow").has(&["web:stable", "web:far"]);
    commit(&desk);
    edit(&desk, "chart/templates/all.yaml", "if .Values.extra", "if eq .Values.tag \"far\"");
    desk.run(COMPARE).has(&["ConfigMap/extra of HelmRelease shop/web of Kustomization flux-system/far"]);
}

#[test]
fn the_target_of_a_link_may_go_and_come_and_a_loop_is_named() {
    let desk = repository(Desk::offline());
    desk.write("shared/map.yaml", MAP);
    symlink("../shared/map.yaml", desk.path("apps/map.yaml")).unwrap();
    commit(&desk);
    std::fs::remove_file(desk.path("shared/map.yaml")).unwrap();
    desk.run(COMPARE).has(&["removed ConfigMap/linked"]);
    commit(&desk);
    desk.write("shared/map.yaml", MAP);
    desk.run(COMPARE).has(&["added ConfigMap/linked"]);
    symlink(".", desk.path("apps/loop")).unwrap();
    desk.fails("pkg render ./cluster --follow").has(&["`apps/loop` is a link to a directory above it"]);
    desk.run(COMPARE).has(&["The edit reaches what could not be compared"]);
}

#[test]
fn line_endings_that_git_converts_are_no_change() {
    let desk = Desk::offline();
    desk.write(".gitattributes", "*.txt text eol=crlf");
    desk.write("app/kustomization.yaml", "configMapGenerator: [{name: settings, files: [lines.txt]}]");
    std::fs::write(desk.path("app/lines.txt"), "one\r\ntwo\r\n").unwrap();
    commit(&desk);
    std::fs::write(desk.path("app/lines.txt"), "one\r\nthree\r\n").unwrap();
    desk.run("pkg compare ./app --base HEAD -o json").has(&[r#""one\r\ntwo\r\n""#]);
}

#[test]
fn a_value_that_ends_in_a_secret_is_hidden_where_it_is_declared() {
    let desk = repository(Desk::offline());
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: {{ .Values.word }}}}";
    desk.write("chart/templates/secret.yaml", secret);
    edit(&desk, "apps/web.yaml", "extra: false", "word: hunter2-old");
    commit(&desk);
    edit(&desk, "apps/web.yaml", "-old", "-new");
    desk.run(COMPARE).has(&["spec.values.word", "Secret/login"]).lacks(&["hunter2"]);
}

#[test]
fn what_a_substitution_makes_of_a_secret_is_hidden_in_names_too() {
    let desk = repository(Desk::offline());
    edit(&desk, "cluster/apps.yaml", "kind: ConfigMap", "kind: Secret");
    edit(&desk, "cluster/settings.yaml", "ConfigMap", "Secret");
    edit(&desk, "cluster/settings.yaml", "data:\n  TAG: stable", "stringData:\n  TAG: Hunter2-Hunter3");
    commit(&desk);
    edit(&desk, "apps/web.yaml", "{name: web}", "\n  name: ${TAG,,}");
    let said = desk.run(&format!("{COMPARE} -o json"));
    assert!(said.stdout.contains("Deployment") && !said.all().to_lowercase().contains("hunter"), "{}", said.all());
}

#[test]
fn a_path_outside_git_or_above_a_base_and_its_overlay_is_explained() {
    let desk = Desk::offline();
    desk.write("base/kustomization.yaml", "resources: [map.yaml]");
    desk.write("base/map.yaml", MAP);
    desk.write("prod/kustomization.yaml", "resources: [../base]");
    desk.fails("pkg compare ./prod --base HEAD").has(&["in a Git work tree"]).lacks(&["shallow"]);
    commit(&desk);
    desk.fails("pkg compare . --base HEAD").has(&["defined twice", "name its directory, such as prod"]);
}
