//! Selectors, which choose releases by their labels.

use pkg_document::{Diagnostic, Node};

use crate::Result;

/// A release is selected if all the terms of any one selector hold, or if there is no selector.
#[derive(Clone, Default)]
pub struct Selectors(Vec<Vec<Term>>);

#[derive(Clone)]
struct Term {
    label: String,
    value: String,
    is_equal: bool,
}

impl Selectors {
    pub fn parse(selectors: &[Node]) -> Result<Self> {
        let parse = |selector: &Node| {
            selector
                .text()
                .split(',')
                .map(|term| Term::parse(term).map_err(|error| error.at(selector.origin)))
                .collect()
        };
        selectors.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn matches(&self, labels: &Node) -> bool {
        let holds = |term: &Term| (labels[term.label.as_str()].as_str() == Some(&term.value)) == term.is_equal;
        self.0.is_empty() || self.0.iter().any(|terms| terms.iter().all(holds))
    }

    /// Whether each selector of one wants another value for some label than each selector of the other.
    pub(crate) fn exclude(&self, other: &Self) -> bool {
        let clash = |a: &Term, b: &Term| a.is_equal && b.is_equal && a.label == b.label && a.value != b.value;
        let conflict = |ours: &[Term], theirs: &[Term]| ours.iter().any(|a| theirs.iter().any(|b| clash(a, b)));
        let both_select = !self.0.is_empty() && !other.0.is_empty();
        both_select && self.0.iter().all(|ours| other.0.iter().all(|theirs| conflict(ours, theirs)))
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self> {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|it| it.is_ascii_alphanumeric() || "_./+-".contains(it));
        let term = text.split_once('=').map(|(label, value)| Term {
            label: label.strip_suffix('!').unwrap_or(label).to_owned(),
            value: value.to_owned(),
            is_equal: !label.ends_with('!'),
        });
        term.filter(|term| is_word(&term.label) && is_word(&term.value)).ok_or_else(|| {
            Diagnostic::error(format!("the selector `{text}` is malformed")).hint("write LABEL=VALUE or LABEL!=VALUE")
        })
    }
}
