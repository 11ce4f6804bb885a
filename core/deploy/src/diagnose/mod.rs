//! Finds out why objects are not ready: follows each workload to its Pods, their events and their logs.

mod causes;
mod related;
mod source_map;

use std::collections::HashMap;
use std::time::Duration;

use pkg_document::Node;
use pkg_plan::condition;
use pkg_report::FailureKind;
use pkg_resource::ObjectId;
use serde::Serialize;

use causes::Cause;
pub(crate) use causes::deletion_blockers;
use related::RelatedObjects;
pub use source_map::SourceMap;

use crate::cluster::{Address, Call};
use crate::{Cluster, Finding};

const LOG_LINES: &str = "10";
const LOG_TIMEOUT: Duration = Duration::from_secs(3);
/// How many logs one diagnosis reads.
const LOGS: usize = 8;
const EVENTS: usize = 3;

/// One Pod of a workload.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PodStatus {
    /// The Pod's name.
    pub name: String,
    /// Kubernetes' own word, such as `Running`.
    pub phase: String,
    /// Whether the Pod is ready.
    pub ready: bool,
    /// How often its containers have restarted.
    pub restarts: i64,
}

#[derive(Default)]
pub(crate) struct Diagnosis {
    pub(crate) findings: Vec<Finding>,
    pub(crate) pods: Vec<PodStatus>,
    /// Why the object will make no more progress, and counts as done though it is not ready.
    pub(crate) settled: Option<String>,
    /// The Pods that keep a StatefulSet from going on.
    pub(crate) stuck: Vec<Node>,
}

/// One diagnosis for each object, in order.
pub(crate) async fn diagnose(cluster: &Cluster, objects: &[Node], places: &SourceMap) -> Vec<Diagnosis> {
    let mut by_namespace: HashMap<&str, Vec<&Node>> = HashMap::new();
    objects
        .iter()
        .for_each(|object| by_namespace.entry(object["metadata"]["namespace"].text()).or_default().push(object));
    let mut related = HashMap::new();
    for (namespace, objects) in by_namespace {
        related.insert(namespace, RelatedObjects::read(cluster, namespace, &objects).await);
    }
    let mut diagnoser = Diagnoser { cluster, places, logs_left: LOGS };
    let mut diagnoses = Vec::new();
    for object in objects {
        diagnoses.push(diagnoser.examine(object, &related[object["metadata"]["namespace"].text()]).await);
    }
    diagnoses
}

struct Diagnoser<'a> {
    cluster: &'a Cluster,
    places: &'a SourceMap,
    logs_left: usize,
}

fn pod_state(pod: &Node) -> PodStatus {
    let phase = pod["status"]["phase"].text();
    PodStatus {
        name: pod["metadata"]["name"].text().to_owned(),
        phase: phase.to_owned(),
        ready: phase == "Succeeded" || condition(pod, "Ready").is_some_and(|ready| ready["status"].text() == "True"),
        restarts: pod["status"]["containerStatuses"].items().iter().filter_map(|it| it["restartCount"].as_i64()).sum(),
    }
}

impl Diagnoser<'_> {
    async fn examine(&mut self, object: &Node, around: &RelatedObjects) -> Diagnosis {
        let (id, pods) = (ObjectId::of(object), around.pods(object));
        let mut diagnosis =
            Diagnosis { pods: pods.iter().map(|(pod, _)| pod_state(pod)).collect(), ..Diagnosis::default() };

        diagnosis.stuck =
            pods.iter().filter(|(pod, _)| pkg_plan::is_stuck(object, pod)).map(|(pod, _)| (*pod).clone()).collect();

        // Pods of an earlier template are blamed only if no present one is unready, and never end the wait.
        let mut unready: Vec<_> = pods.into_iter().filter(|(pod, _)| !pod_state(pod).ready).collect();
        if unready.iter().any(|(_, current)| *current) {
            unready.retain(|(_, current)| *current);
        }
        for (pod, current) in unready {
            let events = around.events(pod);
            for mut cause in causes::of_pod(pod, &events) {
                let same = |it: &&mut Finding| it.container == cause.container && it.reason == cause.reason;
                if let Some(known) = diagnosis.findings.iter_mut().find(same) {
                    known.others += 1;
                    continue;
                }
                cause.kind = if current { cause.kind } else { FailureKind::Transient };
                diagnosis.findings.push(self.finding(&id, pod, cause, &events).await);
            }
        }

        let creator = around.creator(object);
        let events = around.events(creator);
        match events.last().filter(|_| diagnosis.findings.is_empty()) {
            Some(event) if event["reason"].text() == "WaitForFirstConsumer" => {
                diagnosis.settled = Some("it gets its volume when a Pod uses it".into());
            }
            // Once Pods exist, earlier failures to create them no longer matter.
            Some(event) if diagnosis.pods.iter().all(|pod| pod.ready) => {
                let containers = object["spec"]["template"]["spec"]["containers"].items();
                let mut cause = Cause::of_event(event, &["storageClassName"]);
                if cause.message.contains("quota") {
                    cause.fields = containers.iter().map(|it| format!("{}/resources", it["name"].text())).collect();
                }
                diagnosis.findings.push(self.finding(&id, creator, cause, &[]).await);
            }
            _ => {}
        }
        diagnosis
    }

    async fn finding(&mut self, owner: &ObjectId, subject: &Node, cause: Cause, events: &[&Node]) -> Finding {
        let redactor = self.cluster.redactor();
        let blamed = self.places.likeliest(owner, &cause.fields);
        let mut texts: Vec<String> = events.iter().map(|event| event["message"].text().trim().to_owned()).collect();
        texts.retain(|text| !text.contains(&cause.message) && !text.starts_with("Error: "));
        texts.dedup();
        let log = match (&cause.container, cause.log) {
            (Some(container), Some(previous)) => self.log(subject, container, previous).await,
            _ => String::new(),
        };
        Finding {
            subject: ObjectId::of(subject).to_string(),
            others: 0,
            message: redactor.text(&cause.message),
            field: blamed.and_then(|(field, _)| field.rsplit('/').next()).map(str::to_owned),
            place: blamed.map(|(_, place)| place).or(self.places.of_object(owner)).map(str::to_owned),
            events: texts[texts.len().saturating_sub(EVENTS)..].iter().map(|text| redactor.text(text)).collect(),
            // Control characters are removed, so that a log cannot send escape sequences to the terminal.
            log: redactor.text(&log).lines().map(|line| line.replace(|char: char| char.is_control(), " ")).collect(),
            container: cause.container,
            reason: cause.reason,
            kind: cause.kind,
        }
    }

    async fn log(&mut self, pod: &Node, container: &str, previous: bool) -> String {
        let Some(left) = self.logs_left.checked_sub(1) else { return String::new() };
        self.logs_left = left;
        let pods = Address::new("v1", "Pod", "pods", pod["metadata"]["namespace"].text());
        let call = Call::get(format!("{}/log", pods.path_of(pod["metadata"]["name"].text())))
            .query("container", container)
            .query("previous", &previous.to_string())
            .query("tailLines", LOG_LINES)
            .query("limitBytes", "8192")
            .accept("*/*")
            .once();
        let bytes = tokio::time::timeout(LOG_TIMEOUT, self.cluster.bytes(&call)).await.ok().and_then(Result::ok);
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }
}
