//! The tree. Cloning a node is cheap, and a change copies only the path to what changed.

use std::ops::Index;
use std::sync::Arc;

use crate::{Map, Origin};

pub type Str = smol_str::SmolStr;

/// A value and where it came from. Equality ignores origins and the order of keys.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// An integer outside `i64`, as decimal digits with an optional minus sign.
    BigInt(Str),
    Float(f64),
    Str(Str),
    Seq(Arc<Vec<Node>>),
    Map(Arc<Map>),
}

static NULL: Node = Node { value: Value::Null, origin: Origin::NONE };

impl Node {
    pub fn new(value: impl Into<Value>, origin: Origin) -> Self {
        Self { value: value.into(), origin }
    }

    pub fn empty_map() -> Self {
        Map::new().into()
    }

    /// The name of the node's type, as messages give it.
    pub fn type_name(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Int(_) | Value::BigInt(_) => "integer",
            Value::Float(_) => "number",
            Value::Str(_) => "string",
            Value::Seq(_) => "list",
            Value::Map(_) => "map",
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self.value { Some(value) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Value::Int(value) = self.value { Some(value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(value) = &self.value { Some(value) } else { None }
    }

    pub fn as_seq(&self) -> Option<&[Node]> {
        if let Value::Seq(items) = &self.value { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    pub fn as_seq_mut(&mut self) -> Option<&mut Vec<Node>> {
        if let Value::Seq(items) = &mut self.value { Some(Arc::make_mut(items)) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = &mut self.value { Some(Arc::make_mut(map)) } else { None }
    }

    /// The string, or `""` for any other node.
    pub fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The items of a list; none for any other node.
    pub fn items(&self) -> &[Node] {
        self.as_seq().unwrap_or_default()
    }

    /// The keys and values of a map; none for any other node.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.get(key)?;
        self.as_map_mut()?.get_mut(key)
    }

    pub fn get_path_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.get(key)?;
        self.as_map_mut()?.remove(key)
    }

    /// Sets the node at `path`. Whatever lies on the way and is not a map becomes one.
    pub fn set(&mut self, path: &[&str], node: impl Into<Node>) {
        let node = node.into();
        let mut current = self;
        for key in path {
            if current.as_map().is_none() {
                *current = Node::new(Map::new(), node.origin);
            }
            let Value::Map(map) = &mut current.value else { return };
            current = Arc::make_mut(map).get_or_insert(key, node.origin);
        }
        *current = node;
    }

    /// Whether two nodes are one shared list or map, which proves them equal without a look inside.
    pub fn is_shared_with(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            (Value::Seq(a), Value::Seq(b)) => Arc::ptr_eq(a, b),
            (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.value == other.value
    }
}

/// The value of a key, or null, so that lookups chain: `pod["status"]["phase"]`.
impl Index<&str> for Node {
    type Output = Node;

    fn index(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(&NULL)
    }
}

/// The item at an index, or null.
impl Index<usize> for Node {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        self.items().get(index).unwrap_or(&NULL)
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        Self { value, origin: Origin::NONE }
    }
}

macro_rules! convert {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $make(value)
            }
        }

        impl From<$from> for Node {
            fn from(value: $from) -> Self {
                Value::from(value).into()
            }
        }
    )*};
}

convert! {
    bool => Value::Bool,
    i64 => Value::Int,
    f64 => Value::Float,
    Str => Value::Str,
    &str => |text: &str| Value::Str(text.into()),
    String => |text: String| Value::Str(text.into()),
    Vec<Node> => |items| Value::Seq(Arc::new(items)),
    Map => |map| Value::Map(Arc::new(map)),
}
