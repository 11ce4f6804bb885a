//! Checks values against `values.schema.json`. It works on the tree itself, so that each fault has a file and line,
//! and reads only the parts of a schema that the values reach.

use foldhash::HashMap;
use pkg_document::{Diagnostic, Node, Origin, Value};
use pkg_gotemplate::compile_regex;
use regex::Regex;

use crate::Result;
use crate::dependencies::Instance;

const MAX_DEPTH: usize = 1000;
const MAX_STEPS: usize = 5_000_000;
const FAULTS_SHOWN: usize = 20;

pub(crate) fn check(instance: &Instance<'_>, values: &Node, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    if let Some(root) = instance.chart.schema()? {
        let mut checker =
            Checker { root: &root, regexes: HashMap::default(), unchecked: Vec::new(), depth: 0, steps: 0 };
        let file = instance.chart.files.display("values.schema.json");
        let faults = checker.check(&root, values, "").map_err(|error| error.context(&file))?;
        let unchecked = checker.unchecked.iter();
        warnings.extend(
            unchecked.map(|what| Diagnostic::warning(format!("{file}: values are not checked against {what}"))),
        );
        if let Some((first, rest)) = faults.split_first() {
            let message = format!("values don't meet the schema of the chart `{}`: {}", instance.name, first.1);
            let error = Diagnostic::error(message).at(first.0).without_excerpt();
            return Err(rest.iter().take(FAULTS_SHOWN).fold(error, |error, fault| match fault.0 {
                Origin::NONE => error.note(fault.1.as_str()),
                origin => error.label(origin, fault.1.as_str()),
            }));
        }
    }
    instance.children.iter().try_for_each(|child| check(child, &values[child.name.as_str()], warnings))
}

type Faults = Vec<(Origin, String)>;

fn fault(node: &Node, path: &str, problem: impl std::fmt::Display) -> (Origin, String) {
    (node.origin, format!("at '{path}': {problem}"))
}

fn number(node: &Node) -> Option<f64> {
    match &node.value {
        Value::Int(value) => Some(*value as f64),
        Value::Float(value) => Some(*value),
        Value::BigInt(digits) => digits.parse().ok(),
        _ => None,
    }
}

fn same(a: &Node, b: &Node) -> bool {
    a == b || number(a).is_some() && number(a) == number(b)
}

fn json_type(node: &Node) -> &'static str {
    match node.type_name() {
        "list" => "array",
        "map" => "object",
        "integer" => "number",
        other => other,
    }
}

fn has_type(node: &Node, name: &str) -> bool {
    json_type(node) == name || name == "integer" && number(node).is_some_and(|value| value.fract() == 0.0)
}

/// Whether a node breaks a keyword that needs no other schema.
fn breaks(keyword: &str, rule: &Node, node: &Node) -> bool {
    let measure = match keyword {
        "enum" => return !rule.items().iter().any(|allowed| same(allowed, node)),
        "const" => return !same(rule, node),
        "uniqueItems" if rule.as_bool() == Some(true) => {
            let mut seen = foldhash::HashSet::default();
            return !node.items().iter().all(|item| seen.insert(item.to_json()));
        }
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => number(node),
        "minLength" | "maxLength" => node.as_str().map(|text| text.chars().count() as f64),
        "minItems" | "maxItems" => node.as_seq().map(|items| items.len() as f64),
        "minProperties" | "maxProperties" => node.as_map().map(|map| map.len() as f64),
        _ => None,
    };
    measure.zip(number(rule)).is_some_and(|(measure, bound)| match keyword {
        "exclusiveMinimum" => measure <= bound,
        "exclusiveMaximum" => measure >= bound,
        "multipleOf" => (measure / bound - (measure / bound).round()).abs() > 1e-9,
        _ if keyword.starts_with("min") => measure < bound,
        _ => measure > bound,
    })
}

fn find_named<'s>(schema: &'s Node, reference: &str) -> Option<&'s Node> {
    let named = schema["$id"].as_str() == Some(reference)
        || schema["$anchor"].as_str().is_some_and(|name| reference.strip_prefix('#') == Some(name));
    let mut inner = schema.fields().map(|field| field.1).chain(schema.items());
    if named { Some(schema) } else { inner.find_map(|schema| find_named(schema, reference)) }
}

struct Checker<'s> {
    root: &'s Node,
    regexes: HashMap<&'s str, Regex>,
    unchecked: Vec<String>,
    depth: usize,
    steps: usize,
}

