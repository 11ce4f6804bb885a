//! Readiness of a custom resource by the conventions that most operators follow.
//!
//! Only words that are known to mean a problem make an object unready, so unknown words never cause an endless wait.
//! A problem means waiting, not failure: operators retry, and many do not say which generation an error is about.

use pkg_document::Node;

use super::{Readiness, awaiting, condition, describe, is_behind, settled, state, true_condition, waiting};

/// Conditions that sum an object up. The first that it has is the one that counts.
const SUMMARIES: &[&str] = &["Ready", "Available", "Succeeded"];
/// Conditions that must be true even beside a summary, which may describe what ran before the change.
const ESSENTIAL: &[&str] = &["Synced", "Healthy", "Programmed", "Accepted", "ResolvedRefs"];
/// Conditions that must not be true, even beside a summary.
const TROUBLE: &[&str] = &["Reconciling", "Degraded", "NotReady", "Failed", "Error", "Conflicted"];
/// Without a summary, the endings of conditions that must be true.
const GOOD_ENDINGS: &[&str] = &[
    "Ready",
    "Available",
    "Healthy",
    "Synced",
    "Synchronized",
    "Reconciled",
    "Established",
    "Admitted",
    "Installed",
    "Applied",
    "Valid",
    "Deployed",
    "UpToDate",
];
/// Without a summary, the endings of conditions that must not be true.
const BAD_ENDINGS: &[&str] = &[
    "Failed",
    "Failure",
    "Error",
    "Errors",
    "ErrorOccurred",
    "Degraded",
    "Invalid",
    "Unhealthy",
    "Unavailable",
    "NotReady",
    "PartiallyReady",
    "Pending",
];
const PAUSES: &[&str] = &["Paused", "Suspended", "ReconciliationPaused", "Stopped"];

/// The fields of a status that name its state in a word.
const PHASE_FIELDS: &[&str] = &["phase", "state", "status", "health", "overallStatus", "currentStatus", "updateStatus"];
const PAUSED_PHASES: &[&str] = &["paused", "suspended", "hibernated", "stopped"];
const FINISHED_PHASES: &[&str] = &["succeeded", "completed"];
const UNREADY_PHASES: &[&str] = &[
    "pending",
    "waiting",
    "new",
    "queued",
    "creating",
    "initializing",
    "starting",
    "provisioning",
    "installing",
    "deploying",
    "configuring",
    "progressing",
    "processing",
    "updating",
    "restarting",
    "scalingup",
    "scalingdown",
    "expanding",
    "stopping",
    "deleting",
    "terminating",
    "notready",
    "notreconciled",
    "unready",
    "unavailable",
    "unhealthy",
    "degraded",
    "invalid",
    "rejected",
    "failing",
    "red",
];
const UNREADY_PHASE_ENDINGS: &[&str] =
    &["failed", "failure", "error", "errored", "inprogress", "reconciling", "upgrading"];

/// The lists in a status whose entries have conditions: one for each Gateway, listener or router.
const NESTED: &[&str] = &["parents", "ancestors", "listeners", "ingress"];

/// A controller does not look at a paused object, so its status says nothing about the present generation.
pub(super) fn judge_spec(object: &Node) -> Option<Readiness> {
    [("paused", "it is paused"), ("suspend", "it is suspended"), ("suspended", "it is suspended")]
        .into_iter()
        .find(|(field, _)| object["spec"][*field].as_bool() == Some(true))
        .map(|(_, text)| settled(text))
}

pub(super) fn stalled(object: &Node) -> Option<Readiness> {
    true_condition(object, "Stalled")
        .or(true_condition(object, "ReconcileFailed"))
        .map(|found| Readiness::Failed(describe(found)))
}

pub(super) fn judge_status(object: &Node, has_status: bool) -> Readiness {
    let status = &object["status"];
    let has_phase = |words: &[&str]| phases(status).any(|(_, word)| words.contains(&word.as_str()));
    if has_status && status.fields().next().is_none() {
        return Readiness::Silent;
    }
    // Crossplane's composite resources may be in any group.
    let is_sync_paused = condition(object, "Synced").is_some_and(|it| it["reason"].text() == "ReconcilePaused");
    if is_sync_paused || has_phase(PAUSED_PHASES) || PAUSES.iter().any(|name| true_condition(object, name).is_some()) {
        return settled("it is paused");
    }
    let has_no_pods = object["spec"]["replicas"].as_i64() == Some(0) && status["replicas"].as_i64().unwrap_or(0) == 0;
    if let Some(trouble) = own_conditions(object, has_no_pods || has_phase(FINISHED_PHASES)) {
        return trouble;
    }
    // A `Ready` that names the present generation is better evidence than a phase, which may be about something else.
    let is_confirmed = true_condition(object, "Ready").is_some_and(|ready| !ready["observedGeneration"].is_null());
    let trouble =
        nested_conditions(object).or_else(|| phase(status).filter(|_| !is_confirmed)).or_else(|| counts(object));
    trouble.filter(|_| !has_no_pods).unwrap_or(Readiness::Ready)
}

