//! From a goal to a plan. `diff` stops here, and every change to a release passes through here.

use std::sync::Arc;

use pkg_deploy::{Basis, State};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Hook, HookEvent, Manifest, Operation, Options};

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
            && self.standing.content == self.goal.content
    }
}

impl Intent {
    pub(crate) fn read_inputs(&self) -> Result<Amendment> {
        match &self.aim {
            Aim::Install { inputs, .. } | Aim::Upgrade { inputs, .. } => Ok(inputs.read()?),
            _ => Ok(Amendment::default()),
        }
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
            let (standing, goal) = self.goal(&sources, &intent.aim, amendment).await?;
            self.plan_goal(&sources, standing, goal, intent.allow.options()).await
        };
        plan.await.map_err(|error| concealed(&error, &sources))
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
            .filter(|_| !options.no_hooks)
            .flat_map(|event| goal.content.manifest.hooks_at(event))
            .collect();
        let basis = Basis {
            release: &standing.record.release,
            inventory: &standing.record.inventory,
            previous: &standing.content.manifest,
            options,
            secrets: &[details.secrets.as_slice(), &standing.details.secrets].concat(),
            hooks: &hooks,
        };
        let manifest =
            if goal.operation == Operation::Uninstall { &mut Manifest::default() } else { &mut goal.content.manifest };
        let steps = pkg_deploy::plan(cluster, manifest, &basis).await?;
        self.warn(&steps.warnings, sources);
        Ok(Plan {
            standing,
            goal,
            details,
            options,
            hooks,
            steps,
            sources: sources.clone(),
            catalog: cluster.catalog(),
            server: cluster.server().to_owned(),
        })
    }
}
