//! What an unquoted scalar means, and how Go prints numbers.

use base64::Engine;
use granit_parser::{ScalarStyle, Tag};

use super::Dialect;
use crate::{Str, Value};

/// The value of a scalar event. The error says what is wrong with its tag.
pub fn of_event(text: &str, style: ScalarStyle, tag: Option<&Tag>, dialect: Dialect) -> Result<Value, String> {
    let Some(tag) = tag else {
        return Ok(if matches!(style, ScalarStyle::Plain { .. }) { resolve(text, dialect) } else { text.into() });
    };
    let name = tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default();
    match (&*name, resolve(text, Dialect::Kubernetes)) {
        ("null", value @ Value::Null)
        | ("bool", value @ Value::Bool(_))
        | ("int", value @ (Value::Int(_) | Value::BigInt(_)))
        | ("float", value @ Value::Float(_)) => Ok(value),
        ("float", Value::Int(value)) => Ok(Value::Float(value as f64)),
        ("null" | "bool" | "int" | "float", _) => Err(format!("this value cannot be read as `!!{name}`")),
        ("binary", _) => {
            let decoded = base64::engine::general_purpose::STANDARD.decode(text.split_whitespace().collect::<String>());
            let text = decoded.ok().and_then(|bytes| String::from_utf8(bytes).ok());
            text.map(Value::from).ok_or_else(|| "`!!binary` must hold UTF-8 text in base64".to_owned())
        }
        _ => Ok(text.into()),
    }
}

/// The value of an unquoted, untagged scalar.
pub fn resolve(text: &str, dialect: Dialect) -> Value {
    typed(text, dialect).unwrap_or_else(|| text.into())
}

/// The value of an unquoted scalar, unless it is just its text.
pub(super) fn typed(text: &str, dialect: Dialect) -> Option<Value> {
    let old_words = dialect == Dialect::Kubernetes;
    match text.as_bytes().first() {
        None => Some(Value::Null),
        Some(b'0'..=b'9' | b'+' | b'-' | b'.') => {
            number(text).or_else(|| if old_words { None } else { timestamp(text).map(Value::from) })
        }
        Some(_) if text.len() > 5 => None,
        Some(_) => match text {
            "~" | "null" | "Null" | "NULL" => Some(Value::Null),
            "true" | "True" | "TRUE" => Some(Value::Bool(true)),
            "false" | "False" | "FALSE" => Some(Value::Bool(false)),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if old_words => Some(Value::Bool(true)),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if old_words => Some(Value::Bool(false)),
            _ => None,
        },
    }
}

fn number(text: &str) -> Option<Value> {
    match text {
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => return Some(Value::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => return Some(Value::Float(f64::NEG_INFINITY)),
        ".nan" | ".NaN" | ".NAN" => return Some(Value::Float(f64::NAN)),
        _ => {}
    }
    let stripped;
    let text = if text.contains('_') && !text.starts_with('.') {
        stripped = text.replace('_', "");
        &stripped
    } else {
        text
    };
    integer(text).or_else(|| {
        // Rust's parser also takes "inf" and "nan".
        let numeric = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E'));
        numeric.then(|| text.parse().ok()).flatten().filter(|value: &f64| value.is_finite()).map(Value::Float)
    })
}

/// The base that an unsigned integer's prefix gives it in Go, and the digits after the prefix.
pub fn split_base(unsigned: &str) -> (u32, &str) {
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    }
}

fn integer(text: &str) -> Option<Value> {
    let negative = text.starts_with('-');
    let (radix, digits) = split_base(text.strip_prefix(['+', '-']).unwrap_or(text));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    let Ok(magnitude) = u64::from_str_radix(digits, radix) else {
        return (radix == 10).then(|| Value::BigInt(text.trim_start_matches('+').into()));
    };
    let value = if negative { -i128::from(magnitude) } else { i128::from(magnitude) };
    Some(i64::try_from(value).map_or_else(|_| Value::BigInt(value.to_string().into()), Value::Int))
}

/// The RFC 3339 form of a scalar that Go's YAML library takes for a date or time.
pub fn timestamp(text: &str) -> Option<String> {
    fn fields(text: &str, separator: char, first_width: usize) -> Option<[u32; 3]> {
        let mut parts = text.split(separator);
        let mut next = |width: usize| {
            let part = parts.next().filter(|part| part.len() <= width && part.bytes().all(|b| b.is_ascii_digit()))?;
            part.parse().ok()
        };
        let found = [next(first_width)?, next(2)?, next(2)?];
        parts.next().is_none().then_some(found)
    }

    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let (date, clock) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0"));
    let [year, month, day] = fields(date, '-', 4)?;
    let zoned = text[date.len()..].starts_with(['T', 't']);
    let (clock, zone) = if zoned { clock.split_at(clock.find(['Z', '+', '-'])?) } else { (clock, "Z") };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let [hour, minute, second] = fields(clock, ':', 2)?;

    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = [31, 28 + u32::from(leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let valid_date = (1..=*days.get((month as usize).checked_sub(1)?)?).contains(&day);
    let valid_fraction = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let valid_zone =
        matches!(zone.as_bytes(), b"Z" | [b'+' | b'-', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
    (valid_date && valid_fraction && valid_zone && hour < 24 && minute < 60 && second < 60).then(|| {
        let fraction = format!(".{fraction:.9}");
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        let zone = if zone.ends_with("00:00") { "Z" } else { zone };
        format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}")
    })
}

/// The shortest text that reads back as the finite `value`, laid out as Go does: with an exponent when that is below
/// -4 or at least `exponent_from`, which is 6 for Go's `%v` and `%g`, and 21 for its JSON encoder.
pub fn format_float(value: f64, exponent_from: i32) -> String {
    let scientific = format!("{value:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if exponent < -4 || exponent >= exponent_from => format!("{digits}e{exponent:+03}"),
        _ => value.to_string(),
    }
}

/// The string that a scalar becomes as the key of a JSON object; `None` for a list or map.
pub fn key_text(value: &Value) -> Option<Str> {
    Some(match value {
        Value::Str(text) | Value::BigInt(text) => text.clone(),
        Value::Null => "null".into(),
        Value::Bool(value) => value.to_string().into(),
        Value::Int(value) => value.to_string().into(),
        Value::Float(value) => format_float(*value, 6).into(),
        Value::Seq(_) | Value::Map(_) => return None,
    })
}
