//! `@ytt:json` and `@ytt:yaml`. Their text ends up in objects and checksums, so it is ytt's to the byte.

use pkg_document::yaml::{self, Style};
use pkg_document::{Node, Origin, Value as Data};
use pkg_starlark::{Args, Dict, Result, Thread, Value, fail};

use super::{Member, function};
use crate::convert::{Form, place, single, to_value, view};
use crate::template::parse_plain;
use crate::tree::{Item, Key, Shape, Tree};

/// A decoder builds its whole tree, many times the size of the text, before the thread can count it.
const MAX_DECODED_BYTES: usize = 8 << 20;

pub(super) fn decodable<'a>(thread: &Thread, text: &'a Value) -> Result<&'a str> {
    let text = text.as_str()?;
    if text.len() > MAX_DECODED_BYTES {
        return thread.stop(format!("the text to decode is past the limit of {} MiB", MAX_DECODED_BYTES >> 20));
    }
    let items = text.bytes().filter(|byte| matches!(byte, b'\n' | b',' | b'[' | b'{')).count();
    thread.check_size(items * size_of::<Item>())?;
    thread.spend(text.len() / 8).map(|()| text)
}

pub(super) fn yaml() -> Vec<Member> {
    vec![
        function("yaml.encode", |thread, args| {
            let [value] = args.exactly()?;
            encoded(thread, encode_yaml(thread, value)?, value)
        }),
        function("yaml.decode", |thread, args| {
            let [text] = args.exactly()?;
            let documents = parse_plain(decodable(thread, text)?, text.origin)?;
            match &documents[..] {
                [] => Ok(Value::NONE),
                [only] => only.value.charge(thread, 0).map(|()| to_value(&only.value, Form::Dicts)),
                _ => fail("expected to find exactly one YAML document"),
            }
        }),
    ]
}

/// The `text` that an encoder made of `value`, with the origins of all the scalars in it.
pub(super) fn encoded(thread: &Thread, text: String, value: &Value) -> Result<Value> {
    fn gather(thread: &Thread, origin: Origin, tree: &Tree) -> Origin {
        match tree.scalar() {
            Some(_) => thread.combine(origin, tree.origin()),
            None => tree.items().iter().fold(origin, |origin, item| gather(thread, origin, &item.value)),
        }
    }
    Ok(Value::from(text).with_origin(gather(thread, Origin::NONE, &view(thread, value)?)))
}

pub(super) fn encode_yaml(thread: &Thread, value: &Value) -> Result<String> {
    // A node's keys are strings, and the emitter would quote "80". Behind this word they stay plain.
    const BARE: &str = "PkgBareKeyMark";
    let key_text = |key: &Key| if key.bare { format!("{BARE}{}", key.text).into() } else { key.text.clone() };
    let tree = place(thread, value, Origin::NONE, 0)?;
    let documents = match tree.shape() {
        Some(Shape::Documents) => tree.items().iter().map(|document| document.value.clone()).collect(),
        _ => vec![tree],
    };
    let is_written = |tree: &&Tree| !tree.is_empty() || tree.is_computed();
    let emit = |tree: &Tree| Ok(yaml::emit_with(&tree.to_node_with(&key_text)?, Style::Go { width: None }));
    Ok(documents.iter().filter(is_written).map(emit).collect::<Result<Vec<_>>>()?.join("---\n").replace(BARE, ""))
}

pub(super) fn json() -> Vec<Member> {
    vec![
        function("json.encode", encode_json),
        function("json.decode", |thread, args| {
            let [text] = args.exactly()?;
            let json = decodable(thread, text)?;
            let parsed = serde_json::from_str(json).or_else(|error| fail(json_error(json, &error)))?;
            from_json(thread, parsed, text.origin)
        }),
    ]
}

/// `assert.try_to` hands a template this text, so the two commonest causes are worded as Go words them.
fn json_error(json: &str, error: &serde_json::Error) -> String {
    let line = json.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    match line.get(error.column().saturating_sub(1)..).and_then(|rest| rest.chars().next()) {
        _ if error.is_eof() => "unexpected end of JSON input".to_owned(),
        Some(found) if error.to_string().starts_with("expected value") => {
            format!("invalid character {found:?} looking for beginning of value")
        }
        _ => format!("invalid JSON: {error}"),
    }
}

