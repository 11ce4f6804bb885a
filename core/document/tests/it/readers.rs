//! Whatever the quick YAML reader takes, the general parser reads alike: the same tokens at the same positions.
//!
//! The fuzz checks use this file too.

use std::collections::BTreeSet;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use pkg_document::yaml::parser_options;
use pkg_document::yaml::quick::{self, Form, Token};

/// Returns whether the quick reader takes the text.
pub(crate) fn assert_readers_agree(text: &str) -> bool {
    let mut log = Log::default();
    let taken = quick::read(text, &mut |token| {
        log.add(token);
        Some(())
    });
    if taken.is_some() {
        assert_eq!(Some(&log), general(text, true).as_ref(), "the readers differ on {text:?}");
        log.comments.clear();
        assert_eq!(Some(log), general(text, false), "without comments, the readers differ on {text:?}");
    }
    taken.is_some()
}

#[derive(Debug, Default, PartialEq)]
struct Log {
    tokens: Vec<String>,
    comments: BTreeSet<usize>,
}

impl Log {
    /// The readers may end a scalar at different places in the white space after it.
    fn add(&mut self, token: Token<'_>) {
        match token {
            Token::Comment { start } => _ = self.comments.insert(start),
            Token::Scalar { start, text, form, .. } => self.tokens.push(format!("{start} {form:?} {text:?}")),
            token => self.tokens.push(format!("{token:?}")),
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
