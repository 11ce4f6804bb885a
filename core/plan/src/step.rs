//! A plan, as plain data.

use std::sync::Arc;

use pkg_document::{Diagnostic, Node, Str};
use pkg_resource::{FieldChange, ObjectId};
use serde::{Deserialize, Serialize};

use crate::policy::Policy;
use crate::{Graph, Guard, Hook, KeepReason, Operation, Peers, Readiness, Redactor, ReleaseId, ready, shared};

/// What a plan may do that it otherwise refuses.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Allow {
    /// Take over objects that exist and are no release's.
    pub adopt: bool,
    /// Delete and create anew what cannot be changed in place.
    pub recreate: bool,
    /// Delete the volumes, claims, Namespaces and CRDs that are no longer wanted, also those that earlier runs kept.
    pub delete_data: bool,
    /// Create the release's namespace if it does not exist.
    pub create_namespace: bool,
    /// Write a CRD although the one in the cluster seems newer, or objects store a field that it drops.
    pub downgrade_crds: bool,
    /// Leave out a chart's hooks.
    pub no_hooks: bool,
    /// Have an uninstall leave every object in the cluster and run no hook, so that another release can take them over.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_objects: bool,
}

pub struct Plan {
    pub release: ReleaseId,
    pub operation: Operation,
    /// One for each object that is wanted or recorded, and for the data that goes with one or that was kept earlier.
    pub steps: Vec<Step>,
    /// Which steps wait for which. Its first nodes are the steps.
    pub graph: Graph,
    /// The hooks that run before and after the steps, in their order.
    pub hooks: Vec<Hook>,
    /// Why the plan must not be carried out.
    pub problems: Vec<Diagnostic>,
    /// The writes that the user has no right to make. They stop a run, but not a diff.
    pub denied: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Knows the release's secret values. All text from the cluster passes through it.
    pub redactor: Arc<Redactor>,
    pub options: Allow,
    pub guard: Guard,
    pub peers: Peers,
    /// Data that an interrupted run anchored, and did not get to release.
    pub anchored: Vec<Node>,
    /// Whether a field that its kind does not have is left out, as with Helm 3, and not refused.
    pub is_lenient: bool,
    pub(crate) searches_for_data: bool,
    /// The revision that the run builds on, or goes back to.
    pub(crate) baseline: u32,
}

impl Plan {
    /// Whether carrying it out changes anything that a user would see.
    pub fn has_changes(&self) -> bool {
        self.steps.iter().any(|step| step.action.is_change()) || self.hooks.iter().any(Hook::is_changed)
    }

    /// Whether carrying it out needs any write, be it only to the record.
    pub fn has_work(&self) -> bool {
        let is_idle = |step: &Step| match step.action {
            Action::Unchanged | Action::Skip | Action::Await | Action::Retain(_) => true,
            // The entry of an object that has moved to another release can wait for the next revision.
            Action::Leave(KeepReason::OtherOwner(_)) => true,
            Action::Leave(_) => step.left_behind,
            // An entry for an object that was never created can wait for the next revision.
            Action::Forget => step.live.is_none() && !step.vanished,
            _ => false,
        };
        !self.steps.iter().all(is_idle)
    }

    /// Whether the step keeps its object only because of others, which the releases that go first may take with them.
    pub fn may_yet_delete(&self, step: &Step) -> bool {
        self.peers.follows_uninstalls
            && self.options.delete_data
            && matches!(step.action, Action::Leave(KeepReason::Occupied(_) | KeepReason::InUse(_)))
    }

