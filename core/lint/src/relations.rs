//! Checks what one part of a package says of another: selectors, mounts, and references to ConfigMaps and Secrets.

use std::collections::{HashMap, HashSet};

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, Resource, is_cluster_scoped};

use crate::finding::{Finding, Rule, report};

pub(crate) fn check(objects: &[&Resource], is_provided: &dyn Fn(&ObjectId) -> bool, found: &mut Vec<Finding>) {
    let (pods, mut known) = (Pods::of(objects), provided(objects));
    for &object in objects {
        let mut say = |rule, problem| report(found, object, rule, problem);
        if let Some(problem) = pods.unmatched_selector(object) {
            say(Rule::Selector, problem);
        }
        let Some(template) = pod_template(object) else { continue };
        if let Some(problem) = own_selector(object, template) {
            say(Rule::Selector, problem);
        }
        mounts(object, &template["spec"]).into_iter().for_each(|problem| say(Rule::Mount, problem));
        for (kind, name) in references(&template["spec"]) {
            // Once an absent object is reported it counts as known.
            let namespace = object.id().namespace.as_str();
            if !name.text().is_empty()
                && known.insert((kind, namespace, name.text()))
                && !is_provided(&ObjectId::new("", kind, namespace, name.text()))
            {
                let warning = Diagnostic::warning(format!("the package has no {kind} `{}`", name.text()));
                let hint = "add it, or see that the namespace has it: Pods do not start without it";
                say(Rule::Reference, warning.at(name.origin).hint(hint));
            }
        }
    }
}

/// Only of built-in workloads: an operator may add anything to the template in a custom object.
fn pod_template(object: &Resource) -> Option<&Node> {
    let (id, node) = (object.id(), object.node());
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "Pod") => Some(node),
        ("", "ReplicationController")
        | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job") => Some(&node["spec"]["template"]),
        ("batch", "CronJob") => Some(&node["spec"]["jobTemplate"]["spec"]["template"]),
        _ => None,
    }
}

fn is_custom(object: &Resource) -> bool {
    is_cluster_scoped(&object.id().group, &object.id().kind).is_none()
}

fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    spec["initContainers"].items().iter().chain(spec["containers"].items())
}

fn has_all(wanted: &Node, labels: &Node) -> bool {
    wanted.fields().all(|(key, value)| labels.get(key).is_some_and(|label| label.text() == value.text()))
}

fn selects(selector: &Node, labels: &Node) -> bool {
    let holds = |expression: &Node| {
        let label = labels.get(expression["key"].text());
        let is_listed = label.is_some_and(|label| expression["values"].items().contains(label));
        match expression["operator"].text() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            _ => true,
        }
    };
    has_all(&selector["matchLabels"], labels) && selector["matchExpressions"].items().iter().all(holds)
}

fn own_selector(object: &Resource, template: &Node) -> Option<Diagnostic> {
    let (selector, labels) = (&object.node()["spec"]["selector"], &template["metadata"]["labels"]);
    if object.id().group != "apps" || selector.as_map().is_none() {
        return None;
    }
    if selector["matchLabels"].fields().next().is_none() && selector["matchExpressions"].items().is_empty() {
        return Some(
            Diagnostic::error("`spec.selector` needs `matchLabels` or `matchExpressions`").at(selector.origin),
        );
    }
    (!selects(selector, labels)).then(|| {
        Diagnostic::error("`spec.selector` does not match the labels of the Pod template")
            .at(selector.origin)
            .label(labels.origin.or(template.origin), "the template must have every label that the selector asks for")
    })
}

/// The labels of the package's Pod templates.
struct Pods<'a> {
    by_label: HashMap<(&'a str, &'a str, &'a str), Vec<&'a Node>>,
    /// The namespaces with a custom object, whose operator may make Pods with any labels.
    operated: HashSet<&'a str>,
}

