//! Which steps wait for which.
//!
//! Objects go in built-in stages, each once the one before is *written*. Waiting for *ready* between stages would
//! deadlock, since a Pod may need what a later stage makes. An object with declared dependencies leaves that order:
//! it waits for them to be ready, and holds up only the objects that have the same dependencies.
//!
//! Gates are nodes without work. They keep the number of edges linear in the number of steps.

mod conflicts;
mod declared;
mod implied;

use std::collections::{BTreeMap, HashSet};

use pkg_document::Diagnostic;
use pkg_resource::ObjectId;

use crate::discovery::is_built_in;
use crate::{Action, Step};
pub(crate) use conflicts::{Conflict, conflicts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Milestone {
    /// The server has accepted the write or the deletion.
    Written,
    /// The object is ready, or gone.
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: usize,
    pub needs: Milestone,
}

/// Nodes from the number of steps on are gates.
#[derive(Debug, Default)]
pub struct Graph {
    /// For each node, what it waits for.
    pub before: Vec<Vec<Edge>>,
    /// The gate between applying and pruning.
    pub prune_gate: Option<usize>,
}

/// Bindings follow roles because a user who is no administrator can bind only a role that exists, and Services precede
/// workloads because a Pod learns of them when it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Definitions,
    Configuration,
    Bindings,
    Workloads,
    Extensions,
    CustomResources,
}

impl Stage {
    pub(crate) fn of(step: &Step) -> Self {
        let ObjectId { group, kind, .. } = &step.id;
        let is_token = |object: &pkg_document::Node| object["type"].text() == "kubernetes.io/service-account-token";
        match kind.as_str() {
            _ if !is_built_in(group) => Self::CustomResources,
            "CustomResourceDefinition" | "Namespace" => Self::Definitions,
            "Secret" if step.desired.as_ref().is_some_and(is_token) => Self::Bindings,
            "RoleBinding" | "ClusterRoleBinding" | "PersistentVolumeClaim" | "Service" => Self::Bindings,
            "Pod" | "ReplicationController" | "Ingress" | "HorizontalPodAutoscaler" => Self::Workloads,
            _ if group == "apps" || group == "batch" => Self::Workloads,
            _ if group == "admissionregistration.k8s.io" || kind == "APIService" => Self::Extensions,
            _ => Self::Configuration,
        }
    }
}

fn is_deletion(step: &Step) -> bool {
    step.action == Action::Delete
}

impl Graph {
    /// The error is a cycle or an unknown name in what the package declares.
    pub(crate) fn of(steps: &[Step], mut conflicts: Vec<Conflict>, home: &str) -> Result<Self, Diagnostic> {
        let mut graph = Self { before: vec![Vec::new(); steps.len()], prune_gate: None };
        declared::add(&mut graph, steps, home)?;

        // A declared order wins. Any other deletion that resolves a conflict runs early, and not with the pruning.
        let after = graph.after();
        conflicts.retain(|it| {
            steps[it.old].action.is_change() && graph.before[it.old].is_empty() && after[it.old].is_empty()
        });
        let early: HashSet<usize> = conflicts.iter().map(|it| it.old).filter(|old| is_deletion(&steps[*old])).collect();

        // If an object is outside the built-in order, the target of its implied edge is taken out of that order too.
        let mut in_order = Vec::new();
        for (edge, targets) in implied::edges(steps) {
            if graph.before[edge.from].is_empty() {
                in_order.push((edge, targets));
            } else {
                let ancestors = graph.ancestors(edge.from);
                targets.into_iter().filter(|to| !ancestors[*to]).for_each(|to| graph.before[to].push(edge));
            }
        }
        let mut cohorts: BTreeMap<(bool, Vec<Edge>), Vec<usize>> = BTreeMap::new();
        let is_ordered =
            |&(index, step): &(usize, &Step)| step.desired.is_some() || is_deletion(step) && !early.contains(&index);
        for (index, step) in steps.iter().enumerate().filter(is_ordered) {
            graph.before[index].sort();
            cohorts.entry((is_deletion(step), graph.before[index].clone())).or_default().push(index);
        }
        for (edge, targets) in in_order {
            targets.into_iter().for_each(|to| graph.before[to].push(edge));
        }

        let mut main_gates = BTreeMap::new();
        for ((deletes, dependencies), members) in &cohorts {
            let gates = graph.add_stages(steps, members, *deletes);
            if !deletes && dependencies.is_empty() {
                main_gates = gates;
            } else if !deletes {
                for &member in members {
                    let earlier = main_gates.range(..Stage::of(&steps[member])).next_back();
                    graph.before[member].extend(earlier.map(|(_, &from)| Edge { from, needs: Milestone::Written }));
                }
            }
        }
        graph.add_prune_gate(steps, &early);
        let exclusive: HashSet<usize> = conflicts.iter().filter(|it| it.is_exclusive).map(|it| it.old).collect();
        for conflict in conflicts {
            if conflict.is_exclusive {
                let needs = if early.contains(&conflict.old) { Milestone::Ready } else { Milestone::Written };
                graph.before[conflict.new].push(Edge { from: conflict.old, needs });
            } else if early.contains(&conflict.old) && !exclusive.contains(&conflict.old) {
                graph.before[conflict.old].push(Edge { from: conflict.new, needs: Milestone::Written });
            }
        }
        Ok(graph)
    }

