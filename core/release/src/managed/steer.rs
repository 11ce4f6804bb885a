//! Tells the controller to sync, stop or go on, through the resource that it follows.

use std::time::Duration;

use async_recursion::async_recursion as boxed;
use pkg_document::Diagnostic;
use pkg_plan::ReleaseId;
use pkg_report::{Event, ObjectName, Result};
use pkg_resource::ObjectId;
use pkg_spec::{Manager, SYNC_REQUEST, SyncRequest};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::{Managed, Managing, managing, resources};
use crate::RunOptions;
use crate::session::Session;

/// How long a controller may be silent before the user is told that none may be running.
const SILENCE: Duration = Duration::from_secs(10);

/// No plan has this id, so a request that names it approves nothing.
const NO_PLAN: &str = "none";

#[boxed]
pub async fn sync(session: &Session, name: &str, options: &RunOptions) -> Result<Managed> {
    let (release, managing) = must_be_active(session, name).await?;
    request(session, &managing, managing.describe().plan.as_deref()).await?;
    await_sync(session, &release, managing.manager, options).await
}

#[boxed]
pub async fn sync_shown(session: &Session, shown: &Managed, options: &RunOptions) -> Result<Managed> {
    let (release, managing) = must_be_active(session, &shown.name).await?;
    if managing.describe().spec_version != shown.spec_version {
        let error = Diagnostic::error(format!("the {} has changed since it was shown", shown.kind));
        return Err(error.note("nothing was applied").into());
    }
    request(session, &managing, shown.plan.as_deref().or(shown.is_manual.then_some(NO_PLAN))).await?;
    await_sync(session, &release, managing.manager, options).await
}

#[boxed]
pub async fn refresh(session: &Session, name: &str, options: &RunOptions) -> Result<Managed> {
    let (release, managing) = must_be_active(session, name).await?;
    let managed = managing.describe();
    // The controller would apply what it finds, or try a failed revision again.
    let reason = managing.resource["status"]["conditions"][0]["reason"].text();
    let is_waiting = matches!(managed.state.as_str(), "Synced" | "OutOfSync" | "Degraded")
        || managed.state == "Failed" && matches!(reason, "HookFailed" | "RolledBack");
    if !managed.is_manual || !is_waiting {
        return Ok(managed);
    }
    // A request that stands may be someone's approval, and its answer is as fresh.
    if managing.resource["metadata"]["annotations"][SYNC_REQUEST].is_null() {
        request(session, &managing, Some(NO_PLAN)).await?;
    }
    options.unless_interrupted(await_answer(session, &release, managing.manager, options)).await
}

async fn must_be_active(session: &Session, name: &str) -> Result<(ReleaseId, Managing), Diagnostic> {
    let (release, managing) = must_be_managed(session, name).await?;
    if !managing.is_active() {
        let error = Diagnostic::error(format!("{release} is suspended"));
        return Err(error.hint(format!("`pkg resume {name}` lets the controller go on")));
    }
    Ok((release, managing))
}

/// Without a plan's id, it approves whatever the controller finds.
async fn request(session: &Session, managing: &Managing, plan: Option<&str>) -> Result<(), Diagnostic> {
    let patch = json!({"metadata": {"annotations": {SYNC_REQUEST: SyncRequest::now(plan).0}}});
    session.cluster.patch(&ObjectId::of(&managing.resource), &patch.into()).await
}

async fn await_sync(session: &Session, release: &ReleaseId, manager: Manager, options: &RunOptions) -> Result<Managed> {
    let (managed, name) =
        (options.unless_interrupted(await_answer(session, release, manager, options)).await?, &release.name);
    let error = match managed.state.as_str() {
        "Synced" => return Ok(managed),
        "OutOfSync" => Diagnostic::error(format!("what is pending for {release} has changed, so nothing was applied"))
            .hint(format!("look at it with `pkg diff {name}`, and sync again")),
        _ => Diagnostic::error(format!("{release} is not in sync: {}", managed.message)),
    };
    Err(error.into())
}

#[boxed]
pub async fn suspend(session: &Session, name: &str) -> Result<Managed> {
    set_suspended(session, name, true).await
}

#[boxed]
pub async fn resume(session: &Session, name: &str) -> Result<Managed> {
    set_suspended(session, name, false).await
}

async fn set_suspended(session: &Session, name: &str, suspended: bool) -> Result<Managed> {
    let (_, managing) = must_be_managed(session, name).await?;
    let flag = suspended.then_some(true);
    let spec = match managing.manager {
        Manager::Release => json!({"suspend": flag}),
        _ => json!({"paused": flag, "canceled": null}),
    };
    session.cluster.patch(&ObjectId::of(&managing.resource), &json!({"spec": spec}).into()).await?;
    Ok(must_be_managed(session, name).await?.1.describe())
}

async fn must_be_managed(session: &Session, name: &str) -> Result<(ReleaseId, Managing), Diagnostic> {
    session.cluster.discover().await?;
    let release = session.release_id(name)?;
    if let Some(managing) = managing(&session.cluster, &release).await? {
        return Ok((release, managing));
    }
    Err(match resources(&session.cluster, Manager::Release, &release.namespace, name).await? {
        None => Diagnostic::error(format!("you may not read Release resources in namespace `{}`", release.namespace)),
        Some(_) => Diagnostic::error(format!("no controller manages {release}"))
            .hint(format!("`pkg upgrade {name}` brings a release up to date from here"))
            .hint(format!("to hand it over, add `serviceAccountName` to what `pkg get request {name}` prints, and `kubectl apply` that")),
    })
}

/// The controller takes the request away once the status answers it.
async fn await_answer(
    session: &Session,
    release: &ReleaseId,
    manager: Manager,
    options: &RunOptions,
) -> Result<Managed> {
    let (started, mut told) = (Instant::now(), String::new());
    loop {
        sleep((started.elapsed() / 5).clamp(Duration::from_millis(50), Duration::from_secs(1))).await;
        let found =
            resources(&session.cluster, manager, &release.namespace, &release.name).await?.and_then(|mut it| it.pop());
        let managing = found.ok_or_else(|| Diagnostic::error(format!("the {} is gone", manager.kind())))?;
        let managed = managing.describe();
        if managing.resource["metadata"]["annotations"][SYNC_REQUEST].is_null() {
            return Ok(managed);
        }
        let is_busy = matches!(managed.state.as_str(), "Syncing" | "Deleting");
        let state = if is_busy { &managed.message } else { "the controller has not answered; is it running?" };
        if started.elapsed() >= options.timeout {
            let error = Diagnostic::error(format!("timed out waiting for {release}: {state}"));
            return Err(error.note("the request stands, and the controller goes on with it").into());
        }
        if state != told && (is_busy || started.elapsed() > SILENCE) {
            told = state.to_owned();
            session.fetcher.emit(Event::Waiting {
                object: ObjectName::of(&ObjectId::of(&managing.resource)),
                state: told.clone(),
            });
        }
    }
}
