//! Kubernetes objects: their identity, schemas, patches and diffs.

mod diff;
mod object;
mod path;

pub use diff::{FieldChange, diff};
pub use object::{ObjectId, Resource, flatten_lists, split_api_version};
pub use path::{Path, Segment};
