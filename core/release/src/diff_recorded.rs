//! Plans an upgrade from a release's record alone.

use async_recursion::async_recursion as boxed;
use pkg_report::{Located, Result};
use pkg_spec::Inputs;

use crate::desired::desired_revision;
use crate::intent::Intent;
use crate::plan::{Plan, plan_revision};
use crate::session::Session;
use crate::unattached::point_out_unattached;

/// Unlike `diff`, it does not follow a `Release` resource, whose source the session has not checked.
#[boxed]
pub async fn diff_recorded(session: &Session, name: &str) -> Result<Plan> {
    let intent = Intent::upgrade(name, None, Inputs::default(), false);
    let (sources, amendment) = (intent.new_sources(), intent.read_inputs()?);
    let plan = async {
        session.cluster.discover().await?;
        let (current, desired) = Box::pin(desired_revision(session, &sources, &intent, &amendment)).await?;
        let peers = intent.peers(&current.record.release.namespace)?;
        plan_revision(session, &sources, current, desired, intent.allow, &peers).await
    };
    let plan = Box::pin(plan).await.located(&sources)?;
    point_out_unattached(session, &plan.current.record.release, &plan.desired.content, &plan.details).await;
    Ok(plan)
}
