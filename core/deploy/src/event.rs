//! What a run reports as it goes.

use std::sync::Arc;

use pkg_plan::{Action, HookEvent};
use pkg_resource::ObjectId;

use crate::Finding;

pub type Events = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Debug)]
pub enum Event {
    /// One attempt at a request. `outcome` is the HTTP status, or why there was none.
    Request {
        method: String,
        path: String,
        outcome: String,
    },
    Warning(String),
    LockHeld {
        holder: String,
    },
    /// The steps are about to be carried out.
    Started {
        steps: usize,
    },
    Hook {
        id: ObjectId,
        event: HookEvent,
    },
    Written {
        id: ObjectId,
        action: Action,
    },
    Waiting {
        id: ObjectId,
        state: String,
    },
    /// The object is ready or gone. `waited` tells whether it was reported as waiting before.
    Done {
        id: ObjectId,
        waited: bool,
        note: Option<String>,
    },
    Finding {
        id: ObjectId,
        finding: Box<Finding>,
    },
}
