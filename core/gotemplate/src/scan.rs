//! The words and literals inside an action.

use pkg_document::yaml::scalar::split_base;

use crate::Text;
use crate::syntax::Constant;

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// The identifier at the start of `text`, which may be empty.
pub(crate) fn word(text: &str) -> &str {
    static IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte == b'_' || byte.is_ascii_alphanumeric();
            byte += 1;
        }
        table
    };
    let ascii = text.bytes().position(|byte| !IN_WORD[usize::from(byte)]).unwrap_or(text.len());
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return &text[..ascii];
    }
    &text[..text.find(|c: char| c != '_' && !c.is_alphanumeric()).unwrap_or(text.len())]
}

/// The content and length of the quoted literal at the start of `text`.
pub(crate) fn quoted(text: &str) -> Option<(Text, usize)> {
    let bytes = text.as_bytes();
    let quote = *bytes.first()?;
    if quote == b'`' {
        let length = text[1..].find('`')?;
        return Some((text[1..=length].replace('\r', "").into(), length + 2));
    }
    let plain = 1 + bytes[1..].iter().position(|&byte| byte == quote || byte == b'\\' || byte == b'\n')?;
    if bytes[plain] == quote {
        return Some((text[1..plain].into(), plain + 1));
    }
    let (mut content, mut at) = (bytes[1..plain].to_vec(), plain);
    loop {
        match *bytes.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1 + escape(&text[at + 1..], quote, &mut content)?,
            byte if byte == quote => return Some((Text::from_bytes(&content), at + 1)),
            byte => {
                content.push(byte);
                at += 1;
            }
        }
    }
}

/// Reads what follows a backslash, and gives its length.
fn escape(text: &str, quote: u8, content: &mut Vec<u8>) -> Option<usize> {
    let digits = |start: usize, end: usize, radix: u32| u32::from_str_radix(text.get(start..end)?, radix).ok();
    let (byte, length) = match *text.as_bytes().first()? {
        b'a' => (7, 1),
        b'b' => (8, 1),
        b'f' => (12, 1),
        b'n' => (b'\n', 1),
        b'r' => (b'\r', 1),
        b't' => (b'\t', 1),
        b'v' => (11, 1),
        b'x' => (digits(1, 3, 16)? as u8, 3),
        b'0'..=b'7' => (u8::try_from(digits(0, 3, 8)?).ok()?, 3),
        letter @ (b'u' | b'U') => {
            let length = if letter == b'u' { 5 } else { 9 };
            content.extend_from_slice(char::from_u32(digits(1, length, 16)?)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(length);
        }
        byte if byte == quote || byte == b'\\' => (byte, 1),
        _ => return None,
    };
    content.push(byte);
    Some(length)
}

/// The value and length of the number at the start of `text`.
pub(crate) fn number(text: &str) -> Option<(Constant, usize)> {
    let bytes = text.as_bytes();
    let continues = |at: usize| match bytes[at] {
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E' | b'p' | b'P'),
        byte => byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_',
    };
    let length = (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
    let literal = &text[..length];
    if let Some(value) = integer(literal) {
        return Some((Constant::Int(value), length));
    }
    let digits = literal.replace('_', "").to_ascii_lowercase();
    let value = hexadecimal_float(&digits).or_else(|| digits.parse().ok())?;
    (value.is_finite() && digits.contains(['.', 'e', 'p'])).then_some((Constant::Float(value), length))
}

/// A number such as `0x1.8p10`.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.trim_start_matches(['+', '-']).strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let size = digits as f64 * 2f64.powi(exponent.parse::<i32>().ok()?.saturating_sub(4 * fraction.len() as i32));
    Some(if text.starts_with('-') { -size } else { size })
}

/// An integer in Go's syntax, where a prefix gives the base.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = split_base(unsigned);
    if unsigned.starts_with('_') || digits.ends_with('_') || digits.contains(['+', '-']) || digits.contains("__") {
        return None;
    }
    let magnitude = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    i64::try_from(if text.starts_with('-') { -magnitude } else { magnitude }).ok()
}
