//! Sprig's string functions. Indenting and trimming keep a string's spans.

use super::{ANY, Flow, Function, derives, ok, passes, special};
use crate::value::NIL_STRINGS;
use crate::{Buffer, Data, Engine, Result, Shape, Span, Text, Value, check_items, check_text, fail, format};

pub(super) const FUNCTIONS: &[Function] = &[
    passes("hello", 0, 0, |_, _| ok("Hello!")),
    passes("indent", 2, 2, |e, a| indent(e, a, "")),
    passes("nindent", 2, 2, |e, a| indent(e, a, "\n")),
    passes("trim", 1, 1, |_, a| narrow(&a[0], str::trim)),
    passes("trimAll", 2, 2, |_, a| {
        let cutset = a[0].str()?;
        narrow(&a[1], |text| text.trim_matches(|c| cutset.contains(c)))
    }),
    passes("trimPrefix", 2, 2, |_, a| {
        let prefix = a[0].str()?;
        narrow(&a[1], |text| text.strip_prefix(prefix).unwrap_or(text))
    }),
    passes("trimSuffix", 2, 2, |_, a| {
        let suffix = a[0].str()?;
        narrow(&a[1], |text| text.strip_suffix(suffix).unwrap_or(text))
    }),
    special("toString", 1, 1, Flow::Walks, |e, a| {
        let taint = e.weigh(&a[0])?;
        ok(if a[0].kind() == "string" { a[0].clone() } else { Value { taint, ..a[0].with(a[0].to_text()) } })
    }),
    passes("contains", 2, 2, |_, a| ok(a[1].str()?.contains(a[0].str()?))),
    passes("hasPrefix", 2, 2, |_, a| ok(a[1].str()?.starts_with(a[0].str()?))),
    passes("hasSuffix", 2, 2, |_, a| ok(a[1].str()?.ends_with(a[0].str()?))),
    derives("upper", 1, 1, |_, a| ok(a[0].str()?.chars().map(upper).collect::<String>())),
    derives("lower", 1, 1, |_, a| ok(a[0].str()?.chars().map(lower).collect::<String>())),
    derives("title", 1, 1, |_, a| {
        ok(map_initials(
            a[0].str()?,
            |c| if c.is_ascii() { !c.is_alphanumeric() && c != '_' } else { c.is_whitespace() },
            upper,
        ))
    }),
    derives("untitle", 1, 1, |_, a| ok(map_initials(a[0].str()?, char::is_whitespace, lower))),
    derives("swapcase", 1, 1, |_, a| {
        ok(a[0].str()?.chars().map(|c| if c.is_uppercase() { lower(c) } else { upper(c) }).collect::<String>())
    }),
    derives("snakecase", 1, 1, |_, a| ok(separate_words(a[0].str()?, '_'))),
    derives("kebabcase", 1, 1, |_, a| ok(separate_words(a[0].str()?, '-'))),
    derives("camelcase", 1, 1, |_, a| ok(join_words(a[0].str()?))),
    derives("nospace", 1, 1, |_, a| {
        let kept: String = bytewise(a[0].text()?).chars().filter(|c| !c.is_whitespace()).collect();
        ok(if kept.chars().count() == a[0].text()?.raw().len() { a[0].clone() } else { kept.into() })
    }),
    derives("initials", 1, 1, |_, a| {
        ok(bytewise(a[0].text()?).split_whitespace().filter_map(|w| w.chars().next()).collect::<String>())
    }),
    derives("repeat", 2, 2, |_, a| {
        let (count, text) = (count(&a[0])?, a[1].str()?);
        check_text(count.saturating_mul(text.len())).map(|()| text.repeat(count).into())
    }),
    derives("replace", 3, 3, |_, a| {
        let (old, new, text) = (a[0].str()?, a[1].str()?, a[2].str()?);
        if new.len() > old.len() {
            check_text(text.matches(old).count().saturating_mul(new.len()))?;
        }
        ok(text.replace(old, new))
    }),
    derives("trunc", 2, 2, |_, a| {
        let (count, bytes) = (a[0].as_int()?, a[1].text()?.raw());
        let kept = bytes.len().min(count.unsigned_abs() as usize);
        ok(Text::from_bytes(if count < 0 { &bytes[bytes.len() - kept..] } else { &bytes[..kept] }))
    }),
    derives("substr", 3, 3, substring),
    derives("abbrev", 2, 2, |_, a| abbreviate(a[1].text()?, 0, a[0].as_int()?)),
    derives("abbrevboth", 3, 3, |_, a| abbreviate(a[2].text()?, a[0].as_int()?, a[1].as_int()?)),
    derives("wrap", 2, 2, |_, a| wrap(a[1].text()?, a[0].as_int()?, "\n", false)),
    derives("wrapWith", 3, 3, |_, a| wrap(a[2].text()?, a[0].as_int()?, a[1].str()?, true)),
    derives("quote", 0, ANY, |e, a| spaced(e, a, format::quote)),
    derives("squote", 0, ANY, |e, a| spaced(e, a, |out, text| out.extend(["'", text, "'"]))),
    derives("cat", 0, ANY, |e, a| spaced(e, a, String::push_str)),
    passes("plural", 3, 3, |_, a| ok(a[usize::from(a[2].as_int()? != 1)].text()?.clone())),
    derives("splitList", 2, 2, |_, a| ok(Value::strings(split(a[1].str()?, a[0].str()?, -1)?))),
    derives("split", 2, 2, |_, a| ok(numbered(split(a[1].str()?, a[0].str()?, -1)?))),
    derives("splitn", 3, 3, |_, a| ok(numbered(split(a[2].str()?, a[0].str()?, a[1].as_int()?)?))),
    derives("toStrings", 1, 1, |_, a| ok(strings_of(&a[0], texts(&a[0])))),
    derives("sortAlpha", 1, 1, |_, a| {
        let mut texts = if a[0].is_nil() { vec![a[0].to_text()] } else { texts(&a[0]) };
        texts.sort_by(|a, b| a.as_bytes().cmp(b.as_bytes()));
        ok(strings_of(&a[0], texts))
    }),
    derives("join", 2, 2, |_, a| {
        let (separator, texts) = (a[0].str()?, texts(&a[1]));
        check_text(separator.len().saturating_mul(texts.len()))?;
        ok(texts.iter().map(|text| &**text).collect::<Vec<&str>>().join(separator))
    }),
];

