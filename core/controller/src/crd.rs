//! The definitions of the resources that the controller follows.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::release::Release;
use crate::subject::Kind;

/// The CRD of `Release`, and with `carvel` those of Carvel's kinds, for a cluster that lacks them.
pub fn definitions(carvel: bool) -> Vec<Value> {
    let mut all = vec![release()];
    all.extend(if carvel { crate::carvel::definitions() } else { Vec::new() });
    all
}

fn release() -> Value {
    let mut settings = SchemaSettings::openapi3();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let tidy = RecursiveTransform(|schema: &mut schemars::Schema| {
        schema.remove("title");
        schema.remove("default");
        // Without it the server drops a null, as users expect of a field that they have left empty.
        schema.remove("nullable");
        if let Some(Value::Array(words)) = schema.get_mut("enum") {
            words.retain(|word| !word.is_null());
        }
        if let Some(Value::String(text)) = schema.get_mut("description") {
            *text = text.replace('\n', " ");
        }
    });
    let schema = settings.with_transform(tidy).into_generator().into_root_schema_for::<Release>();
    let columns = [
        ("Ready", ".status.conditions[?(@.type==\"Ready\")].status", 0),
        ("State", ".status.state", 0),
        ("Version", ".status.package.version", 0),
        ("Package", ".spec.package", 1),
        ("Digest", ".status.package.digest", 1),
        ("Message", ".status.conditions[?(@.type==\"Synced\")].message", 0),
    ];
    let mut definition = definition(Kind::Release, schema.to_value(), &columns);
    // The name goes into labels.
    let rule =
        json!({"rule": "self.metadata.name.size() <= 63", "message": "a Release's name has at most 63 characters"});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = json!([rule]);
    definition
}

/// A column is a heading, a JSON path and a priority.
pub(crate) fn definition(kind: Kind, schema: Value, columns: &[(&str, &str, u8)]) -> Value {
    let resource = kind.resource();
    let column = |(name, path, priority): &(&str, &str, u8)| json!({"name": name, "type": "string", "jsonPath": path, "priority": priority});
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", resource.plural, resource.group)},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {"kind": resource.kind, "plural": resource.plural, "singular": resource.kind.to_lowercase()},
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns.iter().map(column).chain([age]).collect::<Vec<_>>(),
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}
