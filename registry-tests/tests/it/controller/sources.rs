//! Where packages come from, and with whose credentials.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use pkg_bundle::{Bundle, Digest};
use pkg_document::FileSet;
use pkg_registry_tests::{Access, Fault, GitServer, Proxy, Registry, Sandbox};
use serde_json::{Value, json};

use super::{Controller, holds, reaches, release, tenant};
use crate::desk::{Desk, config_map};
use crate::scene::{patch_as, secret};

/// The sandbox's user and password, as HTTP sends them.
const ENCODED: &str = "dGVzdGVyOnNhbmRib3gtcGFzc3dvcmQ=";
const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
const MANIFEST: &str = "apiVersion: packaging.pkg/v1\nkind: Package\nname: app\nversion: 1.0.0\n";
const TEMPLATE: &str = r#"#@ load("@ytt:data", "data")
#@ load("@pkg:release", "release")
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: #@ release.name
data:
  level: #@ data.values.level
"#;

/// Commits the package `app`, whose one ConfigMap has the release's name and this level.
fn commit(server: &GitServer, level: &str) -> String {
    let values = format!("level: {level}");
    server.commit(&[("app/package.yaml", MANIFEST), ("app/templates/all.yaml", TEMPLATE), ("app/values.yaml", &values)])
}

fn at(host: &str, rest: &str) -> String {
    format!("git+http://{host}{}//{rest}", GitServer::PATH)
}

fn put_secret(desk: &Desk, name: &str, strings: Value) {
    desk.api().apply(&desk.namespace().path("v1", &format!("secrets/{name}")), "tests", secret(name, strings));
}

fn put_login(desk: &Desk, password: &str) {
    put_secret(desk, "login", json!({"username": Registry::USER, "password": password}));
}

fn logged_in(package: &str) -> Value {
    json!({"package": package, "credentialsFrom": [{"secret": "login"}]})
}

#[track_caller]
fn assert_no_password(desk: &Desk, controller: &Controller) {
    let shown = desk.run("kubectl get releases.packaging.pkg,events -o json").stdout + &controller.log();
    for password in [Registry::PASSWORD, ENCODED, "wrong-password"] {
        assert!(!shown.contains(password), "`{password}` is in:\n{shown}");
    }
}

fn chart_template() -> String {
    config_map("{{ .Release.Name }}", json!({"level": "{{ .Values.level }}"})).to_string()
}

#[test]
fn a_commit_moves_a_branch_and_a_tag_moves_a_range_but_neither_moves_a_pin() {
    let (desk, server) = (tenant(), GitServer::open().unwrap());
    let first = commit(&server, "one");
    server.git("tag --annotate --message=first v1.0.0");
    let pin = format!("ref={first}");
    let queries = [("branch", "ref=main"), ("tag", "ref=v1.0.0"), ("range", "version=1"), ("commit", pin.as_str())];
    for (name, query) in queries {
        let (package, interval) = (at(&server.host(), &format!("app?{query}")), (name == "branch").then_some("1s"));
        release(&desk, name, json!({"package": package, "interval": interval}));
    }
    let _controller = Controller::start(&desk, "");
    for (name, _) in queries {
        assert_eq!(reaches(&desk, name, "Synced", &[])["package"]["digest"], first);
    }

    let second = commit(&server, "two");
    server.git("tag v1.1.0");
    let third = commit(&server, "three");
    server.git("tag v2.0.0");
    holds(&desk, "branch", json!({"level": "three"}));
    for (name, commit, level) in
        [("branch", &third, "three"), ("range", &second, "two"), ("tag", &first, "one"), ("commit", &first, "one")]
    {
        desk.run(&format!("pkg sync {name}"));
        assert_eq!(reaches(&desk, name, "Synced", &[])["package"]["digest"], *commit, "{name}");
        holds(&desk, name, json!({"level": level}));
    }
    assert_eq!(reaches(&desk, "range", "Synced", &[])["package"]["version"], "v1.1.0");
}

#[test]
fn a_kustomization_and_a_chart_render_from_git() {
    let (desk, server) = (tenant(), GitServer::open().unwrap());
    server.commit(&[
        ("base/kustomization.yaml", "resources: [map.yaml]"),
        ("base/map.yaml", &config_map("base", json!({"level": "info"})).to_string()),
        ("envs/prod/kustomization.yaml", "resources: [../../base]\nnamePrefix: prod-"),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/map.yaml", &chart_template()),
    ]);
    release(&desk, "kustomized", json!({"package": at(&server.host(), "envs/prod")}));
    release(&desk, "chart", json!({"package": at(&server.host(), "chart"), "values": {"level": "debug"}}));
    let _controller = Controller::start(&desk, "");
    holds(&desk, "prod-base", json!({"level": "info"}));
    holds(&desk, "chart", json!({"level": "debug"}));
}

