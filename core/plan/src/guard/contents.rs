//! Finds out whether anything else uses a Namespace, a CRD, a volume or a claim.

use pkg_document::Node;
use pkg_resource::{ObjectId, split_api_version};

use super::claims::{is_claim_of, is_ephemeral, mounted_claims};
use super::survey::{Contents, Survey, is_terminating, owner_references};
use super::{Guard, is_claim};
use crate::policy::is_marked_to_keep;
use crate::{KeepReason, RECORD_LABEL, Step};

impl Guard {
    pub(super) fn reason_in_contents(&self, step: &Step, live: &Node, survey: &Survey) -> Option<KeepReason> {
        let id = &step.id;
        if is_claim(id) && step.desired.is_none() {
            return self.user_of(step, live, survey).map(KeepReason::InUse);
        }
        if id.is("", "PersistentVolume") && live["status"]["phase"].text() == "Bound" {
            let reference = &live["spec"]["claimRef"];
            let claim =
                ObjectId::new("", "PersistentVolumeClaim", reference["namespace"].text(), reference["name"].text());
            return (!self.deletions.contains(&claim)).then(|| KeepReason::InUse(claim.seen_from("")));
        }
        if !id.is_crd() && !id.is("", "Namespace") {
            return None;
        }
        let Some(contents) = survey.contents.get(id) else {
            return Some(KeepReason::CannotTell("what it holds was not read".into()));
        };
        let home = if id.is_crd() { "" } else { id.name.as_str() };
        let strangers = contents.objects.iter().filter(|object| !self.is_deleted_anyway(object, id, contents));
        let mut others: Vec<String> = strangers.map(|object| ObjectId::of(object).seen_from(home)).collect();
        others.extend(contents.unknown.iter().cloned());
        if self.stays_installed && home == self.release.namespace {
            others.push("this release's record".into());
        }
        (!others.is_empty()).then_some(KeepReason::Occupied(others))
    }

    /// What still needs a claim that the package no longer renders.
    fn user_of(&self, step: &Step, claim: &Node, survey: &Survey) -> Option<String> {
        if self.in_use.includes(&step.id) {
            return Some("a workload of this release".into());
        }
        if !step.left_behind {
            return None;
        }
        // Anyone may have started to use the claim since it was kept.
        let stays = |reference: &&Node| {
            let is_deleted = |it: &&Node| match survey.owners.get(it["uid"].text()) {
                Some(Some(owner)) => is_terminating(owner) || self.deletions.contains(&ObjectId::of(owner)),
                Some(None) => true,
                None => false,
            };
            !survey.ancestry(reference).iter().any(is_deleted)
        };
        let is_user = |user: &&Node| {
            let has_ended = matches!(user["status"]["phase"].text(), "Succeeded" | "Failed") || is_terminating(user);
            !has_ended
                && !self.deletions.contains(&ObjectId::of(user))
                && owner_references(user).all(|it| stays(&it))
                && (mounted_claims(user).contains(&step.id) || is_claim_of(user, &step.id))
        };
        let owner =
            owner_references(claim).find(stays).map(|it| format!("{}/{}", it["kind"].text(), it["name"].text()));
        owner.or_else(|| survey.pods.iter().chain(&survey.sets).find(is_user).map(|it| ObjectId::of(it).to_string()))
    }

    /// Whether an object in a Namespace or of a CRD's kind is no reason to keep that `container`.
    fn is_deleted_anyway(&self, object: &Node, container: &ObjectId, contents: &Contents) -> bool {
        let (id, metadata) = (ObjectId::of(object), &object["metadata"]);
        if is_terminating(object) {
            return true;
        }
        if is_marked_to_keep(object) {
            return false;
        }
        // If the owner is in the same Namespace, the owner is judged instead. A cluster-scoped owner gives no such cover.
        let is_derived = |reference: &Node| {
            let (group, kind) = (split_api_version(reference["apiVersion"].text()).0, reference["kind"].text());
            contents.kinds.contains(&(group.into(), kind.into()))
                || self.deletions.contains(&ObjectId::new(group, kind, "", reference["name"].text()))
        };
        let mut owners = owner_references(object).peekable();
        let is_owned = !container.is_crd()
            && (!is_claim(&id) || is_ephemeral(object))
            && owners.peek().is_some()
            && owners.all(is_derived);
        let is_our_hook = self.release.owns(object) && metadata["annotations"].get("helm.sh/hook").is_some();
        let is_our_record =
            metadata["labels"][RECORD_LABEL].text() == self.release.name && id.namespace == self.release.namespace;
        let is_automatic = matches!(
            (id.kind.as_str(), id.name.as_str()),
            ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt") | ("Endpoints", _)
        );
        self.deletions.contains(&id) || is_owned || is_our_hook || is_our_record || is_automatic
    }
}
