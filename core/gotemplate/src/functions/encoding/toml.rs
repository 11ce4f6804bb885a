//! Writes values as TOML, in the layout of Helm's `toToml`.

use std::fmt::Write;

use pkg_document::Diagnostic;
use pkg_document::yaml::scalar::format_float;

use super::json::json;
use crate::{Data, Result, Value, check_text, fail};

pub(super) fn to_toml(value: &Value) -> Result<String> {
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
        Data::Float(number) if !number.is_finite() => number.to_string().to_lowercase(),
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
