//! What a plan knows of the other releases of its run.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pkg_document::Node;
use pkg_resource::{ObjectId, Resource};

use crate::kapp::Config;
use crate::policy::{Handling, Policy};
use crate::{Discovery, Manifest, ReleaseId, pod_spec_path, shared};

/// The default describes a release that runs alone.
#[derive(Clone, Debug, Default)]
pub struct Peers {
    /// The releases whose objects this one may take over.
    pub donors: Arc<HashSet<ReleaseId>>,
    /// Which release of the run renders each object. No other release deletes it.
    pub wanted: Arc<HashMap<ObjectId, ReleaseId>>,
    /// What the releases that run before this one will have put in the cluster.
    pub expected: Vec<Arc<Expected>>,
    /// Whether something that runs first may define kinds that no manifest shows, as an operator or a hook may.
    pub expects_more_kinds: bool,
    /// Whether other releases are uninstalled first, which may leave a Namespace or CRD empty, or a claim unused.
    pub follows_uninstalls: bool,
    /// Whether to check in another namespace what goes into one that does not exist yet. A release that runs alone
    /// checks that once it has made the namespace, but by then other releases would have been changed.
    pub checks_elsewhere: bool,
    /// Whether the release is still Helm's. Its objects get its labels before the plan is carried out.
    pub is_importing: bool,
}

/// The objects of a release that has yet to run.
#[derive(Debug)]
pub struct Expected {
    objects: HashMap<ObjectId, Node>,
    kinds: Discovery,
    secrets: Vec<String>,
}

impl Expected {
    /// `secrets` are the release's secret values.
    pub fn of(manifest: &Manifest, secrets: Vec<String>) -> Self {
        let objects = manifest.objects.iter().map(|object| (object.id().clone(), object.node().clone())).collect();
        Self { objects, kinds: manifest.defined_kinds(), secrets }
    }
}

impl Peers {
    /// The object as an earlier release renders it. Its origins belong to that release's render.
    pub fn expected_object(&self, id: &ObjectId) -> Option<&Node> {
        self.expected.iter().find_map(|release| release.objects.get(id))
    }

    /// The secret values of the earlier releases that render this object, or without a name any of its kind.
    pub fn secrets_around(&self, id: &ObjectId) -> impl Iterator<Item = &String> {
        let has_it = move |release: &&Arc<Expected>| match id.name.is_empty() {
            true => release.objects.keys().any(|own| own.kind == id.kind),
            false => release.objects.contains_key(id),
        };
        self.expected.iter().filter(has_it).flat_map(|release| &release.secrets)
    }

    /// `catalog` with the kinds that the earlier releases define.
    pub fn with_expected_kinds(&self, mut catalog: Arc<Discovery>) -> Arc<Discovery> {
        for kind in self.expected.iter().flat_map(|release| release.kinds.kinds()) {
            let is_served = |known: &crate::Kind| kind.versions.iter().all(|version| known.serves(version));
            if !catalog.kind_of(&ObjectId::new(&kind.group, &kind.kind, "", "")).is_some_and(is_served) {
                Arc::make_mut(&mut catalog).add(kind.clone());
            }
        }
        catalog
    }

    pub(crate) fn expects_kind(&self, id: &ObjectId, version: &str) -> bool {
        self.expected.iter().any(|release| release.kinds.kind_of(id).is_some_and(|kind| kind.serves(version)))
    }

    pub(crate) fn expected_objects(&self) -> impl Iterator<Item = (&ObjectId, &Node)> {
        self.expected.iter().flat_map(|release| &release.objects)
    }

    /// The CRDs of the earlier releases.
    pub fn expected_crds(&self) -> impl Iterator<Item = &Node> {
        let defining = self.expected.iter().filter(|release| release.kinds.kinds().next().is_some());
        defining.flat_map(|release| &release.objects).filter(|(id, _)| id.is_crd()).map(|(_, crd)| crd)
    }
}

impl Manifest {
    /// The objects that the release owns, and that no other can therefore have.
    pub fn owned(&self) -> impl Iterator<Item = &Resource> {
        // A manifest that was prepared has a valid configuration and valid annotations.
        let config = Config::parse(&self.kapp_config, &mut Vec::new()).unwrap_or_default();
        self.objects.iter().filter(move |object| {
            let handling = Policy::of(object.node(), &config, &mut Vec::new()).unwrap_or_default().handling;
            !shared::is_shared(object.node()) && !matches!(handling, Handling::Await | Handling::Ignore)
        })
    }

    /// The CRDs that any release may write.
    pub fn shared(&self) -> impl Iterator<Item = &Resource> {
        self.objects.iter().filter(|object| shared::is_shared(object.node()))
    }

    /// Whether any object or hook starts Pods.
    pub fn runs_pods(&self) -> bool {
        self.objects.iter().chain(&self.hooks).any(|object| pod_spec_path(object.node()).is_some())
    }
}
