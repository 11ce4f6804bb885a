//! What operations report as they go.

use pkg_document::{Diagnostic, Report};
use serde::Serialize;

use crate::{Change, Finding, ObjectName};

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    Warning(Report),
    /// Bytes on their way to or from a registry.
    Transfer {
        name: String,
        done: u64,
        total: Option<u64>,
    },
    /// One attempt at a request, with the HTTP status or why there was none.
    Request {
        description: String,
    },
    /// Another writer holds the release's lock, and this run waits for it.
    LockHeld {
        holder: String,
    },
    /// This many objects are about to be written or checked. Each ends in [`Event::Done`].
    Started {
        objects: usize,
    },
    Hook {
        object: ObjectName,
        hook: String,
    },
    Written {
        object: ObjectName,
        change: Change,
    },
    Waiting {
        object: ObjectName,
        state: String,
    },
    /// The object is ready or gone. `waited` tells whether it was reported as waiting.
    Done {
        object: ObjectName,
        waited: bool,
        note: Option<String>,
    },
    /// A reason why the object is not ready.
    Finding {
        object: ObjectName,
        finding: Box<Finding>,
    },
    /// The run has failed, and the release is being put back.
    RollingBack,
}

fn warning(text: String) -> Event {
    Event::Warning(Diagnostic::warning(text).into())
}

pub(crate) fn of_bundle(event: pkg_bundle::Event) -> Event {
    match event {
        pkg_bundle::Event::Transfer { name, done, total, .. } => Event::Transfer { name, done, total },
        pkg_bundle::Event::Retry { reason, wait } => warning(format!("{reason}; trying again in {wait:?}")),
        pkg_bundle::Event::Warning(text) => warning(text),
    }
}

pub(crate) fn of_deploy(event: pkg_deploy::Event) -> Event {
    use pkg_deploy::Event as Source;
    match event {
        Source::Request { method, path, outcome } => {
            Event::Request { description: format!("{method} {path}: {outcome}") }
        }
        Source::Warning(text) => warning(text),
        Source::LockHeld { holder } => Event::LockHeld { holder },
        Source::Started { steps } => Event::Started { objects: steps },
        Source::Hook { id, event } => Event::Hook { object: ObjectName::of(&id), hook: event.to_string() },
        Source::Written { id, action } => Event::Written { object: ObjectName::of(&id), change: Change::of(&action) },
        Source::Waiting { id, state } => Event::Waiting { object: ObjectName::of(&id), state },
        Source::Done { id, waited, note } => Event::Done { object: ObjectName::of(&id), waited, note },
        Source::Finding { id, finding } => {
            Event::Finding { object: ObjectName::of(&id), finding: Box::new(Finding::of(*finding)) }
        }
    }
}
