//! Finds, by their origins, the strings in which an attached Secret had a part.

use std::collections::{BTreeSet, HashMap};

use pkg_document::{Node, Op, Origin, Sources, Step};
use pkg_plan::Redactor;
use pkg_render::Rendered;
use pkg_resource::ObjectId;

use crate::request::Request;

/// What attached Secrets put into the values and the objects, and what templates made of it, to be hidden wherever it
/// turns up.
pub(crate) fn strings_from_secrets(sources: &Sources, rendered: &Rendered, request: &Request) -> Vec<String> {
    let mut search = Search { sources, known: HashMap::new(), found: BTreeSet::new() };
    if !request.values_secrets.is_empty() || !request.overlay_secrets.is_empty() || request.carvel.is_some() {
        rendered.documents.iter().for_each(|node| search.collect(node, false));
        rendered.documents.iter().for_each(|node| search.collect_fields(&ObjectId::of(node), "", node));
        [&rendered.user_values, &rendered.values].into_iter().for_each(|node| search.collect(node, true));
    }
    search.found.into_iter().collect()
}

/// The fields whose values may be hidden, each with whether it is data. Outside data, some keys say what an overlay is
/// aimed at, and a diff or a message cannot be read without them.
pub(crate) fn hidden_fields(node: &Node, is_data: bool) -> impl Iterator<Item = (&Node, bool)> {
    let fields = node.fields().filter(move |(key, _)| is_data || !matches!(*key, "apiVersion" | "kind" | "name"));
    fields.map(move |(key, child)| (child, is_data || key == "data"))
}

struct Search<'a> {
    sources: &'a Sources,
    /// Whether an attached Secret had a part in each origin seen so far.
    known: HashMap<Origin, bool>,
    found: BTreeSet<String>,
}

impl Search<'_> {
    /// `is_data` holds in values and below `data`, where no key has a meaning of its own.
    fn collect(&mut self, node: &Node, is_data: bool) {
        let number = || node.as_i64().filter(|_| is_data).map(|number| number.to_string());
        if self.is_secret(node.origin) {
            self.found.extend(node.as_str().map(str::to_owned).or_else(number));
        }
        node.items().iter().for_each(|item| self.collect(item, is_data));
        hidden_fields(node, is_data).for_each(|(child, is_data)| self.collect(child, is_data));
    }

    /// Numbers and booleans are hidden by their field.
    fn collect_fields(&mut self, id: &ObjectId, key: &str, node: &Node) {
        if matches!(node.type_name(), "boolean" | "integer" | "number") && self.is_secret(node.origin) {
            self.found.insert(Redactor::field(id, key));
        }
        node.items().iter().for_each(|item| self.collect_fields(id, key, item));
        node.fields().for_each(|(key, child)| self.collect_fields(id, key, child));
    }

    /// A loop can make a chain of any length, so this does not recurse.
    fn is_secret(&mut self, origin: Origin) -> bool {
        let mut pending = vec![origin];
        while let Some(&next) = pending.last() {
            let answer = match self.sources.step(next) {
                Some(Step { at, op, from, previous }) => {
                    // What was replaced has no part in what replaced it.
                    let parts = [at, from, if op == Op::Combine { previous } else { Origin::NONE }];
                    if let Some(part) = parts.iter().find(|part| !self.known.contains_key(*part)) {
                        pending.push(*part);
                        continue;
                    }
                    parts.iter().any(|part| self.known[part])
                }
                None => (self.sources.resolve(next))
                    .is_some_and(|(source, _)| source.is_secret() && source.name().starts_with("secret/")),
            };
            self.known.insert(next, answer);
            pending.pop();
        }
        self.known[&origin]
    }
}
