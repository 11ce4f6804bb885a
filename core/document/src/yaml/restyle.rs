//! Writes a changed document with the comments, quotes and brackets of the text that it was read from.
//!
//! The layout is made anew, as Kustomize's is: two spaces to a level, and each `-` under its key.

use std::collections::{HashMap, VecDeque};

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::{Dialect, MAX_DEPTH, emit, is_block, parse_with, parser_options, scalar};
use crate::{Budget, Node, Origin, Value};

/// `None` if the text has anchors or tags, or if the result would not read back as `node`.
pub fn restyle(node: &Node, text: &str, dialect: Dialect) -> Option<String> {
    let (written, comments) = scan(text, dialect)?;
    let mut writer = Writer { out: String::new(), comments, levels: Vec::new() };
    writer.block(node, Some(&written), 0, false);
    writer.comments_before(usize::MAX, None);
    writer.out.push('\n');
    let again = Budget::new().enter(|| parse_with(&writer.out, dialect, |_| Origin::NONE)).ok()?;
    (again.documents.first() == Some(node)).then_some(writer.out)
}

/// How a node was written. A map's children are its keys and values in turn.
struct Written<'a> {
    start: usize,
    column: usize,
    style: Style,
    value: Value,
    source: &'a str,
    children: Vec<Written<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
    Block,
    Flow,
}

struct Comment {
    start: usize,
    column: usize,
    text: String,
    is_on_own_line: bool,
    has_blank_after: bool,
}

fn scan(text: &str, dialect: Dialect) -> Option<(Written<'_>, VecDeque<Comment>)> {
    let (mut open, mut root, mut comments) = (Vec::<Written>::new(), None, VecDeque::new());
    for event in Parser::new_from_str_with_options(text, parser_options()) {
        let (event, span) = event.ok()?;
        let range = span.byte_range().unwrap_or_default();
        let (start, column, source) = (range.start, span.start.col(), text.get(range.clone()).unwrap_or_default());
        let written = |style, value| Written { start, column, style, value, source, children: Vec::new() };
        let finished = match event {
            Event::Comment { value, .. } => {
                let before = text[..start].rsplit('\n').next()?;
                comments.push_back(Comment {
                    start,
                    column,
                    text: format!("#{}", value.trim_end_matches('\r')),
                    is_on_own_line: before.trim().is_empty(),
                    has_blank_after: text[start..].lines().nth(1).is_some_and(|line| line.trim().is_empty()),
                });
                continue;
            }
            Event::Scalar { value, style, anchor_id: 0, tag: None, .. } => {
                let ours = match style {
                    ScalarStyle::SingleQuoted { .. } => Style::Single,
                    ScalarStyle::DoubleQuoted { .. } => Style::Double,
                    ScalarStyle::Literal { .. } => Style::Literal,
                    ScalarStyle::Folded { .. } => Style::Folded,
                    _ => Style::Plain,
                };
                let mut scalar = written(ours, scalar::of_event(&value, style, None, dialect).ok()?);
                if ours == Style::Plain && source != value {
                    scalar.source = "";
                }
                scalar
            }
            Event::SequenceStart { style, anchor_id: 0, tag: None, .. }
            | Event::MappingStart { style, anchor_id: 0, tag: None, .. }
                if open.len() < MAX_DEPTH =>
            {
                let style = if matches!(style, StructureStyle::Flow) { Style::Flow } else { Style::Block };
                open.push(written(style, Value::Null));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => open.pop()?,
            Event::Scalar { .. } | Event::Alias { .. } | Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                return None;
            }
            Event::DocumentEnd { .. } if root.is_some() => break,
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.children.push(finished),
            None => root = Some(finished),
        }
    }
    Some((root?, comments))
}

/// An item of a list, or a field of a map, with how it was written unless it is new.
struct Child<'a> {
    key: Option<String>,
    node: &'a Node,
    /// Its key, or the item itself.
    first: Option<&'a Written<'a>>,
    written: Option<&'a Written<'a>>,
}

fn children<'a>(node: &'a Node, written: Option<&'a Written<'a>>) -> Vec<Child<'a>> {
    let old = written.map_or(&[][..], |written| &written.children);
    let pairs: HashMap<_, _> =
        old.chunks_exact(2).filter_map(|pair| Some((scalar::key_text(&pair[0].value)?, pair))).collect();
    let items = node.items().iter().enumerate().map(|(index, node)| {
        let written = old.get(index);
        Child { key: None, node, first: written, written }
    });
    let fields = node.fields().map(|(key, node)| {
        let (first, written) = pairs.get(key).map(|pair| (&pair[0], &pair[1])).unzip();
        let key = match first {
            Some(first) if !first.source.is_empty() => first.source.to_owned(),
            _ => inline(&key.into(), None, false),
        };
        Child { key: Some(key), node, first, written }
    });
    items.chain(fields).collect()
}

fn style(written: Option<&Written<'_>>) -> Style {
    written.map_or(Style::Plain, |written| written.style)
}

