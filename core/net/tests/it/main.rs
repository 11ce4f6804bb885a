//! The proxy variables, with the meaning that the documentation of Go's `httpproxy` gives them.

mod destinations;

use pkg_net::Proxies;

#[track_caller]
fn fails<T: std::fmt::Debug>(outcome: Result<T, pkg_document::Diagnostic>, expected: &str) {
    let error = outcome.unwrap_err();
    assert!(error.message().contains(expected), "{}", error.message());
}

fn proxy_for(variables: &[(&str, &str)], url: &str) -> Result<Option<String>, pkg_document::Diagnostic> {
    let proxies = Proxies::read(|name| variables.iter().find(|(known, _)| *known == name).map(|it| it.1.to_owned()));
    Ok(proxies.for_url(&url.parse().unwrap())?.map(String::from))
}

#[test]
fn no_proxy_takes_names_addresses_networks_and_ports() {
    let cases = [
        ("", "https://a.test", false),
        ("", "https://localhost:5000", true),
        ("", "https://127.0.0.2", true),
        ("", "https://[::1]", true),
        ("x.test, * ", "https://192.0.2.1", true),
        ("a.test", "https://a.test", true),
        ("A.Test", "https://b.a.test:8443", true),
        ("a.test", "https://ba.test", false),
        (".a.test", "https://a.test", false),
        (".a.test", "https://b.a.test", true),
        ("*.a.test", "https://a.test", false),
        ("*.a.test", "https://b.a.test", true),
        ("a.test:443", "https://a.test", true),
        ("a.test:80", "https://a.test", false),
        ("192.0.2.1", "https://192.0.2.1:5000", true),
        ("192.0.2.1:5000", "https://192.0.2.1:5001", false),
        ("2.1", "https://192.0.2.1", false),
        ("192.0.2.9/24", "https://192.0.2.1", true),
        ("192.0.2.0/24", "https://198.51.100.1", false),
        ("2001:db8::1", "https://[2001:db8:0::1]", true),
        ("[2001:db8::1]:5000", "https://[2001:db8::1]:5000", true),
        ("[2001:db8::1]:5000", "https://[2001:db8::1]", false),
        ("2001:db8::/32", "https://[2001:db8::1]", true),
        (":443,,", "https://a.test", false),
    ];
    for (exceptions, url, is_direct) in cases {
        let proxy = proxy_for(&[("HTTPS_PROXY", "proxy.test:3128"), ("NO_PROXY", exceptions)], url).unwrap();
        assert_eq!(proxy.is_none(), is_direct, "{url} with NO_PROXY={exceptions}");
    }
}

#[test]
fn each_scheme_has_its_variable_and_an_empty_one_is_unset() {
    let cases: [(&[_], _, _); 7] = [
        (&[("HTTP_PROXY", "upper.test"), ("http_proxy", "lower.test")], "http://a.test", Some("http://upper.test/")),
        (&[("HTTP_PROXY", ""), ("http_proxy", "lower.test:1")], "http://a.test", Some("http://lower.test:1/")),
        (&[("HTTP_PROXY", "p.test")], "https://a.test", None),
        (&[("HTTPS_PROXY", "p.test")], "http://a.test", None),
        (&[("ALL_PROXY", "p.test")], "https://a.test", None),
        (&[("HTTPS_PROXY", "socks5://p.test:1")], "https://a.test", Some("socks5h://p.test:1")),
        (&[("HTTPS_PROXY", "p.test"), ("NO_PROXY", ""), ("no_proxy", "a.test")], "https://a.test", None),
    ];
    for (variables, url, expected) in cases {
        assert_eq!(proxy_for(variables, url).unwrap().as_deref(), expected, "{variables:?}");
    }
    fails(proxy_for(&[("HTTPS_PROXY", "ftp://p.test")], "https://a.test"), "HTTPS_PROXY is not the URL");
}

#[test]
fn git_gets_no_exception_that_only_it_would_apply_to_the_host() {
    for (exceptions, expected) in [
        (".a.test", ","),
        ("b.test,.A.test,.x.a.test", "b.test,.x.a.test,"),
        ("b.test a.test", ","),
        ("a.test:443", "a.test,a.test:443"),
        ("*", "*"),
    ] {
        let proxies = Proxies::read(|name| (name == "NO_PROXY").then(|| exceptions.to_owned()));
        assert_eq!(proxies.for_git(&"https://a.test".parse().unwrap())[2], ("no_proxy", expected.to_owned()));
    }
}

#[test]
fn jitter_varies_a_pause_by_at_most_a_quarter() {
    let pause = || pkg_net::jitter(std::time::Duration::from_secs(1)).as_millis();
    let pauses: std::collections::BTreeSet<u128> = std::iter::repeat_with(pause).take(100).collect();
    assert!(pauses.len() > 1 && pauses.iter().all(|millis| (750..=1250).contains(millis)), "{pauses:?}");
}
