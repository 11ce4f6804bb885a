//! Finds numbers that do not print as they were written, such as the tag `1.20`.

use pkg_document::yaml::{Dialect, scalar};
use pkg_document::{Diagnostic, Node, Sources, Value};

use super::tree::child_path;

/// How an unquoted number or boolean was written.
pub(crate) fn spelling(sources: &Sources, node: &Node) -> Option<String> {
    if !matches!(node.value, Value::Bool(_) | Value::Int(_) | Value::BigInt(_) | Value::Float(_)) {
        return None;
    }
    let (source, offset) = sources.resolve(node.origin)?;
    let is_part = |character: char| character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '+' | '-');
    let word = source.text()[offset..].split(|character: char| !is_part(character)).next()?;
    (scalar::resolve(word, Dialect::Kubernetes) == node.value).then(|| word.to_owned())
}

/// Whether a node comes from a Secret or a flag, whose content no message may show.
pub(super) fn is_secret(sources: &Sources, node: &Node) -> bool {
    sources.resolve(node.origin).is_none_or(|(source, _)| !source.is_quotable())
}

pub(super) fn warn(sources: &Sources, path: &str, node: &Node, warnings: &mut Vec<Diagnostic>) {
    for (key, child) in node.fields() {
        warn(sources, &child_path(path, key), child, warnings);
    }
    for (index, item) in node.items().iter().enumerate() {
        warn(sources, &format!("{path}[{index}]"), item, warnings);
    }
    let printed = match &node.value {
        Value::Int(number) => number.to_string(),
        Value::BigInt(digits) => digits.to_string(),
        Value::Float(number) if number.is_finite() => number.to_string(),
        _ => return,
    };
    let Some(written) = spelling(sources, node).filter(|written| *written != printed) else { return };
    let warning = if is_secret(sources, node) {
        Diagnostic::warning(format!("`{path}` is read as a number, which does not print as it was written"))
            .hint("quote it to keep it as text")
    } else {
        Diagnostic::warning(format!("`{path}` is written {written}, which is read as the number {printed}"))
            .hint(format!("quote it to keep it as text: \"{written}\"; if you mean the number, write {printed}"))
    };
    warnings.push(warning.at(node.origin).without_excerpt());
}
