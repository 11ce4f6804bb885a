//! Kubernetes objects: their identity, schemas, patches and diffs.

mod diff;
mod fields;
mod object;
mod patch;
mod path;
mod quantity;
mod schema;
mod selector;

pub use diff::{FieldChange, diff};
pub use fields::{FIELDS, Field, FieldTable, is_quantity_field};
pub use object::{ObjectId, Resource, flatten_lists, split_api_version};
pub use patch::{JsonPatchRules, json_patch, strategic_merge};
pub use path::{Path, Segment};
pub use quantity::{MUST_BE_QUANTITY, is_quantity};
pub use schema::{Duplicate, Key, ListKeys, ListMerge, Schemas, Shape, is_cluster_scoped};
pub use selector::LabelSelector;
