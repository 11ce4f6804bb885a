//! The kinds of resource that the controller follows, and the key of one resource.

use pkg_deploy::{Cluster, Resources};
use pkg_spec::{Dependency, Manager, SYNC_REQUEST, SyncPolicy, SyncRequest};
use serde::Serialize;
use serde_json::{Value, json};

use crate::resource::Resource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Kind {
    Release,
    PackageInstall,
    App,
    PackageRepository,
    Package,
    PackageMetadata,
}

impl Kind {
    pub(crate) fn api_version(self) -> String {
        let (group, version) = match self {
            Self::Release => (Manager::Release.group(), "v1"),
            Self::PackageInstall => (Manager::PackageInstall.group(), "v1alpha1"),
            Self::App => (Manager::App.group(), "v1alpha1"),
            Self::PackageRepository => ("packaging.carvel.dev", "v1alpha1"),
            Self::Package | Self::PackageMetadata => ("data.packaging.carvel.dev", "v1alpha1"),
        };
        format!("{group}/{version}")
    }

    pub(crate) fn plural(self) -> &'static str {
        match self {
            Self::Release => "releases",
            Self::PackageInstall => "packageinstalls",
            Self::App => "apps",
            Self::PackageRepository => "packagerepositories",
            Self::Package => "packages",
            Self::PackageMetadata => "packagemetadatas",
        }
    }

    /// The resources of this kind in a namespace, or in all, with the rights of `cluster`'s user.
    pub(crate) fn resources(self, cluster: &Cluster, namespace: Option<&str>) -> Resources {
        cluster.resources(&self.api_version(), &format!("{self:?}"), self.plural(), namespace.unwrap_or_default())
    }

    /// A resource of this kind as an entry of `ownerReferences`.
    pub(crate) fn owner(self, resource: &Resource) -> Value {
        let metadata = &resource.metadata;
        json!({"apiVersion": self.api_version(), "kind": self, "name": metadata.name, "uid": metadata.uid})
    }

    /// A resource of this kind as what an Event is about.
    pub(crate) fn reference(self, resource: &Resource) -> Value {
        let mut reference = self.owner(resource);
        reference["namespace"] = resource.metadata.namespace.as_str().into();
        reference
    }

    /// `None` for a kind that stands for no release.
    pub(crate) fn manager(self) -> Option<Manager> {
        match self {
            Self::Release => Some(Manager::Release),
            Self::PackageInstall => Some(Manager::PackageInstall),
            Self::App => Some(Manager::App),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Key {
    pub(crate) kind: Kind,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// The Releases that this one depends on.
    pub(crate) fn dependencies(&self, policy: &SyncPolicy) -> Vec<Key> {
        let key = |it: &Dependency| Key::new(Kind::Release, it.namespace.as_ref().unwrap_or(&self.namespace), &it.name);
        policy.dependencies.iter().map(key).collect()
    }

    pub(crate) fn of(kind: Kind, object: &Resource) -> Self {
        Self::new(kind, &object.metadata.namespace, &object.metadata.name)
    }
}

pub(crate) fn sync_request(object: &Resource) -> Option<SyncRequest> {
    object.metadata.annotations.get(SYNC_REQUEST).cloned().map(SyncRequest)
}

pub(crate) fn policy_of(kind: Kind, object: &Resource) -> SyncPolicy {
    let resource = json!({"metadata": {"annotations": object.metadata.annotations}, "spec": object.data["spec"]});
    SyncPolicy::of(&format!("{kind:?}"), &resource.into())
}
