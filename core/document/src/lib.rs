//! Files, diagnostics, and YAML to a tree with origins and back.
//!
//! Every stage of `pkg` works on one model, the [`Node`]. Each node carries an [`Origin`], which the run's
//! [`Sources`] turn into a file and line. Origins take no part in equality or output.

mod binary;
mod budget;
mod diagnostic;
mod files;
mod heap;
mod json;
mod map;
mod node;
mod origin;
mod parallel;
mod report;
mod secrecy;
mod size;
mod sources;
mod userinfo;
pub mod yaml;

pub use budget::{Budget, COLLECTION_BYTES, NODE_BYTES, Reservation};
pub use diagnostic::{Diagnostic, ErrorKind, Remedy, Severity, counted, nearest, some_of};
pub use files::{FileSet, Links};
pub use heap::{discard, free_after, free_discarded};
pub use map::{Entry, Map};
pub use node::{Node, Str, Value};
pub use origin::{Op, Origin, Step};
pub use parallel::parse_in_parallel;
pub use report::Report;
pub use secrecy::{HIDDEN, LONGEST_PATTERN, SHORTEST_SECRET, Secrets, Sensitivity, is_plain_word, names_something};
pub use size::parse_size;
pub use sources::{Additions, Extent, Location, Source, Sources};
pub use userinfo::without_userinfo;
