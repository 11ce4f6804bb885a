//! The one error type.

use std::fmt;

use pkg_document::{Diagnostic, Report, Sources, counted};

/// How many problems one error lists.
const LISTED: usize = 10;

/// One or more problems, each with its cause, its position and what to do.
#[derive(Clone, Debug)]
pub struct Error {
    reports: Vec<Report>,
}

/// The result of an operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The problems; there is at least one.
    pub fn reports(&self) -> &[Report] {
        &self.reports
    }

    /// `None` if there are no problems. Those that say the same are listed once.
    #[doc(hidden)]
    pub fn of_all<'a>(problems: impl IntoIterator<Item = &'a Diagnostic>, sources: &Sources) -> Option<Self> {
        let mut seen = std::collections::HashSet::new();
        let distinct: Vec<_> = problems.into_iter().filter(|problem| seen.insert(problem.message())).collect();
        let mut reports: Vec<Report> = distinct.iter().take(LISTED).map(|problem| problem.report(sources)).collect();
        if distinct.len() > LISTED {
            let more = counted(distinct.len() - LISTED, "more problem", "more problems");
            reports.push(Diagnostic::error(format!("and {more}")).into());
        }
        (!reports.is_empty()).then_some(Self { reports })
    }

    /// The problems of several operations as one error, or `None` if there are none.
    #[doc(hidden)]
    pub fn join(errors: impl IntoIterator<Item = Error>) -> Option<Self> {
        let mut reports: Vec<Report> = errors.into_iter().flat_map(|error| error.reports).collect();
        if reports.len() > LISTED + 1 {
            let more = reports.split_off(LISTED).len();
            reports.push(Diagnostic::error(format!("and {more} more problems")).into());
        }
        (!reports.is_empty()).then_some(Self { reports })
    }

    /// Puts `context: ` before each message.
    #[doc(hidden)]
    pub fn context(mut self, context: impl fmt::Display) -> Self {
        self.reports.iter_mut().for_each(|report| report.message = format!("{context}: {}", report.message));
        self
    }

    #[doc(hidden)]
    pub fn and(mut self, other: Error) -> Self {
        self.reports.extend(other.reports);
        self
    }

    #[doc(hidden)]
    pub fn note(mut self, note: String) -> Self {
        self.reports.last_mut().into_iter().for_each(|report| report.notes.push(note.clone()));
        self
    }
}

impl From<Report> for Error {
    fn from(report: Report) -> Self {
        Self { reports: vec![report] }
    }
}

#[doc(hidden)]
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Report::from(diagnostic).into()
    }
}

/// Resolves the positions of a diagnostic, which `?` alone would drop.
pub trait Located<T> {
    /// Turns the origins of the error into files and lines.
    fn located(self, sources: &Sources) -> Result<T>;
}

impl<T> Located<T> for Result<T, Diagnostic> {
    fn located(self, sources: &Sources) -> Result<T> {
        self.map_err(|diagnostic| diagnostic.report(sources).into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reports.iter().map(Report::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}
