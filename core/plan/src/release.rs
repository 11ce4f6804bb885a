//! A release's identity, and the labels that mark its objects.

use std::fmt;

use pkg_document::{Diagnostic, Node};
use serde::{Deserialize, Serialize};

use crate::fields;

/// The manager of every field that `pkg` writes.
pub const FIELD_MANAGER: &str = "pkg";

pub const NAME_LABEL: &str = "pkg/release";
pub const NAMESPACE_LABEL: &str = "pkg/namespace";
/// Marks the Secrets and the Lease of a release, and names it.
pub const RECORD_LABEL: &str = "pkg/record-of";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ReleaseId {
    pub name: String,
    pub namespace: String,
}

impl ReleaseId {
    /// Both parts go into labels and object names, so they follow the rules of both.
    pub fn new(name: &str, namespace: &str) -> Result<Self, Diagnostic> {
        for (what, text, most_parts, punctuation) in
            [("release name", name, usize::MAX, "`-` and `.`"), ("namespace", namespace, 1, "and `-`")]
        {
            let allowed = |char: char| matches!(char, 'a'..='z' | '0'..='9' | '-');
            let is_label = |part: &str| !part.is_empty() && part.trim_matches('-') == part && part.chars().all(allowed);
            if text.len() > 63 || !text.splitn(most_parts, '.').all(is_label) {
                return Err(Diagnostic::error(format!("`{text}` is not a valid {what}")).hint(format!(
                    "use at most 63 lower-case letters, digits, {punctuation}, with a letter or digit at each end"
                )));
            }
        }
        Ok(Self { name: name.to_owned(), namespace: namespace.to_owned() })
    }

    pub fn to_name(&self) -> pkg_report::ReleaseName {
        pkg_report::ReleaseName { name: self.name.clone(), namespace: self.namespace.clone() }
    }

    /// The release whose labels an object carries.
    pub fn owner_of(object: &Node) -> Option<Self> {
        let labels = &object["metadata"]["labels"];
        Self::new(labels[NAME_LABEL].as_str()?, labels[NAMESPACE_LABEL].as_str()?).ok()
    }

    pub fn owns(&self, object: &Node) -> bool {
        let labels = &object["metadata"]["labels"];
        labels[NAME_LABEL].text() == self.name && labels[NAMESPACE_LABEL].text() == self.namespace
    }

    /// Whether the release has written an object that no inventory lists, and not as a hook. A copy of an object has
    /// its labels too, but pkg has never written to it.
    pub fn has_left(&self, object: &Node) -> bool {
        self.owns(object)
            && fields::managers(object).any(|manager| manager.name == FIELD_MANAGER)
            && object["metadata"]["annotations"].get("helm.sh/hook").is_none()
            && object["metadata"]["deletionTimestamp"].is_null()
    }

    pub fn selector(&self) -> String {
        format!("{NAME_LABEL}={},{NAMESPACE_LABEL}={}", self.name, self.namespace)
    }

    pub fn label(&self, object: &mut Node) {
        object.set(&["metadata", "labels", NAME_LABEL], self.name.as_str());
        object.set(&["metadata", "labels", NAMESPACE_LABEL], self.namespace.as_str());
    }
}

impl fmt::Display for ReleaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "release `{}` in namespace `{}`", self.name, self.namespace)
    }
}

/// The tool whose label or annotation an object carries.
pub(crate) fn marking_tool(object: &Node) -> Option<String> {
    const MARKS: [(&str, &str, &str); 6] = [
        ("annotations", "argocd.argoproj.io/tracking-id", "Argo CD"),
        ("labels", "helm.toolkit.fluxcd.io/name", "Flux HelmRelease"),
        ("labels", "kustomize.toolkit.fluxcd.io/name", "Flux Kustomization"),
        ("annotations", "meta.helm.sh/release-name", "Helm release"),
        ("labels", "argocd.argoproj.io/instance", "Argo CD application"),
        ("labels", "kapp.k14s.io/app", "kapp app"),
    ];
    MARKS.iter().find_map(|(section, key, tool)| {
        object["metadata"][*section][*key].as_str().map(|name| format!("{tool} `{name}`"))
    })
}

/// The tool that made an object which belongs to no release, judged by the object's metadata.
pub fn other_tool(object: &Node) -> Option<String> {
    marking_tool(object).or_else(|| {
        let first = fields::managers(object).filter(|manager| manager.subresource.is_empty()).min_by_key(|m| m.time)?;
        Some(if first.name.starts_with("kubectl") { "kubectl" } else { first.name }.to_owned())
    })
}
