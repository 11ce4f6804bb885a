//! Syncs a release that the controller manages, so that it applies only what the page has shown.
//!
//! For a manual `Release` that is the controller's own plan, made just now and approved by its id. Anything else the
//! controller applies without approval. So its plan is made here, and the controller is asked only if that still holds.

use std::time::Duration;

use pkg_core::{Error, Inputs, Intent, Managed, Pkg, Plan, RunOptions};

use crate::error;

/// How long the controller gets to look at the source.
const PATIENCE: Duration = Duration::from_secs(30);

/// What the page is shown.
pub(crate) struct Preview {
    pub(crate) managed: Managed,
    /// Absent if the controller's own plan counts.
    pub(crate) plan: Option<Plan>,
}

pub(crate) async fn preview(pkg: &Pkg, managed: &Managed, options: &RunOptions) -> Result<Preview, Error> {
    let mut options = options.clone();
    options.timeout = PATIENCE;
    let managed = pkg.refresh(&managed.name, &options).await?;
    if matches!(managed.state.as_str(), "Syncing" | "Deleting") {
        return Err(error(format!("the controller is still at work: {}", managed.message), "wait until it is done"));
    }
    let plan = if managed.is_manual { None } else { Some(options.unless_interrupted(plan(pkg, &managed)).await?) };
    Ok(Preview { managed, plan })
}

/// Returns the controller's last word.
pub(crate) async fn sync(pkg: &Pkg, shown: Preview, options: &RunOptions) -> Result<String, Error> {
    if let Some(shown_plan) = shown.plan.map(Plan::into_id)
        && options.unless_interrupted(plan(pkg, &shown.managed)).await?.into_id() != shown_plan
    {
        return Err(error(
            "the plan has changed since it was shown, so nothing was applied",
            "sync again, and review it",
        ));
    }
    Ok(pkg.sync_shown(&shown.managed, options).await?.message)
}

async fn plan(pkg: &Pkg, Managed { name, .. }: &Managed) -> Result<Plan, Error> {
    pkg.diff(&Intent::upgrade(name, None, Inputs::default(), false)).await.map_err(|error| {
        error.note(format!("only a plan that can be shown is applied from here; `pkg sync {name}` needs none"))
    })
}
