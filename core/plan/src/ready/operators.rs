//! The rules in `operators.yaml`, for kinds that the conventions would misjudge.

use std::sync::{LazyLock, OnceLock};

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Node, Origin};
use pkg_resource::ObjectId;
use serde::Deserialize;

use super::{Expression, Readiness, awaiting, conventions, describe, is_behind};

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let parse = || yaml::parse_with(include_str!("operators.yaml"), Dialect::Kubernetes, |_| Origin::NONE);
    let parsed = Budget::new().enter(parse).expect("the table is valid YAML");
    parsed.documents[0].to_serde().expect("the table is a list of rules")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    kinds: Vec<String>,
    #[serde(default)]
    spec: Vec<Check>,
    #[serde(default)]
    status: Vec<Check>,
}

#[derive(Deserialize)]
struct Check {
    #[serde(flatten)]
    test: Test,
    says: Option<String>,
    quotes: Option<String>,
    #[serde(skip)]
    compiled: OnceLock<Expression>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Test {
    Ready(String),
    Settled(String),
    Waiting(String),
    Failed(String),
    Until(String),
    Awaits(String),
}

impl Rule {
    pub(super) fn of(id: &ObjectId) -> Option<&'static Self> {
        let name = format!("{}.{}", id.kind, id.group);
        let matches = |kind: &String| kind.strip_prefix('*').map_or(*kind == name, |ending| name.ends_with(ending));
        let rule = RULES.iter().find(|rule| rule.kinds.iter().any(matches))?;
        // A fault in the table then shows on any object of the kind, and not only in a rare state.
        rule.spec.iter().chain(&rule.status).for_each(|check| _ = check.expression());
        Some(rule)
    }

    pub(super) fn judge_spec(&self, object: &Node) -> Option<Readiness> {
        first_verdict(&self.spec, object)
    }

    pub(super) fn judge_status(&self, object: &Node) -> Option<Readiness> {
        first_verdict(&self.status, object)
    }
}

fn first_verdict(checks: &[Check], object: &Node) -> Option<Readiness> {
    let mut conditions = Node::empty_map();
    for condition in object["status"]["conditions"].items().iter().filter(|it| !is_behind(object, it)) {
        conditions.set(&[condition["type"].text()], condition.clone());
    }
    checks.iter().find_map(|check| check.judge(object, &conditions))
}

impl Check {
    fn expression(&self) -> Option<&Expression> {
        let (Test::Ready(text) | Test::Settled(text) | Test::Waiting(text) | Test::Failed(text) | Test::Until(text)) =
            &self.test
        else {
            return None;
        };
        Some(self.compiled.get_or_init(|| Expression::compile(text).expect("the table is valid CEL")))
    }

    fn judge(&self, object: &Node, conditions: &Node) -> Option<Readiness> {
        if let Test::Awaits(name) = &self.test {
            return Some(awaiting(object, name)).filter(|readiness| !readiness.is_done());
        }
        let holds = self.expression()?.holds_with(object, &[("conditions", conditions)]) == Ok(true);
        let says = |otherwise: &str| {
            let quoted = self.quotes.as_ref().and_then(|name| conditions.get(name)).map(describe);
            quoted.or(self.says.clone()).or_else(|| conventions::explain(object)).unwrap_or_else(|| otherwise.into())
        };
        match (&self.test, holds) {
            (Test::Ready(_), true) => Some(Readiness::Ready),
            (Test::Settled(_), true) => Some(Readiness::Settled(self.says.as_deref().unwrap_or("it is paused").into())),
            (Test::Failed(_), true) => Some(Readiness::Failed(says("it has failed"))),
            (Test::Waiting(_), true) | (Test::Until(_), false) => {
                Some(Readiness::Waiting(says("it does not report that it is ready yet")))
            }
            _ => None,
        }
    }
}
