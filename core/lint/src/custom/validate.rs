//! Checks a settled custom object against the OpenAPI schema of its CRD.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node};
use pkg_resource::Segment;
use regex::Regex;

use super::{is_set, schema_of};
use crate::finding::{Rule, Site};
use crate::scalars::{is_integer, number};

#[derive(Default)]
pub(super) struct Validator {
    /// `None` for one that does not compile.
    patterns: HashMap<String, Option<Regex>>,
}

impl Validator {
    pub(super) fn check(&mut self, site: &mut Site<'_>, node: &Node, schema: &Node) {
        if node.is_null() && is_set(schema, "nullable") {
            return;
        }
        if let Some(wanted) = unmet_type(node, schema) {
            return site.wrong_type(node, wanted);
        }
        check_choice(site, node, schema);
        check_range(site, node, schema);
        if let Some(text) = node.as_str() {
            check_size(site, node, schema, text.chars().count(), "Length", "characters");
            self.check_pattern(site, node, schema["pattern"].text());
        } else if let Some(items) = node.as_seq() {
            check_size(site, node, schema, items.len(), "Items", "items");
            check_repeats(site, items, schema);
            for (index, item) in items.iter().enumerate() {
                site.within(Segment::Index(index), |site| self.check(site, item, &schema["items"]));
            }
        } else if let Some(map) = node.as_map() {
            check_size(site, node, schema, map.len(), "Properties", "keys");
            for key in schema["required"].items().iter().map(Node::text).filter(|key| !map.contains_key(key)) {
                site.refuse(Rule::MissingField, node, &format!("needs `{key}`"));
            }
            for (key, value) in map.iter() {
                if let Some(of) = schema_of(schema, key) {
                    site.within_key(key, |site| self.check(site, value, of));
                }
            }
        }
        self.check_logic(site, node, schema);
    }

    fn check_pattern(&mut self, site: &mut Site<'_>, node: &Node, pattern: &str) {
        if pattern.is_empty() {
            return;
        }
        match self.patterns.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok()) {
            Some(regex) if regex.is_match(node.text()) => {}
            Some(_) => site.refuse(Rule::InvalidValue, node, &format!("must match the pattern `{pattern}`")),
            None => {
                let message = format!("{} is not checked against the pattern `{pattern}`", site.subject());
                site.report(Rule::Unchecked, Diagnostic::warning(message).at(node.origin));
            }
        }
    }

    fn check_logic(&mut self, site: &mut Site<'_>, node: &Node, schema: &Node) {
        for part in schema["allOf"].items() {
            self.check(site, node, part);
        }
        let rules = [
            ("anyOf", schema["anyOf"].items(), 1..=usize::MAX),
            ("oneOf", schema["oneOf"].items(), 1..=1),
            ("not", schema.get("not").filter(|it| !it.is_null()).map(std::slice::from_ref).unwrap_or_default(), 0..=0),
        ];
        for (key, choices, allowed) in rules.into_iter().filter(|(_, choices, _)| !choices.is_empty()) {
            let met = choices.iter().filter(|choice| site.passes(|site| self.check(site, node, choice))).count();
            if !allowed.contains(&met) {
                let message = format!("{} fits {met} of the schemas in the CRD's `{key}`", site.subject());
                let error = Diagnostic::error(message).at(node.origin);
                site.report(Rule::InvalidValue, error.label(schema[key].origin, "the schemas are here"));
            }
        }
    }
}

fn unmet_type(node: &Node, schema: &Node) -> Option<&'static str> {
    let (fits, wanted) = match schema["type"].text() {
        _ if is_set(schema, "x-kubernetes-int-or-string") => {
            (is_integer(node) || node.as_str().is_some(), "an integer or a string")
        }
        "object" => (node.as_map().is_some(), "a map"),
        "array" => (node.as_seq().is_some(), "a list"),
        "string" => (node.as_str().is_some(), "a string"),
        "boolean" => (node.as_bool().is_some(), "a boolean"),
        "integer" => (is_integer(node), "an integer"),
        "number" => (number(node).is_some(), "a number"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn check_choice(site: &mut Site<'_>, node: &Node, schema: &Node) {
    let choices = schema["enum"].items();
    let is_same = |choice: &Node| choice == node || number(choice).is_some() && number(choice) == number(node);
    if !choices.is_empty() && !choices.iter().any(is_same) {
        let listed: Vec<String> = choices.iter().map(Node::to_json).collect();
        site.refuse(Rule::InvalidValue, node, &format!("must be one of {}", listed.join(", ")));
    }
}

fn check_range(site: &mut Site<'_>, node: &Node, schema: &Node) {
    let Some(value) = number(node) else { return };
    let bounds = [
        ("minimum", "exclusiveMinimum", 1.0, "at least", "more than"),
        ("maximum", "exclusiveMaximum", -1.0, "at most", "less than"),
    ];
    for (key, exclusive, inward, closed, open) in bounds {
        let Some(bound) = number(&schema[key]) else { continue };
        let (room, is_open) = ((value - bound) * inward, is_set(schema, exclusive));
        if room < 0.0 || is_open && room == 0.0 {
            site.refuse(Rule::InvalidValue, node, &format!("must be {} {bound}", if is_open { open } else { closed }));
        }
    }
    if let (Some(value), Some(step)) = (node.as_i64(), schema["multipleOf"].as_i64())
        && value.checked_rem(step).is_some_and(|rest| rest != 0)
    {
        site.refuse(Rule::InvalidValue, node, &format!("must be a multiple of {step}"));
    }
}

/// `measure` ends the names of the two keywords, as `Items` does for `minItems` and `maxItems`.
fn check_size(site: &mut Site<'_>, node: &Node, schema: &Node, size: usize, measure: &str, unit: &str) {
    let bound = |side: &str| number(&schema[format!("{side}{measure}").as_str()]);
    if let Some(least) = bound("min").filter(|least| (size as f64) < *least) {
        site.refuse(Rule::InvalidValue, node, &format!("has {size} {unit}, and the least is {least}"));
    }
    if let Some(most) = bound("max").filter(|most| size as f64 > *most) {
        site.refuse(Rule::InvalidValue, node, &format!("has {size} {unit}, and the most is {most}"));
    }
}

fn check_repeats(site: &mut Site<'_>, items: &[Node], schema: &Node) {
    let keys = schema["x-kubernetes-list-map-keys"].items();
    if !matches!(schema["x-kubernetes-list-type"].text(), "set" | "map") {
        return;
    }
    let mut seen = HashMap::new();
    for item in items {
        let identity: Vec<String> = match keys {
            [] => vec![item.to_json()],
            _ => keys.iter().map(|key| item[key.text()].to_json()).collect(),
        };
        if let Some(first) = seen.insert(identity, item.origin) {
            let error = Diagnostic::error(format!("{} has this item twice", site.subject())).at(item.origin);
            site.report(Rule::Duplicate, error.label(first, "the first is here"));
        }
    }
}
