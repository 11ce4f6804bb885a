//! The kinds of resource that the controller follows, and the key of one resource.

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use pkg_spec::{Dependency, Manager, SYNC_REQUEST, SyncPolicy, SyncRequest};
use serde::Serialize;
use serde_json::json;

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
    pub(crate) fn resource(self) -> ApiResource {
        let (group, version, plural) = match self {
            Self::Release => (Manager::Release.group(), "v1", "releases"),
            Self::PackageInstall => (Manager::PackageInstall.group(), "v1alpha1", "packageinstalls"),
            Self::App => (Manager::App.group(), "v1alpha1", "apps"),
            Self::PackageRepository => ("packaging.carvel.dev", "v1alpha1", "packagerepositories"),
            Self::Package => ("data.packaging.carvel.dev", "v1alpha1", "packages"),
            Self::PackageMetadata => ("data.packaging.carvel.dev", "v1alpha1", "packagemetadatas"),
        };
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, &format!("{self:?}")), plural)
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

    pub(crate) fn of(kind: Kind, object: &DynamicObject) -> Self {
        let metadata = &object.metadata;
        Self::new(kind, metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
    }
}

pub(crate) fn sync_request(object: &DynamicObject) -> Option<SyncRequest> {
    object.metadata.annotations.as_ref()?.get(SYNC_REQUEST).cloned().map(SyncRequest)
}

pub(crate) fn policy_of(kind: Kind, object: &DynamicObject) -> SyncPolicy {
    let resource = json!({"metadata": {"annotations": object.metadata.annotations}, "spec": object.data["spec"]});
    SyncPolicy::of(&format!("{kind:?}"), &resource.into())
}
