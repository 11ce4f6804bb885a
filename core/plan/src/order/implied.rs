//! What objects need of one another without saying so: their Namespace, their CRD, and a running webhook.

use std::collections::HashMap;

use pkg_document::Node;

use super::{Edge, Milestone, Stage};
use crate::{Kind, Step};

/// Each edge with the steps that wait on it.
pub(super) fn edges(steps: &[Step]) -> Vec<(Edge, Vec<usize>)> {
    let wanted = || steps.iter().enumerate().filter_map(|(index, step)| Some((index, step, step.desired.as_ref()?)));
    let mut by_namespace: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut custom_by_group: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, step, _) in wanted() {
        by_namespace.entry(&step.id.namespace).or_default().push(index);
        if Stage::of(step) == Stage::CustomResources {
            custom_by_group.entry(&step.id.group).or_default().push(index);
        }
    }
    let in_group = |group: &str| -> Vec<usize> {
        custom_by_group
            .iter()
            .filter(|(name, _)| group == "*" || **name == group)
            .flat_map(|(_, all)| all)
            .copied()
            .collect()
    };
    let ready = |from| Edge { from, needs: Milestone::Ready };

    let (mut namespaces, mut kinds, mut webhooks) = (Vec::new(), Vec::new(), Vec::new());
    let mut served_by = |service: &Node, targets: &[usize]| {
        webhooks.extend(backends(steps, service).map(|from| (ready(from), targets.to_vec())));
    };
    for (from, step, object) in wanted() {
        match step.id.kind.as_str() {
            "Namespace" if step.id.group.is_empty() => {
                let contents = by_namespace.get(step.id.name.as_str()).cloned().unwrap_or_default();
                namespaces.push((Edge { from, needs: Milestone::Written }, contents));
            }
            _ if step.id.is_crd() => {
                let kind = Kind::of_crd(object);
                let mut instances = in_group(&kind.group);
                instances.retain(|&index| steps[index].id.kind == kind.kind);
                served_by(&object["spec"]["conversion"]["webhook"]["clientConfig"]["service"], &instances);
                kinds.push((ready(from), instances));
            }
            "APIService" if Stage::of(step) == Stage::Extensions => {
                kinds.push((ready(from), in_group(object["spec"]["group"].text())))
            }
            _ if Stage::of(step) == Stage::Extensions => {
                for webhook in object["webhooks"].items().iter().filter(|it| it["failurePolicy"].text() != "Ignore") {
                    let groups = webhook["rules"].items().iter().flat_map(|rule| rule["apiGroups"].items());
                    let mut guarded: Vec<usize> = groups.flat_map(|group| in_group(group.text())).collect();
                    guarded.sort_unstable();
                    guarded.dedup();
                    served_by(&webhook["clientConfig"]["service"], &guarded);
                }
            }
            _ => {}
        }
    }
    // In this order each list's sources have been placed by the lists before it.
    [namespaces, kinds, webhooks].concat()
}

/// The release's workloads behind the Service that a webhook names.
fn backends<'a>(steps: &'a [Step], service: &'a Node) -> impl Iterator<Item = usize> + 'a {
    let namespace = service["namespace"].text();
    let is_named = |step: &&Step| {
        step.id.is("", "Service") && step.id.name == service["name"].text() && step.id.namespace == namespace
    };
    let found = service.as_map().and_then(|_| steps.iter().find(is_named)?.desired.as_ref());
    let selector = found.map(|service| &service["spec"]["selector"]).filter(|it| it.fields().next().is_some());
    selector.into_iter().flat_map(move |selector| {
        (0..steps.len()).filter(move |&index| {
            let step = &steps[index];
            let selected = |object: &Node| {
                selector.fields().all(|(key, value)| object["spec"]["template"]["metadata"]["labels"][key] == *value)
            };
            step.id.group == "apps" && step.id.namespace == namespace && step.desired.as_ref().is_some_and(selected)
        })
    })
}
