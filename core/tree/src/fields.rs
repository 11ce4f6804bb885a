//! Reads and merges the fields of Flux's and Argo CD's resources.

use pkg_document::{Diagnostic, Node};

/// The string, unless it is absent or empty.
pub(crate) fn given(node: &Node) -> Option<&str> {
    node.as_str().filter(|text| !text.is_empty())
}

pub(crate) fn is_on(node: &Node) -> bool {
    node.as_bool() == Some(true)
}

/// A scalar as a template would print it.
pub(crate) fn scalar_text(node: &Node) -> String {
    node.as_str().map_or_else(|| if node.is_null() { String::new() } else { node.to_json() }, str::to_owned)
}

pub(crate) fn unsupported(what: impl std::fmt::Display, at: &Node) -> Diagnostic {
    Diagnostic::error(format!("{what} is not supported")).at(at.origin).without_excerpt()
}

/// Lays `higher` over `lower`. Maps merge, and all else is replaced.
pub(crate) fn merge(lower: &mut Node, higher: &Node) {
    if lower.as_map().is_none() || higher.as_map().is_none() {
        return lower.clone_from(higher);
    }
    for (key, value) in higher.fields() {
        match lower.get_mut(key) {
            Some(old) => merge(old, value),
            None => lower.set(&[key], value.clone()),
        }
    }
}
