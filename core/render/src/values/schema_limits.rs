//! Limits on `values.schema.json`, whose checker has none of its own.

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node, yaml};
use serde_json::Value;

use super::schema::{FILE, follow};

/// How many different places `$ref`s may name. The checker recurses along them.
const MAX_TARGETS: usize = 5000;

/// How many times a rule may meet a value when the faults are listed. The checker gathers them all first.
const MAX_VISITS: usize = 200_000;

pub(super) fn check_references(schema: &Value) -> Result<(), Diagnostic> {
    let (mut pending, mut targets) = (vec![schema], HashSet::new());
    while let Some(value) = pending.pop() {
        targets.extend(value.get("$ref").and_then(Value::as_str));
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(|map| map.values()));
    }
    if targets.len() > MAX_TARGETS {
        return Err(Diagnostic::error(format!("{FILE} is past the limit of {MAX_TARGETS} different references")));
    }
    Ok(())
}

/// For values that do not fit. Rules that each refer twice to the next would give more faults than memory holds.
pub(super) fn check_listable(schema: &Node, values: &Node) -> Result<(), Diagnostic> {
    let mut walk = Walk { root: schema, visits: 0 };
    if walk.fits(schema, values, 0) {
        return Ok(());
    }
    let message = format!("the values do not fit {FILE}, and finding out why is past the limit of {MAX_VISITS} steps");
    Err(Diagnostic::error(message).at(schema.origin).without_excerpt())
}

struct Walk<'a> {
    root: &'a Node,
    visits: usize,
}

impl<'a> Walk<'a> {
    fn fits(&mut self, rule: &'a Node, value: &Node, depth: usize) -> bool {
        if rule.as_map().is_none() {
            return true;
        }
        self.visits += 1;
        if self.visits > MAX_VISITS || depth > 5 * yaml::MAX_DEPTH {
            return false;
        }
        let root = self.root;
        let pointer = rule["$ref"].text().strip_prefix('#').filter(|it| it.is_empty() || it.starts_with('/'));
        let mut next: Vec<(&'a Node, &Node)> = pointer.map(|it| (follow(root, it).1, value)).into_iter().collect();
        for keyword in ["allOf", "anyOf", "oneOf"] {
            next.extend(rule[keyword].items().iter().map(|inner| (inner, value)));
        }
        next.extend(["not", "if", "then", "else"].map(|keyword| (&rule[keyword], value)));
        for (key, field) in value.fields() {
            next.push((rule["properties"].get(key).unwrap_or(&rule["additionalProperties"]), field));
            next.extend(rule["patternProperties"].fields().map(|(_, inner)| (inner, field)));
        }
        next.extend(value.items().iter().map(|item| (&rule["items"], item)));
        next.into_iter().all(|(rule, value)| self.fits(rule, value, depth + 1))
    }
}
