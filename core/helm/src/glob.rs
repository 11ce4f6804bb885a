//! Compiles the path patterns of `.Files.Glob` and `.helmignore`.

use regex::Regex;

/// `*` and `?` stop at a slash and `**` does not; `[…]` is a class and `{a,b}` a choice.
pub(crate) fn compile(pattern: &str) -> Option<Regex> {
    let (mut out, mut chars, mut choices) = (String::from("(?s)^"), pattern.chars().peekable(), 0);
    let literal = |c: char| regex::escape(c.encode_utf8(&mut [0; 4]));
    while let Some(c) = chars.next() {
        match c {
            '*' => out.push_str(if chars.next_if_eq(&'*').is_some() { ".*" } else { "[^/]*" }),
            '?' => out.push_str("[^/]"),
            '[' => {
                out.push_str(if chars.next_if(|c| matches!(c, '!' | '^')).is_some() { "[^" } else { "[" });
                while let Some(c) = chars.next_if(|c| *c != ']') {
                    out += &if c == '-' { c.to_string() } else { literal(c) };
                }
                out.push(chars.next()?);
            }
            '{' => {
                choices += 1;
                out.push_str("(?:");
            }
            ',' if choices > 0 => out.push('|'),
            '}' if choices > 0 => {
                choices -= 1;
                out.push(')');
            }
            '\\' => out += &literal(chars.next()?),
            _ => out += &literal(c),
        }
    }
    Regex::new(&(out + "$")).ok()
}
