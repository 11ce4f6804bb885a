//! Versions and ranges, by example and by property.

use pkg_versions::{Range, Version};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn version(text: &str) -> Version {
    Version::parse(text).unwrap()
}

fn admits(range: &str, text: &str) -> bool {
    Range::parse(range).unwrap().matches(&version(text))
}

#[test]
fn lenient_parsing_fills_in_and_strict_parsing_refuses() {
    for (text, full) in [("v1", "1.0.0"), ("1.02", "1.2.0"), ("v1.30.2-gke.1+a-b", "1.30.2-gke.1+a-b")] {
        assert_eq!((version(text).to_string().as_str(), version(text).original()), (full, text));
        assert!(Version::parse_strict(text).unwrap_err().to_string().contains(full));
        assert!(Version::parse_strict(full).is_ok());
    }
    for text in ["", "V1", "1.", "1.2.3.4", "1.2.3-", "1.2.3-01", "1.2.3+", "1.x", " 1", "+1", "99999999999999999999"] {
        assert!(Version::parse(text).is_err(), "{text}");
    }
}

#[test]
fn versions_are_in_semantic_order() {
    let order = "1.0.0-2 1.0.0-11 1.0.0-a 1.0.0-a.1 1.0.0-a.b 1.0.0-b 1.0.0 1.2.0 1.10.0 2.0.0";
    assert!(order.split(' ').map(version).is_sorted_by(|a, b| a < b));
    assert_eq!(version("v1.0+a"), version("1.0.0+b"));
}

#[test]
fn ranges_admit_and_refuse() {
    let cases = [
        ("1.2", "1.2.0 1.2.9", "1.1.9 1.3.0 1.2.1-rc.1"),
        ("1.2.3", "1.2.3 v1.2.3+b", "1.2.4 1.2.3-rc.1"),
        ("*", "0.0.0 9.9.9", "1.0.0-rc.1"),
        (">=1.19.0-0", "v1.30.2-gke.1 1.19.0-0 1.19.0", "1.18.9"),
        (">=1.19.0", "1.19.0", "v1.30.2-gke.1"),
        (">=1.19-0 <1.31", "1.30.2-gke.1", "1.31.0"),
        (">= 1.2, < 2 || 3.x", "1.2.0 1.9.0 3.4.5", "2.0.0 4.0.0"),
        (">1.2", "1.3.0", "1.2.9"),
        ("<=1.2", "1.2.9", "1.3.0"),
        ("1.2 - 1.4", "1.2.0 1.4.9", "1.1.0 1.5.0"),
        ("~1.2.3", "1.2.3 1.2.9", "1.2.2 1.3.0"),
        ("~0.0.0", "0.0.0 5.0.0", "1.0.0-a"),
        ("^1.2", "1.2.0 1.9.0", "1.1.0 2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9.0", "1.0.0"),
        ("!=1.2", "1.1.0 1.3.0", "1.2.5"),
        ("!=1.2.3", "1.2.4", "1.2.3 1.2.4-rc.1"),
    ];
    for (range, admitted, refused) in cases {
        admitted.split(' ').for_each(|text| assert!(admits(range, text), "{range} refuses {text}"));
        refused.split(' ').for_each(|text| assert!(!admits(range, text), "{range} admits {text}"));
    }
}

#[test]
fn malformed_ranges_are_refused() {
    for text in ["", "latest", ">=", "1 ||", ">=1<2", "1,,2", "1,", "==1", "1 -", "1.2.3.4", &"1 ".repeat(300)] {
        assert!(Range::parse(text).is_err(), "{text}");
    }
}

#[test]
fn selection_takes_the_exact_spelling_or_the_highest() {
    let versions = ["1.2.0+a", "1.2.0+b", "1.2", "1.2.1", "1.10.0", "2.0.0-rc.1"].map(version);
    let select = |range: &str| Range::parse(range).unwrap().select(&versions).map(Version::original);
    assert_eq!(select("1.2.0+a"), Some("1.2.0+a"));
    assert_eq!(select("1.2"), Some("1.2.1"));
    assert_eq!(select("*"), Some("1.10.0"));
    assert_eq!(select(">=2.0.0-0"), Some("2.0.0-rc.1"));
    assert_eq!(select("2"), None);
}

#[test]
fn an_exact_version_takes_its_own_build_however_it_is_spelled() {
    let versions = ["v1.1.0", "v1.1.0+up2", "v1.1.0+up3", "1.2.0+up1"].map(version);
    let select = |range: &str| Range::parse(range).unwrap().select(&versions).map(Version::original);
    assert_eq!(select("1.1.0"), Some("v1.1.0"));
    assert_eq!([select("1.1.0+up2"), select("= 1.1.0+up2")], [Some("v1.1.0+up2"); 2]);
    assert_eq!([select("v1.2.0+up1"), select("1.2.0")], [Some("1.2.0+up1"); 2]);
    assert_eq!(select("1.1.0+up9"), None);
}

const VERSION: &str = r"[0-2]\.[0-2]\.[0-2](-(0|1|rc|rc\.1))?(\+b)?";

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_read_or_refused(text in r"[0-9vxX*.,|<>=~^! é+-]{0,16}", other in VERSION) {
        if let Ok(range) = Range::parse(&text) {
            prop_assert_eq!(range.to_string(), text.as_str());
            prop_assert!(range.exact().is_none_or(|exact| range.matches(&version(&other)) == (exact == version(&other))));
        }
        if let Ok(version) = Version::parse(&text) {
            prop_assert_eq!(Version::parse_strict(&version.to_string()), Ok(version));
        }
    }

    #[test]
    fn comparisons_agree_with_the_order(bound in VERSION, text in VERSION) {
        let visible = !version(&text).is_prerelease() || version(&bound).is_prerelease();
        prop_assert_eq!(admits(&format!(">={bound}"), &text), visible && version(&text) >= version(&bound));
        prop_assert_eq!(admits(&format!("<{bound}"), &text), visible && version(&text) < version(&bound));
    }
}
