//! Patches on one object. What a patch writes remembers the origin of what it replaced.

mod json;
mod strategic;

pub use json::{JsonPatchRules, json_patch};
pub use strategic::strategic_merge;
