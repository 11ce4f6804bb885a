//! The Pods, ReplicaSets and events around some objects in one namespace. What the user may not read is empty.

use std::collections::HashMap;

use futures::future::join_all;
use pkg_document::Node;

use crate::Cluster;
use crate::cluster::{Address, Query};

/// For more workloads than this, one list of the whole namespace beats a list for each.
const FEW: usize = 6;

#[derive(Default)]
pub(super) struct RelatedObjects {
    /// Pods and ReplicaSets by the UID of each owner.
    children: HashMap<String, Vec<Node>>,
    /// By the UID of what they are about, the latest last.
    events: HashMap<String, Vec<Node>>,
}

fn uid(object: &Node) -> &str {
    object["metadata"]["uid"].text()
}

/// A selector that matches at least the workload's Pods.
fn selector(workload: &Node) -> Option<String> {
    workload["spec"].get("template").or(workload["spec"].get("workloadRef"))?;
    let labels = workload["spec"]["selector"]["matchLabels"].fields();
    Some(labels.map(|(key, value)| format!("{key}={}", value.text())).collect::<Vec<_>>().join(","))
}

impl RelatedObjects {
    pub(super) async fn read(cluster: &Cluster, namespace: &str, objects: &[&Node]) -> Self {
        let mut selectors: Vec<String> = objects.iter().filter_map(|object| selector(object)).collect();
        selectors.sort();
        selectors.dedup();
        if selectors.len() > FEW || selectors.iter().any(String::is_empty) {
            selectors = vec![String::new()];
        }
        let has = |kinds: &[&str]| objects.iter().any(|object| kinds.contains(&object["kind"].text()));
        let mut collections = vec![Address::new("v1", "Pod", "pods", namespace)];
        collections.extend(
            has(&["Deployment", "Rollout"]).then(|| Address::new("apps/v1", "ReplicaSet", "replicasets", namespace)),
        );
        let mut children = Vec::new();
        for address in &collections {
            children.extend(selectors.iter().map(|labels| cluster.list(address, Query { labels, ..Query::default() })));
        }

        // The events of cluster-scoped objects are kept in the default namespace.
        let events = Address::new("v1", "Event", "events", if namespace.is_empty() { "default" } else { namespace });
        let mut filters = vec!["type=Warning"];
        filters
            .extend(has(&["PersistentVolumeClaim"]).then_some("type=Normal,involvedObject.kind=PersistentVolumeClaim"));
        let events: Vec<_> =
            filters.into_iter().map(|fields| cluster.list(&events, Query { fields, ..Query::default() })).collect();

        let (children, events) = futures::join!(join_all(children), join_all(events));
        let mut related = Self::default();
        let mut children: Vec<Node> = children.into_iter().flatten().flatten().collect();
        children.sort_by(|a, b| (a["metadata"]["name"].text(), uid(a)).cmp(&(b["metadata"]["name"].text(), uid(b))));
        children.dedup_by(|a, b| uid(a) == uid(b));
        for child in children {
            for owner in child["metadata"]["ownerReferences"].items() {
                related.children.entry(owner["uid"].text().to_owned()).or_default().push(child.clone());
            }
        }
        let mut events: Vec<Node> = events.into_iter().flatten().flatten().collect();
        events.sort_by_cached_key(|event| {
            event["lastTimestamp"].as_str().unwrap_or(event["eventTime"].text()).to_owned()
        });
        for event in events {
            related.events.entry(event["involvedObject"]["uid"].text().to_owned()).or_default().push(event);
        }
        related
    }

    pub(super) fn events(&self, object: &Node) -> Vec<&Node> {
        self.events.get(uid(object)).into_iter().flatten().collect()
    }

    fn children(&self, object: &Node) -> &[Node] {
        self.children.get(uid(object)).map_or(&[], Vec::as_slice)
    }

    /// What creates the workload's present Pods: its newest ReplicaSet, or itself.
    pub(super) fn creator<'a>(&'a self, workload: &'a Node) -> &'a Node {
        let revision = |set: &&Node| {
            let annotations = set["metadata"]["annotations"].fields();
            annotations
                .filter(|(key, _)| key.ends_with(".io/revision"))
                .find_map(|(_, number)| number.text().parse::<u64>().ok())
        };
        self.children(workload)
            .iter()
            .filter(|child| child["kind"].text() == "ReplicaSet")
            .max_by_key(revision)
            .unwrap_or(workload)
    }

    /// The workload's Pods, each with whether it is of the workload's present template.
    pub(super) fn pods<'a>(&'a self, workload: &'a Node) -> Vec<(&'a Node, bool)> {
        if workload["kind"].text() == "Pod" {
            return vec![(workload, true)];
        }
        let observed = workload["status"]["observedGeneration"].as_i64();
        let is_seen = observed.is_none_or(|observed| Some(observed) >= workload["metadata"]["generation"].as_i64());
        let is_current = |pod: &Node| {
            let labels = &pod["metadata"]["labels"];
            match workload["kind"].text() {
                "StatefulSet" => labels["controller-revision-hash"] == workload["status"]["updateRevision"],
                "DaemonSet" => {
                    labels["pod-template-generation"]
                        == workload["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
                }
                _ => true,
            }
        };
        let creator = self.creator(workload);
        let holders = std::iter::once(workload).chain(self.children(workload));
        let pods = holders.flat_map(|holder| {
            let pods = self.children(holder).iter().filter(|child| child["kind"].text() == "Pod");
            pods.map(move |pod| (pod, is_seen && uid(holder) == uid(creator) && is_current(pod)))
        });
        pods.filter(|(pod, _)| pod["metadata"]["deletionTimestamp"].is_null()).collect()
    }
}
