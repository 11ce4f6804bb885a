//! JSON Schemas for editors: of a package's values, and of `package.yaml`.

use std::sync::Arc;

use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetcher, fetch, locate};
use pkg_render::{ValueInfo, describe_values};
use pkg_report::{Located, Result};
use pkg_worker::compute;
use serde_json::{Value, json};

pub(crate) const MANIFEST_SCHEMA: &str = include_str!("starter/package.schema.json");

const VALUES_FILE: &str = "values.schema.json";

pub fn manifest_schema() -> Value {
    serde_json::from_str(MANIFEST_SCHEMA).unwrap_or_default()
}

pub async fn values_schema(fetcher: &Fetcher, package: &str) -> Result<Value> {
    let sources = Arc::new(Sources::new());
    let shared = sources.clone();
    let schema = async {
        let package = fetch(fetcher, &sources, &locate(fetcher, package)?).await?.package;
        let own = package.files().contains(VALUES_FILE).then(|| package.files().source(&sources, VALUES_FILE));
        // An empty file is what `pkg schema > values.schema.json` finds.
        if let Some(own) = own.transpose()?.filter(|own| !own.text().trim().is_empty()) {
            let invalid =
                |error: serde_json::Error| Diagnostic::error(format!("{}: invalid JSON: {error}", own.name()));
            return serde_json::from_str::<Value>(own.text()).map_err(invalid);
        }
        compute(move || Ok(infer(&describe_values(&shared, &package)?))).await
    };
    schema.await.located(&sources)
}

/// It allows keys that it does not list, since a template may read a value that has no default.
fn infer(values: &[ValueInfo]) -> Value {
    let mut root = json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"});
    for value in values {
        let schema = place(&mut root, &value.path);
        let types: Vec<&str> = value.type_name.split(" or ").map(json_type).collect();
        match types[..] {
            ["any"] => {}
            [only] => schema["type"] = json!(only),
            _ => schema["type"] = json!(types),
        }
        if !value.description.is_empty() {
            schema["description"] = json!(value.description);
        }
        if !value.default.is_null() {
            schema["default"] = json!(value.default);
        }
    }
    root
}

fn json_type(name: &str) -> &str {
    match name {
        "map" => "object",
        "list" => "array",
        "float" => "number",
        other => other,
    }
}

/// The schema at a path such as `servers[].labels.a\.b`, made if it is not there.
fn place<'a>(mut schema: &'a mut Value, path: &str) -> &'a mut Value {
    let mut key = Some(String::new());
    let mut characters = path.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => key.get_or_insert_default().extend(characters.next()),
            '.' => schema = property(schema, key.replace(String::new())),
            '[' if characters.next_if_eq(&']').is_some() => schema = child(property(schema, key.take()), "items"),
            _ => key.get_or_insert_default().push(character),
        }
    }
    property(schema, key)
}

fn property(schema: &mut Value, key: Option<String>) -> &mut Value {
    let Some(key) = key else { return schema };
    if schema.get("type").is_none() {
        schema["type"] = json!("object");
    }
    child(child(schema, "properties"), &key)
}

fn child<'a>(map: &'a mut Value, key: &str) -> &'a mut Value {
    let value = &mut map[key];
    if value.is_null() {
        *value = json!({});
    }
    value
}
