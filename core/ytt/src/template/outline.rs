//! Reads YAML into a flat list of its documents and items, with their positions and the comments between them.

use std::ops::Range;

use foldhash::HashMap;
use granit_parser::{Event, Parser, ScalarStyle, StructureStyle};
use pkg_document::yaml::quick::{self, Form, Token};
use pkg_document::yaml::{self, Dialect, MAX_ALIAS_NODES, MAX_DEPTH, scalar};
use pkg_document::{
    Budget, COLLECTION_BYTES, Diagnostic, Entry, Map, NODE_BYTES, Node, Origin, Reservation, Value as Data,
};
use pkg_starlark::Result;

use crate::tree::{Item, Key, Shape, Tree};

/// A document, a map's entry or a list's item. Its descendants follow it in the outline.
#[derive(Clone)]
pub(super) struct Slot {
    /// With the value as written, without any templating.
    pub(super) item: Item,
    /// What holds it.
    pub(super) within: Shape,
    /// The offset of its `---`, key or `-`. A document without `---` has none, and so takes no comments.
    pub(super) offset: Option<usize>,
    /// How many slots it and its descendants take.
    pub(super) extent: usize,
    /// The same key came earlier in its map.
    pub(super) repeats: bool,
    pub(super) is_block_scalar: bool,
    /// An alias put it here. It has the offset of the original.
    pub(super) is_copy: bool,
}

pub(super) struct Outline {
    pub(super) slots: Vec<Slot>,
    /// The offset of each `#`.
    pub(super) comments: Vec<usize>,
}

/// The indices of the slots in `first..end` that are no other's descendants.
pub(super) fn siblings(slots: &[Slot], first: usize, end: usize) -> impl Iterator<Item = usize> {
    let within = move |index: usize| (index < end).then_some(index);
    std::iter::successors(within(first), move |&index| within(index + slots[index].extent))
}

/// The documents of a text, whatever its comments say. Every node gets `origin`.
pub(crate) fn parse_plain(text: &str, origin: Origin) -> Result<Vec<Item>> {
    // The thread counts what a template decodes, so the budget of the render does not.
    Ok(Budget::new().enter(|| Outline::parse(text, &|_| origin))?.documents())
}

impl Outline {
    pub(super) fn parse(text: &str, origin: &dyn Fn(usize) -> Origin) -> Result<Self> {
        let mut reader = Reader::new(text, origin);
        if quick::read(text, &mut |token| reader.token(token).ok()).is_none() {
            reader = Reader::new(text, origin);
            let mut nodes = 0;
            for event in Parser::new_from_str_with_options(text, yaml::parser_options()) {
                let (event, span) = event.map_err(|error| yaml::syntax_error(&error, origin))?;
                let range = span.byte_range().unwrap_or_default();
                yaml::count_node(&mut nodes, &event).map_err(|error| error.at(origin(range.start)))?;
                reader.event(event, range.start, range.end).map_err(|error| error.or_at(origin(range.start)))?;
            }
        }
        reader.memory.keep().map_err(|error| error.at(origin(0)))?;
        reader.comments.sort_unstable();
        Ok(Self { slots: reader.slots, comments: reader.comments })
    }

    pub(super) fn documents(&self) -> Vec<Item> {
        siblings(&self.slots, 0, self.slots.len()).map(|index| self.slots[index].item.clone()).collect()
    }
}

/// A document or collection that is still being read.
struct Open {
    shape: Shape,
    is_flow: bool,
    origin: Origin,
    anchor: usize,
    first: usize,
    /// The slot that waits for its value.
    waiting: Option<usize>,
    /// That slot's key is `<<`.
    merges: bool,
}

