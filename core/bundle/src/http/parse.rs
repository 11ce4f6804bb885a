//! Reads the headers and the error bodies that servers send. The fuzz checks use this file too.

use std::collections::HashMap;

use serde_json::Value;

pub(super) const MAX_REASONS: usize = 3;
pub(super) const MAX_REASON_LENGTH: usize = 500;

/// The parameters of the `Bearer` challenge in `WWW-Authenticate` headers, by their names in lower case.
///
/// A header may list several challenges, as in `Basic realm="a", Bearer realm="b",service=c`.
pub(crate) fn bearer_parameters<'a>(headers: impl Iterator<Item = &'a str>) -> Option<HashMap<String, String>> {
    let mut parameters: Option<HashMap<String, String>> = None;
    for item in headers.flat_map(split_list) {
        let (names, value) = item.split_once('=').map_or((&*item, None), |(names, value)| (names, Some(value)));
        let mut words: Vec<&str> = names.split_whitespace().collect();
        let name = value.and_then(|_| words.pop());
        match words.first() {
            Some(_) if parameters.is_some() => break,
            Some(scheme) if scheme.eq_ignore_ascii_case("bearer") => parameters = Some(HashMap::new()),
            _ => {}
        }
        if let Some((parameters, (name, value))) = parameters.as_mut().zip(name.zip(value)) {
            parameters.entry(name.to_ascii_lowercase()).or_insert(value.trim().into());
        }
    }
    parameters
}

/// Splits a header at the commas that are not quoted, and takes the quotes and escapes out of each item.
fn split_list(header: &str) -> Vec<String> {
    let (mut items, mut item, mut is_quoted, mut characters) = (Vec::new(), String::new(), false, header.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => is_quoted = !is_quoted,
            '\\' if is_quoted => item.extend(characters.next()),
            ',' if !is_quoted => items.push(std::mem::take(&mut item)),
            other => item.push(other),
        }
    }
    items.push(item);
    items
}

/// Where `Link` headers say that the next page is. Like Helm, this takes a link without a `rel` for the next one.
pub(super) fn next_link<'a>(headers: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let is_next = |parameters: &str| {
        let mut pairs = parameters.split([';', ',']).filter_map(|parameter| parameter.split_once('='));
        pairs
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))
            .is_none_or(|(_, kinds)| kinds.split([' ', '"']).any(|kind| kind.eq_ignore_ascii_case("next")))
    };
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    Some(links.find(|(_, parameters)| is_next(parameters))?.0)
}

/// The text of a `Warning` header in the one form that the distribution specification allows: `299 - "text"`.
pub(super) fn warning_text(header: &str) -> Option<String> {
    let text = header.strip_prefix("299 - \"")?.strip_suffix('"')?;
    Some(text.replace("\\\"", "\"").chars().take(MAX_REASON_LENGTH).collect())
}

/// Reads the distribution specification's `errors`, the single objects that token services and proxies send, or plain
/// text. Pages of HTML and XML are passed over.
pub(super) fn reasons_in(body: &[u8]) -> Vec<String> {
    let describe = |error: &Value| {
        let fields = ["code", "error", "message", "error_description", "detail", "details"].map(|key| &error[key]);
        let mut parts: Vec<String> = fields.into_iter().filter_map(text_of).collect();
        parts.dedup();
        Some(parts.join(": ")).filter(|reason| !reason.is_empty())
    };
    match serde_json::from_slice::<Value>(body) {
        Ok(body) => match body["errors"].as_array() {
            Some(errors) => errors.iter().filter_map(describe).take(MAX_REASONS).collect(),
            None => describe(&body).into_iter().collect(),
        },
        Err(_) => {
            let text = str::from_utf8(body).unwrap_or_default().trim();
            text.lines().next().filter(|_| !text.starts_with('<')).map(str::to_owned).into_iter().collect()
        }
    }
}

fn text_of(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    (!matches!(text.as_str(), "" | "null" | "{}" | "[]")).then_some(text)
}
