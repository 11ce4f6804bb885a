//! Sprig's lists, which never change, and maps, which change in place.

use std::rc::Rc;

use foldhash::HashSet;

use super::numbers::to_integer;
use super::{ANY, Function, ok, passes, walks};
use crate::engine::STEPS_TO_MAKE;
use crate::value::NIL_LIST;
use crate::{Data, Dict, Engine, Result, Value, check_items, check_nesting, fail};

pub(super) const FUNCTIONS: &[Function] = &[
    passes("list", 0, ANY, |_, a| ok(a.to_vec())),
    passes("append", 2, 2, |_, a| ok([&a[0].as_list()?.items[..], &a[1..]].concat())),
    passes("prepend", 2, 2, |_, a| ok([&a[1..], &a[0].as_list()?.items[..]].concat())),
    passes("first", 1, 1, |_, a| ok(a[0].as_list()?.items.first().cloned().unwrap_or_default())),
    passes("last", 1, 1, |_, a| ok(a[0].as_list()?.items.last().cloned().unwrap_or_default())),
    passes("rest", 1, 1, |_, a| ok(a[0].as_list()?.items.split_first().map_or_else(nil_list, |x| x.1.to_vec().into()))),
    passes("initial", 1, 1, |_, a| {
        ok(a[0].as_list()?.items.split_last().map_or_else(nil_list, |x| x.1.to_vec().into()))
    }),
    passes("reverse", 1, 1, |_, a| ok(a[0].as_list()?.items.iter().rev().cloned().collect::<Vec<_>>())),
    passes("compact", 1, 1, |_, a| filter(&a[0], Value::is_true)),
    walks("without", 1, ANY, |_, a| filter(&a[0], |item| !a[1..].iter().any(|other| item.deep_equal(other)))),
    walks("uniq", 1, 1, unique),
    walks("has", 2, 2, |_, a| ok(!a[1].is_nil() && a[1].as_list()?.items.iter().any(|item| item.deep_equal(&a[0])))),
    passes("slice", 1, ANY, slice),
    passes("concat", 0, ANY, |_, a| {
        let mut items = Vec::new();
        for list in a {
            items.extend_from_slice(&list.as_list()?.items);
            check_items(items.len())?;
        }
        ok(if items.is_empty() { nil_list() } else { items.into() })
    }),
    passes("chunk", 2, 2, |_, a| {
        let Ok(size @ 1..) = usize::try_from(a[0].as_int()?) else { return fail("the size must be positive") };
        let chunks = a[1].as_list()?.items.chunks(size).map(|chunk| chunk.to_vec().into()).collect();
        ok(Value::list("[][]interface {}", chunks))
    }),
    passes("dict", 0, ANY, |e, a| {
        let map = Value::empty_map();
        let entries = map.dict()?;
        for pair in a.chunks(2) {
            if pair[0].kind() != "string" {
                e.weigh(&pair[0])?;
            }
            entries.insert(pair[0].to_text().key(), pair.get(1).cloned().unwrap_or_else(|| "".into()));
        }
        Ok(map)
    }),
    passes("get", 2, 2, |_, a| ok(a[0].dict()?.get(a[1].str()?).unwrap_or_else(|| "".into()))),
    passes("set", 3, 3, |e, a| {
        if a[0].is_nil() {
            return fail("assignment to entry in nil map");
        }
        e.changed.insert(&a[0].dict()?, a[1].text()?.key(), a[2].clone());
        e.take_steps(2 * STEPS_TO_MAKE)?;
        e.spend(64).map(|()| a[0].clone())
    }),
    passes("unset", 2, 2, |_, a| {
        let map = a[0].dict()?;
        map.entries.borrow_mut().remove(a[1].str()?);
        ok(a[0].with(Data::Map(map)))
    }),
    passes("hasKey", 2, 2, |_, a| ok(a[0].dict()?.get(a[1].str()?).is_some())),
    passes("pluck", 1, ANY, |_, a| {
        let key = a[0].str()?;
        ok(dicts(&a[1..])?.iter().filter_map(|map| map.get(key)).collect::<Vec<_>>())
    }),
    passes("keys", 0, ANY, |_, a| {
        ok(Value::strings(dicts(a)?.iter().flat_map(|map| map.pairs()).map(|(k, v)| v.with(k))))
    }),
    passes("values", 1, 1, |_, a| ok(a[0].dict()?.pairs().into_iter().map(|pair| pair.1).collect::<Vec<_>>())),
    passes("pick", 1, ANY, |_, a| select(a, true)),
    passes("omit", 1, ANY, |_, a| select(a, false)),
    passes("dig", 3, ANY, dig),
    passes("merge", 1, ANY, |e, a| merge_all(e, a, false)),
    passes("mergeOverwrite", 1, ANY, |e, a| merge_all(e, a, true)),
    passes("deepCopy", 1, 1, |e, a| if a[0].is_nil() { fail("cannot copy nil") } else { deep_copy(e, &a[0], 0) }),
];

