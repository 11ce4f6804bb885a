//! The server's certificate, proxies, and gateways in front of the API server.

use pkg_registry_tests::Fault;
use serde_json::json;

use super::servers::{Relay, self_signed};
use super::{Front, configure, desk};
use crate::desk::{config_map, deployment};

#[test]
fn a_self_signed_certificate_is_its_own_authority_and_must_name_the_server() {
    let (mut desk, identity) = (desk(), self_signed("api.cluster.test"));
    let front = Front::new(&desk);
    let server = Relay::tls(front.proxy.host(), &identity);
    let url = format!("https://{}", server.host());
    desk.write("kube/own.crt", identity.0.pem());
    desk.write("other.crt", self_signed("api.cluster.test").0.pem());

    configure(&desk, json!({"server": url, "certificate-authority": "own.crt"}), json!({"token": "a"}));
    desk.fails("pkg list").has(&["not valid for name", "tls-server-name"]);
    desk.fails("pkg list --tls-server-name api.cluster.test --certificate-authority other.crt").has(&["certificate"]);
    assert_eq!(front.take().len(), 0);
    desk.run("pkg list --kube-insecure-skip-tls-verify");
    desk.run("pkg list --kube-tls-server-name api.cluster.test");
    assert!(server.take().contains("api.cluster.test"));

    // The system's authorities count only if the cluster names none.
    desk.set_variable("SSL_CERT_FILE", "kube/own.crt");
    configure(&desk, json!({"server": url, "tls-server-name": "api.cluster.test"}), json!({}));
    desk.run("pkg list");
    desk.set_variable("HELM_KUBECAFILE", "other.crt");
    desk.fails("pkg list").has(&["certificate"]);
}

#[test]
fn the_cluster_is_reached_through_each_kind_of_proxy() {
    let (mut desk, identity, proxys_own) = (desk(), self_signed("api.cluster.test"), self_signed("127.0.0.1"));
    let front = Front::new(&desk);
    let server = Relay::tls(front.proxy.host(), &identity);
    let (http, socks) = (Relay::http_proxy(server.host()), Relay::socks_proxy(server.host()));
    let https = Relay::tls(http.host(), &proxys_own);
    desk.write("kube/ca.crt", identity.0.pem() + &proxys_own.0.pem());
    let cluster = |proxy: String| json!({"server": "https://api.cluster.test:6443", "certificate-authority": "ca.crt", "proxy-url": proxy});

    // `proxy-url` holds whatever the variables say.
    desk.set_variable("NO_PROXY", "*");
    for (url, relay, expected) in [
        (format!("http://a:p%40ss@{}", http.host()), &http, "Basic YTpwQHNz"),
        (format!("https://{}", https.host()), &http, "CONNECT api.cluster.test:6443"),
        (format!("socks5://{}", socks.host()), &socks, "api.cluster.test:6443"),
    ] {
        configure(&desk, cluster(url), json!({"token": "hunter2"}));
        desk.run("pkg list");
        let log = relay.take();
        assert!(log.contains(expected) && !log.contains("hunter2"), "{log}");
    }

    configure(&desk, cluster(String::new()), json!({}));
    desk.set_variable("NO_PROXY", "other.test,api.cluster.test:443,10.0.0.0/8");
    desk.set_variable("https_proxy", http.host());
    desk.run("pkg list");
    assert!(http.take().contains("CONNECT"));
    // The variables never apply to loopback.
    desk.run(&format!("pkg list --server https://{} --tls-server-name api.cluster.test", server.host()));
    assert_eq!(http.take(), "");
}

#[test]
fn no_credentials_cross_the_network_without_tls() {
    let mut desk = desk();
    let refuse = |_: &_| Fault::Answer(403, Vec::new(), Vec::new());
    let proxy = Front::deciding(&desk, refuse);
    desk.set_variable("HTTP_PROXY", format!("http://a:b@{}", proxy.proxy.host()));
    configure(&desk, json!({"server": "api.cluster.test:8080"}), json!({"token": "hunter2"}));
    desk.fails("pkg list").has(&["403"]);
    let seen = proxy.take().remove(0);
    let headers = ["host", "proxy-authorization", "authorization"].map(|name| seen.header(name));
    assert_eq!(headers, ["api.cluster.test:8080", "Basic YTpi", ""]);
}

#[test]
fn a_path_in_the_servers_url_is_kept_and_redirects_stay_on_the_server() {
    let desk = desk();
    let elsewhere = Front::new(&desk);
    let other = elsewhere.url();
    let front = Front::deciding(&desk, move |seen| {
        let to =
            |location: String| Fault::Answer(307, vec![("location", format!("{location}?{}", seen.query))], Vec::new());
        match (seen.path.strip_prefix("/k8s/clusters/c-1"), seen.path.strip_prefix("/away")) {
            (Some(path), _) => to(path.to_owned()),
            (_, Some(path)) => to(format!("{other}{path}")),
            _ => Fault::Pass,
        }
    });
    configure(&desk, json!({"server": format!("{}/k8s/clusters/c-1/", front.url())}), json!({"token": "a"}));
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    desk.run("pkg install ./app");
    assert!(front.take()[0].path.starts_with("/k8s/clusters/c-1/"));
    desk.fails(&format!("pkg list --server {}/away", front.url())).has(&["redirects to", &elsewhere.url()]);
    assert_eq!(elsewhere.take().len(), 0);
}

#[test]
fn a_gateway_without_aggregated_discovery_is_asked_group_by_group() {
    let desk = desk();
    let plain = ["/api", "/apis"].map(|path| (path, desk.api().get(path).unwrap().to_string()));
    let front = Front::deciding(&desk, move |seen| match plain.iter().find(|(path, _)| *path == seen.path) {
        Some((_, answer)) => Fault::Answer(200, Vec::new(), answer.clone().into()),
        None if seen.path == "/apis/batch/v1" => Fault::Answer(503, Vec::new(), Vec::new()),
        None => Fault::Pass,
    });
    configure(&desk, json!({"server": front.url()}), json!({}));
    desk.package("app", "1.0.0", &[&config_map("settings", json!({})), &deployment("web", "web:1")]);
    desk.run("pkg install ./app");
    assert_eq!(desk.get("apps/v1", "deployments/web")["status"]["availableReplicas"], 1);
}
