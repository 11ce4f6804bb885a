//! The methods of strings.

use super::format::format;
use crate::{Args, Kind, Result, Thread, Value, fail, index};

#[rustfmt::skip]
pub(super) const NAMES: &[&str] = &[
    "capitalize", "codepoint_ords", "codepoints", "count", "elem_ords", "elems", "endswith", "find", "format", "index",
    "isalnum", "isalpha", "isdigit", "islower", "isspace", "istitle", "isupper", "join", "lower", "lstrip", "partition",
    "replace", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "split", "splitlines", "startswith", "strip",
    "title", "upper",
];

pub(super) fn call(thread: &Thread, receiver: &Value, name: &str, args: &Args) -> Result<Value> {
    if let "elems" | "elem_ords" = name {
        args.exactly::<0>()?;
        let element = |&byte: &u8| if name == "elems" { Value::from_bytes(vec![byte]) } else { i64::from(byte).into() };
        return Ok(parts(thread, receiver, receiver.as_bytes()?.iter().map(element))?.into());
    }
    let text = receiver.as_str()?;
    match name {
        "format" => Ok(format(thread, text, args)?.into()),
        "join" => join(thread, text, args),
        "replace" => replace(thread, text, args),
        "count" | "find" | "index" | "rfind" | "rindex" | "startswith" | "endswith" => search(text, name, args),
        "strip" | "lstrip" | "rstrip" => strip(text, name, args),
        "split" | "rsplit" => Ok(parts(thread, receiver, split(thread, text, name == "rsplit", args)?)?.into()),
        "partition" | "rpartition" => Ok(Value::tuple(parts(thread, receiver, partition(text, name, args)?)?)),
        "splitlines" => {
            let ([], [keep_ends]) = args.optional()?;
            let ends: &[char] = if keep_ends.map_or(Ok(false), Value::as_bool)? { &[] } else { &['\n'] };
            Ok(parts(thread, receiver, text.split_inclusive('\n').map(|line| line.trim_end_matches(ends)))?.into())
        }
        _ => args.exactly::<0>().and_then(|_| without_arguments(thread, receiver, text, name)),
    }
}

/// Pieces of `whole`, which share its origin.
fn parts(thread: &Thread, whole: &Value, pieces: impl IntoIterator<Item = impl Into<Value>>) -> Result<Vec<Value>> {
    let part = |(index, piece): (usize, Value)| {
        thread.check_items(index)?;
        thread.account(piece.with_origin(whole.origin))
    };
    pieces.into_iter().map(Into::into).enumerate().map(part).collect()
}

fn without_arguments(thread: &Thread, receiver: &Value, text: &str, name: &str) -> Result<Value> {
    thread.spend(text.len() / 8)?;
    let all = |test: fn(char) -> bool| (!text.is_empty() && text.chars().all(test)).into();
    let cased = |same: String| (text.chars().any(is_cased) && same == text).into();
    Ok(match name {
        "codepoints" => parts(thread, receiver, text.chars().map(String::from))?.into(),
        "codepoint_ords" => parts(thread, receiver, text.chars().map(|c| c as i64))?.into(),
        "isalnum" => all(char::is_alphanumeric),
        "isalpha" => all(char::is_alphabetic),
        "isdigit" => all(char::is_numeric),
        "isspace" => all(char::is_whitespace),
        "islower" => cased(recase(text, |_| false)),
        "isupper" => cased(recase(text, |_| true)),
        "istitle" => cased(title(text)),
        "lower" => recase(text, |_| false).into(),
        "upper" => recase(text, |_| true).into(),
        "title" => title(text).into(),
        _ => recase(text, |previous| previous.is_none()).into(),
    })
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

fn title(text: &str) -> String {
    recase(text, |previous| !previous.is_some_and(is_cased))
}

/// Sets each letter's case from the character before it. As in Go, a letter never becomes two.
fn recase(text: &str, is_upper_after: impl Fn(Option<char>) -> bool) -> String {
    fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if mapped.len() == 1 { mapped.next() } else { None }
    }
    let mut previous = None;
    let convert = |c: char| {
        if is_upper_after(previous.replace(c)) { single(c.to_uppercase()) } else { single(c.to_lowercase()) }
            .unwrap_or(c)
    };
    text.chars().map(convert).collect()
}

