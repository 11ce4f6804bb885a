//! What only one object can hold at a time. An old object that holds it must make way, and not wait to be pruned.

use std::collections::{HashMap, HashSet};

use pkg_document::Node;
use pkg_resource::{ObjectId, Path};

use crate::{Step, mounted_claims, pod_spec_path};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Holding {
    /// The server, or a webhook, refuses a second object that asks for it.
    Exclusive(String),
    /// A second object is accepted, and then waits for it.
    Awaited(String),
}

/// `single_claims` are the claims that only one node can mount.
fn holdings(object: &Node, single_claims: &HashSet<&ObjectId>) -> Vec<Holding> {
    let (id, spec) = (ObjectId::of(object), &object["spec"]);
    let port = |port: &Node, key: &str| {
        let number = port[key].as_i64().filter(|number| *number > 0)?;
        Some(format!("{key} {number}/{}", port["protocol"].as_str().unwrap_or("TCP")))
    };
    let mut held = Vec::new();
    if id.is("", "Service") {
        held.extend(spec["ports"].items().iter().filter_map(|it| port(it, "nodePort")).map(Holding::Exclusive));
        let address = spec["clusterIP"].as_str().filter(|it| !matches!(*it, "" | "None"));
        held.extend(address.map(|it| Holding::Exclusive(it.into())));
        held.extend(spec["loadBalancerIP"].as_str().filter(|it| !it.is_empty()).map(|it| Holding::Awaited(it.into())));
    }
    if let Some(pod) = pod_spec_path(object).and_then(|keys| Path::of_keys(keys).get(object)) {
        let key = if pod["hostNetwork"].as_bool() == Some(true) { "containerPort" } else { "hostPort" };
        let ports = pod["containers"].items().iter().flat_map(|container| container["ports"].items());
        held.extend(ports.filter_map(|it| port(it, key)).map(|it| Holding::Awaited(it.replace(key, "hostPort"))));
        let claims = mounted_claims(object).into_iter().filter(|claim| single_claims.contains(claim));
        held.extend(claims.map(|claim| Holding::Awaited(claim.seen_from(""))));
    }
    held
}

/// An unwanted object, and a wanted one that needs what it holds.
pub(crate) struct Rivalry {
    pub(crate) old: usize,
    pub(crate) new: usize,
    /// Whether the new one cannot be written until the old one is gone.
    pub(crate) is_exclusive: bool,
}

pub(crate) fn rivalries(steps: &[Step]) -> Vec<Rivalry> {
    let is_single = |step: &&Step| {
        let modes = step.desired.iter().flat_map(|claim| claim["spec"]["accessModes"].items());
        step.id.is("", "PersistentVolumeClaim") && modes.map(Node::text).all(|mode| mode.starts_with("ReadWriteOnce"))
    };
    let single_claims: HashSet<&ObjectId> = steps.iter().filter(is_single).map(|step| &step.id).collect();
    let mut holders: HashMap<Holding, Vec<usize>> = HashMap::new();
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.desired.is_none()) {
        for holding in step.live.iter().flat_map(|live| holdings(live, &single_claims)) {
            holders.entry(holding).or_default().push(index);
        }
    }
    let mut found = Vec::new();
    for (new, step) in steps.iter().enumerate().filter(|_| !holders.is_empty()) {
        for holding in step.desired.iter().flat_map(|desired| holdings(desired, &single_claims)) {
            let is_exclusive = matches!(holding, Holding::Exclusive(_));
            found.extend(holders.get(&holding).into_iter().flatten().map(|&old| Rivalry { old, new, is_exclusive }));
        }
    }
    found
}
