//! One release, handled with its service account's rights and with nothing of this machine's.

use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::Digest;
use pkg_deploy::{Health, Lock, Record, Settings, State, plan_put_back, put_back};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::Allow;
use pkg_plan::{Manifest, Operation, Peers, ReleaseId};
use pkg_report::{Located, Result};
use pkg_spec::{Amendment, Manager, read_resource};
use serde_json::{Value, json};

use crate::current::{CurrentRelease, load_despite_damage};
use crate::deploy::apply;
use crate::diff::plan_intent;
use crate::intent::{Intent, IntentKind};
use crate::managed::resources;
use crate::plan::{Mode, Plan, plan_revision};
use crate::revision::DesiredRevision;
use crate::session::Session;
use crate::unfinished::{Rollout, last_written};
use crate::{CheckedPlan, RunOptions, holder};

pub struct Tenant {
    pub session: Session,
    manager: Manager,
    release: ReleaseId,
    allow: Allow,
}

impl Tenant {
    /// `session` is one that [acts as](crate::Connector::acting_as) the service account.
    pub fn new(session: Session, manager: Manager, name: &str, allow: Allow) -> Result<Self> {
        Ok(Self { release: session.release_id(name)?, session, manager, allow })
    }

    /// Fetches, renders and plans what a resource asks for. `packages` are the Packages for a PackageInstall.
    #[boxed]
    pub async fn plan(&self, resource: &Value, packages: Vec<Value>) -> Result<CheckedPlan> {
        let packages: Vec<Node> = packages.into_iter().map(Node::from).collect();
        let requested = read_resource(self.manager, &resource.clone().into(), &packages)?;
        let mut plan = self.plan_kind(IntentKind::Apply(requested)).await?;
        self.refuse_rival(&plan.current).await?;
        let DesiredRevision { package, probe, inputs, .. } = &plan.desired;
        let digests = probe.iter().map(|probe| probe.fingerprint).chain(inputs.iter().map(|text| Digest::of(text)));
        let source = json!([resource["spec"], package, digests.map(|it| it.to_string()).collect::<Vec<_>>()]);
        plan.count_attempts(Digest::of(source.to_string().as_bytes()).to_string());
        // The source has gone back from one that had failed. That must be forgotten, or it would never be tried again.
        if plan.mode == Mode::NoOp && plan.current.record.revisions.iter().any(|it| it.attempts.is_some()) {
            plan.mode = Mode::RecordOnly;
        }
        CheckedPlan::of(plan)
    }

    /// Plans the way back to what the release has written, which needs no source. `None` unless the latest revision is
    /// ours, and is not being uninstalled.
    #[boxed]
    pub async fn plan_recorded(&self) -> Result<Option<CheckedPlan>> {
        let (cluster, sources) = (&self.session.cluster, &Arc::new(Sources::new()));
        let current = load_despite_damage(cluster, &self.release).await?;
        let is_ours = current.details.request.managed_by == Some(self.manager) && current.damage.is_none();
        let Some(latest) = current.record.latest().filter(|it| is_ours && it.state != State::Uninstalling) else {
            return Ok(None);
        };
        let desired = DesiredRevision {
            operation: Operation::Upgrade,
            content: current.content.clone(),
            package: latest.package.clone(),
            remarks: latest.remarks.clone(),
            bundle: None,
            restores: None,
            inputs: Vec::new(),
            is_declared: true,
            probe: None,
        };
        cluster.discover().await?;
        if latest.state == State::Deployed {
            let plan = plan_revision(&self.session, sources, current, desired, self.allow, &Peers::default()).await;
            return CheckedPlan::of(plan.located(sources)?).map(Some);
        }
        let (objects, details) = (last_written(cluster, &current.record).await?, current.details.clone());
        let written =
            Manifest { objects, hooks: Vec::new(), kapp_config: current.content.manifest.kapp_config.clone() };
        let steps = plan_put_back(cluster, &current.record, written, &current.secrets, details.is_lenient()).await?;
        let mut plan = Plan::new(cluster, sources, current, (desired, details), self.allow, steps);
        plan.mode = if plan.has_changes() { Mode::Repair } else { Mode::NoOp };
        CheckedPlan::of(plan).map(Some)
    }

