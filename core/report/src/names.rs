//! How results name a package, an object, and a change to one.

use std::fmt;

use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Exactly which package. It displays as its name and version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PackageVersion {
    /// The package's name, without a registry.
    pub name: String,
    /// Empty for a package that has none.
    pub version: String,
    /// For a package from Git, its commit.
    pub digest: String,
}

/// Identifies an object in a cluster. It displays as `Kind/name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct ObjectName {
    /// The API group; empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    /// Its `metadata.name`.
    pub name: String,
}

/// What happens to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It does not exist, and is created.
    Create,
    /// It is changed in place.
    Update,
    /// It cannot be changed in place, so it is deleted and created anew.
    Recreate,
    /// It is no longer wanted, and is deleted.
    Delete,
    /// It is no longer part of the release, and stays in the cluster.
    Keep,
}

/// A field that is added, changed or removed.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FieldChange {
    /// Its path in the object, such as `spec.replicas`.
    pub path: String,
    /// A side is `None` where the field is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// The new value; `None` if the field is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
    /// Present if someone changed the field in the cluster: the field managers that did, where those are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<Vec<String>>,
}

impl fmt::Display for PackageVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.name, self.version).trim_end())
    }
}

impl ObjectName {
    #[doc(hidden)]
    pub fn of(id: &ObjectId) -> Self {
        Self {
            group: id.group.to_string(),
            kind: id.kind.to_string(),
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
        }
    }

    #[doc(hidden)]
    pub fn id(&self) -> ObjectId {
        ObjectId::new(&self.group, &self.kind, &self.namespace, &self.name)
    }

    /// `Kind/name`, with the namespace unless that is `home`.
    pub fn seen_from(&self, home: &str) -> String {
        self.id().seen_from(home)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

impl FieldChange {
    #[doc(hidden)]
    pub fn new(path: String, before: Option<Value>, after: Option<Value>, drift: Option<Vec<String>>) -> Self {
        Self { path, before, after, drift }
    }
}