impl<'s> Checker<'s> {
    fn check(&mut self, schema: &'s Node, node: &Node, path: &str) -> Result<Faults> {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(Diagnostic::error(format!(
                "checking is past the limit of {MAX_DEPTH} levels or {MAX_STEPS} steps"
            )));
        }
        let mut faults = Faults::new();
        faults.extend((schema.as_bool() == Some(false)).then(|| fault(node, path, "this is not allowed")));
        // Before 2019, a reference hid the keywords beside it.
        let only_reference = schema.get("$ref").is_some() && self.root["$schema"].text().contains("draft-0");
        for (keyword, rule) in schema.fields().filter(|field| !only_reference || field.0 == "$ref") {
            faults.extend(self.keyword(schema, keyword, rule, node, path)?);
        }
        faults.extend(self.members(schema, node, path)?);
        self.depth -= 1;
        Ok(faults)
    }

    fn keyword(&mut self, schema: &'s Node, keyword: &str, rule: &'s Node, node: &Node, path: &str) -> Result<Faults> {
        let broken =
            |broken: bool| Faults::from_iter(broken.then(|| fault(node, path, format!("`{keyword}` is not met"))));
        let missing = |names: &Node| -> Faults {
            let absent =
                names.items().iter().filter(|name| node.as_map().is_some_and(|map| !map.contains_key(name.text())));
            absent.map(|name| fault(node, path, format!("missing property '{}'", name.text()))).collect()
        };
        let mut faults = Faults::new();
        match keyword {
            "type" => {
                let names = rule.as_seq().unwrap_or(std::slice::from_ref(rule));
                if !names.iter().any(|name| has_type(node, name.text())) {
                    let names: Vec<&str> = names.iter().map(Node::text).collect();
                    faults.push(fault(node, path, format!("got {}, want {}", json_type(node), names.join(" or "))));
                }
            }
            "required" => faults = missing(rule),
            "pattern" if node.as_str().is_some() && !self.matches(rule.text(), node.text())? => {
                faults.push(fault(node, path, format!("does not match the pattern {}", rule.text())));
            }
            "$ref" => match self.resolve(rule.text())? {
                Some(target) => faults = self.check(target, node, path)?,
                None => self.skip(rule.text()),
            },
            "allOf" => {
                for part in rule.items() {
                    faults.extend(self.check(part, node, path)?);
                }
            }
            "anyOf" | "oneOf" => {
                let results =
                    rule.items().iter().map(|part| self.check(part, node, path)).collect::<Result<Vec<_>>>()?;
                let met = results.iter().filter(|faults| faults.is_empty()).count();
                faults = broken(met == 0 || met > 1 && keyword == "oneOf");
                faults.extend(results.into_iter().flatten().filter(|_| met == 0).take(FAULTS_SHOWN));
            }
            "not" => faults = broken(self.check(rule, node, path)?.is_empty()),
            "if" => {
                let branch = if self.check(rule, node, path)?.is_empty() { "then" } else { "else" };
                faults = self.check(&schema[branch], node, path)?;
            }
            "contains" if node.as_seq().is_some() => {
                let results =
                    node.items().iter().map(|item| self.check(rule, item, path)).collect::<Result<Vec<_>>>()?;
                let met = results.iter().filter(|faults| faults.is_empty()).count() as i64;
                faults = broken(
                    met < schema["minContains"].as_i64().unwrap_or(1)
                        || met > schema["maxContains"].as_i64().unwrap_or(met),
                );
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                for (_, needs) in rule.fields().filter(|field| node.get(field.0).is_some()) {
                    faults.extend(missing(needs).into_iter().chain(self.check(needs, node, path)?));
                }
            }
            "propertyNames" => {
                for (key, item) in node.fields() {
                    faults.extend(self.check(rule, &Node::new(key, item.origin), &format!("{path}/{key}"))?);
                }
            }
            "unevaluatedProperties" | "unevaluatedItems" | "$dynamicRef" | "$recursiveRef" => self.skip(keyword),
            _ if breaks(keyword, rule, node) => {
                faults.push(fault(node, path, format!("must meet {keyword}: {}", rule.to_json())))
            }
            _ => {}
        }
        Ok(faults)
    }

    fn members(&mut self, schema: &'s Node, node: &Node, path: &str) -> Result<Faults> {
        let mut faults = Faults::new();
        for (key, item) in node.fields() {
            let mut rules = Vec::from_iter(schema["properties"].get(key));
            for (pattern, rule) in schema["patternProperties"].fields() {
                rules.extend(self.matches(pattern, key)?.then_some(rule));
            }
            if rules.is_empty() {
                rules.extend(schema.get("additionalProperties"));
            }
            for rule in rules {
                faults.extend(self.check(rule, item, &format!("{path}/{key}"))?);
            }
        }
        let (leading, others) = match schema["items"].as_seq() {
            Some(leading) => (leading, schema.get("additionalItems")),
            None => (schema["prefixItems"].items(), schema.get("items")),
        };
        for (index, item) in node.items().iter().enumerate() {
            if let Some(rule) = leading.get(index).or(others) {
                faults.extend(self.check(rule, item, &format!("{path}/{index}"))?);
            }
        }
        Ok(faults)
    }

    /// The schema that a reference names; `None` if it is in another file.
    fn resolve(&self, reference: &str) -> Result<Option<&'s Node>> {
        let local = reference.strip_prefix(self.root["$id"].text().trim_end_matches('#')).unwrap_or(reference);
        let found = match local.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/')) {
            Some(pointer) => pointer.split('/').skip(1).try_fold(self.root, |node, step| {
                let step = step.replace("%24", "$").replace("%20", " ").replace("~1", "/").replace("~0", "~");
                node.get(&step).or_else(|| node.items().get(step.parse::<usize>().ok()?))
            }),
            None => find_named(self.root, reference),
        };
        if found.is_none() && local.starts_with('#') {
            return Err(Diagnostic::error(format!("the reference {reference} leads nowhere")));
        }
        Ok(found)
    }

    fn matches(&mut self, pattern: &'s str, text: &str) -> Result<bool> {
        if !self.regexes.contains_key(pattern) {
            self.regexes.insert(pattern, compile_regex(pattern)?);
        }
        Ok(self.regexes[pattern].is_match(text))
    }

    fn skip(&mut self, what: &str) {
        if !self.unchecked.iter().any(|known| known == what) {
            self.unchecked.push(what.to_owned());
        }
    }
}
