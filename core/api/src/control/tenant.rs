//! One release, handled with its service account's rights and with nothing of this machine's.

use std::sync::Arc;

use pkg_deploy::{Lock, Record, State, Transport};
use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::{Operation, ReleaseId};
use serde_json::Value;

use super::{Manager, Verdict};
use crate::deploy::holder;
use crate::error::{Located, Result};
use crate::goal::Goal;
use crate::intent::Aim;
use crate::request::{Amendment, Requested};
use crate::standing::Standing;
use crate::{Allow, Event, Intent, Pkg, Plan, RunOptions};

pub struct Tenant {
    pkg: Pkg,
    manager: Manager,
    release: ReleaseId,
    allow: Allow,
}

impl Tenant {
    pub async fn new(
        pkg: &Pkg,
        (manager, namespace, name): (Manager, &str, &str),
        account: &str,
        allow: Allow,
        events: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self> {
        let release = ReleaseId::new(name, namespace)?;
        Ok(Self { pkg: pkg.acting_as(namespace, account, events).await?, manager, release, allow })
    }

    /// The connection, with the service account's rights.
    pub async fn transport(&self) -> Result<Transport> {
        super::transport(&self.pkg).await
    }

    /// Fetches, renders and plans what a resource asks for. `packages` are the Packages for a PackageInstall.
    pub async fn plan(&self, resource: &Value, packages: Vec<Value>) -> Result<Verdict> {
        let packages: Vec<Node> = packages.into_iter().map(Node::from).collect();
        let requested = Requested::of_resource(self.manager, &resource.clone().into(), packages)?;
        let plan = self.plan_aim(Aim::Apply(requested)).await?;
        self.refuse_rival(&plan.standing).await?;
        Verdict::of(plan)
    }

    /// Plans the way back to the latest revision, which needs no source. `None` unless that is ours and deployed.
    pub async fn plan_recorded(&self) -> Result<Option<Verdict>> {
        let Some(standing) = self.own_standing().await? else { return Ok(None) };
        let Some(latest) = standing.record.latest().filter(|latest| latest.state == State::Deployed) else {
            return Ok(None);
        };
        let (content, package) = (standing.content.clone(), latest.package.clone());
        let goal = Goal {
            operation: Operation::Upgrade,
            content,
            package,
            remarks: latest.remarks.clone(),
            bundle: None,
            restores: None,
            inputs: Vec::new(),
        };
        self.pkg.cluster().await?.discover().await?;
        let sources = Arc::new(Sources::new());
        let plan = self.pkg.plan_goal(&sources, standing, goal, self.allow.options()).await.located(&sources)?;
        Verdict::of(plan).map(Some)
    }

    /// `None` if no resource of this kind has deployed the release.
    pub async fn plan_uninstall(&self) -> Result<Option<Verdict>> {
        let standing = self.pkg.standing_despite_damage(&self.release).await?;
        let is_half_erased = standing.record.exists() && standing.record.latest().is_none();
        if !is_half_erased && standing.details.request.managed_by != Some(self.manager) {
            return Ok(None);
        }
        Verdict::of(self.plan_aim(Aim::Uninstall { name: self.release.name.clone() }).await?).map(Some)
    }

    /// Returns the release's revision, which is 0 after an uninstall; `None` if another writer has overtaken the plan.
    pub async fn carry_out(&self, verdict: Verdict, options: &RunOptions) -> Result<Option<u32>> {
        let (cluster, settings) = (self.pkg.cluster().await?, options.settings());
        let lock = Lock::acquire(cluster, &self.release, &holder(), &settings).await?;
        let locked = async {
            let plan = verdict.plan;
            if lock.waited || !Record::load(cluster, &self.release).await?.is_same_as(&plan.standing.record) {
                return Ok(None);
            }
            Ok(Some(self.pkg.carry_out(plan, &lock, &settings).await?.revision.unwrap_or_default()))
        };
        let outcome = locked.await;
        lock.release().await;
        outcome
    }

    /// Why the objects of a plan without changes are not ready, if they are not.
    pub async fn diagnose(&self, verdict: &Verdict) -> Result<Option<String>> {
        if verdict.looks_ready() {
            return Ok(None);
        }
        let (cluster, Plan { standing, .. }) = (self.pkg.cluster().await?, &verdict.plan);
        let mut lines = Vec::new();
        for object in pkg_deploy::health(cluster, &standing.record, &standing.content, &standing.secrets).await? {
            if let Some(readiness) = object.readiness.filter(super::verdict::is_unready) {
                let name = object.id.seen_from(&self.release.namespace);
                lines.push(format!("{name} is not ready: {}", readiness.describe()));
                lines.extend(object.findings.iter().map(ToString::to_string));
            }
        }
        Ok(Some(lines.join("\n")).filter(|text| !text.is_empty()))
    }

    async fn plan_aim(&self, aim: Aim) -> Result<Plan> {
        self.pkg.plan(&Intent { allow: self.allow, ..Intent::new(aim) }, &Amendment::default()).await
    }

    async fn own_standing(&self) -> Result<Option<Standing>> {
        let standing = self.pkg.standing_despite_damage(&self.release).await?;
        Ok((standing.details.request.managed_by == Some(self.manager) && standing.damage.is_none()).then_some(standing))
    }

    /// Resources of two kinds can have one name, and so mean one release.
    async fn refuse_rival(&self, standing: &Standing) -> Result<(), Diagnostic> {
        let Some(rival) = standing.details.request.managed_by.filter(|manager| *manager != self.manager) else {
            return Ok(());
        };
        let (kind, ReleaseId { name, namespace }) = (rival.kind(), &self.release);
        let error = Diagnostic::error(format!("the {kind} `{name}` already manages {}", self.release));
        match self.pkg.resources(rival, namespace, name).await? {
            Some(found) if found.iter().all(|it| !it.is_active()) => Ok(()),
            Some(_) => Err(error.hint("suspend or pause that one to hand the release over, or take another name")),
            None => Err(error.note(format!("the service account may not read that {kind}, to see whether it is gone"))),
        }
    }
}
