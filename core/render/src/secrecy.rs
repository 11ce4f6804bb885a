//! Finds the user's values that are secret because they end up in a Secret.
//!
//! Only a render shows where a value goes. One that is found here is marked from then on, so a second render marks all
//! that templates make of it.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::{Node, Origin, SHORTEST_SECRET, Sources, names_something};
use pkg_resource::ObjectId;

use crate::Rendered;

/// Calls `each` with every string below `node`, and with the key that it or its list lies under.
fn strings<'n>(key: &'n str, node: &'n Node, each: &mut impl FnMut(&'n str, &'n Node)) {
    if node.as_str().is_some_and(|text| !text.is_empty()) {
        each(key, node);
    }
    node.items().iter().for_each(|item| strings(key, item, each));
    node.fields().for_each(|(key, child)| strings(key, child, each));
}

/// Returns whether any was found that templates have read and that was not known.
pub(crate) fn discover(sources: &Sources, rendered: &Rendered) -> bool {
    let mut given = Vec::new();
    strings("", &rendered.user_values, &mut |_, node| given.extend((!node.origin.is_secret()).then_some(node)));
    let (mut data, mut suppliers) = (Vec::<String>::new(), HashSet::<Origin>::new());
    for secret in rendered.documents.iter().filter(|it| !given.is_empty() && ObjectId::of(it).is_secret()) {
        for (section, (_, field)) in
            ["data", "stringData"].iter().flat_map(|it| secret[*it].fields().map(move |f| (*it, f)))
        {
            let decoded = BASE64.decode(field.text()).ok().filter(|_| section == "data");
            data.extend(decoded.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
            data.push(field.text().to_owned());
            sources.add_suppliers(field.origin, &mut suppliers);
        }
    }
    given.retain(|value| {
        let is_in = |text: &String| {
            text == value.text() || value.text().len() >= SHORTEST_SECRET && text.contains(value.text())
        };
        !matches!(value.text(), "true" | "false")
            && (suppliers.contains(&sources.written_at(value.origin)) || data.iter().any(is_in))
    });
    if given.is_empty() {
        return false;
    }
    // What is part of a name, a label or an image is shown anyway.
    let mut open = HashSet::new();
    for object in &rendered.documents {
        strings("", &object["metadata"]["labels"], &mut |_, node| _ = open.insert(node.text()));
        let is_secret = ObjectId::of(object).is_secret();
        let shown = if is_secret { &object["metadata"] } else { object };
        strings("", shown, &mut |key, node| open.extend(names_something(key).then(|| node.text())));
    }
    let is_open = |value: &str| {
        let is_word = |name: &&str, (at, _): (usize, &str)| {
            !name[..at].ends_with(char::is_alphanumeric) && !name[at + value.len()..].starts_with(char::is_alphanumeric)
        };
        open.iter().any(|name| name.match_indices(value).any(|found| is_word(name, found)))
    };
    given.retain(|value| !is_open(value.text()) && sources.secrets().discover(value.text()));
    given.iter().any(|value| rendered.read.contains(&sources.written_at(value.origin)))
}
