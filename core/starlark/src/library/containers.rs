//! The methods of lists, dicts and sets.

use crate::compare::position;
use crate::operators::set_of;
use crate::{Args, Dict, Kind, List, Result, Thread, Value, fail, index};

pub(super) const LIST_NAMES: &[&str] = &["append", "clear", "extend", "index", "insert", "pop", "remove"];
pub(super) const DICT_NAMES: &[&str] =
    &["clear", "get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"];

pub(super) fn call(thread: &Thread, receiver: &Value, name: &str, args: &Args) -> Result<Value> {
    if let "append" | "extend" | "insert" | "setdefault" | "update" = name {
        thread.will_fill(receiver);
    }
    match &receiver.kind {
        Kind::List(list) => list_method(thread, receiver, list, name, args),
        Kind::Dict(dict) => dict_method(thread, dict, name, args),
        _ => set_of(thread, [receiver.elements(thread)?, args.exactly::<1>()?[0].elements(thread)?].concat()),
    }
}

fn list_method(thread: &Thread, receiver: &Value, list: &List, name: &str, args: &Args) -> Result<Value> {
    let length = list.items().len();
    let remove = |index: usize| thread.spend((length - index) / 64).and_then(|()| Ok(list.change()?.remove(index)));
    match name {
        "append" => list.extend(thread, args.exactly::<1>()?.to_vec())?,
        "extend" => list.extend(thread, args.exactly::<1>()?[0].elements(thread)?)?,
        "clear" => args.exactly::<0>().and_then(|_| list.change())?.clear(),
        "insert" => {
            let [at, item] = args.exactly()?;
            let at = index::span(Some(at), None, length)?.start;
            thread.spend((length - at) / 64)?;
            list.extend(thread, vec![item.clone()])?;
            list.change()?[at..].rotate_right(1);
        }
        "index" => {
            let ([item], [start, end]) = args.optional()?;
            let span = index::span(start, end, length)?;
            let found = position(thread, &list.items()[span.clone()], item)?;
            return found.map_or_else(|| fail("value not in list"), |found| Ok((span.start + found).into()));
        }
        "pop" => {
            let ([], [at]) = args.optional()?;
            return remove(index::position(receiver, at.unwrap_or(&Value::from(-1i64)))?);
        }
        _ => {
            let found = position(thread, &list.items(), &args.exactly::<1>()?[0])?;
            found.map_or_else(|| fail("element not found"), remove)?;
        }
    }
    Ok(Value::NONE)
}

fn dict_method(thread: &Thread, dict: &Dict, name: &str, args: &Args) -> Result<Value> {
    if let "get" | "pop" | "setdefault" = name {
        let ([key], [default]) = args.optional()?;
        let found = if name == "pop" { dict.remove(thread, key)? } else { dict.get(thread, key)? };
        return match (found, name) {
            (Some(value), _) => Ok(value),
            (None, "pop") if default.is_none() => fail("missing key"),
            (None, _) => {
                let default = default.cloned().unwrap_or_default();
                if name == "setdefault" {
                    dict.grow(thread, key.clone(), default.clone())?;
                }
                Ok(default)
            }
        };
    }
    if name == "update" {
        return update(thread, dict, args).map(|()| Value::NONE);
    }
    args.exactly::<0>()?;
    let pair = |(key, value)| thread.account(Value::tuple(vec![key, value]));
    match name {
        "clear" => dict.clear().map(|()| Value::NONE),
        "keys" => Ok(dict.keys().into()),
        "values" => Ok(dict.entries().into_iter().map(|entry| entry.1).collect::<Vec<_>>().into()),
        "items" => Ok(dict.entries().into_iter().map(pair).collect::<Result<Vec<_>>>()?.into()),
        _ => {
            let Some(key) = dict.first_key() else { return fail("empty dict") };
            let value = dict.remove(thread, &key)?.unwrap_or_default();
            pair((key, value))
        }
    }
}

/// Adds a mapping or a sequence of pairs, and then the keyword arguments.
pub(super) fn update(thread: &Thread, dict: &Dict, args: &Args) -> Result<()> {
    let entries = match &args.positional[..] {
        [] => Vec::new(),
        [source] => source.entries(thread)?.map_or_else(|| pairs(thread, source), Ok)?,
        more => return fail(format!("got {} arguments, want at most 1", more.len())),
    };
    thread.spend(entries.len() / 4)?;
    let named = args.named.iter().map(|(name, value)| (name.clone().into(), value.clone()));
    entries.into_iter().chain(named).try_for_each(|(key, value)| dict.grow(thread, key, value))
}

fn pairs(thread: &Thread, source: &Value) -> Result<Vec<(Value, Value)>> {
    let pair = |item: Value| match <[Value; 2]>::try_from(item.elements(thread)?) {
        Ok([key, value]) => Ok((key, value)),
        Err(items) => fail(format!("expected pairs, but an item has length {}", items.len())),
    };
    source.elements(thread)?.into_iter().map(pair).collect()
}
