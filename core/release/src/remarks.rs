//! A revision's description and labels.

use std::collections::BTreeMap;

use pkg_deploy::{Remarks, Revision};
use pkg_document::Diagnostic;
use pkg_spec::Inputs;

/// All revisions share the record's head, so each may take only so much of it.
const MAX_DESCRIPTION: usize = 1024;
const MAX_LABELS: usize = 64;

/// The labels that Helm gives each of its records.
pub(crate) const RESERVED_LABELS: [&str; 6] = ["name", "owner", "status", "version", "createdAt", "modifiedAt"];

/// The remarks of the revision after `latest`. Labels carry over, and a description does not.
pub(crate) fn next(
    latest: Option<&Revision>,
    given: &Inputs,
    app_version: Option<&str>,
) -> Result<Remarks, Diagnostic> {
    let description = given.description.clone().filter(|text| !text.is_empty());
    if description.as_ref().is_some_and(|text| text.len() > MAX_DESCRIPTION) {
        return Err(Diagnostic::error(format!("the description is past the limit of {MAX_DESCRIPTION} bytes")));
    }
    let mut labels: BTreeMap<_, _> = latest.map(|it| it.remarks.labels.clone()).unwrap_or_default();
    for (key, value) in &given.labels {
        check_label(key, value)?;
        match value.as_str() {
            "null" => labels.remove(key),
            _ => labels.insert(key.clone(), value.clone()),
        };
    }
    if labels.len() > MAX_LABELS && !given.labels.is_empty() {
        let error = Diagnostic::error(format!("the release would be past the limit of {MAX_LABELS} labels"));
        return Err(error.hint("`--labels KEY=null` removes one"));
    }
    Ok(Remarks { app_version: app_version.and_then(clipped), description, labels })
}

/// A text of someone else's, cut to the length of a description. `None` if it is empty.
pub(crate) fn clipped(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_DESCRIPTION)].to_owned())
}

/// Whether a run would add nothing to what is recorded. The app's version follows from the package, and older records
/// lack it, so it takes no part.
pub(crate) fn are_recorded(wanted: &Remarks, recorded: &Remarks) -> bool {
    wanted.labels == recorded.labels && (wanted.description.is_none() || wanted.description == recorded.description)
}

fn check_label(key: &str, value: &str) -> Result<(), Diagnostic> {
    if RESERVED_LABELS.contains(&key) {
        let error = Diagnostic::error(format!("the label `{key}` is reserved"));
        return Err(error.note(format!("these are: {}", RESERVED_LABELS.join(", "))));
    }
    let is_word = |text: &str, longest: usize| {
        let is_plain = |it: char| it.is_ascii_alphanumeric();
        text.len() <= longest
            && text.starts_with(is_plain)
            && text.ends_with(is_plain)
            && text.chars().all(|it| is_plain(it) || "-_.".contains(it))
    };
    let is_domain = |text: &str| {
        text.len() <= 253
            && text.split('.').all(|part| is_word(part, 253))
            && !text.contains(|it: char| it == '_' || it.is_ascii_uppercase())
    };
    let is_key = key.split_once('/').map_or(is_word(key, 63), |(domain, name)| is_domain(domain) && is_word(name, 63));
    if is_key && (value.is_empty() || is_word(value, 63)) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{key}={value}` is not a valid label"))
        .note("a name or a value has up to 63 letters, digits, `-`, `_` and `.`, and a letter or digit at each end"))
}
