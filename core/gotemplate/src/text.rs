//! Strings, and output that remembers where each part came from.

use std::borrow::Cow;
use std::ops::{Deref, Range};
use std::rc::Rc;

use pkg_document::{Origin, Str};

use crate::Taint;

/// Go's strings may hold any bytes. A byte that is not UTF-8 is kept as this private-use code point plus the byte.
const RAW_BYTES: u32 = 0x10_FF00;

/// What wrote the text from `start` up to the next span.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    /// The place in a template.
    pub at: Origin,
    /// The value that supplied the text.
    pub from: Origin,
    pub taint: Taint,
}

#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub text: String,
    /// Sorted by start.
    pub spans: Vec<Span>,
}

impl Buffer {
    pub(crate) fn mark(&mut self, at: Origin, from: Origin, taint: Taint) {
        self.spans.push(Span { start: self.text.len() as u32, at, from, taint });
    }

    /// The bytes that it has reserved.
    pub(crate) fn footprint(&self) -> usize {
        self.text.capacity() + self.spans.capacity() * size_of::<Span>()
    }

    /// The spans that cover part of `range`.
    pub fn spans_in(&self, range: Range<usize>) -> &[Span] {
        let first = self.spans.partition_point(|span| span.start as usize <= range.start).saturating_sub(1);
        let end = self.spans.partition_point(|span| (span.start as usize) < range.end);
        &self.spans[first..end.max(first)]
    }

    /// Appends part of another buffer.
    pub(crate) fn extend(&mut self, other: &Buffer, range: Range<usize>) {
        let base = self.text.len();
        let moved = |span: &Span| (base + (span.start as usize).saturating_sub(range.start)) as u32;
        self.spans.extend(other.spans_in(range.clone()).iter().map(|span| Span { start: moved(span), ..*span }));
        self.text.push_str(&other.text[range]);
    }

    /// Drops what Go prints for a missing value, as Helm does.
    pub(crate) fn without_no_value(self) -> Buffer {
        if !self.text.contains(NO_VALUE) {
            return self;
        }
        let (mut kept, mut start) = (Buffer::default(), 0);
        for (found, _) in self.text.match_indices(NO_VALUE) {
            kept.extend(&self, start..found);
            start = found + NO_VALUE.len();
        }
        kept.extend(&self, start..self.text.len());
        kept
    }
}

pub(crate) const NO_VALUE: &str = "<no value>";

/// A string. Cloning is cheap.
#[derive(Clone, Debug)]
pub enum Text {
    Plain(Str),
    Traced(Rc<Buffer>),
}

impl Text {
    pub fn from_bytes(bytes: &[u8]) -> Text {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().filter_map(|&byte| char::from_u32(RAW_BYTES + u32::from(byte))));
        }
        text.into()
    }

    /// The bytes that Go would hold.
    pub fn raw(&self) -> Cow<'_, [u8]> {
        if !self.as_bytes().contains(&0xF4) {
            return Cow::Borrowed(self.as_bytes());
        }
        let mut bytes = Vec::with_capacity(self.len());
        for c in self.chars() {
            match raw_byte(c) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Cow::Owned(bytes)
    }

    pub fn key(&self) -> Str {
        match self {
            Text::Plain(text) => text.clone(),
            Text::Traced(buffer) => buffer.text.as_str().into(),
        }
    }

    pub(crate) fn spans(&self) -> &[Span] {
        match self {
            Text::Plain(_) => &[],
            Text::Traced(buffer) => &buffer.spans,
        }
    }

    /// The text in `range`, with its spans.
    pub(crate) fn part(&self, range: Range<usize>) -> Text {
        match self {
            _ if range.len() == self.len() => self.clone(),
            Text::Plain(text) => text[range].into(),
            Text::Traced(buffer) => {
                let mut part = Buffer::default();
                part.extend(buffer, range);
                part.into()
            }
        }
    }
}

/// The byte that `c` stands for, if it stands for one.
pub(crate) fn raw_byte(c: char) -> Option<u8> {
    u32::from(c).checked_sub(RAW_BYTES).filter(|byte| *byte >= 0x80).map(|byte| byte as u8)
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Text::Plain(text) => text.as_str(),
            Text::Traced(buffer) => buffer.text.as_str(),
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text::Plain(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text::Plain(text.into())
    }
}

impl From<Buffer> for Text {
    fn from(buffer: Buffer) -> Self {
        if buffer.text.is_empty() { "".into() } else { Text::Traced(Rc::new(buffer)) }
    }
}