fn count(value: &Value) -> Result<usize> {
    usize::try_from(value.as_int()?).or_else(|_| fail("the count is negative"))
}

/// Two of Sprig's functions take each byte for a character.
fn bytewise(text: &Text) -> String {
    text.raw().iter().map(|&byte| char::from(byte)).collect()
}

fn upper(c: char) -> char {
    if c.to_uppercase().len() == 1 { c.to_uppercase().next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Keeps the part of a string that `choose` picks.
fn narrow(value: &Value, choose: impl Fn(&str) -> &str) -> Result<Value> {
    let text = value.text()?;
    let part = choose(text);
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    Ok(value.with(text.part(start..start + part.len())))
}

fn indent(engine: &mut Engine<'_>, a: &[Value], lead: &str) -> Result<Value> {
    let (width, text) = (count(&a[0])?, a[1].text()?);
    let lines = 1 + text.bytes().filter(|&byte| byte == b'\n').count();
    let size = width.saturating_mul(lines).saturating_add(text.len() + 1);
    check_text(size)?;
    engine.spend(size + size_of_val(text.spans()))?;
    let mut out = Buffer { text: String::with_capacity(size), spans: Vec::with_capacity(text.spans().len()) };
    out.text.push_str(lead);
    let (pad, mut spans, mut start) = (" ".repeat(width), text.spans().iter().peekable(), 0);
    for line in text.split('\n') {
        out.text.extend([if start > 0 { "\n" } else { "" }, pad.as_str()]);
        let shift = (out.text.len() - start) as u32;
        start += line.len() + 1;
        while let Some(span) = spans.next_if(|span| (span.start as usize) < start) {
            out.spans.push(Span { start: span.start + shift, ..*span });
        }
        out.text.push_str(line);
    }
    Ok(a[1].with(out))
}

/// Writes each value that is not nil, with spaces between.
fn spaced(engine: &mut Engine<'_>, values: &[Value], write: fn(&mut String, &str)) -> Result<Value> {
    let mut out = String::new();
    for (index, value) in values.iter().filter(|value| !value.is_nil()).enumerate() {
        engine.warn_of_exponent(value, engine.callers.last().copied().unwrap_or_default());
        out.push_str(if index > 0 { " " } else { "" });
        write(&mut out, &value.to_text());
    }
    ok(out)
}

/// Sprig hands on a nil list of strings as it is.
fn strings_of(source: &Value, texts: Vec<Text>) -> Value {
    if matches!(&source.data, Data::List(list) if list.type_name == NIL_STRINGS) {
        source.clone()
    } else {
        Value::strings(texts)
    }
}

fn texts(value: &Value) -> Vec<Text> {
    match &value.unwrapped().data {
        Data::List(list) => list.items.iter().filter(|item| !item.is_nil()).map(Value::to_text).collect(),
        Data::Bytes(bytes) => bytes.iter().map(|byte| byte.to_string().into()).collect(),
        Data::Missing | Data::Nil => Vec::new(),
        _ => vec![value.to_text()],
    }
}

fn split<'t>(text: &'t str, separator: &str, most: i64) -> Result<Vec<&'t str>> {
    let most = usize::try_from(most).unwrap_or(usize::MAX).min(crate::MAX_ITEMS + 1);
    let parts: Vec<&str> = if separator.is_empty() {
        let end = |index: usize, at: usize, c: char| if index + 1 == most { text.len() } else { at + c.len_utf8() };
        text.char_indices().take(most).enumerate().map(|(index, (at, c))| &text[at..end(index, at, c)]).collect()
    } else {
        text.splitn(most, separator).collect()
    };
    check_items(parts.len()).map(|()| parts)
}

