//! Which claims belong to an object, and which the release still uses.

use std::collections::HashSet;
use std::ops::Range;

use pkg_document::{Node, Str};
use pkg_resource::{ObjectId, Path};

use super::survey::{Survey, owner_references, uid};
use super::{Guard, is_claim};
use crate::discovery::is_built_in;
use crate::{Action, KeepReason, ReleaseId, Step, pod_spec_path};

/// A claim, volume or Namespace that belongs to an object which is about to be deleted, or a Secret that goes with those.
#[derive(Clone, Debug)]
pub struct Dependent {
    pub object: Node,
    /// Whether Kubernetes' garbage collector would delete it with the object.
    pub is_collected: bool,
    /// Whether it belongs to that object alone, and so is the release's data.
    pub is_its_own: bool,
}

/// Whether it is a StatefulSet whose claims Kubernetes deletes with it.
pub(super) fn deletes_its_claims(live: &Node) -> bool {
    claim_policy(live, "whenDeleted") == "Delete" && !live["spec"]["volumeClaimTemplates"].items().is_empty()
}

fn claim_policy<'a>(set: &'a Node, event: &str) -> &'a str {
    set["spec"]["persistentVolumeClaimRetentionPolicy"][event].text()
}

/// The ordinal of the Pod whose claim this is, if it is named as a StatefulSet names the claims that it makes.
fn ordinal(set: &Node, claim: &ObjectId) -> Option<i64> {
    let (stem, number) = claim.name.rsplit_once('-')?;
    let template = stem.strip_suffix(set["metadata"]["name"].text())?.strip_suffix('-')?;
    let templates = set["spec"]["volumeClaimTemplates"].items();
    let fits = is_claim(claim)
        && claim.namespace == set["metadata"]["namespace"].text()
        && templates.iter().any(|it| it["metadata"]["name"].text() == template);
    number.parse().ok().filter(|_| fits)
}

/// Whether a StatefulSet, or a custom resource of its shape, uses the claim for one of its Pods.
pub fn is_claim_of(set: &Node, claim: &ObjectId) -> bool {
    ordinal(set, claim).is_some()
}

/// A StatefulSet copies its selector to the claims that it makes. One without those labels was made by someone else.
fn was_made_by(set: &Node, claim: &Node) -> bool {
    let mut selector = set["spec"]["selector"]["matchLabels"].fields();
    is_claim_of(set, &ObjectId::of(claim)) && selector.all(|(key, value)| claim["metadata"]["labels"][key] == *value)
}

/// A Pod's ephemeral volume is a claim too, but it is scratch space that goes whenever the Pod does.
pub(super) fn is_ephemeral(claim: &Node) -> bool {
    let name = claim["metadata"]["name"].text();
    owner_references(claim).any(|it| it["kind"].text() == "Pod" && name.starts_with(&format!("{}-", it["name"].text())))
}

/// The claims that an object's Pods mount by name.
pub fn mounted_claims(object: &Node) -> Vec<ObjectId> {
    let spec = pod_spec_path(object).and_then(|keys| Path::of_keys(keys).get(object));
    let volumes = spec.into_iter().flat_map(|spec| spec["volumes"].items());
    let names = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    names.map(|name| ObjectId::new("", "PersistentVolumeClaim", object["metadata"]["namespace"].text(), name)).collect()
}

impl Survey {
    pub(super) fn dependents(&self, owner: &Node, release: &ReleaseId) -> Vec<Dependent> {
        let leads_to_it = |reference: &Node| self.ancestry(reference).iter().any(|it| it["uid"].text() == uid(owner));
        // An operator's StatefulSet goes with its custom resource.
        let owned_sets = self.sets.iter().filter(|set| owner_references(set).any(leads_to_it));
        let makers: Vec<&Node> = owned_sets.chain([owner]).collect();
        let dependent = |object: &Node| {
            // The StatefulSet's controller may not have added its reference yet.
            let is_collected = owner_references(object).any(leads_to_it)
                || makers.iter().any(|set| deletes_its_claims(set) && is_claim_of(set, &ObjectId::of(object)));
            let is_made = makers.iter().any(|set| was_made_by(set, object));
            let is_made = is_made || is_collected && !is_claim_of(owner, &ObjectId::of(object));
            let is_its_own = is_made
                && owner_references(object).all(leads_to_it)
                && ReleaseId::owner_of(object).is_none_or(|owner| owner == *release);
            (is_collected || is_its_own).then(|| Dependent { object: object.clone(), is_collected, is_its_own })
        };
        let data = self.data_near(&ObjectId::of(owner)).unwrap_or_default();
        let data = data.iter().filter(|it| !is_ephemeral(it) && uid(it) != uid(owner));
        let mut dependents: Vec<Dependent> = data.filter_map(dependent).collect();
        // An operator keeps the password to that data in a Secret.
        if !dependents.is_empty() && !is_built_in(&ObjectId::of(owner).group) {
            dependents.extend(self.secrets.iter().filter_map(dependent));
        }
        dependents
    }
}

