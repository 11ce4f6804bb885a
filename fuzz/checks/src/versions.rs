//! Versions and ranges, one on each line. Most lines are both.

use pkg_versions::{Range, Version};

/// The checks take every triple.
const LINES: usize = 12;

pub fn version(text: &str) -> bool {
    let lines: Vec<&str> = text.lines().take(LINES).collect();
    let versions: Vec<Version> = lines.iter().filter_map(|line| Version::parse(line).ok()).collect();
    let ranges: Vec<Range> = lines.iter().filter_map(|line| Range::parse(line).ok()).collect();
    assert_ordered(&versions);
    for range in &ranges {
        assert_selects(range, &versions);
        for other in &ranges {
            // Together they may be past a limit.
            let Ok(either) = Range::parse(&format!("{range} || {other}")) else { continue };
            for version in &versions {
                let expected = range.matches(version) || other.matches(version);
                assert_eq!(either.matches(version), expected, "`{either}` on {version}");
            }
        }
    }
    ranges.len() == lines.len()
}

fn assert_ordered(versions: &[Version]) {
    for a in versions {
        // Printing fills in what was left out, which may take it past the limit on length.
        if a.original().len() < 200 {
            assert_eq!(Version::parse_strict(&a.to_string()).as_ref(), Ok(a), "{} prints wrongly", a.original());
        }
        for b in versions {
            assert_eq!(a.cmp(b), b.cmp(a).reverse(), "{a} and {b}");
            for c in versions.iter().filter(|c| a <= b && b <= *c) {
                assert!(a <= c, "{a}, {b} and {c} are in no order");
            }
        }
    }
}

fn assert_selects(range: &Range, versions: &[Version]) {
    let highest = versions.iter().filter(|version| range.matches(version)).max();
    assert_eq!(range.select(versions), highest, "`{range}` does not select its highest match");
    if let Some(exact) = range.exact() {
        for version in versions {
            assert_eq!(range.matches(version), *version == exact, "`{range}` on {version}");
        }
    }
}
