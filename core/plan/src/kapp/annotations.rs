//! The annotations under `kapp.k14s.io/`, and the labels that kapp leaves in what it deployed.

use pkg_document::{Diagnostic, Node, Origin};
use pkg_resource::{ObjectId, Path, Segment};

use crate::Kind;
use crate::policy::{Handling, Policy, choose};

/// `upsert after upserting GROUP` and its kin.
#[derive(Clone, Debug)]
pub(crate) struct ChangeRule {
    pub(crate) on_delete: bool,
    pub(crate) before: bool,
    pub(crate) of_deletes: bool,
    pub(crate) group: String,
    /// Dropped if it would close a cycle.
    pub(crate) optional: bool,
    pub(crate) origin: Origin,
}

impl ChangeRule {
    pub(super) fn parse(node: &Node, optional: bool) -> Result<Self, Diagnostic> {
        let [action, order, other_action, group] = node.text().split(' ').collect::<Vec<_>>()[..] else {
            return Err(Diagnostic::error("a change rule is four words")
                .at(node.origin)
                .hint("write `upsert|delete before|after upserting|deleting GROUP`"));
        };
        Ok(Self {
            on_delete: choose(action, &[("upsert", false), ("delete", true)])?,
            before: choose(order, &[("before", true), ("after", false)])?,
            of_deletes: choose(other_action, &[("upserting", false), ("deleting", true)])?,
            group: group.to_owned(),
            optional,
            origin: node.origin,
        })
    }

    pub(super) fn for_object(&self, object: &Node) -> Self {
        Self { group: group_name(&self.group, object), ..self.clone() }
    }
}

pub(super) fn group_name(pattern: &str, object: &Node) -> String {
    let (id, crd) = (ObjectId::of(object), Kind::of_crd(object));
    let placeholders = [
        ("{api-group}", id.group),
        ("{kind}", id.kind),
        ("{name}", id.name),
        ("{namespace}", id.namespace),
        ("{crd-kind}", crd.kind),
        ("{crd-group}", crd.group),
    ];
    placeholders.iter().fold(pattern.to_owned(), |name, (placeholder, value)| name.replace(placeholder, value))
}

pub(crate) fn read_annotation(
    policy: &mut Policy,
    name: &str,
    value: &Node,
    object: &Node,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let text = value.text();
    match name.split_once('.').map_or(name, |(name, _suffix)| name) {
        "change-group" => policy.groups.push(group_name(text, object)),
        "change-rule" => policy.rules.push(ChangeRule::parse(value, false)?.for_object(object)),
        "create-strategy" => {
            policy.adopt =
                choose(text, &[("", false), ("fallback-on-update", true), ("fallback-on-update-or-noop", true)])?;
        }
        "update-strategy" => {
            let choices = [
                ("", policy.handling),
                ("fallback-on-replace", Handling::RecreateIfNeeded),
                ("always-replace", Handling::RecreateAlways),
                ("skip", Handling::CreateOnly),
            ];
            policy.handling = choose(text, &choices)?;
        }
        "delete-strategy" => policy.keep |= choose(text, &[("", false), ("orphan", true)])?,
        "exists" => policy.handling = Handling::Await,
        "noop" => policy.handling = Handling::Ignore,
        "disable-wait" => policy.no_wait = true,
        "num-versions" if !text.parse().is_ok_and(|count: usize| count > 0) => {
            return Err(Diagnostic::error(format!("expected a number from 1, found \"{text}\"")));
        }
        // Read when versions are assigned.
        "versioned" | "num-versions" | "versioned-keep-original" | "versioned-explicit-ref" => {}
        // These annotations turn off behaviour that pkg does not have.
        "disable-associated-resources-wait"
        | "disable-default-label-scoping-rules"
        | "disable-default-ownership-label-rules"
        | "disable-default-secretgen-rebase-rules"
        | "disable-label-scoping"
        | "disable-original" => {}
        _ => {
            let warning = Diagnostic::warning(format!("the annotation `kapp.k14s.io/{name}` has no effect in pkg"));
            warnings.push(warning.at(value.origin).without_excerpt());
        }
    }
    Ok(())
}

/// The change groups that kapp puts an object in by default. Users' rules can name them.
pub(crate) fn default_groups(id: &ObjectId, object: &Node) -> Vec<String> {
    let names: &[&str] = match id.kind.as_str() {
        "CustomResourceDefinition" => &["crds", "crds-{crd-group}-{crd-kind}"],
        "Namespace" => &["namespaces", "namespaces-{name}"],
        "StorageClass" => &["storage-class"],
        "PersistentVolume" | "PersistentVolumeClaim" => &["storage"],
        "Role" | "ClusterRole" => &["rbac-roles", "rbac"],
        "RoleBinding" | "ClusterRoleBinding" => &["rbac-role-bindings", "rbac"],
        "ServiceAccount" => &["serviceaccount", "pod-related"],
        "ConfigMap"
        | "Secret"
        | "ResourceQuota"
        | "LimitRange"
        | "NetworkPolicy"
        | "PodDisruptionBudget"
        | "PriorityClass"
        | "RuntimeClass" => &["pod-related"],
        "App" if id.group == "kappctrl.k14s.io" => &["kapp-controller-app"],
        "PackageInstall" => &["kapp-controller-packageinstall"],
        _ => &[],
    };
    names.iter().map(|name| format!("change-groups.kapp.k14s.io/{}", group_name(name, object))).collect()
}

/// Copies kapp's labels from the live object's selectors and templates. Selectors cannot change, and a changed Pod
/// template restarts Pods, so an object adopted from kapp keeps them for good.
pub(crate) fn keep_labels(object: &mut Node, live: &Node) {
    const PLACES: [&str; 6] = [
        "spec.selector",
        "spec.selector.matchLabels",
        "spec.template.metadata.labels",
        "spec.jobTemplate.metadata.labels",
        "spec.jobTemplate.spec.template.metadata.labels",
        "spec.volumeClaimTemplates[*].metadata.labels",
    ];
    if live.get("spec").is_none() {
        return;
    }
    for place in PLACES.into_iter().filter_map(Path::parse).flat_map(|pattern| pattern.expand(live)) {
        for label in ["kapp.k14s.io/app", "kapp.k14s.io/association"] {
            let path = place.join(Segment::Key(label.into()));
            if let Some(value) = path.get(live) {
                path.set(object, value.clone());
            }
        }
    }
}
