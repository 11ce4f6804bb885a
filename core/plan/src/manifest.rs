//! Prepares rendered objects for sending: adds namespaces and labels, and removes what server-side apply mishandles.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_document::{Diagnostic, Node, Value};
use pkg_resource::{ObjectId, Resource, split_api_version};
use serde::{Deserialize, Serialize};

use crate::discovery::is_built_in;
use crate::kapp::Config;
use crate::policy::Policy;
use crate::{Discovery, ReleaseId, pod_spec_path};

/// Records hold objects as JSON, whose reader stops at 128 levels.
const MAX_OBJECT_DEPTH: usize = 100;

/// Everything that one revision deploys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    pub objects: Vec<Resource>,
    /// Helm hooks, which run at their events and are no part of the inventory.
    pub hooks: Vec<Resource>,
    /// kapp's `Config` documents, which steer a run and are never applied.
    pub kapp_config: Vec<Node>,
}

impl Manifest {
    /// Fills in what a package leaves to the installer. Without a catalog, scopes come from the built-in table.
    pub fn prepare(
        mut self,
        release: &ReleaseId,
        catalog: Option<&Discovery>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        for object in &self.objects {
            self.kapp_config.extend(Config::embedded_in(object)?);
        }
        let config = Config::parse(&self.kapp_config, warnings)?;
        let defined = self.defined_kinds();
        for object in self.objects.iter_mut().chain(&mut self.hooks) {
            if deeper_than(object.node(), MAX_OBJECT_DEPTH) {
                let message = format!("{} nests past the limit of {MAX_OBJECT_DEPTH} levels", object.id());
                return Err(Diagnostic::error(message).at(object.origin()));
            }
            let id = object.id().clone();
            // These go into the path of a URL.
            if [&id.name, &id.namespace]
                .iter()
                .any(|part| matches!(part.as_str(), "." | "..") || part.contains(['/', '%']))
            {
                return Err(Diagnostic::error(format!("{id} has a name or namespace that no object can have"))
                    .at(object.origin()));
            }
            let namespaced = match defined.kind_of(&id).or_else(|| catalog?.kind_of(&id)) {
                Some(kind) => kind.namespaced,
                None => pkg_resource::is_cluster_scoped(&id.group, &id.kind) != Some(true),
            };
            object.edit(|node| {
                tidy(node, &id, warnings)?;
                place(node, namespaced, &release.namespace);
                config.add_labels(node);
                if !crate::shared::is_shared(node) {
                    release.label(node);
                }
                Ok::<_, Diagnostic>(())
            })?;
            if let Some(mark) =
                object.node()["metadata"]["annotations"].get(crate::shared::MARK).filter(|_| !id.is_crd())
            {
                return Err(Diagnostic::error("only a CustomResourceDefinition can be shared").at(mark.origin));
            }
            Policy::of(object.node(), &config, warnings)?;
        }
        self.refuse_duplicates()?;
        Ok(self)
    }

    /// The kinds that the manifest's own CRDs define.
    pub fn defined_kinds(&self) -> Discovery {
        Discovery::defined_by(self.objects.iter().chain(&self.hooks).filter(|it| it.id().is_crd()).map(Resource::node))
    }

    /// Fails on duplicates. Two objects may get the same identity once their namespaces are filled in.
    fn refuse_duplicates(&self) -> Result<(), Diagnostic> {
        let mut seen = HashMap::with_capacity(self.objects.len());
        for object in &self.objects {
            if let Some(first) = seen.insert(object.id(), object.origin()) {
                let error = Diagnostic::error(format!("{} is rendered twice", object.id())).at(object.origin());
                return Err(error.without_excerpt().label(first, "it is first rendered here"));
            }
        }
        Ok(())
    }
}

fn deeper_than(node: &Node, levels: usize) -> bool {
    let mut children = node.items().iter().chain(node.fields().map(|(_, child)| child));
    children.any(|child| levels == 0 || deeper_than(child, levels - 1))
}

fn place(object: &mut Node, namespaced: bool, default: &str) {
    if !namespaced {
        object.get_mut("metadata").and_then(|metadata| metadata.remove("namespace"));
    } else if object["metadata"]["namespace"].text().is_empty() {
        object.set(&["metadata", "namespace"], default);
    }
}

