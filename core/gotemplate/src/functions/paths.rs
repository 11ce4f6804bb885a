//! Paths and URLs, as Go takes them apart.

use std::fmt::Write;

use super::{Function, derives, ok};
use crate::{Engine, Result, Text, Value, fail};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("base", 1, 1, |_, a| {
        let path = a[0].str()?;
        let name = path.rsplit('/').find(|name| !name.is_empty());
        ok(name.unwrap_or(if path.is_empty() { "." } else { "/" }))
    }),
    derives("dir", 1, 1, |_, a| ok(clean(a[0].str()?.trim_end_matches(|c| c != '/')))),
    derives("clean", 1, 1, |_, a| ok(clean(a[0].str()?))),
    derives("ext", 1, 1, |_, a| {
        let path = a[0].str()?;
        ok(path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or(""))
    }),
    derives("isAbs", 1, 1, |_, a| ok(a[0].str()?.starts_with('/'))),
    derives("urlParse", 1, 1, parse_url),
    derives("urlJoin", 1, 1, join_url),
];

pub(super) fn clean(path: &str) -> String {
    let (rooted, mut names) = (path.starts_with('/'), Vec::new());
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            ".." if rooted => {}
            _ => names.push(name),
        }
    }
    let lead = if rooted {
        "/"
    } else if names.is_empty() {
        "."
    } else {
        ""
    };
    lead.to_owned() + &names.join("/")
}

/// Percent-encodes all but unreserved characters and those in `also`.
pub(super) fn escape(text: &str, also: &str) -> String {
    let mut out = String::new();
    for &byte in Text::from(text).raw().iter() {
        if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || also.as_bytes().contains(&byte) {
            out.push(byte.into());
        } else {
            _ = write!(out, "%{byte:02X}");
        }
    }
    out
}

fn unescape(text: &str) -> Result<Value> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let Some(Ok(byte)) = part.get(..2).map(hex::decode) else { return fail("invalid URL escape") };
        bytes.extend(byte.into_iter().chain(part[2..].bytes()));
    }
    ok(Text::from_bytes(&bytes))
}

fn parse_url(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let url = a[0].str()?;
    let (rest, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_scheme = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = rest.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", rest));
    let (opaque, rest) = if scheme.is_empty() || rest.starts_with('/') { ("", rest) } else { (rest, "") };
    let (authority, path) =
        rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
    let colon_first = authority.is_empty() && path.split('/').next().is_some_and(|first| first.contains(':'));
    if colon_first || host.contains(' ') || url.contains(char::is_control) || !port.bytes().all(|b| b.is_ascii_digit())
    {
        return fail("unable to parse url");
    }
    Ok(Value::map([
        ("scheme", scheme.to_lowercase().into()),
        ("host", host.into()),
        ("hostname", name.trim_matches(['[', ']']).into()),
        ("path", unescape(path)?),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", unescape(fragment)?),
        ("userinfo", user.into()),
    ]))
}

fn join_url(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let parts = a[0].dict()?;
    let part = |name: &str| parts.get(name).map_or(Ok(String::new()), |value| value.str().map(str::to_owned));
    let around =
        |before: &str, text: String, after: &str| if text.is_empty() { text } else { [before, &text, after].concat() };
    let mut url = around("", part("scheme")?, ":");
    let (authority, path) = (around("", part("userinfo")?, "@") + &part("host")?, escape(&part("path")?, "$&+,/:;=@"));
    if part("opaque")?.is_empty() {
        let slashes = if !authority.is_empty() || !url.is_empty() && !path.is_empty() { "//" } else { "" };
        let slash = if authority.is_empty() || path.is_empty() || path.starts_with('/') { "" } else { "/" };
        url.extend([slashes, &authority, slash, &path]);
    }
    let fragment = around("#", escape(&part("fragment")?, "$&+,/:;=?@!()*"), "");
    ok(url + &part("opaque")? + &around("?", part("query")?, "") + &fragment)
}
