//! What a check finds, and the place in an object that a check has reached.

use pkg_document::{Diagnostic, Entry, Node, Severity};
use pkg_resource::{Path, Resource, Segment};

use crate::Version;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Render,
    UnknownApi,
    UnknownField,
    WrongType,
    MissingField,
    InvalidValue,
    Duplicate,
    Cel,
    Selector,
    Mount,
    Reference,
    NoSchema,
    Unchecked,
}

impl Rule {
    /// The name that output gives it. Names are never changed.
    pub fn id(self) -> &'static str {
        match self {
            Rule::Render => "render",
            Rule::UnknownApi => "unknown-api",
            Rule::UnknownField => "unknown-field",
            Rule::WrongType => "wrong-type",
            Rule::MissingField => "missing-field",
            Rule::InvalidValue => "invalid-value",
            Rule::Duplicate => "duplicate",
            Rule::Cel => "cel",
            Rule::Selector => "selector",
            Rule::Mount => "mount",
            Rule::Reference => "reference",
            Rule::NoSchema => "no-schema",
            Rule::Unchecked => "unchecked",
        }
    }
}

pub(crate) fn report(found: &mut Vec<Finding>, object: &Resource, rule: Rule, diagnostic: Diagnostic) {
    let diagnostic = diagnostic.context(object.id()).or_at(object.origin());
    let diagnostic = if object.id().is_secret() { diagnostic.without_excerpt() } else { diagnostic };
    found.push(Finding { rule, diagnostic });
}

pub(crate) struct Site<'a> {
    pub(crate) object: &'a Resource,
    pub(crate) version: Version,
    pub(crate) path: Path,
    found: &'a mut Vec<Finding>,
}

impl<'a> Site<'a> {
    pub(crate) fn new(object: &'a Resource, version: Version, found: &'a mut Vec<Finding>) -> Self {
        Self { object, version, path: Path::default(), found }
    }

    pub(crate) fn within<T>(&mut self, segment: Segment, check: impl FnOnce(&mut Self) -> T) -> T {
        self.path.0.push(segment);
        let result = check(self);
        self.path.0.pop();
        result
    }

    pub(crate) fn within_key<T>(&mut self, key: &str, check: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Segment::Key(key.into()), check)
    }

    /// Whether a check finds no error. What it finds is not kept.
    pub(crate) fn passes(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let before = self.found.len();
        check(self);
        self.found.drain(before..).all(|finding| finding.diagnostic.severity() != Severity::Error)
    }

    /// Runs a check, and tells whether all that it saw had the right type and its required fields.
    pub(crate) fn is_sound(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let before = self.found.len();
        check(self);
        !self.found[before..].iter().any(|finding| matches!(finding.rule, Rule::WrongType | Rule::MissingField))
    }

    pub(crate) fn report(&mut self, rule: Rule, diagnostic: Diagnostic) {
        report(self.found, self.object, rule, diagnostic);
    }

    /// This place, as the subject of a sentence.
    pub(crate) fn subject(&self) -> String {
        if self.path.0.is_empty() { "the object".to_owned() } else { format!("`{}`", self.path) }
    }

    /// Reports that the node at this place `fails`, as in "must be at least 1".
    pub(crate) fn refuse(&mut self, rule: Rule, node: &Node, fails: &str) {
        self.report(rule, Diagnostic::error(format!("{} {fails}", self.subject())).at(node.origin));
    }

    /// `wanted` is as in "a string".
    pub(crate) fn wrong_type(&mut self, node: &Node, wanted: &str) {
        let found = node.type_name();
        let article = if found == "integer" { "an" } else { "a" };
        let error = Diagnostic::error(format!("{} must be {wanted}, not {article} {found}", self.subject()));
        let error = match (wanted, found) {
            ("a string", "integer" | "number" | "boolean") => error.hint("quote the value"),
            ("an integer" | "a number" | "a boolean", "string") => error.hint("if the value is quoted, unquote it"),
            ("a list", "map") => error.hint("each item of a list starts with `-`"),
            _ => error,
        };
        self.report(Rule::WrongType, error.at(node.origin));
    }

    pub(crate) fn unknown_field<'k>(&self, entry: &Entry, known: impl Iterator<Item = &'k str>) -> Diagnostic {
        Diagnostic::error(format!("{} has no field `{}`", self.subject(), entry.key))
            .at(entry.key_origin.or(entry.node.origin))
            .suggest(&entry.key, known)
    }
}
