//! Tells the controller to sync, stop or go on, through the resource that it follows.

use std::time::Duration;

use pkg_document::Diagnostic;
use pkg_plan::ReleaseId;
use pkg_resource::ObjectId;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Managed, Managing};
use crate::control::{Manager, SYNC_REQUEST, SyncRequest};
use crate::error::Result;
use crate::{Event, ObjectName, Pkg, RunOptions};

/// How long a controller may be silent before the user is told that none may be running.
const SILENCE: Duration = Duration::from_secs(10);

impl Managing {
    fn id(&self) -> ObjectId {
        ObjectId::of(&self.resource)
    }
}

impl Pkg {
    /// Has the controller fetch and apply a release now, and waits until it has. If its status shows a pending diff,
    /// that very diff is applied, or nothing.
    pub async fn sync(&self, name: &str, options: &RunOptions) -> Result<Managed> {
        let (release, managing) = self.must_be_managed(name).await?;
        if !managing.is_active() {
            let error = Diagnostic::error(format!("{release} is suspended"));
            return Err(error.hint(format!("`pkg resume {name}` lets the controller go on")).into());
        }
        let shown = managing.describe().diff.and(managing.resource["status"]["pending"]["id"].as_str());
        let request = SyncRequest::now(shown).to_string();
        self.change(&managing, json!({"metadata": {"annotations": {SYNC_REQUEST: request}}})).await?;
        let managed = options.unless_interrupted(self.await_answer(&release, managing.manager, options)).await?;
        let error = match managed.state.as_str() {
            "Synced" => return Ok(managed),
            "OutOfSync" => {
                Diagnostic::error(format!("what is pending for {release} has changed, so nothing was applied"))
                    .hint(format!("look at it with `pkg diff {name}`, and sync again"))
            }
            _ => Diagnostic::error(format!("{release} is not in sync: {}", managed.message)),
        };
        Err(error.into())
    }

    /// Has the controller leave a release alone, so that it can be changed from elsewhere.
    pub async fn suspend(&self, name: &str) -> Result<Managed> {
        self.set_suspended(name, true).await
    }

    /// Hands a suspended release back to the controller. It does not wait.
    pub async fn resume(&self, name: &str) -> Result<Managed> {
        self.set_suspended(name, false).await
    }

    async fn set_suspended(&self, name: &str, suspended: bool) -> Result<Managed> {
        let (_, managing) = self.must_be_managed(name).await?;
        let flag = suspended.then_some(true);
        let spec = match managing.manager {
            Manager::Release => json!({"suspend": flag}),
            _ => json!({"paused": flag, "canceled": null}),
        };
        self.change(&managing, json!({"spec": spec})).await?;
        Ok(self.must_be_managed(name).await?.1.describe())
    }

    async fn must_be_managed(&self, name: &str) -> Result<(ReleaseId, Managing), Diagnostic> {
        self.cluster().await?.discover().await?;
        let release = self.release_id(name).await?;
        if let Some(managing) = self.managing(&release).await? {
            return Ok((release, managing));
        }
        Err(match self.resources(Manager::Release, &release.namespace, name).await? {
            None => Diagnostic::error(format!("you may not read Release resources in namespace `{}`", release.namespace)),
            Some(_) => Diagnostic::error(format!("no controller manages {release}"))
                .hint(format!("`pkg upgrade {name}` brings a release up to date from here"))
                .hint(format!("to hand it over, add `serviceAccountName` to what `pkg get request {name}` prints, and `kubectl apply` that")),
        })
    }

    async fn change(&self, managing: &Managing, patch: Value) -> Result<(), Diagnostic> {
        self.cluster().await?.patch(&managing.id(), &patch.into()).await
    }

    /// The controller takes the request away once the status answers it.
    async fn await_answer(&self, release: &ReleaseId, manager: Manager, options: &RunOptions) -> Result<Managed> {
        let (started, mut told) = (Instant::now(), String::new());
        loop {
            sleep((started.elapsed() / 5).clamp(Duration::from_millis(50), Duration::from_secs(1))).await;
            let found = self.resources(manager, &release.namespace, &release.name).await?.and_then(|mut it| it.pop());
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
                self.emit(Event::Waiting { object: ObjectName::of(&managing.id()), state: told.clone() });
            }
        }
    }
}
