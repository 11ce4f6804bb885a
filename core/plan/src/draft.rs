//! Compares what is wanted with what is recorded and live, without asking the server anything.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pkg_document::{Diagnostic, Node, Remedy};
use pkg_resource::{ObjectId, Resource, split_api_version};

use crate::inventory::Pending;
use crate::kapp::{Config, versioned};
use crate::policy::{Handling, Policy};
use crate::{
    Action, Allow, Discovery, Entry, Graph, Guard, Inventory, KeepReason, Manifest, Operation, Peers, Plan, Redactor,
    ReleaseId, Step, fields, hash, is_built_in, other_tool, shared,
};

/// What was read from the cluster.
#[derive(Debug, Default)]
pub struct Observed {
    /// Every wanted or recorded object that exists.
    pub live: HashMap<ObjectId, Node>,
    /// Objects with another release's labels that its record does not list.
    pub abandoned: HashSet<ObjectId>,
    pub catalog: Arc<Discovery>,
}

/// The facts about earlier revisions that the planner needs.
#[derive(Clone, Copy)]
pub struct History<'a> {
    pub operation: Operation,
    /// The revision that a rollback restores, or else the last good one. It is 0 if there is none.
    pub baseline: u32,
    /// Whether the latest run failed or was interrupted.
    pub is_unfinished: bool,
    /// The recorded Secrets that hold a generated password which the wanted objects lack.
    pub passwords: &'a [ObjectId],
}

impl History<'_> {
    /// The history for a read-only run.
    pub const NONE: Self = Self { operation: Operation::Upgrade, baseline: 0, is_unfinished: false, passwords: &[] };
}

/// The inputs of a plan, apart from the cluster's state.
pub struct PlanInput<'a> {
    pub release: &'a ReleaseId,
    pub manifest: &'a Manifest,
    /// The manifest of the latest revision.
    pub previous: &'a Manifest,
    pub inventory: &'a Inventory,
    pub history: History<'a>,
    pub options: Allow,
    pub peers: &'a Peers,
    /// Secret values besides those in the objects, such as the content of values Secrets.
    pub secrets: &'a [String],
    /// See [`Plan::is_lenient`].
    pub is_lenient: bool,
}

impl Plan {
    /// Every object that may differ from the live one is an update here, and nothing is deleted yet.
    /// [`Plan::conclude`] settles both.
    pub fn draft(input: &PlanInput, observed: &Observed) -> Result<Plan, Diagnostic> {
        let PlanInput { manifest, previous, inventory, history, options, .. } = input;
        let configured = if manifest.objects.is_empty() { previous } else { manifest };
        let config = Config::parse(&configured.kapp_config, &mut Vec::new())?;
        let targets = |manifest: &Manifest| -> HashSet<ObjectId> {
            manifest.objects.iter().map(Resource::node).filter_map(scale_target).collect()
        };
        let mut drafter = Drafter {
            input,
            observed,
            defined: manifest.defined_kinds(),
            previous: previous.objects.iter().map(|object| (object.id(), object.node())).collect(),
            released: &targets(previous) - &targets(manifest),
            problems: Vec::new(),
            warnings: Vec::new(),
        };

        let mut steps = Vec::with_capacity(manifest.objects.len());
        for object in &manifest.objects {
            let policy = Policy::of(object.node(), &config, &mut Vec::new())?;
            if policy.handling != Handling::Ignore {
                steps.push(drafter.wanted(object, policy));
            }
        }
        let wanted: HashSet<&ObjectId> = manifest.objects.iter().map(Resource::id).collect();
        let live_uids = steps.iter().filter_map(|step| step.live.as_ref()?["metadata"]["uid"].as_str());
        let wanted_uids: HashSet<String> = live_uids.map(str::to_owned).collect();
        let hooks: HashSet<&ObjectId> = manifest.hooks.iter().map(Resource::id).collect();
        let kept_versions = versioned::Kept::of(manifest);
        for entry in inventory.entries().filter(|entry| !wanted.contains(&entry.id)) {
            let live = observed.live.get(&entry.id);
            let mut policy = live.map(|live| Policy::of_live(live, &config)).unwrap_or_default();
            policy.keep |= entry.keep;
            let action = match live {
                // An object that moved to another API group is the same object.
                Some(live) if wanted_uids.contains(live["metadata"]["uid"].text()) => Action::Forget,
                Some(_) if hooks.contains(&entry.id) => Action::Leave(KeepReason::NowAHook),
                Some(_) if kept_versions.includes(&entry.id) => Action::Retain(KeepReason::EarlierVersion),
                Some(_) => Action::Retain(KeepReason::Undecided),
                None if observed.catalog.is_silent(&entry.id.group) => Action::Retain(KeepReason::ApiSilent),
                None if entry.pending == Some(Pending::Create) => Action::Retain(KeepReason::MayAppear),
                None => Action::Forget,
            };
            let api_version = live.map_or(entry.api_version.as_str(), |live| live["apiVersion"].text());
            steps.push(Step {
                live: live.cloned(),
                vanished: live.is_none() && !entry.uid.is_empty(),
                needs_fence: entry.pending == Some(Pending::Change),
                newly_adopted: entry.is_adopted_after(history.baseline),
                holds_password: history.passwords.contains(&entry.id),
                ..Step::new(entry.id.clone(), api_version, action, policy)
            });
        }

        let rendered = [manifest, previous].into_iter().flat_map(|each| each.objects.iter().chain(&each.hooks));
        let objects = rendered.map(Resource::node).chain(observed.live.values());
        let mut plan = Plan {
            release: input.release.clone(),
            operation: history.operation,
            steps,
            graph: Graph::default(),
            hooks: Vec::new(),
            problems: drafter.problems,
            denied: Vec::new(),
            warnings: drafter.warnings,
            redactor: Arc::new(Redactor::new(objects, &config, input.secrets)),
            options: *options,
            guard: Guard::new(input.release, *options),
            peers: input.peers.clone(),
            anchored: Vec::new(),
            is_lenient: input.is_lenient,
            baseline: history.baseline,
            searches_for_data: options.delete_data
                || history.is_unfinished
                || history.operation == Operation::Uninstall,
        };
        plan.prepare_guard();
        plan.note_autoscalers(manifest.objects.iter().map(Resource::node));
        Ok(plan)
    }

