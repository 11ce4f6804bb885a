//! Guards the objects of a release whose latest revision has failed, or is still being rolled out.
//!
//! Each object is kept as the release last wrote it. One that the new revision has not reached stays as the last good
//! one had it, and one that it has reached does not go back, which would be a rollback.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use pkg_deploy::{Cluster, ReadError, Record, plan_put_back, put_back};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Action, Manifest};
use pkg_report::{Error, Located, ObjectName, Result};

use crate::current::CurrentRelease;
use crate::{CheckedPlan, RunOptions};

/// The objects as the inventory shows them to have been written.
pub(crate) async fn last_written(cluster: &Cluster, current: &CurrentRelease) -> Result<Manifest, Diagnostic> {
    let record = &current.record;
    let good = record.last_good_before(u32::MAX).map_or(0, |revision| revision.number);
    let (mut objects, mut found) = (Vec::new(), HashSet::new());
    for revision in record.revisions.iter().rev().take_while(|revision| revision.number >= good) {
        let content = match record.content(cluster, revision).await {
            Err(ReadError::Damaged(_)) => continue,
            content => content?,
        };
        objects.extend(content.manifest.objects.into_iter().filter(|object| {
            record.inventory.get(object.id()).is_some_and(|entry| entry.was_written_as(object.node()))
                && found.insert(object.id().clone())
        }));
    }
    Ok(Manifest { objects, hooks: Vec::new(), kapp_config: current.content.manifest.kapp_config.clone() })
}

/// A run that is under way.
pub struct Rollout {
    record: Record,
    manifest: Manifest,
    /// The objects that the run has no need to write.
    unchanged: BTreeSet<ObjectName>,
    secrets: Vec<String>,
    is_lenient: bool,
    /// Set once the run has the release's lock.
    pub(crate) locked: OnceLock<Cluster>,
}

impl Rollout {
    pub fn of(CheckedPlan { plan }: &CheckedPlan) -> Self {
        let unchanged = plan.steps.steps.iter().filter(|step| step.action == Action::Unchanged);
        let mut manifest = plan.desired.content.manifest.clone();
        let wanted = plan.steps.steps.iter().filter(|step| step.desired.is_some());
        let wanted: HashSet<_> = wanted.map(|step| &step.id).collect();
        manifest.objects.retain(|object| wanted.contains(object.id()));
        Self {
            record: plan.current.record.clone(),
            manifest,
            unchanged: unchanged.map(|step| ObjectName::of(&step.id)).collect(),
            secrets: [plan.details.secrets.as_slice(), &plan.current.secrets].concat(),
            is_lenient: plan.details.is_lenient(),
            locked: OnceLock::new(),
        }
    }

    /// Puts back what has drifted among the objects that the run has `written` or leaves as they are, and names them.
    /// No hook may be running, since one may scale a workload down on purpose.
    pub async fn correct_drift(&self, written: &BTreeSet<ObjectName>, options: &RunOptions) -> Result<Vec<ObjectName>> {
        let Some(locked) = self.locked.get() else { return Ok(Vec::new()) };
        let (cluster, sources, mut manifest) = (&locked.apart(Arc::new(drop)), Sources::new(), self.manifest.clone());
        manifest.objects.retain(|object| {
            let name = ObjectName::of(object.id());
            written.contains(&name) || self.unchanged.contains(&name)
        });
        let plan = plan_put_back(cluster, &self.record, manifest, &self.secrets, self.is_lenient).await?;
        Error::of_all(plan.problems.iter().chain(&plan.denied), &sources).map_or(Ok(()), Err)?;
        put_back(cluster, &plan, &options.settings()).await.located(&sources)?;
        Ok(plan.steps.iter().filter(|step| step.action.is_change()).map(|step| ObjectName::of(&step.id)).collect())
    }
}
