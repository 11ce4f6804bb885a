//! Turns the server's answers to the dry runs into each step's final action and field changes.

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node, Remedy, Severity, Str};
use pkg_resource::{FieldChange, Path, Resource, diff, is_quantity_field};

use crate::policy::Handling;
use crate::{
    Action, ApiError, Change, Discovery, Graph, KeepReason, Operation, Plan, Step, Survey, Verdict, Write, fields,
};

/// Why a step is not verified if its namespace, or something else that it refers to, does not exist yet.
pub const NEEDS_WHAT_IS_CREATED: &str = "it needs something that this plan creates";

/// The result of one step's dry run.
#[derive(Debug)]
pub struct Check {
    /// The live object that the answer is about, if that is newer than the step's.
    pub live: Option<Node>,
    /// What the server would store.
    pub answer: Result<Node, ApiError>,
    /// Whether it would accept the object as a new one, where that was asked.
    pub replacement: Option<Result<(), ApiError>>,
}

impl Step {
    /// Whether only a dry run can tell what the step does and whether it is allowed.
    pub fn needs_check(&self) -> bool {
        matches!(self.action, Action::Create | Action::Update) && self.unverified.is_none()
    }

    /// Whether the answer to an update calls for checking the object as a new one.
    pub fn needs_replacement_check(&self, answer: &Result<Node, ApiError>) -> bool {
        match answer {
            Ok(_) => self.policy.handling == Handling::RecreateAlways,
            Err(api_error) => api_error.is_immutable() || self.may_be_blocked_by_stale_fields(api_error),
        }
    }

    /// A dry run cannot remove the fields that another tool holds, and they may exclude those that replace them.
    fn may_be_blocked_by_stale_fields(&self, api_error: &ApiError) -> bool {
        let Some(live) = self.live.as_ref().filter(|_| api_error.is_about_mutable_fields()) else { return false };
        let write = Write::update(&Step { contested: api_error.fields(), ..self.clone() }, live);
        api_error.causes.iter().all(|cause| write.has_stale_field_beside(&cause.field, live))
    }
}

impl Check {
    /// Whether the object is valid, and was refused only for fields that the real write removes.
    pub fn is_blocked_by_stale_fields(&self) -> bool {
        self.answer.as_ref().is_err_and(ApiError::is_about_mutable_fields) && matches!(self.replacement, Some(Ok(())))
    }
}

/// The changes of this plan that may remove the cause of a failed dry run.
struct PendingChanges {
    names: HashSet<Str>,
    changed_kinds: Discovery,
    /// The namespaces in which a quota changes.
    changed_quotas: HashSet<Str>,
}

