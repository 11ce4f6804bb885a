//! Flux's Kustomizations and HelmReleases.

use serde_json::json;

use super::{changes, chart, commit, edit};
use crate::desk::Desk;

pub(super) const COMPARE: &str = "pkg compare ./cluster --base HEAD --follow";

pub(super) fn repository(desk: Desk) -> Desk {
    chart(&desk);
    desk.write(
        "cluster/apps.yaml",
        "
        apiVersion: kustomize.toolkit.fluxcd.io/v1
        kind: Kustomization
        metadata: {name: apps, namespace: flux-system}
        spec:
          path: ./apps
          targetNamespace: shop
          sourceRef: {kind: GitRepository, name: flux-system}
          postBuild:
            substituteFrom: [{kind: ConfigMap, name: settings}]",
    );
    desk.write(
        "cluster/settings.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: flux-system}\ndata:\n  TAG: stable",
    );
    desk.write(
        "apps/web.yaml",
        "
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: web}
        spec:
          chart:
            spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}
          values:
            tag: ${TAG}
            extra: false",
    );
    commit(&desk);
    desk
}

#[test]
fn an_optional_source_of_variables_may_be_missing() {
    let desk = repository(Desk::offline());
    edit(
        &desk,
        "cluster/apps.yaml",
        "name: settings}",
        "name: settings}, {kind: Secret, name: absent, optional: true}",
    );
    desk.run("pkg render ./cluster --follow").has(&["image: web:stable"]);
}

#[test]
fn from_the_root_a_release_is_followed_as_its_kustomization_deploys_it() {
    let desk = repository(Desk::offline());
    let rendered = desk.run("pkg render . --follow --only Deployment");
    assert_eq!(rendered.has(&["image: web:stable"]).documents().len(), 1);
    edit(&desk, "cluster/settings.yaml", "stable", "edge");
    desk.run("pkg compare . --base HEAD --follow").has(&["Restarts: Deployment/web of HelmRelease shop/web"]);
}

#[test]
fn a_variable_is_followed_to_the_pods_and_named_as_the_cause() {
    let desk = repository(Desk::offline());
    desk.run(&format!("{COMPARE} --detailed-exitcode")).has(&["No object differs."]);
    edit(&desk, "cluster/settings.yaml", "stable", "edge");
    let cause = ["cluster/settings.yaml:5"];
    assert_eq!(
        changes(&desk.exits(2, &format!("{COMPARE} -o json --detailed-exitcode"))),
        [
            json!(["update ConfigMap/settings", "./cluster", [["edge", cause]]]),
            json!(["update HelmRelease/web", "Kustomization flux-system/apps", [["edge", cause]]]),
            json!(["update Deployment/web", "HelmRelease shop/web", [["web:edge", cause]]]),
        ]
    );
    desk.run("pkg render ./cluster --follow --only Deployment").has(&["image: web:edge"]).lacks(&["HelmRelease"]);
}

#[test]
fn a_field_is_explained_through_substitution_values_template_and_patch() {
    let desk = repository(Desk::offline());
    let patch = "{target: {kind: Deployment}, patch: '[{op: add, path: /spec/replicas, value: 3}]'}";
    edit(
        &desk,
        "apps/web.yaml",
        "  values:",
        &format!("  postRenderers: [{{kustomize: {{patches: [{patch}]}}}}]\n  values:"),
    );
    let explain = "pkg explain ./cluster --follow";
    desk.run(&format!("{explain} deploy/web spec.template.spec.containers[0].image")).has(&[
        "Deployment/web of HelmRelease shop/web",
        "cluster/settings.yaml:5",
        "apps/web.yaml:9",
        "chart/templates/all.yaml:11",
    ]);
    desk.run(&format!("{explain} deploy/shop/web spec.replicas")).has(&["= 3", "the release's patches"]);
    desk.fails(&format!("{explain} --value tag")).has(&["whole tree"]);

    edit(&desk, "cluster/apps.yaml", "kind: ConfigMap", "kind: Secret");
    edit(&desk, "cluster/settings.yaml", "ConfigMap", "Secret");
    edit(&desk, "cluster/settings.yaml", "data:\n  TAG: stable", "stringData:\n  TAG: hunter2hunter2");
    desk.run(&format!("{explain} deploy/web")).has(&["cluster/settings.yaml:5"]).lacks(&["hunter2"]);
    desk.run(&format!("{explain} secret/settings")).lacks(&["hunter2"]);

    edit(&desk, "apps/web.yaml", "./chart", "./absent");
    desk.fails(&format!("{explain} deploy/web")).has(&["no deploy/web is rendered", "HelmRelease shop/web"]);
}

#[test]
fn a_condition_and_a_removed_file_are_causes_too() {
    let desk = repository(Desk::offline());
    edit(&desk, "apps/web.yaml", "extra: false", "extra: true");
    assert_eq!(
        changes(&desk.run(&format!("{COMPARE} -o json")))[1],
        json!(["create ConfigMap/extra", "HelmRelease shop/web", ["apps/web.yaml:9"]])
    );
    std::fs::remove_file(desk.path("cluster/apps.yaml")).unwrap();
    desk.run(COMPARE).has(&["Deletions: ", "Deployment/web of HelmRelease shop/web", "cluster/apps.yaml (removed)"]);
}

#[test]
fn what_cannot_be_followed_is_named_and_is_no_deletion() {
    let desk = repository(Desk::offline());
    edit(&desk, "cluster/apps.yaml", "name: settings}]", "name: settings}, {kind: Secret, name: more}]");
    desk.fails("pkg render ./cluster --follow").has(&["Secret flux-system/more", "cluster/apps.yaml:9", "--given"]);
    desk.run(COMPARE).has(&["NOT COMPARED", "Kustomization flux-system/apps"]).lacks(&["Deletions"]);
    commit(&desk);
    desk.run(&format!("{COMPARE} --detailed-exitcode")).has(&["Not compared"]);
    desk.write(
        "given.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: more, namespace: flux-system}, stringData: {PIN: q7}}",
    );
    edit(&desk, "apps/web.yaml", "${TAG}", "${TAG}-${PIN^^}");
    desk.run(&format!("{COMPARE} --given given.yaml"))
        .has(&["changed Deployment/web", "(hidden)"])
        .lacks(&["q7", "Q7"]);
}

#[test]
fn lint_finds_an_undefined_variable_an_unread_value_and_a_missing_dependency() {
    let desk = repository(Desk::offline());
    desk.run("pkg lint ./cluster --follow --strict");
    edit(&desk, "apps/web.yaml", "tag: ${TAG}", "tag: v${TAGG}\n    replicas: 3\n  dependsOn: [{name: db}]\n  x:");
    desk.fails("pkg lint ./cluster --follow").has(&[
        "`TAGG` is not defined",
        "apps/web.yaml:8",
        "reads the value `replicas`",
        "HelmRelease shop/db",
    ]);
}