    pub(crate) fn is_uninstall(&self) -> bool {
        self.operation == Operation::Uninstall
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
    /// The release that has the object, if this step moves it here.
    pub moved_from: Option<ReleaseId>,
    /// Whether the release made this object and someone has since deleted it.
    pub vanished: bool,
    /// Whether an interrupted run's write to the object may still be on its way.
    pub needs_fence: bool,
    /// Whether it changes or deletes a webhook that does not answer, and so blocks other steps.
    pub unblocks: bool,
    pub(crate) is_hook: bool,
    /// Whether it was adopted after the revision that the run builds on or goes back to.
    pub(crate) newly_adopted: bool,
    /// Whether it is a Secret with a generated password that no wanted object has.
    pub(crate) holds_password: bool,
    /// Whether an earlier run kept it, so that only its labels say whose it is.
    pub(crate) left_behind: bool,
    /// Whether it is data that belongs to an object which the plan deletes.
    pub(crate) follows_owner: bool,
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
    /// It exists and must stay as it is, or it is a Job that has run and asked to be deleted then.
    Skip,
    /// Someone else makes it.
    Await,
    Delete,
    /// Not wanted any more; it stays in the cluster and leaves the inventory.
    Leave(KeepReason),
    /// Not wanted any more; it stays in the cluster and in the inventory.
    Retain(KeepReason),
    /// Not wanted any more, and already gone or known under another identity.
    Forget,
}

impl Action {
    /// The action as users see it.
    pub fn change(&self) -> pkg_report::Change {
        match self {
            Self::Create => pkg_report::Change::Create,
            Self::Update => pkg_report::Change::Update,
            Self::Recreate => pkg_report::Change::Recreate,
            Self::Delete => pkg_report::Change::Delete,
            _ => pkg_report::Change::Keep,
        }
    }

    pub fn is_change(&self) -> bool {
        matches!(self, Self::Create | Self::Update | Self::Recreate | Self::Delete)
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub field: FieldChange,
    /// Set if the field changed in the cluster and not in the package. It lists the field's current managers.
    pub drift: Option<Vec<String>>,
}

impl Step {
    /// Whether it keeps or changes an object of the release that exists.
    pub fn expects_its_object(&self) -> bool {
        matches!(self.action, Action::Unchanged | Action::Claim | Action::Update)
            && self.is_ours()
            && !self.is_shared()
            && self.live.is_some()
    }

    /// Updates the step for the current live object. Returns whether the step now makes a different write.
    pub fn follow(&mut self, live: Option<Node>, release: &ReleaseId) -> bool {
        // The generation, where there is one, does not change with the status.
        let version = |object: &Node| {
            let metadata = &object["metadata"];
            let generation = metadata.get("generation").unwrap_or(&metadata["resourceVersion"]);
            [&metadata["uid"], generation, &metadata["labels"], &metadata["annotations"]].map(Node::clone)
        };
        let is_unchanged = self.action == Action::Unchanged;
        match live {
            None if is_unchanged && crate::hooks::runs_once(&self.id) => {
                (self.action, self.live) = (Action::Skip, None)
            }
            None => (self.action, self.live) = (Action::Create, None),
            Some(live) if !live["metadata"]["deletionTimestamp"].is_null() => {
                (self.action, self.live) = (Action::Create, Some(live));
            }
            Some(live)
                if is_unchanged && release.owns(&live) && Some(version(&live)) != self.live.as_ref().map(version) =>
            {
                (self.action, self.live) = (Action::Update, Some(live));
            }
            Some(_) => return false,
        }
        self.writes()
    }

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
            moved_from: None,
            vanished: false,
            needs_fence: false,
            unblocks: false,
            is_hook: false,
            newly_adopted: false,
            holds_password: false,
            left_behind: false,
            follows_owner: false,
            previous: None,
            policy: Arc::new(policy),
            sent: Str::default(),
            autoscaled: None,
            has_status: false,
            contested: Vec::new(),
        }
    }

    /// The same step for another live object, or with another action.
    pub fn with(&self, action: Action, live: &Node) -> Self {
        Self { action, live: Some(live.clone()), ..self.clone() }
    }

    /// Whether the release wants the object and owns it once the step is done.
    pub fn is_ours(&self) -> bool {
        self.desired.is_some() && self.action != Action::Await
    }

    pub(crate) fn changes_owner(&self) -> bool {
        self.adopted_from.is_some() || self.moved_from.is_some()
    }

    /// Whether the object is a CRD that any release may write and none owns.
    pub fn is_shared(&self) -> bool {
        self.desired.as_ref().is_some_and(shared::is_shared)
    }

    /// Whether an object that is nobody's and appears after planning may be taken over. Every new Namespace soon
    /// gets a ServiceAccount called `default`.
    pub fn may_adopt_if_created(&self) -> bool {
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

    /// Whether the object is no longer wanted, and stays in the cluster.
    pub fn is_kept(&self) -> bool {
        self.live.is_some() && matches!(self.action, Action::Leave(_) | Action::Retain(_))
    }

    /// Whether carrying the step out sends a request that changes the object.
    pub fn writes(&self) -> bool {
        self.action.is_change() || matches!(self.action, Action::Claim | Action::Leave(KeepReason::Adopted))
    }
}
