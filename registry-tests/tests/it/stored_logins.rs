//! Logins that other tools stored, and where a chart repository's login goes.

use pkg_registry_tests::{Access, Fault, Proxy, Registry, Seen};
use serde_json::json;

use crate::desk::{Desk, config_map};

fn desk_with_chart() -> Desk {
    let mut desk = Desk::offline();
    desk.set_variable("XDG_RUNTIME_DIR", desk.path("").display());
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", config_map("app", json!({"word": "reached"})));
    desk
}

#[test]
fn what_helm_and_skopeo_stored_is_used_even_behind_a_stale_login() {
    let registry = Registry::start(Access::Password).unwrap();
    let (host, login) = (registry.host(), format!("-u {} -p {}", Registry::USER, Registry::PASSWORD));
    let tools = [format!("helm registry login {host} --plain-http"), format!("skopeo login {host} --tls-verify=false")];
    for (tool, variable) in tools.iter().zip(["HELM_REGISTRY_CONFIG", "REGISTRY_AUTH_FILE"]) {
        for is_named in [false, true] {
            let mut desk = desk_with_chart();
            if is_named {
                desk.set_variable(variable, desk.path("named.json").display());
            } else if variable == "REGISTRY_AUTH_FILE" {
                // Skopeo would write to Docker's file.
                desk.set_variable("DOCKER_CONFIG", "");
            }
            desk.set_variable("HOME", desk.path("home").display());
            desk.run(&format!("{tool} {login}"));
            desk.set_variable("DOCKER_CONFIG", desk.path("docker").display());
            desk.write("docker/config.json", json!({"auths": {host: {"auth": "YTpi"}}}));
            desk.run(&format!("pkg push ./app --registry {host}"));
            desk.run(&format!("pkg logout {host}")).has(&["Logged out", "has a login for"]);
        }
    }
}

#[test]
fn two_sources_of_one_registry_keep_their_own_logins() {
    let (desk, registry) = (desk_with_chart(), Registry::start(Access::Open).unwrap());
    let front = Proxy::new(registry.host(), |seen| match (seen.path.split('/').nth(2), seen.header("authorization")) {
        (Some("" | "one"), "Basic YTpi") | (Some("" | "two"), "Basic Yzpk") => Fault::Pass,
        (Some("" | "three"), "Basic YTpl") => Fault::Pass,
        _ => Fault::Answer(401, vec![("www-authenticate", "Basic realm=a".into())], Vec::new()),
    });
    for (name, user, password) in [("one", "a", "b"), ("two", "c", "d"), ("three", "a", "e")] {
        desk.run(&format!("pkg push ./app --registry {}/{name}", registry.host()));
        desk.run(&format!("pkg repo add {name} oci://{}/{name} -u {user} --password {password}", front.host()));
    }
    desk.run("pkg render one/app");
    desk.run("pkg render two/app");
    desk.run("pkg render three/app");
}

#[test]
fn a_chart_repositorys_login_goes_to_another_host_only_when_that_is_asked_for() {
    let mut desk = desk_with_chart();
    desk.run("pkg build ./app");
    let serve = |content: Vec<u8>| {
        Proxy::new("127.0.0.1:1", move |seen| match seen.header("authorization") {
            "Basic YTpi" => Fault::Answer(200, Vec::new(), content.clone()),
            _ => Fault::Answer(401, Vec::new(), Vec::new()),
        })
    };
    let storage = serve(std::fs::read(desk.path("app-1.0.0.tgz")).unwrap());
    let entry = json!({"apiVersion": "v2", "name": "app", "version": "1.0.0", "urls": [format!("http://{}/app.tgz", storage.host())]});
    let repository = serve(json!({"apiVersion": "v1", "entries": {"app": [entry]}}).to_string().into());
    let add = format!("repo add charts http://{} --username a --password b", repository.host());

    desk.run(&format!("pkg {add}"));
    desk.fails("pkg render charts/app").has(&["401", "--pass-credentials"]);
    desk.run("pkg render charts/app --pass-credentials").has(&["reached"]);
    desk.run(&format!("pkg {add} --pass-credentials"));
    desk.run("pkg render charts/app");
    desk.run("pkg repo remove charts");

    let render = format!("pkg render app --repo http://{}/", repository.host());
    desk.fails(&render).has(&["401"]);
    desk.set_variable("HELM_REPOSITORY_CONFIG", desk.path("repositories.yaml").display());
    desk.run(&format!("helm {add} --pass-credentials"));
    desk.run(&render).has(&["reached"]);
    desk.write("repositories.yaml", "repositories:\n- password: 'hunter2\n");
    desk.fails(&render).has(&["repositories.yaml", "not valid YAML"]).lacks(&["hunter2"]);
}

