//! What a hook may do about an object that already has its name.

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node, Remedy};
use pkg_resource::ObjectId;

use super::survey::is_terminating;
use super::{Guard, Survey, Verdict};
use crate::hooks::runs_once;
use crate::{Action, Hook, HookEvent, KeepReason, ReleaseId, Step, fields, other_tool};

/// How a hook goes ahead.
#[derive(Debug)]
pub enum Admission {
    /// This step creates, updates or replaces its object.
    Run(Box<Step>),
    /// The object is left as it is, with this warning.
    Skip(Diagnostic),
    Refuse(Diagnostic),
}

impl Guard {
    /// `helm_releases` are those that Helm has or had in the release's namespace, if they are known. `is_abandoned`
    /// tells that the release whose labels the object has no longer exists.
    pub fn admit(
        &self,
        hook: &Hook,
        live: Option<&Node>,
        (helm_releases, is_abandoned): (Option<&HashSet<String>>, bool),
        survey: &Survey,
    ) -> Admission {
        let mut step = Step { live: live.cloned(), ..hook.step.clone() };
        let Some(live) = live.filter(|live| !is_terminating(live)) else { return Admission::Run(step.into()) };
        let (id, at) = (step.id.seen_from(&self.release.namespace), step.desired.as_ref().map(|it| it.origin));
        let refuse = |error: Diagnostic| Admission::Refuse(error.at(at.unwrap_or_default()).without_excerpt());

        let holder = match ReleaseId::owner_of(live) {
            Some(owner) if owner == self.release => None,
            Some(owner) => Some((owner.to_string(), is_abandoned)),
            None if self.is_left_by_helm(hook, live, helm_releases) => {
                step.adopted_from = Some("Helm".into());
                None
            }
            None if step.may_adopt_if_created() => None,
            None => Some((other_tool(live).unwrap_or_else(|| "someone else".into()), true)),
        };
        match holder {
            None => {}
            Some((holder, true)) if self.options.adopt => step.adopted_from = Some(holder),
            // Such a hook only makes sure that the object exists.
            Some((holder, _)) if step.id.is_crd() || step.id.is("", "Namespace") => {
                let message = format!("the hook {id} is left as it is: it was made by {holder}");
                return Admission::Skip(Diagnostic::warning(message));
            }
            Some((holder, may_adopt)) => {
                let error = Diagnostic::error(format!("the hook {id} already exists; it was made by {holder}"));
                return refuse(match may_adopt {
                    true if hook.event == HookEvent::Test => {
                        error.hint("delete it, or rename the hook with an overlay")
                    }
                    true => error.remedy(Remedy::Adopt, "pass --adopt to let the hook replace it"),
                    false => error.hint("an object has one owner: rename the hook with an overlay"),
                });
            }
        }

        step.action = match hook.delete_before.then(|| self.judge(&step, live, survey)) {
            Some(Verdict::Delete(_)) => Action::Recreate,
            Some(Verdict::Keep(reason)) if runs_once(&step.id) => {
                let error = Diagnostic::error(format!("the hook {id} cannot run again: {reason}"));
                return refuse(match reason {
                    KeepReason::MarkedToKeep => error.hint("delete it yourself, or take the mark off"),
                    _ => error,
                });
            }
            _ => Action::Update,
        };
        if let Some(reason) = self.reason_not_to_narrow(&step, survey, false) {
            let warning = Diagnostic::warning(format!("the hook {id} is left as it is: {reason}"));
            return Admission::Skip(
                warning.remedy(Remedy::DowngradeCrds, "pass --downgrade-crds to write it all the same"),
            );
        }
        Admission::Run(step.into())
    }

    /// Helm does not mark a hook with its release's name, so this goes by what else is known.
    fn is_left_by_helm(&self, hook: &Hook, live: &Node, helm_releases: Option<&HashSet<String>>) -> bool {
        let (labels, annotations) = (&live["metadata"]["labels"], &live["metadata"]["annotations"]);
        let by_helm = fields::managers(live).any(|manager| manager.name.to_ascii_lowercase().contains("helm"));
        if !by_helm || annotations.get("helm.sh/hook").is_none() {
            return false;
        }
        let had_release = helm_releases.is_some_and(|names| names.contains(&self.release.name));
        let is_at_home = ObjectId::of(live).namespace == self.release.namespace;
        let names =
            [&annotations["meta.helm.sh/release-name"], &labels["app.kubernetes.io/instance"], &labels["release"]];
        match names.into_iter().find_map(Node::as_str) {
            Some(name) => name == self.release.name && (is_at_home || had_release),
            None if had_release && (hook.changes.is_some() || hook.event == HookEvent::Test) => true,
            None => {
                let has_no_rival = helm_releases.is_some_and(|names| names.iter().all(|it| *it == self.release.name));
                has_no_rival && (is_at_home || had_release)
            }
        }
    }
}
