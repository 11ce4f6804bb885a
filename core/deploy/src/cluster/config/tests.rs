//! When a Pod's own account is used. Its files have a fixed place, so no test from outside can stand in for them.

use std::fs;

use super::*;

const PRODUCTION: &str = "current-context: a
contexts: [{name: a, context: {cluster: b}}]
clusters: [{name: b, cluster: {server: 'https://production.test'}}]
";

/// The settings in a Pod whose `KUBECONFIG` lists a missing file and, if there is `text`, a file with that.
fn in_pod(text: Option<&str>, connection: &Connection) -> Result<Config> {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    fs::write(path("namespace"), "ci\n").unwrap();
    text.into_iter().for_each(|text| fs::write(path("config"), text).unwrap());
    let pod = Pod { host: "fd00::1".into(), port: "6443".into(), account: directory.path().into(), namespace: None };
    connection.config_in(Some(std::env::join_paths([path("absent"), path("config")]).unwrap()), Some(pod))
}

#[test]
fn a_kubeconfig_that_names_a_cluster_wins_over_the_pod() {
    let config = in_pod(Some(PRODUCTION), &Connection::default()).unwrap();
    assert_eq!((&*config.address, &*config.namespace), ("https://production.test/", "ci"));
    assert!(config.user.token_file.is_none() && config.warning.is_none());
}

#[test]
fn a_faulty_kubeconfig_never_leads_to_the_pod() {
    let mistyped = format!("{PRODUCTION}- stray: [");
    let (no_cluster, no_server) = (PRODUCTION.replace("name: b", "name: c"), PRODUCTION.replace("server", "sever"));
    for text in [&mistyped, &no_cluster, &no_server, "current-context: a", "clusters: a", "YmFzZTY0"] {
        assert!(in_pod(Some(text), &Connection::default()).is_err(), "{text}");
    }
    assert!(in_pod(None, &Connection { context: Some("a".into()), ..Connection::default() }).is_err());
    assert!(in_pod(None, &Connection { kubeconfig: Some("absent".into()), ..Connection::default() }).is_err());
}

#[test]
fn a_kubeconfig_that_says_nothing_leads_to_the_pod_with_a_warning() {
    for text in [None, Some(""), Some("apiVersion: v1\nkind: Config\nclusters: null")] {
        let config = in_pod(text, &Connection::default()).unwrap();
        assert_eq!((&*config.address, &*config.namespace), ("https://[fd00::1]:6443/", "ci"));
        assert!(config.user.token_file.is_some() && config.warning.unwrap().contains("Pod's own cluster"));
    }
}

#[test]
fn the_pods_token_does_not_go_to_another_server() {
    let overrides = ClusterOverrides { server: Some("https://other.test".into()), ..ClusterOverrides::default() };
    let config = in_pod(None, &Connection { overrides, ..Connection::default() }).unwrap();
    assert!(config.address == "https://other.test/" && config.user.token_file.is_none());
}