/// Serves the chart `app` and its index to the requests that `admits` accepts.
fn chart_site(desk: &Desk, admits: fn(&Seen) -> bool) -> Proxy {
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", config_map("app", json!({"word": "reached"})));
    desk.run("pkg build ./app");
    let archive = std::fs::read(desk.path("app-1.0.0.tgz")).unwrap();
    let entry = json!({"apiVersion": "v2", "name": "app", "version": "1.0.0", "urls": ["app.tgz"]});
    let index = json!({"apiVersion": "v1", "entries": {"app": [entry]}}).to_string();
    Proxy::new("127.0.0.1:1", move |seen| match seen.path.as_str() {
        _ if !admits(seen) => Fault::Answer(401, Vec::new(), Vec::new()),
        "/index.yaml" => Fault::Answer(200, Vec::new(), index.clone().into()),
        "/app.tgz" => Fault::Answer(200, Vec::new(), archive.clone()),
        _ => Fault::Answer(404, Vec::new(), Vec::new()),
    })
}

#[test]
fn helms_repositories_work_with_a_login_or_a_query_in_their_url_and_by_their_name() {
    let mut desk = Desk::offline();
    desk.set_variable("HELM_REPOSITORY_CONFIG", desk.path("repositories.yaml").display());
    let site =
        chart_site(&desk, |seen| seen.query == "key=hunter2" || seen.header("authorization") == "Basic YTpiQA==");
    let plain = format!("http://{}", site.host());
    for url in [format!("http://a:b%40@{}", site.host()), format!("{plain}/?key=hunter2")] {
        desk.run(&format!("helm repo add c '{url}' --force-update"));
        desk.run(&format!("pkg render app --repo {plain}")).has(&["reached"]);
        for repository in ["@c", "alias:c", &plain, &url] {
            let wanted = json!([{"name": "app", "version": "1.x", "repository": repository}]);
            desk.write(
                "top/Chart.yaml",
                json!({"apiVersion": "v2", "name": "top", "version": "1.0.0", "dependencies": wanted}),
            );
            desk.run("pkg render ./top").has(&["reached"]);
            desk.run("pkg show ./top").lacks(&["hunter2", "b%40"]);
        }
    }
}

#[test]
fn a_token_in_a_query_serves_its_run_and_is_neither_printed_nor_recorded() {
    let desk = Desk::new();
    let site = chart_site(&desk, |seen| seen.query.starts_with("key=hunter2"));
    let plain = format!("http://{}", site.host());
    desk.fails(&format!("pkg install '{plain}/absent.tgz?key=hunter2'")).lacks(&["hunter2"]);
    desk.fails(&format!("pkg install hunter2@{}/r.git", site.host())).lacks(&["hunter2"]);
    let install = |package: &str| {
        desk.run(&format!("pkg upgrade --install app {package} -v")).lacks(&["hunter2"]);
        for line in ["status app", "status app -o json", "get request app"] {
            desk.run(&format!("pkg {line}")).has(&[&plain]).lacks(&["hunter2"]);
        }
    };
    install(&format!("'{plain}/app.tgz?key=hunter2'"));
    desk.fails("pkg upgrade app").has(&["was not recorded", "whole URL"]);
    install(&format!("app --repo '{plain}?key=hunter2'"));

    desk.run(&format!("pkg repo add charts '{plain}?key=hunter2'")).lacks(&["hunter2"]);
    desk.run("pkg repo list").has(&[&plain]).lacks(&["hunter2"]);
    desk.run("pkg upgrade app");
    desk.run("pkg render charts/app").has(&["reached"]);

    let manifest = "apiVersion: packaging.pkg/v1\nkind: Package\nname: site\nversion: 1.0.0\nsources:";
    desk.write("site/package.yaml", format!("{manifest}\n- {plain}/app.tgz?key=hunter2"));
    desk.run("pkg build ./site");
    desk.run("pkg show ./site").lacks(&["hunter2"]);
    assert!(!std::fs::read_to_string(desk.path("site/package.lock")).unwrap().contains("hunter2"));
}
