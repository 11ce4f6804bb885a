//! What a pull request from a stranger cannot get into the comment.

use std::sync::{Arc, Mutex};

use pkg_registry_tests::{Fault, GitServer, Proxy, Registry, Sandbox};

use super::flux::{COMPARE, repository};
use super::{chart, commit, edit};
use crate::desk::{Desk, config_map};
use crate::git_sources::add_submodule;
use crate::stacks::encrypted::{encrypt, with_key};

#[test]
fn no_file_outside_the_repository_or_of_git_is_read() {
    let (desk, outside) = (repository(Desk::offline()), Desk::offline());
    outside.write("token", "correct-horse");
    desk.write(".git/token", "correct-horse");
    std::os::unix::fs::symlink(outside.path("token"), desk.path("apps/link")).unwrap();
    let neighbour = format!("../../{}/token", outside.path("").file_name().unwrap().display());
    for path in ["link", "../.git/token", &neighbour, &outside.path("token").display().to_string()] {
        desk.write("apps/kustomization.yaml", format!("configMapGenerator: [{{name: loot, files: ['key={path}']}}]"));
        desk.run(COMPARE).has(&["NOT COMPARED"]).lacks(&["correct-horse"]);
    }
}

#[test]
fn a_helmfile_gets_no_variable_and_runs_no_program() {
    let mut desk = Desk::offline();
    desk.set_variable("TOKEN", "correct-horse");
    chart(&desk);
    desk.write("helmfile.yaml.gotmpl", "releases:\n- name: web\n  chart: ./chart\n  values: [{tag: one}]");
    commit(&desk);
    edit(&desk, "helmfile.yaml.gotmpl", "one", r#"{{ requiredEnv "TOKEN" | upper }}"#);
    desk.run("pkg compare . --base HEAD").has(&["web:VALUE-OF-TOKEN"]);
    edit(&desk, "helmfile.yaml.gotmpl", r#"requiredEnv "TOKEN""#, r#"exec "touch" (list "ran")"#);
    desk.fails("pkg compare . --base HEAD --allow-exec").has(&["never runs"]);
    desk.fails("pkg compare . --base HEAD").has(&["`touch`"]);
    assert!(!desk.path("ran").exists());
}

#[test]
fn decrypted_values_stay_hidden_and_a_missing_key_stops_nothing() {
    let mut desk = with_key(repository(Desk::offline()));
    let secret = |word: &str| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: words\n  namespace: flux-system\nstringData:\n  TAG: {word}"
        )
    };
    edit(&desk, "cluster/apps.yaml", "name: settings}]", "name: settings}, {kind: Secret, name: words}]");
    encrypt(&desk, "cluster/words.yaml", &secret("correct-horse"), "--encrypted-regex stringData");
    commit(&desk);
    encrypt(&desk, "cluster/words.yaml", &secret("battery-staple"), "--encrypted-regex stringData");
    desk.run(COMPARE).has(&["changed Deployment/web"]).lacks(&["correct-horse", "battery-staple", "no key"]);
    desk.run(&format!("{COMPARE} --show-secrets")).has(&["web:battery-staple"]);
    desk.set_variable("SOPS_AGE_KEY_FILE", "");
    desk.run(COMPARE).has(&["changed Deployment/web", "no key at hand decrypts cluster/words.yaml"]);
}

#[test]
fn a_login_goes_only_to_the_hosts_that_the_commit_has() {
    let (desk, logins) = (Desk::offline(), Arc::new(Mutex::new(Vec::<String>::new())));
    let seen = logins.clone();
    let server = Proxy::new(Sandbox::shared().registry(), move |request| {
        seen.lock().unwrap().push(request.header("authorization").to_owned());
        Fault::Answer(401, vec![("www-authenticate", "Basic realm=test".into())], Vec::new())
    });
    desk.write(
        ".home/DOCKER_CONFIG/config.json",
        serde_json::json!({"auths": {server.host(): {"auth": "dXNlcjpwYXNz"}}}),
    );
    desk.write("prod/none.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: none}}");
    commit(&desk);
    desk.write(
        "prod/web.yaml",
        crate::stacks::release("web", serde_json::json!({"package": format!("oci://{}/web@1", server.host())})),
    );
    for is_sent in [false, true] {
        desk.run("pkg compare ./prod --base HEAD --follow").has(&["Release default/web"]);
        let logins = std::mem::take(&mut *logins.lock().unwrap());
        assert!(!logins.is_empty() && logins.iter().any(|login| !login.is_empty()) == is_sent, "{logins:?}");
        commit(&desk);
    }
}

