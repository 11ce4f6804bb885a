//! A resource that the controller follows, with the metadata that it reads.

use std::collections::BTreeMap;

use pkg_document::Node;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize)]
pub(crate) struct Resource {
    pub(crate) metadata: Metadata,
    /// All but the metadata.
    #[serde(flatten)]
    pub(crate) data: Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) namespace: String,
    pub(crate) uid: String,
    pub(crate) resource_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) generation: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_timestamp: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) finalizers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) owner_references: Vec<Value>,
}

impl From<Node> for Resource {
    fn from(mut object: Node) -> Self {
        let metadata = object.remove("metadata").unwrap_or_default();
        // The API server has checked the metadata's types.
        Self { metadata: metadata.to_serde().unwrap_or_default(), data: pkg_report::json(&object) }
    }
}

impl Resource {
    pub(crate) fn is_being_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Without what is large and never read.
    pub(crate) fn slimmed(mut self) -> Self {
        self.metadata.annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        if let Some(spec) = self.data.get_mut("spec").and_then(|spec| spec.as_object_mut()) {
            spec.shift_remove("valuesSchema");
        }
        self
    }
}
