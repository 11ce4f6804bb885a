//! YAML as Kubernetes' tools read and write it, which is neither 1.1 nor 1.2. JSON is read as YAML.

mod emit;
mod format;
mod parse;
pub mod quick;
mod quoting;
mod restyle;
pub mod scalar;

pub use emit::{Style, emit, emit_all, emit_commented, emit_marked, emit_with, is_block};
pub use format::format;
pub use parse::{
    MAX_ALIAS_NODES, MAX_DEPTH, MAX_NODES, Parsed, count_node, parse, parse_one, parse_with, parser_options,
    syntax_error,
};
pub use restyle::restyle;

/// The rules by which a tool gives meaning to YAML.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Helm, ytt and kubectl: `no` and `y` are booleans, dates are strings, and `<<` overrides the keys before it.
    #[default]
    Kubernetes,
    /// Kustomize: `no` and `y` are strings, dates become RFC 3339 timestamps, and `<<` overrides no key.
    Kustomize,
}
