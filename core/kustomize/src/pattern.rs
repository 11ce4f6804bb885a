//! Regular expressions, compiled only if they need to be: nearly all are names, with at most a dot in them.

use pkg_document::{Diagnostic, Str};
use regex::Regex;

use crate::Result;

pub(crate) enum Pattern {
    /// Matches the whole text. A `.` stands for any character.
    Whole(Str),
    /// Matches any part of the text.
    Part(Str),
    Regex(Regex),
}

impl Pattern {
    pub(crate) fn whole(pattern: &str) -> Result<Self> {
        if is_simple(pattern) { Ok(Self::Whole(pattern.into())) } else { Self::regex(&format!("^(?:{pattern})$")) }
    }

    pub(crate) fn part(pattern: &str) -> Result<Self> {
        if is_simple(pattern) && !pattern.contains('.') { Ok(Self::Part(pattern.into())) } else { Self::regex(pattern) }
    }

    pub(crate) fn regex(pattern: &str) -> Result<Self> {
        Regex::new(pattern).map(Self::Regex).map_err(|error| {
            Diagnostic::error(format!("`{pattern}` is not a valid regular expression")).note(error.to_string())
        })
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Whole(pattern) => strip_simple(pattern, text) == Some(""),
            Self::Part(pattern) => text.contains(pattern.as_str()),
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    /// The only text that matches, if there is just one.
    pub(crate) fn literal(&self) -> Option<&str> {
        match self {
            Self::Whole(pattern) if !pattern.contains('.') => Some(pattern.as_str()),
            _ => None,
        }
    }
}

/// Whether a pattern has no operator other than `.`.
pub(crate) fn is_simple(pattern: &str) -> bool {
    !pattern.contains(['\\', '+', '*', '?', '(', ')', '|', '[', ']', '{', '}', '^', '$'])
}

/// What follows in `text` if it starts with a match of a simple pattern.
pub(crate) fn strip_simple<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text.chars();
    let matched = pattern.chars().all(|wanted| rest.next().is_some_and(|found| wanted == found || wanted == '.'));
    matched.then_some(rest.as_str())
}

/// For each character of a simple pattern, whether it is a dot. A text under a pattern's mask equals the pattern if
/// it matches, so matches can be looked up.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Mask(Vec<bool>);

impl Mask {
    pub(crate) fn of(pattern: &str) -> Self {
        Self(pattern.chars().map(|c| c == '.').collect())
    }

    /// The start of `text` with the mask's dots put in, and what follows.
    pub(crate) fn cover<'a>(&self, text: &'a str) -> Option<(String, &'a str)> {
        let mut rest = text.chars();
        let covered = self.0.iter().map(|is_dot| rest.next().map(|c| if *is_dot { '.' } else { c }));
        Some((covered.collect::<Option<_>>()?, rest.as_str()))
    }
}
