//! The lines that set the fields which a diagnosis may blame. They are stored with each revision, so that `status`
//! can name them without the package.

use std::collections::{BTreeMap, HashMap, HashSet};

use pkg_document::{Node, Origin, Sources};
use pkg_plan::{Manifest, pod_spec_path};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

const POD_FIELDS: [&str; 4] = ["affinity", "nodeSelector", "tolerations", "volumes"];
const CONTAINER_FIELDS: [&str; 10] = [
    "args",
    "command",
    "env",
    "envFrom",
    "image",
    "imagePullPolicy",
    "livenessProbe",
    "readinessProbe",
    "resources",
    "startupProbe",
];

/// By object, then by field: `""` for the object, `FIELD` for its Pod or spec, `CONTAINER/FIELD` for a container.
/// A field whose value has changed since the last good revision is there a second time, with `!` before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceMap(BTreeMap<String, BTreeMap<String, String>>);

/// The lowest rank of a suspect that has changed since the last good revision.
const CHANGED: u8 = 2;

fn collect_origins(node: &Node, origins: &mut Vec<Origin>) {
    origins.push(node.origin);
    node.items().iter().chain(node.fields().map(|(_, child)| child)).for_each(|child| collect_origins(child, origins));
}

fn key(id: &ObjectId) -> String {
    format!("{}/{}/{}/{}", id.group, id.kind, id.namespace, id.name)
}

impl SourceMap {
    /// If several values made a field, this names the one whose position ranks highest among the `suspects`.
    pub fn of(manifest: &Manifest, sources: &Sources, suspects: &HashMap<Origin, u8>) -> Self {
        // A field's place, and the rank of the value that is named there.
        let describe = |field: &Node| {
            let mut origins = Vec::new();
            collect_origins(field, &mut origins);
            let ranked = origins.into_iter().filter(|_| !suspects.is_empty()).flat_map(|origin| {
                let mut positions = HashSet::new();
                sources.add_suppliers(origin, &mut positions);
                positions.into_iter().filter_map(move |at| Some((*suspects.get(&at)?, sources.locate(at)?, origin)))
            });
            let (rank, supplier, origin) =
                match ranked.max_by_key(|(rank, place, _)| (*rank, place.file.clone(), place.line)) {
                    Some((rank, place, origin)) => (rank, Some(place), origin),
                    None => (0, sources.locate_supplier(field.origin), field.origin),
                };
            let written = sources.locate(origin)?;
            let from = supplier.filter(|supplier| *supplier != written).map(|it| format!(", from {it}"));
            Some((format!("{written}{}", from.unwrap_or_default()), rank))
        };
        let places = manifest.objects.iter().chain(&manifest.hooks).map(|object| {
            let mut origins = vec![(String::new(), Node::new("", object.node()["kind"].origin.or(object.origin())))];
            let mut add = |prefix: &str, holder: &Node, fields: &[&str]| {
                origins.extend(fields.iter().map(|field| (format!("{prefix}{field}"), holder[*field].clone())));
            };
            add("", &object.node()["spec"], &["storageClassName"]);
            if let Some(keys) = pod_spec_path(object.node()) {
                let spec = keys.iter().fold(object.node(), |node, key| &node[*key]);
                add("", spec, &POD_FIELDS);
                for container in spec["initContainers"].items().iter().chain(spec["containers"].items()) {
                    add(&format!("{}/", container["name"].text()), container, &CONTAINER_FIELDS);
                }
            }
            let mut places = BTreeMap::new();
            for (field, (place, rank)) in origins.iter().filter_map(|(field, node)| Some((field, describe(node)?))) {
                places.extend((rank >= CHANGED).then(|| (format!("!{field}"), String::new())));
                places.insert(field.clone(), place);
            }
            (key(object.id()), places)
        });
        Self(places.collect())
    }

    /// Where the object was written.
    pub fn of_object(&self, id: &ObjectId) -> Option<&str> {
        self.of_field(id, "")
    }

    /// The first of the fields that has changed, or else the first that is set, with its place.
    pub(super) fn likeliest<'a>(&self, id: &ObjectId, fields: &'a [String]) -> Option<(&'a String, &str)> {
        let changed = fields.iter().filter(|field| self.of_field(id, &format!("!{field}")).is_some());
        changed.chain(fields).find_map(|field| Some((field, self.of_field(id, field)?)))
    }

    fn of_field(&self, id: &ObjectId, field: &str) -> Option<&str> {
        self.0.get(&key(id))?.get(field).map(String::as_str)
    }
}
