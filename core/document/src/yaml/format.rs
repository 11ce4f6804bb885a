//! Formats YAML text by moving its lines, never by writing it anew.
//!
//! No line is joined, split or reordered, so a comment or a ytt annotation stays with what it is about.

use std::borrow::Cow;
use std::mem::discriminant;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::{MAX_DEPTH, count_node, parser_options, syntax_error};
use crate::{Diagnostic, Origin, Source};

const STEP: usize = 2;

/// The text with two spaces to a level, each `-` under its key, and no spare blanks. It keeps LF or CRLF.
///
/// It fails unless the result has the same data and the same comments.
pub fn format(source: &Source) -> Result<String, Diagnostic> {
    let before = Scan::of(source.text(), &|offset| source.at(offset))?;
    let is_crlf = source.text().contains("\r\n");
    let text = normalized(source.text());
    let plain = (text != source.text()).then(|| Scan::of(&text, &|_| source.at(0))).transpose()?;
    let formatted = lay_out(&text, plain.as_ref().unwrap_or(&before));
    let formatted = if is_crlf { formatted.replace('\n', "\r\n") } else { formatted };
    match Scan::of(&formatted, &|_| Origin::NONE) {
        Ok(after) if after.data == before.data && after.comments == before.comments => Ok(formatted),
        _ => Err(Diagnostic::error(format!("formatting {} would change its meaning", source.name()))
            .hint("it is left as it is; an explicit `? key` or an unusual block scalar can cause this")),
    }
}

/// YAML also takes a lone CR for a line break, and skips a byte-order mark that follows blank lines.
fn normalized(mut text: &str) -> String {
    while let Some(rest) = text.trim_start().strip_prefix('\u{feff}') {
        text = rest;
    }
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// What the parser knows of a text.
#[derive(Default)]
struct Scan {
    /// Each event, without its position.
    data: Vec<String>,
    comments: Vec<String>,
    /// Where each key of a block map ends.
    keys: Vec<usize>,
    values: Vec<Value>,
}

/// A scalar or a flow collection. The lines that start inside it move together.
struct Value {
    range: Range<usize>,
    /// For a block scalar, the indentation of its text.
    block: Option<usize>,
}

impl Scan {
    fn of(text: &str, origin: &dyn Fn(usize) -> Origin) -> Result<Self, Diagnostic> {
        let mut scan = Self::default();
        // How deep the parser is, and the depth and offset at which the outermost flow collection began.
        let (mut depth, mut flow) = (0, None);
        let mut nodes = 0;
        for event in Parser::new_from_str_with_options(text, parser_options()) {
            let (event, span) = event.map_err(|error| syntax_error(&error, origin).without_excerpt())?;
            let range = span.byte_range().unwrap_or_default();
            count_node(&mut nodes, &event).map_err(|error| error.at(origin(range.start)))?;
            match &event {
                Event::Comment { value, .. } => {
                    let kept = if value.starts_with('@') { value.trim_end_matches('\r') } else { value.trim_end() };
                    scan.comments.push(kept.to_owned());
                    continue;
                }
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    scan.data.push(format!("{:?} {anchor_id} {tag:?} {value}", discriminant(style)));
                    if matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) {
                        // Without any text, every blank is indentation.
                        let has_text = value.bytes().any(|byte| byte != b'\n');
                        // For a scalar that is a key, the span has the indentation of its `?`.
                        let indentation = span.start.col().max(span.indent.unwrap_or(0));
                        let block = Some(if has_text { indentation } else { usize::MAX });
                        scan.values.push(Value { range: block_range(text, range, value), block });
                    } else if flow.is_none() {
                        scan.word(text, range);
                    }
                    continue;
                }
                Event::Alias { .. } if flow.is_none() => scan.word(text, range),
                Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                    if depth == MAX_DEPTH {
                        let message = format!("nesting is past the limit of {MAX_DEPTH} levels");
                        return Err(Diagnostic::error(message).at(origin(range.start)).without_excerpt());
                    }
                    flow = flow.or(matches!(style, StructureStyle::Flow).then_some((depth, range.start)));
                    depth += 1;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    depth -= 1;
                    if let Some((_, start)) = flow.take_if(|(outer, _)| *outer == depth) {
                        scan.values.push(Value { range: start..range.start + 1, block: None });
                    }
                }
                _ => {}
            }
            scan.data.push(format!("{event:?}"));
        }
        Ok(scan)
    }

    fn word(&mut self, text: &str, range: Range<usize>) {
        if !range.is_empty() && text[range.end..].trim_start_matches(' ').starts_with(':') {
            self.keys.push(range.end);
        } else if text[range.clone()].contains('\n') {
            self.values.push(Value { range, block: None });
        }
    }

    fn value_around(&self, offset: usize) -> Option<&Value> {
        let after = self.values.partition_point(|value| value.range.start < offset);
        self.values[..after].last().filter(|value| offset < value.range.end)
    }

    /// Where the key ends, if the line has one.
    fn key_in(&self, line: Range<usize>) -> Option<usize> {
        let key = *self.keys.get(self.keys.partition_point(|&key| key <= line.start))?;
        (key < line.end).then(|| key - line.start)
    }
}

/// From the end of a block scalar's header to the end of what counts. Blank lines after it count only if it keeps them.
fn block_range(text: &str, span: Range<usize>, value: &str) -> Range<usize> {
    let keeps_blanks = value.lines().next_back().is_some_and(|last| last.trim().is_empty());
    let end = if keeps_blanks { text[..span.end].trim_end_matches(' ') } else { text[..span.end].trim_end() };
    // The span of a scalar without text starts at its header.
    let is_header = value.trim().is_empty() && text[span.start..].starts_with(['|', '>']);
    let start = if is_header { span.start } else { text[..span.start].trim_end().len() };
    start..end.len()
}

