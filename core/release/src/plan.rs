//! The plan for one release: its steps, its hooks, and how much the run does.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::try_join_all;
use pkg_deploy::{Attempts, Cluster, Revision, State, StoredRevision};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Allow, History, HookEvent, Manifest, Operation, Peers, PlanInput};
use pkg_report::Error;

use crate::current::{CurrentRelease, Details, secrets_ever};
use crate::remarks;
use crate::revision::DesiredRevision;
use crate::session::Session;
use crate::surprises::is_another_package;

/// How much a run does. It follows from who manages the release, and not from who asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The release already is what is wanted, in the cluster and in its record.
    NoOp,
    /// The controller records a new request for the same objects, or a change of hands. No hook runs.
    RecordOnly,
    /// The controller puts back objects that have drifted. It makes no revision, and runs no hook.
    Repair,
    /// The revision that is wanted was begun, and failed or was interrupted.
    Resume,
    /// A new revision, or an uninstall.
    NewRevision,
}

/// What a run would do, checked by the server as far as it can.
pub struct Plan {
    pub(crate) current: CurrentRelease,
    pub(crate) desired: DesiredRevision,
    pub(crate) details: Details,
    pub(crate) options: Allow,
    pub(crate) mode: Mode,
    pub(crate) steps: pkg_plan::Plan,
    /// For a run of the controller's, what it records of its earlier tries.
    pub(crate) attempts: Option<Attempts>,
    /// The desired revision's content and bundle, once they are in the cluster.
    pub(crate) stored: Option<StoredRevision>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) catalog: Arc<pkg_plan::Discovery>,
    /// The API server's address.
    pub(crate) server: String,
    pub(crate) context: Option<String>,
}

impl Plan {
    /// Its mode is yet to be settled.
    pub(crate) fn new(
        cluster: &Cluster,
        sources: &Arc<Sources>,
        current: CurrentRelease,
        (desired, details): (DesiredRevision, Details),
        options: Allow,
        steps: pkg_plan::Plan,
    ) -> Self {
        Self {
            current,
            desired,
            details,
            options,
            mode: Mode::NewRevision,
            steps,
            attempts: None,
            stored: None,
            sources: sources.clone(),
            catalog: cluster.catalog(),
            server: cluster.server().to_owned(),
            context: cluster.context().map(str::to_owned),
        }
    }

    /// Has the run count its failures, on top of those of the earlier tries for the same source.
    pub(crate) fn count_attempts(&mut self, source: String) {
        let record = &self.current.record;
        let Attempts { failures, hook_failures, .. } =
            record.attempted(&source).and_then(|revision| revision.attempts.clone()).unwrap_or_default();
        let is_resumed = |latest: &&Revision| self.mode == Mode::Resume && latest.operation == self.desired.operation;
        let resumed = record.latest().filter(is_resumed).and_then(|latest| latest.attempts.clone());
        self.attempts = Some(Attempts { source, failures, hook_failures, ..resumed.unwrap_or_default() });
    }

    /// Whether the run would change an object, or run a hook that is new or has changed.
    pub fn has_changes(&self) -> bool {
        self.steps.has_changes()
    }

    /// Why the plan cannot be carried out, whoever tries.
    pub fn problems(&self) -> Option<Error> {
        Error::of_all(&self.steps.problems, &self.sources)
    }

    /// Why this user cannot carry it out: its problems, and the rights that are lacking.
    pub fn obstacles(&self) -> Option<Error> {
        Error::of_all(self.steps.problems.iter().chain(&self.steps.denied), &self.sources)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.mode == Mode::NoOp
    }

    pub(crate) fn makes_revision(&self) -> bool {
        match self.mode {
            Mode::NoOp => false,
            Mode::Repair | Mode::RecordOnly => !self.is_recorded(),
            Mode::Resume | Mode::NewRevision => self.desired.operation != Operation::Uninstall,
        }
    }

    /// Whether the desired revision is the latest one, and that was deployed.
    pub(crate) fn is_recorded(&self) -> bool {
        self.current.has_manifest(self.desired.operation, &self.desired.content)
            && self.current.record.latest().is_some_and(|it| {
                it.package == self.desired.package && remarks::are_recorded(&self.desired.remarks, &it.remarks)
            })
            && self.has_recorded_request()
    }

    fn has_recorded_request(&self) -> bool {
        let (recorded, wanted) = (&self.current.details, &self.details);
        if !self.desired.is_declared {
            return recorded.has_request_of(wanted);
        }
        let is_local =
            self.desired.bundle.is_some() && self.current.record.latest().is_some_and(Revision::is_from_disk);
        recorded.values == wanted.values
            && recorded.request.without_places(is_local) == wanted.request.without_places(is_local)
    }

