//! Whatever the quick reader takes, the general parser reads alike: the same tokens at the same positions.

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use pkg_document::yaml::parser_options;
use pkg_document::yaml::quick::{self, Form, Token};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// The tokens as text, without scalars' ends, and apart from them the comments.
#[derive(Debug, Default, PartialEq)]
struct Log(Vec<String>, std::collections::BTreeSet<usize>);

impl Log {
    fn add(&mut self, token: Token<'_>) {
        match token {
            Token::Comment { start } => _ = self.1.insert(start),
            Token::Scalar { start, text, form, .. } => self.0.push(format!("{start} {form:?} {text:?}")),
            token => self.0.push(format!("{token:?}")),
        }
    }
}

fn general(text: &str, comments: bool) -> Option<Log> {
    let (mut log, mut options) = (Log::default(), parser_options());
    options.set_emit_comments(comments);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.ok()?;
        let start = span.start.byte_offset()?;
        let open = |is_map, style| Token::Open { start, is_map, is_flow: style == StructureStyle::Flow };
        match event {
            Event::DocumentStart { explicit, .. } => log.add(Token::Document { start, is_explicit: explicit }),
            Event::MappingStart { style, .. } => log.add(open(true, style)),
            Event::SequenceStart { style, .. } => log.add(open(false, style)),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => log.add(Token::Close),
            Event::Comment { .. } => log.add(Token::Comment { start }),
            Event::Scalar { value, style, .. } => {
                let form = match style {
                    ScalarStyle::Plain { .. } => Form::Plain,
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Form::Block,
                    _ => Form::Quoted,
                };
                let is_left_out = form == Form::Plain && value == "~" && !text[start..].starts_with('~');
                log.add(Token::Scalar { start, end: 0, text: if is_left_out { "" } else { &value }, form });
            }
            _ => {}
        }
    }
    Some(log)
}

/// Whether the quick reader takes the text.
fn compare(text: &str) -> bool {
    let mut log = Log::default();
    let taken = quick::read(text, &mut |token| {
        log.add(token);
        Some(())
    });
    if taken.is_some() {
        assert_eq!(Some(&log.0), general(text, false).map(|log| log.0).as_ref(), "{text:?}");
        assert_eq!(Some(log), general(text, true), "{text:?}");
    }
    taken.is_some()
}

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
