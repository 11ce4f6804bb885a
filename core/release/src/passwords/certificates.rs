//! Takes a release's generated certificates from its Secrets, where its record does not have them.
//!
//! Certificates sign one another, so either all are kept or all are made anew.

use pkg_document::Node;
use pkg_plan::Manifest;
use pkg_render::{Generated, GeneratedKind};
use pkg_resource::{ObjectId, Path, Segment};

use super::Older;
use super::align::older_value;
use super::fields::{self, Fields};

/// Each string of the objects that are no Secrets, in base64 unless it is a CA bundle and so is that already.
fn other_strings(manifest: &Manifest) -> Fields {
    fn walk(node: &Node, id: &ObjectId, path: &Path, found: &mut Fields) {
        if let Some(text) = node.as_str().filter(|text| text.len() > 100) {
            let encoded = if fields::decode(text).is_some() { text.to_owned() } else { fields::encode(text) };
            found.insert((id.clone(), path.to_string()), encoded);
        }
        node.fields().for_each(|(key, child)| walk(child, id, &path.join(Segment::Key(key.into())), found));
        node.items().iter().enumerate().for_each(|(at, item)| walk(item, id, &path.join(Segment::Index(at)), found));
    }
    let mut found = Fields::new();
    for object in manifest.objects.iter().chain(&manifest.hooks).filter(|object| !object.id().is_secret()) {
        walk(object.node(), object.id(), &Path::default(), &mut found);
    }
    found
}

/// `generated` with the older certificates in place of the new ones, if each of those has one that is as good.
pub(super) fn keep(manifest: &Manifest, generated: &Generated, older: &Older<'_>) -> Option<Generated> {
    let new: Vec<_> = generated.of_kind(GeneratedKind::Certificate).filter(|it| older.is_fresh(it)).collect();
    if new.is_empty() || new.iter().any(|it| older.generated.parts(it.call).is_some()) {
        return None;
    }
    let (secrets, others, others_before) =
        (fields::of_manifest(manifest), other_strings(manifest), other_strings(older.manifest));
    // The outer `None` is a part that no object has, and the inner one a part that has no older value.
    let older_part = |part: &str| -> Option<Option<String>> {
        let in_secrets = secrets.iter().map(|(id, field)| (field, older.field(id, &secrets)));
        let elsewhere = others.iter().map(|(id, field)| (field, others_before.get(id)));
        let places =
            in_secrets.chain(elsewhere).filter_map(|(field, old)| Some((field, fields::find(part, field)?, old)));
        let found: Vec<_> = places.map(|(field, spot, old)| older_value(field, &spot, &[], old?)).collect();
        (!found.is_empty()).then(|| found.into_iter().flatten().next())
    };
    let mut kept = generated.clone();
    for value in new {
        let Some(certificate) = older_part(value.parts.first()?) else { continue };
        let certificate = certificate?;
        let recorded =
            older.generated.of_kind(GeneratedKind::Certificate).find(|it| it.parts.first() == Some(&certificate));
        let key = match older_part(value.parts.get(1)?) {
            Some(key) => Some(key?),
            None => recorded.filter(|it| !it.lacks_key).and_then(|it| it.parts.get(1).cloned()),
        };
        kept.take_certificate(value.call, certificate, key)?;
    }
    Some(kept)
}