impl<'a> Pods<'a> {
    fn of(objects: &[&'a Resource]) -> Self {
        let mut pods = Self { by_label: HashMap::new(), operated: HashSet::new() };
        for &object in objects {
            let namespace = object.id().namespace.as_str();
            if let Some(template) = pod_template(object) {
                let labels = &template["metadata"]["labels"];
                for (key, value) in labels.fields() {
                    pods.by_label.entry((namespace, key, value.text())).or_default().push(labels);
                }
            } else if is_custom(object) {
                pods.operated.insert(namespace);
            }
        }
        pods
    }

    fn unmatched_selector(&self, object: &'a Resource) -> Option<Diagnostic> {
        let (id, spec) = (object.id(), &object.node()["spec"]);
        let wanted = match (id.group.as_str(), id.kind.as_str()) {
            ("", "Service") => &spec["selector"],
            ("policy", "PodDisruptionBudget") => &spec["selector"]["matchLabels"],
            ("networking.k8s.io", "NetworkPolicy") => &spec["podSelector"]["matchLabels"],
            _ => return None,
        };
        // Controllers add these to the Pods that they make.
        let is_added = |key: &str| {
            ["statefulset.kubernetes.io/", "apps.kubernetes.io/", "batch.kubernetes.io/", "job-name"]
                .iter()
                .any(|prefix| key.starts_with(prefix))
        };
        let asked = || wanted.fields().filter(|(key, _)| !is_added(key));
        let holders = asked().map(|(key, value)| {
            self.by_label.get(&(id.namespace.as_str(), key, value.text())).map(Vec::as_slice).unwrap_or_default()
        });
        let candidates = holders.min_by_key(|holders| holders.len())?;
        if candidates.iter().any(|labels| asked().all(|(key, value)| labels[key].text() == value.text())) {
            return None;
        }
        let warning = Diagnostic::warning("the selector matches no Pod template of the package").at(wanted.origin);
        Some(if self.operated.contains(id.namespace.as_str()) {
            warning.note("that is no mistake if an operator makes the Pods")
        } else {
            warning
        })
    }
}

fn mounts(object: &Resource, spec: &Node) -> Vec<Diagnostic> {
    let claims = object.node()["spec"]["volumeClaimTemplates"].items().iter().map(|claim| &claim["metadata"]);
    let names: Vec<&str> = spec["volumes"].items().iter().chain(claims).map(|it| it["name"].text()).collect();
    let volumes: HashSet<&str> = names.iter().copied().collect();
    let uses = containers(spec).flat_map(|it| it["volumeMounts"].items().iter().chain(it["volumeDevices"].items()));
    let absent = uses.map(|it| &it["name"]).filter(|name| !name.text().is_empty() && !volumes.contains(name.text()));
    let problem = |name: &Node| {
        Diagnostic::error(format!("a container mounts `{}`, but the Pod has no volume of that name", name.text()))
            .at(name.origin)
            .suggest(name.text(), &names)
    };
    absent.map(problem).collect()
}

/// The kind, namespace and name of each ConfigMap and Secret that the package makes or has made.
fn provided<'a>(objects: &[&'a Resource]) -> HashSet<(&'a str, &'a str, &'a str)> {
    let mut known = HashSet::new();
    for &object in objects {
        let (id, spec) = (object.id(), &object.node()["spec"]);
        let namespace = id.namespace.as_str();
        known.insert(("ConfigMap", namespace, "kube-root-ca.crt"));
        // A Job that may use the API and is told a name, as in `--secret-name=web-tls`, is taken to make that Secret.
        let pod = &spec["template"]["spec"];
        if id.is("batch", "Job") && !pod["serviceAccountName"].text().is_empty() {
            let arguments = containers(pod).flat_map(|it| it["command"].items().iter().chain(it["args"].items()));
            let words =
                arguments.flat_map(|it| it.text().split(|it: char| !it.is_alphanumeric() && !"-.".contains(it)));
            known.extend(words.map(|name| ("Secret", namespace, name)));
        }
        if id.group.is_empty() {
            known.insert((id.kind.as_str(), namespace, id.name.as_str()));
        } else if is_custom(object) {
            // Certificates, and objects such as sealed and external Secrets, make a Secret.
            let own = id.kind.contains("Secret").then_some(id.name.as_str());
            let names = [spec["secretName"].as_str(), spec["target"]["name"].as_str(), own];
            known.extend(names.into_iter().flatten().map(|name| ("Secret", namespace, name)));
        }
    }
    known
}

/// The kind and name of each ConfigMap and Secret that a Pod cannot start without.
fn references(spec: &Node) -> Vec<(&'static str, &Node)> {
    let mut holders = Vec::new();
    for container in containers(spec) {
        let values = container["env"].items().iter().map(|variable| &variable["valueFrom"]);
        holders.extend(values.map(|from| (&from["configMapKeyRef"], &from["secretKeyRef"])));
        holders.extend(container["envFrom"].items().iter().map(|from| (&from["configMapRef"], &from["secretRef"])));
    }
    for volume in spec["volumes"].items() {
        let sources = std::iter::once(volume).chain(volume["projected"]["sources"].items());
        holders.extend(sources.map(|source| (&source["configMap"], &source["secret"])));
    }
    let named = holders.into_iter().flat_map(|(config_map, secret)| [("ConfigMap", config_map), ("Secret", secret)]);
    let needed = named.filter(|(_, holder)| holder["optional"].as_bool() != Some(true));
    needed.map(|(kind, holder)| (kind, holder.get("secretName").unwrap_or(&holder["name"]))).collect()
}