fn tidy(object: &mut Node, id: &ObjectId, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    const SET_BY_SERVER: [&str; 6] =
        ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];
    let (group, _) = split_api_version(object["apiVersion"].text());
    let built_in = is_built_in(group);
    if let Some(metadata) = object.get_mut("metadata") {
        SET_BY_SERVER.iter().for_each(|key| _ = metadata.remove(key));
        drop_nulls(metadata);
    }
    if !built_in {
        return Ok(());
    }
    object.remove("status");
    if !id.is_crd() {
        drop_nulls(object);
    }
    if id.is_secret() {
        fold_string_data(object)?;
    }
    if let Some(spec) = pod_spec_path(object).and_then(|keys| object.get_path_mut(keys)) {
        keep_last_of_repeats(spec, id, warnings);
        join_host_aliases(spec);
    }
    Ok(())
}

/// In a built-in kind null means "not set", which applying it would not: that claims the field. In a map of strings
/// it means the empty string.
fn drop_nulls(node: &mut Node) {
    fn has_null(node: &Node) -> bool {
        node.items().iter().any(has_null) || node.fields().any(|(_, child)| child.is_null() || has_null(child))
    }
    const STRING_MAPS: [&str; 6] = ["annotations", "data", "labels", "matchLabels", "nodeSelector", "stringData"];
    if !has_null(node) {
        return;
    }
    node.as_seq_mut().into_iter().flatten().for_each(drop_nulls);
    let Some(map) = node.as_map_mut() else { return };
    map.retain(|key, child| {
        match child.as_map_mut().filter(|_| STRING_MAPS.contains(&key)) {
            Some(strings) => strings.iter_mut().filter(|(_, it)| it.is_null()).for_each(|(_, it)| it.value = "".into()),
            None => drop_nulls(child),
        }
        !child.is_null()
    });
}

/// The server turns `stringData` into `data` and forgets who set it, so a key that is dropped would stay for ever.
fn fold_string_data(secret: &mut Node) -> Result<(), Diagnostic> {
    let Some(strings) = secret.remove("stringData") else { return Ok(()) };
    let wrong = |what: String, wanted: &str, node: &Node| {
        let message = format!("`{what}` must be a {wanted}, not a {}", node.type_name());
        Diagnostic::error(message).at(node.origin).without_excerpt()
    };
    for (key, value) in strings.as_map().ok_or_else(|| wrong("stringData".into(), "map", &strings))?.iter() {
        let text =
            value.as_str().ok_or_else(|| wrong(format!("stringData.{key}"), "string", value).hint("quote it"))?;
        secret.set(&["data", key], Node::new(BASE64.encode(text), value.origin));
    }
    Ok(())
}

/// Creating an object may repeat an item's key, and the last wins; applying it may not.
fn keep_last_of_repeats(pod_spec: &mut Node, id: &ObjectId, warnings: &mut Vec<Diagnostic>) {
    let mut keep_last = |parent: &mut Node, field: &str, key: fn(&Node) -> String| {
        let keys: Vec<String> = parent[field].items().iter().map(key).collect();
        let last: HashMap<&String, usize> = keys.iter().zip(0..).collect();
        if last.len() == keys.len() {
            return;
        }
        let mut kept = Vec::new();
        for (index, (key, item)) in keys.iter().zip(parent[field].items()).enumerate() {
            if last[key] == index {
                kept.push(item.clone());
            } else {
                let warning = Diagnostic::warning(format!("{id} repeats `{key}` in `{field}`; the last one is used"));
                warnings.push(warning.at(item.origin).without_excerpt());
            }
        }
        if let Some(list) = parent.get_mut(field) {
            list.value = Value::from(kept);
        }
    };
    let name = |item: &Node| item["name"].text().to_owned();
    let port =
        |item: &Node| format!("{}/{}", item["containerPort"].to_json(), item["protocol"].as_str().unwrap_or("TCP"));
    keep_last(pod_spec, "imagePullSecrets", name);
    for list in ["initContainers", "containers"] {
        for container in pod_spec.get_mut(list).and_then(Node::as_seq_mut).into_iter().flatten() {
            keep_last(container, "env", name);
            keep_last(container, "ports", port);
        }
    }
}

/// Creating a Pod may repeat an address with other names; applying it may not.
fn join_host_aliases(pod_spec: &mut Node) {
    let mut joined: Vec<Node> = Vec::new();
    for alias in pod_spec["hostAliases"].items() {
        match joined.iter_mut().find(|earlier| earlier["ip"] == alias["ip"]) {
            Some(earlier) => {
                earlier.set(&["hostnames"], [earlier["hostnames"].items(), alias["hostnames"].items()].concat())
            }
            None => joined.push(alias.clone()),
        }
    }
    if joined.len() < pod_spec["hostAliases"].items().len() {
        pod_spec.set(&["hostAliases"], joined);
    }
}
