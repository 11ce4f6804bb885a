//! What a comment says, and which item it belongs to.

use pkg_document::Diagnostic;

use super::outline::Slot;

const ANNOTATIONS: &[&str] = &[
    "assert/validate",
    "data/values",
    "data/values-schema",
    "library/ref",
    "overlay/append",
    "overlay/assert",
    "overlay/insert",
    "overlay/match",
    "overlay/match-child-defaults",
    "overlay/merge",
    "overlay/remove",
    "overlay/replace",
    "schema/default",
    "schema/deprecated",
    "schema/desc",
    "schema/examples",
    "schema/nullable",
    "schema/title",
    "schema/type",
    "schema/validation",
    "yaml/map-key-override",
    "yaml/text-templated-strings",
];

/// A `#@` comment.
pub(super) struct Comment<'a> {
    pub(super) role: Role<'a>,
    /// The code, or the annotation's arguments, and where that starts.
    pub(super) code: &'a str,
    pub(super) code_offset: usize,
    pub(super) offset: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role<'a> {
    /// Statements that run before the item.
    Code,
    /// An expression that gives the item's value.
    Value,
    Annotation(&'a str),
}

impl<'a> Comment<'a> {
    /// `text` follows the `#@` at `offset`.
    pub(super) fn new(text: &'a str, offset: usize, follows_item: bool) -> Self {
        let (name, code) = text.split_once(' ').unwrap_or((text, ""));
        let role = match name {
            "" if follows_item => Role::Value,
            "" | "template/code" => Role::Code,
            "template/value" => Role::Value,
            name => Role::Annotation(name),
        };
        Self { role, code, code_offset: offset + 2 + text.len() - code.len(), offset }
    }
}

/// The slots by position. A comment belongs to the last item on its line, or else to the next item.
pub(super) struct Owners(Vec<(usize, usize)>);

impl Owners {
    pub(super) fn new(slots: &[Slot]) -> Self {
        let mut positions: Vec<_> =
            slots.iter().zip(0..).filter_map(|(slot, index)| Some((slot.offset?, index))).collect();
        positions.sort();
        Self(positions)
    }

    /// The slot of the comment at `offset`, and whether it is on the same line.
    pub(super) fn of(&self, text: &str, offset: usize) -> (Option<usize>, bool) {
        let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let next = self.0.partition_point(|position| position.0 < offset);
        match self.0[..next].last() {
            Some(&(start, index)) if start >= line_start => (Some(index), true),
            _ => (self.0.get(next).map(|position| position.1), false),
        }
    }
}

/// The complaint about an annotation that ytt does not know, and so ignores.
pub(super) fn unknown_annotation(name: &str) -> Option<Diagnostic> {
    if ANNOTATIONS.contains(&name) {
        return None;
    }
    let mistake = Diagnostic::warning(format!("`#@{name}` is not an annotation, so it does nothing"));
    let meant = name.replace('.', "/").replace("/delete", "/remove");
    let is_path = name.contains('/') && !name.contains('(') && !name.ends_with("/end");
    Some(match ANNOTATIONS.iter().find(|known| **known == meant && name != "data.values") {
        Some(known) => mistake.hint(format!("did you mean `{known}`?")),
        None if is_path => mistake.suggest(name, ANNOTATIONS),
        None => mistake.hint("code needs a space after `#@`"),
    })
}

/// Whether a line of a file holds what [`is_mistyped`] looks for, if that part of it is a comment.
pub(super) fn may_be_mistyped(line: &str) -> bool {
    line.split('#').skip(1).any(is_mistyped)
}

/// Whether the text after a `#` was plainly meant to follow `#@`.
pub(super) fn is_mistyped(comment: &str) -> bool {
    let Some(marked) = comment.trim_start().strip_prefix('@') else {
        let (word, rest) = comment.split_once(' ').unwrap_or((comment, ""));
        let spaced = word.is_empty() && ANNOTATIONS.contains(&rest.split(' ').next().unwrap_or_default());
        return ANNOTATIONS.contains(&word) || (spaced && (rest.contains('=') || !rest.trim_end().contains(' ')));
    };
    let code = marked.trim();
    ["overlay/", "data/values", "schema/", "yaml/", "library/", "assert/", "load(", "data.values", "template.replace("]
        .iter()
        .any(|start| code.starts_with(start))
        || code == "end"
        || (code.ends_with(':') && ["if", "elif", "else", "for", "def"].iter().any(|start| code.starts_with(start)))
}
