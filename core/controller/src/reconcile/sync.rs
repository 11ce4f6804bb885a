//! Brings a release to what its resource asks for, or its objects back to what it has recorded.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use pkg_release::{CheckedPlan, Collection, Mode, Tenant};
use serde_json::json;
use tokio::time::Instant;

use super::progress::Progress;
use super::report::{cut, effects, package};
use super::{Halt, Reconcile, Reconciled, because};
use crate::status::{Package, Pending, State};
use crate::trigger::{Cause, Depth};
use crate::watches::Purpose;
use crate::{cannot, failure};

/// So many repairs may follow one another at once. Then the pause doubles, up to the last of these: another
/// controller may be changing the same field.
const EAGER_REPAIRS: u32 = 5;
const REPAIR_PAUSE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
const MAX_DIFF_BYTES: usize = 32 << 10;

/// A release, with its service account's rights.
pub(super) struct ReleaseSession {
    pub(super) tenant: Tenant,
    pub(super) account: String,
    pub(super) client: kube::Client,
    pub(super) progress: Arc<Progress>,
}

impl Reconcile<'_> {
    /// `None` if the service account does not exist. Bindings that name it may, and would still take effect.
    pub(super) async fn session(&self, account: &str) -> Reconciled<Option<ReleaseSession>> {
        let (key, progress) = (self.key, Arc::new(Progress::new(self.slot.clone())));
        let (listener, manager) = (progress.clone(), key.kind.manager().expect("it stands for a release"));
        let events = move |event| listener.hear(event);
        let open = async {
            let tenant = Tenant::new(
                &self.controller.connector,
                (manager, &key.namespace, &key.name),
                account,
                self.policy.allow,
                events,
            )
            .await?;
            let accounts = Api::<ServiceAccount>::namespaced(self.controller.client.clone(), &key.namespace);
            let found = accounts.get_metadata_opt(account).await;
            let found = found.map_err(|error| cannot(format_args!("read the service account `{account}`"), &error))?;
            let client = tenant.session.cluster.transport();
            Ok(found.map(|_| ReleaseSession { tenant, account: account.to_owned(), client, progress }))
        };
        self.read("NoServiceAccount", open).await
    }

    pub(super) async fn sync(&mut self, depth: Depth) -> Reconciled {
        let refusal = |message: String| {
            let hint = "the controller acts only with the rights of a service account in the same namespace";
            Halt::Failed("NoServiceAccount", failure(message, Some(hint)))
        };
        let account =
            self.policy.account.as_ref().ok_or_else(|| refusal("`serviceAccountName` must be given".into()))?;
        let session = self.session(account).await?;
        let session = session.ok_or_else(|| refusal(format!("the service account `{account}` does not exist")))?;
        // What is pending follows from the source, so only that can tell whether it still is.
        if depth == Depth::Source || self.memory.status.state == Some(State::OutOfSync) {
            self.sync_source(&session).await
        } else {
            self.sync_objects(&session).await
        }
    }

    async fn sync_source(&mut self, session: &ReleaseSession) -> Reconciled {
        self.watch_inputs(session).await;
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

        let is_asked = self.request.as_ref().is_some_and(|request| request.approves(&plan.id()));
        let may_run = match plan.mode() {
            Mode::NoOp => return self.assess(session, &plan).await,
            // A revision that was begun has been approved.
            Mode::RecordOnly | Mode::Resume => true,
            Mode::Repair => is_asked || self.policy.corrects_drift,
            Mode::NewRevision => is_asked || !self.policy.is_manual,
        };
        if !may_run {
            self.hold(&plan);
            return if self.policy.corrects_drift { self.guard_deployed(session).await } else { Ok(()) };
        }
        if matches!(plan.mode(), Mode::RecordOnly | Mode::Repair) && self.request.is_none() {
            return self.repair(session, plan, true).await;
        }
        let package = package(&plan);
        let doing = format!("applying {}", format!("{} {}", package.name, package.version).trim_end());
        let revision = self.apply(session, plan, Some((State::Syncing, doing))).await?;
        self.deployed(Some(revision), package, None);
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

    /// Corrects drift while a change waits. A repair triggers another reconcile, which renews the pending diff.
    async fn guard_deployed(&mut self, session: &ReleaseSession) -> Reconciled {
        let planned = self.read("PlanFailed", session.tenant.plan_recorded()).await;
        let outcome = match planned {
            Ok(Some(plan)) if plan.mode() == Mode::Repair => self.repair(session, plan, false).await,
            planned => planned.map(drop),
        };
        // The pending change may be the remedy, so it stays in sight.
        let Err(Halt::Failed(_, error)) = outcome else { return outcome };
        let warning = format!("drift cannot be corrected: {}", error.reports()[0].message);
        self.memory.status.warnings.push(cut(&warning, 1 << 10));
        Ok(())
    }

    /// `is_current` tells whether the revision is what the resource asks for.
    async fn repair(&mut self, session: &ReleaseSession, plan: CheckedPlan, is_current: bool) -> Reconciled {
        let drifted = (plan.mode() == Mode::Repair).then(|| plan.summary());
        self.apply(session, plan, None).await?;
        if let Some(summary) = drifted {
            let names: Vec<String> = summary.objects.iter().map(|it| it.object.seen_from(&summary.namespace)).collect();
            self.controller.metrics.repairs.inc();
            self.tell(false, "DriftCorrected", &format!("put back {}", names.join(", "))).await;
            if self.pace_repairs() == EAGER_REPAIRS + 1 {
                let text = format!(
                    "something keeps changing {}, so it is put back ever less often; take the field out of the \
                     package, or set `drift: report`",
                    names.join(", ")
                );
                self.tell(true, "DriftRecurs", &text).await;
            }
        }
        match self.read("PlanFailed", session.tenant.plan_recorded()).await? {
            Some(plan) if is_current => self.assess(session, &plan).await,
            _ => Ok(()),
        }
    }

    /// Returns how many have come in quick succession. The time that a reconcile takes does not count as calm.
    fn pace_repairs(&mut self) -> u32 {
        let recent = self.memory.repairs.filter(|(_, until)| self.started < *until).map_or(0, |(count, _)| count);
        let doublings = recent.checked_sub(EAGER_REPAIRS);
        let pause = doublings.map_or(Duration::ZERO, |count| REPAIR_PAUSE.1.min(REPAIR_PAUSE.0 * (1 << count.min(8))));
        self.memory.repairs = Some((recent + 1, Instant::now() + pause + REPAIR_PAUSE.0));
        self.trigger.keep_quiet(pause);
        recent + 1
    }

    async fn assess(&mut self, session: &ReleaseSession, plan: &CheckedPlan) -> Reconciled {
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

    fn hold(&mut self, plan: &CheckedPlan) {
        let (name, diff) = (&self.key.name, (self.controller.options.describe)(&plan.summary()));
        let (reason, message) = match plan.mode() {
            Mode::Repair => {
                ("Drifted", format!("objects were changed in the cluster; `pkg sync {name}` puts them back"))
            }
            _ => (
                "AwaitingSync",
                format!("a change is pending; `pkg diff {name}` shows it, and `pkg sync {name}` applies it"),
            ),
        };
        self.memory.status.pending = Some(Pending { id: plan.id(), diff: cut(&diff, MAX_DIFF_BYTES) });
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

    async fn watch_objects(&self, session: &ReleaseSession, plan: &CheckedPlan) {
        let wanted: Vec<_> = plan.collections().into_iter().map(|collection| (collection, Vec::new())).collect();
        self.controller.watches.watch(self.key, Purpose::Objects, wanted, (&session.account, &session.client)).await;
    }
}
