//! How Go's `fmt` package prints values. Callers check a value's size first.

use std::fmt::Write;

use pkg_document::yaml::scalar::format_float;

use crate::text::raw_byte;
use crate::{Data, Result, Text, Value, check_text};

/// Go refuses a larger width or precision.
const WIDEST: usize = 1_000_000;

/// `%v`.
pub(crate) fn display(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value);
    out
}

pub(crate) fn write_value(out: &mut String, value: &Value) {
    match &value.data {
        Data::Str(text) => out.push_str(text),
        _ => Spec { verb: 'v', ..Spec::default() }.write(out, value, true),
    }
}

/// `%q`.
pub(crate) fn quote(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[c as usize - 7])]),
            _ if c.is_ascii() => _ = write!(out, "\\x{:02x}", c as u32),
            _ => match raw_byte(c) {
                Some(byte) => _ = write!(out, "\\x{byte:02x}"),
                None if is_printable(c) => out.push(c),
                None => _ = write!(out, "\\u{:04x}", c as u32),
            },
        }
    }
    out.push('"');
}

fn is_printable(c: char) -> bool {
    let hidden =
        matches!(c as u32, 0xAD | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0xE000..=0xF8FF | 0xFEFF);
    !(hidden || c.is_control() || c.is_whitespace())
}

/// `Sprint`, which puts a space between operands if neither is a string.
pub(crate) fn sprint(values: &[Value]) -> String {
    let mut out = String::new();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && value.kind() != "string" && values[index - 1].kind() != "string" {
            out.push(' ');
        }
        write_value(&mut out, value);
    }
    out
}

pub(crate) fn sprintf(format: &str, values: &[Value]) -> Result<String> {
    let mut out = String::with_capacity(format.len() + 32);
    let mut reader = Reader { rest: format, values, next: 0, reordered: false };
    while let Some((literal, rest)) = reader.rest.split_once('%') {
        out.push_str(literal);
        reader.rest = rest;
        match reader.spec() {
            None => out.push_str("%!(NOVERB)"),
            Some(spec) if spec.verb == '%' => out.push('%'),
            Some(spec) => match reader.value() {
                Some(value) => spec.write(&mut out, value, true),
                None => _ = write!(out, "%!{}({})", spec.verb, if reader.reordered { "BADINDEX" } else { "MISSING" }),
            },
        }
        check_text(out.len())?;
    }
    out.push_str(reader.rest);
    if !reader.reordered && reader.next < values.len() {
        let extra: Vec<String> = values[reader.next..].iter().map(typed).collect();
        _ = write!(out, "%!(EXTRA {})", extra.join(", "));
    }
    Ok(out)
}

fn typed(value: &Value) -> String {
    if value.is_nil() { "<nil>".into() } else { format!("{}={}", value.type_name(), display(value)) }
}

struct Reader<'a> {
    rest: &'a str,
    values: &'a [Value],
    next: usize,
    reordered: bool,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self) -> Option<&'a Value> {
        let value = self.values.get(self.next)?;
        self.next += 1;
        Some(value)
    }

    fn index(&mut self) {
        if let Some((digits, rest)) = self.rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            self.next = digits.parse::<usize>().unwrap_or(0).wrapping_sub(1);
            (self.rest, self.reordered) = (rest, true);
        }
    }

    fn number(&mut self) -> Option<i64> {
        self.index();
        if self.eat('*') {
            let (Data::Int(number) | Data::Int64(number)) = self.value()?.data else { return None };
            return Some(number);
        }
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        digits.parse().ok()
    }

    fn spec(&mut self) -> Option<Spec> {
        let (flags, rest) = self.rest.split_at(self.rest.bytes().take_while(|byte| b"+-# 0".contains(byte)).count());
        self.rest = rest;
        let width = self.number().unwrap_or(0);
        let precision = self.eat('.').then(|| self.number().unwrap_or(0).clamp(0, 10_000) as usize);
        self.index();
        let verb = self.rest.chars().next()?;
        self.rest = &self.rest[verb.len_utf8()..];
        let [plus, minus, sharp, space, zero] = ['+', '-', '#', ' ', '0'].map(|flag| flags.contains(flag));
        let (left, width) = (minus || width < 0, (width.unsigned_abs() as usize).min(WIDEST));
        Some(Spec { verb, width, precision, plus: plus && verb != 'v', left, sharp, space, zero })
    }
}

#[derive(Clone, Copy, Default)]
struct Spec {
    verb: char,
    width: usize,
    precision: Option<usize>,
    plus: bool,
    left: bool,
    sharp: bool,
    space: bool,
    zero: bool,
}

