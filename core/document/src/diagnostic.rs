//! Errors and warnings that point into the user's files.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Origin, Report, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// What sort of problem it is, for code that must treat some differently. No code reads a message for that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value that the package does not declare.
    UnknownValue,
    /// An overlay cannot be applied.
    Overlay,
    /// An overlay changes nothing.
    NoEffect,
    /// A server does not accept the credentials, or does not let them do this.
    Denied,
    /// No key at hand decrypts an encrypted file.
    MissingKey,
    /// A chart's hook has failed.
    Hook,
    Timeout,
    /// The user has stopped the run.
    Interrupted,
    #[default]
    Other,
}

/// What a hint advises. Its text names a command-line flag, so a caller without flags writes its own hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    Adopt,
    AdoptFrom,
    Recreate,
    DeleteData,
    RecreateWithData,
    DowngradeCrds,
    Regenerate,
    CreateNamespace,
    RaiseTimeout,
    Login,
}

/// What went wrong, where, and what to do. [`Diagnostic::report`] turns its origins into files and lines.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic(pub(crate) Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Details {
    pub(crate) severity: Severity,
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) at: Origin,
    pub(crate) labels: Vec<(Origin, String)>,
    /// The positions, of `at` and `labels`, after which a report names the value that supplied the node.
    pub(crate) traced: Vec<Origin>,
    pub(crate) notes: Vec<String>,
    pub(crate) hints: Vec<(String, Option<Remedy>)>,
    pub(crate) excerpts: bool,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message.into())
    }

    pub fn interrupted() -> Self {
        Self::error("interrupted").of_kind(ErrorKind::Interrupted)
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message.into())
    }

    fn new(severity: Severity, message: String) -> Self {
        let (kind, at, labels, traced, notes, hints) = Default::default();
        Self(Box::new(Details { severity, kind, message, at, labels, traced, notes, hints, excerpts: true }))
    }

    /// Sets the main position.
    pub fn at(mut self, origin: Origin) -> Self {
        self.0.at = origin;
        self
    }

    /// Sets the main position unless there is one.
    pub fn or_at(mut self, origin: Origin) -> Self {
        self.0.at = self.0.at.or(origin);
        self
    }

    /// Adds a related position, such as a caller or a candidate. It is shown as `file:line: text`, never quoted.
    pub fn label(mut self, origin: Origin, text: impl Into<String>) -> Self {
        self.0.labels.push((origin, text.into()));
        self
    }

    /// For each position so far, also says where the value that supplied its node was given. That is never quoted.
    pub fn with_suppliers(mut self) -> Self {
        self.0.traced = self.0.labels.iter().map(|(origin, _)| *origin).chain([self.0.at]).collect();
        self
    }

    /// Adds a fact that helps to understand the cause.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.0.notes.push(text.into());
        self
    }

    /// Adds a next step.
    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.0.hints.push((text.into(), None));
        self
    }

    /// Adds a next step that names a flag or a command.
    pub fn remedy(mut self, remedy: Remedy, text: impl Into<String>) -> Self {
        self.0.hints.push((text.into(), Some(remedy)));
        self
    }

    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }

    /// Adds "did you mean" if one of `candidates` is close to `name`.
    pub fn suggest<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match nearest(name, candidates) {
            Some(found) => self.hint(format!("did you mean `{}`?", found.as_ref())),
            None => self,
        }
    }

    /// Adds another problem, with its related positions, as related positions of this one.
    pub fn and(mut self, other: Diagnostic) -> Self {
        let Details { at, message, labels, .. } = *other.0;
        self.0.labels.push((at, message));
        self.0.labels.extend(labels);
        self
    }

    /// Puts `context: ` before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Shows the position but not the line, which may hold a secret.
    pub fn without_excerpt(mut self) -> Self {
        self.0.excerpts = false;
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn origin(&self) -> Origin {
        self.0.at
    }

    /// The same, with each position replaced.
    pub(crate) fn map_origins(mut self, mut replace: impl FnMut(Origin) -> Origin) -> Self {
        let Details { at, labels, traced, .. } = &mut *self.0;
        for origin in labels.iter_mut().map(|(origin, _)| origin).chain(traced).chain([at]) {
            *origin = replace(*origin);
        }
        self
    }

    pub fn report(&self, sources: &Sources) -> Report {
        Report::new(&self.0, sources)
    }
}

/// The message with its notes and hints, without positions.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))?;
        self.0.hints.iter().try_for_each(|(hint, _)| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `name` is most likely a typo for, if any is close.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_NAME: usize = 256;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let wanted = name.to_lowercase();
    let allowed = name.len().div_ceil(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&wanted, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < name.len())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The first `most` of the names, and how many more there are: `a, b and 3 more`.
pub fn some_of(names: &[String], most: usize) -> String {
    let shown = names[..names.len().min(most)].join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// A count with the words that agree with it: `1 Pod is`, `2 Pods are`.
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
