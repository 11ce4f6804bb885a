//! YAML: parsing, writing and formatting.

use pkg_document::yaml::{Dialect, emit_all, parse_with};
use pkg_document::{Node, Origin, Sources, Value};

use crate::readers::assert_readers_agree;
use crate::{assert_located, report};

pub fn yaml(text: &str) -> bool {
    let sources = Sources::new();
    let source = sources.add("fuzz.yaml", text);
    assert_readers_agree(source.text());
    let taken = [Dialect::Kubernetes, Dialect::Kustomize].map(|dialect| {
        let parsed = parse_with(source.text(), dialect, |offset| source.at(offset));
        match &parsed {
            Ok(parsed) => {
                parsed.warnings.iter().take(3).for_each(|warning| assert_located(&sources, warning));
                assert_reads_back(&parsed.documents);
            }
            Err(error) => assert_located(&sources, error),
        }
        parsed.is_ok()
    });
    taken == [true; 2]
}

pub fn format(text: &str) -> bool {
    let sources = Sources::new();
    let format = |text: &str| pkg_document::yaml::format(&sources.add("fuzz.yaml", text));
    let Ok(formatted) = format(text).map_err(|error| report(&sources, &error)) else { return false };
    match (read(text, Dialect::Kubernetes), read(&formatted, Dialect::Kubernetes)) {
        (Some(before), Some(after)) => assert!(same(&before, &after), "the data changed in {formatted:?}"),
        (before, after) => assert_eq!(before, after, "only one parses, with {formatted:?}"),
    }
    assert_eq!(format(&formatted).ok(), Some(formatted), "formatting again changes it");
    true
}

/// Written documents mean the same to every reader. Null ones are not read.
pub(crate) fn assert_reads_back(documents: &[Node]) {
    let documents: Vec<Node> = documents.iter().filter(|document| !document.is_null()).cloned().collect();
    let written = emit_all(&documents);
    for dialect in [Dialect::Kubernetes, Dialect::Kustomize] {
        let again = read(&written, dialect).unwrap_or_else(|| panic!("{written:?} does not parse"));
        assert!(same(&documents, &again), "{documents:?}\nis written as {written:?}\nand read as {again:?}");
    }
}

fn read(text: &str, dialect: Dialect) -> Option<Vec<Node>> {
    parse_with(text, dialect, |_| Origin::NONE).ok().map(|parsed| parsed.documents)
}

/// Unlike in `==`, the order of keys counts, and NaN is itself.
pub(crate) fn same(left: &[Node], right: &[Node]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same_node(left, right))
}

fn same_node(left: &Node, right: &Node) -> bool {
    match (&left.value, &right.value) {
        (Value::Float(left), Value::Float(right)) => left == right || left.is_nan() && right.is_nan(),
        (Value::Seq(left), Value::Seq(right)) => same(left, right),
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| a.0 == b.0 && same_node(a.1, b.1))
        }
        _ => left == right,
    }
}
