//! Builds trees from the parser's events, without recursion.

use std::collections::HashMap;

use granit_parser::{Event, Options, Parser, ScalarStyle, ScanError, Tag};

use super::quick::{self, Form, Token};
use super::{Dialect, scalar};
use crate::{COLLECTION_BYTES, Diagnostic, Entry, Map, NODE_BYTES, Node, Origin, Reservation, Source, Str, Value};

/// How deep lists and maps may nest, aliases included.
pub const MAX_DEPTH: usize = 200;

/// How many nodes the aliases of one file may stand for. Every 64 bytes of a scalar count as one more.
pub const MAX_ALIAS_NODES: usize = 1_000_000;

/// How many keys and values may be written in one document.
pub const MAX_NODES: usize = 1_000_000;

/// What a warning counts towards the [budget](crate::Budget) of the render.
const WARNING_BYTES: usize = 1024;

/// A file's documents, without the empty ones.
#[derive(Debug, Default)]
pub struct Parsed {
    pub documents: Vec<Node>,
    /// Repeated keys, of which the last wins, and tags that mean nothing.
    pub warnings: Vec<Diagnostic>,
}

/// Reads a source as Kubernetes' tools do.
pub fn parse(source: &Source) -> Result<Parsed, Diagnostic> {
    parse_with(source.text(), Dialect::Kubernetes, |offset| source.at(offset))
}

/// Reads a source that holds at most one document, giving null if it holds none. A repeated key is an error.
pub fn parse_one(source: &Source) -> Result<Node, Diagnostic> {
    let Parsed { mut documents, warnings } = parse(source)?;
    if let Some(warning) = warnings.into_iter().next() {
        return Err(warning.with_severity(crate::Severity::Error));
    }
    if let Some(second) = documents.get(1) {
        return Err(Diagnostic::error("expected one YAML document, found a second").at(second.origin));
    }
    Ok(documents.pop().unwrap_or_else(|| Node::new(Value::Null, source.at(0))))
}

/// Reads any text. `origin` maps its byte offsets to origins, as a template's output maps back to the template.
pub fn parse_with(text: &str, dialect: Dialect, mut origin: impl FnMut(usize) -> Origin) -> Result<Parsed, Diagnostic> {
    read_everyday(text, dialect, &mut origin).map_or_else(|| read_any(text, dialect, &mut origin), Ok)
}

fn read_everyday(text: &str, dialect: Dialect, origin: &mut dyn FnMut(usize) -> Origin) -> Option<Parsed> {
    let mut builder = Builder::new(dialect);
    quick::read(text, &mut |token| {
        match token {
            Token::Scalar { start, text, form, .. } => {
                builder.untagged(text, form == Form::Plain, origin(start)).ok()?
            }
            Token::Open { start, is_map, .. } => builder.open(is_map, 0, origin(start)).ok()?,
            Token::Close => builder.close().ok()?,
            Token::Document { .. } | Token::Comment { .. } => {}
        }
        Some(())
    })?;
    builder.memory.keep().ok().map(|()| builder.parsed)
}

fn read_any(text: &str, dialect: Dialect, origin: &mut dyn FnMut(usize) -> Origin) -> Result<Parsed, Diagnostic> {
    let mut options = parser_options();
    options.set_emit_comments(false);
    let (mut builder, mut nodes) = (Builder::new(dialect), 0);
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event.map_err(|error| syntax_error(&error, &mut *origin))?;
        let mut here = || origin(span.start.byte_offset().unwrap_or_default());
        count_node(&mut nodes, &event).map_err(|error| error.at(here()))?;
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                builder.scalar(&value, style, tag.as_deref(), anchor_id, here())?;
            }
            Event::Alias { anchor_id, .. } => builder.alias(anchor_id, here())?,
            Event::SequenceStart { anchor_id, .. } => builder.open(false, anchor_id, here())?,
            Event::MappingStart { anchor_id, .. } => builder.open(true, anchor_id, here())?,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => builder.close()?,
            _ => {}
        }
    }
    builder.memory.keep().map_err(|error| error.at(origin(0)))?;
    Ok(builder.parsed)
}

