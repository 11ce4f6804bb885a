//! Reading a chart repository's index.

use pkg_bundle::ChartIndex;
use pkg_versions::Range;
use proptest::prelude::*;

use crate::{fails, seeded};

const INDEX: &str = "apiVersion: v1
entries:
  blog:
  - version: 1.2.0
    appVersion: 1.10
    description: &text Runs on a Web server
    keywords: &words [cms, php]
    dependencies: [{name: db, version: 9.9.9}]
    maintainers:
    - {name: someone, url: elsewhere}
    urls: [blog-1.2.0.tgz, mirror.tgz]
  - {version: v1.10.0, description: *text, keywords: *words, digest: null}
  - {version: 2.0.0-rc.1}
  - {version: 3.0.0, removed: true}
  - {version: nightly}
  -
  web:
  - {version: 0.1.0-alpha, deprecated: true}
  empty: []
generated: today
";

fn parse(text: &str) -> Result<ChartIndex, pkg_document::Diagnostic> {
    ChartIndex::parse("index.yaml", text.as_bytes())
}

#[test]
fn a_range_picks_an_entry() {
    for text in [INDEX.into(), format!("\u{feff}{}", INDEX.replace('\n', "\r\n"))] {
        let index = parse(&text).unwrap();
        let resolve = |chart, range| index.resolve(chart, &Range::parse(range).unwrap());
        let old = resolve("blog", "1.2").unwrap();
        assert_eq!([old.version, old.app_version, old.url], ["1.2.0", "1.10", "blog-1.2.0.tgz"]);
        let new = resolve("blog", "*").unwrap();
        assert_eq!([new.version, new.description, new.digest], ["v1.10.0", "Runs on a Web server", ""]);
        fails(resolve("blog", "3"), "its versions are 2.0.0-rc.1, v1.10.0, 1.2.0");
        fails(resolve("web", "*"), "web has no stable version");
        fails(resolve("blgo", "*"), "did you mean `blog`?");
    }
}

#[test]
fn search_puts_names_first() {
    let index = parse(INDEX).unwrap();
    let search =
        |query| index.search(query).iter().map(|entry| format!("{} {}", entry.name, entry.version)).collect::<Vec<_>>();
    assert_eq!(search("WEB"), ["web 0.1.0-alpha", "blog v1.10.0"]);
    assert_eq!(search("php server"), ["blog v1.10.0"]);
    assert_eq!(search("").len(), 2);
    assert!(search("php java").is_empty());
}

#[test]
fn json_is_read_and_other_files_are_refused() {
    assert_eq!(parse(r#"{"entries":{"a":[{"version":"1.0.0"}]}}"#).unwrap().charts(), ["a"]);
    fails(parse("<html></html>"), "not the index of a chart repository");
    fails(parse("entries:\n  a: b: c"), "index.yaml:2");
    fails(parse("entries:\n  a: &a [{version: 1.0.0}]\n  b: *a"), "index.yaml:3: an alias");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_mangled_index_yields_only_versions(start in 0..INDEX.len(), length in 0..40usize, noise in r"[\[\]{}:, \n*&a?-]{0,4}") {
        if let Ok(index) = parse(&format!("{}{noise}{}", &INDEX[..start], &INDEX[(start + length).min(INDEX.len())..])) {
            prop_assert!(index.search("").iter().all(|entry| entry.version.parse::<pkg_versions::Version>().is_ok()));
        }
    }
}
