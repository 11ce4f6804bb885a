//! YAML, JSON and TOML as Helm writes and reads them. Charts hash this output, so the bytes matter.

use std::cmp::Ordering;
use std::fmt::Write;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use pkg_document::yaml::{self, Dialect, Style, scalar::format_float};
use pkg_document::{Diagnostic, Map, Node, Origin, Value as Yaml};

use super::{Function, derives, ok, walks};
use crate::text::raw_byte;
use crate::value::NIL_LIST;
use crate::{Buffer, Data, Engine, Result, Span, Taint, Value, check_items, check_text, fail, foreign};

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
    derives("fromToml", 1, 1, |e, a| match toml::from_str::<Node>(decodable(e, &a[0])?) {
        Ok(table) => Ok(Value::from_node(&table, &|_| true)),
        Err(error) => ok(as_map(Err(foreign(error)), "")),
    }),
];

const GO_STYLE: Style = Style::Go { width: Some(80) };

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
    let parsed = pkg_document::Budget::new().enter(|| yaml::parse_with(text, Dialect::Kubernetes, |_| Origin::NONE));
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
        Ok(node) => misfit(&node, context, "map[string]interface {}"),
        Err(error) => error.message().to_owned(),
    };
    Value::map([("Error", Value::from(message))])
}

fn misfit(node: &Node, context: &str, wanted: &str) -> String {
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
        Ok(node) => misfit(&node, context, "[]interface {}"),
        Err(error) => error.message().to_owned(),
    };
    vec![Value::from(message)].into()
}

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
fn traced_yaml(engine: &mut Engine<'_>, value: &Value) -> Result<Value> {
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
fn to_node(value: &Value, through_json: bool, marks: &mut Vec<(Origin, Taint)>) -> Result<Node> {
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
fn pretty_yaml(node: &Node) -> String {
    let is_block = |node: &Node| !node.items().is_empty() || node.fields().next().is_some();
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

fn json_number(value: f64) -> Result<String> {
    match value.abs() {
        size if !size.is_finite() => fail("JSON has no form for an infinite number or NaN"),
        size if size == 0.0 || (1e-6..1e21).contains(&size) => Ok(value.to_string()),
        size if size < 1.0 => Ok(format!("{value:e}")),
        _ => Ok(format_float(value, 21)),
    }
}

fn json(value: &Value, for_html: bool, pretty: bool) -> Result<Value> {
    let mut writer = Json { out: String::new(), for_html, pretty };
    writer.value(value, 0)?;
    ok(writer.out)
}

struct Json {
    out: String,
    for_html: bool,
    pretty: bool,
}

impl Json {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match &value.data {
            Data::Missing | Data::Nil => self.out.push_str("null"),
            Data::Bool(value) => _ = write!(self.out, "{value}"),
            Data::Int(value) | Data::Int64(value) => _ = write!(self.out, "{value}"),
            Data::Float(value) => self.out.push_str(&json_number(*value)?),
            Data::Str(text) => self.string(text),
            Data::Bytes(bytes) => self.string(&STANDARD.encode(bytes)),
            Data::List(list) if list.is_nil() => self.out.push_str("null"),
            Data::Map(map) if map.is_nil() => self.out.push_str("null"),
            Data::List(list) => self.group(['[', ']'], list.items.iter().map(|item| (None, item)), depth)?,
            Data::Map(map) => {
                self.group(
                    ['{', '}'],
                    map.entries.borrow().iter().map(|(key, item)| (Some(key.as_str()), item)),
                    depth,
                )?;
            }
            Data::Object(object) => match value.downcast::<crate::Record>() {
                Some(record) => {
                    let fields = record.fields.iter().filter(|field| !field.1.is_empty());
                    self.group(['{', '}'], fields.map(|field| (Some(field.1), &field.2)), depth)?;
                }
                None => self.value(&object.plain(), depth)?,
            },
        }
        check_text(self.out.len())
    }

    fn group<'v>(
        &mut self,
        ends: [char; 2],
        items: impl Iterator<Item = (Option<&'v str>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(ends[0]);
        let mut any = false;
        for (key, item) in items {
            self.out.extend(any.then_some(','));
            any = true;
            self.line(depth + 1);
            if let Some(key) = key {
                self.string(key);
                self.out.push_str(if self.pretty { ": " } else { ":" });
            }
            self.value(item, depth + 1)?;
        }
        if any {
            self.line(depth);
        }
        self.out.push(ends[1]);
        Ok(())
    }

    fn line(&mut self, depth: usize) {
        if self.pretty {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                '\x08' | '\t' | '\n' | '\x0c' | '\r' => self.out.extend(['\\', char::from(b"btn fr"[c as usize - 8])]),
                '<' | '>' | '&' if !self.for_html => self.out.push(c),
                '<' | '>' | '&' | '\0'..='\x1f' | '\u{2028}' | '\u{2029}' => {
                    _ = write!(self.out, "\\u{:04x}", c as u32)
                }
                _ if raw_byte(c).is_some() => self.out.push_str("\\ufffd"),
                _ => self.out.push(c),
            }
        }
        self.out.push('"');
    }
}

fn to_toml(value: &Value) -> Result<String> {
    if value.is_nil() {
        return fail("toml: cannot encode nil");
    }
    if !matches!(value.data, Data::Map(_)) {
        return toml_value(value);
    }
    let mut out = String::new();
    toml_table(&mut out, value, &mut Vec::new()).map(|()| out)
}

fn is_table(value: &Value) -> bool {
    match &value.data {
        Data::List(list) => !list.items.is_empty() && list.items.iter().all(|item| matches!(item.data, Data::Map(_))),
        data => matches!(data, Data::Map(_)),
    }
}

/// A map's keys as TOML writes them, and its values: tables last, and no nulls.
fn toml_fields(table: &Value) -> Result<Vec<(String, Value)>> {
    let Data::Map(table) = &table.data else { return table.mismatch("a map") };
    let mut pairs = table.pairs();
    pairs.retain(|pair| !pair.1.is_nil());
    pairs.sort_by_key(|pair| is_table(&pair.1));
    let bare = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let key = |key: &str| if bare(key) { Ok(key.to_owned()) } else { toml_value(&key.into()) };
    pairs.into_iter().map(|pair| Ok((key(&pair.0)?, pair.1))).collect()
}

fn toml_table(out: &mut String, table: &Value, path: &mut Vec<String>) -> Result<()> {
    let pad = "  ".repeat(path.len());
    for (key, value) in toml_fields(table)? {
        if !is_table(&value) {
            _ = writeln!(out, "{pad}{key} = {}", toml_value(&value)?);
            continue;
        }
        path.push(key);
        let (tables, open, close) = match &value.data {
            Data::List(list) => (&list.items[..], "[[", "]]"),
            _ => (std::slice::from_ref(&value), "[", "]"),
        };
        for table in tables {
            let gap = if !out.is_empty() && (path.len() == 1 || open == "[[") { "\n" } else { "" };
            _ = writeln!(out, "{gap}{pad}{open}{}{close}", path.join("."));
            check_text(out.len())?;
            toml_table(out, table, path)?;
        }
        path.pop();
    }
    Ok(())
}

fn toml_value(value: &Value) -> Result<String> {
    Ok(match &value.data {
        Data::Missing | Data::Nil => return Err(Diagnostic::error("toml: cannot encode array with nil element")),
        Data::Float(number) => {
            let text = format_float(*number, 6);
            if text.contains(['.', 'e']) { text } else { text + ".0" }
        }
        Data::List(list) => format!("[{}]", list.items.iter().map(toml_value).collect::<Result<Vec<_>>>()?.join(", ")),
        Data::Map(_) => {
            let field = |(key, value): (String, Value)| toml_value(&value).map(|value| format!("{key} = {value}"));
            format!("{{{}}}", toml_fields(value)?.into_iter().map(field).collect::<Result<Vec<_>>>()?.join(", "))
        }
        _ => json(value, false, false)?.str()?.to_owned(),
    })
}
