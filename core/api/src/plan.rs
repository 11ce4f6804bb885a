//! From a goal to a plan. `diff` stops here, and every change to a release passes through here.

use std::sync::Arc;

use pkg_deploy::{Basis, State};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{History, HookEvent, Manifest, Operation, Options};

use crate::error::{Error, Located, Result};
use crate::goal::Goal;
use crate::intent::Aim;
use crate::request::Amendment;
use crate::saved::Saved;
use crate::standing::{Details, Standing};
use crate::surprises::is_another_package;
use crate::{Intent, PackageVersion, Pkg};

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
    pub(crate) standing: Standing,
    pub(crate) goal: Goal,
    pub(crate) details: Details,
    pub(crate) options: Options,
    pub(crate) mode: Mode,
    pub(crate) steps: pkg_plan::Plan,
    pub(crate) sources: Arc<Sources>,
    pub(crate) catalog: Arc<pkg_plan::Catalog>,
    /// The API server's address.
    pub(crate) server: String,
}

impl Plan {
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

    /// Whether the goal is the latest revision, and that was deployed.
    pub(crate) fn is_recorded(&self) -> bool {
        self.standing.has_manifest_of(&self.goal)
            && self.standing.record.latest().is_some_and(|it| {
                it.package == self.goal.package && crate::remarks::are_recorded(&self.goal.remarks, &it.remarks)
            })
            && self.standing.details.has_request_of(&self.details)
    }

    /// Settles the mode and the hooks, once the steps are known.
    fn settle(&mut self) {
        let Self { standing, goal, details, steps, .. } = &*self;
        let (manager, keeps_manifest) = (details.request.managed_by, standing.has_manifest_of(goal));
        let is_begun = standing.record.latest().is_some_and(|latest| latest.state != State::Deployed)
            && standing.content.manifest == goal.content.manifest
            && standing.details.has_request_of(details);
        let changes_hands = goal.operation == Operation::Upgrade && manager != standing.details.request.managed_by;
        let is_managed = manager.is_some() && goal.operation == Operation::Upgrade;
        let mode = match () {
            () if goal.operation == Operation::Uninstall => Mode::NewRevision,
            () if self.is_recorded() && !steps.has_work() => Mode::NoOp,
            () if is_managed && keeps_manifest && !steps.has_changes() => Mode::RecordOnly,
            () if is_managed && self.is_recorded() => Mode::Repair,
            () if is_begun => Mode::Resume,
            () => Mode::NewRevision,
        };
        if mode != Mode::NoOp && !self.options.no_hooks && !(keeps_manifest && (is_managed || changes_hands)) {
            let events = [HookEvent::Before(goal.operation), HookEvent::After(goal.operation)];
            let due = events.into_iter().filter(|event| !standing.record.has_run(*event));
            self.steps.hooks = due.flat_map(|it| goal.content.manifest.hooks_since(&standing.good_hooks, it)).collect();
        }
        self.mode = mode;
    }

    /// A release that someone else made from another package is not the controller's to replace.
    fn refuse_takeover(&mut self) {
        let Self { standing, goal, details, .. } = &*self;
        let is_takeover = details.request.managed_by.is_some()
            && details.request.managed_by != standing.details.request.managed_by
            && goal.restores.is_none()
            && is_another_package(&standing.record, &goal.package, &goal.content.manifest);
        if let Some(latest) = standing.record.latest().filter(|_| is_takeover && !self.options.adopt) {
            let (release, installed) = (&standing.record.release, PackageVersion::of(&latest.package));
            let error = Diagnostic::error(format!("{release} is already installed from another package, {installed}"));
            let hint = "set `allow.adopt` to replace it and delete its objects, or take another name";
            self.steps.problems.push(error.hint(hint));
        }
    }
}

impl Intent {
    pub(crate) fn read_inputs(&self) -> Result<Amendment> {
        let mut amendment = match &self.aim {
            Aim::Install { inputs, .. } | Aim::Upgrade { inputs, .. } => inputs.read()?,
            _ => Amendment::default(),
        };
        amendment.inputs.regenerate |= self.regenerate;
        Ok(amendment)
    }
}

impl Pkg {
    /// Plans a run. It writes nothing, and takes no lock.
    pub async fn diff(&self, intent: &Intent) -> Result<Plan> {
        let plan = self.plan(intent, &intent.read_inputs()?).await?;
        self.point_out_unattached(&plan.standing.record.release, &plan.goal.content, &plan.details).await;
        Ok(plan)
    }

    pub(crate) async fn plan(&self, intent: &Intent, amendment: &Amendment) -> Result<Plan> {
        let sources = Arc::new(Sources::new());
        let plan = async {
            self.cluster().await?.discover().await?;
            if let Aim::Saved { name, file } = &intent.aim {
                return self.plan_saved(&sources, Saved::read(file)?, name).await;
            }
            let managed = self.controllers_intent(intent).await?;
            let (pkg, intent) = managed.as_ref().map_or((self.clone(), intent), |intent| (self.confined(), intent));
            let (standing, goal) = Box::pin(pkg.goal(&sources, intent, amendment)).await?;
            self.plan_goal(&sources, standing, goal, intent.allow.options()).await
        };
        Box::pin(plan).await.located(&sources)
    }

    pub(crate) async fn plan_goal(
        &self,
        sources: &Arc<Sources>,
        standing: Standing,
        mut goal: Goal,
        options: Options,
    ) -> Result<Plan, Diagnostic> {
        let cluster = self.cluster().await?;
        let details = Details::of(&goal.content)?;
        let record = &standing.record;
        let nothing = &mut Manifest::default();
        let manifest = if goal.operation == Operation::Uninstall { nothing } else { &mut goal.content.manifest };
        let history = History {
            operation: goal.operation,
            baseline: goal.restores.or(record.last_good_before(u32::MAX).map(|it| it.number)).unwrap_or(0),
            is_unfinished: record.latest().is_some_and(|latest| latest.state != State::Deployed),
            passwords: &standing.passwords_dropped_by(manifest),
        };
        let basis = Basis {
            release: &record.release,
            inventory: &record.inventory,
            previous: &standing.content.manifest,
            history,
            options,
            secrets: &[details.secrets.as_slice(), &standing.secrets].concat(),
            is_lenient: details.was_adopted || details.request.helm_version == crate::HelmVersion::Three,
        };
        let steps = Box::pin(pkg_deploy::plan(cluster, manifest, &basis)).await?;
        let mut plan = Plan {
            standing,
            goal,
            details,
            options,
            mode: Mode::NewRevision,
            steps,
            sources: sources.clone(),
            catalog: cluster.catalog(),
            server: cluster.server().to_owned(),
        };
        plan.settle();
        plan.refuse_takeover();
        Box::pin(pkg_deploy::check_hooks(cluster, &mut plan.steps)).await?;
        self.warn(&plan.steps.warnings, sources);
        Ok(plan)
    }
}
