//! YAML as templates and overlays see it: items may carry annotations, and keys need not be strings.
//!
//! A subtree with neither stays a shared [`Node`], and is opened one level at a time when something changes it.

use std::borrow::Cow;
use std::rc::Rc;

use pkg_document::{Diagnostic, Entry, Map, Node, Origin, Str, Value as Data};
use pkg_starlark::{Args, Result, Thread, Value};

#[derive(Clone)]
pub(crate) enum Tree {
    Plain(Node),
    Open(Collection),
}

#[derive(Clone)]
pub(crate) struct Collection {
    pub(crate) shape: Shape,
    pub(crate) items: Rc<Vec<Item>>,
    pub(crate) origin: Origin,
    /// Made from a dict or list, which is what code gets back when it reads this part of a fragment.
    pub(crate) computed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Map,
    List,
    Documents,
}

/// A map's entry, a list's item or a document.
#[derive(Clone, Default)]
pub(crate) struct Item {
    pub(crate) key: Key,
    pub(crate) at: Origin,
    pub(crate) value: Tree,
    pub(crate) annotations: Vec<Rc<Annotation>>,
}

/// Keys are the same if their text is, as they will be in JSON.
#[derive(Clone, Default)]
pub(crate) struct Key {
    pub(crate) text: Str,
    /// The key is the number, boolean or null that `text` spells.
    pub(crate) bare: bool,
}

pub(crate) struct Annotation {
    pub(crate) name: Str,
    pub(crate) args: Args,
    pub(crate) at: Origin,
}

impl Annotation {
    /// Reads the arguments. An error gets the annotation's name and position.
    pub(crate) fn read<'a, T>(&'a self, read: impl FnOnce(&'a Args) -> Result<T>) -> Result<T> {
        read(&self.args).map_err(|error| error.context(format!("invalid @{}", self.name)).or_at(self.at))
    }
}

/// Arguments may hold fragments with annotations, to any depth. A list is dropped without deep recursion.
impl Drop for Annotation {
    fn drop(&mut self) {
        let Args { mut positional, named } = std::mem::take(&mut self.args);
        positional.extend(named.into_iter().map(|named| named.1));
        drop(Value::from(positional));
    }
}

impl Shape {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::List => "list",
            Self::Documents => "set of documents",
        }
    }
}

impl From<Str> for Key {
    fn from(text: Str) -> Self {
        Self { text, bare: false }
    }
}

impl Item {
    /// A list's item or a document.
    pub(crate) fn of(value: Tree) -> Self {
        Self { at: value.origin(), value, ..Self::default() }
    }

    pub(crate) fn annotation(&self, name: &str) -> Option<&Annotation> {
        self.annotations.iter().rev().find(|annotation| annotation.name == name).map(Rc::as_ref)
    }
}

impl Default for Tree {
    fn default() -> Self {
        Self::Plain(Data::Null.into())
    }
}

impl Tree {
    pub(crate) fn new(shape: Shape, items: Vec<Item>, origin: Origin) -> Self {
        Self::Open(Collection { shape, items: Rc::new(items), origin, computed: false })
    }

    /// None for a scalar.
    pub(crate) fn shape(&self) -> Option<Shape> {
        match self {
            Self::Open(collection) => Some(collection.shape),
            Self::Plain(Node { value: Data::Map(_), .. }) => Some(Shape::Map),
            Self::Plain(Node { value: Data::Seq(_), .. }) => Some(Shape::List),
            Self::Plain(_) => None,
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Open(collection) => collection.shape.name(),
            Self::Plain(Node { value: Data::Float(_), .. }) => "float",
            Self::Plain(node) => node.type_name(),
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        match self {
            Self::Open(Collection { origin, .. }) | Self::Plain(Node { origin, .. }) => *origin,
        }
    }

    pub(crate) fn set_origin(&mut self, new: Origin) {
        match self {
            Self::Open(Collection { origin, .. }) | Self::Plain(Node { origin, .. }) => *origin = new,
        }
    }

    pub(crate) fn scalar(&self) -> Option<&Data> {
        match self {
            Self::Plain(node) if self.shape().is_none() => Some(&node.value),
            _ => None,
        }
    }

    pub(crate) fn is_computed(&self) -> bool {
        matches!(self, Self::Open(Collection { computed: true, .. }))
    }

    pub(crate) fn is_null(&self) -> bool {
        self.scalar() == Some(&Data::Null)
    }

    /// Whether ytt leaves out a document with this content.
    pub(crate) fn is_empty(&self) -> bool {
        self.is_null() || (self.shape().is_some() && self.size() == 0)
    }

    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Open(collection) => collection.items.len(),
            Self::Plain(node) => node.as_map().map_or(node.items().len(), Map::len),
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<Tree> {
        match self {
            Self::Plain(node) => node.get(key).cloned().map(Self::Plain),
            Self::Open(Collection { shape: Shape::Map, items, .. }) => {
                items.iter().find(|item| item.key.text == key).map(|item| item.value.clone())
            }
            Self::Open(_) => None,
        }
    }

    pub(crate) fn nth(&self, index: usize) -> Option<Tree> {
        match self {
            Self::Plain(node) => node.items().get(index).cloned().map(Self::Plain),
            Self::Open(collection) => collection.items.get(index).map(|item| item.value.clone()),
        }
    }

    /// A scalar has none.
    pub(crate) fn items(&self) -> Cow<'_, [Item]> {
        let of_entry = |entry: &Entry| Item {
            key: entry.key.clone().into(),
            at: entry.key_origin.or(entry.node.origin),
            value: Self::Plain(entry.node.clone()),
            annotations: Vec::new(),
        };
        match self {
            Self::Open(collection) => Cow::Borrowed(&collection.items),
            Self::Plain(Node { value: Data::Map(map), .. }) => map.entries().iter().map(of_entry).collect(),
            Self::Plain(node) => node.items().iter().map(|node| Item::of(Self::Plain(node.clone()))).collect(),
        }
    }

