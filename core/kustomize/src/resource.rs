//! An object on its way through a build, with the names that it has had.

use std::fmt;

use pkg_document::{Diagnostic, Node, Origin, Str};
use pkg_resource::{flatten_lists, split_api_version};

use crate::context::Context;
use crate::{Result, openapi, spelling};

/// The namespace in the [`Id`] of a cluster-scoped object. No real namespace has this name.
pub(crate) const CLUSTER: &str = "_non_namespaceable_";

/// A group, version and kind. As a filter, an empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gvk {
    pub(crate) group: Str,
    pub(crate) version: Str,
    pub(crate) kind: Str,
}

impl Gvk {
    pub(crate) fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    /// From an object's `apiVersion` and `kind`.
    pub(crate) fn of(object: &Node) -> Self {
        let (group, version) = split_api_version(object["apiVersion"].text());
        Self::new(group, version, object["kind"].text())
    }

    /// From the settings `group`, `version` and `kind`.
    pub(crate) fn read(settings: &Node) -> Self {
        Self::new(settings["group"].text(), settings["version"].text(), settings["kind"].text())
    }

    pub(crate) fn admits(&self, other: &Gvk) -> bool {
        let part = |wanted: &Str, found: &Str| wanted.is_empty() || wanted == found;
        part(&self.kind, &other.kind) && part(&self.group, &other.group) && part(&self.version, &other.version)
    }

    /// Text that orders kinds as Kustomize does, with empty parts last.
    pub(crate) fn sort_text(&self) -> String {
        [or(&self.group, "~G"), or(&self.version, "~V"), or(&self.kind, "~K")].join("_")
    }
}

/// `text`, or `fallback` if it is empty.
pub(crate) fn or<'a>(text: &'a str, fallback: &'a str) -> &'a str {
    if text.is_empty() { fallback } else { text }
}

/// What Kustomize tells objects apart by. Unlike in a cluster, the version counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Id {
    pub(crate) gvk: Gvk,
    pub(crate) name: Str,
    /// Never empty: `default` or [`CLUSTER`] stands for none.
    pub(crate) namespace: Str,
}

impl Id {
    pub(crate) fn of(cx: &Context, object: &Node) -> Self {
        let (gvk, metadata) = (Gvk::of(object), &object["metadata"]);
        let namespace = spelling::plain(&metadata["namespace"]);
        let namespace = if openapi::is_cluster_scoped(cx, &gvk) { CLUSTER } else { or(&namespace, "default") };
        Self { gvk, name: spelling::plain(&metadata["name"]), namespace: namespace.into() }
    }

    pub(crate) fn is_cluster_scoped(&self) -> bool {
        self.namespace == CLUSTER
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.gvk.kind, self.name)?;
        if self.is_cluster_scoped() || self.namespace == "default" {
            Ok(())
        } else {
            write!(f, " (in {})", self.namespace)
        }
    }
}

pub(crate) struct Resource {
    pub(crate) node: Node,
    pub(crate) id: Id,
    pub(crate) history: History,
}

/// What the build knows of an object beyond its content.
#[derive(Default)]
pub(crate) struct History {
    /// Oldest first. Patches and references find an object by any of them.
    pub(crate) ids: Vec<Id>,
    pub(crate) prefixes: Vec<Str>,
    pub(crate) suffixes: Vec<Str>,
    /// The variables that take their values from the object.
    pub(crate) vars: Vec<Str>,
    /// The line that asked for a hash suffix, if one did.
    pub(crate) hash: Option<Origin>,
    pub(crate) from_helm: bool,
    /// A JSON patch spells out every blank null.
    pub(crate) json_patched: bool,
    /// What `buildMetadata` reports.
    pub(crate) source: Option<Node>,
    pub(crate) transformations: Vec<Node>,
}

impl Resource {
    pub(crate) fn new(cx: &Context, node: Node) -> Result<Self> {
        let fail = |message: String| Diagnostic::error(message).at(node.origin).without_excerpt();
        cx.count_object().map_err(|error| error.at(node.origin))?;
        if node.as_map().is_none() {
            return Err(fail(format!("expected a Kubernetes object, found a value of type {}", node.type_name())));
        }
        let id = Id::of(cx, &node);
        if id.gvk.kind.is_empty() {
            return Err(fail("this object has no `kind`".to_owned()));
        }
        if id.name.is_empty() && !id.gvk.kind.ends_with("List") {
            return Err(fail(format!("this {} has no `metadata.name`", id.gvk.kind)));
        }
        let asks_for_hash = &node["metadata"]["annotations"]["internal.config.kubernetes.io/needsHashSuffix"];
        let hash = (asks_for_hash.text() == "enabled").then_some(asks_for_hash.origin);
        Ok(Self { node, id, history: History { hash, ..History::default() } })
    }

    /// The objects of some documents, with each `List` replaced by its items.
    pub(crate) fn all(cx: &Context, documents: Vec<Node>) -> Result<Vec<Self>> {
        let mut objects = flatten_lists(documents);
        objects.iter_mut().for_each(|object| crate::folded::rewrite(cx, object));
        objects.into_iter().map(|node| Self::new(cx, node)).collect()
    }

    pub(crate) fn original_id(&self) -> &Id {
        self.history.ids.first().unwrap_or(&self.id)
    }

    /// The earlier identities and the present one.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &Id> {
        self.history.ids.iter().chain([&self.id])
    }

    /// Keeps the present identity, before a change to it.
    pub(crate) fn remember_id(&mut self) {
        if self.history.ids.last() != Some(&self.id) {
            self.history.ids.push(self.id.clone());
        }
    }

    /// The namespace as the object gives it, which may be empty.
    pub(crate) fn namespace(&self) -> Str {
        spelling::plain(&self.node["metadata"]["namespace"])
    }

    pub(crate) fn origin(&self) -> Origin {
        self.node.origin
    }
}
