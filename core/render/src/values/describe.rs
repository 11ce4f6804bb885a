//! Lists the values that a package takes, from its ytt schema, `values.schema.json` and the comments in `values.yaml`.

use std::collections::{BTreeSet, HashMap, HashSet};

use pkg_document::{Diagnostic, FileSet, Node, Origin, Sources, yaml};
use serde::Serialize;

use super::Exemptions;
use super::schema::{ValuesSchema, follow};
use super::tree::{child_path, merge_all, path_within};
use crate::listed::GLOBAL;
use crate::package::yaml_path;
use crate::{Kind, Package, source};

/// How many `$ref`s in a row are followed.
const MAX_REFERENCES: usize = 16;

/// One value that a package takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ValueInfo {
    /// As `--set` takes it.
    pub path: String,
    /// Its type, such as `string`, by the schema or else by the default.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What it is unless the user sets it.
    pub default: serde_json::Value,
    /// What the package says of it; empty if nothing.
    pub description: String,
}

pub fn describe_values(sources: &Sources, package: &Package) -> Result<Vec<ValueInfo>, Diagnostic> {
    describe(sources, package, package.kind() == Kind::Package)
}

/// `strict` is whether the package is in our format, or is a source of one that is.
fn describe(sources: &Sources, package: &Package, strict: bool) -> Result<Vec<ValueInfo>, Diagnostic> {
    let files = package.files();
    let mut found = Vec::new();
    let mut defaults = None;
    if matches!(package.kind(), Kind::Package | Kind::Helm) {
        (defaults, found) = describe_files(sources, files)?;
    }
    let mut seen: HashSet<String> = found.iter().map(|info| info.path.clone()).collect();
    let parts = package.own_parts();
    for chart in parts.iter().filter(|part| package.kind() == Kind::Package && Kind::of(part) == Kind::Helm) {
        found.extend(describe_files(sources, chart)?.1.into_iter().filter(|info| seen.insert(info.path.clone())));
    }
    // The defaults may be meant for any source, and a ytt schema refuses those that it does not declare.
    let keys = defaults.iter().flat_map(Node::fields).map(|(key, _)| key.to_owned());
    let exempt = Exemptions::default().with_keys(keys.filter(|_| package.sources().len() > 1));
    let exempt = exempt.with_sources_of(package, &|_| false);
    for part in parts.iter().filter(|part| Kind::of(part) == Kind::Ytt) {
        for info in source::ytt::describe(sources, part, defaults.clone(), strict, &exempt)? {
            if seen.insert(info.path.clone()) {
                found.push(info);
            } else if !info.description.is_empty()
                && let Some(known) = found.iter_mut().find(|known| known.path == info.path)
            {
                *known = info;
            }
        }
    }
    for (listed, nested) in package.nested() {
        add_nested(&mut found, listed.name.as_deref().unwrap_or_default(), describe(sources, nested, strict)?);
    }
    for listed in package.sources().iter().map(|source| &source.listed) {
        if let Some(condition) = &listed.condition {
            let description = format!("Whether the source `{}` is rendered.", listed.label());
            let (path, type_name) = (condition.path.clone(), "boolean".to_owned());
            add_nested(&mut found, "", vec![ValueInfo { path, type_name, default: Default::default(), description }]);
        }
    }
    Ok(found)
}

/// Adds the values of a source under its name, which may be empty. What the enclosing package says of one comes first.
fn add_nested(found: &mut Vec<ValueInfo>, name: &str, nested: Vec<ValueInfo>) {
    if !nested.is_empty() {
        found.retain(|info| info.path != name);
    }
    let known: HashMap<String, usize> = found.iter().enumerate().map(|(at, info)| (info.path.clone(), at)).collect();
    for info in nested {
        let is_global = first_key(&info.path) == GLOBAL;
        let path = if is_global { info.path } else { path_within(name, &info.path) };
        let Some(outer) = known.get(&path).map(|at| &mut found[*at]) else {
            found.push(ValueInfo { path, ..info });
            continue;
        };
        let is_narrower =
            |name: &str| name == outer.type_name || (name, outer.type_name.as_str()) == ("number", "integer");
        if outer.type_name == "any" || info.type_name.split(" or ").any(is_narrower) {
            outer.type_name = info.type_name;
        }
        if outer.default.is_null() {
            outer.default = info.default;
        }
        if outer.description.is_empty() {
            outer.description = info.description;
        }
    }
}

