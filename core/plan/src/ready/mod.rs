//! Decides whether an object is ready, as a pure function of the object.

mod built_in;
mod conventions;
mod expression;
mod operators;

use pkg_document::Node;
use pkg_resource::ObjectId;

pub(crate) use expression::Expression;

use crate::discovery::is_built_in;
use crate::policy::Policy;
use operators::Rule;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    /// The object is not meant to make more progress: it is paused, suspended, or updated on delete.
    Settled(String),
    Waiting(String),
    /// Its kind has a status, but nothing has written one. It may have no controller.
    Silent,
    /// It will not become ready without a change.
    Failed(String),
}

impl Readiness {
    pub fn is_done(&self) -> bool {
        matches!(self, Self::Ready | Self::Settled(_))
    }

    pub fn describe(&self) -> &str {
        match self {
            Self::Ready => "ready",
            Self::Silent => "no controller has reported its status",
            Self::Settled(text) | Self::Waiting(text) | Self::Failed(text) => text,
        }
    }
}

pub(crate) fn judge(id: &ObjectId, object: &Node, policy: &Policy, has_status: bool) -> Readiness {
    if policy.no_wait {
        return Readiness::Ready;
    }
    if !object["metadata"]["deletionTimestamp"].is_null() {
        return waiting("it is being deleted");
    }
    if let Some(rule) = &policy.wait_rule {
        return rule.judge(object);
    }
    let is_custom = !is_built_in(&id.group);
    let rule = is_custom.then(|| Rule::of(id)).flatten();
    if is_custom
        && policy.ready_when.is_none()
        && let Some(exempt) = conventions::judge_spec(object).or_else(|| rule?.judge_spec(object))
    {
        return exempt;
    }
    if is_behind(object, &object["status"]) {
        return waiting("its controller has not seen the change");
    }
    if let Some(failed) = policy.failed_when.as_ref().filter(|expression| expression.holds(object) == Ok(true)) {
        return Readiness::Failed(format!("`{failed}` holds"));
    }
    match &policy.ready_when {
        Some(ready) => match ready.holds(object) {
            Ok(true) => Readiness::Ready,
            Ok(false) => waiting(format!("`{ready}` does not hold")),
            Err(why) => waiting(format!("`{ready}` does not hold: {why}")),
        },
        None if is_custom => conventions::stalled(object)
            .or_else(|| rule?.judge_status(object))
            .unwrap_or_else(|| conventions::judge_status(object, has_status)),
        None => built_in::judge(&id.kind, object),
    }
}

fn waiting(text: impl Into<String>) -> Readiness {
    Readiness::Waiting(text.into())
}

fn settled(text: &str) -> Readiness {
    Readiness::Settled(text.into())
}

/// Whether a status or condition speaks of an earlier generation. Argo Rollouts writes the number as a string.
fn is_behind(object: &Node, report: &Node) -> bool {
    let observed = &report["observedGeneration"];
    let observed = observed.as_i64().or_else(|| observed.text().parse().ok());
    observed.zip(object["metadata"]["generation"].as_i64()).is_some_and(|(observed, current)| observed < current)
}

/// The status condition of one type.
pub fn condition<'a>(object: &'a Node, name: &str) -> Option<&'a Node> {
    object["status"]["conditions"].items().iter().find(|condition| condition["type"].text() == name)
}

/// A condition's status. Some operators write a boolean.
fn state(condition: &Node) -> &str {
    condition["status"].as_bool().map_or(condition["status"].text(), |holds| if holds { "True" } else { "False" })
}

/// The condition, if it is true of the present generation.
fn true_condition<'a>(object: &'a Node, name: &str) -> Option<&'a Node> {
    condition(object, name).filter(|condition| state(condition) == "True" && !is_behind(object, condition))
}

pub(crate) fn describe(condition: &Node) -> String {
    match (condition["reason"].text(), condition["message"].text()) {
        ("", "") => format!("{} is {}", condition["type"].text(), state(condition)),
        (text, "") | ("", text) => text.to_owned(),
        (reason, message) => format!("{reason}: {message}"),
    }
}

/// Ready once the condition holds.
fn awaiting(object: &Node, name: &str) -> Readiness {
    match condition(object, name) {
        _ if true_condition(object, name).is_some() => Readiness::Ready,
        Some(found) if !is_behind(object, found) => waiting(describe(found)),
        _ => waiting(format!("it does not report {name} yet")),
    }
}
