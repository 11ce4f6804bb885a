//! Guards the objects of a release whose latest revision has failed, or is still being rolled out.
//!
//! Each object is kept as the release last wrote it. One that the new revision has not reached stays as the last good
//! one had it, and one that it has reached does not go back, which would be a rollback.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use async_recursion::async_recursion as boxed;
use pkg_deploy::{Cluster, Record, State, plan_put_back, put_back};
use pkg_document::{Diagnostic, Sources};
use pkg_plan::{Action, HookEvent, Manifest};
use pkg_report::{Error, Located, ObjectName, Result};
use pkg_resource::Resource;

use crate::current::intact_content;
use crate::{CheckedPlan, RunOptions};

/// The objects as the inventory shows them to have been written. After a run that was killed it cannot tell for those
/// which that run meant to write, so they are left out.
pub(crate) async fn last_written(cluster: &Cluster, record: &Record) -> Result<Vec<Resource>, Diagnostic> {
    let was_killed = record.latest().is_some_and(|latest| latest.state == State::Applying);
    let good = record.last_good().map_or(0, |revision| revision.number);
    let (mut objects, mut found) = (Vec::new(), HashSet::new());
    for revision in record.revisions.iter().rev().take_while(|revision| revision.number >= good) {
        let Some(content) = intact_content(cluster, record, revision).await? else { continue };
        objects.extend(content.manifest.objects.into_iter().filter(|object| {
            record
                .inventory
                .get(object.id())
                .filter(|entry| !(was_killed && entry.is_pending()))
                .is_some_and(|entry| entry.was_written_as(object.node()))
                && found.insert(object.id().clone())
        }));
    }
    Ok(objects)
}

/// A run that is under way.
pub struct Rollout {
    record: Record,
    manifest: Manifest,
    /// The objects that the run has no need to write.
    unchanged: BTreeSet<ObjectName>,
    /// Such a hook may have scaled down or deleted an object on purpose, until the run gets to it.
    has_pre_hooks: bool,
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
            has_pre_hooks: !plan
                .desired
                .content
                .manifest
                .hooks_at(HookEvent::Before(plan.desired.operation))
                .is_empty(),
            secrets: [plan.details.secrets.as_slice(), &plan.current.secrets].concat(),
            is_lenient: plan.details.is_lenient(),
            locked: OnceLock::new(),
        }
    }

    /// Puts back what has drifted, and names it. An object that the run has not `written` yet stays as it was before.
    /// No hook may be running, and this must be cancelled when the run writes again.
    #[boxed]
    pub async fn correct_drift(&self, written: &BTreeSet<ObjectName>, options: &RunOptions) -> Result<Vec<ObjectName>> {
        let Some(locked) = self.locked.get() else { return Ok(Vec::new()) };
        let (cluster, sources, mut manifest) = (&locked.apart(Arc::new(drop)), Sources::new(), self.manifest.clone());
        let is_due = |object: &mut Resource| {
            let name = ObjectName::of(object.id());
            !written.contains(&name) && !self.unchanged.contains(&name)
        };
        let due: HashSet<_> = manifest.objects.extract_if(.., is_due).map(|object| object.id().clone()).collect();
        if !due.is_empty() && !self.has_pre_hooks {
            let earlier = last_written(cluster, &self.record).await?;
            manifest.objects.extend(earlier.into_iter().filter(|object| due.contains(object.id())));
        }
        let plan = plan_put_back(cluster, &self.record, manifest, &self.secrets, self.is_lenient).await?;
        Error::of_all(plan.problems.iter().chain(&plan.denied), &sources).map_or(Ok(()), Err)?;
        put_back(cluster, &plan, &options.settings()).await.located(&sources)?;
        Ok(plan.steps.iter().filter(|step| step.action.is_change()).map(|step| ObjectName::of(&step.id)).collect())
    }
}
