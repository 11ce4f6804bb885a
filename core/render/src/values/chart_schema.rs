//! Checks a chart's values against its schema. What cannot be checked here gets a warning, since Helm may take it.

use std::collections::BTreeSet;

use jsonschema::Draft;
use pkg_document::{Diagnostic, FileSet, Node, Sources};
use serde_json::Value;

use super::Exemptions;
use super::schema::{FILE, ValuesSchema, count_json, each_map, escape_references, to_json};
use super::schema_limits::check_references;

/// Gives the warnings.
pub(crate) fn check_chart_values(
    sources: &Sources,
    files: &FileSet,
    values: &Node,
    exempt: &Exemptions,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let Some(bytes) = files.get(FILE) else { return Ok(Vec::new()) };
    count_json(bytes).map_err(|error| error.context(files.display(FILE)))?;
    // A schema may be the chart's largest file, so it is read with positions only to report a fault.
    let placed = || ValuesSchema::read(sources, files);
    let Ok(mut schema) = serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)) else {
        return placed().map(|_| Vec::new());
    };
    let draft = take_draft(&mut schema);
    let foreign = drop_foreign_references(&mut schema);
    escape_references(&mut schema);
    check_references(&schema)?;
    let unchecked = |what: String| Diagnostic::warning(format!("{}: {what}", files.display(FILE)));
    let validator = match jsonschema::options().with_draft(draft).build(&schema) {
        Ok(validator) => validator,
        Err(error) => {
            return Ok(vec![unchecked(format!("the values are not checked, as the schema is not usable: {error}"))]);
        }
    };
    if !validator.is_valid(&to_json(values)?)
        && let Some(placed) = placed()?
    {
        placed.check_with(&validator, sources, values, exempt)?;
    }
    Ok(foreign.into_iter().map(|file| unchecked(format!("the values are not checked against {file}"))).collect())
}

/// Charts spell `$schema` in many ways, such as `http://json-schema.org/schema#` for the latest draft.
fn take_draft(schema: &mut Value) -> Draft {
    let named = schema.as_object_mut().and_then(|schema| schema.remove("$schema")).unwrap_or_default();
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
    ];
    let found = drafts.into_iter().find(|(word, _)| named.as_str().is_some_and(|named| named.contains(word)));
    found.map_or(Draft::Draft202012, |(_, draft)| draft)
}

/// Removes the references to other files, which rendering may not fetch, and gives their names.
fn drop_foreign_references(schema: &mut Value) -> BTreeSet<String> {
    let (mut own, mut foreign) = (Vec::new(), BTreeSet::new());
    each_map(schema, &mut |map| own.extend(map.get("$id").and_then(Value::as_str).map(str::to_owned)));
    each_map(schema, &mut |map| {
        let file = map.get("$ref").and_then(|reference| reference.as_str()?.split('#').next()).unwrap_or_default();
        if !file.is_empty() && !own.iter().any(|id| id.trim_end_matches('#').ends_with(file)) {
            foreign.insert(file.to_owned());
            map.remove("$ref");
        }
    });
    foreign
}