/// Keeps count, in `nodes`, of what the current document holds.
pub fn count_node(nodes: &mut usize, event: &Event<'_>) -> Result<(), Diagnostic> {
    match event {
        Event::DocumentStart { .. } => *nodes = 0,
        Event::Scalar { .. } | Event::Alias { .. } | Event::SequenceStart { .. } | Event::MappingStart { .. } => {
            *nodes += 1
        }
        _ => {}
    }
    if *nodes > MAX_NODES {
        return Err(Diagnostic::error(format!("the document is past the limit of {MAX_NODES} nodes")).without_excerpt());
    }
    Ok(())
}

/// The parser's settings that come closest to Go's library.
pub fn parser_options() -> Options {
    granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
        max_buffered_comment_events: 1 << 20,
    }
}

/// A parser's error as a diagnostic.
pub fn syntax_error(error: &ScanError, origin: impl FnOnce(usize) -> Origin) -> Diagnostic {
    let at = origin(error.marker().byte_offset().unwrap_or_default());
    Diagnostic::error(format!("invalid YAML: {}", error.info())).at(at)
}

/// How much a node stands for once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    nodes: usize,
    depth: usize,
}

/// A list or map that is still being read. Its children so far are the builder's `pending[first..]`.
struct Open {
    is_map: bool,
    first: usize,
    anchor: usize,
    origin: Origin,
    extent: Extent,
    /// Which of its children, counted from 0, are `<<` keys.
    merges: Vec<usize>,
}

#[derive(Default)]
struct Builder {
    dialect: Dialect,
    open: Vec<Open>,
    pending: Vec<Node>,
    anchors: HashMap<usize, (Node, Extent)>,
    alias_nodes: usize,
    memory: Reservation,
    parsed: Parsed,
}

