//! Brings a release to what its resource asks for, or its objects back to what it has recorded.

use pkg_release::{CheckedPlan, Collection, Mode};
use serde_json::json;

use super::report::{effects, package};
use super::rest::Rest;
use super::session::ReleaseSession;
use super::{Halt, Reconcile, Reconciled, because};
use crate::cut;
use crate::status::{Package, Pending, State};
use crate::trigger::{Cause, Depth};
use crate::watches::Purpose;

const MAX_DIFF_BYTES: usize = 32 << 10;
const LISTED_ELSEWHERE: usize = 200;

impl Reconcile<'_> {
    pub(super) async fn sync(&mut self, depth: Depth) -> Reconciled {
        let session = self.session().await?.map_err(because("NoServiceAccount"))?;
        // What is pending follows from the source, so only that can tell whether it still is.
        if depth == Depth::Source || self.memory.status.state == Some(State::OutOfSync) {
            self.sync_source(&session).await
        } else {
            self.sync_objects(&session).await
        }
    }

    async fn sync_source(&mut self, session: &ReleaseSession) -> Reconciled {
        self.watch_inputs(session).await;
        self.read_webhooks(session).await;
        self.add_finalizer().await?;
        if self.awaits_dependency(session).await? {
            self.trigger.enqueue(Cause::Health);
            return Ok(());
        }
        let mut resource = json!(self.object);
        let kind = self.key.kind.resource();
        (resource["apiVersion"], resource["kind"]) = (kind.api_version.into(), kind.kind.into());
        let plan = async { session.tenant.plan(&resource, self.packages().await).await };
        let planned = self.read("PlanFailed", plan).await;
        self.memory.status.warnings = session.progress.warnings();
        let plan = planned?;
        self.watch_objects(session, &plan).await;
        self.memory.status.overlays = effects(&plan.overlays(), &self.key.namespace);
        self.memory.status.attempted = Some(package(&plan));
        self.memory.rest = plan.probe().map(Rest::new);

        let is_asked = self.request.as_ref().is_some_and(|request| request.approves(&plan.id()));
        if Box::pin(self.gives_up(session, &plan, is_asked)).await? {
            return Ok(());
        }
        let may_run = match plan.mode() {
            Mode::NoOp => return self.assess(session, &plan).await,
            // A revision that was begun has been approved.
            Mode::RecordOnly | Mode::Resume => true,
            Mode::Repair => is_asked || self.policy.corrects_drift,
            Mode::NewRevision => is_asked || !self.policy.is_manual,
        };
        if !may_run {
            self.hold(&plan);
            return self.guard_deployed(session).await;
        }
        if matches!(plan.mode(), Mode::RecordOnly | Mode::Repair) && self.request.is_none() {
            return self.repair(session, plan, true).await;
        }
        let package = package(&plan);
        let doing = format!("applying {}", format!("{} {}", package.name, package.version).trim_end());
        self.note_objects_elsewhere(&plan, true);
        match self.apply(session, plan, Some((State::Syncing, doing))).await {
            Err(Halt::Failed(_, error)) => return Box::pin(self.after_failure(session, error)).await,
            revision => self.deployed(Some(revision?), package, None),
        }
        Ok(())
    }

    /// Needs no source, so it goes on while that cannot be reached or rendered.
    async fn sync_objects(&mut self, session: &ReleaseSession) -> Reconciled {
        let Some(plan) = self.read("PlanFailed", session.tenant.plan_recorded()).await? else { return Ok(()) };
        self.watch_objects(session, &plan).await;
        let is_current = matches!(self.memory.status.state, Some(State::Synced | State::Degraded));
        match plan.mode() {
            Mode::Repair if self.policy.corrects_drift => self.repair(session, plan, is_current).await,
            Mode::Repair if is_current => self.sync_source(session).await,
            _ if is_current => self.assess(session, &plan).await,
            _ => Ok(()),
        }
    }

    pub(super) async fn assess(&mut self, session: &ReleaseSession, plan: &CheckedPlan) -> Reconciled {
        let diagnosis = session.tenant.diagnose(plan).await.map_err(because("PlanFailed"))?;
        self.deployed(plan.revision(), package(plan), diagnosis);
        Ok(())
    }

    fn deployed(&mut self, revision: Option<u32>, package: Package, diagnosis: Option<String>) {
        let version =
            if package.version.is_empty() { &package.digest[..package.digest.len().min(19)] } else { &package.version };
        let done = format!("{} {version} is deployed, as revision {}", package.name, revision.unwrap_or_default());
        let status = &mut self.memory.status;
        (status.revision, status.package, status.attempted) = (revision.map(i64::from), Some(package), None);
        match diagnosis {
            Some(diagnosis) => self.enter(State::Degraded, "NotReady", &diagnosis),
            None => self.enter(State::Synced, "Deployed", &done),
        }
    }

    pub(super) fn pending(&self, plan: &CheckedPlan) -> Pending {
        Pending { id: plan.id(), diff: cut(&(self.controller.options.describe)(&plan.summary()), MAX_DIFF_BYTES) }
    }

    fn hold(&mut self, plan: &CheckedPlan) {
        let name = &self.key.name;
        let (reason, message) = match plan.mode() {
            Mode::Repair => {
                ("Drifted", format!("objects were changed in the cluster; `pkg sync {name}` puts them back"))
            }
            _ => (
                "AwaitingSync",
                format!("a change is pending; `pkg diff {name}` shows it, and `pkg sync {name}` applies it"),
            ),
        };
        self.memory.status.pending = Some(self.pending(plan));
        self.enter(State::OutOfSync, reason, &message);
    }

    async fn watch_inputs(&self, session: &ReleaseSession) {
        let kinds =
            [("Secret", "secrets", &self.policy.secrets), ("ConfigMap", "configmaps", &self.policy.config_maps)];
        let mut wanted = Vec::new();
        for (kind, plural, names) in kinds.into_iter().filter(|(.., names)| !names.is_empty()) {
            let namespace = self.key.namespace.clone();
            wanted.push((
                Collection { api_version: "v1".into(), kind: kind.into(), plural: plural.into(), namespace },
                names.clone(),
            ));
        }
        self.controller.watches.watch(self.key, Purpose::Inputs, wanted, (&session.account, &session.client)).await;
    }

    /// Lists the objects outside the namespace in the status, because the record is deleted with the namespace.
    fn note_objects_elsewhere(&mut self, plan: &CheckedPlan, once_applied: bool) {
        let all = plan.objects_elsewhere(once_applied);
        let rest = (all.len() > LISTED_ELSEWHERE).then(|| format!("and {} more", all.len() - LISTED_ELSEWHERE));
        self.memory.status.objects_elsewhere = all.into_iter().take(LISTED_ELSEWHERE).chain(rest).collect();
    }

    async fn watch_objects(&mut self, session: &ReleaseSession, plan: &CheckedPlan) {
        self.note_objects_elsewhere(plan, false);
        let wanted: Vec<_> = plan.collections().into_iter().map(|collection| (collection, Vec::new())).collect();
        self.controller.watches.watch(self.key, Purpose::Objects, wanted, (&session.account, &session.client)).await;
    }
}
