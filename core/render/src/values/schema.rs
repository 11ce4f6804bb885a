//! Checks values against `values.schema.json`. An error points at the wrong value, and never shows a string.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use pkg_document::{Diagnostic, ErrorKind, FileSet, Node, Origin, Sources, yaml};

use super::Exemptions;
use super::lossy::{is_secret, spelling};
use super::schema_limits::{check_listable, check_references};
use super::tree::{child_path, path_within};
use crate::Package;

pub(super) const FILE: &str = "values.schema.json";

/// How many wrong values one error lists after the first.
const MORE_SHOWN: usize = 20;

pub(crate) struct ValuesSchema {
    pub(super) root: Node,
}

/// Counts a schema towards the render's budget. JSON is parsed in one go, so its size is estimated beforehand.
pub(super) fn count_json(json: &[u8]) -> Result<(), Diagnostic> {
    const VALUE_BYTES: usize = 2 * size_of::<serde_json::Value>();
    let values = json.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    pkg_document::Budget::current().allocate(json.len() + values * VALUE_BYTES)
}

impl ValuesSchema {
    pub(crate) fn read(sources: &Sources, files: &FileSet) -> Result<Option<Self>, Diagnostic> {
        if !files.contains(FILE) {
            return Ok(None);
        }
        let source = files.source(sources, FILE)?;
        if source.text().trim().is_empty() {
            return Ok(None);
        }
        count_json(source.text().as_bytes()).map_err(|error| error.at(source.at(0)))?;
        let plain = Node::from_json(source.text().as_bytes()).map_err(|error| {
            let lines = source.text().split_inclusive('\n').take(error.line().saturating_sub(1));
            Diagnostic::error(format!("invalid JSON: {error}")).at(source.at(lines.map(str::len).sum()))
        })?;
        // Read as YAML it has positions, but YAML does not take every JSON text.
        let placed = yaml::parse_one(&source).ok().filter(|placed| *placed == plain);
        Ok(Some(Self { root: placed.unwrap_or_else(|| Node::new(plain.value, source.at(0))) }))
    }

    /// The top-level keys that it declares.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.root["properties"].fields().map(|(key, _)| key)
    }

    /// Checks the values of the package whose schema this is.
    pub(crate) fn check(
        &self,
        sources: &Sources,
        package: &Package,
        values: &Node,
        exempt: &Exemptions,
    ) -> Result<(), Diagnostic> {
        let exempt = exempt.clone().with_sources_of(package, &|key| self.root["properties"].get(key).is_some());
        let mut schema = to_json(&self.root)?;
        escape_references(&mut schema);
        check_references(&schema)?;
        let validator = jsonschema::validator_for(&schema).map_err(|error| {
            let at = follow(&self.root, error.instance_path().as_str()).1.origin;
            Diagnostic::error(format!("{FILE} is not a usable schema: {error}")).at(at.or(self.root.origin))
        })?;
        self.check_with(&validator, sources, values, &exempt)
    }

    pub(super) fn check_with(
        &self,
        validator: &Validator,
        sources: &Sources,
        values: &Node,
        exempt: &Exemptions,
    ) -> Result<(), Diagnostic> {
        let values = &self.without_exempt(validator, values, exempt)?;
        let instance = to_json(values)?;
        if validator.is_valid(&instance) {
            return Ok(());
        }
        check_listable(&self.root, values)?;
        let mut errors =
            validator.iter_errors(&instance).map(|error| self.explain(sources, values, &exempt.values_path, &error));
        let Some(first) = errors.next() else { return Ok(()) };
        Err(errors.take(MORE_SHOWN).fold(first, |all, other| all.label(other.origin(), other.message())))
    }

    /// `values` without the exempt ones that the schema refuses as unknown.
    fn without_exempt(&self, validator: &Validator, values: &Node, exempt: &Exemptions) -> Result<Node, Diagnostic> {
        let mut values = values.clone();
        if exempt.is_empty() {
            return Ok(values);
        }
        // The usual form of a strict schema needs no list of errors, which is slow for a large one.
        if self.root["additionalProperties"].as_bool() == Some(false)
            && self.root.get("patternProperties").is_none()
            && let Some(map) = values.as_map_mut()
        {
            map.retain(|key, _| self.root["properties"].get(key).is_some() || !exempt.cover(&[key.to_owned()]));
        }
        let instance = to_json(&values)?;
        if validator.is_valid(&instance) {
            return Ok(values);
        }
        check_listable(&self.root, &values)?;
        for error in validator.iter_errors(&instance) {
            let parent: Vec<String> = pointer_keys(error.instance_path().as_str()).collect();
            let holder = values.get_path_mut(&parent.iter().map(String::as_str).collect::<Vec<_>>());
            let (Some(holder), Some(unknown)) = (holder, unknown_keys(&error)) else { continue };
            for key in unknown.iter().filter(|&key| exempt.cover(&[&parent[..], std::slice::from_ref(key)].concat())) {
                holder.remove(key);
            }
        }
        Ok(values)
    }

    fn explain(&self, sources: &Sources, values: &Node, values_path: &str, error: &ValidationError<'_>) -> Diagnostic {
        let (path, node) = follow(values, error.instance_path().as_str());
        let path = path_within(values_path, &path);
        let rule = error.schema_path().as_str();
        let rule_origin = follow(&self.root, rule).1.origin;
        if let Some(unexpected) = unknown_keys(error) {
            let holder = follow(&self.root, rule.rsplit_once('/').map_or("", |(holder, _)| holder)).1;
            return unknown_values(&path, node, unexpected, holder);
        }
        let written = spelling(sources, node);
        let shown = written.as_deref().filter(|_| !is_secret(sources, node));
        let what = error.masked_with(shown.unwrap_or("the value")).to_string();
        let subject = if path.is_empty() { "the values do".to_owned() } else { format!("`{path}` does") };
        let diagnostic = Diagnostic::error(format!("{subject} not fit the schema: {what}"))
            .at(node.origin.or(rule_origin))
            .without_excerpt()
            .label(rule_origin, "the rule is here");
        let is_scalar = matches!(node.type_name(), "boolean" | "integer" | "number");
        if !(is_scalar && matches!(error.kind(), ValidationErrorKind::Type { .. }) && what.contains("\"string\"")) {
            return diagnostic;
        }
        match (shown, sources.locate(node.origin)) {
            (Some(written), _) => diagnostic.hint(format!("quote it to keep it as text: \"{written}\"")),
            (None, Some(location)) if location.file.starts_with("--set ") => diagnostic.hint("use --set-string"),
            (None, _) => diagnostic.hint("quote it to keep it as text"),
        }
    }
}

