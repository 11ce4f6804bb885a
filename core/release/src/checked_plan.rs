//! What a plan means to a controller: whether to act, what to watch, and what to put in a status.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use pkg_document::Node;
use pkg_plan::{Readiness, hook_words};
use pkg_report::{PackageVersion, Result};
use serde_json::json;

use crate::status::{OverlayStatus, overlay_status};
use crate::{Mode, Plan, SourceProbe, Summary};

/// The objects of one kind in one namespace, which is empty for a kind that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Collection {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub namespace: String,
}

/// How the earlier tries at what a plan asks for have failed.
pub struct Failure {
    /// How many of them failed in a hook.
    pub hook_failures: u32,
    /// The last one's error.
    pub cause: String,
    /// Whether an earlier revision was deployed in full.
    pub can_roll_back: bool,
    /// Whether a rollback has been begun since, and is not finished.
    pub is_rolling_back: bool,
}

/// A plan that nothing stands in the way of.
pub struct CheckedPlan {
    pub(crate) plan: Plan,
}

impl CheckedPlan {
    pub(crate) fn of(plan: Plan) -> Result<Self> {
        plan.obstacles().map_or(Ok(()), |obstacles| Err(obstacles.note("nothing was changed".into())))?;
        Ok(Self { plan })
    }

    pub fn mode(&self) -> Mode {
        self.plan.mode
    }

    pub(crate) fn looks_ready(&self) -> bool {
        let mut steps = self.plan.steps.steps.iter().filter(|step| step.desired.is_some());
        steps.all(|step| {
            step.live
                .as_ref()
                .is_none_or(|live| !matches!(step.readiness(live), Readiness::Waiting(_) | Readiness::Failed(_)))
        })
    }

    pub fn summary(&self) -> Summary {
        self.plan.summary(false)
    }

    /// Stays the same for as long as the diff and all that it was rendered from do. It is keyed anew in each process,
    /// so that nobody can test a guess at a secret value against it.
    pub fn id(&self) -> String {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let (mut summary, Plan { desired, details, .. }) = (self.summary(), &self.plan);
        // A chart's clock and random functions give other values on every render.
        if details.render_state.is_some() {
            summary.hooks.iter_mut().for_each(|hook| (hook.content, hook.fields) = Default::default());
            for object in &mut summary.objects {
                object.content = None;
                object.fields.iter_mut().for_each(|field| field.after = None);
            }
        }
        let seen = json!([summary, details.request, details.values]).to_string();
        format!("{:016x}", KEY.hash_one((seen, &desired.inputs)))
    }

    /// `None` unless the same source and spec have been tried before, and have failed.
    pub fn failure(&self) -> Option<Failure> {
        let (attempts, record) = (self.plan.attempts.as_ref().filter(|it| it.failures > 0)?, &self.plan.current.record);
        let failed = record.attempted(&attempts.source)?;
        let lines: Vec<&str> = failed.error.iter().chain(&failed.hook_diagnosis).map(String::as_str).collect();
        let can_roll_back = record.last_good_before(failed.number).is_some();
        let is_rolling_back = record.latest().is_some_and(|it| it.restores.is_some() && it.attempts.is_some());
        Some(Failure { hook_failures: attempts.hook_failures, cause: lines.join("\n"), can_roll_back, is_rolling_back })
    }

    /// `None` for a plan that was not made from a source, or whose source only the cluster can resolve.
    pub fn probe(&self) -> Option<SourceProbe> {
        self.plan.desired.probe.clone()
    }

    /// The release's objects that outlast its namespace: those it has, and with `once_applied` those it will have.
    pub fn objects_elsewhere(&self, once_applied: bool) -> BTreeSet<String> {
        let record = &self.plan.current.record;
        let wanted = self.plan.steps.steps.iter().filter(|step| once_applied && step.is_ours()).map(|step| &step.id);
        let hooks = self.plan.current.content.manifest.hooks.iter();
        let hooks = hooks.chain(self.plan.desired.content.manifest.hooks.iter().filter(|_| once_applied));
        let stays =
            |hook: &Node| hook_words(hook, "helm.sh/hook-delete-policy").iter().all(|it| it != "hook-succeeded");
        let hooks = hooks.filter(|it| stays(it.node())).map(|it| it.id());
        let all = record.inventory.entries().map(|entry| &entry.id).chain(wanted).chain(hooks);
        let home = record.release.namespace.as_str();
        all.filter(|id| id.namespace != home && !(id.is("", "Namespace") && id.name == home))
            .map(|id| id.seen_from(home))
            .collect()
    }

    /// The latest revision, if there is one.
    pub fn revision(&self) -> Option<u32> {
        self.plan.current.record.latest().map(|latest| latest.number)
    }

    /// The revision that a rollback restores.
    pub fn restores(&self) -> Option<u32> {
        self.plan.desired.restores
    }

    /// What the source resolved to.
    pub fn package(&self) -> PackageVersion {
        self.plan.desired.package.clone()
    }

    pub fn overlays(&self) -> Vec<OverlayStatus> {
        let details = &self.plan.details;
        details.effects.iter().map(|effect| overlay_status(effect, &details.request)).collect()
    }

    /// Where the release's objects are, as far as the cluster has their kinds.
    pub fn collections(&self) -> BTreeSet<Collection> {
        let of = |step: &pkg_plan::Step| {
            let kind = self.plan.catalog.kind_of(&step.id)?;
            Some(Collection {
                api_version: kind.preferred_api_version(),
                kind: kind.kind.to_string(),
                plural: kind.plural.to_string(),
                namespace: step.id.namespace.to_string(),
            })
        };
        self.plan
            .steps
            .steps
            .iter()
            .filter(|step| step.desired.is_some() || step.live.is_some())
            .filter_map(of)
            .collect()
    }
}
