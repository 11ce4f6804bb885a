//! Merge patches that change only the metadata of an object which a run keeps.
//!
//! The garbage collector deletes an object once all its owners are gone. Taking an owner reference away is not enough,
//! because the owner's controller puts it back. So a claim first gets an *anchor*: a reference to itself, which no
//! controller touches and which never dangles. The anchor is removed once the old owner is gone.

use pkg_document::Node;
use serde_json::json;

use super::Dependent;
use super::survey::{Survey, is_terminating, owner_references, uid};
use crate::{NAME_LABEL, NAMESPACE_LABEL, ReleaseId, Step};

/// An object has this label between the two patches of [`touch`].
const FENCE_LABEL: &str = "pkg/fence";

/// A patch that holds only while the object is unchanged.
pub(crate) fn conditional_patch(live: &Node) -> Node {
    json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"]}}).into()
}

pub fn is_anchored(object: &Node) -> bool {
    object["metadata"]["ownerReferences"].items().iter().any(|it| it["uid"].text() == uid(object))
}

impl Dependent {
    /// Anchors the object if it would be collected, and gives it the release's labels if it is the release's data, by
    /// which `--delete-data` finds it later. `live` is the object as it is now. `None` if it has both.
    pub fn protection(&self, live: &Node, release: &ReleaseId) -> Option<Node> {
        let mut patch = conditional_patch(live);
        let unchanged = patch.clone();
        if self.is_its_own && ReleaseId::owner_of(live).is_none() {
            release.label(&mut patch);
        }
        if self.is_collected && !is_anchored(live) {
            let metadata = &live["metadata"];
            let anchor = json!({
                "apiVersion": live["apiVersion"], "kind": live["kind"], "name": metadata["name"], "uid": metadata["uid"],
            });
            patch.set(
                &["metadata", "ownerReferences"],
                [metadata["ownerReferences"].items(), &[anchor.into()]].concat(),
            );
        }
        (patch != unchanged).then_some(patch)
    }
}

impl Survey {
    /// Removes an object's anchor, and its references to owners that are gone. `None` while one of its owners still
    /// exists but is on its way out, or cannot be read.
    pub fn without_anchor(&self, live: &Node) -> Option<Node> {
        let owner = |reference: &Node| self.owners.get(reference["uid"].text());
        let is_sound = |reference: &&Node| matches!(owner(reference), Some(Some(it)) if !is_terminating(it));
        let remaining: Vec<Node> = owner_references(live).filter(|it| owner(it) != Some(&None)).cloned().collect();
        remaining.iter().all(|reference| self.ancestry(reference).iter().all(is_sound)).then(|| {
            let mut patch = conditional_patch(live);
            patch.set(&["metadata", "ownerReferences"], remaining.clone());
            patch
        })
    }
}

/// Takes the release's labels off an object. `None` if it does not have them.
pub fn disown(live: &Node, release: &ReleaseId) -> Option<Node> {
    let mut patch = conditional_patch(live);
    [NAME_LABEL, NAMESPACE_LABEL].iter().for_each(|key| patch.set(&["metadata", "labels", key], Node::default()));
    release.owns(live).then_some(patch)
}

/// Two patches that leave an object as it is, but with a new resource version. The server then refuses every write
/// that was made for the old one.
pub fn touch() -> [Node; 2] {
    [json!("true"), json!(null)].map(|value| json!({"metadata": {"labels": {FENCE_LABEL: value}}}).into())
}

impl Step {
    /// Whether the object needs a [`touch`] to block an interrupted run's late writes. Any change to it also blocks them.
    pub fn must_be_touched(&self) -> bool {
        let is_half_touched = |live: &Node| live["metadata"]["labels"].get(FENCE_LABEL).is_some();
        self.needs_fence && self.live.as_ref().is_some_and(|live| !self.action.is_change() || is_half_touched(live))
    }
}
