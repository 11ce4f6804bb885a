//! Documents as they are printed.

use pkg_document::{Node, yaml};

/// YAML documents. They may hold secret values.
#[derive(Clone)]
pub struct Documents(#[doc(hidden)] pub Vec<Node>);

impl Documents {
    /// Documents of the caller's own, to be written as YAML in the same way.
    pub fn from_json(documents: Vec<serde_json::Value>) -> Self {
        Self(documents.into_iter().map(Node::from).collect())
    }

    /// One stream, with `---` between the documents.
    pub fn to_yaml(&self) -> String {
        yaml::emit_all(&self.0)
    }

    /// One value for each document.
    pub fn to_json(&self) -> Vec<serde_json::Value> {
        self.0.iter().map(json).collect()
    }
}

/// A node as JSON.
pub fn json(node: &Node) -> serde_json::Value {
    node.to_serde().unwrap_or_default()
}
