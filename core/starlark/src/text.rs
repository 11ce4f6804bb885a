//! Values as text: `str` and `repr`.

use std::fmt::Write;

use pkg_document::yaml::scalar::format_float;

use crate::{Kind, Result, Thread, Value};

impl Value {
    pub fn repr(&self, thread: &Thread) -> Result<String> {
        let mut out = String::new();
        write_repr(thread, &mut out, self, 0)?;
        Ok(out)
    }

    /// The value as an error may show it. What came from data may be a secret, and is left out.
    pub fn shown(&self, thread: &Thread) -> String {
        if thread.combine_with(self.origin, self).is_none() {
            return self.repr(thread).unwrap_or_default();
        }
        match thread.sources().locate(self.origin) {
            Some(location) => format!("(the {} from {location})", self.type_name()),
            None => format!("(a {} from the values)", self.type_name()),
        }
    }

    /// Appends what `str` gives.
    pub(crate) fn write_str(&self, thread: &Thread, out: &mut String) -> Result<()> {
        match self.kind {
            Kind::Str(_) | Kind::Bytes(_) => out.push_str(self.as_str()?),
            _ => write_repr(thread, out, self, 0)?,
        }
        thread.check_size(out.len())
    }
}

/// The shortest text for a float, as Go writes it.
pub(crate) fn float_text(value: f64) -> String {
    match value {
        f64::INFINITY => "+Inf".into(),
        f64::NEG_INFINITY => "-Inf".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => format_float(value, 6),
    }
}

fn write_repr(thread: &Thread, out: &mut String, value: &Value, depth: usize) -> Result<()> {
    thread.visit(depth)?;
    match &value.kind {
        Kind::None => out.push_str("None"),
        Kind::Bool(value) => out.push_str(if *value { "True" } else { "False" }),
        Kind::Int(value) => _ = write!(out, "{value}"),
        Kind::BigInt(value) => _ = write!(out, "{value}"),
        // ytt keeps six significant digits.
        Kind::Float(value) => out.push_str(&float_text(format!("{value:.5e}").parse().unwrap_or(*value))),
        Kind::Str(_) | Kind::Bytes(_) => write_quoted(out, value.as_bytes()?),
        Kind::List(list) => write_items(thread, out, ["[", "]"], &list.items(), depth)?,
        Kind::Tuple(tuple) if tuple.items().len() == 1 => write_items(thread, out, ["(", ",)"], &tuple.items(), depth)?,
        Kind::Tuple(tuple) => write_items(thread, out, ["(", ")"], &tuple.items(), depth)?,
        Kind::Set(set) => write_items(thread, out, ["set([", "])"], &set.keys(), depth)?,
        Kind::Dict(dict) => {
            out.push('{');
            for (index, (key, value)) in dict.entries().iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write_repr(thread, out, key, depth + 1)?;
                out.push_str(": ");
                write_repr(thread, out, value, depth + 1)?;
            }
            out.push('}');
        }
        Kind::Range(range) => out.push_str(&match (range.start, range.stop, range.step) {
            (0, stop, 1) => format!("range({stop})"),
            (start, stop, 1) => format!("range({start}, {stop})"),
            (start, stop, step) => format!("range({start}, {stop}, {step})"),
        }),
        Kind::Function(function) => _ = write!(out, "<function {}>", function.definition.name),
        Kind::Builtin(builtin) => _ = write!(out, "<built-in function {}>", builtin.name),
        Kind::Object(object) => out.push_str(&object.repr()),
    }
    thread.check_size(out.len())
}

fn write_items(thread: &Thread, out: &mut String, ends: [&str; 2], items: &[Value], depth: usize) -> Result<()> {
    out.push_str(ends[0]);
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        write_repr(thread, out, item, depth + 1)?;
    }
    out.push_str(ends[1]);
    Ok(())
}

fn write_quoted(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            _ = match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
                Some(index) => write!(out, "\\{}", &"abfnrtv\\\""[index..=index]),
                None if c.is_ascii_control() => write!(out, "\\x{:02x}", c as u32),
                None if c.is_control() || (c.is_whitespace() && c != ' ') => write!(out, "\\u{:04x}", c as u32),
                None => out.write_char(c),
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(out, "\\x{byte:02x}"));
    }
    out.push('"');
}
