//! Versions and version ranges as Helm reads them.
//!
//! The same rules pick a package's version and answer a chart's `semverCompare` and `kubeVersion`, so they
//! follow Helm to the letter, also where npm and Cargo differ.

mod range;
mod version;

use std::fmt;

pub use range::Range;
pub use version::Version;

/// Text that is not a version, or not a range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
