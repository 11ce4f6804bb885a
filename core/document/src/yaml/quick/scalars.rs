//! The quick reader's scalars: plain, quoted and block.

use std::borrow::Cow;
use std::iter::repeat_n;

use super::{Form, OUTSIDE, Reader, Scalar};

/// The bytes at which a plain scalar may end, in block context and between brackets.
static STOPS: [[bool; 256]; 2] = [table(b":#\n\t"), table(b":#\n\t,[]{}")];
static INDICATORS: [bool; 256] = table(b",[]{}#&*!|>%@`\0");

const fn table(mut bytes: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    while let [first, rest @ ..] = bytes {
        table[*first as usize] = true;
        bytes = rest;
    }
    table
}

/// One line break reads as a space, and of several the first is dropped.
fn fold(text: &mut String, breaks: usize) {
    if breaks == 1 { text.push(' ') } else { text.extend(repeat_n('\n', breaks - 1)) }
}

impl<'a> Reader<'a> {
    /// A plain or quoted scalar, whose further lines must be indented more than `parent`.
    pub(super) fn scalar(&mut self, parent: isize, in_flow: bool) -> Option<Scalar<'a>> {
        let start = self.at;
        let (text, form) = match self.peek() {
            quote @ (b'"' | b'\'') => (self.quoted(quote, parent)?, Form::Quoted),
            b'-' | b'?' | b':' if self.is_blank(start + 1) => return None,
            b'-' if in_flow && STOPS[1][usize::from(self.byte(start + 1))] => return None,
            b'?' | b':' if in_flow => return None,
            byte if INDICATORS[usize::from(byte)] => return None,
            _ => (self.plain(parent, in_flow)?, Form::Plain),
        };
        Some(Scalar { text, form, start })
    }

    fn plain(&mut self, parent: isize, in_flow: bool) -> Option<Cow<'a, str>> {
        let mut text = Cow::Borrowed(self.plain_line(in_flow)?);
        while !in_flow && self.peek() == b'\n' {
            let (breaks, line, next) = self.after_breaks(self.at);
            if (next - line) as isize <= parent || matches!(self.byte(next), b'#' | 0) {
                break;
            }
            if parent == OUTSIDE {
                return None;
            }
            (self.line, self.at) = (line, next);
            fold(text.to_mut(), breaks);
            text.to_mut().push_str(self.plain_line(false)?);
        }
        Some(text)
    }

    fn plain_line(&mut self, in_flow: bool) -> Option<&'a str> {
        let (start, stops) = (self.at, &STOPS[usize::from(in_flow)]);
        loop {
            let rest = &self.text.as_bytes()[self.at..];
            self.at += rest.iter().position(|&byte| stops[usize::from(byte)]).unwrap_or(rest.len());
            match self.peek() {
                b'\t' => return None,
                b':' if self.is_blank(self.at + 1) => break,
                b':' if in_flow && stops[usize::from(self.byte(self.at + 1))] => return None,
                b'#' if self.byte(self.at - 1) == b' ' => break,
                b':' | b'#' => self.at += 1,
                _ => break,
            }
        }
        Some(self.text[start..self.at].trim_ascii_end())
    }

    /// From a line break on: how many there are before the next text, where its line starts, and where it does.
    fn after_breaks(&self, mut at: usize) -> (usize, usize, usize) {
        let (mut breaks, mut line) = (0, at);
        while self.byte(at) == b'\n' {
            (breaks, line) = (breaks + 1, at + 1);
            at = self.after_spaces(line);
        }
        (breaks, line, at)
    }

    fn quoted(&mut self, quote: u8, parent: isize) -> Option<Cow<'a, str>> {
        let (mut text, escape) = (String::new(), if quote == b'"' { b'\\' } else { quote });
        self.at += 1;
        loop {
            let length = memchr::memchr3(quote, escape, b'\n', &self.text.as_bytes()[self.at..])?;
            let part = &self.text[self.at..self.at + length];
            self.at += length;
            match (self.peek(), self.byte(self.at + 1)) {
                (b'\n', _) => {
                    text.push_str(part.trim_ascii_end());
                    fold(&mut text, self.continue_quoted(parent)?);
                }
                (b'\\', b'\n') => {
                    text.push_str(part);
                    self.at += 1;
                    self.continue_quoted(parent).filter(|breaks| *breaks == 1)?;
                }
                (b'\\', _) => {
                    text.push_str(part);
                    text.push(self.escaped()?);
                }
                (b'\'', b'\'') => {
                    text.extend([part, "'"]);
                    self.at += 2;
                }
                _ => {
                    self.at += 1;
                    return Some(if text.is_empty() { part.into() } else { (text + part).into() });
                }
            }
        }
    }

    /// Goes to the next line of a quoted scalar, and counts the line breaks.
    fn continue_quoted(&mut self, parent: isize) -> Option<usize> {
        let breaks;
        (breaks, self.line, self.at) = self.after_breaks(self.at);
        ((self.at - self.line) as isize > parent.max(0) && self.peek() != b'\t').then_some(breaks)
    }

    fn escaped(&mut self) -> Option<char> {
        self.at += 2;
        Some(match self.byte(self.at - 1) {
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            byte @ (b'"' | b'\\' | b'/' | b' ') => byte.into(),
            b'u' => {
                let digits = self.text.get(self.at..self.at + 4).filter(|digits| !digits.starts_with('+'))?;
                self.at += 4;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            _ => return None,
        })
    }

    /// A scalar after `|` or `>`. It ends at the start of a line.
    pub(super) fn block_scalar(&mut self, parent: isize) -> Option<Scalar<'a>> {
        let (folds, chomping) = (self.peek() == b'>', self.byte(self.at + 1));
        let header = self.at + if matches!(chomping, b'+' | b'-') { 2 } else { 1 };
        self.at = self.after_spaces(header);
        if self.at > header && self.peek() == b'#' {
            self.skip_comment()?;
        }
        let end = self.at;
        let (leading, line, start) = self.after_breaks(end);
        let indent = start - line;
        // Blank lines before the text may hold no spaces here.
        if leading == 0 || line != end + leading || self.is_blank(start) || parent == OUTSIDE {
            return None;
        }
        (self.at, self.line) = (line, line);
        if indent as isize <= parent {
            return (chomping != b'+').then(|| Scalar { text: "".into(), form: Form::Block, start });
        }
        let (mut text, breaks) = self.block_lines(indent, leading - 1, folds)?;
        text.extend(repeat_n('\n', if chomping == b'+' { breaks } else { usize::from(chomping != b'-') }));
        Some(Scalar { text: text.into(), form: Form::Block, start })
    }

    /// The lines of a block scalar, which `breaks` blank ones precede, and the number of line breaks after the last.
    fn block_lines(&mut self, indent: usize, mut breaks: usize, folds: bool) -> Option<(String, usize)> {
        let (mut text, mut last_folds) = (String::new(), false);
        loop {
            self.line = self.at;
            let first = self.after_spaces(self.at).min(self.at + indent);
            if self.byte(first) == b'\n' {
                (self.at, breaks) = (first + 1, breaks + 1);
                continue;
            }
            if first < self.at + indent {
                return (self.byte(first) != 0 || first == self.at).then_some((text, breaks));
            }
            let end = Some(self.line_end(first)).filter(|end| *end < self.text.len())?;
            let this_folds = folds && !self.is_blank(first);
            if this_folds && last_folds {
                fold(&mut text, breaks)
            } else {
                text.extend(repeat_n('\n', breaks))
            }
            text.push_str(&self.text[first..end]);
            (self.at, breaks, last_folds) = (end + 1, 1, this_folds);
        }
    }
}
