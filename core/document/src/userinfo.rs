//! Keeps the user and password of a URL out of what is printed or stored. Git hosts take a token as the user's name.

use std::ops::Range;

/// Where the `user[:password]@` of each HTTP or HTTPS URL in the text is. SSH's user is no secret.
fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let has_scheme = |scheme: &str| {
            at.checked_sub(scheme.len())
                .and_then(|from| text.get(from..at))
                .is_some_and(|it| it.eq_ignore_ascii_case(scheme))
        };
        let start = at + separator.len();
        let authority = text[start..].split(|c: char| c.is_whitespace() || "/?#\"`".contains(c)).next()?;
        let end = start + authority.rfind('@')? + 1;
        (has_scheme("http") || has_scheme("https")).then_some(start..end)
    })
}

/// The text without the user and password of any HTTP or HTTPS URL in it.
pub fn without_userinfo(text: &str) -> String {
    let (mut result, mut from) = (String::new(), 0);
    for range in find(text) {
        result += &text[from..range.start];
        from = range.end;
    }
    result + &text[from..]
}

/// The text with `*` for each byte of a user and password, so that offsets into it stay right.
pub(crate) fn masked(text: &str) -> String {
    let mut result = text.to_owned();
    for range in find(text) {
        result.replace_range(range.start..range.end - 1, &"*".repeat(range.len() - 1));
    }
    result
}
