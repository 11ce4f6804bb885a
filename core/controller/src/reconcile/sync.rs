//! Brings a release to what its resource asks for, or its objects back to what it has recorded.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ServiceAccount;
use kube::Api;
use pkg_core::control::{self, Collection, Mode, Tenant, Verdict};
use serde_json::json;
use tokio::time::Instant;

use super::progress::Progress;
use super::report::{cut, effects, package};
use super::{Halt, Pass, Passed, because};
use crate::bell::{Cause, Depth};
use crate::cannot;
use crate::release::{Pending, State};
use crate::watches::Purpose;

/// So many repairs may follow one another at once. Then the pause doubles, up to the last of these: another
/// controller may be changing the same field.
const EAGER_REPAIRS: u32 = 5;
const REPAIR_PAUSE: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
const MAX_DIFF_BYTES: usize = 32 << 10;

/// A release, with its service account's rights.
pub(super) struct Session {
    pub(super) tenant: Tenant,
    pub(super) account: String,
    pub(super) client: kube::Client,
    pub(super) progress: Arc<Progress>,
}

impl Pass<'_> {
    /// `None` if the service account does not exist. Bindings that name it may, and would still take effect.
    pub(super) async fn session(&self, account: &str) -> Passed<Option<Session>> {
        let (key, progress) = (self.key, Arc::new(Progress::new(self.slot.clone())));
        let (listener, manager) = (progress.clone(), key.kind.manager().expect("it stands for a release"));
        let events = move |event| listener.hear(event);
        let open = async {
            let tenant = Tenant::new(
                &self.controller.pkg,
                (manager, &key.namespace, &key.name),
                account,
                self.terms.allow,
                events,
            )
            .await?;
            let accounts = Api::<ServiceAccount>::namespaced(self.controller.client.clone(), &key.namespace);
            let found = accounts.get_metadata_opt(account).await;
            let found = found.map_err(|error| cannot(format_args!("read the service account `{account}`"), &error))?;
            let client = tenant.transport().await?;
            Ok(found.map(|_| Session { tenant, account: account.to_owned(), client, progress }))
        };
        self.read("NoServiceAccount", open).await
    }

    pub(super) async fn sync(&mut self, depth: Depth) -> Passed {
        let refusal = |message: String| {
            let hint = "the controller acts only with the rights of a service account in the same namespace";
            Halt::Failed("NoServiceAccount", control::error(message, Some(hint)))
        };
        let account =
            self.terms.account.as_ref().ok_or_else(|| refusal("`serviceAccountName` must be given".into()))?;
        let session = self.session(account).await?;
        let session = session.ok_or_else(|| refusal(format!("the service account `{account}` does not exist")))?;
        // What is pending follows from the source, so only that can tell whether it still is.
        if depth == Depth::Source || self.memory.status.state == Some(State::OutOfSync) {
            self.sync_source(&session).await
        } else {
            self.sync_objects(&session).await
        }
    }

    async fn sync_source(&mut self, session: &Session) -> Passed {
        self.watch_inputs(session).await;
        self.add_finalizer().await?;
        if self.awaits_dependency(session).await? {
            self.bell.ring(Cause::Health);
            return Ok(());
        }
        let mut resource = json!(self.object);
        let kind = self.key.kind.resource();
        (resource["apiVersion"], resource["kind"]) = (kind.api_version.into(), kind.kind.into());
        let plan = async { session.tenant.plan(&resource, self.packages().await).await };
        let planned = self.read("PlanFailed", plan).await;
        self.memory.status.warnings = session.progress.warnings();
        let verdict = planned?;
        self.watch_objects(session, &verdict).await;
        self.memory.status.overlays = effects(&verdict.overlays(), &self.key.namespace);
        self.memory.status.attempted = Some(package(&verdict));

        let is_asked = self.request.as_ref().is_some_and(|request| request.approves(&verdict.id()));
        let may_run = match verdict.mode() {
            Mode::NoOp => return self.assess(session, &verdict).await,
            // A revision that was begun has been approved.
            Mode::RecordOnly | Mode::Resume => true,
            Mode::Repair => is_asked || self.terms.corrects_drift,
            Mode::NewRevision => is_asked || !self.terms.is_manual,
        };
        if !may_run {
            self.hold(&verdict);
            return if self.terms.corrects_drift { self.guard_deployed(session).await } else { Ok(()) };
        }
        if matches!(verdict.mode(), Mode::RecordOnly | Mode::Repair) && self.request.is_none() {
            return self.repair(session, verdict, true).await;
        }
        let package = package(&verdict);
        let doing = format!("applying {}", format!("{} {}", package.name, package.version).trim_end());
        let revision = self.carry_out(session, verdict, Some((State::Syncing, doing))).await?;
        self.deployed(Some(revision), package, None);
        Ok(())
    }

    /// Needs no source, so it goes on while that cannot be reached or rendered.
    async fn sync_objects(&mut self, session: &Session) -> Passed {
        let Some(verdict) = self.read("PlanFailed", session.tenant.plan_recorded()).await? else { return Ok(()) };
        self.watch_objects(session, &verdict).await;
        let is_current = matches!(self.memory.status.state, Some(State::Synced | State::Degraded));
        match verdict.mode() {
            Mode::Repair if self.terms.corrects_drift => self.repair(session, verdict, is_current).await,
            Mode::Repair if is_current => self.sync_source(session).await,
            _ if is_current => self.assess(session, &verdict).await,
            _ => Ok(()),
        }
    }

    /// While a change waits. A repair rings the bell, so the pending diff is then made anew.
    async fn guard_deployed(&mut self, session: &Session) -> Passed {
        let planned = self.read("PlanFailed", session.tenant.plan_recorded()).await;
        let outcome = match planned {
            Ok(Some(verdict)) if verdict.mode() == Mode::Repair => self.repair(session, verdict, false).await,
            planned => planned.map(drop),
        };
        // The pending change may be the remedy, so it stays in sight.
        let Err(Halt::Failed(_, error)) = outcome else { return outcome };
        let warning = format!("drift cannot be corrected: {}", error.reports()[0].message);
        self.memory.status.warnings.push(cut(&warning, 1 << 10));
        Ok(())
    }

    /// `is_current` tells whether the revision is what the resource asks for.
    async fn repair(&mut self, session: &Session, verdict: Verdict, is_current: bool) -> Passed {
        let drifted = (verdict.mode() == Mode::Repair).then(|| verdict.summary());
        self.carry_out(session, verdict, None).await?;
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
            Some(verdict) if is_current => self.assess(session, &verdict).await,
            _ => Ok(()),
        }
    }

    /// Returns how many have come in quick succession. The time that a pass takes does not count as calm.
    fn pace_repairs(&mut self) -> u32 {
        let recent = self.memory.repairs.filter(|(_, until)| self.started < *until).map_or(0, |(count, _)| count);
        let doublings = recent.checked_sub(EAGER_REPAIRS);
        let pause = doublings.map_or(Duration::ZERO, |count| REPAIR_PAUSE.1.min(REPAIR_PAUSE.0 * (1 << count.min(8))));
        self.memory.repairs = Some((recent + 1, Instant::now() + pause + REPAIR_PAUSE.0));
        self.bell.keep_quiet(pause);
        recent + 1
    }

    async fn assess(&mut self, session: &Session, verdict: &Verdict) -> Passed {
        let diagnosis = session.tenant.diagnose(verdict).await.map_err(because("PlanFailed"))?;
        self.deployed(verdict.revision(), package(verdict), diagnosis);
        Ok(())
    }

    fn deployed(&mut self, revision: Option<u32>, package: crate::release::Package, diagnosis: Option<String>) {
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

    fn hold(&mut self, verdict: &Verdict) {
        let (name, diff) = (&self.key.name, (self.controller.options.describe)(&verdict.summary()));
        let (reason, message) = match verdict.mode() {
            Mode::Repair => {
                ("Drifted", format!("objects were changed in the cluster; `pkg sync {name}` puts them back"))
            }
            _ => (
                "AwaitingSync",
                format!("a change is pending; `pkg diff {name}` shows it, and `pkg sync {name}` applies it"),
            ),
        };
        self.memory.status.pending = Some(Pending { id: verdict.id(), diff: cut(&diff, MAX_DIFF_BYTES) });
        self.enter(State::OutOfSync, reason, &message);
    }

    async fn watch_inputs(&self, session: &Session) {
        let kinds = [("Secret", "secrets", &self.terms.secrets), ("ConfigMap", "configmaps", &self.terms.config_maps)];
        let mut wanted = Vec::new();
        for (kind, plural, names) in kinds.into_iter().filter(|(.., names)| !names.is_empty()) {
            let namespace = self.key.namespace.clone();
            wanted.push((
                Collection { api_version: "v1".into(), kind: kind.into(), plural: plural.into(), namespace },
                names.clone(),
            ));
        }
        self.controller.watch(self.key, Purpose::Inputs, wanted, (&session.account, &session.client)).await;
    }

    async fn watch_objects(&self, session: &Session, verdict: &Verdict) {
        let wanted: Vec<_> = verdict.collections().into_iter().map(|collection| (collection, Vec::new())).collect();
        self.controller.watch(self.key, Purpose::Objects, wanted, (&session.account, &session.client)).await;
    }
}