    /// Settles the mode and the hooks, once the steps are known.
    fn settle(&mut self) {
        let Self { current, desired, details, steps, .. } = &*self;
        let (manager, keeps_manifest) =
            (details.request.managed_by, current.has_manifest(desired.operation, &desired.content));
        let is_begun = current.record.latest().is_some_and(|latest| latest.state != State::Deployed)
            && current.content.manifest == desired.content.manifest
            && self.has_recorded_request();
        let changes_hands = desired.operation == Operation::Upgrade && manager != current.details.request.managed_by;
        let is_managed = manager.is_some() && desired.operation == Operation::Upgrade;
        let mode = match () {
            () if desired.operation == Operation::Uninstall => Mode::NewRevision,
            () if self.is_recorded() && !steps.has_work() => Mode::NoOp,
            () if is_managed && keeps_manifest && !steps.has_changes() => Mode::RecordOnly,
            () if is_managed && self.is_recorded() => Mode::Repair,
            () if is_begun => Mode::Resume,
            () => Mode::NewRevision,
        };
        if mode != Mode::NoOp
            && !self.options.no_hooks
            && !self.options.keep_objects
            && !(keeps_manifest && (is_managed || changes_hands))
        {
            let events = [HookEvent::Before(desired.operation), HookEvent::After(desired.operation)];
            let tried = current.record.latest().filter(|latest| latest.operation == desired.operation);
            let tried = tried.and_then(|latest| latest.attempts.as_ref());
            let is_done = tried
                .filter(|_| mode == Mode::Resume && manager.is_some())
                .map_or([false; 2], |tried| [tried.pre_hooks_done, tried.post_hooks_done]);
            let due =
                events.into_iter().zip(is_done).filter(|(event, is_done)| !is_done && !current.record.has_run(*event));
            self.steps.hooks =
                due.flat_map(|(it, _)| desired.content.manifest.hooks_since(&current.good_hooks, it)).collect();
        }
        self.mode = mode;
    }

    /// A release that someone else made from another package is not the controller's to replace.
    fn refuse_takeover(&mut self) {
        let Self { current, desired, details, .. } = &*self;
        let is_takeover = details.request.managed_by.is_some()
            && details.request.managed_by != current.details.request.managed_by
            && desired.restores.is_none()
            && is_another_package(&current.record, &desired.package, &desired.content.manifest);
        if let Some(latest) = current.record.latest().filter(|_| is_takeover && !self.options.adopt) {
            let (release, installed) = (&current.record.release, latest.package.clone());
            let error = Diagnostic::error(format!("{release} is already installed from another package, {installed}"));
            let hint = "set `allow.adopt` to replace it and delete its objects, or take another name";
            self.steps.problems.push(error.hint(hint));
        }
    }
}

pub(crate) async fn plan_revision(
    session: &Session,
    sources: &Arc<Sources>,
    current: CurrentRelease,
    mut desired: DesiredRevision,
    options: Allow,
    peers: &Peers,
) -> Result<Plan, Diagnostic> {
    let cluster = &session.cluster;
    let details = Details::of(&desired.content)?;
    let record = &current.record;
    let nothing = &mut Manifest::default();
    let manifest = if desired.operation == Operation::Uninstall { nothing } else { &mut desired.content.manifest };
    let history = History {
        operation: desired.operation,
        baseline: desired.restores.or(record.last_good().map(|it| it.number)).unwrap_or(0),
        is_unfinished: record.latest().is_some_and(|latest| latest.state != State::Deployed),
        passwords: &current.passwords_dropped_by(manifest),
    };
    pkg_deploy::assign_versions(cluster, record, manifest, options.adopt).await?;
    let input = PlanInput {
        manifest,
        release: &record.release,
        inventory: &record.inventory,
        previous: &current.content.manifest,
        history,
        options,
        peers,
        secrets: &[details.secrets.as_slice(), &current.secrets].concat(),
        is_lenient: details.is_lenient(),
    };
    let mut steps = pkg_deploy::plan(cluster, &input).await?;
    let donors: BTreeSet<_> = steps.steps.iter().filter_map(|step| step.moved_from.as_ref()).collect();
    let their_secrets = try_join_all(donors.into_iter().map(|donor| secrets_ever(cluster, donor))).await?.concat();
    if !their_secrets.is_empty() {
        let secrets = &[input.secrets, &their_secrets].concat();
        steps = pkg_deploy::plan(cluster, &PlanInput { secrets, ..input }).await?;
    }
    let mut plan = Plan::new(cluster, sources, current, (desired, details), options, steps);
    plan.settle();
    plan.refuse_takeover();
    pkg_deploy::check_hooks(cluster, &mut plan.steps).await?;
    session.warn(&plan.steps.warnings, sources);
    Ok(plan)
}
