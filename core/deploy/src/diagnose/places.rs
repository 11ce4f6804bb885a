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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Places(BTreeMap<String, BTreeMap<String, String>>);

fn key(id: &ObjectId) -> String {
    format!("{}/{}/{}/{}", id.group, id.kind, id.namespace, id.name)
}

impl Places {
    /// Of several values that made a field, the one is named whose position ranks highest among the `suspects`.
    pub fn of(manifest: &Manifest, sources: &Sources, suspects: &HashMap<Origin, u8>) -> Self {
        let supplier = |origin: Origin| {
            let mut positions = HashSet::new();
            sources.add_suppliers(origin, &mut positions);
            let ranked = positions.into_iter().filter_map(|at| Some((suspects.get(&at)?, sources.locate(at)?)));
            let likeliest = ranked.max_by_key(|(rank, place)| (*rank, place.file.clone(), place.line));
            likeliest.map(|(_, place)| place).or_else(|| sources.locate_supplier(origin))
        };
        let describe = |origin: Origin| {
            let written = sources.locate(origin)?;
            Some(match supplier(origin).filter(|supplier| *supplier != written) {
                Some(supplier) => format!("{written}, from {supplier}"),
                None => written.to_string(),
            })
        };
        let places = manifest.objects.iter().chain(&manifest.hooks).map(|object| {
            let mut origins = vec![(String::new(), object.node()["kind"].origin.or(object.origin()))];
            let mut add = |prefix: &str, holder: &Node, fields: &[&str]| {
                origins.extend(fields.iter().map(|field| (format!("{prefix}{field}"), holder[*field].origin)));
            };
            add("", &object.node()["spec"], &["storageClassName"]);
            if let Some(keys) = pod_spec_path(object.node()) {
                let spec = keys.iter().fold(object.node(), |node, key| &node[*key]);
                add("", spec, &POD_FIELDS);
                for container in spec["initContainers"].items().iter().chain(spec["containers"].items()) {
                    add(&format!("{}/", container["name"].text()), container, &CONTAINER_FIELDS);
                }
            }
            (
                key(object.id()),
                origins.into_iter().filter_map(|(field, origin)| Some((field, describe(origin)?))).collect(),
            )
        });
        Self(places.collect())
    }

    /// Where the object was written.
    pub fn of_object(&self, id: &ObjectId) -> Option<&str> {
        self.of_field(id, "")
    }

    pub(super) fn of_field(&self, id: &ObjectId, field: &str) -> Option<&str> {
        self.0.get(&key(id))?.get(field).map(String::as_str)
    }
}
