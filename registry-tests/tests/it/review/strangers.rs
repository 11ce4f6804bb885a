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
fn a_trusted_host_cannot_pass_a_login_on_to_a_submodule_elsewhere() {
    let (mut desk, public, private) = (Desk::offline(), GitServer::open().unwrap(), GitServer::private().unwrap());
    let object = |word: &str| config_map(word, serde_json::json!({"word": word})).to_string();
    let pinned =
        private.commit(&[("all.yaml", &object("confidential")), ("kustomization.yaml", "resources: [all.yaml]")]);
    public.commit(&[("plain/all.yaml", &object("plain")), ("plain/kustomization.yaml", "resources: [all.yaml]")]);
    add_submodule(&public, "linked", &private.url(), &pinned);
    desk.write(".home/.gitconfig", "[credential]\nhelper = store");
    desk.write(
        ".home/.git-credentials",
        format!("http://{}:{}@{}", Registry::USER, Registry::PASSWORD, private.host()),
    );
    desk.set_variable("HOME", desk.path(".home").display());
    let base = |directory: &str| {
        desk.write("site/kustomization.yaml", format!("resources: ['{}//{directory}']", public.url()))
    };
    base("plain");
    commit(&desk);

    base("linked");
    desk.fails("pkg compare ./site --base HEAD").has(&["submodule `linked`"]).lacks(&["confidential"]);
    commit(&desk);
    base("plain");
    desk.run("pkg compare ./site --base HEAD").has(&["ConfigMap/confidential"]);
}
