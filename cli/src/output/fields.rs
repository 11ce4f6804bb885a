//! The lines that show how one field changes.

use std::time::Duration;

use pkg_core::FieldChange;
use pkg_document::{Node, yaml};
use serde_json::Value;
use similar::{ChangeTag, DiffOp, TextDiff};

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
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(before, after);
    let (old, new): (Vec<&str>, Vec<&str>) =
        (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let mut lines = Vec::new();
    for (index, group) in diff.grouped_ops(2).iter().enumerate() {
        lines.extend((index > 0).then(|| line(' ', "…")));
        for operation in group {
            if let (DiffOp::Replace { .. }, Some(old), Some(new)) =
                (operation, old.get(operation.old_range()), new.get(operation.new_range()))
                && old.len() == new.len()
                && old.iter().any(|it| it.len() > LONG_LINE)
            {
                lines.extend(old.iter().zip(new).flat_map(|(old, new)| changed_words(old, new)));
                continue;
            }
            lines.extend(diff.iter_changes(operation).map(|change| match (change.tag(), change.value()) {
                (ChangeTag::Delete, text) => line('-', text),
                (ChangeTag::Insert, text) => line('+', text),
                (ChangeTag::Equal, text) if text.len() > LONG_LINE => {
                    line(' ', &format!("{}…", &text[..text.floor_char_boundary(LONG_LINE / 2)]))
                }
                (ChangeTag::Equal, text) => line(' ', text),
            }));
        }
    }
    lines
}

/// Each part of a line that differs, with some words around it.
fn changed_words(before: &str, after: &str) -> Vec<Line> {
    let [old, new] =
        [before, after].map(|text| text.split_inclusive(|it: char| !it.is_alphanumeric()).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let excerpt = |sign: char, words: &[&str], range: std::ops::Range<usize>| {
        let [open, close] = [range.start > 0, range.end < words.len()].map(|is_cut| if is_cut { "…" } else { "" });
        line(sign, &format!("{open}{}{close}", words[range].concat()))
    };
    let mut lines = Vec::new();
    for group in diff.grouped_ops(WORDS_AROUND) {
        if let (Some(first), Some(last)) = (group.first(), group.last()) {
            lines.push(excerpt('-', &old, first.old_range().start..last.old_range().end));
            lines.push(excerpt('+', &new, first.new_range().start..last.new_range().end));
        }
    }
    lines
}
