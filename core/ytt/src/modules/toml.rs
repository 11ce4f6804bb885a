//! `@ytt:toml`. It writes the layout that ytt does: sorted keys, plain values before tables, and tables indented.

use pkg_document::{Node, Origin, Value as Data};
use pkg_starlark::{Dict, Result, Thread, Value, fail};

use super::formats::{decodable, encoded, indent_width, node_of, sorted_fields};
use super::{Member, function};

pub(super) fn members() -> Vec<Member> {
    vec![
        function("toml.encode", |thread, args| {
            let width = indent_width(args.keywords(["indent"])?[0])?;
            let [value] = args.positional()?;
            let node = node_of(thread, value)?;
            if node.as_map().is_none() {
                return encoded(thread, inline(&node)?, value);
            }
            let mut writer = Writer { thread, out: String::new(), width: if width == 0 { 2 } else { width } };
            writer.table(&node, &[])?;
            encoded(thread, writer.out, value)
        }),
        function("toml.decode", |thread, args| {
            let [text] = args.exactly()?;
            match decodable(thread, text)?.parse::<toml::Table>() {
                Ok(table) => decoded(thread, table.into(), text.origin),
                Err(error) => fail(format!("invalid TOML: {}", error.message())),
            }
        }),
    ]
}

fn decoded(thread: &Thread, value: toml::Value, origin: Origin) -> Result<Value> {
    let value: Value = match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(value) => value.into(),
        toml::Value::Float(value) => value.into(),
        toml::Value::Boolean(value) => value.into(),
        toml::Value::Datetime(_) => return fail("dates and times are not supported; quote them"),
        toml::Value::Array(items) => {
            items.into_iter().map(|item| decoded(thread, item, origin)).collect::<Result<Vec<_>>>()?.into()
        }
        toml::Value::Table(table) => {
            let mut entries: Vec<_> = table.into_iter().collect();
            entries.sort_by(|left, right| left.0.cmp(&right.0));
            let entry = |(key, value): (String, toml::Value)| Ok((key.into(), decoded(thread, value, origin)?));
            entries.into_iter().map(entry).collect::<Result<Dict>>()?.into()
        }
    };
    thread.account(value.with_origin(origin))
}

struct Writer<'a> {
    thread: &'a Thread<'a>,
    out: String,
    width: usize,
}

fn is_tables(node: &Node) -> bool {
    node.as_map().is_some() || (!node.items().is_empty() && node.items().iter().all(|item| item.as_map().is_some()))
}

/// A map's entries in the order of writing, without the nulls.
fn entries(node: &Node) -> impl Iterator<Item = (String, &Node)> {
    let mut fields = sorted_fields(node);
    fields.sort_by_key(|field| is_tables(field.1));
    fields.into_iter().filter(|field| !field.1.is_null()).map(|(key, child)| {
        let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        (if is_bare { key.to_owned() } else { serde_json::Value::from(key).to_string() }, child)
    })
}

impl Writer<'_> {
    fn table(&mut self, table: &Node, parent: &[String]) -> Result<()> {
        for (key, child) in entries(table) {
            if !is_tables(child) {
                self.line(parent.len(), &format!("{key} = {}", inline(child)?), false)?;
                continue;
            }
            let path = [parent, &[key]].concat();
            if child.as_map().is_some() {
                self.line(parent.len(), &format!("[{}]", path.join(".")), parent.is_empty())?;
                self.table(child, &path)?;
            }
            for item in child.items() {
                self.line(parent.len(), &format!("[[{}]]", path.join(".")), true)?;
                self.table(item, &path)?;
            }
        }
        Ok(())
    }

    fn line(&mut self, depth: usize, text: &str, after_gap: bool) -> Result<()> {
        let gap = if after_gap && !self.out.is_empty() { "\n" } else { "" };
        self.out += &format!("{gap}{}{text}\n", " ".repeat(depth * self.width));
        self.thread.check_size(self.out.len())
    }
}

fn inline(node: &Node) -> Result<String> {
    Ok(match &node.value {
        Data::Null => return fail("TOML has no null"),
        Data::Float(value) if value.is_finite() && value.fract() == 0.0 => format!("{value}.0"),
        Data::Float(value) => value.to_string().to_lowercase(),
        Data::Seq(items) => format!("[{}]", items.iter().map(inline).collect::<Result<Vec<_>>>()?.join(", ")),
        Data::Map(_) => {
            let pairs = entries(node).map(|(key, child)| Ok(format!("{key} = {}", inline(child)?)));
            format!("{{{}}}", pairs.collect::<Result<Vec<_>>>()?.join(", "))
        }
        _ => node.to_json(),
    })
}
