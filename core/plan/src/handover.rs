//! Moves a live object from Helm to a release, or back, by changing its metadata alone, so that nothing restarts.
//!
//! Both steps are merge patches, and each gives `None` once it is done, so an adoption can be run again at any point.

use pkg_document::Node;
use serde_json::json;

use crate::fields::{self, Manager, Member};
use crate::guard::{conditional_patch, disown};
use crate::{FIELD_MANAGER, ReleaseId, other_tool};

const HELM_NAME: &str = "meta.helm.sh/release-name";
const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// One object of Helm's record.
pub struct Handover<'a> {
    pub release: &'a ReleaseId,
    /// The object as it stands in each revision that may have written it, prepared for the release.
    pub sent: &'a [Node],
}

impl Handover<'_> {
    /// Who has the object now, if that is neither the release nor Helm's release of the same name.
    pub fn other_owner(&self, live: &Node) -> Option<String> {
        if let Some(owner) = ReleaseId::owner_of(live) {
            return (owner != *self.release).then(|| owner.to_string());
        }
        let differs = |key: &str, own: &str| live["metadata"]["annotations"][key].as_str().is_some_and(|it| it != own);
        let moved = differs(HELM_NAME, &self.release.name) || differs(HELM_NAMESPACE, &self.release.namespace);
        moved.then(|| other_tool(live).unwrap_or_else(|| "another Helm release".into()))
    }

    /// The first step: our labels in place of the marks that Helm added.
    pub fn marks(&self, live: &Node) -> Option<Node> {
        let mut patch = conditional_patch(live);
        self.release.label(&mut patch);
        let mut is_due = !self.release.owns(live);
        for (section, key) in [("annotations", HELM_NAME), ("annotations", HELM_NAMESPACE), ("labels", MANAGED_BY)] {
            let has = |object: &Node| object["metadata"][section].get(key).is_some();
            let is_helms = key != MANAGED_BY || live["metadata"][section][key].text() == "Helm";
            if has(live) && is_helms && !self.sent.iter().any(has) {
                patch.set(&["metadata", section, key], Node::default());
                is_due = true;
            }
        }
        is_due.then_some(patch)
    }

    /// The second step: the fields that Helm sent become ours, as if we had applied them.
    ///
    /// Helm 3 is also listed for the defaults that the server filled in. They become no one's, as after an apply.
    /// If they were ours, the next apply would remove them, and today's default may be another.
    pub fn fields(&self, live: &Node) -> Option<Node> {
        // The manager is named after the program, such as `helm3`, or a plugin that embeds Helm.
        let is_replaced = |manager: &Manager| {
            manager.subresource.is_empty()
                && (manager.name == FIELD_MANAGER || manager.name.to_ascii_lowercase().contains("helm"))
        };
        if !fields::managers(live).any(|manager| is_replaced(&manager) && !manager.is_us()) {
            return None;
        }
        let was_sent = |member: &Member| self.sent.iter().any(|sent| fields::locate(sent, member).is_some());
        let replaced = fields::managers(live).filter(is_replaced);
        let ours = fields::field_set(replaced.flat_map(|manager| fields::members(manager.fields)).filter(was_sent));

        let entry = json!({
            "manager": FIELD_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"],
            "fieldsType": "FieldsV1", "fieldsV1": ours,
        });
        Some(replace_managers(live, is_replaced, entry.into()))
    }
}

/// One object that goes back to Helm.
pub struct Return<'a> {
    pub release: &'a ReleaseId,
    /// Whether Helm applies this release on the server, as Helm 4 does with its own.
    pub applies: bool,
}

impl Return<'_> {
    /// The first step: Helm's marks in place of our labels.
    pub fn marks(&self, live: &Node) -> Option<Node> {
        let mut patch = disown(live, self.release)?;
        patch.set(&["metadata", "labels", MANAGED_BY], "Helm");
        patch.set(&["metadata", "annotations", HELM_NAME], self.release.name.as_str());
        patch.set(&["metadata", "annotations", HELM_NAMESPACE], self.release.namespace.as_str());
        Some(patch)
    }

    /// The second step: our fields become Helm's, so that it can change and remove them.
    pub fn fields(&self, live: &Node) -> Option<Node> {
        let is_helms = live["metadata"]["annotations"][HELM_NAME].text() == self.release.name;
        if !is_helms || !fields::managers(live).any(|it| it.name == FIELD_MANAGER) {
            return None;
        }
        let is_replaced = |it: &Manager| it.name == FIELD_MANAGER || it.name == "helm" && it.subresource.is_empty();
        let helms =
            fields::field_set(fields::managers(live).filter(is_replaced).flat_map(|it| fields::members(it.fields)));
        let entry = json!({
            "manager": "helm", "operation": if self.applies { "Apply" } else { "Update" },
            "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": helms,
        });
        Some(replace_managers(live, is_replaced, entry.into()))
    }
}

/// A patch that puts one entry of `managedFields` in place of those of the replaced managers.
fn replace_managers(live: &Node, is_replaced: impl Fn(&Manager) -> bool, replacement: Node) -> Node {
    let all = live["metadata"]["managedFields"].items();
    let mut entries: Vec<Node> = all.iter().filter(|entry| !is_replaced(&Manager::of(entry))).cloned().collect();
    entries.push(replacement);
    let mut patch = conditional_patch(live);
    patch.set(&["metadata", "managedFields"], entries);
    patch
}
