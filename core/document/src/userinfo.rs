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

/// The text with `*` for each byte of a user, a password or a query's value, so that offsets into it stay right.
pub(crate) fn masked(text: &str) -> String {
    let mut result = text.to_owned();
    for range in find(text) {
        result.replace_range(range.start..range.end - 1, &"*".repeat(range.len() - 1));
    }
    for range in query_values(text) {
        result.replace_range(range.clone(), &"*".repeat(range.len()));
    }
    result
}

/// Where the values in the queries of HTTP and HTTPS URLs are, but for those that choose a revision.
fn query_values(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, _) in text.match_indices("http://").chain(text.match_indices("https://")) {
        let url = text[at..].split(|c: char| c.is_whitespace() || "#\"'`".contains(c)).next().unwrap_or_default();
        let Some((address, query)) = url.split_once('?') else { continue };
        let mut start = at + address.len() + 1;
        for pair in query.split('&') {
            let key = pair.split_once('=').map(|(key, _)| key).filter(|key| !matches!(*key, "ref" | "version"));
            found.extend(key.map(|key| start + key.len() + 1..start + pair.len()));
            start += pair.len() + 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_is_masked_as_a_user_and_in_a_query() {
        let masked = super::masked("- https://me@host/a.yaml?token=abc&ref=v1 # why?x=y");
        assert_eq!(masked, "- https://**@host/a.yaml?token=***&ref=v1 # why?x=y");
    }
}
