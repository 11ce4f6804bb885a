mod emit;
mod files;
mod format;
mod heap;
mod parse;
mod quick;
mod readers;

use pkg_document::{Node, Sources, yaml};

fn read(text: &str) -> Node {
    yaml::parse_one(&Sources::new().add("test.yaml", text)).unwrap_or_else(|error| panic!("{error} in {text:?}"))
}
