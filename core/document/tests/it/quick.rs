//! Texts on which the quick reader and the general parser must agree.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::readers::assert_readers_agree;

const EVERYDAY: &str = r#"# A comment
---
kind: Thing # Another
empty:
list:
- a: 1
  b: [x, "y", {c: d}, []]
- # None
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

--- # None
---
{"json":[1, -2.5, null],
  "more": {}}
"#;

#[test]
fn everyday_yaml_is_taken() {
    assert!(assert_readers_agree(EVERYDAY));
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
        assert_readers_agree(&pieces.concat());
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
        assert_readers_agree(&text[..text.floor_char_boundary(length)]);
    }
}