#[test]
fn kcl_is_refused_unless_the_operator_allows_it() {
    let desk = tenant();
    desk.write("app/package.yaml", format!("{MANIFEST}sources: [module]"));
    let module = "apiVersion = \"v1\"\nkind = \"ConfigMap\"\nmetadata = {name = \"kcl\"}\ndata = {level = \"info\"}";
    desk.write("app/module/main.k", module);
    let desk = crate::kcl::with_evaluator(desk);
    desk.run("pkg push app");
    release(&desk, "app", json!({}));
    let controller = Controller::start(&desk, "--no-leader-election");
    reaches(&desk, "app", "Failed", &["KCL", "--allow-kcl"]);
    drop(controller);
    let _controller = Controller::start(&desk, "--no-leader-election --allow-kcl");
    holds(&desk, "kcl", json!({"level": "info"}));
}

#[test]
fn git_takes_its_login_from_a_secret_and_not_from_the_machine() {
    let (mut desk, server) = (tenant(), GitServer::private().unwrap());
    commit(&server, "one");
    let package = at(&server.host(), "app");
    desk.write("home/.gitconfig", "[credential]\nhelper = store");
    desk.write("home/.git-credentials", format!("http://{}:{}@{}", Registry::USER, Registry::PASSWORD, server.host()));
    desk.set_variable("HOME", desk.path("home").display());
    desk.run(&format!("pkg render {package}"));

    put_login(&desk, "wrong-password");
    release(&desk, "bare", json!({"package": package}));
    release(&desk, "app", logged_in(&package));
    let controller = Controller::start(&desk, "");
    reaches(&desk, "bare", "Failed", &["cannot fetch", "credentialsFrom"]);
    reaches(&desk, "app", "Failed", &["Authentication failed"]);
    assert_no_password(&desk, &controller);
    put_login(&desk, Registry::PASSWORD);
    reaches(&desk, "app", "Synced", &[]);
    assert_no_password(&desk, &controller);
}

#[test]
fn ssh_is_given_the_key_and_the_hosts_of_a_secret() {
    const CHECK: &str = r#"#!/bin/sh
for word; do
    [ "$last" = -i ] && key=$word
    case $word in UserKnownHostsFile=*) hosts=${word#*=} ;; esac
    last=$word
done
grep -q 'the key' "$key" && grep -q 'the hosts' "$hosts" && exec git upload-pack"#;
    let (mut desk, server) = (tenant(), GitServer::open().unwrap());
    commit(&server, "one");
    desk.write("bin/ssh", format!("{CHECK} '{}'", server.git("rev-parse --absolute-git-dir")));
    fs::set_permissions(desk.path("bin/ssh"), Permissions::from_mode(0o755)).unwrap();
    desk.set_variable("PATH", format!("{}:{}", desk.path("bin").display(), std::env::var("PATH").unwrap()));
    put_secret(&desk, "login", json!({"ssh-privatekey": "the key", "known_hosts": "the hosts"}));
    release(&desk, "app", logged_in(&format!("git+ssh://git@{}/repo//app", server.host())));
    let _controller = Controller::start(&desk, "");
    holds(&desk, "app", json!({"level": "one"}));
}

