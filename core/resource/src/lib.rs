//! Kubernetes objects: their identity, schemas, patches and diffs.

mod object;

pub use object::{ObjectId, Resource, flatten_lists, split_api_version};
