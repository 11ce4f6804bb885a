//! The order that a package declares, with `pkg/depends-on` and kapp's change rules.

use std::collections::HashMap;

use pkg_document::{Diagnostic, Origin};

use super::{Edge, Graph, Milestone, is_deletion};
use crate::Step;
use crate::kapp::{ChangeRule, default_groups};
use crate::policy::Dependency;

fn ready(from: usize) -> Edge {
    Edge { from, needs: Milestone::Ready }
}

pub(super) fn add(graph: &mut Graph, steps: &[Step], home: &str) -> Result<(), Diagnostic> {
    add_dependencies(graph, steps)?;

    let applies =
        |step: &Step, rule: &ChangeRule| if rule.on_delete { is_deletion(step) } else { step.desired.is_some() };
    let rules = steps.iter().enumerate().flat_map(|(index, step)| {
        step.policy.rules.iter().filter(move |rule| applies(step, rule)).map(move |rule| (index, rule))
    });
    let (optional, required): (Vec<_>, Vec<_>) = rules.partition(|(_, rule)| rule.optional);
    let mut groups = if optional.is_empty() && required.is_empty() { Groups::default() } else { Groups::of(steps) };
    for (index, rule) in required {
        groups.connect(graph, index, rule);
    }
    if let Some(cycle) = find_cycle(graph) {
        return Err(cycle_error(&cycle, steps, home));
    }
    for (index, rule) in optional {
        for &member in groups.members(rule) {
            let (first, then) = if rule.before { (index, member) } else { (member, index) };
            if !graph.ancestors(first)[then] {
                graph.before[then].push(ready(first));
            }
        }
    }
    Ok(())
}

fn add_dependencies(graph: &mut Graph, steps: &[Step]) -> Result<(), Diagnostic> {
    if steps.iter().all(|step| step.policy.depends_on.is_empty()) {
        return Ok(());
    }
    let key = |namespace: &str, kind: &str, name: &str| format!("{namespace}/{}/{name}", kind.to_lowercase());
    // An object that moves to another API group leaves an unwanted object of the same name in the old group.
    let by_name: HashMap<(String, bool), usize> = steps
        .iter()
        .zip(0..)
        .map(|(step, index)| ((key(&step.id.namespace, &step.id.kind, &step.id.name), step.desired.is_some()), index))
        .collect();
    for (index, step) in steps.iter().enumerate() {
        for Dependency { namespace, kind, name, origin } in &step.policy.depends_on {
            let namespaces = [namespace.as_deref().unwrap_or(&step.id.namespace), ""];
            let is_wanted = step.desired.is_some();
            let found = namespaces.iter().find_map(|namespace| by_name.get(&(key(namespace, kind, name), is_wanted)));
            match (found.copied(), is_wanted) {
                (Some(other), true) => graph.before[index].push(ready(other)),
                (None, true) => {
                    let wanted = steps.iter().filter(|step| step.desired.is_some());
                    return Err(Diagnostic::error(format!(
                        "{} depends on {kind}/{name}, which is not in the release",
                        step.id
                    ))
                    .at(*origin)
                    .suggest(&format!("{kind}/{name}"), wanted.map(|step| step.id.to_string())));
                }
                // What was applied after its dependency is deleted before it.
                (Some(other), false) if is_deletion(step) && is_deletion(&steps[other]) => {
                    graph.before[other].push(ready(index))
                }
                (_, false) => {}
            }
        }
    }
    Ok(())
}

/// kapp's change groups, by name and by whether their members are being deleted.
#[derive(Default)]
struct Groups {
    members: HashMap<(String, bool), Vec<usize>>,
    /// The gate that a group's members wait for (`true`), or that waits for them.
    gates: HashMap<(String, bool, bool), usize>,
}

impl Groups {
    fn of(steps: &[Step]) -> Self {
        let mut groups = Self::default();
        for (index, step) in steps.iter().enumerate() {
            let Some(object) = step.desired.as_ref().or(step.live.as_ref().filter(|_| is_deletion(step))) else {
                continue;
            };
            for name in step.policy.groups.iter().cloned().chain(default_groups(&step.id, object)) {
                groups.members.entry((name, is_deletion(step))).or_default().push(index);
            }
        }
        groups
    }

    fn members(&self, rule: &ChangeRule) -> &[usize] {
        self.members.get(&(rule.group.clone(), rule.of_deletes)).map_or(&[], Vec::as_slice)
    }

    fn connect(&mut self, graph: &mut Graph, index: usize, rule: &ChangeRule) {
        let Some(members) = self.members.get(&(rule.group.clone(), rule.of_deletes)) else { return };
        let link = |graph: &mut Graph, one: usize, other: usize| match rule.before {
            true => graph.before[other].push(ready(one)),
            false => graph.before[one].push(ready(other)),
        };
        if members.binary_search(&index).is_ok() {
            // A rule about one's own group is about the others in it.
            return members.iter().filter(|&&member| member != index).for_each(|&member| link(graph, index, member));
        }
        let gate = *self.gates.entry((rule.group.clone(), rule.of_deletes, rule.before)).or_insert_with(|| {
            let gate = graph.gate(Vec::new());
            members.iter().for_each(|&member| link(graph, gate, member));
            gate
        });
        link(graph, index, gate);
    }
}

/// Nodes of which each waits for the next, and the last for the first.
fn find_cycle(graph: &Graph) -> Option<Vec<usize>> {
    let after = graph.after();
    let mut waiting: Vec<usize> = graph.before.iter().map(Vec::len).collect();
    let mut free: Vec<usize> = (0..waiting.len()).filter(|&node| waiting[node] == 0).collect();
    while let Some(node) = free.pop() {
        for &(to, _) in &after[node] {
            waiting[to] -= 1;
            free.extend((waiting[to] == 0).then_some(to));
        }
    }
    // Each remaining node waits for another remaining node, so following the edges must reach a cycle.
    let mut node = waiting.iter().position(|&count| count > 0)?;
    let (mut walk, mut visited) = (Vec::new(), HashMap::new());
    while !visited.contains_key(&node) {
        visited.insert(node, walk.len());
        walk.push(node);
        node = graph.before[node].iter().map(|edge| edge.from).find(|&from| waiting[from] > 0)?;
    }
    Some(walk.split_off(visited[&node]))
}

fn cycle_error(cycle: &[usize], steps: &[Step], home: &str) -> Diagnostic {
    let members: Vec<&Step> = cycle.iter().filter_map(|&node| steps.get(node)).collect();
    let names: Vec<String> = members.iter().chain(members.first()).map(|step| step.id.seen_from(home)).collect();
    let error = Diagnostic::error(format!("the declared order has a cycle: {}", names.join(" waits for ")));
    members.iter().fold(error, |error, step| {
        let policy = &step.policy;
        let mut origins = policy.depends_on.iter().map(|it| it.origin).chain(policy.rules.iter().map(|it| it.origin));
        match origins.find(|origin| *origin != Origin::NONE) {
            Some(origin) => error.label(origin, format!("{} declares its order here", step.id)),
            None => error,
        }
    })
}
