//! Added sources: a chart repository on loopback, and a prefix in a registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pkg_bundle::{Bundle, Digest};
use pkg_document::FileSet;
use pkg_registry_tests::{Fault, Proxy, Sandbox};
use serde_json::json;

use crate::desk::{Desk, config_map};

const CONFIG: &str = ".home/XDG_CONFIG_HOME/pkg/config.yaml";
const LOGINS: &str = ".home/XDG_CONFIG_HOME/pkg/repo-logins.json";
const TEMPLATE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  version: {{ .Chart.Version }}\n";

fn chart(version: &str) -> Vec<u8> {
    let mut files = FileSet::new("web");
    files.insert("Chart.yaml", format!("apiVersion: v2\nname: web\nversion: {version}\n").into_bytes());
    files.insert("templates/map.yaml", TEMPLATE.as_bytes());
    Bundle::build_chart(&files).unwrap().archive().to_vec()
}

/// A repository with three versions of `web`, for requests that have this `Authorization`; and its URL.
fn serve(authorization: &'static str) -> (Proxy, String) {
    let entries = ["1.0.0", "1.1.0", "2.0.0"].map(|version| {
        let digest = Digest::of(&chart(version)).hex();
        json!({"version": version, "description": "Serves pages", "urls": [format!("{version}.tgz")], "digest": digest})
    });
    let index = json!({"entries": {"web": entries}}).to_string();
    let server = Proxy::new(Sandbox::shared().registry(), move |seen| {
        let (status, body) = match seen.path.strip_prefix("/charts/") {
            _ if seen.header("authorization") != authorization => (401, Vec::new()),
            Some("index.yaml") => (200, index.clone().into_bytes()),
            Some(name) if name.ends_with(".tgz") => (200, chart(name.trim_end_matches(".tgz"))),
            _ => (404, Vec::new()),
        };
        Fault::Answer(status, Vec::new(), body)
    });
    let url = format!("http://{}/charts", server.host());
    (server, url)
}

#[test]
fn a_chart_installs_from_an_added_repository_and_upgrades_without_it() {
    let (desk, (_server, url)) = (Desk::new(), serve(""));
    let version = || desk.get("v1", "configmaps/web")["data"]["version"].clone();
    desk.run(&format!("pkg repo add charts {url}/"));
    assert_eq!(desk.run("pkg repo list -o json").json(), json!([{"name": "charts", "url": url, "type": "chart"}]));
    desk.run("pkg repo update").has(&["charts"]);
    desk.run("pkg search pages").has(&["charts/web", "2.0.0"]);
    assert_eq!(desk.run("pkg versions charts/web@1").stdout, "1.1.0\n1.0.0\n");
    desk.run("pkg show charts/web@1").has(&["1.1.0"]);
    desk.run("pkg pull charts/web -d pulled");
    assert!(desk.path("pulled/Chart.yaml").is_file());
    desk.fails("pkg render chart/web").has(&["no source called `chart`", "charts"]);
    desk.run("pkg install charts/web@1.0");
    assert_eq!(version(), "1.0.0");

    desk.run("pkg repo remove charts");
    let request = desk.run("pkg get request web");
    assert_eq!(request.documents()[0]["spec"], json!({"package": "web@1.0", "repository": url}));
    desk.run("pkg upgrade web@1");
    assert_eq!(version(), "1.1.0");
    desk.run(&format!("pkg upgrade web web --repo {url} --version 2"));
    assert_eq!(version(), "2.0.0");
    desk.write("request.yaml", &request.stdout);
    desk.run("pkg apply -f request.yaml");
    assert_eq!(version(), "1.0.0");
}

#[test]
fn a_password_is_checked_kept_private_and_forgotten_with_its_source() {
    let (desk, (_server, url)) = (Desk::offline(), serve("Basic Y2k6aHVudGVyMg=="));
    desk.write(CONFIG, "registry: ./kept");
    desk.fails(&format!("pkg repo add charts {url} --username ci --password wrong")).has(&["401"]);
    desk.fails(&format!("pkg repo add charts {}", url.replace("//", "//ci:hunter2@"))).lacks(&["hunter2"]);
    assert_eq!(desk.run("pkg repo list -o json").json(), json!([]));

    desk.write("password", "hunter2");
    let mut add = desk.command(&format!("pkg repo add charts {url} --username ci --password-stdin"));
    assert!(add.stdin(fs::File::open(desk.path("password")).unwrap()).output().unwrap().status.success());
    desk.run("pkg render charts/web -v").has(&["2.0.0"]).lacks(&["hunter2"]);
    let config = fs::read_to_string(desk.path(CONFIG)).unwrap();
    assert!(config.contains("./kept") && !config.contains("hunter2"), "{config}");
    assert_eq!(fs::metadata(desk.path(LOGINS)).unwrap().permissions().mode() & 0o777, 0o600);

    desk.fails("pkg repo add charts ./other").has(&["--force"]);
    desk.run("pkg repo remove charts");
    assert!(!fs::read_to_string(desk.path(LOGINS)).unwrap().contains("hunter2"));
}

#[test]
fn a_prefix_in_a_registry_is_remembered_spelled_out() {
    let desk = Desk::new();
    let prefix = format!("oci://{}/{}/team", Sandbox::shared().registry(), desk.namespace().name());
    desk.package("app", "1.0.0", &[&config_map("settings", json!({"a": "1"}))]);
    desk.run(&format!("pkg push app --registry {prefix}"));
    desk.run(&format!("pkg repo add team {prefix}"));
    desk.run("pkg search app").has(&["team/app", "1.0.0"]);
    desk.run("pkg install team/app");
    assert_eq!(desk.run("pkg status app -o json").json()["source"], format!("{prefix}/app@1"));
}
