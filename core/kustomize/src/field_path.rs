//! The dotted paths of replacements and variables, such as `spec.containers.[name=app].ports.0`.

use pkg_document::yaml::{self, Dialect, scalar};
use pkg_document::{Diagnostic, Map, Node, Origin, Str, Value};

use crate::context::{Context, check_depth};
use crate::field_spec::{split_escaped, unexpected};
use crate::pattern::Pattern;
use crate::{Result, spelling};

pub(crate) enum Step {
    Key(Str),
    Index(usize),
    /// `*`
    Every,
    /// `[field=value]`, or `[=value]` for a scalar item. In a target the value is an unanchored pattern.
    Match {
        field: Str,
        value: Str,
    },
}

pub(crate) fn parse(path: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let mut parts = split_escaped(path, '.').into_iter();
    while let Some(part) = parts.next() {
        let mut part = part.to_string();
        while part.starts_with('[') && !part.ends_with(']') {
            let next = parts.next().ok_or_else(|| Diagnostic::error(format!("a `[` in `{path}` is not closed")))?;
            part.push('.');
            part.push_str(&next);
        }
        steps.push(match part.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inside) => match inside.split_once('=') {
                Some((field, value)) => Step::Match { field: field.into(), value: value.into() },
                None => inside.parse().map_or_else(|_| Step::Key(inside.into()), Step::Index),
            },
            None if part == "*" => Step::Every,
            None => part.parse().map_or_else(|_| Step::Key(part.as_str().into()), Step::Index),
        });
    }
    check_depth(steps.len())?;
    Ok(steps)
}

/// The one node that a path leads to.
pub(crate) fn get<'a>(root: &'a Node, path: &[Step]) -> Option<&'a Node> {
    path.iter().try_fold(root, |node, step| match step {
        Step::Key(key) if key.is_empty() => Some(node),
        Step::Key(key) if key == "-" => node.items().last(),
        Step::Key(key) => node.get(key),
        Step::Index(index) => node.items().get(*index),
        Step::Every => None,
        Step::Match { field, value } => {
            node.items().iter().find(|item| matched_text(item, field).as_ref() == Some(value))
        }
    })
}

fn matched_text(item: &Node, field: &str) -> Option<Str> {
    if field.is_empty() { Some(spelling::plain(item)) } else { item.get(field).map(spelling::plain) }
}

/// Changes every node that a path leads to, also inside a string that holds YAML or JSON.
pub(crate) struct Setter<'a> {
    pub(crate) cx: &'a Context<'a>,
    /// Whether what is missing is made. A node that was just made is passed to `change` as null.
    pub(crate) create: bool,
    pub(crate) at: Origin,
    pub(crate) change: &'a dyn Fn(&mut Node) -> Result<()>,
}

impl Setter<'_> {
    /// Returns how many nodes it changed.
    pub(crate) fn set(&self, node: &mut Node, path: &[Step]) -> Result<usize> {
        let Some((step, rest)) = path.split_first() else { return (self.change)(node).map(|()| 1) };
        if node.as_str().is_some() {
            return self.set_embedded(node, path);
        }
        if node.is_null() {
            if !self.create {
                return Ok(0);
            }
            let empty =
                if matches!(step, Step::Key(_)) { Value::from(Map::new()) } else { Value::from(Vec::<Node>::new()) };
            *node = Node::new(empty, self.at);
        }
        if let Step::Key(key) = step {
            if node.as_map().is_none() {
                return Err(unexpected("a map", node));
            }
            if self.create && node.get(key).is_none() {
                node.set(&[key.as_str()], Node::new(Value::Null, self.at));
            }
            return node.get_mut(key).map_or(Ok(0), |child| self.set(child, rest));
        }
        if node.as_seq().is_none() {
            return Err(unexpected("a list", node));
        }
        node.as_seq_mut().map_or(Ok(0), |items| self.set_items(items, step, rest))
    }

    fn set_items(&self, items: &mut Vec<Node>, step: &Step, rest: &[Step]) -> Result<usize> {
        match step {
            Step::Index(index) => {
                if self.create && *index == items.len() {
                    items.push(Node::new(Value::Null, self.at));
                }
                items.get_mut(*index).map_or(Ok(0), |item| self.set(item, rest))
            }
            Step::Match { field, value } => {
                let pattern = Pattern::part(value)?;
                let matches = |item: &Node| matched_text(item, field).is_some_and(|text| pattern.matches(&text));
                if self.create && !items.iter().any(matches) {
                    let mut item = Node::new(scalar::resolve(value, Dialect::Kustomize), self.at);
                    if !field.is_empty() {
                        item = Node::new(Map::from_iter([(field.clone(), item)]), self.at);
                    }
                    items.push(item);
                }
                items.iter_mut().filter(|item| matches(item)).map(|item| self.set(item, rest)).sum()
            }
            Step::Every | Step::Key(_) => items.iter_mut().map(|item| self.set(item, rest)).sum(),
        }
    }

    fn set_embedded(&self, string: &mut Node, path: &[Step]) -> Result<usize> {
        let text = string.text();
        // The tree is freed at once, and the text that replaces it is counted below.
        let parse = || yaml::parse_with(text, Dialect::Kustomize, |_| string.origin);
        let parsed = pkg_document::Budget::new().enter(parse).map_err(Diagnostic::without_excerpt)?;
        let Some(mut inner) = parsed.documents.into_iter().next().filter(|inner| !spelling::is_scalar(inner)) else {
            return Ok(0);
        };
        let changed = self.set(&mut inner, path)?;
        let new = if text.trim_start().starts_with(['{', '[']) {
            spelling::go_json(&inner, text.contains('\n') && text.contains("  "))
        } else {
            yaml::restyle(&inner, text, Dialect::Kustomize).unwrap_or_else(|| yaml::emit(&inner)).trim().to_owned()
        };
        self.cx.count_bytes(new.len())?;
        self.cx.overwrite(string, new, self.at);
        Ok(changed)
    }
}
