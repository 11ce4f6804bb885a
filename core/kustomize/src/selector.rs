//! The `target` of a patch and the `select` of a replacement: patterns for identity, and label selectors.

use pkg_document::{Diagnostic, Node, Str};

use crate::pattern::Pattern;
use crate::resource::{Gvk, Resource, or};
use crate::set::ResourceSet;
use crate::shape::given;
use crate::{Result, spelling};

pub(crate) struct Selector {
    group: Option<Pattern>,
    version: Option<Pattern>,
    kind: Option<Pattern>,
    name: Option<Pattern>,
    namespace: Option<Pattern>,
    labels: Vec<Requirement>,
    annotations: Vec<Requirement>,
}

impl Selector {
    pub(crate) fn read(settings: &Node) -> Result<Self> {
        let pattern = |key: &str| {
            given(&settings[key]).map(Pattern::whole).transpose().map_err(|error| error.at(settings[key].origin))
        };
        Ok(Self {
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: requirements(&settings["labelSelector"])?,
            annotations: requirements(&settings["annotationSelector"])?,
        })
    }

    /// The objects that a patch applies to: by their first or present name and namespace.
    pub(crate) fn patch_targets(&self, set: &ResourceSet) -> Vec<usize> {
        self.filter(set, |resource| {
            let ids = [resource.original_id(), &resource.id];
            ids.iter().any(|id| allows(&self.name, &id.name))
                && ids.iter().any(|id| allows(&self.namespace, &id.namespace))
                && self.matches_gvk(&resource.id.gvk)
                && self.matches_metadata(resource)
        })
    }

    /// The objects that a replacement applies to: by any identity that they have had, unless rejected.
    pub(crate) fn replacement_targets(&self, set: &ResourceSet, rejects: &[Selector]) -> Vec<usize> {
        self.filter(set, |resource| {
            self.matches_any_id(resource)
                && self.matches_metadata(resource)
                && !rejects.iter().any(|reject| reject.rejects(resource))
        })
    }

    fn rejects(&self, resource: &Resource) -> bool {
        let has_id = [&self.group, &self.version, &self.kind, &self.name, &self.namespace].iter().any(|p| p.is_some());
        let has_metadata = !self.labels.is_empty() || !self.annotations.is_empty();
        (has_id && self.matches_any_id(resource)) || (has_metadata && self.matches_metadata(resource))
    }

    fn filter(&self, set: &ResourceSet, keep: impl Fn(&Resource) -> bool) -> Vec<usize> {
        let name = self.name.as_ref().and_then(Pattern::literal);
        let namespace = self.namespace.as_ref().and_then(Pattern::literal);
        let candidates = match (name, namespace, self.labels.iter().find_map(Requirement::pair)) {
            (Some(name), Some(namespace), _) => set.placed(name, namespace),
            (Some(name), None, _) => set.named(name),
            (None, _, Some((key, value))) => set.labelled(key, value),
            (None, _, None) => set.iter().collect(),
        };
        candidates.into_iter().filter(|(_, resource)| keep(resource)).map(|(at, _)| at).collect()
    }

    fn matches_any_id(&self, resource: &Resource) -> bool {
        let matches = |gvk: &Gvk, name: &str, namespace: &str| {
            allows(&self.name, name) && self.matches_gvk(gvk) && allows(&self.namespace, namespace)
        };
        matches(&resource.id.gvk, &resource.id.name, &resource.namespace())
            || resource.history.ids.iter().any(|id| matches(&id.gvk, &id.name, &id.namespace))
    }

    fn matches_gvk(&self, gvk: &Gvk) -> bool {
        allows(&self.kind, &gvk.kind) && allows(&self.group, &gvk.group) && allows(&self.version, &gvk.version)
    }

    fn matches_metadata(&self, resource: &Resource) -> bool {
        let metadata = &resource.node["metadata"];
        self.labels.iter().all(|requirement| requirement.holds(&metadata["labels"]))
            && self.annotations.iter().all(|requirement| requirement.holds(&metadata["annotations"]))
    }
}

/// A selector's kind and name, for messages.
pub(crate) fn describe(settings: &Node) -> String {
    format!("{}/{}", or(settings["kind"].text(), "*"), or(settings["name"].text(), "*"))
}

fn allows(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
}

/// One term of a label selector.
struct Requirement {
    key: Str,
    test: Test,
}

enum Test {
    Present,
    Absent,
    In(Vec<Str>),
    NotIn(Vec<Str>),
    Above(i64),
    Below(i64),
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        if let Some(key) = term.strip_prefix('!') {
            return Some(Self { key: word(key).filter(|key| !key.is_empty())?, test: Test::Absent });
        }
        let (key, rest) = term.split_at(term.find(|c: char| !is_word_character(c)).unwrap_or(term.len()));
        let rest = rest.trim_start();
        let list = |text: &str| -> Option<Vec<Str>> {
            text.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(word).collect()
        };
        let test = if rest.is_empty() {
            Test::Present
        } else if let Some(value) = rest.strip_prefix("==").or_else(|| rest.strip_prefix('=')) {
            Test::In(vec![word(value)?])
        } else if let Some(value) = rest.strip_prefix("!=") {
            Test::NotIn(vec![word(value)?])
        } else if let Some(value) = rest.strip_prefix('>') {
            Test::Above(value.trim().parse().ok()?)
        } else if let Some(value) = rest.strip_prefix('<') {
            Test::Below(value.trim().parse().ok()?)
        } else if let Some(values) = rest.strip_prefix("notin") {
            Test::NotIn(list(values)?)
        } else {
            Test::In(list(rest.strip_prefix("in")?)?)
        };
        (!key.is_empty()).then(|| Self { key: key.into(), test })
    }

    fn holds(&self, pairs: &Node) -> bool {
        let value = pairs.get(&self.key).map(spelling::plain);
        let number = || value.as_ref()?.parse::<i64>().ok();
        match &self.test {
            Test::Present => value.is_some(),
            Test::Absent => value.is_none(),
            Test::In(values) => value.as_ref().is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => !value.as_ref().is_some_and(|value| values.contains(value)),
            Test::Above(limit) => number().is_some_and(|number| number > *limit),
            Test::Below(limit) => number().is_some_and(|number| number < *limit),
        }
    }

    /// The key and value, if the term is `key=value`.
    fn pair(&self) -> Option<(&str, &str)> {
        match &self.test {
            Test::In(values) if values.len() == 1 => Some((self.key.as_str(), values[0].as_str())),
            _ => None,
        }
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.' | '/')
}

fn word(text: &str) -> Option<Str> {
    let text = text.trim();
    text.chars().all(is_word_character).then(|| text.into())
}

fn requirements(selector: &Node) -> Result<Vec<Requirement>> {
    if selector.text().trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut in_list = false;
    let terms = selector.text().split(|c: char| {
        in_list = c == '(' || (in_list && c != ')');
        c == ',' && !in_list
    });
    let invalid = |term: &str| {
        Diagnostic::error(format!("`{}` is not a valid term of a selector", term.trim()))
            .at(selector.origin)
            .hint("write `key=value`, `key!=value`, `key in (a,b)`, `key notin (a,b)`, `key` or `!key`")
    };
    terms.map(|term| Requirement::parse(term.trim()).ok_or_else(|| invalid(term))).collect()
}