#[test]
fn what_a_trusted_host_serves_cannot_pass_a_login_on_to_another() {
    let (mut desk, public, private) = (Desk::offline(), GitServer::open().unwrap(), GitServer::private().unwrap());
    let object = |word: &str| config_map(word, serde_json::json!({"word": word})).to_string();
    let pinned =
        private.commit(&[("all.yaml", &object("confidential")), ("kustomization.yaml", "resources: [all.yaml]")]);
    public.commit(&[("plain/all.yaml", &object("plain")), ("plain/kustomization.yaml", "resources: [all.yaml]")]);
    let nested = format!("resources: ['{}']", private.url());
    public.commit(&[("nested/kustomization.yaml", &nested)]);
    add_submodule(&public, "linked", &private.url(), &pinned);
    desk.write(".home/.gitconfig", "[credential]\nhelper = store");
    desk.write(
        ".home/.git-credentials",
        format!("http://{}:{}@{}", Registry::USER, Registry::PASSWORD, private.host()),
    );
    desk.set_variable("HOME", desk.path(".home").display());
    let package = |directory: &str| {
        let spec = serde_json::json!({"package": format!("git+{}//{directory}", public.url())});
        desk.write("site/web.yaml", crate::stacks::release("web", spec));
    };
    const COMPARE: &str = "pkg compare ./site --base HEAD --follow";
    for directory in ["linked", "nested"] {
        package("plain");
        commit(&desk);
        package(directory);
        desk.run(COMPARE).has(&["Release default/web", &private.host()]).lacks(&["confidential"]);
        commit(&desk);
        package("plain");
        desk.run(COMPARE).has(&["ConfigMap/confidential"]);
        _ = std::fs::remove_dir_all(desk.path(".home/XDG_CACHE_HOME"));
    }
}

#[test]
fn a_chart_repository_gets_its_login_by_its_real_host_however_it_is_named() {
    let (desk, logins) = (Desk::offline(), Arc::new(Mutex::new(Vec::<String>::new())));
    let seen = logins.clone();
    let absent = || Fault::Answer(404, Vec::new(), Vec::new());
    let known = Proxy::new(Sandbox::shared().registry(), move |_| absent());
    let private = Proxy::new(Sandbox::shared().registry(), move |request| {
        seen.lock().unwrap().push(request.header("authorization").to_owned());
        absent()
    });
    let (known, private) = (known.host(), private.host());
    let repositories = serde_json::json!([
        {"name": "known", "url": format!("http://{known}")},
        {"name": "private", "url": format!("http://{private}"), "username": "user", "password": "pass"},
    ]);
    desk.write(".home/XDG_CONFIG_HOME/helm/repositories.yaml", serde_json::json!({"repositories": repositories}));
    let depend_on = |repository: &str| {
        let dependencies = [serde_json::json!({"name": "db", "version": "1.0.0", "repository": repository})];
        let chart =
            serde_json::json!({"apiVersion": "v2", "name": "web", "version": "1.0.0", "dependencies": dependencies});
        desk.write("site/web/Chart.yaml", chart);
    };
    desk.write("site/web.yaml", crate::stacks::release("web", serde_json::json!({"package": "./web"})));
    let logins_sent = || {
        desk.run("pkg compare ./site/web.yaml --base HEAD --follow");
        let logins = std::mem::take(&mut *logins.lock().unwrap());
        assert!(!logins.is_empty());
        logins.iter().any(|login| !login.is_empty())
    };
    let url = format!("http://{known}");
    for (before, after) in
        [(url.as_str(), format!("http://{private}?@{known}")), ("alias:known", "alias:private".into())]
    {
        depend_on(before);
        commit(&desk);
        depend_on(&after);
        assert!(!logins_sent(), "{after}");
    }
    commit(&desk);
    assert!(logins_sent());
}
