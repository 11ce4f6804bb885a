//! Finds the user's values that are secret because they end up in a Secret.
//!
//! Only a render shows where a value goes. One that is found here is marked from then on, so a second render marks all
//! that templates make of it.

use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::{Node, Origin, SHORTEST_SECRET, Sources, is_plain_word, names_something};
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

/// A value of the user's that could be a password, as text and with its origin.
struct Candidate(String, Origin);

/// A number counts only by its key, since most that reach a Secret are ports.
fn candidates(key: &str, node: &Node, found: &mut Vec<Candidate>) {
    let names_password = || ["pass", "pin", "secret", "token", "key"].iter().any(|it| key.to_lowercase().contains(it));
    let number = node.as_i64().filter(|_| names_password()).map(|number| number.to_string());
    let text = number.or(node.as_str().map(str::to_owned)).filter(|it| !it.is_empty() && !node.origin.is_secret());
    found.extend(text.map(|text| Candidate(text, node.origin)));
    node.items().iter().for_each(|item| candidates(key, item, found));
    node.fields().for_each(|(key, child)| candidates(key, child, found));
}

/// Returns whether any was found that templates have read and that was not known.
pub(crate) fn discover(sources: &Sources, rendered: &Rendered) -> bool {
    let mut given = Vec::new();
    candidates("", &rendered.user_values, &mut given);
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
    given.retain(|Candidate(value, origin)| {
        let is_in = |text: &String| text == value || value.len() >= SHORTEST_SECRET && text.contains(value);
        !matches!(value.as_str(), "true" | "false")
            && (suppliers.contains(&sources.written_at(*origin)) || data.iter().any(is_in))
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
        open.iter().any(|name| name.match_indices(value).any(|found| is_plain_word(value) || is_word(name, found)))
    };
    given.retain(|Candidate(value, _)| !is_open(value) && sources.secrets().discover(value));
    given.iter().any(|Candidate(_, origin)| rendered.read.contains(&sources.written_at(*origin)))
}
