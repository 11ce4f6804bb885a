//! The names that every file starts with.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{attribute, attribute_names, containers, find_attribute};
use crate::collections::Range;
use crate::operators::set_of;
use crate::{Args, Dict, Kind, Result, Thread, Value, fail};

type Function = fn(&Thread, &Args) -> Result<Value>;

const FUNCTIONS: &[(&str, Function)] = &[
    ("all", |thread, args| Ok(args.exactly::<1>()?[0].elements(thread)?.iter().all(Value::is_true).into())),
    ("any", |thread, args| Ok(args.exactly::<1>()?[0].elements(thread)?.iter().any(Value::is_true).into())),
    ("bool", |_, args| {
        let ([], [value]) = args.optional()?;
        Ok(value.map_or(false.into(), |value| Value::from(value.is_true()).with_origin(value.origin)))
    }),
    ("chr", |_, args| Ok(character(&args.exactly::<1>()?[0])?.to_string().into())),
    ("dict", |thread, args| {
        let dict = Dict::default();
        containers::update(thread, &dict, args)?;
        Ok(dict.into())
    }),
    ("dir", |_, args| {
        let mut names = attribute_names(&args.exactly::<1>()?[0]);
        names.sort();
        Ok(names.into_iter().map(Value::from).collect::<Vec<_>>().into())
    }),
    ("enumerate", enumerate),
    ("fail", |thread, args| fail(joined(thread, args)?)),
    ("float", float),
    ("getattr", |thread, args| match args.optional()? {
        ([value, name], [Some(default)]) => {
            Ok(find_attribute(value, name.as_str()?).unwrap_or_else(|| default.clone()))
        }
        ([value, name], [None]) => attribute(thread, value, name.as_str()?),
    }),
    ("hasattr", |_, args| {
        let [value, name] = args.exactly()?;
        Ok(find_attribute(value, name.as_str()?).is_some().into())
    }),
    ("hash", |_, args| {
        let characters = args.exactly::<1>()?[0].as_str()?.encode_utf16();
        Ok(i64::from(characters.fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))).into())
    }),
    ("int", int),
    ("len", |_, args| {
        let [value] = args.exactly()?;
        value.size().map_or_else(|| fail(format!("value of type {} has no len", value.type_name())), |n| Ok(n.into()))
    }),
    ("list", |thread, args| Ok(optional_elements(thread, args)?.into())),
    ("max", |thread, args| extreme(thread, args, Ordering::Greater)),
    ("min", |thread, args| extreme(thread, args, Ordering::Less)),
    ("ord", |_, args| Ok((only_character(&args.exactly::<1>()?[0])? as i64).into())),
    ("print", |thread, args| thread.print(joined(thread, args)?).map(|()| Value::NONE)),
    ("range", range),
    ("repr", |thread, args| Ok(args.exactly::<1>()?[0].repr(thread)?.into())),
    ("reversed", |thread, args| {
        Ok(args.exactly::<1>()?[0].elements(thread)?.into_iter().rev().collect::<Vec<_>>().into())
    }),
    ("set", |thread, args| set_of(thread, optional_elements(thread, args)?)),
    ("sorted", sorted),
    ("str", |thread, args| match args.exactly()? {
        [text @ Value { kind: Kind::Str(_) | Kind::Bytes(_), .. }] => Ok(text.clone()),
        [other] => Ok(other.repr(thread)?.into()),
    }),
    ("tuple", |thread, args| Ok(Value::tuple(optional_elements(thread, args)?))),
    ("type", |_, args| Ok(args.exactly::<1>()?[0].type_name().into())),
    ("zip", zip),
];

/// The built-in functions and constants, which a program can use without loading them.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.iter().map(|function| function.0).chain(["None", "True", "False"])
}

pub(crate) fn find(name: &str) -> Option<Value> {
    match name {
        "None" => Some(Value::NONE),
        "True" => Some(true.into()),
        "False" => Some(false.into()),
        _ => FUNCTIONS.iter().find(|function| function.0 == name).map(|&(name, run)| Value::builtin(name, run)),
    }
}

pub(super) fn character(code: &Value) -> Result<char> {
    match u32::try_from(code.as_int()?) {
        Ok(code @ ..=0x10_ffff) => Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)),
        _ => fail("the Unicode code point is out of range"),
    }
}

pub(super) fn only_character(text: &Value) -> Result<char> {
    text.as_str()?.parse().or_else(|_| fail("expected a string of one character"))
}

fn optional_elements(thread: &Thread, args: &Args) -> Result<Vec<Value>> {
    let ([], [items]) = args.optional()?;
    items.map_or(Ok(Vec::new()), |items| items.elements(thread))
}

fn joined(thread: &Thread, args: &Args) -> Result<String> {
    let [separator] = args.keywords(["sep"])?;
    let separator = separator.map_or(Ok(" "), Value::as_str)?;
    let mut out = String::new();
    for (index, value) in args.positional.iter().enumerate() {
        out.push_str(if index > 0 { separator } else { "" });
        value.write_str(thread, &mut out)?;
    }
    Ok(out)
}

fn enumerate(thread: &Thread, args: &Args) -> Result<Value> {
    let ([items], [start]) = args.optional()?;
    let start = start.map_or(Ok(0), Value::as_int)?;
    let pair = |(item, index): (Value, i64)| thread.account(Value::tuple(vec![start.wrapping_add(index).into(), item]));
    Ok(items.elements(thread)?.into_iter().zip(0..).map(pair).collect::<Result<Vec<_>>>()?.into())
}

