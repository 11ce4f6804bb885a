//! Helm's hooks: objects that are made at an event of the release, one at a time.

use std::collections::HashMap;
use std::fmt;

use pkg_document::Node;
use pkg_resource::{FieldChange, ObjectId, Resource, diff};

use crate::guard::holds_data;
use crate::kapp::Config;
use crate::policy::Policy;
use crate::{Action, Discovery, Manifest, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent {
    Before(Operation),
    After(Operation),
    Test,
}

/// What a run does to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Install,
    Upgrade,
    Rollback,
    Uninstall,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Rollback => "rollback",
            Self::Uninstall => "uninstall",
        })
    }
}

/// As the annotation `helm.sh/hook` spells it.
impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before(Operation::Uninstall) => f.write_str("pre-delete"),
            Self::After(Operation::Uninstall) => f.write_str("post-delete"),
            Self::Before(operation) => write!(f, "pre-{operation}"),
            Self::After(operation) => write!(f, "post-{operation}"),
            Self::Test => f.write_str("test"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub event: HookEvent,
    /// Creates the hook's object, and waits for it if it is a Job, a Pod or a CRD.
    pub step: Step,
    /// What its delete policy asks for. The guard decides what is done.
    pub delete_before: bool,
    pub delete_on_success: bool,
    pub delete_on_failure: bool,
    /// How it differs from the hook of the last good revision. `None` if that had no such hook for the event.
    pub changes: Option<Vec<FieldChange>>,
}

impl crate::Plan {
    /// Whether a step or a hook writes the CRD of a hook's kind before that hook runs.
    pub fn redefines_kind_of_hook(&self, index: usize) -> bool {
        let Hook { step: hook, event, .. } = &self.hooks[index];
        let is_first =
            |step: &&Step| step.action.is_change() && (step.is_shared() || matches!(event, HookEvent::After(_)));
        let earlier = self.hooks[..index].iter().map(|hook| &hook.step).chain(self.steps.iter().filter(is_first));
        Discovery::defined_by(earlier.filter_map(|step| step.desired.as_ref())).kind_of(&hook.id).is_some()
    }
}

impl Hook {
    pub fn is_changed(&self) -> bool {
        self.changes.as_ref().is_none_or(|changes| !changes.is_empty())
    }

    /// A hook that has only a `generateName` is named after its revision, which is no change.
    fn comparable(&self) -> Node {
        let mut object = self.step.desired.clone().unwrap_or_default();
        if let Some(prefix) = object["metadata"].get("generateName").cloned() {
            object.set(&["metadata", "name"], prefix);
        }
        object
    }
}

/// Whether an object of this kind does its work when it is created, and never again.
pub(crate) fn runs_once(id: &ObjectId) -> bool {
    id.is("batch", "Job") || id.is("", "Pod")
}

/// What one of a hook's annotations lists, as Helm reads it: in lower case, and with `test` for its old name.
pub fn hook_words(hook: &Node, annotation: &str) -> Vec<String> {
    let words = hook["metadata"]["annotations"][annotation].text().split(',').map(|word| word.trim().to_lowercase());
    words
        .filter(|word| !word.is_empty())
        .map(|word| if word == "test-success" { "test".into() } else { word })
        .collect()
}

impl Manifest {
    /// As [`Manifest::hooks_at`], with each hook's diff against the same hook in `previous`.
    pub fn hooks_since(&self, previous: &Manifest, event: HookEvent) -> Vec<Hook> {
        // Of two with one `generateName`, the first counts.
        let earlier: HashMap<ObjectId, Node> =
            previous.hooks_at(event).iter().rev().map(Hook::comparable).map(|it| (ObjectId::of(&it), it)).collect();
        let mut hooks = self.hooks_at(event);
        for hook in &mut hooks {
            let object = hook.comparable();
            hook.changes = earlier.get(&ObjectId::of(&object)).map(|it| diff(it, &object));
        }
        hooks
    }

    /// The hooks of one event, in the order in which they run.
    pub fn hooks_at(&self, event: HookEvent) -> Vec<Hook> {
        let name = event.to_string();
        let mut hooks: Vec<&Resource> =
            self.hooks.iter().filter(|hook| hook_words(hook.node(), "helm.sh/hook").contains(&name)).collect();
        let weight = |hook: &Resource| {
            hook.annotation("helm.sh/hook-weight").and_then(|text| text.trim().parse().ok()).unwrap_or(0_i64)
        };
        hooks.sort_by_key(|hook| (weight(hook), hook.id().name.clone()));

        let hook = |object: &Resource| {
            let id = object.id();
            let mut policy = Policy::of_live(object.node(), &Config::default());
            let runs = runs_once(id);
            policy.no_wait |= !(runs || id.is_crd());
            let step = Step::new(id.clone(), object.api_version(), Action::Create, policy);
            let policies = hook_words(object.node(), "helm.sh/hook-delete-policy");
            // Deleting a CRD or a Namespace would delete every object in it, whoever owns that object.
            let holds_objects = id.is_crd() || id.is("", "Namespace");
            let by_default = policies.is_empty() && !holds_data(id);
            let deletes = |when: &str| {
                !holds_objects && (policies.iter().any(|it| it == when) || by_default && when == "before-hook-creation")
            };
            Hook {
                event,
                step: Step { desired: Some(object.node().clone()), is_hook: true, ..step },
                // A Job or Pod that is left from an earlier run would not run again.
                delete_before: runs || deletes("before-hook-creation"),
                delete_on_success: deletes("hook-succeeded"),
                delete_on_failure: deletes("hook-failed"),
                changes: None,
            }
        };
        hooks.into_iter().map(hook).collect()
    }
}