/// The node on one line.
fn inline(node: &Node, written: Option<&Written<'_>>, in_flow: bool) -> String {
    if node.as_map().is_some() || node.as_seq().is_some() {
        let entry = |child: Child<'_>| {
            child.key.map(|key| key + ": ").unwrap_or_default() + &inline(child.node, child.written, true)
        };
        let entries = children(node, written).into_iter().map(entry).collect::<Vec<_>>().join(", ");
        return if node.as_map().is_some() { format!("{{{entries}}}") } else { format!("[{entries}]") };
    }
    let is_unchanged = |it: &&Written<'_>| {
        let is_whole = !it.source.contains('\n') && (!it.source.is_empty() || node.is_null());
        matches!(it.style, Style::Plain | Style::Single | Style::Double) && it.value == node.value && is_whole
    };
    if let Some(unchanged) = written.filter(is_unchanged) {
        return unchanged.source.to_owned();
    }
    match (node.as_str(), style(written)) {
        (Some(text), style) if style == Style::Double || text.contains('\n') => node.to_json(),
        (Some(text), style) if style == Style::Single || in_flow && text.contains([',', '[', ']', '{', '}', ':']) => {
            format!("'{}'", text.replace('\'', "''"))
        }
        _ => emit(node).trim().to_owned(),
    }
}

struct Writer {
    /// It does not end in a line break, so that a comment can follow.
    out: String,
    comments: VecDeque<Comment>,
    /// The old and new column of the last entry, and of those that hold it.
    levels: Vec<(usize, usize)>,
}

impl Writer {
    fn line(&mut self, indent: usize, text: &str) {
        self.out.extend((!self.out.is_empty()).then_some('\n'));
        self.out.extend(std::iter::repeat_n(' ', indent).chain(text.chars()));
    }

    /// `next` is the old and new column of the entry that follows. A comment to its right belongs to what came before.
    fn comments_before(&mut self, offset: usize, next: Option<(usize, usize)>) {
        while self.comments.front().is_some_and(|comment| comment.start < offset)
            && let Some(comment) = self.comments.pop_front()
        {
            if !comment.is_on_own_line {
                self.out.extend([" ", &comment.text]);
                continue;
            }
            let above = self.levels.iter().rfind(|(old, _)| *old <= comment.column).copied();
            let level = next.filter(|(old, _)| comment.column <= *old).or(above).or(next);
            let indent = level.map_or(0, |(_, new)| new);
            self.line(indent, &comment.text);
            if comment.has_blank_after || next.is_some_and(|(_, new)| new < indent) {
                self.line(0, "");
            }
        }
    }

    /// A map or list with an entry on each line. With `follows_dash`, the first goes on the current line.
    fn block(&mut self, node: &Node, written: Option<&Written<'_>>, indent: usize, mut follows_dash: bool) {
        for child in children(node, written) {
            let lead = child.key.as_ref().map_or("-".to_owned(), |key| format!("{key}:"));
            let column = child.first.map_or(indent, |first| first.column);
            if std::mem::take(&mut follows_dash) {
                self.out.extend([" ", &lead]);
            } else {
                // The position of a block scalar is that of its text, which comes after its own comment.
                let start = child.first.filter(|it| !matches!(it.style, Style::Literal | Style::Folded));
                self.comments_before(start.map_or(0, |first| first.start), Some((column, indent)));
                self.line(indent, &lead);
            }
            self.levels.retain(|(_, new)| *new < indent);
            self.levels.push((if child.key.is_some() { column } else { column.saturating_sub(2) }, indent));
            self.value(&child, indent);
        }
    }

    fn value(&mut self, child: &Child<'_>, indent: usize) {
        let (node, style, is_item) = (child.node, style(child.written), child.key.is_none());
        let text = node.text();
        if is_block(node) && style != Style::Flow {
            let step = if node.as_seq().is_some() && !is_item { 0 } else { 2 };
            self.block(node, child.written, indent + step, is_item);
        } else if (matches!(style, Style::Literal | Style::Folded) || style == Style::Plain && text.contains('\n'))
            && !text.trim().is_empty()
            && !text.contains(" \n")
        {
            self.block_scalar(text, child.written, indent + 2);
        } else {
            let text = inline(node, child.written, false);
            self.out.extend((!text.is_empty()).then_some(' ').into_iter().chain(text.chars()));
        }
    }

    fn block_scalar(&mut self, text: &str, written: Option<&Written<'_>>, indent: usize) {
        let is_folded = style(written) == Style::Folded && !text.starts_with(' ') && !text.contains("\n ");
        let body = text.trim_end_matches('\n');
        let breaks = text.len() - body.len();
        let width = if text.starts_with([' ', '\n']) { "2" } else { "" };
        self.out.extend([if is_folded { " >" } else { " |" }, width, ["-", "", "+"][breaks.min(2)]]);
        let start = written.map_or(0, |written| written.start);
        if self.comments.front().is_some_and(|comment| comment.start < start && !comment.is_on_own_line) {
            self.comments_before(self.comments[0].start + 1, None);
        }
        let body = if is_folded { body.replace('\n', "\n\n") } else { body.to_owned() };
        for line in body.split('\n').chain(std::iter::repeat_n("", breaks.saturating_sub(1))) {
            self.line(if line.is_empty() { 0 } else { indent }, line);
        }
    }
}