fn numbered(parts: Vec<&str>) -> Value {
    Value::shaped(Shape::Strings, parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part.into())))
}

fn substring(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let (start, end, bytes) = (a[0].as_int()?, a[1].as_int()?, a[2].text()?.raw());
    let end = usize::try_from(end).unwrap_or(usize::MAX);
    match bytes.get(start.max(0) as usize..if start < 0 { end } else { end.min(bytes.len()) }) {
        Some(part) => ok(Text::from_bytes(part)),
        None => fail("slice bounds out of range"),
    }
}

fn abbreviate(text: &Text, offset: i64, width: i64) -> Result<Value> {
    let bytes = text.raw();
    if width < 4 || offset > 0 && width < 7 || bytes.len() as i64 <= width {
        return ok(text.clone());
    }
    let (width, dots) = (width as usize, b"...".as_slice());
    let start = (offset.max(0) as usize).min(bytes.len() - (width - 3));
    ok(Text::from_bytes(&if start <= 4 {
        [&bytes[..width - 3], dots].concat()
    } else if start + width - 3 < bytes.len() {
        [dots, &bytes[start..start + width - 6], dots].concat()
    } else {
        [dots, &bytes[start..]].concat()
    }))
}

fn wrap(text: &Text, width: i64, newline: &str, breaks_words: bool) -> Result<Value> {
    let (bytes, width) = (text.raw(), width.max(1) as usize);
    let newline = if newline.is_empty() { "\n" } else { newline };
    let (mut rest, mut out): (&[u8], Vec<u8>) = (&bytes, Vec::new());
    while rest.len() > width {
        if rest[0] == b' ' {
            rest = &rest[1..];
            continue;
        }
        let (end, gap) = match rest[..=width].iter().rposition(|&byte| byte == b' ') {
            Some(space) => (space, 1),
            None if breaks_words => (width, 0),
            None => match rest.iter().position(|&byte| byte == b' ') {
                Some(space) => (space, 1),
                None => break,
            },
        };
        out.extend_from_slice(&rest[..end]);
        out.extend_from_slice(newline.as_bytes());
        check_text(out.len())?;
        rest = &rest[end + gap..];
    }
    out.extend_from_slice(rest);
    ok(Text::from_bytes(&out))
}

fn map_initials(text: &str, separates: fn(char) -> bool, change: fn(char) -> char) -> String {
    let before = std::iter::once(' ').chain(text.chars());
    text.chars().zip(before).map(|(c, before)| if separates(before) { change(c) } else { c }).collect()
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// Symbols make words of their own, and punctuation does not.
fn is_symbol(c: char) -> bool {
    if c.is_ascii() { "$+<=>^`|~".contains(c) } else { !c.is_alphanumeric() && !c.is_whitespace() }
}

/// `HTTPServer` becomes `http_server`, `http2xx` becomes `http_2xx`, and `Http2Server` becomes `http2_server`.
fn separate_words(text: &str, connector: char) -> String {
    let chars: Vec<char> = text.chars().collect();
    let (mut out, mut in_number_word) = (String::new(), false);
    for (index, &c) in chars.iter().enumerate() {
        let before = index.checked_sub(1).map_or(' ', |index| chars[index]);
        let lower_follows = chars.get(index + 1).is_some_and(|next| next.is_lowercase());
        let starts_word = if is_symbol(c) {
            before.is_alphanumeric()
        } else if is_symbol(before) && !c.is_numeric() {
            c.is_alphabetic()
        } else if c.is_uppercase() {
            before.is_alphanumeric() && (!before.is_uppercase() || lower_follows)
        } else if c.is_numeric() && (before.is_alphabetic() || is_symbol(before)) && !in_number_word {
            chars[index..].iter().find(|next| !next.is_numeric()).is_some_and(|next| next.is_lowercase())
        } else {
            false
        };
        in_number_word = c.is_numeric() || in_number_word && c.is_lowercase();
        out.extend(starts_word.then_some(connector));
        out.push(if is_connector(c) { connector } else { lower(c) });
    }
    out
}

/// `http_server` becomes `HttpServer`. Of several connectors, only the last is dropped.
fn join_words(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - body.len()].to_owned();
    let (mut chars, mut before) = (body.chars().peekable(), '_');
    while let Some(c) = chars.next() {
        if !is_connector(c) {
            out.push(if is_connector(before) {
                upper(c)
            } else if before.is_uppercase() {
                lower(c)
            } else {
                c
            });
        } else if chars.peek().is_none_or(|&next| is_connector(next)) {
            out.push(c);
        }
        before = c;
    }
    out
}
