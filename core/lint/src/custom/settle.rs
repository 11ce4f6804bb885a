//! Makes a custom object what the server validates: without unknown fields and stray nulls, and with its defaults.

use pkg_document::{Entry, Map, Node};
use pkg_resource::Segment;

use super::{is_set, schema_of};
use crate::builtin;
use crate::finding::{Rule, Site};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// Reports each unknown field that it drops.
pub(super) fn settle(site: &mut Site<'_>, object: &mut Node, schema: &Node) {
    visit(site, object, schema, false);
}

/// A list that preserves unknown fields does so for its items, which `preserve` passes down.
fn visit(site: &mut Site<'_>, node: &mut Node, schema: &Node, preserve: bool) {
    let preserve = preserve || is_set(schema, PRESERVE);
    if let Some(items) = node.as_seq_mut().filter(|_| !schema["items"].is_null()) {
        let of = &schema["items"];
        for (index, item) in items.iter_mut().enumerate() {
            if item.is_null() && !is_set(of, "nullable") {
                item.value = of["default"].value.clone();
            }
            site.within(Segment::Index(index), |site| visit(site, item, of, preserve));
        }
    }
    // A map where another type belongs is reported once, as that.
    if node.as_map().is_none() || schema["type"].text() != "object" && schema["properties"].is_null() {
        return;
    }
    let is_object = site.path.0.is_empty() || is_set(schema, "x-kubernetes-embedded-resource");
    if is_object {
        builtin::check_metadata(site, node);
    }
    let origin = node.origin;
    let Some(map) = node.as_map_mut() else { return };
    let is_common = |key: &str| is_object && matches!(key, "apiVersion" | "kind" | "metadata");
    if !preserve && !is_set(schema, "additionalProperties") {
        let is_known = |key: &str| is_common(key) || schema_of(schema, key).is_some();
        report_unknown(site, map, schema, is_known);
        map.retain(|key, _| is_known(key));
    }
    map.retain(|key, value| !value.is_null() || schema_of(schema, key).is_none_or(|of| is_set(of, "nullable")));
    for (key, of) in schema["properties"].fields() {
        if !of["default"].is_null() && !map.contains_key(key) {
            let node = Node::new(of["default"].value.clone(), origin);
            map.insert_entry(Entry { key: key.into(), key_origin: origin, node });
        }
    }
    for (key, value) in map.iter_mut() {
        if let Some(of) = schema_of(schema, key).filter(|_| !is_common(key)) {
            site.within_key(key, |site| visit(site, value, of, false));
        }
    }
}

fn report_unknown(site: &mut Site<'_>, map: &Map, schema: &Node, is_known: impl Fn(&str) -> bool) {
    for entry in map.entries().iter().filter(|entry| !is_known(&entry.key)) {
        let absent = schema["properties"].fields().map(|(key, _)| key).filter(|key| !map.contains_key(key));
        let error = site.unknown_field(entry, absent);
        site.report(Rule::UnknownField, error);
    }
}
