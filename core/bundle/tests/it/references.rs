//! References and registries' names.

use pkg_bundle::{Digest, GitSource, Reference, Registry, Repository, Selector};
use proptest::prelude::*;

use crate::{fails, seeded};

fn parse(text: &str) -> Reference {
    Reference::parse(text).unwrap()
}

#[test]
fn each_form_is_told_apart_and_prints_back() {
    let range = |text| Selector::parse(text).unwrap();
    let oci = |selector| Reference::Oci {
        repository: Repository::Server { host: "host:5000".into(), path: "team/app".into() },
        selector,
    };
    let digest = Digest::of(b"");
    let cases = [
        ("app", Reference::Name { name: "app".into(), selector: Selector::Stable }),
        ("app@>=1.2 <2", Reference::Name { name: "app".into(), selector: range(">=1.2 <2") }),
        ("oci://host:5000/team/app@1.2", oci(range("1.2"))),
        ("oci://host:5000/team/app:1.2.3", oci(Selector::Tag("1.2.3".into()))),
        (&format!("oci://host:5000/team/app@{digest}"), oci(Selector::Digest(digest))),
        (
            "oci:///a@b/app@1",
            Reference::Oci { repository: Repository::Layout("/a@b/app".into()), selector: range("1") },
        ),
        ("shop/blog@24", Reference::Source { source: "shop".into(), name: "blog".into(), selector: range("24") }),
        ("./app@1", Reference::Path("./app@1".into())),
        ("https://host/a.tgz", Reference::Url("https://host/a.tgz".into())),
        (
            "git+ssh://git@host/r//a/b?ref=v1",
            Reference::Git(GitSource::new("ssh://git@host/r", "a/b", Some("v1")).unwrap()),
        ),
        (
            "git+https://host/r//a?version=1.2",
            Reference::Git(GitSource::in_range("https://host/r", "a", "1.2").unwrap()),
        ),
        ("git+file:///r//a", Reference::Git(GitSource::new("file:///r", "a", None).unwrap())),
    ];
    for (text, expected) in cases {
        assert_eq!((parse(text), expected.to_string()), (expected, text.into()));
    }
    assert_eq!(parse(&format!("oci://host:5000/team/app:1@{digest}")), oci(Selector::Digest(digest)));
    for text in ["app-1.0.0.tgz", "a/b/c", "app/"] {
        assert_eq!(parse(text).to_string(), format!("./{text}"));
    }
}

#[test]
fn a_directory_wins_unless_it_is_a_source_or_a_bare_name() {
    assert_eq!(Reference::locate("tests/it", |_| false).unwrap(), Reference::Path("./tests/it".into()));
    assert!(matches!(Reference::locate("tests/it", |name| name == "tests"), Ok(Reference::Source { .. })));
    assert!(matches!(Reference::locate("tests/absent", |_| false), Ok(Reference::Source { .. })));
    assert!(matches!(Reference::locate("tests", |_| false), Ok(Reference::Name { .. })));
}

#[test]
fn slips_are_explained_without_repeating_a_password() {
    let cases = [
        ("App", "lower-case"),
        ("app@latest", "a tag goes after `:`"),
        ("app:>1", "a range goes after `@`"),
        ("app@sha256:12", "64 hex digits"),
        ("host:5000/team/app@1", "write oci://host:5000/team/app@1"),
        ("oci://host", "names no package"),
        ("oci://host/a/../b", "not a name"),
        ("oci://me:hunter2@host/app", "pkg login"),
        ("https://me:hunter2@host/a.tgz", "cannot hold a password"),
        ("git+https://me:hunter2@host/r", "cannot hold a password"),
        ("hunter2@host/r.git", "has no scheme"),
        ("me:hunter2@host:8080/a.tgz", "has no scheme"),
        ("host/a.tgz?token=hunter2", "has no scheme"),
        ("git+ftp://host/r", "must begin with"),
        ("git+ssh://-v/r", "invalid Git URL"),
        ("git+https://host/r?ref=--help", "not a branch"),
        ("git+https://host/r?tag=1", "`?ref=` or `?version=`"),
        ("git+https://host/r?ref=main&version=1", "one parameter only"),
        ("git+https://host/r//../a", "not a directory inside"),
    ];
    for (text, expected) in cases {
        fails(Reference::parse(text), expected);
        assert!(!Reference::parse(text).unwrap_err().to_string().contains("hunter2"));
    }
}

#[test]
fn a_registry_is_a_host_or_a_directory() {
    for (text, printed) in [
        ("localhost", "oci://localhost"),
        ("Example.com/team/", "oci://example.com/team"),
        ("[::1]:5000", "oci://[::1]:5000"),
        ("oci://registry/a/b", "oci://registry/a/b"),
        ("/srv/packages", "/srv/packages"),
    ] {
        let registry = Registry::parse(text).unwrap();
        assert_eq!((registry.to_string(), Registry::parse(printed).unwrap()), (printed.into(), registry));
    }
    let here = std::env::current_dir().unwrap();
    assert_eq!(Registry::parse("out/packages").unwrap(), Registry::Directory(here.join("out/packages")));
    fails(Registry::parse("http://example.com"), "--plain-http");
    fails(Registry::parse("example.com:port"), "not a host");
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn what_parses_prints_a_text_that_parses_alike(
        text in r"(oci://|oci:///|git\+https://|git\+file:///|https://|\./|)(a|b1|h\.io|:5|/|//|@|@1\.2|:v1|\?ref=|\.|\.tgz|[ é+-]){0,7}"
    ) {
        if let Ok(reference) = Reference::parse(&text) {
            // All but the user and the query of an HTTP URL is printed.
            prop_assert_eq!(parse(&reference.to_string()), parse(&pkg_bundle::without_secrets(&text)));
        }
    }
}
