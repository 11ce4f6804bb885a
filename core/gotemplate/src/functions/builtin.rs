//! Go's own functions, Helm's ways to run and stop templates, and Sprig's defaults and type tests.

use std::cmp::Ordering;
use std::fmt::Write;

use pkg_document::Diagnostic;

use super::{ANY, Flow, Function, derives, ok, passes, paths, special, walks};
use crate::text::NO_VALUE;
use crate::{Data, Engine, Result, Value, fail, format};

pub(super) const FUNCTIONS: &[Function] = &[
    special("and", 1, ANY, Flow::StopsAt(false), |_, a| ok(a.iter().all(Value::is_true))),
    special("or", 1, ANY, Flow::StopsAt(true), |_, a| ok(a.iter().any(Value::is_true))),
    passes("not", 1, 1, |_, a| ok(!a[0].is_true())),
    passes("eq", 2, ANY, |_, a| any_equal(a).map(Value::from)),
    passes("ne", 2, 2, |_, a| ok(!any_equal(a)?)),
    passes("lt", 2, 2, |_, a| ok(order(a)?.is_some_and(Ordering::is_lt))),
    passes("le", 2, 2, |_, a| ok(order(a)?.is_some_and(Ordering::is_le))),
    passes("gt", 2, 2, |_, a| ok(order(a)?.is_none_or(Ordering::is_gt))),
    passes("ge", 2, 2, |_, a| ok(order(a)?.is_none_or(Ordering::is_ge))),
    passes("len", 1, 1, |_, a| length(&a[0]).map(|length| Value::int(length as i64))),
    passes("index", 1, ANY, |_, a| a[1..].iter().try_fold(a[0].clone(), index)),
    passes("call", 1, ANY, |_, a| fail(format!("non-function of type {}", a[0].type_name()))),
    derives("print", 0, ANY, |_, a| ok(format::sprint(a))),
    derives("println", 0, ANY, |_, a| ok(a.iter().map(format::display).collect::<Vec<_>>().join(" ") + "\n")),
    derives("printf", 1, ANY, |_, a| ok(format::sprintf(a[0].str()?, &a[1..])?)),
    derives("html", 0, ANY, |_, a| ok(escape_html(&printed(a)))),
    derives("js", 0, ANY, |_, a| ok(escape_js(&printed(a)))),
    derives("urlquery", 0, ANY, |_, a| ok(paths::escape(&printed(a), " ").replace(' ', "+"))),
    special("include", 2, 2, Flow::Control, |e, a| ok(e.include(a[0].str()?, &a[1])?)),
    special("tpl", 2, 2, Flow::Control, |e, a| e.tpl(&a[0], &a[1])),
    special("fail", 1, 1, Flow::Control, |_, a| fail(a[0].str()?)),
    special("required", 2, 2, Flow::Control, required),
    passes("lookup", 4, 4, lookup),
    // Helm resolves no names unless it is told to.
    passes("getHostByName", 1, 1, |_, a| a[0].str().map(|_| "".into())),
    passes("default", 1, ANY, |_, a| ok(a.get(1).filter(|given| given.is_true()).unwrap_or(&a[0]).clone())),
    passes("empty", 1, 1, |_, a| ok(!a[0].is_true())),
    passes("coalesce", 0, ANY, |_, a| ok(a.iter().find(|value| value.is_true()).cloned().unwrap_or_default())),
    passes("all", 0, ANY, |_, a| ok(a.iter().all(Value::is_true))),
    passes("any", 0, ANY, |_, a| ok(a.iter().any(Value::is_true))),
    passes("ternary", 3, 3, |_, a| ok(a[usize::from(!a[2].as_bool()?)].clone())),
    passes("typeOf", 1, 1, |_, a| ok(a[0].type_name())),
    passes("typeIs", 2, 2, |_, a| ok(a[0].str()? == a[1].type_name())),
    passes("typeIsLike", 2, 2, |_, a| {
        let (wanted, name) = (a[0].str()?, a[1].type_name());
        ok(wanted == name || name.strip_prefix('*') == Some(wanted))
    }),
    passes("kindOf", 1, 1, |_, a| ok(a[0].kind())),
    passes("kindIs", 2, 2, |_, a| ok(a[0].str()? == a[1].kind())),
    walks("deepEqual", 2, 2, |_, a| ok(a[0].deep_equal(&a[1]))),
];

