//! Writes values as JSON, byte for byte as Go's `encoding/json` does.

use std::fmt::Write;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pkg_document::yaml::scalar::format_float;

use crate::functions::ok;
use crate::text::raw_byte;
use crate::{Data, Result, Value, check_text, fail};

pub(super) fn json_number(value: f64) -> Result<String> {
    match value.abs() {
        size if !size.is_finite() => fail("JSON has no form for an infinite number or NaN"),
        size if size == 0.0 || (1e-6..1e21).contains(&size) => Ok(value.to_string()),
        size if size < 1.0 => Ok(format!("{value:e}")),
        _ => Ok(format_float(value, 21)),
    }
}

pub(super) fn json(value: &Value, for_html: bool, pretty: bool) -> Result<Value> {
    let mut writer = Json { out: String::new(), for_html, pretty };
    writer.value(value, 0)?;
    ok(writer.out)
}

struct Json {
    out: String,
    for_html: bool,
    pretty: bool,
}

impl Json {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match &value.data {
            Data::Missing | Data::Nil => self.out.push_str("null"),
            Data::Bool(value) => _ = write!(self.out, "{value}"),
            Data::Int(value) | Data::Int64(value) => _ = write!(self.out, "{value}"),
            Data::Float(value) => self.out.push_str(&json_number(*value)?),
            Data::Str(text) => self.string(text),
            Data::Bytes(bytes) => self.string(&STANDARD.encode(bytes)),
            Data::List(list) if list.is_nil() => self.out.push_str("null"),
            Data::Map(map) if map.is_nil() => self.out.push_str("null"),
            Data::List(list) => self.group(['[', ']'], list.items.iter().map(|item| (None, item)), depth)?,
            Data::Map(map) => {
                self.group(
                    ['{', '}'],
                    map.entries.borrow().iter().map(|(key, item)| (Some(key.as_str()), item)),
                    depth,
                )?;
            }
            Data::Object(object) => match value.downcast::<crate::Record>() {
                Some(record) => {
                    let fields = record.fields.iter().filter(|field| !field.1.is_empty());
                    self.group(['{', '}'], fields.map(|field| (Some(field.1), &field.2)), depth)?;
                }
                None => self.value(&object.plain(), depth)?,
            },
        }
        check_text(self.out.len())
    }

    fn group<'v>(
        &mut self,
        ends: [char; 2],
        items: impl Iterator<Item = (Option<&'v str>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(ends[0]);
        let mut any = false;
        for (key, item) in items {
            self.out.extend(any.then_some(','));
            any = true;
            self.line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out.push_str(if self.pretty { ": " } else { ":" });
            }
            self.value(item, depth + 1)?;
        }
        if any {
            self.line(depth);
        }
        self.out.push(ends[1]);
        Ok(())
    }

    fn line(&mut self, depth: usize) {
        if self.pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                '\x08' | '\t' | '\n' | '\x0c' | '\r' => self.out.extend(['\\', char::from(b"btn fr"[c as usize - 8])]),
                '<' | '>' | '&' if !self.for_html => self.out.push(c),
                '<' | '>' | '&' | '\0'..='\x1f' | '\u{2028}' | '\u{2029}' => {
                    _ = write!(self.out, "\\u{:04x}", c as u32)
                }
                _ if raw_byte(c).is_some() => self.out.push_str("\\ufffd"),
                _ => self.out.push(c),
            }
        }
        self.out.push('"');
    }
}
