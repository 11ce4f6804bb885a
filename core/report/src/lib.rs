//! What operations tell their caller: errors, events, and the names of packages and objects.

mod documents;
mod error;
mod event;
mod finding;
mod names;
mod release;

pub use documents::{Documents, json};
pub use error::{Error, Located, Result};
pub use event::{Event, Events};
pub use finding::{FailureKind, Finding};
pub use names::{Change, FieldChange, ObjectName, PackageVersion};
pub use release::{ReleaseName, ReleaseResult};