impl Plan {
    /// `checks` has an answer for each step that [needs one](Step::needs_check). `hooks` run around the plan, and
    /// `survey` answers [`Plan::survey_scope`].
    pub fn conclude(&mut self, mut checks: Vec<(usize, Check)>, hooks: &[Resource], survey: &Survey) {
        let created = self.steps.iter().filter(|step| step.action == Action::Create).map(|step| &step.id);
        let mut names: HashSet<Str> = created.chain(hooks.iter().map(Resource::id)).map(|id| id.name.clone()).collect();
        names.extend(self.options.create_namespace.then(|| self.release.namespace.as_str().into()));
        let mut changed_kinds = Discovery::defined_by(hooks.iter().map(Resource::node));
        if checks.iter().any(|(_, check)| check.answer.is_err()) {
            for (id, object) in self.peers.expected_objects() {
                names.insert(id.name.clone());
                changed_kinds.add_if_crd(object);
            }
        }
        let mut pending = PendingChanges { names, changed_kinds, changed_quotas: HashSet::new() };
        let silent: HashSet<String> = (checks.iter())
            .filter_map(|(_, check)| Some(check.answer.as_ref().err()?.unreachable_webhook()?.to_owned()))
            .collect();

        // CRDs and quotas go first, because a failed dry run is ignored if the plan changes its cause.
        let is_quota = |step: &Step| step.id.is("", "ResourceQuota");
        checks.sort_by_key(|(index, _)| (!self.steps[*index].id.is_crd() && !is_quota(&self.steps[*index]), *index));
        for (index, check) in checks {
            let problems = self.problems.len();
            self.settle(index, check, &pending, survey);
            if self.operation == Operation::Rollback && self.problems.len() > problems {
                self.leave_as_it_is(index);
            }
            let step = &self.steps[index];
            pending
                .changed_quotas
                .extend((is_quota(step) && step.action.is_change()).then(|| step.id.namespace.clone()));
            step.desired.iter().filter(|_| step.action.is_change()).for_each(|it| pending.changed_kinds.add_if_crd(it));
        }
        for step in self.steps.iter_mut().filter(|step| step.unverified.is_some() && step.action == Action::Update) {
            step.changes = estimate(step);
        }
        self.hold_back_lossy_updates(survey);
        self.prune(survey);
        let conflicts = crate::order::conflicts(&self.steps);
        self.refuse_unresolved_conflicts(&conflicts);
        for step in self.steps.iter_mut().filter(|step| step.id.group == "admissionregistration.k8s.io") {
            let mut webhooks = step.live.iter().flat_map(|live| live["webhooks"].items());
            let is_fixed = step.action == Action::Delete
                || step.action == Action::Update
                    && step.changes.iter().any(|it| it.field.path.starts_with_keys(&["webhooks"]));
            step.unblocks = is_fixed && webhooks.any(|webhook| silent.contains(webhook["name"].text()));
        }
        match Graph::of(&self.steps, conflicts, &self.release.namespace) {
            Ok(graph) => self.graph = graph,
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Skips an object that cannot be rolled back, so that the rest can be. Its problem, the last, becomes a warning.
    fn leave_as_it_is(&mut self, index: usize) {
        let step = &mut self.steps[index];
        if let Some(problem) = self.problems.pop_if(|_| step.action.is_change()) {
            (step.action, step.changes, step.unverified) = (Action::Skip, Vec::new(), None);
            let warning = problem.with_severity(Severity::Warning);
            self.warnings.push(warning.context(format_args!("{} cannot go back, and is left as it is", step.id)));
            if step.live.is_some() && !step.id.is_crd() {
                let reason = KeepReason::MayBeNeeded(step.id.seen_from(&self.release.namespace));
                let unwanted = self.steps.iter_mut().filter(|it| it.action == Action::Retain(KeepReason::Undecided));
                unwanted.for_each(|it| it.action = Action::Retain(reason.clone()));
            }
        }
    }

    fn settle(&mut self, index: usize, check: Check, pending: &PendingChanges, survey: &Survey) {
        let step = &mut self.steps[index];
        let is_blocked = check.is_blocked_by_stale_fields();
        step.live = check.live.or(step.live.take());
        if let (true, Err(api_error)) = (is_blocked, &check.answer) {
            step.contested = api_error.fields();
            step.unverified = Some("it replaces a field that another tool holds".into());
            return;
        }
        let api_error = match (check.answer, &step.live) {
            (Ok(stored), Some(live)) if step.action == Action::Update => {
                step.changes = attribute(step, diff(&comparable(live), &comparable(&stored)));
                // Marking a CRD that Helm installed as shared is bookkeeping.
                let mark = Path::of_keys(&["metadata", "annotations", crate::shared::MARK]);
                step.changes.retain(|change| change.field.path != mark || change.field.before.is_some());
                let same_claim = fields::our_fields(live) == fields::our_fields(&stored);
                let is_settled = same_claim && !step.needs_fence;
                let is_replaced = step.policy.handling == Handling::RecreateAlways
                    && !step.changes_owner()
                    && matches!(self.guard.judge(step, live, survey), Verdict::Delete(_));
                step.action = match step.changes.is_empty() {
                    true if is_settled && Write::update(step, live).managed_fields.is_none() => Action::Unchanged,
                    true => Action::Claim,
                    false if is_replaced => Action::Recreate,
                    false => Action::Update,
                };
                match check.replacement {
                    Some(Err(api_error)) if step.action == Action::Recreate => api_error,
                    _ => return,
                }
            }
            (Ok(_), _) => return,
            (Err(api_error), Some(_)) if api_error.is_immutable() => match check.replacement {
                Some(Err(invalid)) => invalid,
                _ => return self.recreate(index, &api_error, survey),
            },
            (Err(api_error), _) => api_error,
        };
        self.refused(index, &api_error, pending);
    }

    fn recreate(&mut self, index: usize, api_error: &ApiError, survey: &Survey) {
        let step = &mut self.steps[index];
        step.changes = estimate(step);
        let is_asked = self.options.recreate
            || matches!(step.policy.handling, Handling::RecreateIfNeeded | Handling::RecreateAlways);
        let (remedy, hint) = match self.guard.judge(step, step.live.as_ref().unwrap_or(&Node::default()), survey) {
            Verdict::Delete(_) if is_asked => return step.action = Action::Recreate,
            Verdict::Delete(_) => (
                Some(Remedy::Recreate),
                "pass --recreate to delete it and create it anew, or annotate it with `pkg/recreate: if-needed`".into(),
            ),
            Verdict::Keep(reason @ (KeepReason::HoldsData | KeepReason::CannotTell(_))) => (
                Some(Remedy::RecreateWithData),
                format!("{reason}; if losing that is fine, pass both --recreate and --delete-data"),
            ),
            Verdict::Keep(reason) => (None, format!("it is never recreated, because {reason}")),
        };
        let names: Vec<String> = api_error.causes.iter().map(|cause| format!("`{}`", cause.field)).collect();
        let in_cause =
            |change: &&Change| api_error.causes.iter().any(|it| change.field.path.to_string().starts_with(&it.field));
        let desired = step.desired.clone().unwrap_or_default();
        let at =
            step.changes.iter().find(in_cause).map_or(desired.origin, |change| change.field.path.origin_in(&desired));
        let message = format!("{} must be recreated: {} cannot be changed", step.id, names.join(", "));
        let error = Diagnostic::error(message).at(at).without_excerpt();
        self.problems.push(match remedy {
            Some(remedy) => error.remedy(remedy, hint),
            None => error.hint(hint),
        });
    }

    fn refused(&mut self, index: usize, api_error: &ApiError, pending: &PendingChanges) {
        let step = &mut self.steps[index];
        let problem = api_error.explain(&step.id, step.desired.as_ref().unwrap_or(&Node::default()), &self.redactor);
        let reason = if api_error.is_denied() {
            self.denied.push(problem);
            "you may not write it"
        } else if pending.changed_kinds.kind_of(&step.id).is_some() {
            "this plan changes its kind's definition"
        } else if api_error.message.contains("exceeded quota") && pending.changed_quotas.contains(&step.id.namespace) {
            "this plan changes a quota"
        } else if api_error.is_webhook_down() {
            "a webhook does not answer"
        } else if api_error.message.contains("does not support dry run") {
            "a webhook does not support dry runs"
        } else if lacks_one_of(api_error, &pending.names) {
            NEEDS_WHAT_IS_CREATED
        } else {
            self.problems.push(problem);
            "the server refuses it"
        };
        step.unverified = Some(reason.into());
    }
}

/// Whether the error says that an object with one of these names is missing.
fn lacks_one_of(api_error: &ApiError, names: &HashSet<Str>) -> bool {
    const WORDINGS: [&str; 3] = ["not found", "was found", "does not exist"];
    // Such a message may open with the name of the refused object, which is not the missing one.
    let cause = api_error.message.split_once(" is forbidden: ").map_or(&*api_error.message, |(_, cause)| cause);
    let mut words = cause.split(|char: char| char.is_whitespace() || "\"'/,".contains(char));
    api_error.code != 422
        && WORDINGS.iter().any(|wording| cause.contains(wording))
        && words.any(|word| names.contains(word))
}

/// An object without its status and the server's bookkeeping.
fn comparable(object: &Node) -> Node {
    let mut object = object.clone();
    object.remove("status");
    if let Some(metadata) = object.get_mut("metadata") {
        for key in ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"] {
            metadata.remove(key);
        }
        Path::of_keys(&["annotations", "deprecated.daemonset.template.generation"]).remove(metadata);
        // With both always present, a diff names each label and annotation.
        for section in ["labels", "annotations"] {
            if metadata.get(section).is_none() {
                metadata.set(&[section], Node::empty_map());
            }
        }
    }
    object
}

/// Estimates the changes without a dry run, from the fields that the package sets and those that it dropped.
fn estimate(step: &Step) -> Vec<Change> {
    let Some(live) = &step.live else { return Vec::new() };
    let write = Write::update(step, live);
    let wanted = comparable(&write.object);
    let was_sent = |path: &Path| step.previous.as_ref().is_some_and(|previous| path.get(previous).is_some());
    let mut changes = diff(&comparable(live), &wanted);
    // The server stores what was sent in its own way: it drops what is empty, and rewrites a quantity.
    let is_as_sent = |change: &FieldChange| {
        let is_held = fields::managers(live).any(|it| it.is_us() && it.hold(live, &change.path).is_some());
        let (sent, after) =
            (step.previous.as_ref().and_then(|previous| change.path.get(previous)), change.after.as_ref());
        after.is_some()
            && sent == after
            && if change.before.is_some() {
                is_held && is_quantity_field(&wanted, &change.path)
            } else {
                after.is_some_and(is_empty)
            }
    };
    changes.retain(|change| !is_as_sent(change));
    changes.retain(|change| change.after.is_some() || was_sent(&change.path) || write.removes(&change.path, live));
    attribute(step, changes)
}

fn is_empty(node: &Node) -> bool {
    match node.as_map() {
        Some(_) => node.fields().all(|(_, field)| is_empty(field)),
        None => matches!(node.to_json().as_str(), "null" | "false" | "0" | "\"\"" | "[]"),
    }
}

/// A change is drift if we sent the field before, and someone has since taken or removed it.
fn attribute(step: &Step, changes: Vec<FieldChange>) -> Vec<Change> {
    let drift = |change: &FieldChange| {
        let (live, previous) = (step.live.as_ref()?, step.previous.as_ref()?);
        let sent = change.path.get(previous)?;
        let holders = || fields::managers(live).filter(|manager| manager.hold(live, &change.path).is_some());
        if holders().any(|manager| manager.is_us()) || change.before.as_ref() == Some(sent) {
            return None;
        }
        Some(holders().map(|manager| manager.name.to_owned()).collect())
    };
    changes.into_iter().map(|field| Change { drift: drift(&field), field }).collect()
}