    /// The items, to change them. A scalar becomes an empty map.
    pub(crate) fn open(&mut self) -> &mut Vec<Item> {
        match self {
            Self::Open(collection) => Rc::make_mut(&mut collection.items),
            Self::Plain(_) => {
                *self = Self::new(self.shape().unwrap_or(Shape::Map), self.items().into_owned(), self.origin());
                self.open()
            }
        }
    }

    /// The first annotation below this node that `wanted` accepts.
    pub(crate) fn find_annotation(&self, wanted: &impl Fn(&str) -> bool) -> Option<&Annotation> {
        let Self::Open(collection) = self else { return None };
        collection.items.iter().find_map(|item| {
            let own = item.annotations.iter().find(|annotation| wanted(&annotation.name));
            own.map(Rc::as_ref).or_else(|| item.value.find_annotation(wanted))
        })
    }

    /// Charges the thread for a copy that is placed `depth` levels down. Shared subtrees cost nothing to place, so
    /// without this a few lines could stand for more output than any machine holds.
    pub(crate) fn charge(&self, thread: &Thread, depth: usize) -> Result<()> {
        match self {
            Self::Plain(node) => charge_node(thread, node, depth),
            Self::Open(collection) => {
                thread.visit(depth)?;
                thread.allocate(collection.items.iter().map(|item| size_of::<Item>() + item.key.text.len()).sum())?;
                collection.items.iter().try_for_each(|item| item.value.charge(thread, depth + 1))
            }
        }
    }

    /// Without annotations, and with every key as a string.
    pub(crate) fn to_node(&self) -> Result<Node> {
        self.to_node_with(&|key| key.text.clone())
    }

    pub(crate) fn to_node_with(&self, key_text: &impl Fn(&Key) -> Str) -> Result<Node> {
        let Collection { shape, items, origin, .. } = match self {
            Self::Plain(node) => return Ok(node.clone()),
            Self::Open(collection) => collection,
        };
        if *shape != Shape::Map {
            let mut nodes = Vec::with_capacity(items.len());
            for item in items.iter() {
                nodes.push(item.value.to_node_with(key_text)?);
            }
            return Ok(Node::new(nodes, *origin));
        }
        let mut map = Map::with_capacity(items.len());
        for Item { key, at, value, .. } in items.iter() {
            let entry = Entry { key: key_text(key), key_origin: *at, node: value.to_node_with(key_text)? };
            if let Some(first) = map.insert_entry(entry) {
                let error = Diagnostic::error(format!("the key `{}` is given twice", key.text)).at(*at);
                return Err(error.label(first.key_origin, "first given here"));
            }
        }
        Ok(Node::new(map, *origin))
    }

    /// As a reader of ytt's output gets it: ytt writes the float `2.0` as `2`.
    pub(crate) fn to_output(&self) -> Result<Node> {
        let node = self.to_node()?;
        Ok(with_whole_floats_as_integers(&node).unwrap_or(node))
    }
}

/// The bytes that a scalar takes as YAML, where each of its lines is indented.
pub(crate) fn written_size(text: &str, depth: usize) -> usize {
    text.len() + 2 * depth * (1 + text.matches('\n').count())
}

fn charge_node(thread: &Thread, node: &Node, depth: usize) -> Result<()> {
    thread.visit(depth)?;
    thread.allocate(
        size_of::<Node>() + written_size(node.text(), depth) + node.fields().map(|field| field.0.len()).sum::<usize>(),
    )?;
    let mut children = node.items().iter().chain(node.fields().map(|field| field.1));
    children.try_for_each(|child| charge_node(thread, child, depth + 1))
}

/// None if nothing changes, so that the node stays shared.
fn with_whole_floats_as_integers(node: &Node) -> Option<Node> {
    let mut copy: Option<Node> = None;
    match &node.value {
        // From a million on, it writes an exponent.
        Data::Float(value) if value.fract() == 0.0 && value.abs() < 1e6 => {
            return Some(Node::new(Data::Int(*value as i64), node.origin));
        }
        Data::Seq(items) => {
            for (index, item) in items.iter().enumerate() {
                if let Some(changed) = with_whole_floats_as_integers(item) {
                    copy.get_or_insert_with(|| node.clone()).as_seq_mut()?[index] = changed;
                }
            }
        }
        Data::Map(map) => {
            for (key, child) in map.iter() {
                if let Some(changed) = with_whole_floats_as_integers(child) {
                    *copy.get_or_insert_with(|| node.clone()).get_mut(key)? = changed;
                }
            }
        }
        _ => {}
    }
    copy
}

/// Finds the items of a map by key, without a scan for each when there are many.
pub(crate) struct KeyIndex {
    positions: foldhash::HashMap<Str, usize>,
    /// How many items are in `positions`.
    indexed: usize,
}

impl KeyIndex {
    const FEW: usize = 32;

    pub(crate) fn new() -> Self {
        Self { positions: foldhash::HashMap::default(), indexed: 0 }
    }

    /// Between calls, items may only be added at the end. After any other change, start a new index.
    pub(crate) fn find(&mut self, items: &[Item], key: &str) -> Option<usize> {
        if items.len() <= Self::FEW {
            return items.iter().position(|item| item.key.text == key);
        }
        self.positions.extend(items[self.indexed..].iter().map(|item| item.key.text.clone()).zip(self.indexed..));
        self.indexed = items.len();
        self.positions.get(key).copied()
    }
}
