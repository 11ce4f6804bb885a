//! Explains a failed match. Items are shown by kind, name or key, never by content, which may be secret.

use pkg_document::yaml::scalar::key_text;
use pkg_document::{Diagnostic, ErrorKind, Op, Origin, Str, nearest};
use pkg_starlark::{Thread, Value};

use super::Target;
use crate::tree::{Item, Shape, Tree};

const MOST_LISTED: usize = 12;

/// The fields that tell list items apart.
const IDENTIFIERS: [&str; 8] = ["name", "mountPath", "containerPort", "port", "key", "path", "type", "kind"];

pub(super) struct Mismatch<'a> {
    pub(super) target: &'a Target<'a>,
    pub(super) new: &'a Item,
    pub(super) by: Option<&'a Value>,
    pub(super) found: &'a [usize],
    pub(super) at: Origin,
}

pub(super) fn field_text(tree: &Tree, key: &str) -> Option<Str> {
    key_text(tree.get(key)?.scalar()?)
}

impl Mismatch<'_> {
    pub(super) fn report(&self, thread: &Thread, expected: &str, op: Op) -> Diagnostic {
        let noun = match self.target.shape {
            Shape::Map => "key",
            Shape::List => "item",
            Shape::Documents => "document",
        };
        if !self.found.is_empty() {
            let (count, plural) = (self.found.len(), if self.found.len() == 1 { "" } else { "s" });
            return Diagnostic::error(format!("the overlay matches {count} {noun}{plural}, but expects {expected}"))
                .at(self.at)
                .note(format!("it matches {}", listed(self.found.iter().map(|&index| self.name(index)).collect())))
                .hint("narrow `by=`, or say how many may match, as in expects=\"1+\"");
        }
        let mut names: Vec<String> = (0..self.target.items.len()).map(|index| self.name(index)).collect();
        let error = match (self.by, op) {
            // The key's line also holds its value.
            (None, _) if self.new.value.shape().is_none() => self.missing_key(&names, op).without_excerpt(),
            (None, _) => self.missing_key(&names, op),
            _ => self.no_match(thread, noun, &mut names),
        };
        error.at(self.at).note(if names.is_empty() {
            format!("there is no {noun} here")
        } else {
            format!("candidates: {}", listed(names))
        })
    }

    fn missing_key(&self, keys: &[String], op: Op) -> Diagnostic {
        let key = &self.new.key.text;
        let error = match op {
            Op::Override => Diagnostic::error(format!("unknown value `{key}`")).of_kind(ErrorKind::UnknownValue),
            _ => Diagnostic::error(format!("the overlay matches nothing: there is no key `{key}`")),
        };
        error.suggest(key, keys).hint("to add the key, put `#@overlay/match missing_ok=True` above it")
    }

    /// Also sorts `names`, with the nearest first.
    fn no_match(&self, thread: &Thread, noun: &str, names: &mut [String]) -> Diagnostic {
        if let Some(wanted) = self.identifier().and_then(|key| Some((key, field_text(&self.new.value, key)?))) {
            let message = format!("the overlay matches nothing: no {noun} has the {} `{}`", wanted.0, wanted.1);
            return Diagnostic::error(message).suggest(&wanted.1, names.iter());
        }
        // A matcher is any function. The strings on its line are the best guess at what it looks for.
        let line = thread
            .sources()
            .resolve(self.at)
            .and_then(|(source, at)| Some(source.text()[at..].lines().next()?.to_owned()));
        let words: Vec<&str> = line.as_deref().unwrap_or_default().split(['"', '\'']).skip(1).step_by(2).collect();
        let distance =
            |part: &str| if words.contains(&part) { 0 } else { 1 + usize::from(nearest(part, &words).is_none()) };
        names.sort_by_cached_key(|name| name.splitn(2, '/').map(distance).sum::<usize>());
        Diagnostic::error(format!("the overlay matches nothing: no {noun} fits its `by=`"))
    }

    /// The key that it matches by, if that is one whose values may be shown.
    fn identifier(&self) -> Option<&str> {
        self.by?.as_str().ok().filter(|key| IDENTIFIERS.contains(key))
    }

    fn name(&self, index: usize) -> String {
        let Item { key, value, .. } = &self.target.items[index];
        let name = match self.target.shape {
            Shape::Map => Some(key.text.to_string()),
            Shape::List => self
                .identifier()
                .into_iter()
                .chain(IDENTIFIERS)
                .find_map(|key| field_text(value, key))
                .map(String::from),
            Shape::Documents => field_text(value, "kind").map(|kind| {
                let name = value.get("metadata").and_then(|metadata| field_text(&metadata, "name"));
                name.map_or_else(|| kind.to_string(), |name| format!("{kind}/{name}"))
            }),
        };
        name.unwrap_or_else(|| format!("a {} at index {index}", value.type_name()))
    }
}

fn listed(names: Vec<String>) -> String {
    let shown = names[..names.len().min(MOST_LISTED)].join(", ");
    if names.len() > MOST_LISTED { format!("{shown}, and {} more", names.len() - MOST_LISTED) } else { shown }
}
