//! A diagnostic with its positions resolved, ready to show without the run's sources.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use crate::diagnostic::Details;
use crate::userinfo::masked;
use crate::{Diagnostic, ErrorKind, Location, Origin, Remedy, Severity, Source, Sources, without_userinfo};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub severity: Severity,
    #[serde(skip_serializing_if = "is_other")]
    pub kind: ErrorKind,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
    /// One for each hint.
    #[serde(skip)]
    remedies: Vec<Option<Remedy>>,
}

fn is_other(kind: &ErrorKind) -> bool {
    *kind == ErrorKind::Other
}

/// One line, and the offset in it to point at.
#[derive(Clone, Debug)]
struct Excerpt {
    line: String,
    offset: usize,
}

impl Excerpt {
    fn new(source: &Source, offset: usize) -> Option<Self> {
        let (_, start) = source.line_of(offset);
        let line = source.text()[start..].lines().next()?;
        Some(Self { line: masked(line), offset: (offset - start).min(line.len()) })
    }

    fn word(&self) -> std::ops::Range<usize> {
        let rest = &self.line[self.offset..];
        self.offset..self.offset + rest.find([' ', ',', '(', ')', ']', '}']).unwrap_or(rest.len())
    }
}

impl Report {
    pub(crate) fn new(details: &Details, sources: &Sources) -> Self {
        let position = sources.resolve(details.at);
        let quotable = position.as_ref().filter(|(source, _)| details.excerpts && source.is_quotable());
        let supplier = |origin: &Origin| {
            let place = details.traced.contains(origin).then(|| sources.locate_supplier(*origin))??;
            (sources.locate(*origin)? != place).then(|| format!("{place}: the value comes from here"))
        };
        let labels = details.labels.iter().flat_map(|(origin, text)| {
            let label = sources.locate(*origin).map_or_else(|| text.clone(), |place| format!("{place}: {text}"));
            std::iter::once(label).chain(supplier(origin))
        });
        let labels = supplier(&details.at).into_iter().chain(labels);
        // Every diagnostic becomes text here, so this is where secret values are taken out of it.
        let clean = |text: &str| without_userinfo(&sources.secrets().hide(text));
        let excerpt = quotable.and_then(|(source, offset)| Excerpt::new(source, *offset));
        Self {
            severity: details.severity,
            kind: details.kind,
            message: clean(&details.message),
            excerpt: excerpt.filter(|it| sources.secrets().hide(&it.line) == it.line),
            location: position.map(|(source, offset)| source.location(offset)),
            notes: labels.chain(details.notes.iter().cloned()).map(|note| clean(&note)).collect(),
            hints: details.hints.iter().map(|(hint, _)| clean(hint)).collect(),
            remedies: details.hints.iter().map(|(_, remedy)| *remedy).collect(),
        }
    }

    /// The report for a reader without a command line. `word` gives the new hint for each remedy, or `None` to drop it.
    pub fn reworded(&self, word: impl Fn(Remedy) -> Option<&'static str>) -> Self {
        let remedies = self.remedies.iter().chain(std::iter::repeat(&None));
        let hint = |(hint, remedy): (&String, &Option<Remedy>)| match remedy {
            Some(remedy) => word(*remedy).map(str::to_owned),
            None => Some(hint.clone()),
        };
        Self { hints: self.hints.iter().zip(remedies).filter_map(hint).collect(), remedies: Vec::new(), ..self.clone() }
    }

    /// An error that concerns no file.
    pub fn error(message: impl Into<String>, hint: &str) -> Self {
        Diagnostic::error(message.into()).hint(hint).into()
    }

    /// The text for a terminal, with colour codes if `styled`.
    pub fn render(&self, styled: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(location) = &self.location {
            group = match &self.excerpt {
                Some(excerpt) => group.element(
                    Snippet::source(&excerpt.line)
                        .path(&location.file)
                        .line_start(location.line)
                        .annotation(AnnotationKind::Primary.span(excerpt.word())),
                ),
                None => group.element(annotate_snippets::Origin::path(location.to_string())),
            };
        }
        let group = group
            .elements(self.notes.iter().map(|note| Level::NOTE.message(note)))
            .elements(self.hints.iter().map(|hint| Level::HELP.with_name("hint").message(hint)));
        if styled { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// For a diagnostic that has no positions.
impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        diagnostic.report(&Sources::new())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Report {}
