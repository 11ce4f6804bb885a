//! The kubelet's log endpoint. A container's log is made up from its status.

use hyper::{Response, Uri};
use reqwest::Body;
use serde_json::Value;

use super::container::says;
use super::{Link, items, text};
use crate::Result;

pub(super) async fn serve(link: Link, uri: Uri) -> Result<Response<Body>> {
    let respond = |status: u16, body: String| Ok(Response::builder().status(status).body(body.into())?);
    let parameter = |name: &str| uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let ["", "containerLogs", namespace, name, container] = uri.path().split('/').collect::<Vec<_>>()[..] else {
        return respond(404, "the sandbox's kubelet serves logs only".into());
    };
    let pod = link.get(namespace, "pods", name).await?.unwrap_or_default();
    let mut statuses =
        ["containerStatuses", "initContainerStatuses"].into_iter().flat_map(|list| items(&pod["status"][list]));
    let status = statuses.find(|status| status["name"] == container).unwrap_or(&Value::Null);
    let (state, last) = (&status["state"], &status["lastState"]);
    let run = match (parameter("previous") == Some("true"), last["terminated"].is_object()) {
        (true, false) => {
            return respond(400, format!("previous terminated container \"{container}\" in pod \"{name}\" not found"));
        }
        // A container that waits to be restarted shows its last run either way.
        (_, true) => last,
        _ if state["running"].is_object() || state["terminated"].is_object() => state,
        _ => {
            let reason = state["waiting"]["reason"].as_str().unwrap_or("ContainerCreating");
            return respond(400, format!("container \"{container}\" in pod \"{name}\" is waiting to start: {reason}"));
        }
    };
    let image = text(&status["image"]);
    let lines = [format!("starting {image}\n"), format!("{}\n", last_line(image, &run["terminated"]))];
    let count = parameter("tailLines").and_then(|count| count.parse().ok()).unwrap_or(lines.len());
    respond(200, lines[lines.len().saturating_sub(count)..].concat())
}

fn last_line(image: &str, end: &Value) -> &'static str {
    match end["exitCode"].as_i64() {
        Some(0) => "done",
        Some(1) => "fatal: simulated crash",
        _ if end["reason"] == "OOMKilled" => "allocating memory",
        _ if says(image, "never-ready") || says(image, "unhealthy") => "health check: not ready",
        _ => "serving",
    }
}
