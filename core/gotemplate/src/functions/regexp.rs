//! Regular expressions in Go's syntax. Each is compiled once.

use std::rc::Rc;

use regex::{NoExpand, Regex, RegexBuilder, Replacer};

use super::{Function, derives, ok, passes};
use crate::value::NIL_STRINGS;
use crate::{Engine, MAX_ITEMS, Result, Value, check_text, foreign};

const MAX_COMPILED_BYTES: usize = 10 << 20;

pub(super) const FUNCTIONS: &[Function] = &[
    passes("regexMatch", 2, 2, |e, a| {
        let text = a[1].str()?;
        a[0].str()?;
        ok(cached(e, &a[0]).is_ok_and(|regex| regex.is_match(text)))
    }),
    passes("mustRegexMatch", 2, 2, |e, a| ok(cached(e, &a[0])?.is_match(a[1].str()?))),
    derives("regexFind", 2, 2, |e, a| ok(cached(e, &a[0])?.find(a[1].str()?).map_or("", |found| found.as_str()))),
    derives("regexFindAll", 3, 3, |e, a| {
        let regex = cached(e, &a[0])?;
        let found = Value::strings(regex.find_iter(a[1].str()?).take(limit(&a[2])?).map(|found| found.as_str()));
        ok(if found.is_true() { found } else { Value::list(NIL_STRINGS, Vec::new()) })
    }),
    derives("regexReplaceAll", 3, 3, |e, a| replace(e, a, a[2].str()?)),
    derives("regexReplaceAllLiteral", 3, 3, |e, a| replace(e, a, NoExpand(a[2].str()?))),
    derives("regexSplit", 3, 3, split),
    derives("regexQuoteMeta", 1, 1, |_, a| {
        let escaped = |c: char| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c]);
        ok(a[0].str()?.chars().flat_map(escaped).collect::<String>())
    }),
];

fn limit(value: &Value) -> Result<usize> {
    Ok(usize::try_from(value.as_int()?).unwrap_or(usize::MAX).min(MAX_ITEMS + 1))
}

fn cached(engine: &mut Engine<'_>, pattern: &Value) -> Result<Rc<Regex>> {
    if let Some(regex) = engine.regexes.get(pattern.str()?) {
        return Ok(regex.clone());
    }
    let regex = Rc::new(compile(engine, &translate(pattern.str()?))?);
    engine.regexes.insert(pattern.text()?.key(), regex.clone());
    Ok(regex)
}

/// A short pattern can compile to megabytes, and only trying tells. Each attempt is counted as if it used all its room.
fn compile(engine: &mut Engine<'_>, pattern: &str) -> Result<Regex> {
    let mut room = 40 << 10;
    loop {
        engine.spend(room)?;
        engine.take_steps(room / 64)?;
        match RegexBuilder::new(pattern).size_limit(room).build() {
            Err(regex::Error::CompiledTooBig(_)) if room < MAX_COMPILED_BYTES => room *= 16,
            built => return built.map_err(foreign),
        }
    }
}

fn replace(engine: &mut Engine<'_>, a: &[Value], mut replacer: impl Replacer) -> Result<Value> {
    let (regex, text) = (cached(engine, &a[0])?, a[1].str()?);
    let (mut out, mut end) = (String::new(), 0);
    let references = a[2].str()?.matches('$').count();
    for captures in regex.captures_iter(text) {
        let Some(whole) = captures.get(0) else { continue };
        engine.take_steps(1 + references)?;
        check_text(references.saturating_mul(whole.len()))?;
        out.push_str(&text[end..whole.start()]);
        replacer.replace_append(&captures, &mut out);
        check_text(out.len())?;
        end = whole.end();
    }
    ok(out + &text[end..])
}

fn split(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (regex, text, most) = (cached(engine, &a[0])?, a[1].str()?, limit(&a[2])?);
    if most == 0 {
        return ok(Value::list(NIL_STRINGS, Vec::new()));
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    // An empty match at either end splits nothing off.
    let cuts = regex.find_iter(text).filter(|found| found.end() > 0 && found.start() < text.len());
    for found in cuts.take(most.saturating_sub(1)) {
        parts.push(&text[start..found.start()]);
        start = found.end();
    }
    parts.push(&text[start..]);
    ok(Value::strings(parts))
}

/// Rewrites a pattern in Go's syntax, where classes such as `\w` are ASCII and more punctuation stands for itself.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    // The length of `out` just after the opening of the class that is being read.
    let mut class: Option<usize> = None;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, class) {
            ('\\', _) => rest = translate_escape(rest, &mut out),
            ('[', None) => {
                let negated = rest.starts_with('^');
                out.push_str(if negated { "[^" } else { "[" });
                (rest, class) = (&rest[usize::from(negated)..], Some(out.len()));
            }
            ('[', Some(_)) if rest.starts_with(':') && rest.contains(":]") => {
                let (name, after) = rest.split_once(":]").unwrap_or_default();
                out.extend(["[", name, ":]"]);
                rest = after;
            }
            (']', Some(start)) if out.len() > start => {
                out.push(c);
                class = None;
            }
            ('-', Some(_)) if out.ends_with(":]") || out.ends_with('-') || rest.starts_with('-') => out.push_str(r"\-"),
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', c]),
            ('{', None) if !is_repetition(rest) => out.push_str(r"\{"),
            _ => out.push(c),
        }
    }
    out
}

fn is_repetition(rest: &str) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    rest.starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
}

fn translate_escape<'p>(rest: &'p str, out: &mut String) -> &'p str {
    let Some(c) = rest.chars().next() else {
        out.push('\\');
        return rest;
    };
    let rest = &rest[c.len_utf8()..];
    match c {
        'd' => out.push_str("[[:digit:]]"),
        'D' => out.push_str("[[:^digit:]]"),
        'w' => out.push_str("[[:word:]]"),
        'W' => out.push_str("[[:^word:]]"),
        's' => out.push_str(r"[\t\n\f\r ]"),
        'S' => out.push_str(r"[^\t\n\f\r ]"),
        'b' => out.push_str(r"(?-u:\b)"),
        '<' | '>' => out.push(c),
        'Q' => {
            let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&regex::escape(literal));
            return after;
        }
        'p' | 'P' | 'x' if rest.starts_with('{') => {
            let (name, after) = rest.split_at(rest.find('}').unwrap_or(0));
            out.extend(['\\', c].into_iter().chain(name.chars()));
            return after;
        }
        _ => out.extend(['\\', c]),
    }
    rest
}
