//! A Kubernetes object, and what identifies it.

use std::fmt;

use pkg_document::{Diagnostic, Node, Origin, Str};
use serde::{Deserialize, Serialize};

/// What identifies an object in a cluster. The API version is no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub group: Str,
    pub kind: Str,
    /// Empty for a cluster-scoped object, and for one whose namespace is not yet filled in.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Str,
    pub name: Str,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    /// The identity of any document. What it lacks is empty.
    pub fn of(object: &Node) -> Self {
        let (group, _) = split_api_version(object["apiVersion"].text());
        let metadata = &object["metadata"];
        Self::new(group, object["kind"].text(), metadata["namespace"].text(), metadata["name"].text())
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    /// The name that a ConfigMap or Secret has before Kustomize's hash, if it seems to have one.
    pub fn name_without_hash(&self) -> Option<&str> {
        const HASH_LENGTH: usize = 10;
        let (stem, hash) = self.name.rsplit_once('-')?;
        (hash.len() == HASH_LENGTH && (self.is_secret() || self.is("", "ConfigMap"))).then_some(stem)
    }

    /// `Kind/name`, with the namespace unless that is `home`.
    pub fn seen_from(&self, home: &str) -> String {
        if self.namespace.is_empty() || self.namespace == home {
            self.to_string()
        } else {
            format!("{self} (in {})", self.namespace)
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// The group and version of an `apiVersion`. The core group is empty.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// A document that is known to have an API version, a kind and a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Node", into = "Node")]
pub struct Resource {
    id: ObjectId,
    node: Node,
}

impl Resource {
    pub fn new(node: Node) -> Result<Self, Diagnostic> {
        if node.as_map().is_none() {
            let message = format!("expected a Kubernetes object, found a {}", node.type_name());
            return Err(Diagnostic::error(message).at(node.origin).without_excerpt());
        }
        let metadata = &node["metadata"];
        for (parent, key, path) in
            [(&node, "apiVersion", "apiVersion"), (&node, "kind", "kind"), (metadata, "name", "metadata.name")]
        {
            expect_string(&parent[key], path)?;
            if parent[key].text().is_empty() {
                let error = Diagnostic::error(format!("this object has no `{path}`")).without_excerpt();
                let error = error.at(parent.origin.or(node.origin));
                let is_kustomization = node["kind"].text() == "Kustomization" && node.get("spec").is_none()
                    || node.get("kind").is_none() && node["resources"].as_seq().is_some();
                return Err(match parent.get("generateName") {
                    Some(_) => error.hint("a release needs a fixed name to find it again; `generateName` gives none"),
                    None if is_kustomization => {
                        error.hint("to build a kustomization, name its directory; --follow builds all below a path")
                    }
                    None => error.hint("every rendered document must be a Kubernetes object"),
                });
            }
        }
        expect_string(&metadata["namespace"], "metadata.namespace")?;
        for section in ["labels", "annotations"] {
            let strings = &metadata[section];
            if !strings.is_null() && strings.as_map().is_none() {
                let message = format!("`metadata.{section}` must be a map, not a {}", strings.type_name());
                return Err(Diagnostic::error(message).at(strings.origin).without_excerpt());
            }
            for (key, value) in strings.fields() {
                expect_string(value, &format!("metadata.{section}.{key}"))?;
            }
        }
        Ok(Self { id: ObjectId::of(&node), node })
    }

    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn into_node(self) -> Node {
        self.node
    }

    pub fn api_version(&self) -> &str {
        self.node["apiVersion"].text()
    }

    /// Where the object's name was written.
    pub fn origin(&self) -> Origin {
        self.node["metadata"]["name"].origin.or(self.node.origin)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.node["metadata"]["annotations"][key].as_str()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.node["metadata"]["labels"][key].as_str()
    }

    /// Changes the object, and its identity with it.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Node) -> T) -> T {
        let result = change(&mut self.node);
        self.id = ObjectId::of(&self.node);
        result
    }
}

impl TryFrom<Node> for Resource {
    type Error = Diagnostic;

    fn try_from(node: Node) -> Result<Self, Diagnostic> {
        Self::new(node)
    }
}

impl From<Resource> for Node {
    fn from(resource: Resource) -> Self {
        resource.node
    }
}

fn expect_string(node: &Node, path: &str) -> Result<(), Diagnostic> {
    if node.is_null() || node.as_str().is_some() {
        return Ok(());
    }
    let message = format!("`{path}` must be a string, not a {}", node.type_name());
    Err(Diagnostic::error(message).at(node.origin).hint("quote the value"))
}

/// Replaces each `List`, `ConfigMapList` and the like by its items, and drops empty documents.
pub fn flatten_lists(documents: impl IntoIterator<Item = Node>) -> Vec<Node> {
    let mut objects = Vec::new();
    for document in documents {
        let items = document.get("items").filter(|items| items.is_null() || items.as_seq().is_some());
        match items.filter(|_| document["kind"].text().ends_with("List")) {
            Some(items) => objects.extend(flatten_lists(items.items().iter().cloned())),
            None if document.is_null() || document.as_map().is_some_and(|map| map.is_empty()) => {}
            None => objects.push(document),
        }
    }
    objects
}