impl Builder {
    fn new(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    #[inline]
    fn allocate(&mut self, bytes: usize, origin: Origin) -> Result<(), Diagnostic> {
        self.memory.grow(bytes).map_err(|error| error.at(origin))
    }

    /// Adds a scalar that has neither tag nor anchor.
    fn untagged(&mut self, text: &str, is_plain: bool, origin: Origin) -> Result<(), Diagnostic> {
        self.allocate(NODE_BYTES + text.len(), origin)?;
        let value = if is_plain { scalar::resolve(text, self.dialect) } else { text.into() };
        if is_plain && text == "<<" {
            self.note_merge();
        }
        self.finish(Node { value, origin }, 0, Extent::default());
        Ok(())
    }

    fn note_merge(&mut self) {
        let Some(parent) = self.open.last_mut() else { return };
        let position = self.pending.len() - parent.first;
        if parent.is_map && position.is_multiple_of(2) {
            parent.merges.push(position);
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        style: ScalarStyle,
        tag: Option<&Tag>,
        anchor: usize,
        origin: Origin,
    ) -> Result<(), Diagnostic> {
        // An anchor keeps a second node, in a table.
        self.allocate(NODE_BYTES * if anchor == 0 { 1 } else { 4 } + text.len(), origin)?;
        let value =
            scalar::of_event(text, style, tag, self.dialect).map_err(|why| Diagnostic::error(why).at(origin))?;
        if tag.is_some_and(|tag| tag.handle() == "!" && !tag.suffix().is_empty()) {
            self.allocate(WARNING_BYTES, origin)?;
            let warning = Diagnostic::warning("YAML reads the word after `!` as a tag, and drops it");
            self.parsed.warnings.push(warning.at(origin).without_excerpt().hint("quote the value to keep it"));
        }
        if text == "<<" && matches!(style, ScalarStyle::Plain { .. }) {
            self.note_merge();
        }
        self.finish(Node { value, origin }, anchor, Extent { nodes: 1 + text.len() / 64, depth: 0 });
        Ok(())
    }

    fn alias(&mut self, anchor: usize, origin: Origin) -> Result<(), Diagnostic> {
        let Some((node, extent)) = self.anchors.get(&anchor).cloned() else {
            return Err(Diagnostic::error("this alias refers to the node that holds it").at(origin));
        };
        self.alias_nodes += extent.nodes;
        if self.alias_nodes > MAX_ALIAS_NODES {
            return Err(
                Diagnostic::error(format!("aliases expand past the limit of {MAX_ALIAS_NODES} nodes")).at(origin)
            );
        }
        self.check_depth(extent.depth, origin)?;
        // An alias shares its memory at first, but `<<`, templates and patches make copies of it.
        self.allocate(extent.nodes * NODE_BYTES, origin)?;
        self.finish(node, 0, extent);
        Ok(())
    }

    fn open(&mut self, is_map: bool, anchor: usize, origin: Origin) -> Result<(), Diagnostic> {
        self.check_depth(1, origin)?;
        self.allocate(NODE_BYTES + COLLECTION_BYTES, origin)?;
        let extent = Extent { nodes: 1, depth: 1 };
        self.open.push(Open { is_map, first: self.pending.len(), anchor, origin, extent, merges: Vec::new() });
        Ok(())
    }

    fn check_depth(&self, more: usize, origin: Origin) -> Result<(), Diagnostic> {
        if self.open.len() + more > MAX_DEPTH {
            return Err(Diagnostic::error(format!("nesting is past the limit of {MAX_DEPTH} levels")).at(origin));
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), Diagnostic> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let value = if open.is_map { self.map(&open)?.into() } else { self.pending.split_off(open.first).into() };
        self.finish(Node { value, origin: open.origin }, open.anchor, open.extent);
        Ok(())
    }

    fn map(&mut self, open: &Open) -> Result<Map, Diagnostic> {
        let mut children = self.pending.drain(open.first..).enumerate();
        let mut map = Map::with_capacity(children.len() / 2);
        while let (Some((position, key)), Some((_, node))) = (children.next(), children.next()) {
            if open.merges.binary_search(&position).is_ok() {
                merge_into(&mut map, &node, self.dialect)?;
                continue;
            }
            let key_origin = key.origin;
            let replaced = map.insert_entry(Entry { key: key_text(key)?, key_origin, node });
            if let Some(first) = replaced.filter(|_| open.merges.is_empty()) {
                self.memory.grow(WARNING_BYTES).map_err(|error| error.at(key_origin))?;
                let warning = Diagnostic::warning(format!("the key `{}` is given twice", first.key)).at(key_origin);
                self.parsed.warnings.push(warning.without_excerpt().label(first.key_origin, "this one is lost"));
            }
        }
        Ok(map)
    }

    #[inline]
    fn finish(&mut self, node: Node, anchor: usize, extent: Extent) {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), extent));
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.extent.nodes += extent.nodes;
                parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
                self.pending.push(node);
            }
            None if node.is_null() => {}
            None => self.parsed.documents.push(node),
        }
    }
}

fn key_text(key: Node) -> Result<Str, Diagnostic> {
    if let Value::Str(text) = key.value {
        return Ok(text);
    }
    scalar::key_text(&key.value).ok_or_else(|| {
        Diagnostic::error(format!("a {} cannot be a key", key.type_name()))
            .at(key.origin)
            .hint("quote the text if it is a string; `{{ … }}` is filled in only in a Helm chart's templates")
    })
}

/// Applies a `<<` key. Of several maps, the first wins.
fn merge_into(map: &mut Map, merged: &Node, dialect: Dialect) -> Result<(), Diagnostic> {
    let overrides = dialect == Dialect::Kubernetes;
    let mut sources: Vec<&Node> = merged.as_seq().unwrap_or(std::slice::from_ref(merged)).iter().collect();
    if overrides {
        sources.reverse();
    }
    for source in sources {
        let Some(source) = source.as_map() else {
            return Err(Diagnostic::error("`<<` takes a map or a list of maps").at(source.origin));
        };
        for entry in source.entries() {
            if overrides || !map.contains_key(&entry.key) {
                map.insert_entry(entry.clone());
            }
        }
    }
    Ok(())
}
