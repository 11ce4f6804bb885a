//! Label selectors, in the syntax of `kubectl -l`.

use pkg_document::yaml::scalar;
use pkg_document::{Diagnostic, Node, Str};

/// All its terms must hold, so one with none matches everything.
#[derive(Default)]
pub struct LabelSelector(Vec<Requirement>);

impl LabelSelector {
    /// Reads a string, or null.
    pub fn parse(selector: &Node) -> Result<Self, Diagnostic> {
        if selector.text().trim().is_empty() {
            return Ok(Self::default());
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
        let terms = terms.map(|term| Requirement::parse(term.trim()).ok_or_else(|| invalid(term)));
        terms.collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `pairs` is a map of labels or annotations, or null.
    pub fn matches(&self, pairs: &Node) -> bool {
        self.0.iter().all(|requirement| requirement.holds(pairs))
    }

    /// A key and value that every match has.
    pub fn pair(&self) -> Option<(&str, &str)> {
        self.0.iter().find_map(Requirement::pair)
    }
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
        let value = pairs.get(&self.key).map(text_of);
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

fn text_of(value: &Node) -> Str {
    scalar::key_text(&value.value).filter(|_| !value.is_null()).unwrap_or_default()
}
