//! The keys that tell a list's items apart, and the search for items that share one.

use std::collections::HashMap;
use std::fmt::Write;

use pkg_document::{Node, Origin, Str};

use super::{ListMerge, Schemas, Shape};

/// A field that identifies an item, and the value that it has where it is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub name: Str,
    pub default: Option<Node>,
}

/// The fields that together identify an item. The first is the one that `kubectl patch` goes by.
#[derive(Clone, Debug, PartialEq)]
pub struct ListKeys(pub Vec<Key>);

impl Key {
    pub fn value<'a>(&'a self, item: &'a Node) -> Option<&'a Node> {
        item.get(&self.name).filter(|value| !value.is_null()).or(self.default.as_ref())
    }
}

impl ListKeys {
    /// What identifies an item, as in `containerPort=80,protocol=TCP`; `None` if it states none of the keys.
    pub fn identity(&self, item: &Node) -> Option<String> {
        if self.0.iter().all(|key| item[key.name.as_str()].is_null()) {
            return None;
        }
        let parts = self.0.iter().filter_map(|key| {
            let value = key.value(item)?;
            Some(format!("{}={}", key.name, value.as_str().map_or_else(|| value.to_json(), str::to_owned)))
        });
        Some(parts.collect::<Vec<_>>().join(","))
    }
}

/// An item that has the key of an earlier one in its list.
#[derive(Clone, Debug)]
pub struct Duplicate {
    /// The list, as in `spec.containers[name=web].env`.
    pub path: String,
    /// The shared key, as in `name=LEVEL`.
    pub key: String,
    pub first: Origin,
    pub second: Origin,
}

impl Schemas {
    /// Every item in `object` that repeats a key in its list.
    pub fn duplicates(&self, object: &Node) -> Vec<Duplicate> {
        let mut search = Search::default();
        search.visit(object, self.shape_of(object));
        search.found
    }
}

#[derive(Default)]
struct Search {
    path: String,
    found: Vec<Duplicate>,
}

impl Search {
    fn visit(&mut self, node: &Node, shape: Shape<'_>) {
        if let Some(items) = node.as_seq() {
            return self.list(items, shape);
        }
        let shape = shape.recognise(node);
        let length = self.path.len();
        for (name, child) in node.fields() {
            self.path.push_str(if length == 0 { "" } else { "." });
            self.path.push_str(name);
            self.visit(child, shape.field(name));
            self.path.truncate(length);
        }
    }

    fn list(&mut self, items: &[Node], shape: Shape<'_>) {
        let keys = if let ListMerge::Keyed(keys) = shape.list_merge() { Some(keys) } else { None };
        let mut seen: HashMap<String, Origin> = HashMap::new();
        let length = self.path.len();
        for (index, item) in items.iter().enumerate() {
            let key = keys.as_ref().and_then(|keys| keys.identity(item));
            if let Some(key) = &key
                && let Some(first) = seen.insert(key.clone(), item.origin)
            {
                self.found.push(Duplicate { path: self.path.clone(), key: key.clone(), first, second: item.origin });
            }
            let _ = write!(self.path, "[{}]", key.unwrap_or_else(|| index.to_string()));
            self.visit(item, shape.item());
            self.path.truncate(length);
        }
    }
}
