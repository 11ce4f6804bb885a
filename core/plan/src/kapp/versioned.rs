//! kapp's versioned objects: each change makes a new object `NAME-ver-N`, and what refers to it follows.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node, Str, yaml};
use pkg_resource::{ObjectId, Path, Resource, diff};

use super::Config;
use crate::{Inventory, Manifest, hash, pod_spec_path};

const ANNOTATION: &str = "kapp.k14s.io/versioned";
const EXPLICIT_REFERENCE: &str = "kapp.k14s.io/versioned-explicit-ref";
const DEFAULT_KEPT: usize = 5;

/// Where a Pod spec names a ConfigMap or a Secret. `C` stands for each container.
const POD_REFERENCES: [(&str, &str); 9] = [
    ("ConfigMap", "C.env[*].valueFrom.configMapKeyRef.name"),
    ("ConfigMap", "C.envFrom[*].configMapRef.name"),
    ("ConfigMap", "volumes[*].configMap.name"),
    ("ConfigMap", "volumes[*].projected.sources[*].configMap.name"),
    ("Secret", "C.env[*].valueFrom.secretKeyRef.name"),
    ("Secret", "C.envFrom[*].secretRef.name"),
    ("Secret", "imagePullSecrets[*].name"),
    ("Secret", "volumes[*].secret.secretName"),
    ("Secret", "volumes[*].projected.sources[*].secret.name"),
];

/// The identity without its version, and the version.
fn split(id: &ObjectId) -> Option<(ObjectId, u64)> {
    let (name, number) = id.name.rsplit_once("-ver-")?;
    Some((ObjectId { name: name.into(), ..id.clone() }, number.parse().ok()?))
}

impl Manifest {
    /// The objects that [`Manifest::assign_versions`] will rename.
    pub fn unversioned(&self) -> impl Iterator<Item = &Resource> {
        self.objects.iter().filter(|object| object.annotation(ANNOTATION).is_some() && split(object.id()).is_none())
    }

    /// Names each versioned object after its latest live version if that is the same, else after the next.
    pub fn assign_versions(&mut self, inventory: &Inventory, live: &[Node]) -> Result<(), Diagnostic> {
        let config = Config::parse(&self.kapp_config, &mut Vec::new())?;
        let mut latest: HashMap<ObjectId, (u64, &Node)> = HashMap::new();
        for (object, (base, number)) in live.iter().filter_map(|object| Some((object, split(&ObjectId::of(object))?))) {
            let best = latest.entry(base).or_insert((number, object));
            *best = std::cmp::max_by_key(*best, (number, object), |(number, _)| *number);
        }
        let mut bases: Vec<ObjectId> = self.unversioned().map(|object| object.id().clone()).collect();
        // Referenced objects are handled first, because a new version changes their referrers before those are compared.
        bases.sort_by_key(|id| !matches!(id.kind.as_str(), "ConfigMap" | "Secret"));
        let mut mentions = Mentions::of(&self.objects, &bases);
        let positions: HashMap<ObjectId, usize> =
            self.objects.iter().enumerate().map(|(index, object)| (object.id().clone(), index)).collect();
        for base in bases {
            let Some(&index) = positions.get(&base) else { continue };
            let original = self.objects[index].clone();
            let (number, live) = latest.get(&base).map_or((0, None), |(number, live)| (*number, Some(*live)));
            let mut versioned = with_version(&original, number);
            if !live.is_some_and(|live| is_same(&versioned, live, inventory)) {
                versioned = with_version(&original, number.saturating_add(1));
            }
            for at in mentions.objects_naming(&base.name) {
                if self.objects[at].id().namespace == base.namespace {
                    follow(&mut self.objects[at], &original, &versioned.id().name, &config);
                }
            }
            self.objects[index] = versioned;
            if original.annotation("kapp.k14s.io/versioned-keep-original").is_some() {
                let mut original = original;
                original.edit(|node| Path::of_keys(&["metadata", "annotations", ANNOTATION]).remove(node));
                mentions.add(&original, self.objects.len());
                self.objects.push(original);
            }
        }
        Ok(())
    }
}

/// The objects that may refer to a versioned one, by their positions.
struct Mentions {
    by_name: HashMap<Str, Vec<usize>>,
    /// Those whose references are in annotations, as YAML.
    explicit: Vec<usize>,
}

