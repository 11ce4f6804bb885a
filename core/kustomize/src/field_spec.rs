//! Field specs: which fields of which kinds a transformer changes, and the walk that reaches them.

use std::sync::Arc;

use pkg_document::{Diagnostic, Map, Node, Origin, Str, Value};

use crate::Result;
use crate::context::check_depth;
use crate::resource::{Gvk, Resource};
use crate::shape::is_on;

#[derive(Clone, Debug)]
pub(crate) struct FieldSpec {
    pub(crate) gvk: Gvk,
    /// A step that ends in `[]` is a list, and is never created.
    pub(crate) path: Arc<[Str]>,
    pub(crate) create: bool,
    pub(crate) origin: Origin,
}

/// What to put where a spec with `create` finds nothing.
#[derive(Clone, Copy)]
pub(crate) enum Create {
    Nothing,
    /// The visitor gets a null.
    Scalar(Origin),
    Map(Origin),
}

type Visitor<'a> = &'a mut dyn FnMut(&mut Node) -> Result<()>;

impl FieldSpec {
    pub(crate) fn new(gvk: Gvk, path: &str, create: bool) -> Self {
        Self { gvk, path: split_escaped(path, '/').into(), create, origin: Origin::NONE }
    }

    pub(crate) fn read_all(list: &Node) -> Vec<Self> {
        let read = |spec: &Node| Self {
            origin: spec.origin,
            ..Self::new(Gvk::read(spec), spec["path"].text(), is_on(&spec["create"]))
        };
        list.items().iter().map(read).collect()
    }

    pub(crate) fn is(&self, path: &[&str]) -> bool {
        self.path.iter().map(Str::as_str).eq(path.iter().copied())
    }

    /// Calls `visitor` on each field that the path leads to, whatever the object's kind.
    pub(crate) fn visit(&self, object: &mut Node, create: Create, visitor: Visitor) -> Result<()> {
        let create = if self.create { create } else { Create::Nothing };
        let result = check_depth(self.path.len()).and_then(|()| walk(object, &self.path, create, visitor));
        result.map_err(|error| error.or_at(self.origin).context(format_args!("`{}`", self.path.join("/"))))
    }
}

/// Calls `visitor` on the fields of every spec for the object's kind.
pub(crate) fn visit_all(specs: &[FieldSpec], resource: &mut Resource, create: Create, visitor: Visitor) -> Result<()> {
    for spec in specs {
        if spec.gvk.admits(&resource.id.gvk) {
            spec.visit(&mut resource.node, create, &mut *visitor)?;
        }
    }
    Ok(())
}

/// Adds the specs that are new. As in Kustomize, a spec is not new if one for some of its kinds has the same path.
pub(crate) fn extend(specs: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for spec in more {
        match specs
            .iter()
            .find(|known| known.path.len() == spec.path.len() && spec.gvk.admits(&known.gvk) && known.path == spec.path)
        {
            None => specs.push(spec.clone()),
            Some(known) if known.create == spec.create => {}
            Some(known) => {
                let message = format!("two field specs for `{}` differ in `create`", spec.path.join("/"));
                return Err(Diagnostic::error(message).at(spec.origin.or(known.origin)));
            }
        }
    }
    Ok(())
}

fn walk(node: &mut Node, path: &[Str], create: Create, visitor: Visitor) -> Result<()> {
    let Some((step, rest)) = path.split_first() else { return visitor(node) };
    if node.is_null() {
        return Ok(());
    }
    if let Some(items) = node.as_seq_mut() {
        return items.iter_mut().try_for_each(|item| walk(item, path, create, &mut *visitor));
    }
    if node.as_map().is_none() {
        return Err(unexpected("a map or list", node));
    }
    let (key, is_list) = step.strip_suffix("[]").map_or((step.as_str(), false), |key| (key, true));
    if key.is_empty() {
        return Err(Diagnostic::error("the path has an empty step"));
    }
    match create {
        Create::Scalar(at) | Create::Map(at) if !is_list && node[key].is_null() => {
            let is_scalar = rest.is_empty() && matches!(create, Create::Scalar(_));
            node.set(&[key], Node::new(if is_scalar { Value::Null } else { Value::from(Map::new()) }, at));
        }
        _ => {}
    }
    let Some(child) = node.get_mut(key) else { return Ok(()) };
    if is_list && child.is_null() {
        child.value = Vec::<Node>::new().into();
    }
    walk(child, rest, create, visitor)
}

pub(crate) fn unexpected(expected: &str, node: &Node) -> Diagnostic {
    let message = format!("expected {expected}, found a value of type {}", node.type_name());
    Diagnostic::error(message).at(node.origin).without_excerpt()
}

/// Splits a path at each `separator` that does not follow a backslash. One at the start is dropped.
pub(crate) fn split_escaped(path: &str, separator: char) -> Vec<Str> {
    let path = path.strip_prefix(separator).unwrap_or(path);
    if !path.contains('\\') {
        return path.split(separator).map(Str::new).collect();
    }
    let mut steps = Vec::new();
    let mut step = String::new();
    for c in path.chars() {
        if c != separator {
            step.push(c);
        } else if step.ends_with('\\') {
            step.pop();
            step.push(c);
        } else {
            steps.push(Str::new(&step));
            step.clear();
        }
    }
    steps.push(step.into());
    steps
}
