//! Writes values as YAML, byte for byte as Helm and helmfile do.

use std::cmp::Ordering;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pkg_document::yaml::{self, Dialect, Style, is_block};
use pkg_document::{Map, Node, Origin, Value as Yaml};

use super::json::json_number;
use crate::{Buffer, Data, Engine, Result, Span, Taint, Value, check_items};

const GO_STYLE: Style = Style::Go { width: Some(80) };

/// What Helm's `toYaml` gives.
pub fn to_yaml(value: &Value) -> Result<String> {
    let mut items = 0;
    crate::engine::visit(value, 0, &mut |_, _| {
        items += 1;
        check_items(items)
    })?;
    Ok(emit(&to_node(value, true, &mut Vec::new())?))
}

fn emit(node: &Node) -> String {
    let mut text = yaml::emit_with(node, GO_STYLE);
    text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
    text
}

/// YAML in which each key and scalar knows the value that it shows.
pub(super) fn traced_yaml(engine: &mut Engine<'_>, value: &Value) -> Result<Value> {
    let mut marks = Vec::new();
    let node = to_node(value, true, &mut marks)?;
    engine.take_steps(marks.len())?;
    if marks.len() == 1 {
        return Ok(Value { taint: engine.weigh(value)?, ..value.with(emit(&node)) });
    }
    let (mut text, starts) = yaml::emit_marked(&node, GO_STYLE);
    text.pop();
    let span = |(start, (from, taint))| Span { start: start as u32, at: Origin::NONE, from, taint };
    Ok(value.with(Buffer { text, spans: starts.into_iter().zip(marks).map(span).collect() }))
}

/// `marks` gets the origin of each key and node. With `through_json`, whole floats become integers.
pub(super) fn to_node(value: &Value, through_json: bool, marks: &mut Vec<(Origin, Taint)>) -> Result<Node> {
    if let Data::Object(object) = &value.data {
        return to_node(&value.with(object.plain()), through_json, marks);
    }
    let spans = if let Data::Str(text) = &value.data { text.spans() } else { &[] };
    let inner = spans.iter().map(|span| span.taint).find(|taint| *taint != Taint::NONE);
    marks.push((if value.is_secret() { value.origin.secret() } else { value.origin }, inner.unwrap_or(value.taint)));
    Ok(match &value.data {
        Data::Missing | Data::Nil | Data::Object(_) => Node::default(),
        Data::Bool(value) => (*value).into(),
        Data::Int(value) | Data::Int64(value) => (*value).into(),
        Data::Float(value) if !through_json => (*value).into(),
        Data::Float(value) => match yaml::scalar::resolve(&json_number(*value)?, Dialect::Kubernetes) {
            Yaml::BigInt(digits) if digits.parse::<u64>().is_err() => (*value).into(),
            number => number.into(),
        },
        Data::Str(text) if text.as_bytes().contains(&0xF4) => String::from_utf8_lossy(&text.raw()).into_owned().into(),
        Data::Str(text) => text.key().into(),
        Data::Bytes(bytes) => STANDARD.encode(bytes).into(),
        Data::List(list) if list.is_nil() && through_json => Node::default(),
        Data::Map(map) if map.is_nil() && through_json => Node::default(),
        Data::List(list) => {
            list.items.iter().map(|item| to_node(item, through_json, marks)).collect::<Result<Vec<_>>>()?.into()
        }
        Data::Map(map) => {
            let entries = map.entries.borrow();
            let mut sorted = Vec::with_capacity(entries.len());
            // Go's order is not total, which the standard sort may refuse. The keys are nearly in order already.
            for entry in entries.iter() {
                let before = |other: &(&pkg_document::Str, &Value)| natural_order(other.0, entry.0).is_lt();
                let at = if sorted.last().is_none_or(before) { sorted.len() } else { sorted.partition_point(before) };
                sorted.insert(at, entry);
            }
            let mut fields = Map::with_capacity(sorted.len());
            for (key, item) in sorted {
                marks.push((item.origin, Taint::NONE));
                fields.insert(key.clone(), to_node(item, through_json, marks)?);
            }
            fields.into()
        }
    })
}

/// The order of keys in Go's YAML library: other characters before letters, and runs of digits by their value.
fn natural_order(a: &str, b: &str) -> Ordering {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    if x.is_alphabetic() || y.is_alphabetic() {
        return (x.is_alphabetic(), x).cmp(&(y.is_alphabetic(), y));
    }
    let inside_number = a[..at].bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let seed = i64::from(inside_number && (x == '0' || y == '0'));
    let number = |text: &str| {
        let digits = text[at..].bytes().take_while(u8::is_ascii_digit);
        digits.fold((seed, 0), |(sum, count), digit| {
            (sum.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), count + 1)
        })
    };
    (number(a), x).cmp(&(number(b), y))
}

/// What helmfile's `toYaml` gives, for a value whose size has been checked.
pub(crate) fn to_helmfile_yaml(value: &Value) -> Result<String> {
    Ok(pretty_yaml(&to_node(value, false, &mut Vec::new())?) + "\n")
}

/// Version 3 of Go's library: no folding, and lists are indented under their key.
pub(super) fn pretty_yaml(node: &Node) -> String {
    let flat = |node: &Node| yaml::emit_with(node, Style::Go { width: None });
    let indented = |text: String| {
        text.split('\n')
            .map(|line| if line.is_empty() { String::new() } else { format!("  {line}") })
            .collect::<Vec<_>>()
            .join("\n")
    };
    let mut out = if is_block(node) { String::new() } else { flat(node) };
    for item in node.items() {
        out += &match is_block(item) {
            true => format!("- {}\n", indented(pretty_yaml(item)).trim_start()),
            false => flat(&vec![item.clone()].into()),
        };
    }
    for (key, item) in node.fields() {
        let field = |item: Node| flat(&Map::from_iter([(key, item)]).into());
        out += &match is_block(item) {
            true => {
                format!("{}\n{}\n", field(Node::default()).trim_end_matches(" null\n"), indented(pretty_yaml(item)))
            }
            false => field(item.clone()),
        };
    }
    out.pop();
    out
}
