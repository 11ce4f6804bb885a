//! From a goal to a plan. `diff` stops here, and every change to a release passes through here.

use std::sync::Arc;

use pkg_deploy::{Basis, State};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{History, Hook, HookEvent, Manifest, Operation, Options};

use crate::conceal::concealed;
use crate::error::{Error, Result};
use crate::goal::{Details, Goal, Standing};
use crate::intent::Aim;
use crate::request::Amendment;
use crate::saved::Saved;
use crate::{Intent, Pkg};

/// What a run would do, checked by the server as far as it can.
pub struct Plan {
    pub(crate) standing: Standing,
    pub(crate) goal: Goal,
    pub(crate) details: Details,
    pub(crate) options: Options,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) steps: pkg_plan::Plan,
    pub(crate) sources: Arc<Sources>,
    pub(crate) catalog: Arc<pkg_plan::Catalog>,
    /// The API server's address.
    pub(crate) server: String,
}

impl Plan {
    /// Whether the run would change an object.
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

    /// Whether the release already is what the goal asks, in the cluster and in its record.
    pub(crate) fn is_idle(&self) -> bool {
        !self.steps.has_work() && self.is_recorded()
    }

    /// Whether the goal is the latest revision, and that was deployed.
    pub(crate) fn is_recorded(&self) -> bool {
        let latest = self.standing.record.latest();
        self.goal.operation != Operation::Uninstall
            && latest.is_some_and(|it| it.state == State::Deployed && it.package == self.goal.package)
            && self.standing.damage.is_none()
            && self.standing.content == self.goal.content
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
            let (standing, goal) = Box::pin(self.goal(&sources, intent, amendment)).await?;
            self.plan_goal(&sources, standing, goal, intent.allow.options()).await
        };
        Box::pin(plan).await.map_err(|error| concealed(&error, &sources))
    }

    pub(crate) async fn plan_goal(
        &self,
        sources: &Arc<Sources>,
        standing: Standing,
        mut goal: Goal,
        mut options: Options,
    ) -> Result<Plan, Diagnostic> {
        let cluster = self.cluster().await?;
        let details = Details::of(&goal.content)?;
        // That a release changes hands is no occasion for a migration.
        options.no_hooks |= goal.operation == Operation::Upgrade
            && details.request.managed_by != standing.details.request.managed_by
            && standing.has_manifest_of(&goal);
        let events = [HookEvent::Before(goal.operation), HookEvent::After(goal.operation)];
        let hooks: Vec<Hook> = events
            .into_iter()
            .filter(|event| !options.no_hooks && !standing.record.has_run(*event))
            .flat_map(|event| goal.content.manifest.hooks_at(event))
            .collect();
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
            secrets: &[details.secrets.as_slice(), &standing.details.secrets].concat(),
        };
        let steps = Box::pin(pkg_deploy::plan(cluster, manifest, &basis)).await?;
        let mut plan = Plan {
            standing,
            goal,
            details,
            options,
            hooks,
            steps,
            sources: sources.clone(),
            catalog: cluster.catalog(),
            server: cluster.server().to_owned(),
        };
        // The controller runs no hook unless the manifest changes.
        let is_repair = plan.details.request.managed_by.is_some() && plan.standing.has_manifest_of(&plan.goal);
        if !plan.is_idle() && !is_repair {
            Box::pin(pkg_deploy::check_hooks(cluster, &mut plan.steps, &plan.hooks)).await?;
        }
        self.warn(&plan.steps.warnings, sources);
        Ok(plan)
    }
}