fn nil_list() -> Value {
    Value::list(NIL_LIST, Vec::new())
}

fn dicts(values: &[Value]) -> Result<Vec<Rc<Dict>>> {
    values.iter().map(Value::dict).collect()
}

fn filter(list: &Value, mut keep: impl FnMut(&Value) -> bool) -> Result<Value> {
    ok(list.as_list()?.items.iter().filter(|item| keep(item)).cloned().collect::<Vec<_>>())
}

fn unique(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (mut texts, mut kept) = (HashSet::default(), Vec::<Value>::new());
    for item in &a[0].as_list()?.items {
        let new = match &item.data {
            Data::Str(text) => texts.insert(text.key()),
            _ => engine.take_steps(kept.len() / 32).map(|()| !kept.iter().any(|other| other.deep_equal(item)))?,
        };
        kept.extend(new.then(|| item.clone()));
    }
    ok(kept)
}

fn slice(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let list = a[0].as_list()?;
    if list.items.is_empty() {
        return Ok(Value::default());
    }
    let bound = |index: usize, absent: usize| a.get(index).map_or(absent, |value| to_integer(value) as usize);
    match list.items.get(bound(1, 0)..bound(2, list.items.len())) {
        Some(items) => Ok(Value::list(list.type_name, items.to_vec())),
        None => fail("slice index out of bounds"),
    }
}

fn select(a: &[Value], wanted: bool) -> Result<Value> {
    let keys = a[1..].iter().map(Value::str).collect::<Result<Vec<_>>>()?;
    let pairs = a[0].dict()?.pairs().into_iter().filter(|pair| keys.contains(&pair.0.as_str()) == wanted);
    Ok(a[0].with(Value::map(pairs)))
}

fn dig(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (keys, mut value) = (&a[..a.len() - 2], a[a.len() - 1].clone());
    for key in keys {
        match value.stored().dict()?.get(key.str()?) {
            Some(found) => value = found,
            None => return Ok(a[a.len() - 2].clone()),
        }
    }
    Ok(value)
}

fn merge_all(engine: &mut Engine<'_>, a: &[Value], overwrite: bool) -> Result<Value> {
    let target = a[0].dict()?;
    for source in dicts(&a[1..])? {
        merge(engine, &target, &source, overwrite, 0)?;
    }
    Ok(a[0].with(Data::Map(target)))
}

/// Without `overwrite`, only absent and empty entries are filled in. Maps that are taken over stay shared.
fn merge(engine: &mut Engine<'_>, target: &Rc<Dict>, source: &Rc<Dict>, overwrite: bool, depth: usize) -> Result<()> {
    if Rc::ptr_eq(target, source) {
        return Ok(());
    }
    check_nesting(depth)?;
    for (key, new) in source.pairs() {
        engine.spend(64)?;
        let old = target.get(&key).unwrap_or_default();
        if let (Data::Map(inner), Data::Map(more)) = (&old.data, &new.data) {
            merge(engine, inner, more, overwrite, depth + 1)?;
            if old.is_true() {
                continue;
            }
        }
        if overwrite || !old.is_true() && !new.is_nil() {
            engine.changed.insert(target, key, new);
        }
    }
    Ok(())
}

fn deep_copy(engine: &mut Engine<'_>, value: &Value, depth: usize) -> Result<Value> {
    check_nesting(depth)?;
    engine.spend(if matches!(value.data, Data::Map(_)) { 512 } else { 48 })?;
    let mut copy = |item: &Value| deep_copy(engine, item, depth + 1);
    Ok(match &value.data {
        Data::List(list) => {
            value.with(Value::list(list.type_name, list.items.iter().map(copy).collect::<Result<_>>()?))
        }
        Data::Map(map) => {
            let mut entries = map.entries.borrow().clone();
            for item in entries.values_mut().filter(|item| matches!(item.data, Data::Map(_) | Data::List(_))) {
                *item = copy(item)?;
            }
            value.with(Data::Map(Rc::new(Dict {
                entries: crate::value::Entries::Own(entries.into()),
                shape: map.shape,
            })))
        }
        _ => value.clone(),
    })
}
