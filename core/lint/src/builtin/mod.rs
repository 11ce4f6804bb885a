//! Checks the kinds that Kubernetes itself defines, as the server decodes them into its Go types.

mod apis;
mod required;

use pkg_document::{Diagnostic, Map, Node, Severity};
use pkg_resource::{FIELDS, Field, MUST_BE_QUANTITY, Segment, is_quantity};

pub(crate) use apis::is_built_in;

use crate::finding::{Rule, Site};
use crate::scalars::{is_base64, is_integer, number};
use crate::version::Version;

/// What the server looks at in one part of an object.
#[derive(Clone, Copy)]
struct Strictness {
    unknown_fields: bool,
    missing_fields: bool,
}

const FULL: Strictness = Strictness { unknown_fields: true, missing_fields: true };

pub(crate) fn check_object(site: &mut Site<'_>) {
    let object = site.object;
    if let Some(of) = apis::type_of(site) {
        check(site, object.node(), of, FULL);
    }
}

/// Checks the `metadata` of an object of any kind.
pub(crate) fn check_metadata(site: &mut Site<'_>, object: &Node) {
    site.within_key("metadata", |site| check(site, &object["metadata"], "meta.v1.ObjectMeta", FULL));
}

fn check(site: &mut Site<'_>, node: &Node, of: &str, strictness: Strictness) {
    // Go reads null as the zero value of any type.
    if node.is_null() || of == "any" {
        return;
    }
    if let Some(of) = of.strip_prefix('[') {
        let Some(items) = node.as_seq() else { return site.wrong_type(node, "a list") };
        for (index, item) in items.iter().enumerate() {
            site.within(Segment::Index(index), |site| check(site, item, of, strictness));
        }
    } else if let Some(of) = of.strip_prefix('{') {
        let Some(map) = node.as_map() else { return site.wrong_type(node, "a map") };
        for (key, value) in map.iter() {
            site.within_key(key, |site| check(site, value, of, strictness));
        }
    } else if let Some(of) = of.strip_prefix('~') {
        if node.as_map().is_some() {
            check(site, node, of, Strictness { unknown_fields: false, ..strictness });
        }
    } else if of.contains('.') {
        let Some(map) = node.as_map() else { return site.wrong_type(node, "a map") };
        check_fields(site, map, of, strictness);
        if strictness.missing_fields {
            required::check(site, node, of);
        }
    } else {
        check_scalar(site, node, of);
    }
}

fn fields_of(name: &str) -> &'static [Field] {
    FIELDS.types.get(name).map(Vec::as_slice).unwrap_or_default()
}

fn check_fields(site: &mut Site<'_>, map: &Map, of: &str, strictness: Strictness) {
    let (fields, version) = (fields_of(of), site.version);
    for entry in map.entries() {
        let field = fields.iter().find(|field| entry.key == field.name);
        if let Some(field) = field.filter(|field| field.is_in(version.0)) {
            // The server discards a status that comes with an object.
            let strictness =
                Strictness { missing_fields: strictness.missing_fields && field.name != "status", ..strictness };
            site.within_key(field.name, |site| check(site, &entry.node, field.of, strictness));
            continue;
        }
        let absent = fields.iter().filter(|field| field.is_in(version.0) && !map.contains_key(field.name));
        let mut problem = site.unknown_field(entry, absent.map(|field| field.name));
        if let Some(field) = field {
            let age = if version.0 < *field.versions.start() { "newer" } else { "older" };
            problem = problem.note(format!("only Kubernetes {age} than {version} has it"));
        }
        if !strictness.unknown_fields {
            problem = problem.with_severity(Severity::Warning).note("the server drops it without a word");
        }
        site.report(Rule::UnknownField, unless_newer(problem, version));
    }
}

/// What the table lacks may be in a version that is newer than the table.
fn unless_newer(problem: Diagnostic, version: Version) -> Diagnostic {
    if version > Version::newest() { problem.with_severity(Severity::Warning) } else { problem }
}

fn check_scalar(site: &mut Site<'_>, node: &Node, of: &str) {
    let is_text = node.as_str().is_some();
    let (fits, wanted) = match of {
        "boolean" => (node.as_bool().is_some(), "a boolean"),
        "integer" | "int32" => (is_integer(node), "an integer"),
        "number" => (number(node).is_some(), "a number"),
        "int-or-string" => (is_text || is_integer(node), "an integer or a string"),
        "quantity" => (is_text || number(node).is_some(), "a quantity"),
        _ => (is_text, "a string"),
    };
    if !fits {
        return site.wrong_type(node, wanted);
    }
    let fails = match of {
        "int32" | "int-or-string" if node.as_i64().is_some_and(|it| i32::try_from(it).is_err()) => "must fit 32 bits",
        "quantity" if is_text && !is_quantity(node.text()) => MUST_BE_QUANTITY,
        "byte" if !is_base64(node.text()) => "must be base64",
        _ => return,
    };
    site.refuse(Rule::InvalidValue, node, fails);
}
