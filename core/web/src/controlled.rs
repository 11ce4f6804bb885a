//! Syncs a release that the controller manages, so that it applies only what the page has shown.
//!
//! For a manual `Release` that is the controller's own plan, made just now and approved by its id. Anything else the
//! controller applies without approval. So its plan is made here, and the controller is asked only if that still holds.

use std::time::Duration;

use pkg_core::{Error, Inputs, Intent, Managed, ObjectChange, Pkg, Plan, RunOptions, Summary};
use serde_json::{Value, json};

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
    if let Some(summary) = shown.plan.map(|plan| plan.summary(false))
        && !options.unless_interrupted(still_holds(pkg, &shown.managed, &summary)).await?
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

async fn still_holds(pkg: &Pkg, managed: &Managed, shown: &Summary) -> Result<bool, Error> {
    let again = plan(pkg, managed).await?.summary(false);
    if json!(again) == json!(shown) {
        return Ok(true);
    }
    // A chart's clock and random functions give other values on every render. Only such values may differ.
    let third = plan(pkg, managed).await?.summary(false);
    Ok(outline(&again) == outline(shown) && agree(&json!(shown), &json!(again), &json!(third)))
}

/// A plan without the values that it would write.
fn outline(Summary { from, to, values, objects, .. }: &Summary) -> Value {
    let paths = |it: &ObjectChange| Vec::from_iter(it.fields.iter().map(|field| field.path.clone()));
    json!([from, to, values, Vec::from_iter(objects.iter().map(|it| json!([it.object, it.change, paths(it)])))])
}

/// Whether `shown` is as `one` wherever `one` is as `other`.
fn agree(shown: &Value, one: &Value, other: &Value) -> bool {
    match one {
        _ if one == other => shown == one,
        Value::Object(fields) => fields.iter().all(|(key, one)| agree(&shown[key], one, &other[key])),
        Value::Array(items) => items.iter().enumerate().all(|(at, one)| agree(&shown[at], one, &other[at])),
        _ => true,
    }
}
