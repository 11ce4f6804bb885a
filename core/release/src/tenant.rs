//! One release, handled with its service account's rights and with nothing of this machine's.

use std::sync::Arc;

use pkg_deploy::{Health, Lock, Record, State};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::Allow;
use pkg_plan::{Operation, Peers, ReleaseId};
use pkg_report::{Event, Located, Result};
use pkg_spec::{Amendment, Manager, read_resource};
use serde_json::Value;

use crate::current::{CurrentRelease, load_despite_damage};
use crate::deploy::apply;
use crate::diff::plan_intent;
use crate::intent::{Intent, IntentKind};
use crate::managed::resources;
use crate::plan::{Plan, plan_revision};
use crate::revision::DesiredRevision;
use crate::session::{Connector, Session};
use crate::{CheckedPlan, RunOptions, holder};

pub struct Tenant {
    pub session: Session,
    manager: Manager,
    release: ReleaseId,
    allow: Allow,
}

impl Tenant {
    pub async fn new(
        connector: &Connector,
        (manager, namespace, name): (Manager, &str, &str),
        account: &str,
        allow: Allow,
        events: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self> {
        let release = ReleaseId::new(name, namespace)?;
        Ok(Self { session: connector.acting_as(namespace, account, Arc::new(events)).await?, manager, release, allow })
    }

    /// Fetches, renders and plans what a resource asks for. `packages` are the Packages for a PackageInstall.
    pub async fn plan(&self, resource: &Value, packages: Vec<Value>) -> Result<CheckedPlan> {
        let packages: Vec<Node> = packages.into_iter().map(Node::from).collect();
        let requested = read_resource(self.manager, &resource.clone().into(), &packages)?;
        let plan = self.plan_kind(IntentKind::Apply(requested)).await?;
        self.refuse_rival(&plan.current).await?;
        CheckedPlan::of(plan)
    }

    /// Plans the way back to the latest revision, which needs no source. `None` unless that is ours and deployed.
    pub async fn plan_recorded(&self) -> Result<Option<CheckedPlan>> {
        let current = load_despite_damage(&self.session.cluster, &self.release).await?;
        let is_ours = current.details.request.managed_by == Some(self.manager) && current.damage.is_none();
        let Some(latest) = current.record.latest().filter(|latest| is_ours && latest.state == State::Deployed) else {
            return Ok(None);
        };
        let (content, package) = (current.content.clone(), latest.package.clone());
        let desired = DesiredRevision {
            operation: Operation::Upgrade,
            content,
            package,
            remarks: latest.remarks.clone(),
            bundle: None,
            restores: None,
            inputs: Vec::new(),
            is_declared: true,
        };
        self.session.cluster.discover().await?;
        let sources = Arc::new(Sources::new());
        let plan = plan_revision(&self.session, &sources, current, desired, self.allow, &Peers::default())
            .await
            .located(&sources)?;
        CheckedPlan::of(plan).map(Some)
    }

    /// `None` if no resource of this kind has deployed the release.
    pub async fn plan_uninstall(&self) -> Result<Option<CheckedPlan>> {
        let current = load_despite_damage(&self.session.cluster, &self.release).await?;
        let is_half_erased = current.record.exists() && current.record.latest().is_none();
        if !is_half_erased && current.details.request.managed_by != Some(self.manager) {
            return Ok(None);
        }
        CheckedPlan::of(self.plan_kind(IntentKind::Uninstall { name: self.release.name.clone() }).await?).map(Some)
    }

    /// Returns the release's revision, which is 0 after an uninstall; `None` if another writer has overtaken the plan.
    pub async fn apply(&self, checked: CheckedPlan, options: &RunOptions) -> Result<Option<u32>> {
        let (cluster, settings) = (&self.session.cluster, options.settings());
        let lock = Lock::acquire(cluster, &self.release, &holder(), &settings).await?;
        let locked = async {
            let plan = checked.plan;
            if lock.waited || !Record::load(cluster, &self.release).await?.is_same_as(&plan.current.record) {
                return Ok(None);
            }
            Ok(Some(apply(cluster, plan, None, &lock, &settings).await?.revision.unwrap_or_default()))
        };
        let outcome = locked.await;
        lock.release().await;
        outcome
    }

    /// Why the objects of a plan without changes are not ready, if they are not.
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
