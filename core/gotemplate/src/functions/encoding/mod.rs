//! YAML, JSON and TOML as Helm writes and reads them. Charts hash this output, so the bytes matter.

mod json;
mod toml;
mod yaml;

use pkg_document::yaml::{Dialect, parse_with};
use pkg_document::{Budget, Node, Origin};

use self::json::json;
use self::toml::to_toml;
pub(crate) use self::yaml::to_helmfile_yaml;
pub use self::yaml::to_yaml;
use self::yaml::{pretty_yaml, to_node, traced_yaml};
use super::{Function, derives, ok, walks};
use crate::value::NIL_LIST;
use crate::{Engine, Result, Value, check_items, foreign};

pub(super) const FUNCTIONS: &[Function] = &[
    walks("toYaml", 1, 1, |e, a| traced_yaml(e, &a[0]).or_else(|_| ok(""))),
    walks("mustToYaml", 1, 1, |e, a| traced_yaml(e, &a[0])),
    derives("toYamlPretty", 1, 1, |_, a| ok(pretty_yaml(&to_node(&a[0], false, &mut Vec::new())?))),
    derives("toJson", 1, 1, |_, a| json(&a[0], true, false).or_else(|_| ok(""))),
    derives("mustToJson", 1, 1, |_, a| json(&a[0], true, false)),
    derives("toRawJson", 1, 1, |_, a| json(&a[0], false, false)),
    derives("toPrettyJson", 1, 1, |_, a| json(&a[0], true, true)),
    derives("toToml", 1, 1, |_, a| ok(to_toml(&a[0]).unwrap_or_else(|error| error.message().to_owned()))),
    derives("fromYaml", 1, 1, |e, a| ok(as_map(read_yaml(decodable(e, &a[0])?), THROUGH_JSON))),
    derives("fromYamlArray", 1, 1, |e, a| ok(as_list(read_yaml(decodable(e, &a[0])?), THROUGH_JSON))),
    derives("fromJson", 1, 1, |e, a| ok(as_map(read_json(decodable(e, &a[0])?), ""))),
    derives("fromJsonArray", 1, 1, |e, a| match read_json(decodable(e, &a[0])?) {
        Ok(node) if node.is_null() => Ok(Value::list(NIL_LIST, Vec::new())),
        read => ok(as_list(read, "")),
    }),
    derives("mustFromJson", 1, 1, |e, a| ok(Value::from_node(&read_json(decodable(e, &a[0])?)?, &|_| false))),
    derives("fromToml", 1, 1, |e, a| match ::toml::from_str::<Node>(decodable(e, &a[0])?) {
        Ok(table) => Ok(Value::from_node(&table, &|_| true)),
        Err(error) => ok(as_map(Err(foreign(error)), "")),
    }),
];

/// What Helm's YAML reader puts before an error of the JSON reader that it ends in.
const THROUGH_JSON: &str = "error unmarshaling JSON: while decoding JSON: ";

/// Counts what a text may decode to, by its lines and punctuation, before a decoder builds its whole tree.
pub(super) fn decodable<'v>(engine: &mut Engine<'_>, value: &'v Value) -> Result<&'v str> {
    const ITEM_BYTES: usize = 96;
    let text = value.str()?;
    let items = text.bytes().filter(|byte| matches!(byte, b'\n' | b',' | b'[' | b'{')).count();
    check_items(items)?;
    engine.take_steps(items * 2)?;
    engine.decoded = text.len() + items * ITEM_BYTES;
    engine.spend(engine.decoded).map(|()| text)
}

fn read_yaml(text: &str) -> Result<Node> {
    // The engine counts what it decodes, and the tree is freed at once.
    let parsed = Budget::new().enter(|| parse_with(text, Dialect::Kubernetes, |_| Origin::NONE));
    let parsed = parsed.map_err(|error| error.context("error converting YAML to JSON"))?;
    Ok(parsed.documents.into_iter().next().unwrap_or_default())
}

pub(super) fn read_json(text: &str) -> Result<Node> {
    Node::from_json(text.as_bytes()).map_err(foreign)
}

/// Helm reports a failure inside the result.
fn as_map(read: Result<Node>, context: &str) -> Value {
    let message = match read {
        Ok(node) if node.is_null() => return Value::empty_map(),
        Ok(node) if node.as_map().is_some() => return Value::from_node(&node, &|_| false),
        Ok(node) => unmarshal_error(&node, context, "map[string]interface {}"),
        Err(error) => error.message().to_owned(),
    };
    Value::map([("Error", Value::from(message))])
}

fn unmarshal_error(node: &Node, context: &str, wanted: &str) -> String {
    let found = match node.type_name() {
        "boolean" => "bool",
        "integer" => "number",
        "list" => "array",
        "map" => "object",
        other => other,
    };
    format!("{context}json: cannot unmarshal {found} into Go value of type {wanted}")
}

fn as_list(read: Result<Node>, context: &str) -> Value {
    let message = match read {
        Ok(node) if node.is_null() => return Vec::<Value>::new().into(),
        Ok(node) if node.as_seq().is_some() => return Value::from_node(&node, &|_| false),
        Ok(node) => unmarshal_error(&node, context, "[]interface {}"),
        Err(error) => error.message().to_owned(),
    };
    vec![Value::from(message)].into()
}