/// As in Go, every number is a float and keys are sorted.
fn from_json(thread: &Thread, json: serde_json::Value, origin: Origin) -> Result<Value> {
    use serde_json::Value as Json;
    let value = match json {
        Json::Null => Value::NONE,
        Json::Bool(value) => value.into(),
        Json::Number(number) => number.as_f64().unwrap_or_default().into(),
        Json::String(text) => text.into(),
        Json::Array(items) => {
            items.into_iter().map(|item| from_json(thread, item, origin)).collect::<Result<Vec<_>>>()?.into()
        }
        Json::Object(mut map) => {
            map.sort_keys();
            let entry = |(key, value): (String, Json)| Ok((key.into(), from_json(thread, value, origin)?));
            map.into_iter().map(entry).collect::<Result<Dict>>()?.into()
        }
    };
    thread.account(value.with_origin(origin))
}

/// The `indent` keyword of an encoder.
pub(super) fn indent_width(indent: Option<&Value>) -> Result<usize> {
    match indent.map_or(Ok(0), Value::as_int)? {
        width @ 0..=8 => Ok(width as usize),
        _ => fail("indent value must be between 0 and 8"),
    }
}

pub(super) fn node_of(thread: &Thread, value: &Value) -> Result<Node> {
    single(place(thread, value, Origin::NONE, 0)?)?.to_node()
}

pub(super) fn sorted_fields(node: &Node) -> Vec<(&str, &Node)> {
    let mut fields: Vec<_> = node.fields().collect();
    fields.sort_by_key(|field| field.0);
    fields
}

fn encode_json(thread: &Thread, args: &Args) -> Result<Value> {
    let [indent, escape_html] = args.keywords(["indent", "escape_html"])?;
    let mut writer = JsonWriter { thread, out: String::new(), indent: indent_width(indent)? };
    writer.node(&node_of(thread, &args.positional::<1>()?[0])?, 0)?;
    // These characters can occur only inside strings.
    let escaped =
        if escape_html.map_or(Ok(true), Value::as_bool)? { "\u{2028}\u{2029}<>&" } else { "\u{2028}\u{2029}" };
    let text = escaped.chars().fold(writer.out, |text, c| text.replace(c, &format!("\\u{:04x}", c as u32)));
    encoded(thread, text, &args.positional::<1>()?[0])
}

struct JsonWriter<'a> {
    thread: &'a Thread<'a>,
    out: String,
    indent: usize,
}

impl JsonWriter<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Result<()> {
        match &node.value {
            Data::Seq(items) => self.collection(['[', ']'], items.iter().map(|item| (None, item)), depth)?,
            Data::Map(_) => {
                self.collection(
                    ['{', '}'],
                    sorted_fields(node).into_iter().map(|(key, node)| (Some(key), node)),
                    depth,
                )?;
            }
            Data::Float(value) if !value.is_finite() => return fail("JSON has no infinity or NaN"),
            Data::Float(value) if *value == 0.0 || (1e-6..1e21).contains(&value.abs()) => {
                self.out += &value.to_string()
            }
            Data::Float(value) => self.out += &format!("{value:e}").replace('e', "e+").replace("e+-", "e-"),
            Data::BigInt(digits) => self.out += digits,
            _ => self.out += &node.to_json(),
        }
        self.thread.check_size(self.out.len())
    }

    fn collection<'n>(
        &mut self,
        [open, close]: [char; 2],
        children: impl ExactSizeIterator<Item = (Option<&'n str>, &'n Node)>,
        depth: usize,
    ) -> Result<()> {
        let is_empty = children.len() == 0;
        self.out.push(open);
        for (index, (key, child)) in children.enumerate() {
            self.out += if index > 0 { "," } else { "" };
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.out += &serde_json::Value::from(key).to_string();
                self.out += if self.indent > 0 { ": " } else { ":" };
            }
            self.node(child, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.indent > 0 {
            self.out.push('\n');
            self.out += &" ".repeat(self.indent * depth);
        }
    }
}
