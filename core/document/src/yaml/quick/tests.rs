//! Whatever the quick reader takes, the general parser reads alike: values, positions and warnings.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::super::parse::read_any;
use crate::yaml::{Dialect, Parsed};
use crate::{Node, Origin};

fn describe(node: &Node) -> String {
    let inner: Vec<String> = match (node.as_map(), node.as_seq()) {
        (Some(map), _) => {
            map.entries().iter().map(|it| format!("{:?}@{}: {}", it.key, it.key_origin.0, describe(&it.node))).collect()
        }
        (_, Some(items)) => items.iter().map(describe).collect(),
        _ => vec![format!("{:?}", node.value)],
    };
    format!("{}@{}({})", node.type_name(), node.origin.0, inner.join(", "))
}

/// Whether the quick reader takes the text.
fn compare(text: &str) -> bool {
    let show =
        |parsed: Parsed| (parsed.documents.iter().map(describe).collect::<Vec<_>>(), format!("{:?}", parsed.warnings));
    let origin = &mut |offset| Origin(offset as u32 + 1);
    let Some(quick) = super::read(text, Dialect::Kubernetes, origin) else { return false };
    assert_eq!(Some(show(quick)), read_any(text, Dialect::Kubernetes, origin).ok().map(show), "{text:?}");
    true
}

const EVERYDAY: &str = r#"# A comment
---
kind: Thing # Another
empty:
list:
- a: 1
  b: [x, "y", {c: d}, []]
- - 'it''s'
  - two
    lines

    and more
nested:
  "key" : "a\tb \
    c\u00e9
    d"
  text: |
    one

      two
  nothing: |

  folded: >-
    one
    two

    thrée
  items:
    -
      <<: {a: b}
    - http://host:80/#x
    - |+

      kept

---
{"json":[1, -2.5, null],
  "more": {}}
"#;

#[test]
fn everyday_yaml_is_taken() {
    assert!(compare(EVERYDAY));
}

const PIECES: [&str; 44] = [
    "\n", "\n", "\n ", "\n  ", "\n    ", " ", "  ", "a", "b c", "k: ", "k:", ":", "- ", "-", "#", " #", "\"", "'",
    "\\", "\\n", "|", ">", "|-", ">+", "|2", "[", "]", "{", "}", ",", "? ", "?", "&x ", "*x", "!", "%", "---", "...",
    "\t", "\r", "é", "\u{85}", "1", "<<",
];

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn scraps_read_alike(pieces in prop::collection::vec(select(&PIECES[..]), 0..12)) {
        compare(&pieces.concat());
    }

    #[test]
    fn edited_text_reads_alike(
        edits in prop::collection::vec((0..EVERYDAY.len(), 0..4usize, select(&PIECES[..])), 1..3),
        length in 0..2 * EVERYDAY.len(),
    ) {
        let mut text = EVERYDAY.to_owned();
        for (at, removed, piece) in edits {
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + removed), piece);
        }
        compare(&text[..text.floor_char_boundary(length)]);
    }
}
