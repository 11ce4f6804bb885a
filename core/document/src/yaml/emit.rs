//! Writes trees as block YAML, in the layout that Kubernetes' tools use.

use std::fmt::Write;

use super::quoting::{self, Quoting};
use super::scalar::format_float;
use crate::{Node, Origin, Value};

/// A longer key is written as `? key`, because readers look only so far ahead for the colon.
const LONGEST_SIMPLE_KEY: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Text that every YAML reader takes the same way.
    Portable,
    /// Byte for byte what version 2 of Go's YAML library writes, which folds long scalars after column `width`.
    /// Keys keep their order: the caller sorts them where Go would.
    Go { width: Option<usize> },
}

/// One document, in the portable style.
pub fn emit(node: &Node) -> String {
    emit_with(node, Style::Portable)
}

/// Documents with `---` between them, in the portable style.
pub fn emit_all<'a>(documents: impl IntoIterator<Item = &'a Node>) -> String {
    let mut emitter = Emitter::new(Style::Portable);
    emitter.stream(documents);
    emitter.out
}

/// As [`emit_all`], with a comment for each scalar, empty list and empty map, unless the comment is empty.
pub fn emit_commented(documents: &[Node], comment: impl Fn(Origin) -> String) -> String {
    let mut emitter = Emitter { leaves: Some(Vec::new()), ..Emitter::new(Style::Portable) };
    emitter.stream(documents);
    let (text, mut out, mut copied) = (emitter.out, String::new(), 0);
    for (start, origin) in emitter.leaves.unwrap_or_default() {
        // The portable style folds nothing, so a first line is a whole scalar or the head of a literal block.
        let end = text[start..].find('\n').map_or(text.len(), |length| start + length);
        out.push_str(&text[copied..end]);
        copied = end;
        let comment = comment(origin).replace(|it: char| it != ' ' && (it.is_control() || it.is_whitespace()), " ");
        if !comment.is_empty() {
            _ = write!(out, "  # {comment}");
        }
    }
    out + &text[copied..]
}

pub fn emit_with(node: &Node, style: Style) -> String {
    let mut emitter = Emitter::new(style);
    emitter.document(node);
    emitter.out
}

/// The text, and the offset at which each node and each key starts, in the order in which they are written.
pub fn emit_marked(node: &Node, style: Style) -> (String, Vec<usize>) {
    let mut emitter = Emitter { starts: Some(Vec::new()), ..Emitter::new(style) };
    emitter.document(node);
    (emitter.out, emitter.starts.unwrap_or_default())
}

struct Emitter {
    out: String,
    /// Where each node and key starts, if that is wanted.
    starts: Option<Vec<usize>>,
    portable: bool,
    width: Option<usize>,
    /// Where each leaf starts, if that is wanted.
    leaves: Option<Vec<(usize, Origin)>>,
}

impl Emitter {
    fn new(style: Style) -> Self {
        let width = if let Style::Go { width } = style { width } else { None };
        Self { out: String::new(), starts: None, portable: style == Style::Portable, width, leaves: None }
    }

