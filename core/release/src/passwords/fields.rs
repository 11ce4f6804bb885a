//! The values of a manifest's Secrets, and where a generated value lies in them.

use std::collections::BTreeMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::Node;
use pkg_plan::Manifest;
use pkg_resource::ObjectId;

/// A shorter value turns up in other text by chance, so it counts only where it is all of a field.
const SHORTEST_PART: usize = 8;

/// A Secret, and one key of its data.
pub(super) type FieldId = (ObjectId, String);

/// Each value is in base64, as a Secret has it.
pub(super) type Fields = BTreeMap<FieldId, String>;

pub(super) fn of_secrets<'a>(objects: impl IntoIterator<Item = &'a Node>) -> Fields {
    let mut fields = Fields::new();
    for secret in objects {
        let id = ObjectId::of(secret);
        let data = secret["data"].fields().filter(|(_, value)| id.is_secret() && !value.text().is_empty());
        fields.extend(data.map(|(key, value)| ((id.clone(), key.to_owned()), value.text().to_owned())));
    }
    fields
}

pub(super) fn of_manifest(manifest: &Manifest) -> Fields {
    of_secrets(manifest.objects.iter().chain(&manifest.hooks).map(|object| object.node()))
}

/// The text that some base64 stands for, if it stands for text.
pub(super) fn decode(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64.decode(encoded).ok()?).ok()
}

pub(super) fn encode(text: &str) -> String {
    BASE64.encode(text)
}

/// How a generated value lies in a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    /// It is the field's base64 itself, as with `randBytes`.
    Raw,
    /// It is this part of the field's text.
    Plain(Range<usize>),
    /// It is this part of the field's text, in base64 once more.
    Encoded(Range<usize>),
}

pub(super) fn find(value: &str, field: &str) -> Option<Spot> {
    if value == field {
        return Some(Spot::Raw);
    }
    let text = decode(field)?;
    let range = |needle: &str| {
        let is_telling = needle.len() >= SHORTEST_PART || needle == text.trim_end();
        text.find(needle).filter(|_| is_telling && !needle.is_empty()).map(|start| start..start + needle.len())
    };
    range(value).map(Spot::Plain).or_else(|| range(&encode(value)).map(Spot::Encoded))
}

pub(super) fn holds(field: &str, value: &str) -> bool {
    find(value, field).is_some()
}
