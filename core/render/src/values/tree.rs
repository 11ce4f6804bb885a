//! Merges and compares trees of values. Paths are written as `--set` takes them.

use pkg_document::{Node, Op, Sources};

/// Maps merge, and anything else replaces. Null is kept: what it means is the renderer's business.
pub(crate) fn merge(sources: &Sources, lower: &mut Node, higher: &Node) {
    if let Some(given) = higher.as_map()
        && let Some(map) = lower.as_map_mut()
    {
        for entry in given.entries() {
            match map.get_mut(&entry.key) {
                Some(old) => merge(sources, old, &entry.node),
                None => drop(map.insert_entry(entry.clone())),
            }
        }
    } else {
        replace(sources, lower, higher.clone());
    }
}

/// Merges trees, lowest first. `None` if there are none.
pub(crate) fn merge_all(sources: &Sources, trees: impl IntoIterator<Item = Node>) -> Option<Node> {
    trees.into_iter().reduce(|mut lower, higher| {
        merge(sources, &mut lower, &higher);
        lower
    })
}

pub(super) fn replace(sources: &Sources, slot: &mut Node, node: Node) {
    let previous = slot.origin;
    let origin = if previous == node.origin { previous } else { sources.replaced(node.origin, Op::Override, previous) };
    *slot = Node { value: node.value, origin };
}

/// Adds the keys of `lower` that `values` lacks, at any depth.
pub(crate) fn fill(values: &mut Node, lower: &Node) {
    if values.is_shared_with(lower) {
        return;
    }
    let (Some(lower), Some(map)) = (lower.as_map(), values.as_map_mut()) else { return };
    for entry in lower.entries() {
        match map.get_mut(&entry.key) {
            Some(own) => fill(own, &entry.node),
            None => drop(map.insert_entry(entry.clone())),
        }
    }
}

/// The values for which `other` has no key.
pub(crate) fn without(mut values: Node, other: &Node) -> Node {
    if let Some(map) = values.as_map_mut() {
        map.retain(|key, child| match other.get(key) {
            None => true,
            Some(known) if known.as_map().is_some() => {
                *child = without(std::mem::take(child), known);
                child.fields().next().is_some()
            }
            Some(_) => false,
        });
    }
    values
}

/// `path` as it is reached from outside the map at `parent`. Either may be empty.
pub(crate) fn path_within(parent: &str, path: &str) -> String {
    if parent.is_empty() || path.is_empty() { format!("{parent}{path}") } else { format!("{parent}.{path}") }
}

/// The path of `key` within the map at `parent`.
pub(crate) fn child_path(parent: &str, key: &str) -> String {
    let mut path = if parent.is_empty() { String::new() } else { format!("{parent}.") };
    for character in key.chars() {
        if matches!(character, '.' | ',' | '=' | '[' | '\\') {
            path.push('\\');
        }
        path.push(character);
    }
    path
}

/// The paths of the values that are added, changed or removed. A list counts as one value, and null as none.
pub fn changed_paths(before: &Node, after: &Node) -> Vec<String> {
    let mut paths = Vec::new();
    compare("", Some(before), Some(after), &mut paths);
    paths
}

fn compare(path: &str, before: Option<&Node>, after: Option<&Node>, paths: &mut Vec<String>) {
    let (before, after) = (before.filter(|node| !node.is_null()), after.filter(|node| !node.is_null()));
    if before == after {
        return;
    }
    let count = paths.len();
    if before.into_iter().chain(after).all(|node| node.as_map().is_some()) {
        for (key, old) in before.into_iter().flat_map(|node| node.fields()) {
            compare(&child_path(path, key), Some(old), after.and_then(|node| node.get(key)), paths);
        }
        for (key, new) in after.into_iter().flat_map(|node| node.fields()) {
            if before.and_then(|node| node.get(key)).is_none() {
                compare(&child_path(path, key), None, Some(new), paths);
            }
        }
        if before.is_some() && after.is_some() {
            return;
        }
    }
    if paths.len() == count && !path.is_empty() {
        paths.push(path.to_owned());
    }
}
