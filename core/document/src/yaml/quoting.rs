//! Chooses how a string must be written to read back as itself.

use super::{Dialect, scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Plain,
    Single,
    Double,
    Literal,
}

/// Chooses as Go's library does. If `portable`, it also quotes what any other YAML reader might give a type.
pub(super) fn choose(text: &str, is_key: bool, portable: bool) -> Quoting {
    if is_word(text) {
        return Quoting::Plain;
    }
    if any_byte(text, |byte| !matches!(byte, b'\n' | b' '..=b'~')) && text.chars().any(needs_escape) {
        Quoting::Double
    } else if text.contains('\n') {
        let loses_space = text.ends_with(' ') || text.contains(" \n");
        if is_key || loses_space { Quoting::Double } else { Quoting::Literal }
    } else if go_gives_a_type(text) || portable && others_may_give_a_type(text) {
        Quoting::Double
    } else if looks_like_syntax(text) {
        Quoting::Single
    } else {
        Quoting::Plain
    }
}

/// Most strings are such words, which no reader takes for anything else.
fn is_word(text: &str) -> bool {
    static IN_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'/' | b'_');
            byte += 1;
        }
        table
    };
    let may_be_typed = match text.as_bytes() {
        [b'f' | b'F', _, _, _, _] | [b'n' | b'N' | b't' | b'T', b'u' | b'U' | b'r' | b'R', _, _] => true,
        [first, rest @ ..] => !first.is_ascii_alphabetic() || rest.len() < 3,
        [] => true,
    };
    !may_be_typed && text.bytes().all(|byte| IN_WORD[usize::from(byte)])
}

/// Without an early exit, the loop is vectorised.
pub(super) fn any_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    text.bytes().fold(false, |found, byte| found | test(byte))
}

/// Go's library also escapes tabs and everything beyond the basic plane.
pub(super) fn needs_escape(char: char) -> bool {
    matches!(char, '\u{2028}' | '\u{2029}' | '\u{feff}')
        || !matches!(char, '\n' | ' '..='~' | '\u{a0}'..='\u{d7ff}' | '\u{e000}'..='\u{fffd}')
}

fn go_gives_a_type(text: &str) -> bool {
    scalar::typed(text, Dialect::Kubernetes).is_some() || is_base_60(text) || scalar::timestamp(text).is_some()
}

/// YAML 1.1 reads `1:30` as 90.
fn is_base_60(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !text.starts_with(|char: char| char.is_ascii_digit()) {
        return false;
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    let sixtieth = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    digits(first) && digits(fraction) && rest.split(':').all(sixtieth)
}

fn others_may_give_a_type(text: &str) -> bool {
    const WORDS: [&str; 9] = ["=", "<<", "null", "true", "false", "yes", "no", "on", "off"];
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => true,
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', b'0'..=b'9', ..] => true,
        digits @ [b'0'..=b'9' | b'.' | b'_', ..] => digits.iter().all(|byte| b"0123456789_.:+-eE".contains(byte)),
        _ => WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)),
    }
}

fn looks_like_syntax(text: &str) -> bool {
    let starts_like_syntax = match text.as_bytes() {
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => true,
    };
    starts_like_syntax
        || text.ends_with([' ', ':'])
        || any_byte(text, |byte| matches!(byte, b':' | b'#')) && (text.contains(": ") || text.contains(" #"))
}
