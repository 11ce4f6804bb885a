//! Collects the warnings of one plan.

use std::sync::{Arc, Mutex};

use pkg_core::{Error, Event, Plan, Report, Severity};

use crate::release::Pending;
use crate::{lock, reports};

/// Each is kept once.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Vec<Report>>>);

impl Warnings {
    pub(crate) fn collector(&self) -> impl Fn(Event) + Send + Sync + use<> {
        let warnings = self.0.clone();
        move |event| {
            let mut warnings = lock(&warnings);
            if let Event::Warning(report) = event
                && !warnings.iter().any(|known| known.message == report.message)
            {
                warnings.push(report);
            }
        }
    }

    pub(crate) fn add(&self, message: String, hint: &str) {
        let mut report = Report::error(message, hint);
        report.severity = Severity::Warning;
        lock(&self.0).push(report);
    }

    pub(crate) fn pending(&self, plan: &Plan, problems: Option<Error>) -> Pending {
        Pending {
            summary: Some(plan.summary(false)),
            has_changes: plan.has_changes(),
            problems: problems.as_ref().map(reports).unwrap_or_default(),
            warnings: lock(&self.0).clone(),
        }
    }
}