    /// Chains the members' stages, in reverse for deletions, and returns the gate after each.
    fn add_stages(&mut self, steps: &[Step], members: &[usize], deletes: bool) -> BTreeMap<Stage, usize> {
        let mut stages: BTreeMap<Stage, Vec<usize>> = BTreeMap::new();
        members.iter().for_each(|&index| stages.entry(Stage::of(&steps[index])).or_default().push(index));
        let mut stages: Vec<_> = stages.into_iter().collect();
        if deletes {
            stages.reverse();
        }
        let mut last = None;
        let mut gates = BTreeMap::new();
        for (stage, members) in stages {
            // A custom resource's finalizer needs its operator, so that stays until the resource is gone.
            let needs = if deletes && stage == Stage::CustomResources { Milestone::Ready } else { Milestone::Written };
            members.iter().for_each(|&member| self.before[member].extend(last));
            let gate = self.gate(members.into_iter().map(|from| Edge { from, needs }).collect());
            last = Some(Edge { from: gate, needs: Milestone::Written });
            gates.insert(stage, gate);
        }
        gates
    }

    /// Deletions wait until everything is ready, except what is declared to wait for a deletion.
    fn add_prune_gate(&mut self, steps: &[Step], early: &HashSet<usize>) {
        let deletions: Vec<usize> =
            (0..steps.len()).filter(|index| is_deletion(&steps[*index]) && !early.contains(index)).collect();
        if deletions.is_empty() {
            return;
        }
        let after = self.after();
        let follows = reach(deletions.clone(), self.before.len(), |node| after[node].iter().map(|(to, _)| *to));
        let applied = (0..steps.len()).filter(|&index| steps[index].desired.is_some() && !follows[index]);
        let gate = self.gate(applied.map(|from| Edge { from, needs: Milestone::Ready }).collect());
        for deletion in deletions {
            self.before[deletion].push(Edge { from: gate, needs: Milestone::Written });
        }
        self.prune_gate = Some(gate);
    }

    fn gate(&mut self, edges: Vec<Edge>) -> usize {
        self.before.push(edges);
        self.before.len() - 1
    }

    /// For each node, the nodes that wait for it and what they need.
    pub fn after(&self) -> Vec<Vec<(usize, Milestone)>> {
        let mut after = vec![Vec::new(); self.before.len()];
        for (to, edges) in self.before.iter().enumerate() {
            edges.iter().for_each(|edge| after[edge.from].push((to, edge.needs)));
        }
        after
    }

    /// Marks the node and all that it waits for.
    fn ancestors(&self, node: usize) -> Vec<bool> {
        reach(vec![node], self.before.len(), |node| self.before[node].iter().map(|edge| edge.from))
    }
}

fn reach<I: Iterator<Item = usize>>(mut open: Vec<usize>, nodes: usize, next: impl Fn(usize) -> I) -> Vec<bool> {
    let mut reached = vec![false; nodes];
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            open.extend(next(node));
        }
    }
    reached
}
