//! Schemas in the form that a CRD has, and the check of a document against one.

use pkg_document::{Diagnostic, Node};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

pub fn schema_of<T: schemars::JsonSchema>() -> Value {
    let mut settings = SchemaSettings::openapi3();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let tidy = RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("title");
        schema.remove("default");
        // Without `nullable` the server drops a null, as users expect of a field that they have left empty.
        schema.remove("nullable");
        if let Some(Value::Array(words)) = schema.get_mut("enum") {
            words.retain(|word| !word.is_null());
        }
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text.replace('\n', " ");
        }
    });
    settings.with_transform(tidy).into_generator().into_root_schema_for::<T>().to_value()
}

/// Checks the types and keys of `node`, which messages call `what`. A null counts as absent. No message quotes a
/// value or a line, because either may be secret.
pub fn check_schema(node: &Node, schema: &Value, what: &str) -> Result<(), Diagnostic> {
    let error = |message: String| Diagnostic::error(message).at(node.origin).without_excerpt();
    let wanted = schema["type"].as_str().unwrap_or_default().replace("object", "map").replace("array", "list");
    if node.is_null() {
        return Ok(());
    } else if node.type_name() != wanted {
        return Err(error(format!("{what} must be a {wanted}, not a {}", node.type_name())));
    } else if schema["enum"].as_array().is_some_and(|words| words.iter().all(|word| word != node.text())) {
        return Err(error(format!("{what} must be one of {}", schema["enum"])));
    }
    node.items().iter().try_for_each(|item| check_schema(item, &schema["items"], &format!("an entry of {what}")))?;
    let Some((fields, map)) = schema["properties"].as_object().zip(node.as_map()) else { return Ok(()) };
    for entry in map.entries() {
        let field = fields.get(entry.key.as_str()).ok_or_else(|| {
            let names: Vec<&str> = fields.keys().map(String::as_str).collect();
            let error = error(format!("{what} has no field `{}`", entry.key)).at(entry.key_origin);
            error.suggest(&entry.key, &names).note(format!("its fields are {}", names.join(", ")))
        })?;
        check_schema(&entry.node, field, &format!("`{}`", entry.key))?;
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required.find(|key| node[*key].is_null()).map_or(Ok(()), |key| Err(error(format!("`{key}` must be given"))))
}