fn required(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let message = a[0].str()?;
    if a[1].is_nil() || matches!(&a[1].data, Data::Str(text) if text.is_empty()) {
        return fail(message);
    }
    Ok(a[1].clone())
}

fn lookup(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let mut found =
        engine.host.lookup(a[0].str()?, a[1].str()?, a[2].str()?, a[3].str()?).map_err(Diagnostic::error)?;
    if let Some(found) = found.as_mut().filter(|_| a[1].str().is_ok_and(|kind| kind == "Secret")) {
        // kubectl keeps a copy of the whole Secret in an annotation.
        let mark = |secret: &mut pkg_document::Node| {
            for path in
                [&["data"][..], &["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"]]
            {
                secret.get_path_mut(path).into_iter().for_each(|part| engine.sources.secrets().mark(part));
            }
        };
        mark(found);
        found.get_mut("items").and_then(|items| items.as_seq_mut()).into_iter().flatten().for_each(mark);
    }
    Ok(found.map_or_else(Value::empty_map, |node| Value::from_node(&node, &|_| true)))
}

fn incompatible<T>(a: &Value, b: &Value) -> Result<T> {
    fail(format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name()))
}

fn any_equal(a: &[Value]) -> Result<bool> {
    for other in &a[1..] {
        let equal = match (&a[0].data, &other.data) {
            _ if a[0].is_nil() || other.is_nil() => a[0].is_nil() && other.is_nil(),
            (Data::Str(a), Data::Str(b)) => **a == **b,
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a) | Data::Int64(a), Data::Int(b) | Data::Int64(b)) => a == b,
            (Data::Float(a), Data::Float(b)) => a == b,
            (Data::Object(_), Data::Object(_)) => a[0].deep_equal(other),
            _ if a[0].kind() == other.kind() => return fail(format!("non-comparable type {}", other.type_name())),
            _ => return incompatible(&a[0], other),
        };
        if equal {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(a: &[Value]) -> Result<Option<Ordering>> {
    match (&a[0].data, &a[1].data) {
        (Data::Str(a), Data::Str(b)) => Ok(Some(a.as_bytes().cmp(b.as_bytes()))),
        (Data::Int(a) | Data::Int64(a), Data::Int(b) | Data::Int64(b)) => Ok(Some(a.cmp(b))),
        (Data::Float(a), Data::Float(b)) => Ok(a.partial_cmp(b)),
        _ => incompatible(&a[0], &a[1]),
    }
}

fn length(value: &Value) -> Result<usize> {
    match &value.unwrapped().data {
        Data::Str(text) => Ok(text.raw().len()),
        Data::Bytes(bytes) => Ok(bytes.len()),
        Data::List(list) => Ok(list.items.len()),
        Data::Map(map) => Ok(map.entries.borrow().len()),
        _ => fail(format!("len of type {}", value.type_name())),
    }
}

fn index(subject: Value, key: &Value) -> Result<Value> {
    let position = || match key.data {
        Data::Int(index) | Data::Int64(index) => Ok(usize::try_from(index).unwrap_or(usize::MAX)),
        _ => fail(format!("cannot index slice/array with type {}", key.type_name())),
    };
    let found = match &subject.unwrapped().data {
        Data::Map(map) => Some(map.get_or_zero(key.str()?)),
        Data::List(list) => list.items.get(position()?).cloned(),
        Data::Str(text) => text.raw().get(position()?).map(|&byte| Value::int(byte.into())),
        Data::Bytes(bytes) => bytes.get(position()?).map(|&byte| Value::int(byte.into())),
        Data::Missing | Data::Nil => return fail("index of untyped nil"),
        _ => return fail(format!("can't index item of type {}", subject.type_name())),
    };
    found.ok_or_else(|| Diagnostic::error("index out of range"))
}

/// What the escaping functions make of their arguments.
fn printed(values: &[Value]) -> String {
    let shown = |value: &Value| if value.is_nil() { NO_VALUE.into() } else { value.clone() };
    format::sprint(&values.iter().map(shown).collect::<Vec<_>>())
}

fn escape_html(text: &str) -> String {
    let pairs = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;"), ('\0', "\u{FFFD}")];
    pairs.into_iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

fn escape_js(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '\\' | '\'' | '"' => out.extend(['\\', c]),
            '<' | '>' | '&' | '=' | '\0'..='\x1f' | '\u{2028}' | '\u{2029}' => _ = write!(out, "\\u{:04X}", c as u32),
            _ => out.push(c),
        }
    }
    out
}
