//! The story that `examples/gitops` tells.

use std::fs;

use pkg_registry_tests::GitServer;
use serde_json::json;

use super::{Controller, holds, reaches, tenant};
use crate::desk::{Desk, project};

const COMMITTED: [&str; 6] = [
    "app/package.yaml",
    "app/values.yaml",
    "app/profiles/prod/values.yaml",
    "app/templates/shop.yaml",
    "releases/dev.yaml",
    "releases/prod.yaml",
];

#[test]
fn dev_follows_the_branch_and_prod_moves_only_by_a_commit() {
    let (root, dev, prod, server) = (tenant(), Desk::new(), Desk::new(), GitServer::open().unwrap());
    let read = |name: &str| {
        let text = fs::read_to_string(project(&format!("examples/gitops/{name}"))).unwrap();
        let text = text.replace("https://git.example.com/shop.git", &server.url());
        let homes = [("shop-root", &root), ("shop-dev", &dev), ("shop-prod", &prod)];
        homes.iter().fold(text, |text, (home, desk)| text.replace(home, desk.namespace().name()))
    };
    let page = |desk: &Desk, text: &str| holds(desk, "shop", json!({"index.html": text}));
    let texts = COMMITTED.map(&read);
    server.commit(&COMMITTED.into_iter().zip(texts.iter().map(String::as_str)).collect::<Vec<_>>());
    server.git("tag v1.0.0");
    root.run("kubectl delete rolebinding deployer");
    for name in ["accounts.yaml", "root.yaml"] {
        root.write(name, read(name));
        root.run(&format!("kubectl apply -f {name}"));
    }
    let _controllers = [&root, &dev, &prod].map(|desk| Controller::start(desk, ""));
    reaches(&root, "root", "Synced", &[]);
    for (desk, replicas) in [(&dev, 1), (&prod, 2)] {
        reaches(desk, "shop", "Synced", &[]);
        assert_eq!(desk.get("apps/v1", "deployments/shop")["spec"]["replicas"], replicas);
    }

    let change = server.commit(&[("app/values.yaml", &read("app/values.yaml").replace("Hello", "Welcome"))]);
    server.git("tag v1.1.0");
    dev.run("pkg sync shop");
    prod.run("pkg sync shop");
    page(&dev, "Welcome");
    page(&prod, "Hello");

    server.commit(&[("releases/prod.yaml", &read("releases/prod.yaml").replace("v1.0.0", "v1.1.0"))]);
    root.run("pkg sync root");
    assert_eq!(reaches(&prod, "shop", "Synced", &[])["package"]["digest"], change);
    page(&prod, "Welcome");

    prod.fails("pkg rollback shop").has(&["the controller manages"]);
    prod.run("pkg suspend shop");
    root.run("pkg sync root");
    reaches(&prod, "shop", "Suspended", &[]);
    prod.run("pkg rollback shop");
    page(&prod, "Hello");

    server.git("revert --no-edit HEAD");
    root.run("pkg sync root");
    prod.run("pkg resume shop");
    assert_eq!(reaches(&prod, "shop", "Synced", &[])["package"]["digest"], server.git("rev-parse v1.0.0"));
}

#[test]
fn a_stack_in_git_has_its_paths_resolved() {
    let (desk, server) = (tenant(), GitServer::open().unwrap());
    let document = |name: &str, package: &str, values: &str| {
        let spec = json!({"package": package, "serviceAccountName": "deployer", "valuesFiles": [{"path": values}]});
        crate::stacks::release(name, spec).to_string()
    };
    let echo =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {word: {{ .Values.word }}}}";
    let chart = "{apiVersion: v2, name: echo, version: 1.0.0}";
    server.commit(&[
        ("charts/echo/Chart.yaml", chart),
        ("charts/echo/templates/all.yaml", echo),
        ("common.yaml", "word: common"),
        ("prod/far.yaml", &document("far", "../charts/echo", "../common.yaml")),
        ("prod/near/chart/Chart.yaml", chart),
        ("prod/near/chart/templates/all.yaml", echo),
        ("prod/near/release.yaml", &document("near", "./chart", "values.yaml")),
        ("prod/near/values.yaml", "word: own"),
    ]);
    desk.run("kubectl create role releases --verb * --resource releases.packaging.pkg");
    desk.run(&format!(
        "kubectl create rolebinding releases --role releases --serviceaccount {}:deployer",
        desk.namespace().name()
    ));
    let _controller = Controller::start(&desk, "");
    super::release(&desk, "root", json!({"package": format!("git+{}//prod?ref=main", server.url())}));
    reaches(&desk, "root", "Synced", &[]);
    holds(&desk, "far", json!({"word": "common"}));
    holds(&desk, "near", json!({"word": "own"}));
}
