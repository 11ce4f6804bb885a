//! Hands the mark of secrecy from the operands of a builtin or an operator on to its result.

use pkg_document::SHORTEST_SECRET;

use crate::{Dict, Kind, Result, Thread, Value};

/// These hand on one of their arguments or tell its shape, and so make nothing of what a list or dict holds.
const SELECTING: [&str; 9] = ["dir", "get", "getattr", "hasattr", "len", "pop", "setdefault", "type", "assert.try_to"];

/// Adds the text of each secret scalar in the value.
fn secret_parts(thread: &Thread, value: &Value, depth: usize, parts: &mut Vec<String>) -> Result<()> {
    if value.origin.is_secret() {
        let mut text = String::new();
        value.write_str(thread, &mut text).unwrap_or_default();
        parts.push(text);
        return Ok(());
    }
    let inner = match (&value.kind, value.entries(thread).ok().flatten()) {
        (_, Some(entries)) => entries.into_iter().flat_map(|(key, value)| [key, value]).collect(),
        (Kind::List(_) | Kind::Tuple(_) | Kind::Set(_) | Kind::Object(_), None) => {
            value.elements(thread).unwrap_or_default()
        }
        _ => return Ok(()),
    };
    thread.visit(depth)?;
    inner.iter().try_for_each(|item| secret_parts(thread, item, depth + 1, parts))
}

fn parts_of(thread: &Thread, operands: &[&Value]) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    operands.iter().try_for_each(|operand| secret_parts(thread, operand, 0, &mut parts))?;
    Ok(parts)
}

/// The result of the builtin or operator `name`, marked if it was made of a secret. `is_new` tells that it is none of
/// the operands, and nothing that they hold.
pub(crate) fn carry(thread: &Thread, name: &str, operands: &[&Value], result: Value, is_new: bool) -> Result<Value> {
    if !thread.sources().secrets().exist() || !is_new || SELECTING.contains(&name) {
        return Ok(result);
    }
    match &result.kind {
        Kind::None | Kind::Bool(_) | Kind::Function(_) => Ok(result),
        Kind::Str(_) | Kind::Bytes(_) | Kind::Int(_) | Kind::BigInt(_) | Kind::Float(_) => {
            let parts = parts_of(thread, operands)?;
            let is_found =
                |part: &String| part.len() >= SHORTEST_SECRET && result.as_str().is_ok_and(|it| it.contains(part));
            Ok(match parts.iter().all(is_found) {
                _ if parts.is_empty() => result,
                // A search finds the secrets that it contains, so the rest of it can be shown in a message.
                true => Value { origin: result.origin.secret(), ..result },
                false => marked(thread, result),
            })
        }
        // A collection that holds the secret itself was put together from its operands, and not taken out of one.
        _ if operands.iter().any(|it| it.origin.is_secret()) && parts_of(thread, &[&result])?.is_empty() => {
            Ok(marked(thread, result))
        }
        _ => Ok(result),
    }
}

/// A new value with each scalar in it marked and noted.
fn marked(thread: &Thread, value: Value) -> Value {
    let items = |list: &crate::List| list.items().iter().map(|item| marked(thread, item.clone())).collect::<Vec<_>>();
    match &value.kind {
        Kind::List(list) => items(list).into(),
        Kind::Tuple(list) => Value::tuple(items(list)),
        Kind::Dict(dict) => {
            dict.entries().into_iter().map(|(key, item)| (key, marked(thread, item))).collect::<Dict>().into()
        }
        _ => {
            thread.sources().secrets().note(value.as_str().unwrap_or_default());
            Value { origin: value.origin.secret(), ..value }
        }
    }
}

/// Has the secrets among the operands hidden in the message that is about to be made of them.
pub(crate) fn before_quoting(thread: &Thread, operands: &[&Value]) {
    let secrets = thread.sources().secrets();
    if secrets.exist() {
        let parts = parts_of(thread, operands).unwrap_or_default();
        parts.iter().filter(|part| !secrets.are_in(part)).for_each(|part| secrets.note_quoted(part));
    }
}
