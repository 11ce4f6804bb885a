//! What operations report as they go.

use std::sync::Arc;

use pkg_document::{Diagnostic, Report};
use serde::Serialize;

use crate::Finding;
use crate::{Change, ObjectName, ReleaseName, ReleaseResult};

/// Where events go. It may be called from any thread.
pub type Events = Arc<dyn Fn(Event) + Send + Sync>;

/// Progress or a warning.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Event {
    /// Something that the user should know, and that does not stop the operation.
    Warning(Report),
    /// Bytes on their way to or from a registry.
    Transfer {
        /// What is being moved.
        name: String,
        /// The bytes so far.
        done: u64,
        /// All the bytes, if that is known.
        total: Option<u64>,
    },
    /// Fetching or publishing has taken some seconds, and now waits for a server or a program. It is repeated.
    SlowSource {
        /// The URL or the program that is awaited.
        source: String,
        /// How long the operation has taken so far.
        seconds: u64,
    },
    /// One attempt at a request, with the HTTP status or why there was none.
    Request {
        /// The method, the path and the outcome, on one line.
        description: String,
    },
    /// Another writer holds the release's lock, and this run waits for it.
    LockHeld {
        /// Who holds it, as that writer names itself.
        holder: String,
    },
    /// This many objects are about to be written or checked. Each ends in [`Event::Done`].
    Started {
        /// How many there are.
        objects: usize,
    },
    /// A chart's hook is about to run.
    Hook {
        /// The hook's object, such as a Job.
        object: ObjectName,
        /// The occasion, such as `pre-upgrade`.
        hook: String,
    },
    /// The server has accepted a change. The object may not be ready yet.
    Written {
        /// The object that changed.
        object: ObjectName,
        /// What was done to it.
        change: Change,
    },
    /// The run is waiting for an object to be ready or gone.
    Waiting {
        /// The object that is awaited.
        object: ObjectName,
        /// How it stands, such as `0 of 1 Pods available`.
        state: String,
    },
    /// The object is ready or gone. `waited` tells whether it was reported as waiting.
    Done {
        /// The object that needs no more work.
        object: ObjectName,
        /// Whether an [`Event::Waiting`] came before.
        waited: bool,
        /// A remark on how it ended, if there is one.
        note: Option<String>,
    },
    /// A reason why the object is not ready.
    Finding {
        /// The release's object that is not ready.
        object: ObjectName,
        /// The cause, with its evidence.
        finding: Box<Finding>,
    },
    /// The run has failed, and the release is being put back.
    RollingBack,
    /// What a helmfile's hook printed, if it has `showlogs`.
    HookOutput {
        /// The hook's name.
        hook: String,
        /// Its output, without the secret values that are known.
        text: String,
    },
    /// A stack's run begins. Each of its releases ends in [`Event::ReleaseEnded`].
    StackStarted {
        /// How many there are.
        releases: usize,
    },
    /// Something has happened in one of a stack's releases.
    InRelease {
        /// Which release it is.
        release: ReleaseName,
        /// What has happened.
        detail: Box<Event>,
    },
    /// One of a stack's releases needs no more work, or will get none.
    ReleaseEnded {
        /// Which release it is.
        release: ReleaseName,
        /// How it ended.
        result: ReleaseResult,
    },
}

impl Event {
    /// A warning that has no position.
    pub fn warning(text: impl Into<String>) -> Self {
        Self::Warning(Diagnostic::warning(text).into())
    }
}
