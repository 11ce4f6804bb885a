//! What becomes of one container, by the words in its image's name. Reasons and messages are the kubelet's.

use std::time::Duration;

use serde_json::{Value, json};

use super::text;

const SLOW_START: Duration = Duration::from_secs(5);

pub(super) struct Container<'a> {
    pub(super) pod: &'a Value,
    pub(super) spec: &'a Value,
    /// `Always`, `OnFailure` or `Never`.
    pub(super) restart_policy: &'a str,
    pub(super) age: Duration,
    pub(super) started_at: &'a str,
    pub(super) config_error: Option<String>,
}

pub(super) struct Outcome {
    pub(super) status: Value,
    /// The reason and message of each Warning event.
    pub(super) warnings: Vec<(&'static str, String)>,
}

/// Whether a word of the image's name begins with `word`: `oom` is in `app:oom`, but not in `zoom`.
pub(super) fn says(image: &str, word: &str) -> bool {
    format!("-{}", image.replace(|c: char| !c.is_ascii_alphanumeric(), "-")).contains(&format!("-{word}"))
}

pub(super) fn waiting(spec: &Value, reason: &str, message: Option<&str>) -> Value {
    status(spec, json!({"waiting": {"reason": reason, "message": message}}))
}

fn status(spec: &Value, state: Value) -> Value {
    json!({"name": spec["name"], "image": spec["image"], "imageID": "", "ready": false, "started": false, "restartCount": 0, "state": state})
}

impl Container<'_> {
    pub(super) fn outcome(&self) -> Outcome {
        self.cannot_start().or_else(|| self.dies()).unwrap_or_else(|| self.runs())
    }

    fn image(&self) -> &str {
        text(&self.spec["image"])
    }

    fn cannot_start(&self) -> Option<Outcome> {
        let image = self.image();
        let name = image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()).unwrap_or_default();
        let is_malformed = name.is_empty()
            || name.contains(char::is_uppercase)
            || image.contains([' ', '<', '$'])
            || image.ends_with(':');
        let (reason, message, event) = if is_malformed || says(image, "invalid-name") {
            let cause = format!("couldn't parse image name \"{image}\": invalid reference format");
            let message = format!("Failed to apply default image tag \"{image}\": {cause}");
            ("InvalidImageName", message.clone(), ("InspectFailed", message))
        } else if says(image, "never-pull") {
            let message = format!("Container image \"{image}\" is not present with pull policy of Never");
            ("ErrImageNeverPull", message.clone(), ("ErrImageNeverPull", message))
        } else if says(image, "pull-error") {
            let cause = format!(
                "failed to pull and unpack image \"{image}\": failed to resolve reference \"{image}\": not found"
            );
            let message = format!("Back-off pulling image \"{image}\": ErrImagePull: {cause}");
            ("ImagePullBackOff", message, ("Failed", format!("Failed to pull image \"{image}\": {cause}")))
        } else {
            let message = self.config_error.as_ref()?;
            let status = waiting(self.spec, "CreateContainerConfigError", Some(message));
            return Some(Outcome { status, warnings: vec![("Failed", format!("Error: {message}"))] });
        };
        Some(Outcome {
            status: waiting(self.spec, reason, Some(&message)),
            warnings: vec![event, ("Failed", format!("Error: {reason}"))],
        })
    }

    fn dies(&self) -> Option<Outcome> {
        let deaths = [("oom", 137, "OOMKilled"), ("unhealthy", 137, "Error"), ("crash", 1, "Error")];
        let (word, code, reason) = deaths.into_iter().find(|(word, ..)| says(self.image(), word))?;
        let mut warnings = Vec::from_iter((word == "unhealthy").then(|| probe_failure("Liveness")));
        if self.restart_policy == "Never" {
            return Some(Outcome { status: status(self.spec, self.exited(code, reason)), warnings });
        }
        // The back-off starts at 10 s and doubles.
        let restarts = (self.age.as_secs() / 10 + 1).ilog2() + 1;
        let (name, metadata) = (text(&self.spec["name"]), &self.pod["metadata"]);
        let pod = format!("{}_{}({})", text(&metadata["name"]), text(&metadata["namespace"]), text(&metadata["uid"]));
        let message = format!("back-off {}s restarting failed container={name} pod={pod}", (5u64 << restarts).min(300));
        let mut status = waiting(self.spec, "CrashLoopBackOff", Some(&message));
        status["restartCount"] = restarts.into();
        status["lastState"] = self.exited(code, reason);
        warnings.push(("BackOff", format!("Back-off restarting failed container {name} in pod {pod}")));
        Some(Outcome { status, warnings })
    }

    fn runs(&self) -> Outcome {
        let (is_stuck, is_service) = (says(self.image(), "never-ready"), self.restart_policy == "Always");
        let is_ready = !is_stuck && (self.age >= SLOW_START || !says(self.image(), "slow"));
        if is_ready && !is_service {
            return Outcome { status: status(self.spec, self.exited(0, "Completed")), warnings: Vec::new() };
        }
        let mut status = status(self.spec, json!({"running": {"startedAt": self.started_at}}));
        status["started"] = true.into();
        status["ready"] = is_ready.into();
        Outcome { status, warnings: Vec::from_iter((is_stuck && is_service).then(|| probe_failure("Readiness"))) }
    }

    fn exited(&self, code: u8, reason: &str) -> Value {
        json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": self.started_at, "finishedAt": self.started_at}})
    }
}

fn probe_failure(probe: &str) -> (&'static str, String) {
    ("Unhealthy", format!("{probe} probe failed: HTTP probe failed with statuscode: 503"))
}
