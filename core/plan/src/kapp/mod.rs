//! kapp's annotations and `Config` documents.

mod annotations;
mod config;
mod matcher;
pub(crate) mod versioned;

pub(crate) use annotations::{ChangeRule, default_groups, keep_labels, read_annotation};
pub(crate) use config::{Config, WaitRule};
