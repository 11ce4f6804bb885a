//! Reads the cause of a delay from a Pod's status and events. It sends no request.

use pkg_document::Node;
use pkg_plan::condition;

use pkg_report::FailureKind;

pub(super) struct Cause {
    pub(super) container: Option<String>,
    pub(super) reason: String,
    pub(super) message: String,
    /// The fields that may be at fault, the likeliest first, as [`super::SourceMap`] names them.
    pub(super) fields: Vec<String>,
    pub(super) kind: FailureKind,
    /// Whether the container's log tells more: `Some(true)` for that of its previous run.
    pub(super) log: Option<bool>,
}

impl Cause {
    pub(super) fn new(reason: &str, message: &str, fields: &[&str]) -> Self {
        let fields = fields.iter().map(|&field| field.to_owned()).collect();
        Self {
            container: None,
            reason: reason.into(),
            message: message.into(),
            fields,
            kind: FailureKind::Transient,
            log: None,
        }
    }

    pub(super) fn of_event(event: &Node, fields: &[&str]) -> Self {
        Self::new(event["reason"].text(), event["message"].text(), fields)
    }
}

/// `events` are the Pod's warnings, the latest last.
pub(super) fn of_pod(pod: &Node, events: &[&Node]) -> Vec<Cause> {
    if let Some(scheduled) = condition(pod, "PodScheduled").filter(|it| it["status"].text() == "False") {
        return vec![unschedulable(pod, scheduled)];
    }
    let status = &pod["status"];
    let statuses = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    let causes: Vec<Cause> = statuses.filter_map(|status| of_container(status, events)).collect();
    match (causes.is_empty(), status["reason"].as_str(), events.last()) {
        (true, Some(reason), _) => vec![Cause::new(reason, status["message"].text(), &[])],
        (true, None, Some(event)) if event["reason"].text() != "FailedScheduling" => {
            let about_volumes = matches!(event["reason"].text(), "FailedMount" | "FailedAttachVolume");
            vec![Cause::of_event(event, if about_volumes { &["volumes"] } else { &[] })]
        }
        _ => causes,
    }
}

fn unschedulable(pod: &Node, scheduled: &Node) -> Cause {
    let message = scheduled["message"].text();
    let lower = message.to_lowercase();
    let mut cause = Cause::new(scheduled["reason"].text(), message, &[]);
    if lower.contains("insufficient") {
        cause.fields =
            pod["spec"]["containers"].items().iter().map(|it| format!("{}/resources", it["name"].text())).collect();
    }
    let blamed =
        [("volume", "volumes"), ("selector", "nodeSelector"), ("affinity", "affinity"), ("taint", "tolerations")];
    cause.fields.extend(blamed.iter().filter(|(word, _)| lower.contains(word)).map(|(_, field)| (*field).to_owned()));
    cause
}

fn of_container(status: &Node, events: &[&Node]) -> Option<Cause> {
    let name = status["name"].text();
    let (waiting, ended) = (&status["state"]["waiting"], &status["state"]["terminated"]);
    let (reason, message) = (waiting["reason"].text(), waiting["message"].text());
    let is_about = |event: &&&Node| {
        event["involvedObject"]["fieldPath"].as_str().is_none_or(|path| path.ends_with(&format!("{{{name}}}")))
    };
    let probe = events
        .iter()
        .filter(is_about)
        .rfind(|event| event["reason"].text() == "Unhealthy")
        .map(|event| event["message"].text());

    let mut cause = match reason {
        "InvalidImageName" => Cause { kind: FailureKind::Permanent, ..Cause::new(reason, message, &["image"]) },
        "ErrImageNeverPull" => {
            Cause { kind: FailureKind::Permanent, ..Cause::new(reason, message, &["imagePullPolicy", "image"]) }
        }
        "ImagePullBackOff" | "ErrImagePull" => image_pull(status["image"].text(), message, events),
        "CrashLoopBackOff" => Cause { log: Some(true), ..exit(&status["lastState"]["terminated"], status, probe) },
        "CreateContainerConfigError" => Cause::new(reason, message, &["envFrom", "env"]),
        "" if ended["exitCode"].as_i64().is_some_and(|code| code != 0) => {
            Cause { log: Some(false), ..exit(ended, status, probe) }
        }
        "" if status["ready"].as_bool() != Some(true) && ended.is_null() => {
            Cause { log: Some(false), ..Cause::new("Unhealthy", probe?, &[probe_field(probe?)]) }
        }
        "" | "ContainerCreating" | "PodInitializing" => return None,
        _ => Cause::new(reason, message, &["command", "args"]),
    };
    cause.fields.iter_mut().for_each(|field| *field = format!("{name}/{field}"));
    Some(Cause { container: Some(name.to_owned()), ..cause })
}

fn image_pull(image: &str, message: &str, events: &[&Node]) -> Cause {
    const REFUSALS: [&str; 5] = ["not found", "manifest unknown", "unauthorized", "denied", "no match for platform"];
    let mut said = events.iter().map(|event| event["message"].text()).chain([message]);
    let refused = said.any(|text| REFUSALS.iter().any(|words| text.to_lowercase().contains(words)));
    let kind = if refused { FailureKind::LikelyPermanent } else { FailureKind::Transient };
    Cause { kind, ..Cause::new("ImagePullBackOff", &format!("cannot pull the image {image}"), &["image"]) }
}

fn exit(ended: &Node, status: &Node, probe: Option<&str>) -> Cause {
    let restarts = status["restartCount"].as_i64().unwrap_or(0);
    let history = if restarts > 0 { format!(" (restarts so far: {restarts})") } else { String::new() };
    if ended["reason"].text() == "OOMKilled" {
        return Cause::new(
            "OOMKilled",
            &format!("it was killed for using more memory than its limit{history}"),
            &["resources"],
        );
    }
    let reason = if restarts > 0 { "CrashLoopBackOff" } else { ended["reason"].as_str().unwrap_or("Error") };
    let detail = ended["message"].as_str().map(|message| format!(": {}", message.trim())).unwrap_or_default();
    let message = format!("it exited with code {}{history}{detail}", ended["exitCode"].to_json());
    let killed_by = probe.map(probe_field).filter(|field| *field != "readinessProbe");
    Cause::new(reason, &message, &killed_by.into_iter().chain(["command", "args", "image"]).collect::<Vec<_>>())
}

fn probe_field(message: &str) -> &'static str {
    match message.split(' ').next() {
        Some("Liveness") => "livenessProbe",
        Some("Startup") => "startupProbe",
        _ => "readinessProbe",
    }
}

/// Why an object that is being deleted is still there.
pub(crate) fn deletion_blockers(object: &Node) -> String {
    let finalizers: Vec<&str> = object["metadata"]["finalizers"].items().iter().map(Node::text).collect();
    let remaining = ["NamespaceFinalizersRemaining", "NamespaceContentRemaining", "NamespaceDeletionDiscoveryFailure"];
    let blocked = remaining.iter().filter_map(|name| condition(object, name)).find(|it| it["status"].text() == "True");
    match (finalizers.is_empty(), blocked) {
        (_, Some(condition)) => condition["message"].text().to_owned(),
        (false, None) => format!("its deletion waits for the finalizer {}", finalizers.join(", ")),
        (true, None) => "it is shutting down".to_owned(),
    }
}
