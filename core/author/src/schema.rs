//! JSON Schemas for editors: of a package's values, and of `package.yaml`.

use std::collections::HashSet;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Sources};
use pkg_fetch::{Fetcher, fetch, locate};
use pkg_render::{Package, ValueInfo, describe_values};
use pkg_report::{Located, Result};
use pkg_worker::compute;
use serde_json::{Value, json};

pub(crate) const MANIFEST_SCHEMA: &str = include_str!("starter/package.schema.json");

const VALUES_FILE: &str = "values.schema.json";

pub fn manifest_schema() -> Value {
    serde_json::from_str(MANIFEST_SCHEMA).unwrap_or_default()
}

#[boxed]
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
            let own = serde_json::from_str::<Value>(own.text()).map_err(invalid)?;
            return compute(move || with_nested_values(own, &shared, &package)).await;
        }
        compute(move || Ok(infer(&describe_values(&shared, &package)?))).await
    };
    schema.await.located(&sources)
}

/// A package's own schema, with the values of its nested packages and its conditions where it does not declare them.
fn with_nested_values(mut schema: Value, sources: &Sources, package: &Package) -> Result<Value, Diagnostic> {
    let (members, conditions) = (package.members(), package.conditions());
    if members.len() == 1 && conditions.is_empty() || !schema.is_object() {
        return Ok(schema);
    }
    let first_key = |path: &str| path.split('.').next().unwrap_or_default().to_owned();
    let names = members.iter().map(|member| member.values_path.as_str()).filter(|path| !path.is_empty());
    let paths = names.flat_map(|name| [name, "global"]).chain(conditions.iter().map(String::as_str));
    let exempt: HashSet<String> = paths.map(first_key).collect();
    let mut values = describe_values(sources, package)?;
    // The values of a source without a name must pass this schema, so a closed one does not gain them.
    values.retain(|value| !is_closed(&schema) || exempt.contains(&first_key(&value.path)));
    add_properties(&mut schema, &infer(&values));
    Ok(schema)
}

/// Whether a schema may refuse keys that its `properties` lack.
fn is_closed(schema: &Value) -> bool {
    schema.get("$ref").is_some()
        || ["additionalProperties", "unevaluatedProperties"].iter().any(|key| schema[key] == false)
}

fn add_properties(schema: &mut Value, inferred: &Value) {
    for (key, more) in inferred["properties"].as_object().into_iter().flatten() {
        let Some(properties) = child(schema, "properties").as_object_mut() else { return };
        match properties.get_mut(key) {
            Some(own) if own.is_object() && !is_closed(own) => add_properties(own, more),
            Some(_) => {}
            None => _ = properties.insert(key.clone(), more.clone()),
        }
    }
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