    /// Plans the way back from a revision that has failed to the last good one. `None` if there is no such way, or no
    /// need for it.
    #[boxed]
    pub async fn plan_rollback(&self) -> Result<Option<CheckedPlan>> {
        let record = Record::load(&self.session.cluster, &self.release).await?;
        let has_failed = record
            .latest()
            .and_then(|it| it.attempts.as_ref().filter(|tried| tried.failures > 0 || it.restores.is_some()));
        let Some(good) = has_failed.and(record.last_good()).map(|good| good.number) else {
            return Ok(None);
        };
        let mut plan =
            self.plan_kind(IntentKind::Rollback { name: self.release.name.clone(), revision: Some(good) }).await?;
        // The good revision may be one from before the controller took the release over, which stays taken over.
        plan.details.request.managed_by = Some(self.manager);
        plan.desired.content.details = json!(plan.details);
        plan.count_attempts(format!("revision {good}"));
        CheckedPlan::of(plan).map(Some)
    }

    /// `None` if no resource of this kind has deployed the release.
    #[boxed]
    pub async fn plan_uninstall(&self) -> Result<Option<CheckedPlan>> {
        let current = load_despite_damage(&self.session.cluster, &self.release).await?;
        let is_half_erased = current.record.exists() && current.record.latest().is_none();
        if !is_half_erased && current.details.request.managed_by != Some(self.manager) {
            return Ok(None);
        }
        let mut plan = self.plan_kind(IntentKind::Uninstall { name: self.release.name.clone() }).await?;
        plan.count_attempts("uninstall".into());
        CheckedPlan::of(plan).map(Some)
    }

    /// Returns the release's revision, which is 0 after an uninstall; `None` if another writer has overtaken the plan.
    #[boxed]
    pub async fn apply(&self, checked: CheckedPlan, options: &RunOptions, rollout: &Rollout) -> Result<Option<u32>> {
        let (cluster, settings) = (&self.session.cluster, options.settings());
        // Each try watches the lock anew, so a short timeout would never see that of a dead holder expire.
        let patient = Settings { timeout: settings.timeout.max(settings.lock_duration * 2), ..settings.clone() };
        let lock = Lock::acquire(cluster, &self.release, &holder(), &patient).await?;
        let locked = async {
            let mut plan = checked.plan;
            if lock.waited || !Record::load(cluster, &self.release).await?.is_same_as(&plan.current.record) {
                return Ok(None);
            }
            if let Some(failed) =
                plan.current.record.latest().filter(|it| it.state != State::Deployed && plan.mode == Mode::Repair)
            {
                put_back(&lock.cluster(), &plan.steps, &settings).await?;
                return Ok(Some(failed.number));
            }
            if plan.mode == Mode::RecordOnly {
                let record = &mut plan.current.record;
                if record.revisions.iter_mut().filter_map(|revision| revision.attempts.take()).count() > 0 {
                    record.save_head(&lock).await?;
                }
            }
            rollout.locked.get_or_init(|| lock.cluster());
            Ok(Some(apply(cluster, plan, None, &lock, &settings).await?.revision.unwrap_or_default()))
        };
        let outcome = locked.await;
        lock.release().await;
        outcome
    }

    /// Why the objects of a plan without changes are not ready, if they are not.
    #[boxed]
    pub async fn diagnose(&self, checked: &CheckedPlan) -> Result<Option<String>> {
        if checked.looks_ready() {
            return Ok(None);
        }
        let (cluster, Plan { current, .. }) = (&self.session.cluster, &checked.plan);
        let mut lines = Vec::new();
        for object in pkg_deploy::health(cluster, &current.record, &current.content, &current.secrets).await? {
            if matches!(object.health, Health::Waiting | Health::Failed) {
                lines.push(format!(
                    "{} is not ready: {}",
                    object.object.seen_from(&self.release.namespace),
                    object.message
                ));
                lines.extend(object.findings.iter().map(ToString::to_string));
            }
        }
        Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
    }

    async fn plan_kind(&self, kind: IntentKind) -> Result<Plan> {
        plan_intent(&self.session, &Intent { allow: self.allow, ..Intent::new(kind) }, &Amendment::default()).await
    }

    /// Resources of two kinds can have one name, and so mean one release.
    async fn refuse_rival(&self, current: &CurrentRelease) -> Result<(), Diagnostic> {
        let Some(rival) = current.details.request.managed_by.filter(|manager| *manager != self.manager) else {
            return Ok(());
        };
        let (kind, ReleaseId { name, namespace }) = (rival.kind(), &self.release);
        let error = Diagnostic::error(format!("the {kind} `{name}` already manages {}", self.release));
        match resources(&self.session.cluster, rival, namespace, name).await? {
            Some(found) if found.iter().all(|it| !it.is_active()) => Ok(()),
            Some(_) => Err(error.hint("suspend or pause that one to hand the release over, or take another name")),
            None => Err(error.note(format!("the service account may not read that {kind}, to see whether it is gone"))),
        }
    }
}
