//! Conflicts over things that only one object can hold, such as a node port. The old holder is deleted early.

use std::collections::{HashMap, HashSet};

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, Path};

use crate::{Plan, Step, mounted_claims, pod_spec_path};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Reservation {
    /// The server, or a webhook, refuses a second object that asks for it.
    Exclusive(String),
    /// A second object is accepted, and then waits for it.
    Awaited(String),
}

/// `single_claims` are the claims that only one node can mount.
fn reservations(object: &Node, single_claims: &HashSet<&ObjectId>) -> Vec<Reservation> {
    let (id, spec) = (ObjectId::of(object), &object["spec"]);
    let port = |port: &Node, key: &str| {
        let number = port[key].as_i64().filter(|number| *number > 0)?;
        let address = port["hostIP"].as_str().filter(|it| *it != "0.0.0.0").unwrap_or_default();
        Some(format!("{key} {address}:{number}/{}", port["protocol"].as_str().unwrap_or("TCP")))
    };
    let mut held = Vec::new();
    if id.is("", "Service") {
        held.extend(spec["ports"].items().iter().filter_map(|it| port(it, "nodePort")).map(Reservation::Exclusive));
        let address = spec["clusterIP"].as_str().filter(|it| !matches!(*it, "" | "None"));
        held.extend(address.map(|it| Reservation::Exclusive(it.into())));
        held.extend(
            spec["loadBalancerIP"].as_str().filter(|it| !it.is_empty()).map(|it| Reservation::Awaited(it.into())),
        );
    }
    if let Some(pod) = pod_spec_path(object).and_then(|keys| Path::of_keys(keys).get(object)) {
        let key = if pod["hostNetwork"].as_bool() == Some(true) { "containerPort" } else { "hostPort" };
        let ports = pod["containers"].items().iter().flat_map(|container| container["ports"].items());
        held.extend(ports.filter_map(|it| port(it, key)).map(|it| Reservation::Awaited(it.replace(key, "hostPort"))));
        let claims = mounted_claims(object).into_iter().filter(|claim| single_claims.contains(claim));
        held.extend(claims.map(|claim| Reservation::Awaited(claim.seen_from(""))));
    }
    held
}

/// Whether their node selectors keep the Pods of two workloads apart.
fn are_apart(one: Option<&Node>, other: Option<&Node>) -> bool {
    let selector =
        |object: Option<&Node>| Some(Path::of_keys(pod_spec_path(object?)?).get(object?)?["nodeSelector"].clone());
    let differ =
        |(one, other): (Node, Node)| one.fields().any(|(key, value)| other.get(key).is_some_and(|it| it != value));
    selector(one).zip(selector(other)).is_some_and(differ)
}

/// An old object that releases something, and a desired object that needs it.
pub(crate) struct Conflict {
    pub(crate) old: usize,
    pub(crate) new: usize,
    /// Whether the new one cannot be written until the old one is gone.
    pub(crate) is_exclusive: bool,
}

pub(crate) fn conflicts(steps: &[Step]) -> Vec<Conflict> {
    let is_single = |step: &&Step| {
        let modes = step.desired.iter().flat_map(|claim| claim["spec"]["accessModes"].items());
        step.id.is("", "PersistentVolumeClaim") && modes.map(Node::text).all(|mode| mode.starts_with("ReadWriteOnce"))
    };
    let single_claims: HashSet<&ObjectId> = steps.iter().filter(is_single).map(|step| &step.id).collect();
    let mut holders: HashMap<Reservation, Vec<usize>> = HashMap::new();
    let held_by =
        |object: &Option<Node>| object.as_ref().map(|it| reservations(it, &single_claims)).unwrap_or_default();
    for (index, step) in steps.iter().enumerate().filter(|(_, it)| it.desired.is_none() || it.id.is("", "Service")) {
        let is_given_up =
            |it: &Reservation| held_by(&step.previous).contains(it) && !held_by(&step.desired).contains(it);
        for reservation in held_by(&step.live).into_iter().filter(|it| step.desired.is_none() || is_given_up(it)) {
            holders.entry(reservation).or_default().push(index);
        }
    }
    let mut found = Vec::new();
    for (new, step) in steps.iter().enumerate().filter(|_| !holders.is_empty()) {
        for reservation in held_by(&step.desired) {
            let is_exclusive = matches!(reservation, Reservation::Exclusive(_));
            let competitors = holders.get(&reservation).into_iter().flatten();
            let competitors = competitors.filter(|&&old| !are_apart(steps[old].live.as_ref(), step.desired.as_ref()));
            found.extend(competitors.map(|&old| Conflict { old, new, is_exclusive }));
        }
    }
    // Two objects that swap would wait for each other.
    let successors: HashSet<usize> = found.iter().map(|it| it.new).collect();
    found.retain(|it| !successors.contains(&it.old));
    found
}

/// The step without what it takes over from the specs in `given_up`.
fn without_given_up(mut step: Step, given_up: &[&Node]) -> Option<Step> {
    let spec = step.desired.as_mut()?.get_mut("spec")?;
    if given_up.iter().any(|old| old["clusterIP"] == spec["clusterIP"]) {
        ["clusterIP", "clusterIPs"].iter().for_each(|key| _ = spec.remove(key));
    }
    for port in spec.get_mut("ports").and_then(Node::as_seq_mut).into_iter().flatten() {
        if given_up.iter().flat_map(|old| old["ports"].items()).any(|old| old["nodePort"] == port["nodePort"]) {
            port.remove("nodePort");
        }
    }
    Some(step)
}

impl Plan {
    /// The steps that take over node ports or an address which another object is to give up, by their positions. Each
    /// is without those, so that the server can check the rest.
    pub fn without_inherited(&self) -> HashMap<usize, Step> {
        let mut given_up: HashMap<usize, Vec<&Node>> = HashMap::new();
        for Conflict { old, new, .. } in conflicts(&self.steps).into_iter().filter(|it| it.is_exclusive) {
            given_up.entry(new).or_default().extend(self.steps[old].live.as_ref().map(|live| &live["spec"]));
        }
        given_up
            .into_iter()
            .filter_map(|(index, specs)| Some((index, without_given_up(self.steps[index].clone(), &specs)?)))
            .collect()
    }

    /// Adds a problem for each object that needs what a kept one holds.
    pub(crate) fn refuse_unresolved_conflicts(&mut self, conflicts: &[Conflict]) {
        for &Conflict { old, new, is_exclusive } in conflicts {
            let (old, new) = (&self.steps[old], &self.steps[new]);
            if is_exclusive && new.action.is_change() && !old.action.is_change() {
                let error =
                    Diagnostic::error(format!("{} needs a port or the address of {}, which stays", new.id, old.id));
                self.problems.push(error.hint("delete that yourself, or choose another"));
            }
        }
    }
}