impl Mentions {
    fn of(objects: &[Resource], versioned: &[ObjectId]) -> Self {
        let by_name = versioned.iter().map(|id| (id.name.clone(), Vec::new())).collect();
        let mut mentions = Self { by_name, explicit: Vec::new() };
        for (index, object) in objects.iter().enumerate() {
            mentions.add(object, index);
        }
        mentions
    }

    fn add(&mut self, object: &Resource, index: usize) {
        if object.node()["metadata"]["annotations"].fields().any(|(key, _)| key.starts_with(EXPLICIT_REFERENCE)) {
            self.explicit.push(index);
        } else {
            self.note(object.node(), index);
        }
    }

    fn note(&mut self, node: &Node, index: usize) {
        if let Some(found) = self.by_name.get_mut(node.text()).filter(|found| found.last() != Some(&index)) {
            found.push(index);
        }
        node.items().iter().chain(node.fields().map(|(_, child)| child)).for_each(|child| self.note(child, index));
    }

    fn objects_naming(&self, name: &str) -> impl Iterator<Item = usize> {
        self.by_name.get(name).into_iter().flatten().chain(&self.explicit).copied()
    }
}

fn with_version(object: &Resource, number: u64) -> Resource {
    let mut renamed = object.clone();
    let name = Node::new(format!("{}-ver-{number}", object.id().name), object.origin());
    renamed.edit(|node| node.set(&["metadata", "name"], name));
    renamed
}

fn is_same(object: &Resource, live: &Node, inventory: &Inventory) -> bool {
    match inventory.get(object.id()).filter(|entry| !entry.sent.is_empty()) {
        Some(entry) => entry.sent == hash::of(object.node()),
        // kapp made this version, or its write was not confirmed. It matches if only the server's additions differ.
        None => diff(live, object.node()).iter().all(|change| {
            change.path.starts_with_keys(&["metadata"])
                || change.after.is_none() && !change.path.starts_with_keys(&["data"])
        }),
    }
}

/// Points a referrer's references to `original` at `name`.
fn follow(referrer: &mut Resource, original: &Resource, name: &Str, config: &Config) {
    let (node, target) = (referrer.node(), original.id());
    let mut patterns: Vec<Path> = config.reference_paths(original.node(), node).collect();
    if let Some(spec) = pod_spec_path(node).map(|keys| keys.join(".")) {
        for (_, place) in POD_REFERENCES.iter().filter(|(kind, _)| target.is("", kind)) {
            let lists = ["containers[*].", "initContainers[*]."];
            patterns
                .extend(lists.iter().filter_map(|list| Path::parse(&format!("{spec}.{}", place.replace("C.", list)))));
        }
    }
    let paths = patterns.iter().flat_map(|pattern| pattern.expand(node));
    let refers = |path: &Path| path.get(node).is_some_and(|named| named.text() == target.name);
    let mut edits: Vec<(Path, Str)> = paths.filter(refers).map(|path| (path, name.clone())).collect();

    for (key, value) in node["metadata"]["annotations"].fields() {
        if key.starts_with(EXPLICIT_REFERENCE)
            && let Ok(parsed) = yaml::parse_with(value.text(), yaml::Dialect::Kubernetes, |_| value.origin)
            && let Some(mut reference) = parsed.documents.into_iter().next()
            && reference["kind"].text() == target.kind
            && reference["name"].text() == target.name
        {
            reference.set(&["name"], name.clone());
            edits.push((Path::of_keys(&["metadata", "annotations", key]), yaml::emit(&reference).into()));
        }
    }
    referrer.edit(|node| {
        for (path, text) in edits {
            let origin = path.origin_in(node);
            path.set(node, Node::new(text, origin));
        }
    });
}

/// Tells which earlier versions are still to be kept.
pub(crate) struct Kept(HashMap<ObjectId, (u64, u64)>);

impl Kept {
    pub(crate) fn of(manifest: &Manifest) -> Self {
        let versioned = manifest.objects.iter().filter(|object| object.annotation(ANNOTATION).is_some());
        let window = |object: &Resource| {
            let count = object.annotation("kapp.k14s.io/num-versions").and_then(|text| text.parse().ok());
            split(object.id()).map(|(base, number)| (base, (number, count.unwrap_or(DEFAULT_KEPT) as u64)))
        };
        Self(versioned.filter_map(window).collect())
    }

    pub(crate) fn includes(&self, id: &ObjectId) -> bool {
        let Some((base, number)) = split(id) else { return false };
        self.0.get(&base).is_some_and(|(current, count)| number < *current && current - number < *count)
    }
}