fn zip(thread: &Thread, args: &Args) -> Result<Value> {
    args.keywords([])?;
    let cells = args.positional.iter().filter_map(Value::size).fold(0, usize::saturating_add);
    thread.check_items(cells)?;
    let columns = args.positional.iter().map(|column| column.elements(thread)).collect::<Result<Vec<_>>>()?;
    let row = |index: usize| thread.account(Value::tuple(columns.iter().map(|column| column[index].clone()).collect()));
    Ok((0..columns.iter().map(Vec::len).min().unwrap_or(0)).map(row).collect::<Result<Vec<_>>>()?.into())
}

fn float(thread: &Thread, args: &Args) -> Result<Value> {
    let ([], [Some(value)]) = args.optional()? else { return Ok(0.0.into()) };
    match &value.kind {
        Kind::Bool(value) => Ok(f64::from(*value).into()),
        Kind::Str(text) => match text.parse::<f64>() {
            Ok(number) => Ok(number.into()),
            Err(_) => fail(format!("invalid float literal: {}", value.shown(thread))),
        },
        _ => Ok(value.as_float()?.into()),
    }
}

fn int(thread: &Thread, args: &Args) -> Result<Value> {
    let [Some(value), base] = args.either(["x", "base"])? else { return fail("missing argument for x") };
    match (&value.kind, base) {
        (Kind::Str(text), _) => {
            let base = base.map_or(Ok(10), Value::as_int)?;
            if base != 0 && !(2..=36).contains(&base) {
                return fail("base must be from 2 to 36, or 0");
            }
            let invalid = || fail(format!("invalid literal with base {base}: {}", value.shown(thread)));
            parse_int(text, base as u32).map_or_else(invalid, Ok)
        }
        (_, Some(_)) => fail("cannot convert a non-string with an explicit base"),
        (Kind::Bool(value), _) => Ok(i64::from(*value).into()),
        _ => value.truncated(),
    }
}

/// Base 0 takes the base from the text's prefix.
fn parse_int(text: &str, base: u32) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => 16,
        [b'0', b'o' | b'O', _, ..] => 8,
        [b'0', b'b' | b'B', _, ..] => 2,
        _ => 0,
    };
    let (digits, base) = match base {
        _ if prefixed != 0 && (base == 0 || base == prefixed) => (&unsigned[2..], prefixed),
        0 if unsigned.starts_with('0') && unsigned.contains(|c| c != '0') => return None,
        0 => (unsigned, 10),
        _ => (unsigned, base),
    };
    let magnitude = Value::parse_integer(digits, base).filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.into())
}

fn range(_: &Thread, args: &Args) -> Result<Value> {
    let (start, stop, step) = match args.optional()? {
        ([stop], [None, _]) => (0, stop.as_int()?, 1),
        ([start], [Some(stop), step]) => (start.as_int()?, stop.as_int()?, step.map_or(Ok(1), Value::as_int)?),
    };
    if step == 0 {
        return fail("step argument must not be zero");
    }
    Ok(Kind::Range(Rc::new(Range { start, stop, step })).into())
}

/// Each item after the key that it is ordered by.
fn keyed(thread: &Thread, items: Vec<Value>, key: Option<&Value>) -> Result<Vec<(Value, Value)>> {
    let key_of = |item: &Value| key.map_or_else(|| Ok(item.clone()), |key| key.call(thread, vec![item.clone()]));
    items.into_iter().map(|item| Ok((key_of(&item)?, item))).collect()
}

fn extreme(thread: &Thread, args: &Args, wanted: Ordering) -> Result<Value> {
    let [key] = args.keywords(["key"])?;
    let items = if let [items] = &args.positional[..] { items.elements(thread)? } else { args.positional.clone() };
    let mut items = keyed(thread, items, key)?.into_iter();
    let Some(mut best) = items.next() else { return fail("argument is an empty sequence") };
    for item in items {
        if item.0.compare(thread, &best.0, "<")? == Some(wanted) {
            best = item;
        }
    }
    Ok(best.1)
}

fn sorted(thread: &Thread, args: &Args) -> Result<Value> {
    let [Some(items), key, reverse] = args.either(["iterable", "key", "reverse"])? else {
        return fail("missing argument for iterable");
    };
    let first = if reverse.map_or(Ok(false), Value::as_bool)? { Ordering::Greater } else { Ordering::Less };
    let items = merge_sort(thread, keyed(thread, items.elements(thread)?, key)?, first)?;
    Ok(items.into_iter().map(|item| item.1).collect::<Vec<_>>().into())
}

/// A stable sort whose comparison may fail or be inconsistent (NaN), which the standard sort does not allow.
fn merge_sort(thread: &Thread, mut items: Vec<(Value, Value)>, first: Ordering) -> Result<Vec<(Value, Value)>> {
    if items.len() < 2 {
        return Ok(items);
    }
    thread.spend(items.len() / 4)?;
    let mut merged = Vec::with_capacity(items.len());
    let mut right = merge_sort(thread, items.split_off(items.len() / 2), first)?.into_iter().peekable();
    for item in merge_sort(thread, items, first)? {
        while let Some(next) = right.peek()
            && next.0.compare(thread, &item.0, "<")? == Some(first)
        {
            merged.extend(right.next());
        }
        merged.push(item);
    }
    merged.extend(right);
    Ok(merged)
}
