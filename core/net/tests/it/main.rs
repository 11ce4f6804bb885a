//! The proxy variables mean what they mean to Go. The tests in `registry-tests` cover TLS, against real servers.

use pkg_net::Proxies;

fn proxy_for(url: &str, variables: &[(&str, &str)]) -> Option<String> {
    let find = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    Proxies::read(find).for_url(&url.parse().unwrap()).unwrap().map(String::from)
}

#[test]
fn the_scheme_chooses_the_variable_and_upper_case_wins() {
    let variables = [("HTTPS_PROXY", "upper:1"), ("https_proxy", "lower:2"), ("HTTP_PROXY", ""), ("http_proxy", "b:3")];
    assert_eq!(proxy_for("https://api.test", &variables).unwrap(), "http://upper:1/");
    assert_eq!(proxy_for("http://api.test", &variables).unwrap(), "http://b:3/");
    assert_eq!(proxy_for("https://api.test", &[("HTTP_PROXY", "a:1"), ("ALL_PROXY", "a:1")]), None);
}

#[test]
fn no_proxy_takes_names_ports_addresses_and_networks() {
    for (entry, exempt, proxied) in [
        ("", "localhost:6443", "api.test"),
        ("", "[::1]", "[fd00::1]"),
        ("cluster.test", "api.Cluster.test", "mycluster.test"),
        (".cluster.test", "api.cluster.test", "cluster.test"),
        ("other, api.test:6443", "api.test:6443", "api.test"),
        ("10.96.0.0/12", "10.96.0.1", "10.112.0.1"),
        ("[fd00::1]:443", "[fd00::1]", "[fd00::1]:6443"),
    ] {
        let proxy = |host: &str| proxy_for(&format!("https://{host}"), &[("HTTPS_PROXY", "a:1"), ("no_proxy", entry)]);
        assert!(proxy(exempt).is_none() && proxy(proxied).is_some(), "{entry}");
    }
}
