//! Tests of `pkg-resource`, through its public API.

mod patch;
mod path;
