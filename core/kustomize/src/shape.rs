//! Checks settings against their expected shape, so that the other modules can read them by plain indexing.
//!
//! As in Go's JSON reader, keys match whatever their case and null stands for an absent value.

use pkg_document::yaml::scalar;
use pkg_document::{Diagnostic, Entry, Map, Node, Severity, Str};

use crate::Result;
use crate::context::Context;

pub(crate) type Fields = &'static [(&'static str, Shape)];

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Flag,
    Integer,
    /// A map of anything.
    Values,
    /// A map of strings.
    Pairs,
    List(&'static Shape),
    /// A map with the fields of all these groups.
    Record(&'static [Fields]),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strictness {
    Strict,
    /// For what Kustomize reads loosely: a number passes for a string, and an unknown field is only a warning.
    Loose,
}

/// `node` with its keys in their usual case and without its nulls.
pub(crate) fn conform(cx: &Context, node: &Node, shape: Shape, strictness: Strictness) -> Result<Node> {
    Check { cx, strictness }.node(node, shape, "the file")
}

struct Check<'a> {
    cx: &'a Context<'a>,
    strictness: Strictness,
}

impl Check<'_> {
    fn node(&self, node: &Node, shape: Shape, name: &str) -> Result<Node> {
        let wrong = |expected: &str| {
            let message = format!("`{name}`: expected {expected}, found a value of type {}", node.type_name());
            Diagnostic::error(message).at(node.origin)
        };
        match shape {
            Shape::Text if node.is_null() => Ok(Node::new("", node.origin)),
            _ if node.is_null() => Ok(node.clone()),
            Shape::Text if node.as_str().is_some() => Ok(node.clone()),
            Shape::Text => match scalar::key_text(&node.value) {
                Some(text) if self.strictness == Strictness::Loose => Ok(Node::new(text, node.origin)),
                Some(_) => Err(wrong("a string").hint("quote the value")),
                None => Err(wrong("a string")),
            },
            Shape::Flag => node.as_bool().map(|_| node.clone()).ok_or_else(|| wrong("`true` or `false`")),
            Shape::Integer => node.as_i64().map(|_| node.clone()).ok_or_else(|| wrong("an integer")),
            Shape::Values => node.as_map().map(|_| node.clone()).ok_or_else(|| wrong("a map")),
            Shape::Pairs => {
                let mut map = node.as_map().ok_or_else(|| wrong("a map"))?.clone();
                for (key, value) in map.iter_mut() {
                    *value = self.node(value, Shape::Text, key)?;
                }
                Ok(Node::new(map, node.origin))
            }
            Shape::List(item) => {
                let items = node.as_seq().ok_or_else(|| wrong("a list"))?;
                let items = items.iter().map(|node| self.node(node, *item, name)).collect::<Result<Vec<Node>>>()?;
                Ok(Node::new(items, node.origin))
            }
            Shape::Record(groups) => {
                let map = node.as_map().ok_or_else(|| wrong("a map"))?;
                Ok(Node::new(self.record(map, groups)?, node.origin))
            }
        }
    }

    fn record(&self, map: &Map, groups: &'static [Fields]) -> Result<Map> {
        let fields = || groups.iter().flat_map(|group| group.iter());
        let mut checked = Map::new();
        for entry in map.entries() {
            let Some(&(name, shape)) = fields().find(|(name, _)| name.eq_ignore_ascii_case(&entry.key)) else {
                let unknown = Diagnostic::error(format!("unknown field `{}`", entry.key)).at(entry.key_origin);
                let unknown = unknown.suggest(&entry.key, fields().map(|(name, _)| *name));
                if self.strictness == Strictness::Strict {
                    return Err(unknown);
                }
                self.cx.warn(unknown.with_severity(Severity::Warning).note("Kustomize ignores it"));
                continue;
            };
            if !entry.node.is_null() {
                let node = self.node(&entry.node, shape, name)?;
                checked.insert_entry(Entry { key: Str::new_static(name), key_origin: entry.key_origin, node });
            }
        }
        Ok(checked)
    }
}

/// Whether a flag is set.
pub(crate) fn is_on(flag: &Node) -> bool {
    flag.as_bool() == Some(true)
}

/// A string that is not empty.
pub(crate) fn given(string: &Node) -> Option<&str> {
    string.as_str().filter(|text| !text.is_empty())
}

/// The value of a string that must be one of `choices`. The first is the default.
pub(crate) fn choice(string: &Node, name: &str, choices: &[&'static str]) -> Result<&'static str> {
    let text = given(string).unwrap_or(choices[0]);
    choices.iter().copied().find(|choice| *choice == text).ok_or_else(|| {
        Diagnostic::error(format!("`{name}` must be one of {}, not `{text}`", choices.join(", "))).at(string.origin)
    })
}