/// An open map or list, and the columns at which its entries were and will be.
#[derive(Clone, Copy)]
struct Level {
    old: usize,
    new: usize,
    is_list: bool,
}

#[derive(Default)]
struct Writer<'a> {
    out: String,
    levels: Vec<Level>,
    /// The old and new column of the last key or value that was placed.
    moved: (usize, usize),
    /// Whether the last line may end in a header such as `|2`, which fixes the indentation of what follows.
    fixes_indentation: bool,
    /// Comments and blank lines that wait for the line below them, with their old and new columns.
    waiting: Vec<(usize, usize, &'a str)>,
}

fn lay_out(text: &str, scan: &Scan) -> String {
    let (mut writer, mut offset) = (Writer::default(), 0);
    for whole in text.split_inclusive('\n') {
        let line = whole.strip_suffix('\n').unwrap_or(whole);
        match scan.value_around(offset) {
            // A line break after a block scalar's last line would become part of it.
            Some(value) => writer.continuation(line, value.block, value.block.is_none() || line != whole),
            None => writer.line(line, scan.key_in(offset..offset + line.len())),
        }
        offset += whole.len();
    }
    writer.waiting.pop_if(|(_, _, text)| text.is_empty());
    writer.flush(None);
    writer.out
}

/// The width of a line's indentation, and the rest.
fn split(line: &str) -> (usize, &str) {
    let rest = line.trim_start_matches(' ');
    (line.len() - rest.len(), rest)
}

fn starts_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}

impl<'a> Writer<'a> {
    fn write(&mut self, column: usize, text: &str) {
        self.out.extend(std::iter::repeat_n(' ', column));
        self.out.push_str(text);
    }

    fn continuation(&mut self, line: &str, block: Option<usize>, ends: bool) {
        let (column, rest) = split(line);
        let (old, new) = match block {
            Some(indentation) if !self.fixes_indentation => (indentation, self.inside()),
            _ => self.moved,
        };
        if !rest.is_empty() || block.is_some_and(|indentation| column > indentation) {
            self.write((column + new).saturating_sub(old), rest);
        }
        self.out.extend(ends.then_some('\n'));
    }

    fn line(&mut self, line: &'a str, key_end: Option<usize>) {
        // A string in ytt's code may run over several lines.
        let line = if line.contains("#@") { line } else { line.trim_end_matches([' ', '\t']) };
        let (first, rest) = split(line);
        if rest.is_empty() || rest.trim_start().starts_with('#') {
            return self.wait(first, rest);
        }
        if ["---", "..."].iter().any(|marker| starts_with_word(line, marker)) {
            self.levels.clear();
        }
        let (mut column, mut rest, mut dashes, mut start) = (first, rest, 0, None);
        while starts_with_word(rest, "-") {
            let new = self.enter(column, true);
            let (gap, after) = split(&rest[1..]);
            (column, rest, dashes, start) = (column + 1 + gap, after, dashes + 1, start.or(Some(new)));
        }
        let new = if key_end.is_some() { self.enter(column, false) } else { self.inside_or_root() };
        let rest = match key_end.and_then(|end| Some((line.get(column..end)?, line[end..].strip_prefix(": ")?))) {
            Some((key, value)) => Cow::Owned(format!("{key}: {}", value.trim_start_matches(' '))),
            None => Cow::Borrowed(rest),
        };
        let start = start.unwrap_or(new);
        self.flush(Some((first, start)));
        let lead = "- ".repeat(dashes);
        self.write(start, if rest.is_empty() { lead.trim_end() } else { lead.as_str() });
        self.out.extend([&*rest, "\n"]);
        self.moved = (column, new);
        let mut headers = rest.split(['|', '>']).skip(1).map(|after| after.trim_start_matches(['+', '-']));
        self.fixes_indentation = headers.any(|after| after.starts_with(|it: char| it.is_ascii_digit()));
    }

    /// The column of what the innermost entry holds.
    fn inside(&self) -> usize {
        self.levels.last().map_or(0, |level| level.new) + STEP
    }

    fn inside_or_root(&self) -> usize {
        if self.levels.is_empty() { 0 } else { self.inside() }
    }

    /// The new column of a key or `-` that was at `old`.
    fn enter(&mut self, old: usize, is_list: bool) -> usize {
        while self.levels.pop_if(|level| level.old > old || level.old == old && level.is_list && !is_list).is_some() {}
        let new = match self.levels.last() {
            Some(level) if level.old == old && level.is_list == is_list => return level.new,
            Some(level) if is_list && !level.is_list => level.new,
            _ => self.inside_or_root(),
        };
        self.levels.push(Level { old, new, is_list });
        new
    }

    fn wait(&mut self, old: usize, text: &'a str) {
        let after_blank = self.waiting.last().map_or(self.out.is_empty(), |(_, _, last)| last.is_empty());
        if !(text.is_empty() && after_blank) {
            let level = self.levels.iter().rfind(|level| level.old <= old);
            self.waiting.push((old, level.map_or(old, |level| level.new + old - level.old), text));
        }
    }

    /// A comment that was in line with the line below it stays so. `below` is that line's old and new column.
    fn flush(&mut self, below: Option<(usize, usize)>) {
        for (old, new, text) in std::mem::take(&mut self.waiting) {
            let column = below.filter(|(column, _)| *column == old).map_or(new, |(_, column)| column);
            self.write(if text.is_empty() { 0 } else { column }, text);
            self.out.push('\n');
        }
    }
}