/// The status's own description, for a message.
pub(super) fn explain(object: &Node) -> Option<String> {
    let status = &object["status"];
    let of_conditions = || own_conditions(object, false).map(|trouble| trouble.describe().to_owned());
    let of_phase = || phases(status).next().map(|(field, _)| describe_phase(status, field));
    of_conditions().or_else(|| message(status).map(str::to_owned)).or_else(of_phase)
}

/// `is_idle` says that it is meant to run nothing, and so will not call itself ready or available.
fn own_conditions(object: &Node, is_idle: bool) -> Option<Readiness> {
    let summary = SUMMARIES.iter().find(|name| condition(object, name).is_some());
    if let Some(unmet) = summary.map(|name| awaiting(object, name)).filter(|it| !is_idle && !it.is_done()) {
        return Some(unmet);
    }
    let conditions = object["status"]["conditions"].items();
    let is_outdated = |it: &Node| is_behind(object, it);
    let mut current = conditions.iter().filter(|it| !is_outdated(it));
    if let Some(found) = current.find(|it| is_unhealthy(it, summary.is_some() || is_idle)) {
        return Some(waiting(describe(found)));
    }
    let is_unseen = object["status"]["observedGeneration"].is_null() && conditions.iter().all(is_outdated);
    (is_unseen && !conditions.is_empty()).then(unseen)
}

fn is_unhealthy(condition: &Node, has_summary: bool) -> bool {
    let name = condition["type"].text();
    let ends_in = |endings: &[&str]| !has_summary && endings.iter().any(|ending| name.ends_with(ending));
    // `UpgradeAvailable` is informational, and says nothing about health.
    let is_news = name.contains("Upgrade") || name.contains("Update");
    match state(condition) {
        "True" => TROUBLE.contains(&name) || ends_in(BAD_ENDINGS) || !has_summary && name.starts_with("Failed"),
        "False" if name == "Progressing" => condition["reason"].text() == "ProgressDeadlineExceeded",
        "False" | "Unknown" => ESSENTIAL.contains(&name) || ends_in(GOOD_ENDINGS) && !ends_in(BAD_ENDINGS) && !is_news,
        _ => false,
    }
}

/// An outdated entry beside a current one is ignored, because a controller that is gone leaves its entry behind.
fn nested_conditions(object: &Node) -> Option<Readiness> {
    let entries = NESTED.iter().flat_map(|list| object["status"][*list].items());
    let (outdated, current): (Vec<&Node>, Vec<&Node>) =
        entries.flat_map(|entry| entry["conditions"].items()).partition(|it| is_behind(object, it));
    if current.is_empty() && !outdated.is_empty() {
        return Some(unseen());
    }
    let is_refused = |it: &Node| it["type"].text() == "Admitted" && state(it) != "True";
    current.into_iter().find(|it| is_unhealthy(it, true) || is_refused(it)).map(|found| waiting(describe(found)))
}

fn unseen() -> Readiness {
    waiting("its controller has not seen the change")
}

/// Each field that names a state, with its word in lower case and without separators.
fn phases(status: &Node) -> impl Iterator<Item = (&'static str, String)> {
    let word = |field: &str| status[field].text().replace([' ', '_', '-'], "").to_lowercase();
    PHASE_FIELDS.iter().map(move |field| (*field, word(field))).filter(|(_, word)| !word.is_empty())
}

fn phase(status: &Node) -> Option<Readiness> {
    let is_unready = |word: &str| {
        UNREADY_PHASES.contains(&word) || UNREADY_PHASE_ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    phases(status).find(|(_, word)| is_unready(word)).map(|(field, _)| waiting(describe_phase(status, field)))
}

fn describe_phase(status: &Node, field: &str) -> String {
    let phase = format!("its {field} is {}", status[field].text());
    message(status).map_or(phase.clone(), |message| format!("{phase}: {message}"))
}

fn message(status: &Node) -> Option<&str> {
    ["message", "reason", "error"].into_iter().map(|field| status[field].text()).find(|text| !text.is_empty())
}

/// Flags and counts of Pods, which decide only where no condition sums the object up.
fn counts(object: &Node) -> Option<Readiness> {
    let status = &object["status"];
    if SUMMARIES.iter().any(|name| condition(object, name).is_some()) {
        return None;
    }
    if let Some(flag) =
        ["ready", "readyToUse", "healthy"].into_iter().find(|flag| status[*flag].as_bool() == Some(false))
    {
        return Some(waiting(format!("its status has `{flag}: false`")));
    }
    let (ready, wanted) = status["readyReplicas"].as_i64().zip(object["spec"]["replicas"].as_i64())?;
    (ready < wanted).then(|| waiting(format!("{ready} of {wanted} Pods ready")))
}