fn join(thread: &Thread, separator: &str, args: &Args) -> Result<Value> {
    let mut out = Vec::new();
    for (index, item) in args.exactly::<1>()?[0].elements(thread)?.iter().enumerate() {
        out.extend_from_slice(if index > 0 { separator.as_bytes() } else { b"" });
        out.extend_from_slice(item.as_bytes()?);
        thread.check_size(out.len())?;
    }
    Ok(Value::from_bytes(out))
}

/// An optional count, which has no bound when it is negative.
fn at_most(count: Option<&Value>) -> Result<usize> {
    Ok(usize::try_from(count.map_or(Ok(-1), Value::as_int)?).unwrap_or(usize::MAX))
}

fn replace(thread: &Thread, text: &str, args: &Args) -> Result<Value> {
    let ([old, new], [count]) = args.optional()?;
    let (old, new) = (old.as_str()?, new.as_str()?);
    let count = text.matches(old).take(at_most(count)?).count();
    thread.spend(count / 8)?;
    thread.check_size((text.len() - count * old.len()).saturating_add(count.saturating_mul(new.len())))?;
    Ok(text.replacen(old, new, count).into())
}

fn search(text: &str, name: &str, args: &Args) -> Result<Value> {
    let ([needle], [start, end]) = args.optional()?;
    let span = index::span(start, end, text.len())?;
    let start = text.ceil_char_boundary(span.start);
    let text = &text[start..text.floor_char_boundary(span.end).max(start)];
    if let "startswith" | "endswith" = name {
        let options = if let Kind::Tuple(tuple) = &needle.kind { tuple.items().clone() } else { vec![needle.clone()] };
        let options = options.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?;
        let fits = |option: &&str| if name == "startswith" { text.starts_with(option) } else { text.ends_with(option) };
        return Ok(options.iter().any(fits).into());
    }
    let needle = needle.as_str()?;
    if name == "count" {
        return Ok(text.matches(needle).count().into());
    }
    match if name.starts_with('r') { text.rfind(needle) } else { text.find(needle) } {
        Some(found) => Ok((start + found).into()),
        None if name.ends_with("find") => Ok((-1i64).into()),
        None => fail("substring not found"),
    }
}

fn strip(text: &str, name: &str, args: &Args) -> Result<Value> {
    let ([], [set]) = args.optional()?;
    let set = set.map_or(Ok(""), Value::as_str)?;
    let unwanted = |c: char| if set.is_empty() { c.is_whitespace() } else { set.contains(c) };
    Ok(Value::from(match name {
        "lstrip" => text.trim_start_matches(unwanted),
        "rstrip" => text.trim_end_matches(unwanted),
        _ => text.trim_matches(unwanted),
    }))
}

fn partition<'a>(text: &'a str, name: &str, args: &'a Args) -> Result<[&'a str; 3]> {
    let separator = args.exactly::<1>()?[0].as_str()?;
    if separator.is_empty() {
        return fail("empty separator");
    }
    let (found, whole) = match name {
        "partition" => (text.split_once(separator), [text, "", ""]),
        _ => (text.rsplit_once(separator), ["", "", text]),
    };
    Ok(found.map_or(whole, |(before, after)| [before, separator, after]))
}

fn split<'a>(thread: &Thread, text: &'a str, from_end: bool, args: &Args) -> Result<Vec<&'a str>> {
    let ([], [separator, count]) = args.optional()?;
    let count = at_most(count)?.saturating_add(1);
    let separator = separator.filter(|separator| !separator.is_none()).map(Value::as_str).transpose()?;
    thread.check_items(
        separator.map_or_else(|| text.split_whitespace().count(), |s| text.matches(s).count()).min(count),
    )?;
    let mut pieces = match separator {
        Some("") => return fail("empty separator"),
        Some(separator) if from_end => text.rsplitn(count, separator).collect(),
        Some(separator) => text.splitn(count, separator).collect(),
        None => words(text, from_end, count),
    };
    if from_end {
        pieces.reverse();
    }
    Ok(pieces)
}

/// At most `count` words in the order of finding, of which the last is all that remains.
fn words(mut rest: &str, from_end: bool, count: usize) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = if from_end { rest.trim_end() } else { rest.trim_start() };
        let cut = match from_end {
            true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
            false => rest.split_once(char::is_whitespace),
        };
        let Some((word, remainder)) = cut.filter(|_| words.len() + 1 < count) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        rest = remainder;
    }
}
