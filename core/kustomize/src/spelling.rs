//! How a scalar was written, and how Go writes JSON.
//!
//! Kustomize works on syntax trees, so it can matter whether a number was written `1.10`, a null was left blank or a
//! string was quoted. Nodes keep only values, so those rare cases look at the text that the origin points to.

use pkg_document::yaml::{Dialect, scalar};
use pkg_document::{Node, Str, Value};

use crate::context::Context;

pub(crate) fn is_scalar(node: &Node) -> bool {
    !matches!(node.value, Value::Seq(_) | Value::Map(_))
}

/// The text of a scalar's value; empty for null, a list or a map.
pub(crate) fn plain(node: &Node) -> Str {
    if node.is_null() { Str::default() } else { scalar::key_text(&node.value).unwrap_or_default() }
}

/// The text of a scalar as it was written; empty for a blank, a list or a map.
pub(crate) fn written(cx: &Context, node: &Node) -> Str {
    match &node.value {
        Value::Str(text) if !is_timestamp(text) => text.clone(),
        Value::Seq(_) | Value::Map(_) => Str::default(),
        _ => word(cx, node).unwrap_or_else(|| plain(node)),
    }
}

fn is_timestamp(text: &str) -> bool {
    text.as_bytes().get(10) == Some(&b'T') && scalar::timestamp(text).is_some()
}

/// The word at a node's origin, if it spells the node's value.
fn word(cx: &Context, node: &Node) -> Option<Str> {
    let (source, offset) = cx.sources.resolve(node.origin)?;
    let word = source.text()[offset..].split([' ', '\t', '\r', '\n', ',', ']', '}']).next()?;
    (scalar::resolve(word, Dialect::Kustomize) == node.value).then(|| word.into())
}

/// Whether a node is a null that was written as nothing at all.
pub(crate) fn is_blank(cx: &Context, node: &Node) -> bool {
    node.is_null() && written(cx, node).is_empty()
}

pub(crate) fn is_quoted(cx: &Context, node: &Node) -> bool {
    let Some(text) = node.as_str() else { return false };
    scalar::resolve(text, Dialect::Kustomize) != node.value
        || cx.sources.resolve(node.origin).is_some_and(|(source, at)| source.text()[at..].starts_with(['"', '\'']))
}

/// Turns the values of `parent[key]` into strings, and removes the key if that leaves it empty.
pub(crate) fn stringify(cx: &Context, parent: &mut Node, key: &str) {
    if parent[key].fields().next().is_none() {
        parent.remove(key);
    } else if let Some(map) = parent.get_mut(key).and_then(Node::as_map_mut) {
        for (_, value) in map.iter_mut() {
            value.value = Value::Str(written(cx, value));
        }
    }
}

/// JSON as Go writes it: keys sorted, and safe to put in HTML.
pub(crate) fn go_json(node: &Node, pretty: bool) -> String {
    let mut node = node.clone();
    sort_keys(&mut node);
    let json = if pretty { serde_json::to_string_pretty(&node).unwrap_or_default() } else { node.to_json() };
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

fn sort_keys(node: &mut Node) {
    if let Some(map) = node.as_map_mut() {
        map.sort_by(str::cmp);
        map.iter_mut().for_each(|(_, value)| sort_keys(value));
    } else if let Some(items) = node.as_seq_mut() {
        items.iter_mut().for_each(sort_keys);
    }
}
