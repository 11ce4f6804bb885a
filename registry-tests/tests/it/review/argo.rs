//! Argo CD's Applications and ApplicationSets.

use serde_json::json;

use super::{changes, chart, commit, edit, git};
use crate::desk::Desk;

#[test]
fn a_set_is_followed_through_its_files_and_its_clusters() {
    let desk = Desk::offline();
    chart(&desk);
    desk.write(
        "argo/set.yaml",
        "
        apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: all, namespace: argocd}
        spec:
          goTemplate: true
          generators:
          - matrix:
              generators:
              - git: {repoURL: 'https://git.example.com/shop', directories: [{path: teams/*}]}
              - clusters: {selector: {matchLabels: {stage: prod}}}
          template:
            metadata: {name: '{{ .path.basename }}-{{ .name }}'}
            spec:
              destination: {server: '{{ .server }}', namespace: '{{ .path.basename }}'}
              source:
                repoURL: https://git.example.com/shop
                path: chart
                helm: {valueFiles: ['/{{ .path.path }}/values.yaml']}",
    );
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "stage": "prod"});
    let cluster = json!({"name": "eu", "server": "https://eu.example.com"});
    desk.write("eu.json", json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "eu", "labels": labels}, "stringData": cluster}));
    ["red", "blue"].iter().for_each(|team| desk.write(&format!("teams/{team}/values.yaml"), "# Ours.\ntag: one"));
    commit(&desk);
    git(&desk, "remote add origin git@git.example.com:shop.git");

    let compare = "pkg compare ./argo --base HEAD --follow --given eu.json -o json";
    edit(&desk, "teams/red/values.yaml", "one", "two");
    assert_eq!(
        changes(&desk.run(compare)),
        [json!(["update Deployment/red-eu", "Application argocd/red-eu", [["web:two", ["teams/red/values.yaml:2"]]]])]
    );
    commit(&desk);
    std::fs::remove_dir_all(desk.path("teams/blue")).unwrap();
    let names: Vec<_> = changes(&desk.run(compare)).iter().map(|it| it[0].clone()).collect();
    assert_eq!(names, ["delete Application/blue-eu", "delete Deployment/blue-eu"]);

    edit(&desk, "argo/set.yaml", "clusters:", "pullRequest:");
    desk.fails("pkg render ./argo --follow").has(&["`pullRequest`", "not supported", "argo/set.yaml:10"]);
}

#[test]
fn a_merge_finds_each_cluster_by_its_key_and_a_secret_given_twice_counts_once() {
    let desk = Desk::offline();
    desk.write(
        "argo/set.yaml",
        "
        apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {name: all, namespace: argocd}
        spec:
          generators:
          - merge:
              mergeKeys: [name]
              generators:
              - clusters: {selector: {matchLabels: {stage: prod}}}
              - list: {elements: [{name: us, project: listed}, {name: absent, project: listed}]}
          template:
            metadata: {name: '{{name}}-{{project}}'}
            spec: {source: {repoURL: here}}",
    );
    let secret = |(name, project): (&str, &str)| {
        let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "stage": "prod"});
        let (metadata, data) = (json!({"name": name, "labels": labels}), json!({"name": name, "project": project}));
        format!("---\n{}\n", json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}))
    };
    desk.write("given.yaml", [("eu", "first"), ("eu", "second"), ("us", "first")].map(secret).concat());
    let rendered = desk.run("pkg render ./argo --follow --root . --given given.yaml").documents();
    let names: Vec<_> = rendered.iter().map(|it| it["metadata"]["name"].clone()).collect();
    assert_eq!(names, ["all", "eu-second", "us-listed"]);
}
