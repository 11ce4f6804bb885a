//! The ways in which helmfile lays one tree over another. It has several, and they differ on nulls and lists.

use pkg_document::{Entry, Node, Value};

/// Merges the files of one `values` list: maps merge, and all else replaces, null too.
pub(crate) fn replace(lower: &mut Node, upper: &Node) {
    let (Some(_), Some(entries)) = (lower.as_map(), upper.as_map()) else { return *lower = upper.clone() };
    for entry in entries.entries() {
        match lower.get_mut(&entry.key) {
            Some(child) => replace(child, &entry.node),
            None => insert(lower, entry),
        }
    }
}

/// When two lists merge item by item. Otherwise the upper one replaces the lower.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ByIndex {
    Always,
    /// If the upper list has a null, which stands for the lower one's item.
    IfSparse,
}

/// Merges the layers of an environment: maps merge, and a null replaces nothing.
pub(crate) fn layer(lower: &mut Node, upper: &Node, lists: ByIndex) {
    match (&lower.value, &upper.value) {
        (_, Value::Null) => {}
        (Value::Map(old), Value::Map(_)) if old.is_empty() => *lower = upper.clone(),
        (Value::Map(_), Value::Map(entries)) => {
            for entry in entries.entries() {
                match lower.get_mut(&entry.key) {
                    Some(child) => layer(child, &entry.node, lists),
                    None => insert(lower, entry),
                }
            }
        }
        (Value::Seq(_), Value::Seq(items)) if lists == ByIndex::Always || items.iter().any(Node::is_null) => {
            let Some(old) = lower.as_seq_mut() else { return };
            old.resize(old.len().max(items.len()), Node::default());
            for (old, item) in old.iter_mut().zip(items.iter()) {
                if item.as_seq().is_some() { *old = item.clone() } else { layer(old, item, lists) }
            }
        }
        _ => *lower = upper.clone(),
    }
}

/// What becomes of a list that two helmfiles or releases both have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lists {
    Append,
    Replace,
}

/// Merges the fields of two helmfiles or two releases. An empty field, `false` or 0 replaces nothing. The entries of a
/// map such as `labels` or `templates` replace each other whole.
pub(crate) fn fields(lower: &mut Node, upper: &Node, lists: Lists) {
    for entry in upper.as_map().map_or(&[][..], |map| map.entries()) {
        let Some(old) = lower.get_mut(&entry.key) else {
            insert(lower, entry);
            continue;
        };
        match &entry.node.value {
            _ if is_empty(&entry.node) => {}
            Value::Map(_) if entry.key == "helmDefaults" => fields(old, &entry.node, lists),
            Value::Map(map) => map.entries().iter().for_each(|entry| insert(old, entry)),
            Value::Seq(items) if lists == Lists::Append => {
                old.as_seq_mut().into_iter().for_each(|old| old.extend_from_slice(items));
            }
            _ => *old = entry.node.clone(),
        }
    }
}

/// Whether it is what Go gives a field that is not set.
pub(crate) fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::Null | Value::Bool(false) | Value::Int(0) => true,
        Value::Str(text) => text.is_empty(),
        Value::Seq(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        _ => false,
    }
}

/// The first node that is not empty, or else the last.
pub(crate) fn either<'n>(first: &'n Node, second: &'n Node) -> &'n Node {
    if is_empty(first) { second } else { first }
}

/// The items of both lists.
pub(crate) fn concat(first: &Node, second: &Node) -> Node {
    Node::new([first.items(), second.items()].concat(), second.origin.or(first.origin))
}

fn insert(map: &mut Node, entry: &Entry) {
    map.as_map_mut().map(|map| map.insert_entry(entry.clone()));
}
