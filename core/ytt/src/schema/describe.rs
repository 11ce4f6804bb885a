//! Lists the values that a package accepts.

use pkg_starlark::Result;

use super::{Type, TypeKind, child_path};
use crate::ValueInfo;
use crate::tree::{Shape, Tree};

/// A map that has keys is listed only through them, unless it is null by default or has a description.
pub(crate) fn describe(schema: Option<&Type>, defaults: &Tree) -> Result<Vec<ValueInfo>> {
    let mut found = Vec::new();
    match schema {
        Some(schema) => declared(schema, defaults, "", &mut found)?,
        None => inferred(defaults, "", &mut found)?,
    }
    found.retain(|info| !info.path.is_empty());
    Ok(found)
}

fn declared(of: &Type, default: &Tree, path: &str, found: &mut Vec<ValueInfo>) -> Result<()> {
    let is_group = matches!(&of.kind, TypeKind::Map(fields) if !fields.is_empty() && !of.nullable);
    if !is_group || !of.description.is_empty() {
        let (path, description) = (path.to_owned(), of.description.clone());
        found.push(ValueInfo { path, type_name: of.name(), default: default.to_node()?, description });
    }
    match &of.kind {
        TypeKind::Map(fields) => fields.iter().try_for_each(|(key, field)| {
            declared(field, &default.get(key).unwrap_or_else(|| field.default.clone()), &child_path(path, key), found)
        }),
        TypeKind::List(item) => declared(item, &item.default, &format!("{path}[]"), found),
        TypeKind::Any if path.is_empty() => inferred(default, path, found),
        TypeKind::Any | TypeKind::Scalar(_) => Ok(()),
    }
}

fn inferred(default: &Tree, path: &str, found: &mut Vec<ValueInfo>) -> Result<()> {
    if default.shape() == Some(Shape::Map) && !default.is_empty() {
        return default
            .items()
            .iter()
            .try_for_each(|item| inferred(&item.value, &child_path(path, &item.key.text), found));
    }
    let type_name = if default.is_null() { "any" } else { default.type_name() }.to_owned();
    found.push(ValueInfo { path: path.to_owned(), type_name, default: default.to_node()?, description: String::new() });
    Ok(())
}