/// The claims that the wanted objects are, mount or make.
#[derive(Clone, Debug, Default)]
pub(super) struct ClaimsInUse {
    named: HashSet<ObjectId>,
    sets: Vec<Node>,
}

impl ClaimsInUse {
    pub(super) fn of<'a>(wanted: impl Iterator<Item = &'a Node>) -> Self {
        let mut in_use = Self::default();
        for object in wanted {
            in_use.named.extend(mounted_claims(object));
            in_use.named.extend(Some(ObjectId::of(object)).filter(super::holds_data));
            in_use.sets.extend((!object["spec"]["volumeClaimTemplates"].items().is_empty()).then(|| object.clone()));
        }
        in_use
    }

    pub(super) fn includes(&self, id: &ObjectId) -> bool {
        self.named.contains(id) || self.sets.iter().any(|set| is_claim_of(set, id))
    }

    pub(super) fn has_storage(&self) -> bool {
        !self.sets.is_empty() || self.named.iter().any(super::is_storage)
    }
}

/// The fields of a StatefulSet that say which Pods it has.
const SCALE: [&[&str]; 2] = [&["spec", "replicas"], &["spec", "ordinals"]];

fn ordinals(set: &Node) -> Range<i64> {
    let first = set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    first..first.saturating_add(set["spec"]["replicas"].as_i64().unwrap_or(1))
}

impl Step {
    /// Whether it writes a StatefulSet whose claims Kubernetes may delete with their Pods.
    pub(super) fn may_lose_claims_to_scaling(&self) -> bool {
        self.desired.iter().chain(&self.live).any(|set| claim_policy(set, "whenScaled") == "Delete")
    }

    /// The live object with the step's changes.
    fn outcome(&self) -> Option<Node> {
        let mut object = self.live.clone()?;
        for change in &self.changes {
            change.field.path.set(&mut object, change.field.after.clone().unwrap_or_default());
        }
        Some(object)
    }

    /// Has the step leave a StatefulSet with the Pods that it has.
    pub(super) fn keep_scale(&mut self) {
        let (Some(desired), Some(live)) = (&mut self.desired, &self.live) else { return };
        for path in SCALE.map(Path::of_keys) {
            match path.get(live) {
                Some(value) => path.set(desired, value.clone()),
                None => _ = path.remove(desired),
            }
            self.changes.retain(|change| !change.field.path.0.starts_with(&path.0));
        }
        if self.changes.is_empty() {
            self.action = Action::Skip;
        }
    }
}

impl Guard {
    /// Why a StatefulSet must not be scaled as the step says: Kubernetes would delete the claims of the Pods that go.
    pub(super) fn reason_not_to_scale(&self, step: &Step, survey: &Survey) -> Option<KeepReason> {
        let live = step.live.as_ref().filter(|_| step.may_lose_claims_to_scaling())?;
        let outcome = step.outcome().filter(|set| claim_policy(set, "whenScaled") == "Delete")?;
        let (had, has) = (ordinals(live), ordinals(&outcome));
        if had.is_empty() || has.start <= had.start && had.end <= has.end {
            return None;
        }
        let Some(claims) = survey.data_near(&step.id) else {
            return survey.gap(&step.id, false).filter(|_| !self.options.delete_data).map(KeepReason::CannotTell);
        };
        let is_lost = |claim: &&Node| {
            ordinal(live, &ObjectId::of(claim)).is_some_and(|number| had.contains(&number) && !has.contains(&number))
                && (!self.options.delete_data || crate::policy::is_marked_to_keep(claim))
        };
        let lost: Vec<Str> = claims.iter().filter(is_lost).map(|claim| ObjectId::of(claim).name).collect();
        (!lost.is_empty()).then(|| KeepReason::TakesClaims(lost.iter().map(Str::to_string).collect()))
    }
}
