//! A plan, as plain data.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use pkg_document::{Diagnostic, Node, Str, some_of};
use pkg_resource::{FieldChange, ObjectId};
use serde::{Deserialize, Serialize};

use crate::policy::Policy;
use crate::{Graph, Readiness, Redactor, ReleaseId, ready, shared};

/// What the user allows.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    pub adopt: bool,
    pub recreate: bool,
    pub delete_data: bool,
    pub create_namespace: bool,
    pub downgrade_crds: bool,
    pub no_hooks: bool,
}

pub struct Plan {
    pub release: ReleaseId,
    /// One for each object that is wanted or recorded.
    pub steps: Vec<Step>,
    /// Which steps wait for which. Its first nodes are the steps.
    pub graph: Graph,
    /// Why the plan must not be carried out.
    pub problems: Vec<Diagnostic>,
    /// What the user may not write. It stops a run, but not a diff.
    pub denied: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Knows the release's secret values. All text from the cluster passes through it.
    pub redactor: Arc<Redactor>,
    pub options: Options,
}

impl Plan {
    /// Whether carrying it out changes anything that a user would see.
    pub fn has_changes(&self) -> bool {
        self.steps.iter().any(|step| step.action.is_change())
    }

    /// What it deletes.
    pub fn doomed(&self) -> HashSet<ObjectId> {
        self.steps.iter().filter(|step| step.action == Action::Delete).map(|step| step.id.clone()).collect()
    }

    /// Whether uninstalling after this run would delete an object that was there before it.
    pub fn builds_on_live_objects(&self) -> bool {
        let is_deletable = |step: &Step| step.action != Action::Await && !step.policy.keep && !holds_data(&step.id);
        self.steps.iter().any(|step| step.live.is_some() && is_deletable(step))
    }

    /// Whether carrying it out needs any write, be it only to the record.
    pub fn has_work(&self) -> bool {
        let idle =
            |action: &Action| matches!(action, Action::Unchanged | Action::Skip | Action::Await | Action::Retain(_));
        !self.steps.iter().all(|step| idle(&step.action))
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub id: ObjectId,
    /// The version in which it is read and written.
    pub api_version: Str,
    pub action: Action,
    /// The object as the package gives it; `None` if it no longer does.
    pub desired: Option<Node>,
    pub live: Option<Node>,
    pub changes: Vec<Change>,
    /// Why the server could not check this step beforehand.
    pub unverified: Option<String>,
    /// Who had the object, if this step takes it over.
    pub adopted_from: Option<String>,
    /// Whether the release made this object and someone has since deleted it.
    pub vanished: bool,
    pub(crate) previous: Option<Node>,
    pub(crate) policy: Arc<Policy>,
    pub(crate) sent: Str,
    /// Whether a HorizontalPodAutoscaler scales it; `None` if that is not known.
    pub(crate) autoscaled: Option<bool>,
    pub(crate) has_status: bool,
    /// Fields that the server refuses while what another tool set beside them is there.
    pub(crate) contested: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Unchanged,
    /// If it has a live object, that one is being deleted and must go first.
    Create,
    Update,
    /// A write that changes no value, only which fields are recorded as ours.
    Claim,
    Recreate,
    /// It exists and is marked never to be updated, or is shared and must stay as it is.
    Skip,
    /// Someone else makes it.
    Await,
    Delete,
    /// Not wanted any more; it stays in the cluster and leaves the inventory.
    Leave(Why),
    /// Not wanted any more; it stays in the cluster and in the inventory.
    Retain(Why),
    /// Not wanted any more, and already gone or known under another identity.
    Forget,
}

impl Action {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Recreate | Self::Delete)
    }
}

/// Why an object that is no longer wanted is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Why {
    MarkedToKeep,
    HoldsData,
    /// A Namespace or CRD with others' objects in it, or with what could not be looked at.
    Occupied(Vec<String>),
    SystemNamespace,
    OtherOwner(ReleaseId),
    Unowned,
    ApiSilent,
    EarlierVersion,
    Shared,
    NowAHook,
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 10;
        match self {
            Self::MarkedToKeep => f.write_str("it is marked to be kept"),
            Self::HoldsData => f.write_str("it holds data; --delete-data deletes it"),
            Self::Occupied(others) => write!(f, "it still holds {}", some_of(others, LISTED)),
            Self::SystemNamespace => f.write_str("Kubernetes needs it"),
            Self::OtherOwner(owner) => write!(f, "it now belongs to {owner}"),
            Self::Unowned => f.write_str("it no longer has this release's labels"),
            Self::ApiSilent => f.write_str("its API group does not answer; a later run deletes it"),
            Self::Shared => f.write_str("releases share it, so only you can delete it"),
            Self::NowAHook => f.write_str("it is now a hook"),
            Self::EarlierVersion => f.write_str("it is a recent version of a versioned object"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub field: FieldChange,
    /// Set if the cluster moved, not the package: the managers that now hold the field, if any does.
    pub drift: Option<Vec<String>>,
}

impl Step {
    pub(crate) fn new(id: ObjectId, api_version: &str, action: Action, policy: Policy) -> Self {
        Self {
            id,
            api_version: api_version.into(),
            action,
            desired: None,
            live: None,
            changes: Vec::new(),
            unverified: None,
            adopted_from: None,
            vanished: false,
            previous: None,
            policy: Arc::new(policy),
            sent: Str::default(),
            autoscaled: None,
            has_status: false,
            contested: Vec::new(),
        }
    }

    /// Whether the release wants the object and owns it once the step is done.
    pub fn is_ours(&self) -> bool {
        self.desired.is_some() && self.action != Action::Await
    }

    /// Whether the object is a CRD that any release may write and none owns.
    pub fn is_shared(&self) -> bool {
        self.desired.as_ref().is_some_and(shared::is_shared)
    }

    /// Whether an object that is nobody's and appears after planning may be taken over. Every new Namespace soon
    /// gets a ServiceAccount called `default`.
    pub fn may_take_newcomer(&self) -> bool {
        self.policy.adopt || self.id.is("", "ServiceAccount") && self.id.name == "default"
    }

    /// Whether the step replaces the object's Pods.
    pub fn restarts_pods(&self) -> bool {
        let rolls = matches!(self.id.kind.as_str(), "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout");
        let in_template = |change: &Change| change.field.path.starts_with_keys(&["spec", "template"]);
        rolls && (self.action == Action::Recreate || self.changes.iter().any(in_template))
    }

    /// How far along this step's object is.
    pub fn readiness(&self, live: &Node) -> Readiness {
        ready::judge(&self.id, live, &self.policy, self.has_status)
    }

    /// Why a live object must not be deleted after all, if something changed since planning.
    pub fn spares(release: &ReleaseId, live: &Node) -> Option<Why> {
        match ReleaseId::owner_of(live) {
            None if shared::is_shared(live) => Some(Why::Shared),
            None => Some(Why::Unowned),
            Some(owner) if owner != *release => Some(Why::OtherOwner(owner)),
            Some(_) => Policy::of_live(live, &Default::default()).keep.then_some(Why::MarkedToKeep),
        }
    }
}

/// Whether deleting an object of this kind destroys what no package can bring back.
pub(crate) fn holds_data(id: &ObjectId) -> bool {
    id.is_crd()
        || id.group.is_empty() && matches!(id.kind.as_str(), "Namespace" | "PersistentVolume" | "PersistentVolumeClaim")
}