struct Reader<'a> {
    text: &'a str,
    origin: &'a dyn Fn(usize) -> Origin,
    slots: Vec<Slot>,
    comments: Vec<usize>,
    open: Vec<Open>,
    /// Each anchor's value, and the slots below it.
    anchors: HashMap<usize, (Tree, Vec<Slot>)>,
    alias_nodes: usize,
    memory: Reservation,
    /// Where the search for the next `-` starts.
    content_end: usize,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: &'a dyn Fn(usize) -> Origin) -> Self {
        let (slots, comments, open, anchors, memory) = Default::default();
        Self { text, origin, slots, comments, open, anchors, memory, alias_nodes: 0, content_end: 0 }
    }

    fn token(&mut self, token: Token<'_>) -> Result<()> {
        match token {
            Token::Document { start, is_explicit } => self.document(start, is_explicit),
            Token::Open { start, is_map, is_flow } => {
                self.begin(if is_map { Shape::Map } else { Shape::List }, is_flow, 0, start)?;
            }
            Token::Close => self.end()?,
            Token::Scalar { start, end, text, form } => {
                let data = if form == Form::Plain { scalar::resolve(text, Dialect::Kubernetes) } else { text.into() };
                self.scalar(data, text, form, 0, start..end)?;
            }
            Token::Comment { start } => self.comments.push(start),
        }
        Ok(())
    }

    fn event(&mut self, event: Event, start: usize, end: usize) -> Result<()> {
        match event {
            Event::DocumentStart { explicit, .. } => self.document(start, explicit),
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let data = scalar::of_event(&value, style, tag.as_deref(), Dialect::Kubernetes);
                let form = match style {
                    ScalarStyle::Plain { .. } => Form::Plain,
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Form::Block,
                    _ => Form::Quoted,
                };
                self.scalar(data.map_err(Diagnostic::error)?, &value, form, anchor_id, start..end)?;
            }
            Event::Alias { anchor_id, .. } => {
                self.alias(anchor_id, start)?;
                self.content_end = end;
            }
            Event::SequenceStart { style, anchor_id, .. } => {
                self.begin(Shape::List, style == StructureStyle::Flow, anchor_id, start)?
            }
            Event::MappingStart { style, anchor_id, .. } => {
                self.begin(Shape::Map, style == StructureStyle::Flow, anchor_id, start)?
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end()?,
            Event::Comment { .. } => self.comments.push(start),
            _ => {}
        }
        Ok(())
    }

    fn document(&mut self, start: usize, is_explicit: bool) {
        self.open.clear();
        self.push_open(Shape::Documents, false, 0, start);
        self.add_slot(Key::default(), start);
        self.slots.last_mut().into_iter().for_each(|slot| slot.offset = is_explicit.then_some(start));
    }

    fn scalar(
        &mut self,
        data: Data,
        text: &str,
        form: Form,
        anchor: usize,
        Range { start, end }: Range<usize>,
    ) -> Result<()> {
        // A key and its value share one slot.
        let slot = if self.open.last().is_some_and(|open| open.waiting.is_some()) { 0 } else { size_of::<Slot>() };
        self.memory.grow(slot + NODE_BYTES + text.len())?;
        let tree = Tree::Plain(Node::new(data, (self.origin)(start)));
        self.remember(anchor, &tree, self.slots.len())?;
        if self.wants_key() {
            self.key(&tree, start, form == Form::Plain && text == "<<")?;
        } else {
            self.begin_value(start);
            self.slots.last_mut().into_iter().for_each(|slot| slot.is_block_scalar = form == Form::Block);
            self.end_value(tree)?;
        }
        // A value that is left out has the position of some token nearby.
        if form != Form::Plain || self.text[start..].starts_with(text.chars().next().unwrap_or('\0')) {
            self.content_end = self.content_end.max(end);
        }
        Ok(())
    }

    fn wants_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.shape == Shape::Map && open.waiting.is_none())
    }

    fn push_open(&mut self, shape: Shape, is_flow: bool, anchor: usize, start: usize) {
        let (origin, first) = ((self.origin)(start), self.slots.len());
        self.open.push(Open { shape, is_flow, origin, anchor, first, waiting: None, merges: false });
    }

    fn add_slot(&mut self, key: Key, offset: usize) {
        let Some(open) = self.open.last_mut() else { return };
        open.waiting = Some(self.slots.len());
        self.slots.push(Slot {
            item: Item { key, at: (self.origin)(offset), ..Item::default() },
            within: open.shape,
            offset: Some(offset),
            extent: 1,
            repeats: false,
            is_block_scalar: false,
            is_copy: false,
        });
    }

    fn key(&mut self, key: &Tree, offset: usize, merges: bool) -> Result<()> {
        let Some(text) = key.scalar().and_then(scalar::key_text) else { return Err(complex_key()) };
        self.add_slot(Key { text, bare: !matches!(key.scalar(), Some(Data::Str(_))) }, offset);
        self.open.last_mut().into_iter().for_each(|open| open.merges = merges);
        Ok(())
    }

    /// In a list, a value starts a slot of its own.
    fn begin_value(&mut self, start: usize) {
        if let Some(&Open { shape: Shape::List, is_flow, .. }) = self.open.last() {
            let offset = if is_flow { start } else { self.next_dash().unwrap_or(start) };
            self.add_slot(Key::default(), offset);
        }
    }

    /// Finds a list item's `-`, for which the parser has no event. Only comments and punctuation come before it.
    fn next_dash(&mut self) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let is_blank = |at: usize| bytes.get(at).is_none_or(u8::is_ascii_whitespace);
        let mut at = self.content_end;
        loop {
            match bytes.get(at)? {
                b'#' => at += self.text[at..].find('\n')?,
                b'-' if is_blank(at + 1) && is_blank(at.wrapping_sub(1)) => break,
                _ => at += 1,
            }
        }
        self.content_end = at + 1;
        Some(at)
    }

    fn end_value(&mut self, value: Tree) -> Result<()> {
        let Some(open) = self.open.last_mut() else { return Ok(()) };
        let Some(index) = open.waiting.take() else { return Ok(()) };
        self.slots[index].extent = self.slots.len() - index;
        self.slots[index].item.value = value;
        if std::mem::take(&mut open.merges) { self.merge(index) } else { Ok(()) }
    }

    /// Puts the entries that a `<<` key stands for in its place. Of several maps, the first comes last and so wins.
    fn merge(&mut self, index: usize) -> Result<()> {
        let merged = self.slots.split_off(index);
        let is_list = merged[0].item.value.shape() == Some(Shape::List);
        let maps: Vec<usize> = if is_list { siblings(&merged, 1, merged.len()).collect() } else { vec![0] };
        for map in maps.into_iter().rev() {
            if merged[map].item.value.shape() != Some(Shape::Map) {
                return Err(Diagnostic::error("`<<` takes a map or a list of maps").at(merged[0].item.at));
            }
            self.slots.extend_from_slice(&merged[map + 1..map + merged[map].extent]);
        }
        Ok(())
    }

    fn remember(&mut self, anchor: usize, value: &Tree, first: usize) -> Result<()> {
        if anchor != 0 {
            self.count_copies(self.slots.len() - first)?;
            self.anchors.insert(anchor, (value.clone(), self.slots[first..].to_vec()));
        }
        Ok(())
    }

    fn count_copies(&mut self, nodes: usize) -> Result<()> {
        self.alias_nodes += nodes;
        if self.alias_nodes > MAX_ALIAS_NODES {
            return Err(Diagnostic::error(format!("aliases expand past the limit of {MAX_ALIAS_NODES} nodes")));
        }
        self.memory.grow(nodes * size_of::<Slot>())
    }

    fn alias(&mut self, anchor: usize, start: usize) -> Result<()> {
        let Some((value, slots)) = self.anchors.get(&anchor).cloned() else {
            return Err(Diagnostic::error("this alias refers to the node that holds it"));
        };
        if self.wants_key() {
            return self.key(&value, start, false);
        }
        let weight = |tree: &Tree| 1 + if let Tree::Plain(node) = tree { node.text().len() / 64 } else { 0 };
        self.count_copies(weight(&value) + slots.iter().map(|slot| weight(&slot.item.value)).sum::<usize>())?;
        self.check_depth(depth_of(&slots))?;
        self.begin_value(start);
        self.slots.extend(slots.into_iter().map(|slot| Slot { is_copy: true, ..slot }));
        self.end_value(value)
    }

    fn check_depth(&self, more: usize) -> Result<()> {
        if self.open.len() + more > MAX_DEPTH + 1 {
            return Err(Diagnostic::error(format!("nesting is past the limit of {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    fn begin(&mut self, shape: Shape, is_flow: bool, anchor: usize, start: usize) -> Result<()> {
        if self.wants_key() {
            return Err(complex_key());
        }
        self.check_depth(1)?;
        self.memory.grow(size_of::<Slot>() + NODE_BYTES + COLLECTION_BYTES)?;
        self.begin_value(start);
        self.push_open(shape, is_flow, anchor, start);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let children: Vec<usize> = siblings(&self.slots, open.first, self.slots.len()).collect();
        let value = if open.shape == Shape::Map { self.map(&open, &children) } else { self.list(&open, &children) };
        self.remember(open.anchor, &value, open.first)?;
        self.end_value(value)
    }

    fn list(&self, open: &Open, children: &[usize]) -> Tree {
        let items = children.iter().map(|&index| &self.slots[index].item);
        match items.clone().map(plain_node).collect::<Option<Vec<_>>>() {
            Some(nodes) => Tree::Plain(Node::new(nodes, open.origin)),
            None => Tree::new(Shape::List, items.cloned().collect(), open.origin),
        }
    }

    /// Of two equal keys the last wins, in the place of the first.
    fn map(&mut self, open: &Open, children: &[usize]) -> Tree {
        let mut map = Map::with_capacity(children.len());
        let mut is_plain = true;
        for &index in children {
            let slot = &mut self.slots[index];
            let node = plain_node(&slot.item);
            is_plain &= node.is_some();
            let node = node.unwrap_or_else(|| Data::Null.into());
            slot.repeats =
                map.insert_entry(Entry { key: slot.item.key.text.clone(), key_origin: slot.item.at, node }).is_some();
        }
        if is_plain {
            return Tree::Plain(Node::new(map, open.origin));
        }
        let mut items = vec![Item::default(); map.len()];
        for item in children.iter().map(|&index| &self.slots[index].item) {
            items[map.position(&item.key.text).unwrap_or_default()] = item.clone();
        }
        Tree::new(Shape::Map, items, open.origin)
    }
}

fn plain_node(item: &Item) -> Option<Node> {
    match &item.value {
        Tree::Plain(node) if !item.key.bare => Some(node.clone()),
        _ => None,
    }
}

fn depth_of(slots: &[Slot]) -> usize {
    let depth = |index: usize| 1 + depth_of(&slots[index + 1..index + slots[index].extent]);
    siblings(slots, 0, slots.len()).map(depth).max().unwrap_or(0)
}

fn complex_key() -> Diagnostic {
    Diagnostic::error("a map or list cannot be a key")
        .hint("quote the text if it is a string; `{{ … }}` is filled in only in a Helm chart's templates")
}
