//! Reads everyday YAML several times faster than the general parser, with the same result.
//!
//! It never reports a mistake. At anything wrong or unusual (anchors, tags, `?` keys, directives, tabs between tokens,
//! CRLF) it gives up, and the general parser reads the text from its start.

mod scalars;

use std::borrow::Cow;

use super::MAX_NODES;
use super::quoting::any_byte;

/// This reader recurses, so it leaves deeper texts to the other.
const DEEPEST: usize = 64;
/// YAML looks only 1024 characters ahead for a key's colon.
const LONGEST_KEY: usize = 1000;

/// The indentation of what holds a document, and of the end of one.
const OUTSIDE: isize = -1;

/// What the reader meets. Positions are byte offsets, the same as the general parser gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// `is_explicit` if it starts with `---`.
    Document {
        start: usize,
        is_explicit: bool,
    },
    Open {
        start: usize,
        is_map: bool,
        is_flow: bool,
    },
    Close,
    /// A value that is left out is plain and empty. Only white space lies between a scalar's last byte and `end`.
    Scalar {
        start: usize,
        end: usize,
        text: &'a str,
        form: Form,
    },
    Comment {
        start: usize,
    },
}

/// How a scalar is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    Quoted,
    Block,
}

/// Hands each token to `take`. It gives `None`, perhaps halfway, if it gives up or `take` does.
pub fn read(text: &str, take: &mut dyn FnMut(Token<'_>) -> Option<()>) -> Option<()> {
    if has_odd_characters(text) {
        return None;
    }
    let mut nodes = 0;
    let counted = &mut |token: Token<'_>| {
        match token {
            Token::Document { .. } => nodes = 0,
            Token::Open { .. } | Token::Scalar { .. } => nodes += 1,
            Token::Close | Token::Comment { .. } => {}
        }
        if nodes > MAX_NODES { None } else { take(token) }
    };
    Reader { text, at: 0, line: 0, indent: OUTSIDE, depth: 0, take: counted }.stream()
}

/// Whether there is a control character, a byte-order mark, or a line break other than `\n`.
fn has_odd_characters(text: &str) -> bool {
    let is_control = |byte: u8| (byte < b' ') & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f);
    if any_byte(text, is_control) {
        return true;
    }
    memchr::memchr3_iter(0xc2, 0xe2, 0xef, text.as_bytes()).any(|at| {
        text[at..].starts_with(|it| matches!(it, '\0'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}'..))
    })
}

struct Scalar<'a> {
    text: Cow<'a, str>,
    form: Form,
    start: usize,
}

/// A method that reads a node in block context ends at the next token, which begins a line.
struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// Where the current line starts.
    line: usize,
    /// The column of the token that [`Reader::next_token`] found.
    indent: isize,
    depth: usize,
    take: &'a mut dyn FnMut(Token<'_>) -> Option<()>,
}

