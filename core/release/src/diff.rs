//! From an intent to a plan. `pkg diff` stops here, and every change to a release passes through here.

use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Sources};
use pkg_report::{Located, Result};
use pkg_spec::{Amendment, Inputs};

use crate::desired::{controllers_intent, desired_revision};
use crate::intent::{Intent, IntentKind};
use crate::plan::{Plan, plan_revision};
use crate::saved::{Saved, plan_saved};
use crate::scout::{self, Purpose};
use crate::session::Session;
use crate::unattached::point_out_unattached;

#[boxed]
pub async fn diff(session: &Session, intent: &Intent) -> Result<Plan> {
    let amendment = intent.read_inputs()?;
    let session = &scout::discover(session, intent, Purpose::Diff).await?;
    let plan = plan_discovered(session, intent, &amendment).await?;
    point_out_unattached(session, &plan.current.record.release, &plan.desired.content, &plan.details).await;
    Ok(plan)
}

/// Plans an upgrade from a release's record alone. Unlike [`diff`], it does not follow a `Release` resource, whose source
/// the session has not checked.
#[boxed]
pub async fn diff_recorded(session: &Session, name: &str) -> Result<Plan> {
    let intent = Intent::upgrade(name, None, Inputs::default(), false);
    let (sources, amendment) = (intent.new_sources(), intent.read_inputs()?);
    session.cluster.discover().await?;
    let plan = plan_desired(session, &sources, &intent, &amendment).await.located(&sources)?;
    point_out_unattached(session, &plan.current.record.release, &plan.desired.content, &plan.details).await;
    Ok(plan)
}

pub(crate) async fn plan_intent(session: &Session, intent: &Intent, amendment: &Amendment) -> Result<Plan> {
    session.cluster.discover().await?;
    plan_discovered(session, intent, amendment).await
}

/// As [`plan_intent`], when the cluster's APIs have just been discovered.
pub(crate) async fn plan_discovered(session: &Session, intent: &Intent, amendment: &Amendment) -> Result<Plan> {
    let sources = intent.new_sources();
    let plan = async {
        if let IntentKind::Saved { name, file } = &intent.kind {
            return plan_saved(session, &sources, Saved::read(file)?, name).await;
        }
        let managed = controllers_intent(session, intent).await?;
        let fetcher = if managed.is_some() { session.fetcher.confined() } else { session.fetcher.clone() };
        let (session, intent) = (&Session { fetcher, ..session.clone() }, managed.as_ref().unwrap_or(intent));
        plan_desired(session, &sources, intent, amendment).await
    };
    Box::pin(plan).await.located(&sources)
}

#[boxed]
async fn plan_desired(
    session: &Session,
    sources: &Arc<Sources>,
    intent: &Intent,
    amendment: &Amendment,
) -> Result<Plan, Diagnostic> {
    let (current, desired) = Box::pin(desired_revision(session, sources, intent, amendment)).await?;
    let peers = intent.peers(&current.record.release.namespace)?;
    plan_revision(session, sources, current, desired, intent.allow, &peers).await
}