fn first_key(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// The top-level keys of the values that a source declares. One with a fault has none, and its render reports that.
pub(crate) fn declared_keys(sources: &Sources, files: FileSet) -> BTreeSet<String> {
    let values = Package::open(sources, files).and_then(|package| describe(sources, &package, true));
    values.iter().flatten().map(|info| first_key(&info.path).to_owned()).collect()
}

/// The content of `values.yaml`, and the values that it and `values.schema.json` name.
fn describe_files(sources: &Sources, files: &FileSet) -> Result<(Option<Node>, Vec<ValueInfo>), Diagnostic> {
    let (mut defaults, mut found) = (None, Vec::new());
    if let Some(path) = yaml_path(files, "values")? {
        defaults = merge_all(sources, yaml::parse(&files.source(sources, &path)?)?.documents);
    }
    let schema = ValuesSchema::read(sources, files)?.map(|schema| schema.root).unwrap_or_default();
    Walk { sources, root: &schema, found: &mut found }.fields("", &defaults.clone().unwrap_or_default(), &schema);
    Ok((defaults, found))
}

struct Walk<'a> {
    sources: &'a Sources,
    root: &'a Node,
    found: &'a mut Vec<ValueInfo>,
}

impl<'a> Walk<'a> {
    fn fields(&mut self, path: &str, defaults: &Node, schema: &'a Node) {
        let properties = &self.resolve(schema)["properties"];
        for entry in defaults.as_map().into_iter().flat_map(|map| map.entries()) {
            let comment = comment_above(self.sources, entry.key_origin);
            self.value(child_path(path, &entry.key), Some(&entry.node), &properties[entry.key.as_str()], comment);
        }
        for (key, property) in properties.fields().filter(|(key, _)| defaults.get(key).is_none()) {
            self.value(child_path(path, key), None, property, String::new());
        }
    }

    fn value(&mut self, path: String, default: Option<&Node>, written: &'a Node, comment: String) {
        let schema = self.resolve(written);
        let has_fields = |node: &Node| node.fields().next().is_some();
        // A reference may lead back to itself, so one is opened only as far as the defaults go.
        if default.is_some_and(has_fields) || has_fields(&written["properties"]) && written.get("$ref").is_none() {
            return self.fields(&path, &default.cloned().unwrap_or_default(), schema);
        }
        let default = default.unwrap_or(&schema["default"]).clone();
        let declared = schema["type"].as_seq().unwrap_or(std::slice::from_ref(&schema["type"]));
        let names: Vec<&str> = declared.iter().filter_map(Node::as_str).map(our_type_name).collect();
        let type_name = match default.type_name() {
            _ if !names.is_empty() => names.join(" or "),
            "null" => "any".to_owned(),
            name => name.to_owned(),
        };
        let description = written["description"].as_str().or(schema["description"].as_str());
        self.found.push(ValueInfo {
            path,
            type_name,
            default: default.to_serde().unwrap_or_default(),
            description: description.map_or(comment, str::to_owned),
        });
    }

    fn resolve(&self, mut schema: &'a Node) -> &'a Node {
        for _ in 0..MAX_REFERENCES {
            let Some(pointer) = schema["$ref"].text().strip_prefix('#') else { break };
            schema = follow(self.root, pointer).1;
        }
        schema
    }
}

fn our_type_name(name: &str) -> &str {
    match name {
        "object" => "map",
        "array" => "list",
        other => other,
    }
}

/// The comment lines right above a key that starts its line, without the marks that Helm's documentation tools read.
fn comment_above(sources: &Sources, key: Origin) -> String {
    let Some((source, offset)) = sources.resolve(key) else { return String::new() };
    let Some(above) = source.text()[..offset].trim_end_matches(' ').strip_suffix('\n') else { return String::new() };
    let comments = above.rsplit('\n').map_while(|line| line.trim().strip_prefix('#'));
    let mut lines: Vec<&str> = comments.map(|line| line.trim_start_matches(['#', '!']).trim()).collect();
    lines.reverse();
    let start = lines.iter().rposition(|line| line.starts_with("-- ")).unwrap_or(0);
    let words = lines[start..].iter().map(|line| line.trim_start_matches("-- ")).filter(|line| !line.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
