//! The kinds that a cluster serves.

use std::collections::{BTreeMap, BTreeSet};

use pkg_document::{Node, Str};
use pkg_resource::ObjectId;

#[derive(Clone, Debug, Default)]
pub struct Kind {
    pub group: Str,
    pub kind: Str,
    pub plural: Str,
    pub short_names: Vec<Str>,
    /// The served versions, the preferred one first.
    pub versions: Vec<Str>,
    pub namespaced: bool,
    pub has_status: bool,
    /// Whether its objects are stored, and so can be listed and deleted.
    pub stored: bool,
}

impl Kind {
    /// The kind that a CustomResourceDefinition defines.
    pub fn of_crd(crd: &Node) -> Self {
        let spec = &crd["spec"];
        let served = || spec["versions"].items().iter().filter(|version| version["served"].as_bool() == Some(true));
        Self {
            group: spec["group"].text().into(),
            kind: spec["names"]["kind"].text().into(),
            plural: spec["names"]["plural"].text().into(),
            short_names: Vec::new(),
            versions: served().map(|version| version["name"].text().into()).collect(),
            namespaced: spec["scope"].text() == "Namespaced",
            has_status: served().any(|version| !version["subresources"]["status"].is_null()),
            stored: true,
        }
    }

    /// The `apiVersion` of one of its versions.
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    pub fn preferred_api_version(&self) -> String {
        self.api_version(self.versions.first().map_or("", Str::as_str))
    }

    pub fn serves(&self, version: &str) -> bool {
        self.versions.iter().any(|served| served == version)
    }
}

/// A kind is served, not served, or unknown because its API group does not answer. Unknown never means absent.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    kinds: BTreeMap<(Str, Str), Kind>,
    silent_groups: BTreeSet<Str>,
}

impl Discovery {
    /// The kinds that the CRDs among `objects` define.
    pub fn defined_by<'a>(objects: impl IntoIterator<Item = &'a Node>) -> Self {
        let mut catalog = Self::default();
        objects.into_iter().for_each(|object| catalog.add_if_crd(object));
        catalog
    }

    pub(crate) fn add_if_crd(&mut self, object: &Node) {
        if ObjectId::of(object).is_crd() {
            self.add(Kind::of_crd(object));
        }
    }

    /// Adds a kind, or further versions of one.
    pub fn add(&mut self, kind: Kind) {
        let known = self.kinds.entry((kind.group.clone(), kind.kind.clone())).or_insert_with(|| kind.clone());
        for version in kind.versions {
            if !known.serves(&version) {
                known.versions.push(version);
            }
        }
    }

    pub fn mark_silent(&mut self, group: &str) {
        self.silent_groups.insert(group.into());
    }

    pub fn is_silent(&self, group: &str) -> bool {
        self.silent_groups.contains(group)
    }

    pub fn silent_groups(&self) -> impl Iterator<Item = &str> {
        self.silent_groups.iter().map(Str::as_str)
    }

    pub fn kind_of(&self, id: &ObjectId) -> Option<&Kind> {
        self.kinds.get(&(id.group.clone(), id.kind.clone()))
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.kinds.values()
    }

    /// The kind that a word means to kubectl: `Deployment`, `deployments`, `deploy` or `deployments.apps`.
    pub fn find(&self, word: &str) -> Option<&Kind> {
        let (name, group) = word.split_once('.').map_or((word, None), |(name, group)| (name, Some(group)));
        let named = |kind: &&Kind| {
            [&kind.kind, &kind.plural].into_iter().chain(&kind.short_names).any(|each| each.eq_ignore_ascii_case(name))
        };
        let candidates = self.kinds().filter(|kind| group.is_none_or(|group| kind.group == group)).filter(named);
        candidates.min_by_key(|kind| !is_built_in(&kind.group))
    }

    /// `group/version` and `group/version/Kind` for everything served, as Helm's `.Capabilities` lists them.
    pub fn api_versions(&self) -> Vec<String> {
        let mut all = BTreeSet::new();
        for kind in self.kinds() {
            for api_version in kind.versions.iter().map(|version| kind.api_version(version)) {
                all.insert(format!("{api_version}/{}", kind.kind));
                all.insert(api_version);
            }
        }
        all.into_iter().collect()
    }
}

/// Whether Kubernetes itself defines the group. A suffix does not tell: some `k8s.io` groups come from CRDs.
pub fn is_built_in(group: &str) -> bool {
    const SUFFIXED: [&str; 18] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "internal.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
        "storagemigration",
    ];
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| SUFFIXED.contains(&name))
}