impl<'a> Reader<'a> {
    /// Zero past the end.
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n' | b'\t' | 0)
    }

    fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == indicator && self.is_blank(self.at + 1)
    }

    fn after_spaces(&self, mut at: usize) -> usize {
        while let Some(word) = self.text.as_bytes().get(at..).and_then(<[u8]>::first_chunk) {
            let others = u64::from_le_bytes(*word) ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                return at + others.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        while self.byte(at) == b' ' {
            at += 1;
        }
        at
    }

    fn line_end(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[at..]).map_or(self.text.len(), |length| at + length)
    }

    /// Skips spaces, comments and line breaks.
    fn next_token(&mut self) -> Option<()> {
        loop {
            self.at = self.after_spaces(self.at);
            match self.peek() {
                b'\n' => (self.at, self.line) = (self.at + 1, self.at + 1),
                b'#' if self.at == self.line || self.byte(self.at - 1) == b' ' => self.skip_comment()?,
                b'#' | b'\t' => return None,
                byte => {
                    let ends = byte == 0 || self.at == self.line && self.at_marker();
                    self.indent = if ends { OUTSIDE } else { (self.at - self.line) as isize };
                    return Some(());
                }
            }
        }
    }

    fn at_marker(&self) -> bool {
        matches!(self.text.as_bytes()[self.at..], [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..])
            && self.is_blank(self.at + 3)
    }

    /// Goes to the next token, and says whether this line had no more.
    fn leaves_line(&mut self) -> Option<bool> {
        let line = self.line;
        self.next_token()?;
        Some(self.line != line || self.peek() == 0)
    }

    fn end_line(&mut self) -> Option<()> {
        self.leaves_line()?.then_some(())
    }

    fn skip_comment(&mut self) -> Option<()> {
        (self.take)(Token::Comment { start: self.at })?;
        self.at = self.line_end(self.at);
        Some(())
    }

    fn stream(&mut self) -> Option<()> {
        self.next_token()?;
        if self.indent != OUTSIDE {
            (self.take)(Token::Document { start: self.at, is_explicit: false })?;
            self.block_node(OUTSIDE)?;
        }
        while self.peek() == b'-' && self.indent == OUTSIDE {
            (self.take)(Token::Document { start: self.at, is_explicit: true })?;
            self.at += 3;
            let end = self.at;
            self.end_line()?;
            if self.indent == OUTSIDE { self.add_null(end)? } else { self.block_node(OUTSIDE)? }
        }
        (self.peek() == 0).then_some(())
    }

    fn open(&mut self, start: usize, is_map: bool, is_flow: bool) -> Option<()> {
        self.depth += 1;
        (self.depth <= DEEPEST).then(|| (self.take)(Token::Open { start, is_map, is_flow }))?
    }

    fn close(&mut self) -> Option<()> {
        self.depth -= 1;
        (self.take)(Token::Close)
    }

    fn add(&mut self, Scalar { text, form, start }: &Scalar<'_>) -> Option<()> {
        (self.take)(Token::Scalar { start: *start, end: self.at, text, form: *form })
    }

    fn add_null(&mut self, start: usize) -> Option<()> {
        (self.take)(Token::Scalar { start, end: start, text: "", form: Form::Plain })
    }

    /// A node where a block list or map may begin. `parent` is the indentation of what holds it.
    fn block_node(&mut self, parent: isize) -> Option<()> {
        let (indent, line) = (self.indent, self.line);
        if self.at_indicator(b'-') {
            return self.block_list(indent, self.at);
        }
        if matches!(self.peek(), b'[' | b'{' | b'|' | b'>') {
            return self.value(parent);
        }
        let scalar = self.scalar(parent, false)?;
        if self.at_colon(&scalar, line) {
            return self.block_map(indent, scalar);
        }
        self.add(&scalar)?;
        self.end_line()
    }

    /// A node that is no block list or map.
    fn value(&mut self, parent: isize) -> Option<()> {
        if matches!(self.peek(), b'|' | b'>') {
            let scalar = self.block_scalar(parent)?;
            self.add(&scalar)?;
            return self.next_token();
        }
        self.flow_node(parent, false)?;
        self.end_line()
    }

    /// Whether the scalar just read, which began on `line`, is a key.
    fn at_colon(&mut self, key: &Scalar<'_>, line: usize) -> bool {
        self.at = self.after_spaces(self.at);
        self.at_indicator(b':') && self.line == line && self.at - key.start < LONGEST_KEY
    }

    fn block_map(&mut self, indent: isize, mut key: Scalar<'a>) -> Option<()> {
        self.open(key.start, true, false)?;
        loop {
            self.add(&key)?;
            let colon = self.at;
            self.at += 1;
            if !self.leaves_line()? {
                self.value(indent)?;
            } else if self.indent > indent {
                self.block_node(indent)?;
            } else if self.indent == indent && self.at_indicator(b'-') {
                // The general parser places such a list after its first dash.
                self.block_list(indent, self.dash_end(self.at + 1))?;
            } else {
                self.add_null(colon)?;
            }
            if self.indent < indent {
                return self.close();
            }
            let (is_aligned, line) = (self.indent == indent, self.line);
            key = self.scalar(indent, false).filter(|key| is_aligned && self.at_colon(key, line))?;
        }
    }

    /// To the general parser, a dash reaches over the spaces and the comment after it.
    fn dash_end(&self, after: usize) -> usize {
        let end = self.after_spaces(after);
        if self.byte(end) == b'#' { self.line_end(end) } else { end }
    }

    fn block_list(&mut self, indent: isize, start: usize) -> Option<()> {
        self.open(start, false, false)?;
        while self.indent == indent && self.at_indicator(b'-') {
            self.at += 1;
            let end = self.dash_end(self.at);
            self.next_token()?;
            if self.indent > indent { self.block_node(indent)? } else { self.add_null(end)? }
        }
        (self.indent <= indent).then(|| self.close())?
    }

    /// A scalar that is no block, or a list or map in brackets. It ends right after the node.
    fn flow_node(&mut self, parent: isize, in_flow: bool) -> Option<()> {
        let closer = match self.peek() {
            b'[' => b']',
            b'{' => b'}',
            _ => return self.scalar(parent, in_flow).and_then(|scalar| self.add(&scalar)),
        };
        self.open(self.at, closer == b'}', true)?;
        self.pass_in_flow(1, parent)?;
        while self.peek() != closer {
            if closer == b'}' {
                self.flow_key(parent)?;
            }
            self.flow_node(parent, true)?;
            self.pass_in_flow(0, parent)?;
            match self.peek() {
                b',' => self.pass_in_flow(1, parent)?,
                byte if byte == closer => {}
                _ => return None,
            }
        }
        self.at += 1;
        self.close()
    }

    fn flow_key(&mut self, parent: isize) -> Option<()> {
        let line = self.line;
        let key = self.scalar(parent, true)?;
        let is_json =
            key.form == Form::Quoted && self.peek() == b':' && self.line == line && self.at - key.start < LONGEST_KEY;
        (is_json || self.at_colon(&key, line)).then(|| self.add(&key))??;
        self.pass_in_flow(1, parent)
    }

    /// Goes past `length` bytes to the next token between brackets.
    fn pass_in_flow(&mut self, length: usize, parent: isize) -> Option<()> {
        self.at += length;
        self.next_token()?;
        (self.indent > parent).then_some(())
    }
}