impl Spec {
    fn write(self, out: &mut String, value: &Value, outermost: bool) {
        if check_text(out.len()).is_err() {
            return;
        }
        match (&value.data, self.verb) {
            (_, 'T') => self.pad(out, "", value.type_name()),
            (Data::Missing | Data::Nil, verb) if verb == 'v' || !outermost => self.pad(out, "", "<nil>"),
            (Data::Bool(value), 'v' | 't') => self.pad(out, "", if *value { "true" } else { "false" }),
            (Data::Int(value) | Data::Int64(value), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
                self.integer(out, *value);
            }
            (Data::Float(value), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => self.float(out, *value),
            (Data::Str(text), 'v' | 's' | 'q' | 'x' | 'X') => self.string(out, text),
            (Data::Bytes(bytes), 's' | 'q' | 'x' | 'X') => self.string(out, &Text::from_bytes(bytes)),
            (Data::Bytes(bytes), _) => {
                let numbers: Vec<Value> = bytes.iter().map(|&byte| Value::int(byte.into())).collect();
                self.write(out, &numbers.into(), false);
            }
            (Data::Object(object), 'v' | 's' | 'q') => self.string(out, &object.display().into()),
            (Data::Object(object), _) => self.write(out, &object.plain(), false),
            (Data::List(list), _) => self.group(out, value, list.items.iter().map(|item| (None, item))),
            (Data::Map(map), _) => {
                self.group(out, value, map.entries.borrow().iter().map(|(key, item)| (Some(key.as_str()), item)));
            }
            (Data::Missing | Data::Nil, verb) => _ = write!(out, "%!{verb}(<nil>)"),
            (_, verb) => {
                _ = write!(out, "%!{verb}({}=", value.type_name());
                Spec { verb: 'v', sharp: false, ..self }.write(out, value, true);
                out.push(')');
            }
        }
    }

    fn group<'v>(self, out: &mut String, whole: &Value, items: impl Iterator<Item = (Option<&'v str>, &'v Value)>) {
        let (name, open, between, close) = match (self.sharp && self.verb == 'v', whole.kind()) {
            (true, _) => (whole.type_name(), '{', ", ", '}'),
            (false, kind) => (if kind == "map" { "map" } else { "" }, '[', " ", ']'),
        };
        out.push_str(name);
        out.push(open);
        for (index, (key, item)) in items.enumerate() {
            out.push_str(if index > 0 { between } else { "" });
            if let Some(key) = key {
                self.write(out, &key.into(), false);
                out.push(':');
            }
            self.write(out, item, false);
        }
        out.push(close);
    }

    fn pad(self, out: &mut String, sign: &str, body: &str) {
        let room = if self.width == 0 { 0 } else { self.width.saturating_sub(sign.len() + body.chars().count()) };
        let fill = if self.zero && !self.left { "0" } else { " " }.repeat(room);
        out.extend(match (self.left, self.zero) {
            (true, _) => [sign, body, fill.as_str()],
            (false, true) => [sign, fill.as_str(), body],
            (false, false) => [fill.as_str(), sign, body],
        });
    }

    fn sign(self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn string(self, out: &mut String, text: &Text) {
        let end = self.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |found| found.0);
        match (self.verb, self.sharp) {
            ('x', _) => self.pad(out, "", &hex::encode(text.part(0..end).raw())),
            ('X', _) => self.pad(out, "", &hex::encode_upper(text.part(0..end).raw())),
            ('q', _) | ('v', true) => {
                let mut quoted = String::new();
                quote(&mut quoted, &text[..end]);
                self.pad(out, "", &quoted);
            }
            _ => self.pad(out, "", &text[..end]),
        }
    }

    fn integer(self, out: &mut String, value: i64) {
        let size = value.unsigned_abs();
        let c = u32::try_from(value).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let (prefix, digits) = match self.verb {
            'c' => return self.pad(out, "", &c.to_string()),
            'q' => return self.pad(out, "", &format!("'{}'", c.escape_debug())),
            'U' => return self.pad(out, "", &format!("U+{size:04X}")),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'O' => ("0o", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let prefix = if self.sharp || self.verb == 'O' { prefix } else { "" };
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        let spec = Spec { zero: self.zero && self.precision.is_none(), ..self };
        spec.pad(out, &[self.sign(value < 0), prefix].concat(), &(zeros + &digits));
    }

    fn float(self, out: &mut String, value: f64) {
        let size = value.abs();
        let body = match (self.verb.to_ascii_lowercase(), self.precision) {
            _ if value.is_nan() => return self.pad(out, "", "NaN"),
            _ if value.is_infinite() => return self.pad(out, if value < 0.0 { "-" } else { "+" }, "Inf"),
            ('f', precision) => format!("{size:.*}", precision.unwrap_or(6)),
            ('e', precision) => {
                let text = format!("{size:.*e}", precision.unwrap_or(6));
                let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
                format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
            }
            (_, None) => format_float(size, 6),
            (_, Some(precision)) => {
                let digits = precision.max(1);
                format_float(format!("{size:.*e}", digits - 1).parse().unwrap_or(size), digits as i32)
            }
        };
        let body = if self.verb.is_ascii_uppercase() { body.to_uppercase() } else { body };
        self.pad(out, self.sign(value.is_sign_negative()), &body);
    }
}
