//! Where a confined client may connect. These are pure functions: nothing here is looked up or connected to.

use std::net::IpAddr;

use pkg_document::Diagnostic;
use pkg_net::{Destination, check_allowed_host, permitted_addresses};

use crate::fails;

const FORBIDDEN: &str = "is a link-local or cloud metadata address";

fn check(url: &str, allowed: &[&str]) -> Result<Destination, Diagnostic> {
    Destination::check(&url.parse().unwrap(), &allowed.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
}

fn addresses(texts: &[&str]) -> Vec<IpAddr> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

#[test]
fn link_local_and_metadata_hosts_are_refused_in_every_spelling_and_whatever_the_list() {
    let hosts = "169.254.169.254 169.254.0.0 169.254.255.255 169.254.169.254. 2852039166 0xa9fea9fe 0XA9.0xFE.0xA9.0xFE \
        0251.0376.0251.0376 169.254.43518 169.16689662 %31%36%39.254.169.254 １６９。２５４。１６９。２５４ \
        100.100.100.200 168.63.129.16 192.0.0.192 [fe80::1] [febf::1] [fd00:ec2::254] [FD00:EC2:0::23] [fd20:ce::254] \
        [::ffff:169.254.169.254] [::ffff:a9fe:a9fe] [::169.254.169.254] [::ffff:0:a9fe:a9fe] [::ffff:100.100.100.200] \
        [64:ff9b::169.254.169.254] [64:ff9b:1::a9fe:a9fe] [64:ff9b:1:a9fe:a9:fe00::] [64:ff9b:1:a9:fe:a9fe::] \
        [64:ff9b:1:0:a9:fea9:fe00:0] [2002:a9fe:a9fe::1] metadata.google.internal Metadata.Google.Internal.";
    for host in hosts.split(' ') {
        for scheme in ["http", "https", "ssh"] {
            for allowed in [&[][..], &["*", "169.254.0.0/16"]] {
                fails(check(&format!("{scheme}://user@{host}:8080/path"), allowed), FORBIDDEN);
            }
        }
    }
}

#[test]
fn loopback_private_and_public_hosts_pass() {
    let hosts = "localhost 127.0.0.1 [::1] 10.0.0.1 172.16.0.1 192.168.0.1 100.100.100.201 169.253.255.255 169.255.0.0 \
        [fd00::1] [fec0::1] [2001:db8::a9fe:a9fe] [64:ff9b::192.0.2.1] [::ffff:10.0.0.1] git_1.svc.cluster.local. a.test";
    for host in hosts.split(' ') {
        assert!(check(&format!("https://{host}"), &[]).is_ok(), "{host}");
    }
}

#[test]
fn a_destination_has_one_spelling_that_no_program_can_take_for_more() {
    for (url, host, port) in [
        ("ssh://git@A.Test/repo", "a.test", 22),
        ("ssh://0x7f.1:2222/repo", "127.0.0.1", 2222),
        ("https://[2001:DB8:0::1]", "2001:db8::1", 443),
        ("http://bücher.test", "xn--bcher-kva.test", 80),
    ] {
        assert_eq!(check(url, &[]).unwrap(), Destination { host: host.into(), port });
    }
    for url in
        ["ssh://a.test%3A23/", "ssh://b.test%2F.a.test/", "ssh://a'b.test/", "http://*.a.test", "ssh://-a/", "ssh:///"]
    {
        fails(check(url, &[]), "is not a host's name or address");
    }
}

#[test]
fn a_dns_answer_loses_its_forbidden_addresses() {
    let answer = addresses(&["fe80::1", "2001:db8::1", "169.254.169.254", "10.0.0.1", "64:ff9b::a9fe:a9fe"]);
    assert_eq!(permitted_addresses("a.test", answer).unwrap(), addresses(&["2001:db8::1", "10.0.0.1"]));
    let answer = addresses(&["169.254.169.254", "fd00:ec2::254"]);
    fails(permitted_addresses("a.test", answer), &format!("a.test (169.254.169.254) {FORBIDDEN}"));
    fails(permitted_addresses("a.test", []), "a.test has no address");
}

#[test]
fn a_list_allows_only_what_an_entry_covers() {
    let allowed = ["A.test", ".b.test", "c.test:22", "192.0.2.0/24", "[2001:db8::1]:443"];
    let covered = "https://a.test ssh://git@X.A.test:2222 http://x.b.test ssh://c.test http://192.0.2.7 \
        ssh://0xc0.0.2.7 https://[2001:db8::1]";
    for url in covered.split(' ') {
        assert!(check(url, &allowed).is_ok(), "{url}");
    }
    let others = "https://xa.test https://a.test.x.test https://a.test@x.test https://b.test https://c.test \
        http://192.0.3.7 http://[2001:db8::1] http://localhost http://127.0.0.1";
    for url in others.split(' ') {
        fails(check(url, &allowed), "is not an allowed host");
    }
    let said = check("https://user:secret@x.test/path", &allowed).unwrap_err().to_string();
    assert!(said.contains("x.test:443") && said.contains("`allowedHosts`") && !said.contains("secret"), "{said}");
}

#[test]
fn an_entry_that_could_cover_nothing_is_refused() {
    let valid = "* a.test A.Test:5000 .a.test *.a.test registry 192.0.2.1 192.0.2.1:80 192.0.2.0/24 2001:db8::1 \
        [2001:db8::1]:5000 2001:db8::/32";
    for entry in valid.split(' ') {
        assert!(check_allowed_host(entry).is_ok(), "{entry}");
    }
    let invalid = "|https://a.test|a.test/team|a.test:|a.test:0|a.test:70000|a.test:git|:443|a.test,b.test|a b|a.*.test|\
        git@a.test|192.0.2.0/33|192.0.2|192.0.2.256|bücher.test|.|a..test";
    for entry in invalid.split('|') {
        fails(check_allowed_host(entry), "is not a host, an address or a network");
    }
}
