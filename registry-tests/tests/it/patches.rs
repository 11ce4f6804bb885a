//! Overlays on other tools' packages, and merge keys from the cluster.

use serde_json::json;

use crate::desk::{Desk, config_map};

#[test]
fn every_form_works_on_charts_and_kustomizations_from_files_and_secrets() {
    let desk = Desk::new();
    let forms = |from: &str| {
        let ytt = "#@ load('@ytt:overlay', 'overlay')\n#@overlay/match by=overlay.all\n---\ndata:\n  #@overlay/match missing_ok=True";
        desk.write(&format!("{from}/a.yaml"), format!("{ytt}\n  {from}-ytt: x"));
        let patch = json!([{"op": "add", "path": format!("/data/{from}-json"), "value": "x"}]);
        desk.write(&format!("{from}/b.yaml"), json!({"target": {"kind": "ConfigMap"}, "patch": patch}));
        desk.write(&format!("{from}/c.yaml"), config_map("settings", json!({format!("{from}-merge"): "x"})));
    };
    ["file", "secret"].into_iter().for_each(forms);
    desk.run("kubectl create secret generic mine --from-file secret");
    desk.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0");
    desk.write("chart/templates/map.yaml", config_map("settings", json!({"own": "x"})));
    desk.write("kustomization/kustomization.yaml", "resources: [map.yaml]");
    desk.write("kustomization/map.yaml", config_map("settings", json!({"own": "x"})));
    for package in ["chart", "kustomization"] {
        let files = "--overlay file/a.yaml --overlay file/b.yaml --overlay file/c.yaml";
        desk.run(&format!("pkg install app ./{package} --overlay-secret mine {files}"));
        let object = desk.get("v1", "configmaps/settings");
        let mut keys: Vec<&String> = object["data"].as_object().unwrap().keys().collect();
        keys.sort();
        assert_eq!(keys, ["file-json", "file-merge", "file-ytt", "own", "secret-json", "secret-merge", "secret-ytt"]);
        desk.run("pkg uninstall app");
    }
}

#[test]
fn the_clusters_crd_gives_keys_to_a_user_who_may_read_it() {
    let (admin, restricted) = (Desk::new(), Desk::restricted());
    let group = format!("{}.example.com", admin.namespace().name());
    let text = json!({"type": "string"});
    let item = json!({"type": "object", "required": ["id"], "properties": {"id": text, "a": text, "b": text}});
    let list =
        json!({"type": "array", "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"cells": list}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let names = json!({"kind": "Hive", "plural": "hives"});
    let spec = json!({"group": group, "scope": "Namespaced", "names": names, "versions": versions});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("hives.{group}")}, "spec": spec});
    admin.write("crd/crd.yaml", crd);
    admin.run("pkg install ./crd");

    let version = format!("{group}/v1");
    let hive = |cell| json!({"apiVersion": version, "kind": "Hive", "metadata": {"name": "h"}, "cells": [cell]});
    for desk in [&admin, &restricted] {
        desk.write("app/hive.yaml", hive(json!({"id": "1", "a": "x"})));
        desk.write("more.yaml", hive(json!({"id": "1", "b": "y"})));
    }
    admin.run("pkg install ./app --overlay more.yaml").lacks(&["warning"]);
    assert_eq!(admin.get(&version, "hives/h")["cells"], json!([{"id": "1", "a": "x", "b": "y"}]));

    let namespace = restricted.namespace().name();
    admin.run(&format!("kubectl -n {namespace} create role hives --verb * --resource hives.{group}"));
    admin.run(&format!("kubectl -n {namespace} create rolebinding hives --role hives --group system:authenticated"));
    restricted.run("pkg install ./app --overlay more.yaml").has(&["warning", "cells"]);
}