    /// Notes the workloads that these autoscalers scale, so that the plan leaves their replicas alone.
    pub fn note_autoscalers<'a>(&mut self, autoscalers: impl IntoIterator<Item = &'a Node>) {
        let scaled: HashSet<ObjectId> = autoscalers.into_iter().filter_map(scale_target).collect();
        self.steps.iter_mut().filter(|step| scaled.contains(&step.id)).for_each(|step| step.autoscaled = Some(true));
    }

    /// Notes that a namespace has no autoscalers besides those already noted.
    pub fn note_no_more_autoscalers(&mut self, namespace: &str) {
        for step in self.steps.iter_mut().filter(|step| step.id.namespace == namespace) {
            step.autoscaled.get_or_insert(false);
        }
    }
}

/// The workload that a HorizontalPodAutoscaler or a KEDA ScaledObject scales.
pub fn scale_target(autoscaler: &Node) -> Option<ObjectId> {
    if !matches!(autoscaler["kind"].text(), "HorizontalPodAutoscaler" | "ScaledObject") {
        return None;
    }
    let target = &autoscaler["spec"]["scaleTargetRef"];
    let (group, _) = split_api_version(target["apiVersion"].as_str().unwrap_or("apps/v1"));
    let kind = target["kind"].as_str().unwrap_or("Deployment");
    Some(ObjectId::new(group, kind, autoscaler["metadata"]["namespace"].text(), target["name"].as_str()?))
}

