//! What an object's annotations ask of a run: ours, and those of kapp, Helm and Flux that mean the same.

use pkg_document::{Diagnostic, Node, Origin};
use pkg_resource::Path;

use crate::kapp::{self, ChangeRule, Config, WaitRule};
use crate::ready::Expression;

const OURS: [&str; 8] =
    ["depends-on", "failed-when", "ignore-fields", "keep", "ready-when", "recreate", "shared", "wait"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// Never delete it.
    pub(crate) keep: bool,
    /// Take it over if it exists and is nobody's.
    pub(crate) adopt: bool,
    pub(crate) no_wait: bool,
    pub(crate) handling: Handling,
    pub(crate) depends_on: Vec<Dependency>,
    pub(crate) groups: Vec<String>,
    pub(crate) rules: Vec<ChangeRule>,
    pub(crate) rebases: Vec<Rebase>,
    pub(crate) ready_when: Option<Expression>,
    pub(crate) failed_when: Option<Expression>,
    pub(crate) wait_rule: Option<WaitRule>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Handling {
    #[default]
    Apply,
    /// Recreate it if the change touches an immutable field.
    RecreateIfNeeded,
    /// Recreate it on every change.
    RecreateAlways,
    /// Create it, and never update it.
    CreateOnly,
    /// Somebody else makes it; wait until it exists.
    Await,
    /// Do nothing with it.
    Ignore,
}

/// Another object of the release, as `Kind/name` or `namespace/Kind/name`.
#[derive(Clone, Debug)]
pub(crate) struct Dependency {
    pub(crate) namespace: Option<String>,
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) origin: Origin,
}

/// A field that takes its value from the first of `sides` that has one, and is left out if none does.
#[derive(Clone, Debug)]
pub(crate) struct Rebase {
    pub(crate) path: Path,
    pub(crate) sides: Vec<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Package,
    Live,
}

impl Policy {
    pub(crate) fn of(object: &Node, config: &Config, warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let mut policy = Self { keep: is_marked_to_keep(object), ..Self::default() };
        for (key, value) in object["metadata"]["annotations"].fields() {
            let read = match key.split_once('/') {
                Some(("pkg", name)) => policy.read(name, value),
                Some(("kapp.k14s.io", name)) => kapp::read_annotation(&mut policy, name, value, object, warnings),
                _ => Ok(()),
            };
            read.map_err(|error| error.context(format!("annotation `{key}`")).or_at(value.origin).without_excerpt())?;
        }
        config.extend(&mut policy, object);
        Ok(policy)
    }

    /// The policy of a live object. Anyone may have edited its annotations, so they may be invalid.
    pub(crate) fn of_live(object: &Node, config: &Config) -> Self {
        let fallback = |_| Self { keep: is_marked_to_keep(object), ..Self::default() };
        Self::of(object, config, &mut Vec::new()).unwrap_or_else(fallback)
    }

    fn read(&mut self, name: &str, value: &Node) -> Result<(), Diagnostic> {
        let text = value.text();
        match name {
            "keep" => self.keep |= choose(text, &[("true", true), ("false", false)])?,
            "shared" => {}
            "wait" => self.no_wait = choose(text, &[("true", false), ("false", true)])?,
            "recreate" => {
                let choices = [("if-needed", Handling::RecreateIfNeeded), ("always", Handling::RecreateAlways)];
                self.handling = choose(text, &choices)?;
            }
            "ready-when" => self.ready_when = Some(Expression::compile(text)?),
            "failed-when" => self.failed_when = Some(Expression::compile(text)?),
            "depends-on" => {
                self.depends_on =
                    entries(text).map(|entry| dependency(entry, value.origin)).collect::<Result<_, _>>()?;
            }
            "ignore-fields" => {
                for entry in entries(text) {
                    let path = Path::parse(entry).ok_or_else(|| {
                        Diagnostic::error(format!("`{entry}` is not a field path"))
                            .hint("write `spec.replicas` or `spec.template.spec.containers[name=app].image`")
                    })?;
                    self.rebases.push(Rebase { path, sides: vec![Side::Live, Side::Package] });
                }
            }
            _ => return Err(Diagnostic::error("pkg has no such annotation").suggest(name, OURS)),
        }
        Ok(())
    }
}

pub(crate) fn is_marked_to_keep(object: &Node) -> bool {
    const MARKS: [(&str, &str); 4] = [
        ("pkg/keep", "true"),
        ("helm.sh/resource-policy", "keep"),
        ("kapp.k14s.io/delete-strategy", "orphan"),
        ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
    ];
    MARKS.iter().any(|(key, value)| object["metadata"]["annotations"][*key].text().trim().eq_ignore_ascii_case(value))
}

pub(crate) fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, Diagnostic> {
    choices.iter().find(|(word, _)| *word == text).map(|(_, choice)| *choice).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        Diagnostic::error(format!("expected one of {}, found \"{text}\"", words.join(", ")))
    })
}

/// Splits at commas and line breaks, except between brackets.
fn entries(text: &str) -> impl Iterator<Item = &str> {
    let mut in_brackets = false;
    let separates = move |char: char| {
        in_brackets = char == '[' || in_brackets && char != ']';
        !in_brackets && matches!(char, ',' | '\n')
    };
    text.split(separates).map(str::trim).filter(|entry| !entry.is_empty())
}

fn dependency(entry: &str, origin: Origin) -> Result<Dependency, Diagnostic> {
    let (namespace, kind, name) = match entry.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (None, kind, name),
        [namespace, kind, name] => (Some(namespace.to_owned()), kind, name),
        _ => return Err(Diagnostic::error(format!("`{entry}` is not `Kind/name` or `namespace/Kind/name`"))),
    };
    Ok(Dependency { namespace, kind: kind.to_owned(), name: name.to_owned(), origin })
}
