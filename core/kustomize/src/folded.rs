//! What becomes of a folded string (`>`) in Kustomize, which writes each object as YAML and reads it again.
//!
//! In folded style, a line break between two lines of ordinary text needs an empty line to stand for it. Kustomize's
//! writer decides on that by the string's first line, in place of the line that follows the break.

use pkg_document::{Node, Value};

use crate::context::Context;

/// Changes each folded string below the node as Kustomize does.
pub(crate) fn rewrite(cx: &Context, node: &mut Node) {
    if let Some(text) = changed(cx, node) {
        node.value = Value::Str(text.into());
    } else if !has_change(cx, node) {
        // Reaching for a child would copy what the node shares with others.
    } else if let Some(map) = node.as_map_mut() {
        map.iter_mut().for_each(|(_, child)| rewrite(cx, child));
    } else if let Some(items) = node.as_seq_mut() {
        items.iter_mut().for_each(|child| rewrite(cx, child));
    }
}

fn has_change(cx: &Context, node: &Node) -> bool {
    changed(cx, node).is_some()
        || node.items().iter().any(|child| has_change(cx, child))
        || node.fields().any(|(_, child)| has_change(cx, child))
}

fn changed(cx: &Context, node: &Node) -> Option<String> {
    let text = node.as_str().filter(|text| text.contains('\n') && is_folded(cx, node) && stays_folded(text))?;
    Some(read_again(text)).filter(|again| again != text)
}

/// A block's origin is its first line, so its header ends the text before that.
fn is_folded(cx: &Context, node: &Node) -> bool {
    let Some((source, offset)) = cx.sources.resolve(node.origin) else { return false };
    let before = &source.text()[..offset];
    let trimmed = before.trim_end();
    if !before[trimmed.len()..].contains('\n') {
        return false;
    }
    let words = trimmed.rsplit('\n').next().unwrap_or_default().split_whitespace();
    let header = words.take_while(|word| !word.starts_with('#')).last().and_then(|word| word.strip_prefix('>'));
    header.is_some_and(|indicators| indicators.bytes().all(|byte| matches!(byte, b'-' | b'+' | b'1'..=b'9')))
}

/// Any other text is written in quotes, which keep it as it is.
fn stays_folded(text: &str) -> bool {
    let is_printable = |c: char| matches!(c, '\n' | '\t' | ' '..='~' | '\u{a0}'..='\u{fffd}') && c != '\u{feff}';
    text.chars().all(is_printable) && !text.ends_with(' ') && !text.contains(" \n")
}

fn read_again(text: &str) -> String {
    let is_ordinary = |text: &str| !text.is_empty() && !text.starts_with([' ', '\t']);
    let mut rest = text.trim_start_matches('\n');
    let (adds_empty_lines, mut again) = (is_ordinary(rest), text[..text.len() - rest.len()].to_owned());
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after.trim_start_matches('\n');
        let breaks = 1 + after.len() - rest.len();
        let breaks = match (is_ordinary(line), adds_empty_lines, is_ordinary(rest)) {
            // A single break at the end is written as a header that drops any further one.
            (true, true, false) if rest.is_empty() && breaks == 1 => 1,
            (true, true, false) => breaks + 1,
            (true, false, true) => breaks - 1,
            _ => breaks,
        };
        again += line;
        again += &if breaks == 0 { " ".to_owned() } else { "\n".repeat(breaks) };
    }
    again + rest
}
