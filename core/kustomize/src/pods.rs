//! Finds the lists of a custom resource that a patch cannot replace without stripping a container.
//!
//! The lists inside a Pod spec have known keys. This module is for the lists around one, and for a container that has
//! no name.

use foldhash::{HashMap, HashSet};
use pkg_document::{Node, Str};
use pkg_resource::{Key, ListKeys};

/// The keys by which to merge a list whose items hold Pod templates, such as a JobSet's `replicatedJobs`. `known` are
/// the keys from its CRD. A patch that repeats the images of the items it names is taken to mean the whole list.
pub(crate) fn keys_of_templates(old: &Node, patch: &Node, known: Option<ListKeys>) -> Option<ListKeys> {
    let keys = known.or_else(|| naming_key(old))?;
    let patched: HashMap<String, &Node> =
        patch.items().iter().filter_map(|item| Some((keys.identity(item)?, item))).collect();
    let loses_image = |item: &Node| {
        let patch = keys.identity(item).and_then(|identity| patched.get(&identity));
        patch.is_some_and(|patch| count_images(item) > 0 && !repeats_images(patch))
    };
    old.items().iter().any(loses_image).then_some(keys)
}

/// The field that tells the items apart: `name`, or one like Ray's `groupName`.
fn naming_key(list: &Node) -> Option<ListKeys> {
    let others = list[0].fields().map(|(key, _)| key).filter(|key| key.ends_with("Name"));
    let name = std::iter::once("name").chain(others).find(|key| {
        let mut seen = HashSet::default();
        list.items().iter().all(|item| item[*key].as_str().is_some_and(|name| seen.insert(name)))
    })?;
    Some(ListKeys(vec![Key { name: name.into(), default: None }]))
}

fn repeats_images(patch: &Node) -> bool {
    let (mut containers, mut images) = (0, 0);
    visit_containers(patch, &mut |container| {
        containers += 1;
        images += usize::from(container["image"].as_str().is_some());
    });
    containers > 0 && images == containers
}

fn count_images(node: &Node) -> usize {
    let mut images = 0;
    visit_containers(node, &mut |container| images += usize::from(container["image"].as_str().is_some()));
    images
}

fn visit_containers(node: &Node, visit: &mut dyn FnMut(&Node)) {
    node.items().iter().for_each(|item| visit_containers(item, visit));
    for (key, value) in node.fields() {
        match key {
            "containers" | "initContainers" => value.items().iter().for_each(&mut *visit),
            _ => visit_containers(value, visit),
        }
    }
}

/// Whether the list at `path` and its patch each hold one container that has no name, as Knative allows.
pub(crate) fn is_sole_container(path: &[Str], old: &Node, patch: &Node) -> bool {
    let ([old], [patch]) = (old.items(), patch.items()) else { return false };
    path.last().is_some_and(|key| key == "containers")
        && old["image"].as_str().is_some()
        && patch.as_map().is_some_and(|patch| !patch.contains_key("$patch"))
        && (old["name"].is_null() || patch["name"].is_null())
}
