//! Indexing and slicing. Strings are indexed by byte.

use std::rc::Rc;

use pkg_document::Diagnostic;

use crate::collections::Range;
use crate::operators::like;
use crate::{Kind, Result, Thread, Value, fail};

pub(crate) fn get(thread: &Thread, collection: &Value, key: &Value) -> Result<Value> {
    let found = match &collection.kind {
        Kind::Dict(dict) => dict.get(thread, key)?,
        Kind::Object(object) => object.get(thread, key)?,
        Kind::List(list) | Kind::Tuple(list) => Some(list.items()[position(collection, key)?].clone()),
        Kind::Range(range) => Some(range.nth(position(collection, key)?).into()),
        Kind::Str(_) | Kind::Bytes(_) => {
            let byte = collection.as_bytes()?[position(collection, key)?];
            Some(Value::from_bytes(vec![byte]).with_origin(collection.origin))
        }
        _ => return fail(format!("unhandled index operation {}[{}]", collection.type_name(), key.type_name())),
    };
    found.ok_or_else(|| missing_key(thread, collection, key))
}

fn missing_key(thread: &Thread, mapping: &Value, key: &Value) -> Diagnostic {
    let error = Diagnostic::error(format!("key {} not in {}", key.shown(thread), mapping.type_name()));
    let entries = mapping.entries(thread).ok().flatten().unwrap_or_default();
    match key.as_str() {
        Ok(name) => error.suggest(name, entries.iter().filter_map(|entry| entry.0.as_str().ok())),
        Err(_) => error,
    }
}

pub(crate) fn set(thread: &Thread, collection: &Value, key: Value, value: Value) -> Result<()> {
    thread.will_fill(collection);
    match &collection.kind {
        Kind::Dict(dict) => dict.grow(thread, key, value),
        Kind::List(list) => {
            let index = position(collection, &key)?;
            list.change()?[index] = value;
            Ok(())
        }
        _ => fail(format!("{} value does not support item assignment", collection.type_name())),
    }
}

/// An index into a sequence, counted from the end if it is negative.
pub(crate) fn position(sequence: &Value, index: &Value) -> Result<usize> {
    let (index, length) = (index.as_int()?, sequence.size().unwrap_or_default() as i64);
    let position = if index < 0 { index + length } else { index };
    if !(0..length).contains(&position) {
        return fail(format!("index {index} out of range: the {} has length {length}", sequence.type_name()));
    }
    Ok(position as usize)
}

/// One end of a slice, kept between `lowest` and `lowest + length`.
fn bound(index: Option<&Value>, length: usize, lowest: i64) -> Result<Option<i64>> {
    let Some(index) = index.filter(|index| !index.is_none()) else { return Ok(None) };
    let (index, length) = (index.as_int()?, length as i64);
    Ok(Some((if index < 0 { index + length } else { index }).clamp(lowest, lowest + length)))
}

/// The part of a sequence that a method's optional `start` and `end` arguments select.
pub(crate) fn span(start: Option<&Value>, end: Option<&Value>, length: usize) -> Result<std::ops::Range<usize>> {
    let start = bound(start, length, 0)?.unwrap_or(0) as usize;
    Ok(start..bound(end, length, 0)?.map_or(length, |end| end as usize).max(start))
}

pub(crate) fn slice(sequence: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value> {
    let length = sequence.size().unwrap_or_default();
    let step = if step.is_none() { 1 } else { step.as_int()? };
    let (first, last, lowest) = match step {
        0 => return fail("zero is not a valid slice step"),
        1.. => (0, length as i64, 0),
        _ => (length as i64 - 1, -1, -1),
    };
    let start = bound(Some(start), length, lowest)?.unwrap_or(first);
    let picks = Range { start, stop: bound(Some(stop), length, lowest)?.unwrap_or(last), step };
    let positions = (0..picks.size()).map(|index| picks.nth(index) as usize);
    let sliced = match &sequence.kind {
        Kind::Str(_) | Kind::Bytes(_) => {
            let bytes = sequence.as_bytes()?;
            Value::from_bytes(positions.map(|position| bytes[position]).collect())
        }
        Kind::List(list) | Kind::Tuple(list) => like(sequence, positions.map(|at| list.items()[at].clone()).collect()),
        Kind::Range(range) => {
            let (start, stop) = (range.nth(picks.start as usize), range.nth(picks.stop as usize));
            Kind::Range(Rc::new(Range { start, stop, step: range.step.saturating_mul(step) })).into()
        }
        _ => return fail(format!("invalid slice operand {}", sequence.type_name())),
    };
    Ok(sliced.with_origin(sequence.origin))
}
