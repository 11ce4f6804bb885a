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
    let escapes = !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.chars().any(needs_escape);
    if escapes {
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
        || text.as_bytes().windows(2).any(|pair| matches!(pair, b": " | b" #"))
}
