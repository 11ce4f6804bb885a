//! Reads the current health of a release, and the owners of an object.

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Action, Allow, History, Peers, PlanInput, Readiness};
use pkg_report::ObjectName;
use pkg_resource::{ObjectId, split_api_version};
use serde::Serialize;

use crate::diagnose::diagnose;
use crate::planner::draft;
use crate::{Cluster, Content, Finding, PodStatus, Record, State};

/// How an object stands, by the rules that a run waits with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// There is nothing to wait for.
    Ready,
    /// It is not ready, and may yet be.
    Waiting,
    /// It reports a failure.
    Failed,
    /// It is not in the cluster.
    Missing,
}

/// How one object of a release is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ObjectStatus {
    /// Which object it is.
    #[serde(flatten)]
    pub object: ObjectName,
    /// How it stands.
    pub health: Health,
    /// Empty if there is no more to say.
    pub message: String,
    /// Its Pods, if it is a workload.
    pub pods: Vec<PodStatus>,
    /// Why it is not ready, as far as that is known.
    pub findings: Vec<Finding>,
}

/// The state of each object of a revision. `secrets` are values to hide besides those in the objects.
#[boxed]
pub async fn health(
    cluster: &Cluster,
    record: &Record,
    content: &Content,
    secrets: &[String],
) -> Result<Vec<ObjectStatus>, Diagnostic> {
    let Record { release, inventory, .. } = record;
    let is_unfinished = record.latest().is_some_and(|latest| latest.state != State::Deployed);
    let (manifest, history, options) =
        (&content.manifest, History { is_unfinished, ..History::NONE }, Allow::default());
    let peers = &Peers::default();
    let input = PlanInput {
        release,
        manifest,
        previous: manifest,
        inventory,
        history,
        options,
        peers,
        secrets,
        is_lenient: false,
    };
    let plan = draft(cluster, &input, &Default::default()).await?;

    let mut report = Vec::new();
    let (mut examined, mut objects) = (Vec::new(), Vec::new());
    for step in plan.steps.iter().filter(|step| step.desired.is_some()) {
        let readiness = step.live.as_ref().map(|live| step.readiness(live));
        let readiness =
            readiness.or((step.action == Action::Skip).then(|| Readiness::Settled("it has expired".into())));
        let is_done = readiness.as_ref().is_some_and(Readiness::is_done);
        if let Some(live) = step.live.as_ref().filter(|live| !is_done || live["spec"].get("template").is_some()) {
            examined.push((report.len(), is_done));
            objects.push(live.clone());
        }
        let health = match &readiness {
            None => Health::Missing,
            Some(Readiness::Failed(_)) => Health::Failed,
            Some(Readiness::Waiting(_)) => Health::Waiting,
            Some(_) => Health::Ready,
        };
        let message = readiness.filter(|it| *it != Readiness::Ready).map(|it| plan.redactor.text(it.describe()));
        let (object, message) = (ObjectName::of(&step.id), message.unwrap_or_default());
        report.push(ObjectStatus { object, health, message, findings: Vec::new(), pods: Vec::new() });
    }
    for ((index, is_done), diagnosis) in examined.into_iter().zip(diagnose(cluster, &objects, &content.places).await) {
        let object = &mut report[index];
        object.pods = diagnosis.pods;
        object.findings = if is_done { Vec::new() } else { diagnosis.findings };
        if let Some(settled) = diagnosis.settled {
            (object.health, object.message) = (Health::Ready, settled);
        }
    }
    Ok(report)
}

/// An object and its chain of owners. The chain ends at an object that belongs to a release or has no owner.
#[boxed]
pub async fn owners(cluster: &Cluster, id: &ObjectId) -> Result<Vec<Node>, Diagnostic> {
    const LONGEST_CHAIN: usize = 16;
    let mut chain: Vec<Node> = Vec::new();
    let mut next = cluster.lookup("", id).await?;
    while let Some(object) = next.take().filter(|_| chain.len() < LONGEST_CHAIN) {
        let references = object["metadata"]["ownerReferences"].items();
        if let Some(owner) =
            references.iter().find(|it| it["controller"].as_bool() == Some(true)).or(references.first())
        {
            let (group, _) = split_api_version(owner["apiVersion"].text());
            let id = ObjectId::new(
                group,
                owner["kind"].text(),
                object["metadata"]["namespace"].text(),
                owner["name"].text(),
            );
            let is_applied = object["metadata"]["managedFields"]
                .items()
                .iter()
                .any(|it| it["manager"].text() == pkg_plan::FIELD_MANAGER);
            next = if is_applied { None } else { cluster.lookup(owner["apiVersion"].text(), &id).await? };
        }
        chain.push(object);
    }
    Ok(chain)
}
