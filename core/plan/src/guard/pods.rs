//! Recognises a stuck StatefulSet Pod, the only object that a run deletes though it is not in the release.

use pkg_document::Node;

use crate::condition;
use crate::policy::is_marked_to_keep;

/// Whether a StatefulSet would replace this Pod of an earlier template if only it were ready, which it will never be.
/// Kubernetes leaves deleting it to the user. Its claims stay.
pub fn is_stuck(set: &Node, pod: &Node) -> bool {
    let (strategy, status) = (&set["spec"]["updateStrategy"], &set["status"]);
    let ordinal = pod["metadata"]["name"].text().rsplit('-').next().and_then(|number| number.parse::<i64>().ok());
    let first = set["spec"]["ordinals"]["start"].as_i64().unwrap_or(0);
    let position = ordinal.map(|ordinal| ordinal.saturating_sub(first));
    let revision = &pod["metadata"]["labels"]["controller-revision-hash"];
    let is_due = set["apiVersion"].text() == "apps/v1"
        && set["kind"].text() == "StatefulSet"
        && strategy["type"].text() == "RollingUpdate"
        && status["observedGeneration"] == set["metadata"]["generation"]
        && *revision != status["updateRevision"]
        && position >= Some(strategy["rollingUpdate"]["partition"].as_i64().unwrap_or(0));
    let containers = ["initContainerStatuses", "containerStatuses"].iter().flat_map(|key| pod["status"][*key].items());
    let mut reasons = containers.map(|it| it["state"]["waiting"]["reason"].text());
    // A Pod of the template that last rolled out in full may only be slow, as a database is while it recovers.
    let is_broken = *revision != status["currentRevision"]
        || reasons.any(|reason| !matches!(reason, "" | "ContainerCreating" | "PodInitializing"))
        || condition(pod, "PodScheduled").is_some_and(|it| it["status"].text() == "False");
    is_due
        && is_broken
        && condition(pod, "Ready").is_none_or(|it| it["status"].text() != "True")
        && !is_marked_to_keep(pod)
}