fn unknown_keys<'e>(error: &'e ValidationError<'_>) -> Option<&'e [String]> {
    match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => Some(unexpected),
        _ => None,
    }
}

fn pointer_keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

fn unknown_values(path: &str, map: &Node, keys: &[String], schema: &Node) -> Diagnostic {
    let origin = |key: &str| map.as_map().and_then(|map| map.entry(key)).map_or(Origin::NONE, |entry| entry.key_origin);
    let message = |key: &str| format!("unknown value `{}`", child_path(path, key));
    let first = keys.first().map_or("", String::as_str);
    let error = Diagnostic::error(message(first))
        .of_kind(ErrorKind::UnknownValue)
        .at(origin(first).or(map.origin))
        .without_excerpt()
        .suggest(first, schema["properties"].fields().map(|(name, _)| name));
    keys.iter().skip(1).take(MORE_SHOWN).fold(error, |all, key| all.label(origin(key), message(key)))
}

pub(super) fn to_json(node: &Node) -> Result<serde_json::Value, Diagnostic> {
    serde_json::to_value(node).map_err(|error| Diagnostic::error(format!("cannot check against {FILE}: {error}")))
}

/// The path of values that a JSON pointer stands for, and the node there, or else the last one on the way.
pub(super) fn follow<'a>(root: &'a Node, pointer: &str) -> (String, &'a Node) {
    let (mut path, mut node) = (String::new(), root);
    for key in pointer_keys(pointer) {
        if let Some(item) = key.parse::<usize>().ok().and_then(|index| node.items().get(index)) {
            (path, node) = (format!("{path}[{key}]"), item);
        } else if let Some(child) = node.get(&key) {
            (path, node) = (child_path(&path, &key), child);
        } else {
            break;
        }
    }
    (path, node)
}

/// Generators put names such as `port^v1` or `List<Port>` in a `$ref` as they are. Go takes that for a URL, and the
/// checker does not.
pub(super) fn escape_references(schema: &mut serde_json::Value) {
    each_map(schema, &mut |map| {
        if let Some(serde_json::Value::String(reference)) = map.get_mut("$ref")
            && let Some((file, fragment)) = reference.split_once('#')
        {
            *reference = format!("{file}#{}", utf8_percent_encode(fragment, NOT_IN_FRAGMENT));
        }
    });
}

pub(super) fn each_map(
    value: &mut serde_json::Value,
    visit: &mut impl FnMut(&mut serde_json::Map<String, serde_json::Value>),
) {
    match value {
        serde_json::Value::Array(items) => items.iter_mut().for_each(|item| each_map(item, visit)),
        serde_json::Value::Object(map) => {
            visit(map);
            map.values_mut().for_each(|item| each_map(item, visit));
        }
        _ => {}
    }
}

const NOT_IN_FRAGMENT: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
