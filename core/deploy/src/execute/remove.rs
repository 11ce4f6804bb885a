//! Deletes a release's objects. No other module does, and this one deletes only what the guard allows.

use std::time::Duration;

use futures::future::try_join_all;
use pkg_document::{Diagnostic, Node};
use pkg_plan::{Action, Dependent, Guard, Step, Survey, SurveyScope, Verdict, is_anchored};
use pkg_resource::ObjectId;
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use super::write::{ATTEMPTS, Writer, Written};
use crate::Cluster;
use crate::cluster::{Address, Error};
use crate::survey::{add_owners, survey};

/// How long controllers get to notice that a claim's owner is gone. Until then they may restore the owner reference.
const OWNER_GRACE: Duration = Duration::from_millis(500);
/// How long to wait for the garbage collector to remove what stands between a deleted object and its claims.
const COLLECTION_PATIENCE: Duration = Duration::from_secs(45);

/// The guard of one run, and what it must know. That is read again before the run's first deletion, which may come
/// minutes after the plan.
pub(crate) struct Removals {
    guard: Guard,
    scope: SurveyScope,
    survey: OnceCell<Survey>,
}

impl Removals {
    pub(crate) fn of(guard: &Guard, steps: &[Step]) -> Self {
        let mut scope = SurveyScope::default();
        let removed = steps.iter().filter(|step| matches!(step.action, Action::Delete | Action::Recreate));
        removed.filter_map(|step| step.live.as_ref()).for_each(|live| scope.add(live));
        scope.containers.clear();
        Self { guard: guard.clone(), scope, survey: OnceCell::new() }
    }

    /// What the guard must know, read when it is first asked for.
    pub(crate) async fn survey(&self, cluster: &Cluster) -> Result<&Survey, Diagnostic> {
        self.survey.get_or_try_init(|| survey(cluster, &self.guard.release, &self.scope)).await
    }

    pub(crate) fn guard(&self) -> &Guard {
        &self.guard
    }
}

pub(crate) fn is_terminating(object: &Node) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

impl Writer<'_> {
    /// Deletes a Pod that [is stuck](pkg_plan::is_stuck). A run without the lock only says so.
    pub(super) async fn delete_stuck(self, pod: &Node) {
        let id = ObjectId::of(pod);
        let stuck = format!("{id} has an earlier template and is not ready, so its StatefulSet does not replace it");
        let call =
            Address::new("v1", "Pod", "pods", &id.namespace).delete(&id.name, json!({"uid": pod["metadata"]["uid"]}));
        match self.cluster.is_fenced() && self.cluster.find(call).await.is_ok() {
            true => self.cluster.warn(&format!("{stuck}; it is deleted")),
            false => self.cluster.warn(&format!("{stuck}; delete it")),
        }
    }

    /// Asks the server to delete the step's object, unless the guard now keeps it.
    pub(super) async fn delete(&self, step: &Step, planned: &Node) -> Result<Written, Error> {
        let (cluster, removals) = (self.cluster, self.removals);
        let address = self.address(step).await?;
        // The contents of a Namespace or CRD are read again now, because the run has just deleted its own objects there.
        let mut own_scope = SurveyScope::default();
        own_scope.add(planned);
        let survey = match own_scope.containers.is_empty() {
            true => removals.survey(cluster).await?,
            false => &survey(cluster, self.release, &own_scope).await?,
        };
        let (mut live, mut anchored, mut attempt) = (planned.clone(), Vec::new(), 0);
        let written = loop {
            attempt += 1;
            if is_terminating(&live) {
                break Written::Object(live);
            }
            match removals.guard.judge(step, &live, survey) {
                Verdict::Keep(reason) if attempt > 1 => break Written::Kept(reason),
                // A claim has got the release's labels since it was planned.
                Verdict::Keep(_) => {}
                Verdict::Delete(dependents) => {
                    let protected = try_join_all(dependents.iter().map(|dependent| self.protect(dependent))).await?;
                    anchored = protected.into_iter().flatten().filter(is_anchored).collect();
                    let metadata = &live["metadata"];
                    let unchanged = json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]});
                    match cluster.find(address.delete(&step.id.name, unchanged)).await {
                        Ok(answer) => break answer.filter(is_terminating).map_or(Written::Absent, Written::Object),
                        Err(error) if error.code() == 409 && attempt < ATTEMPTS => {}
                        Err(error) => return Err(error),
                    }
                }
            }
            match cluster.find(address.get(&step.id.name)).await? {
                Some(current) => live = current,
                None => break Written::Absent,
            }
        };
        self.remove_anchors(&anchored).await?;
        Ok(written)
    }

    /// Deletes the step's object and waits until it is gone, or returns why it stays.
    pub(crate) async fn clear(&self, step: &Step, planned: &Node) -> Result<Option<pkg_plan::KeepReason>, Error> {
        let going = match self.delete(step, planned).await? {
            Written::Object(going) => going,
            Written::Absent => return Ok(None),
            Written::Kept(reason) => return Ok(Some(reason)),
        };
        let (address, uid) = (self.address(step).await?, &going["metadata"]["uid"]);
        let mut pause = Duration::from_millis(20);
        while let Some(live) =
            self.cluster.find(address.get(&step.id.name)).await?.filter(|live| live["metadata"]["uid"] == *uid)
        {
            if pause >= Duration::from_secs(1) {
                self.cluster.warn(&format!(
                    "{} is not gone yet: {}",
                    step.id,
                    crate::diagnose::deletion_blockers(&live)
                ));
            }
            sleep(pause).await;
            pause = Duration::from_secs(1).min(pause * 2);
        }
        Ok(None)
    }

    /// Makes sure that data outlives its owner, and returns it as it then is.
    async fn protect(&self, dependent: &Dependent) -> Result<Option<Node>, Error> {
        match self.amend(&dependent.object, |live| dependent.protection(live, self.release)).await {
            // Errors are ignored, because the labels only help to find the data later.
            Err(error) if error.code() == 403 && !dependent.is_collected => Ok(None),
            Err(error) => {
                let id = ObjectId::of(&dependent.object);
                Err(error.cannot(format_args!("keep {id} from being deleted with its owner")).into())
            }
            protected => protected,
        }
    }

    /// Removes each object's anchor and its references to deleted owners. If an owner still exists, both safely stay.
    pub(crate) async fn remove_anchors(&self, anchored: &[Node]) -> Result<(), Diagnostic> {
        let (mut anchored, deadline) = (anchored.to_vec(), Instant::now() + COLLECTION_PATIENCE);
        while !anchored.is_empty() && Instant::now() < deadline {
            sleep(OWNER_GRACE).await;
            let mut survey = Survey::default();
            add_owners(self.cluster, &mut survey, &anchored).await?;
            let patch = |live: &Node| survey.without_anchor(live).filter(|_| is_anchored(live));
            let amended = try_join_all(anchored.iter().map(|object| self.amend(object, patch))).await;
            let amended = amended.map_err(|error| error.cannot("detach a claim from its deleted owner"))?;
            anchored = amended.into_iter().flatten().filter(is_anchored).collect();
        }
        Ok(())
    }
}
