//! kapp's `Config` documents.

use pkg_document::{Diagnostic, Node, Str, yaml};
use pkg_resource::{Path, Resource, Segment};

use super::annotations::{ChangeRule, group_name};
use super::matcher::{self, Matcher};
use crate::policy::{Policy, Rebase, Side, choose};
use crate::{Readiness, condition};

#[derive(Debug, Default)]
pub(crate) struct Config {
    labels: Vec<(Str, Node)>,
    rebases: Vec<(Matcher, Rebase)>,
    waits: Vec<(Matcher, WaitRule)>,
    groups: Vec<(Matcher, String)>,
    rules: Vec<(Matcher, ChangeRule)>,
    masks: Vec<(Matcher, Path)>,
    /// What is versioned, what refers to it, and the path to the name.
    references: Vec<(Matcher, Matcher, Path)>,
}

impl Config {
    /// The configuration that a ConfigMap carries, if it is labelled as one.
    pub(crate) fn embedded_in(object: &Resource) -> Result<Vec<Node>, Diagnostic> {
        if !object.id().is("", "ConfigMap") || object.label("kapp.k14s.io/config").is_none() {
            return Ok(Vec::new());
        }
        let text = &object.node()["data"]["config.yml"];
        Ok(yaml::parse_with(text.text(), yaml::Dialect::Kubernetes, |_| text.origin)?.documents)
    }

    pub(crate) fn parse(documents: &[Node], warnings: &mut Vec<Diagnostic>) -> Result<Self, Diagnostic> {
        let mut config = Self::default();
        for (section, body) in documents.iter().flat_map(Node::fields) {
            let mut unsupported = |what: &str, at: &Node| {
                let message = format!("`{what}` in kapp's Config has no effect in pkg");
                warnings.push(Diagnostic::warning(message).at(at.origin));
            };
            match section {
                "apiVersion" | "kind" | "metadata" | "minimumRequiredVersion" => {}
                "additionalLabels" => {
                    config.labels.extend(body.fields().map(|(key, value)| (key.into(), value.clone())))
                }
                "rebaseRules"
                | "waitRules"
                | "changeGroupBindings"
                | "changeRuleBindings"
                | "diffMaskRules"
                | "templateRules" => {
                    for rule in body.items() {
                        match rule.get("ytt") {
                            Some(ytt) => unsupported(&format!("{section}[].ytt"), ytt),
                            None => config.add(section, rule).map_err(|error| error.or_at(rule.origin))?,
                        }
                    }
                }
                _ => unsupported(section, body),
            }
        }
        Ok(config)
    }

    fn add(&mut self, section: &str, rule: &Node) -> Result<(), Diagnostic> {
        let matcher = Matcher::of_rule(rule)?;
        match section {
            "rebaseRules" => {
                let side = |side: &Node| choose(side.text(), &[("new", Side::Package), ("existing", Side::Live)]);
                let copies = choose(rule["type"].text(), &[("copy", true), ("remove", false)])?;
                let sides =
                    rule["sources"].items().iter().filter(|_| copies).map(side).collect::<Result<Vec<_>, _>>()?;
                for path in rule.get("path").into_iter().chain(rule["paths"].items()) {
                    self.rebases.push((matcher.clone(), Rebase { path: matcher::path(path)?, sides: sides.clone() }));
                }
            }
            "waitRules" => self.waits.push((matcher, WaitRule(rule.clone()))),
            "changeGroupBindings" => self.groups.push((matcher, rule["name"].text().to_owned())),
            "changeRuleBindings" => {
                for text in rule["rules"].items() {
                    self.rules.push((matcher.clone(), ChangeRule::parse(text, is_true(&rule["ignoreIfCyclical"]))?));
                }
            }
            "diffMaskRules" => self.masks.push((matcher, matcher::path(&rule["path"])?)),
            _ => {
                for reference in rule["affectedResources"]["objectReferences"].items() {
                    let name = Segment::Key(reference["nameKey"].as_str().unwrap_or("name").into());
                    let path = matcher::path(&reference["path"])?.join(name);
                    self.references.push((matcher.clone(), Matcher::of_rule(reference)?, path));
                }
            }
        }
        Ok(())
    }

    pub(crate) fn add_labels(&self, object: &mut Node) {
        for (key, value) in &self.labels {
            object.set(&["metadata", "labels", key], value.clone());
        }
    }

    /// Adds the rules that match an object to its policy.
    pub(crate) fn extend(&self, policy: &mut Policy, object: &Node) {
        policy.rebases.extend(matching(&self.rebases, object).cloned());
        policy.wait_rule = matching(&self.waits, object).next().cloned();
        policy.groups.extend(matching(&self.groups, object).map(|name| group_name(name, object)));
        policy.rules.extend(matching(&self.rules, object).map(|rule| rule.for_object(object)));
    }

    /// The parts of an object that diffs must not show.
    pub(crate) fn masked<'a>(&self, object: &'a Node) -> Vec<(&'a Node, Path)> {
        let paths = matching(&self.masks, object).flat_map(|pattern| pattern.expand(object));
        paths.filter_map(|path| Some((path.get(object)?, path))).collect()
    }

    /// Where `referrer` may name `versioned`, besides the built-in places.
    pub(super) fn reference_paths(&self, versioned: &Node, referrer: &Node) -> impl Iterator<Item = Path> {
        let applies = |rule: &&(Matcher, Matcher, Path)| rule.0.matches(versioned) && rule.1.matches(referrer);
        self.references.iter().filter(applies).map(|rule| rule.2.clone())
    }
}

fn matching<'a, T>(rules: &'a [(Matcher, T)], object: &Node) -> impl Iterator<Item = &'a T> {
    rules.iter().filter(|(matcher, _)| matcher.matches(object)).map(|(_, rule)| rule)
}

fn is_true(node: &Node) -> bool {
    node.as_bool() == Some(true)
}

/// One of `waitRules`: which conditions mean success and which failure.
#[derive(Clone, Debug)]
pub(crate) struct WaitRule(Node);

impl WaitRule {
    pub(crate) fn judge(&self, object: &Node) -> Readiness {
        let is_current = |rule: &Node, holder: &Node| {
            !is_true(&rule["supportsObservedGeneration"])
                || holder["observedGeneration"] == object["metadata"]["generation"]
        };
        if !is_current(&self.0, &object["status"]) {
            return Readiness::Waiting("its controller has not seen the change".into());
        }
        let met = |outcome: &str| {
            self.0["conditionMatchers"].items().iter().filter(|matcher| is_true(&matcher[outcome])).find_map(
                |matcher| {
                    let found = condition(object, matcher["type"].text())?;
                    (found["status"] == matcher["status"] && is_current(matcher, found)).then_some(found)
                },
            )
        };
        match (met("failure"), met("success")) {
            (Some(found), _) => Readiness::Failed(crate::ready::describe(found)),
            (None, Some(_)) => Readiness::Ready,
            (None, None) => Readiness::Waiting("no condition of its wait rule is met".into()),
        }
    }
}
