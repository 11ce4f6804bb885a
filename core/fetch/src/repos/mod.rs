//! The sources that the user has added, each under a short name, and how they are reached.

pub(crate) mod access;
pub(crate) mod resolve;
pub(crate) mod store;