    fn stream<'a>(&mut self, documents: impl IntoIterator<Item = &'a Node>) {
        for document in documents {
            if !self.out.is_empty() {
                self.out.push_str("---\n");
            }
            self.document(document);
        }
    }

    fn document(&mut self, node: &Node) {
        self.node(node, if is_block(node) { 0 } else { 2 });
        self.line(0);
    }

    /// Writes a node from the cursor on. Its further lines are indented by `indent`.
    fn node(&mut self, node: &Node, indent: usize) {
        self.mark();
        if let Some(leaves) = self.leaves.as_mut().filter(|_| !is_block(node)) {
            leaves.push((self.out.len(), node.origin));
        }
        match &node.value {
            Value::Map(map) if map.is_empty() => self.out.push_str("{}"),
            Value::Map(map) => {
                for (index, (key, value)) in map.iter().enumerate() {
                    if index > 0 {
                        self.line(indent);
                    }
                    self.field(key, value, indent);
                }
            }
            Value::Seq(items) if items.is_empty() => self.out.push_str("[]"),
            Value::Seq(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.line(indent);
                    }
                    self.out.push_str("- ");
                    self.node(item, indent + 2);
                }
            }
            Value::Str(text) => self.string(text, indent, false),
            Value::Null => self.out.push_str("null"),
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(value) => _ = write!(self.out, "{value}"),
            Value::BigInt(digits) => self.out.push_str(digits),
            Value::Float(value) => self.float(*value),
        }
    }

    fn field(&mut self, key: &str, value: &Node, indent: usize) {
        self.mark();
        if key.len() > LONGEST_SIMPLE_KEY || key.contains('\n') {
            self.out.push_str("? ");
            self.string(key, indent + 2, false);
            self.line(indent);
            self.out.push_str(": ");
            return self.node(value, indent + 2);
        }
        self.string(key, indent, true);
        self.out.push(':');
        if is_block(value) {
            let indent = if value.as_seq().is_some() { indent } else { indent + 2 };
            self.line(indent);
            self.node(value, indent);
        } else {
            self.out.push(' ');
            self.node(value, indent + 2);
        }
    }

    fn mark(&mut self) {
        if let Some(starts) = &mut self.starts {
            starts.push(self.out.len());
        }
    }

    /// Ends the line unless a literal block did, and indents the next.
    fn line(&mut self, indent: usize) {
        if !self.out.ends_with('\n') {
            self.out.push('\n');
        }
        const SPACES: &str = "                                ";
        // A copy of fixed length is much the cheaper.
        let end = self.out.len() + indent;
        while self.out.len() < end {
            self.out.push_str(SPACES);
        }
        self.out.truncate(end);
    }

    fn float(&mut self, value: f64) {
        if value.is_nan() {
            return self.out.push_str(".nan");
        }
        if value.is_infinite() {
            return self.out.push_str(if value < 0.0 { "-.inf" } else { ".inf" });
        }
        let mut text = format_float(value, if self.portable { 21 } else { 6 });
        if self.portable && !text.contains('.') {
            // YAML 1.1 takes only a number with a point for a float.
            text.insert_str(text.find('e').unwrap_or(text.len()), ".0");
        }
        self.out.push_str(&text);
    }

    fn string(&mut self, text: &str, indent: usize, is_key: bool) {
        let fold_at = self.width.filter(|_| !is_key);
        match quoting::choose(text, is_key, self.portable) {
            Quoting::Plain if fold_at.is_none() => self.out.push_str(text),
            Quoting::Plain => self.folded(text, "", indent, fold_at),
            Quoting::Single => self.folded(&text.replace('\'', "''"), "'", indent, fold_at),
            Quoting::Double => self.folded(&escape(text), "\"", indent, fold_at),
            Quoting::Literal => self.literal(text, indent),
        }
    }

    /// Writes text between quotes, turning into a line break each first space past the width.
    fn folded(&mut self, text: &str, quote: &str, indent: usize, width: Option<usize>) {
        self.out.push_str(quote);
        match width.filter(|_| text.contains(' ')) {
            None => self.out.push_str(text),
            Some(width) => {
                let mut column = self.out.chars().rev().take_while(|&char| char != '\n').count();
                for (at, char) in text.char_indices() {
                    let (before, after) = (&text[..at], &text[at + char.len_utf8()..]);
                    let inner = !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
                    // Only double quotes can protect a space at the start of a line.
                    let protect = after.starts_with(' ');
                    if char == ' ' && column > width && inner && (!protect || quote == "\"") {
                        self.line(indent);
                        self.out.push_str(if protect { "\\" } else { "" });
                        column = indent + usize::from(protect);
                    } else {
                        self.out.push(char);
                        column += 1;
                    }
                }
            }
        }
        self.out.push_str(quote);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.out.push_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.out.push_str(match text.strip_suffix('\n') {
            None => "-\n",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
            Some(_) => "\n",
        });
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]) {
            let line = &text[std::mem::replace(&mut start, end)..end];
            if !line.is_empty() && line != "\n" {
                self.line(indent);
            }
            self.out.push_str(line);
        }
    }
}

/// Whether a node is a list or map with entries, which block style writes on lines of their own.
pub fn is_block(node: &Node) -> bool {
    !node.items().is_empty() || node.as_map().is_some_and(|map| !map.is_empty())
}

fn escape(text: &str) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\NLP";
    let mut out = String::with_capacity(text.len());
    for char in text.chars() {
        if !matches!(char, '"' | '\\' | '\n') && !quoting::needs_escape(char) {
            out.push(char);
            continue;
        }
        let name = NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == char);
        _ = match (name, u32::from(char)) {
            (Some((_, name)), _) => write!(out, "\\{name}"),
            (None, code @ ..=0xff) => write!(out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(out, "\\u{code:04X}"),
            (None, code) => write!(out, "\\U{code:08X}"),
        };
    }
    out
}
