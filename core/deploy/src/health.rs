//! Reads the current health of a release, and the owners of an object.

use pkg_document::{Diagnostic, Node};
use pkg_plan::{Action, History, Options, Readiness};
use pkg_resource::{ObjectId, split_api_version};

use crate::diagnose::diagnose;
use crate::planner::draft;
use crate::{Basis, Cluster, Content, Finding, PodState, Record, State};

pub struct ObjectHealth {
    pub id: ObjectId,
    /// `None` if the object does not exist.
    pub readiness: Option<Readiness>,
    pub findings: Vec<Finding>,
    pub pods: Vec<PodState>,
}

/// The state of each object of a revision. `secrets` are values to hide besides those in the objects.
pub async fn health(
    cluster: &Cluster,
    record: &Record,
    content: &Content,
    secrets: &[String],
) -> Result<Vec<ObjectHealth>, Diagnostic> {
    let Record { release, inventory, .. } = record;
    let is_unfinished = record.latest().is_some_and(|latest| latest.state != State::Deployed);
    let (previous, history) = (&content.manifest, History { is_unfinished, ..History::NONE });
    let basis =
        Basis { release, inventory, previous, history, options: Options::default(), secrets, is_lenient: false };
    let plan = draft(cluster, &content.manifest, &basis).await?;

    let mut report = Vec::new();
    let (mut examined, mut objects) = (Vec::new(), Vec::new());
    for step in plan.steps.iter().filter(|step| step.desired.is_some()) {
        let readiness = step.live.as_ref().map(|live| match step.readiness(live) {
            Readiness::Waiting(text) => Readiness::Waiting(plan.redactor.text(&text)),
            Readiness::Failed(text) => Readiness::Failed(plan.redactor.text(&text)),
            readiness => readiness,
        });
        let readiness =
            readiness.or((step.action == Action::Skip).then(|| Readiness::Settled("it has expired".into())));
        let is_done = readiness.as_ref().is_some_and(Readiness::is_done);
        if let Some(live) = step.live.as_ref().filter(|live| !is_done || live["spec"].get("template").is_some()) {
            examined.push((report.len(), is_done));
            objects.push(live.clone());
        }
        report.push(ObjectHealth { id: step.id.clone(), readiness, findings: Vec::new(), pods: Vec::new() });
    }
    for ((index, is_done), diagnosis) in examined.into_iter().zip(diagnose(cluster, &objects, &content.places).await) {
        let object = &mut report[index];
        object.pods = diagnosis.pods;
        object.findings = if is_done { Vec::new() } else { diagnosis.findings };
        object.readiness = diagnosis.settled.map(Readiness::Settled).or(object.readiness.take());
    }
    Ok(report)
}

/// An object and its chain of owners. The chain ends at an object that belongs to a release or has no owner.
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
