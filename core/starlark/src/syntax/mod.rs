//! From text to a tree whose variables are numbered slots.

pub(crate) mod ast;
mod expressions;
mod lexer;
mod resolve;
mod script;
mod statements;

pub(crate) use resolve::resolve;
pub use script::Script;
pub(crate) use statements::parse;