struct Drafter<'a> {
    input: &'a PlanInput<'a>,
    observed: &'a Observed,
    defined: Discovery,
    previous: HashMap<&'a ObjectId, &'a Node>,
    /// The workloads whose autoscaler the package has dropped.
    released: HashSet<ObjectId>,
    problems: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Drafter<'_> {
    fn wanted(&mut self, object: &Resource, policy: Policy) -> Step {
        let (observed @ Observed { catalog, .. }, inventory) = (self.observed, self.input.inventory);
        let id = object.id();
        let (live, entry) = (observed.live.get(id), inventory.get(id));
        let mut step = Step {
            desired: Some(object.node().clone()),
            live: live.cloned(),
            previous: self.previous.get(id).map(|&node| node.clone()),
            needs_fence: entry.is_some_and(|entry| entry.pending == Some(Pending::Change)),
            sent: hash::of(object.node()),
            has_status: self.defined.kind_of(id).or(catalog.kind_of(id)).is_some_and(|kind| kind.has_status),
            ..Step::new(id.clone(), object.api_version(), Action::Create, policy)
        };
        if step.policy.handling == Handling::Await {
            return Step { action: Action::Await, ..step };
        }
        if step.is_shared()
            && let Some(warning) =
                live.and_then(|live| shared::reason_to_leave(object.node(), live, self.input, observed))
        {
            self.warnings.push(warning);
            return Step { action: Action::Skip, ..step };
        }
        let checked = self.check_served(&mut step, object).and_then(|()| match live {
            Some(live) if !step.is_shared() => self.check_owner(&mut step, live, entry),
            _ => Ok(()),
        });
        if let Err(problem) = checked {
            self.problems.push(problem.at(object.origin()).without_excerpt());
            step.unverified = Some("it cannot be applied".into());
        }
        step.vanished = live.is_none() && entry.is_some_and(|entry| !entry.uid.is_empty());
        step.action = match live.filter(|live| live["metadata"]["deletionTimestamp"].is_null()) {
            // Such a Job lingers for a moment while its Pods are deleted.
            None if entry.is_some_and(|entry| !entry.uid.is_empty()) && self.has_expired(object) => {
                step.live = None;
                Action::Skip
            }
            None => Action::Create,
            Some(_) if step.changes_owner() => Action::Update,
            Some(_) if step.policy.handling == Handling::CreateOnly => Action::Skip,
            Some(_) if self.released.contains(id) || step.needs_fence => Action::Update,
            Some(live) if entry.is_some_and(|it| it.sent == step.sent && it.stored == fields::hash_of_ours(live)) => {
                Action::Unchanged
            }
            Some(_) => Action::Update,
        };
        step
    }

    /// A Job that asked to be deleted once done has not drifted. As with Helm, it runs again when the release changes.
    fn has_expired(&self, object: &Resource) -> bool {
        let PlanInput { manifest, previous, history, .. } = self.input;
        object.id().is("batch", "Job")
            && !object.node()["spec"]["ttlSecondsAfterFinished"].is_null()
            && !history.is_unfinished
            && manifest == previous
    }

    fn check_served(&self, step: &mut Step, object: &Resource) -> Result<(), Diagnostic> {
        let catalog = &self.observed.catalog;
        let (id, (_, version)) = (object.id(), split_api_version(object.api_version()));
        if catalog.kind_of(id).is_some_and(|kind| kind.serves(version)) {
            return Ok(());
        }
        if self.defined.kind_of(id).is_some_and(|kind| kind.serves(version)) {
            step.unverified = Some("this plan defines its kind".into());
            return Ok(());
        }
        if self.input.peers.expects_kind(id, version) {
            step.unverified = Some("a release that runs first defines its kind".into());
            return Ok(());
        }
        if catalog.is_silent(&id.group) {
            let error = Diagnostic::error(format!("cannot read {id}: the API group `{}` does not answer", id.group));
            return Err(error.hint("`kubectl get apiservices` shows why"));
        }
        let serves_group =
            |other: &Resource| other.id().kind == "APIService" && other.node()["spec"]["group"].text() == id.group;
        let waits = !step.policy.depends_on.is_empty() || !step.policy.rules.is_empty();
        let may_appear =
            self.input.peers.expects_more_kinds && !is_built_in(&id.group) && catalog.kind_of(id).is_none();
        if waits || may_appear || self.input.manifest.objects.iter().any(serves_group) {
            step.unverified = Some("its kind is not served yet".into());
            return Ok(());
        }
        let error = Diagnostic::error(format!("the cluster does not serve {} in {}", id.kind, object.api_version()));
        Err(match catalog.kinds().chain(self.defined.kinds()).find(|kind| kind.kind == id.kind) {
            Some(kind) => error.hint(format!("it serves {} in {}", id.kind, kind.preferred_api_version())),
            None => error.suggest(&id.kind, catalog.kinds().map(|kind| &kind.kind)).hint(
                "if it is a custom resource, install its CustomResourceDefinition first, or add that to the package",
            ),
        })
    }

    fn check_owner(&self, step: &mut Step, live: &Node, entry: Option<&Entry>) -> Result<(), Diagnostic> {
        let PlanInput { release, options, peers, .. } = self.input;
        let id = step.id.seen_from(&release.namespace);
        let holder = match ReleaseId::owner_of(live) {
            Some(owner) if owner == **release => return Ok(()),
            Some(owner) if peers.donors.contains(&owner) => {
                step.moved_from = Some(owner);
                return Ok(());
            }
            Some(owner) if self.observed.abandoned.contains(&step.id) => format!("{owner}, which left it behind"),
            Some(owner) => {
                let place =
                    if owner.namespace == release.namespace { String::new() } else { format!("{}/", owner.namespace) };
                let hint = format!(
                    "an object has one owner: rename it here, or pass `--adopt-from {place}{}` to move it to this release",
                    owner.name
                );
                return Err(Diagnostic::error(format!("{id} belongs to {owner}")).remedy(Remedy::AdoptFrom, hint));
            }
            // Someone took our labels off; that is drift like any other.
            None if entry.is_some_and(|entry| entry.uid == live["metadata"]["uid"].text()) => return Ok(()),
            None => other_tool(live).unwrap_or_else(|| "someone else".into()),
        };
        if !options.adopt && !step.policy.adopt {
            let error = Diagnostic::error(format!("{id} already exists; it was made by {holder}"));
            let marks = &live["metadata"]["annotations"];
            if marks["meta.helm.sh/release-name"].text() == release.name {
                let hint =
                    format!("`pkg adopt {}` takes over Helm's release, with its values and history", release.name);
                return Err(error
                    .hint(hint)
                    .remedy(Remedy::Adopt, "--adopt takes the objects alone, and Helm can still delete them"));
            }
            return Err(error.remedy(Remedy::Adopt, "pass --adopt to make it part of this release"));
        }
        step.adopted_from = Some(holder);
        Ok(())
    }
}
