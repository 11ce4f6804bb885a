//! The lines that show how one field changes.

use pkg_core::FieldChange;
use pkg_document::{Node, yaml};
use serde_json::Value;

use super::hunks::{Hunk, groups};

/// One line of a diff, with its sign: `+`, `-` or a space.
pub(crate) type Line = (char, String);

/// Of a longer line, only the words that change are shown.
const LONG_LINE: usize = 200;
/// How many words and marks are shown on each side of one that changes.
const WORDS_AROUND: usize = 8;
/// A list with more lines than this shows only the items that change.
const LONG_LIST: usize = 6;

pub(super) fn signed(sign: char, indent: &str, value: &Value) -> Vec<Line> {
    yaml::emit(&Node::from(value.clone())).lines().map(|line| (sign, format!("{indent}{line}"))).collect()
}

/// Without `folds`, both values are shown whole.
pub(crate) fn field(change: &FieldChange, folds: bool) -> Vec<Line> {
    let drift = match change.drift.as_deref() {
        None => String::new(),
        Some([]) => " (drift: changed in the cluster)".into(),
        Some(managers) => format!(" (drift: changed by {})", managers.join(", ")),
    };
    let mut lines = vec![(' ', format!("{}{drift}", change.path))];
    let is_long = |text: &str| text.trim_end().contains('\n') || text.len() > LONG_LINE;
    let as_text = |value: &Value| yaml::emit(&Node::from(value.clone()));
    match (&change.before, &change.after) {
        (Some(Value::String(before)), Some(Value::String(after)))
            if folds && is_long(before) && is_long(after) && before != after =>
        {
            lines.extend(changed_lines(before, after));
        }
        (Some(before @ Value::Array(_)), Some(after @ Value::Array(_)))
            if folds && before != after && as_text(before).lines().count() > LONG_LIST =>
        {
            lines.extend(changed_lines(&as_text(before), &as_text(after)));
        }
        (before, after) => {
            lines.extend(before.iter().flat_map(|value| signed('-', "  ", value)));
            lines.extend(after.iter().flat_map(|value| signed('+', "  ", value)));
        }
    }
    lines
}

fn line(sign: char, text: &str) -> Line {
    let visible = |char: char| {
        if char.is_control() && char != '\t' { char.escape_default().to_string() } else { char.to_string() }
    };
    (sign, format!("  {}", text.trim_end_matches('\n').chars().map(visible).collect::<String>()))
}

/// The lines of a text that differ, with some around them.
fn changed_lines(before: &str, after: &str) -> Vec<Line> {
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let context = |text: &&str| match text.len() > LONG_LINE {
        true => line(' ', &format!("{}…", &text[..text.floor_char_boundary(LONG_LINE / 2)])),
        false => line(' ', text),
    };
    let mut lines = Vec::new();
    for (index, group) in groups(&old, &new, 2).into_iter().enumerate() {
        lines.extend((index > 0).then(|| line(' ', "…")));
        let mut shown = group.whole.before.start;
        for Hunk { before, after } in group.hunks {
            lines.extend(old[shown..before.start].iter().map(context));
            shown = before.end;
            let (old, new) = (&old[before], &new[after]);
            if old.len() == new.len() && old.iter().any(|it| it.len() > LONG_LINE) {
                lines.extend(old.iter().zip(new).flat_map(|(old, new)| changed_words(old, new)));
            } else {
                lines.extend(old.iter().map(|text| line('-', text)).chain(new.iter().map(|text| line('+', text))));
            }
        }
        lines.extend(old[shown..group.whole.before.end].iter().map(context));
    }
    lines
}

/// Each part of a line that differs, with some words around it.
fn changed_words(before: &str, after: &str) -> Vec<Line> {
    let [old, new] =
        [before, after].map(|text| text.split_inclusive(|it: char| !it.is_alphanumeric()).collect::<Vec<_>>());
    let excerpt = |sign: char, words: &[&str], range: std::ops::Range<usize>| {
        let [open, close] = [range.start > 0, range.end < words.len()].map(|is_cut| if is_cut { "…" } else { "" });
        line(sign, &format!("{open}{}{close}", words[range].concat()))
    };
    let parts = groups(&old, &new, WORDS_AROUND).into_iter().map(|group| group.whole);
    parts.flat_map(|Hunk { before, after }| [excerpt('-', &old, before), excerpt('+', &new, after)]).collect()
}
