//! The `%` operator and the `format` method. Neither takes widths or precisions.

use super::builtins::{character, only_character};
use crate::text::float_text;
use crate::{Args, Kind, Result, Thread, Value, fail, index};

pub(crate) fn interpolate(thread: &Thread, mut format: &str, operand: &Value) -> Result<String> {
    let values = if let Kind::Tuple(tuple) = &operand.kind { tuple.items().clone() } else { vec![operand.clone()] };
    let (mut out, mut used) = (String::new(), 0);
    while let Some((before, mut rest)) = format.split_once('%') {
        thread.spend(1)?;
        out.push_str(before);
        if let Some(rest) = rest.strip_prefix('%') {
            out.push('%');
            format = rest;
            continue;
        }
        let value = if let Some(keyed) = rest.strip_prefix('(') {
            let Some((key, after)) = keyed.split_once(')') else { return fail("incomplete format key") };
            rest = after;
            index::get(thread, operand, &key.into())?
        } else {
            values.get(used).cloned().map_or_else(|| fail("not enough arguments for format string"), Ok)?
        };
        let Some(conversion) = rest.chars().next() else { return fail("incomplete format") };
        convert(thread, &mut out, conversion, &value)?;
        thread.check_size(out.len())?;
        format = &rest[conversion.len_utf8()..];
        used += 1;
    }
    if used < values.len() {
        return fail("too many arguments for format string");
    }
    Ok(out + format)
}

fn convert(thread: &Thread, out: &mut String, conversion: char, value: &Value) -> Result<()> {
    let integer = |radix| value.truncated().map(|whole| whole.as_big().unwrap_or_default().to_str_radix(radix));
    let text = match conversion {
        's' => return value.write_str(thread, out),
        'r' => value.repr(thread)?,
        'd' | 'i' => integer(10)?,
        'o' => integer(8)?,
        'x' | 'X' => integer(16)?,
        'e' | 'E' | 'f' | 'F' | 'g' | 'G' => float(value.as_float()?, conversion.to_ascii_lowercase()),
        'c' => if value.is_number() { character(value) } else { only_character(value) }?.to_string(),
        _ => return fail(format!("unknown conversion %{conversion}")),
    };
    out.push_str(&if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text });
    Ok(())
}

fn float(value: f64, conversion: char) -> String {
    match (conversion, format!("{value:.6e}").split_once('e')) {
        ('e', Some((digits, exponent))) => format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default()),
        ('f', Some(_)) => format!("{value:.6}"),
        _ => float_text(value),
    }
}

pub(super) fn format(thread: &Thread, mut format: &str, args: &Args) -> Result<String> {
    let mut out = String::new();
    let mut fields = Fields { args, next: 0, numbered: false };
    while let Some(start) = format.find(['{', '}']) {
        thread.spend(1)?;
        let (before, rest) = format.split_at(start);
        out.push_str(before);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            out.push_str(&rest[..1]);
            format = &rest[2..];
            continue;
        }
        let Some((field, after)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) else {
            return fail(format!("unmatched '{}' in format", &rest[..1]));
        };
        let (field, specification) = field.split_once(':').unwrap_or((field, ""));
        let (name, conversion) = field.split_once('!').unwrap_or((field, "s"));
        let value = fields.find(name)?;
        match conversion {
            _ if !specification.is_empty() => return fail("format spec features not supported in replacement fields"),
            "s" => value.write_str(thread, &mut out)?,
            "r" => Value::from(value.repr(thread)?).write_str(thread, &mut out)?,
            _ => return fail("unknown conversion: only !s and !r exist"),
        }
        format = after;
    }
    Ok(out + format)
}

struct Fields<'a> {
    args: &'a Args,
    next: usize,
    numbered: bool,
}

impl<'a> Fields<'a> {
    fn find(&mut self, name: &str) -> Result<&'a Value> {
        let index = if name.is_empty() {
            self.next += 1;
            self.next - 1
        } else if let Ok(index) = name.parse() {
            self.numbered = true;
            index
        } else {
            let found = self.args.named.iter().find(|named| named.0 == name);
            return found.map_or_else(|| fail(format!("keyword {name} not found")), |named| Ok(&named.1));
        };
        if self.numbered && self.next > 0 {
            return fail("cannot mix automatic and manual field numbering");
        }
        self.args.positional.get(index).map_or_else(|| fail("tuple index out of range"), Ok)
    }
}
