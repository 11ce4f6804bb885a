//! Logins that other tools stored, and where a chart repository's login goes.

use pkg_registry_tests::{Access, Fault, Proxy, Registry};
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
        _ => Fault::Answer(401, vec![("www-authenticate", "Basic realm=a".into())], Vec::new()),
    });
    for (name, user, password) in [("one", "a", "b"), ("two", "c", "d")] {
        desk.run(&format!("pkg push ./app --registry {}/{name}", registry.host()));
        desk.run(&format!("pkg repo add {name} oci://{}/{name} -u {user} --password {password}", front.host()));
    }
    desk.run("pkg render one/app");
    desk.run("pkg render two/app");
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