#[test]
fn a_login_goes_to_no_other_host() {
    let (desk, server, (sender, headers)) = (tenant(), GitServer::private().unwrap(), mpsc::channel());
    commit(&server, "one");
    let other = Proxy::new(&server.host(), move |seen| {
        _ = sender.send(seen.header("authorization").to_owned());
        Fault::Pass
    });
    let target = other.host();
    let moved = Proxy::new(&server.host(), move |seen| {
        Fault::Answer(302, vec![("location", format!("http://{target}{}?{}", seen.path, seen.query))], Vec::new())
    });
    put_login(&desk, Registry::PASSWORD);
    release(&desk, "moved", logged_in(&at(&moved.host(), "app")));
    let credentials = json!([{"secret": "login", "host": server.host()}]);
    release(&desk, "other", json!({"package": at(&other.host(), "app"), "credentialsFrom": credentials}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "moved", "Failed", &["cannot fetch"]);
    reaches(&desk, "other", "Failed", &["cannot fetch"]);
    let headers: Vec<String> = headers.try_iter().collect();
    assert!(headers.len() >= 2 && headers.iter().all(String::is_empty), "{headers:?}");
}

#[test]
fn a_private_registry_serves_only_the_tenant_that_has_its_login() {
    let (desk, stranger, registry) = (tenant(), tenant(), Registry::start(Access::Password).unwrap());
    let (host, shard) = (registry.host(), desk.namespace().name());
    desk.package("app", "1.0.0", &[&TEMPLATE]);
    desk.write("app/values.yaml", "level: private");
    // The controller runs at this desk, so its machine has the login too.
    desk.run(&format!("pkg login {host} -u {} -p {}", Registry::USER, Registry::PASSWORD));
    desk.run(&format!("pkg push app --registry {host}"));
    put_login(&desk, Registry::PASSWORD);
    put_secret(&desk, "docker", json!({".dockerconfigjson": json!({"auths": {host: {"auth": ENCODED}}}).to_string()}));
    let package = format!("oci://{host}/app@1");
    let controller = Controller::start_wide(&desk, &format!("--shard {shard}"));
    let ask = |desk: &Desk, name: &str, spec: Value| {
        release(desk, name, spec);
        desk.run(&format!("kubectl label releases.packaging.pkg {name} packaging.pkg/shard={shard}"));
    };
    ask(&desk, "password", logged_in(&package));
    ask(&desk, "docker", json!({"package": package, "credentialsFrom": [{"secret": "docker"}]}));
    reaches(&desk, "docker", "Synced", &[]);
    let status = reaches(&desk, "password", "Synced", &[]);
    assert_no_password(&desk, &controller);

    let digest = status["package"]["digest"].as_str().unwrap();
    ask(&stranger, "app", json!({"package": format!("oci://{host}/app@{digest}")}));
    reaches(&stranger, "app", "Failed", &["asks for a login"]);
    assert!(stranger.names("v1", "configmaps").is_empty());
}

#[test]
fn a_chart_repository_takes_its_login_from_a_secret() {
    let (desk, mut files) = (tenant(), FileSet::new("web"));
    files.insert("Chart.yaml", CHART.as_bytes());
    files.insert("templates/map.yaml", chart_template().into_bytes());
    let archive = Bundle::build_chart(&files).unwrap().archive().to_vec();
    let entry = json!({"version": "1.0.0", "urls": ["web.tgz"], "digest": Digest::of(&archive).hex()});
    let index = json!({"entries": {"web": [entry]}}).to_string();
    let server = Proxy::new(Sandbox::shared().registry(), move |seen| {
        let (status, body) = match seen.path.as_str() {
            _ if seen.header("authorization") != format!("Basic {ENCODED}") => (401, Vec::new()),
            "/index.yaml" => (200, index.clone().into_bytes()),
            _ => (200, archive.clone()),
        };
        Fault::Answer(status, Vec::new(), body)
    });
    let mut spec =
        json!({"package": "web@1", "repository": format!("http://{}", server.host()), "values": {"level": "info"}});
    release(&desk, "web", spec.clone());
    let controller = Controller::start(&desk, "");
    reaches(&desk, "web", "Failed", &["401"]);
    put_login(&desk, Registry::PASSWORD);
    spec["credentialsFrom"] = json!([{"secret": "login"}]);
    release(&desk, "web", spec);
    reaches(&desk, "web", "Synced", &["web 1.0.0"]);
    assert_no_password(&desk, &controller);
}

#[test]
fn an_unreachable_source_and_an_empty_render_prune_nothing_and_drift_is_still_put_back() {
    let (desk, server, is_down) = (tenant(), GitServer::open().unwrap(), Arc::new(AtomicBool::new(false)));
    let switch = is_down.clone();
    let door = Proxy::new(&server.host(), move |_| match switch.load(Ordering::SeqCst) {
        true => Fault::DropBefore,
        false => Fault::Pass,
    });
    let first = commit(&server, "one");
    release(&desk, "app", json!({"package": at(&door.host(), "app")}));
    let _controller = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &[]);

    server.commit(&[("app/templates/all.yaml", "# Nothing is left.\n")]);
    for (down, cause) in [(true, "cannot fetch"), (false, "renders no objects")] {
        is_down.store(down, Ordering::SeqCst);
        desk.fails("pkg sync app").has(&[cause]);
        patch_as(&desk, "someone", "v1", "configmaps/app", json!({"data": {"level": "edited"}}));
        holds(&desk, "app", json!({"level": "one"}));
        assert_eq!(reaches(&desk, "app", "Failed", &[cause])["package"]["digest"], first);
    }
    commit(&server, "two");
    desk.run("pkg sync app");
    holds(&desk, "app", json!({"level": "two"}));
}
