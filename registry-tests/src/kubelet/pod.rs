//! One Pod's life: its containers in order, its status and events, and its end.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Instant;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::container::{Container, waiting};
use super::{Link, NODES, items, next_look, now, path, reference, text};
use crate::Result;

struct Life {
    link: Link,
    born: Instant,
    started_at: String,
    address: String,
    reported: Value,
    warned: HashSet<String>,
    /// A container's environment is read once, when it starts.
    configured: HashSet<String>,
}

pub(super) async fn run(link: Link, mut latest: watch::Receiver<Value>) {
    static COUNT: AtomicU16 = AtomicU16::new(1);
    if latest.wait_for(|pod| NODES.contains(&text(&pod["spec"]["nodeName"]))).await.is_err() {
        return;
    }
    let [high, low] = COUNT.fetch_add(1, Ordering::Relaxed).to_be_bytes();
    let (reported, warned, configured) = Default::default();
    let address = format!("10.244.{high}.{low}");
    let mut life = Life { link, born: Instant::now(), started_at: now(), address, reported, warned, configured };
    loop {
        let pod = latest.borrow_and_update().clone();
        let settled = life.look(&pod).await.unwrap_or(false);
        if !next_look(&mut latest, settled).await {
            return;
        }
    }
}

impl Life {
    /// Returns whether nothing more will happen until the Pod is changed.
    async fn look(&mut self, pod: &Value) -> Result<bool> {
        let is_over = [&pod["status"], &self.reported]
            .iter()
            .any(|status| matches!(text(&status["phase"]), "Succeeded" | "Failed"));
        if !pod["metadata"]["deletionTimestamp"].is_null() {
            return self.terminate(pod, is_over).await.map(|()| true);
        }
        if is_over {
            return Ok(true);
        }
        let (mut init, mut main, mut initialized) = (Vec::new(), Vec::new(), true);
        let policy = text(&pod["spec"]["restartPolicy"]);
        for spec in items(&pod["spec"]["initContainers"]) {
            // A sidecar has a policy of its own. Any other init container runs until it has succeeded once.
            let policy = spec["restartPolicy"].as_str().unwrap_or(if policy == "Never" { policy } else { "OnFailure" });
            let mut status = self.container(pod, spec, "initContainers", policy, initialized).await?;
            initialized = status["ready"] == true || exit_code(&status) == Some(0);
            status["ready"] = initialized.into();
            init.push(status);
        }
        for spec in items(&pod["spec"]["containers"]) {
            main.push(self.container(pod, spec, "containers", policy, initialized).await?);
        }
        let is_ready = main.iter().all(|status| status["ready"] == true);
        self.report(pod, summary(init, main, initialized)).await?;
        Ok(is_ready)
    }

    async fn terminate(&self, pod: &Value, is_over: bool) -> Result<()> {
        let metadata = &pod["metadata"];
        // The Job controller keeps its finalizer until the Pod has a last phase.
        if !is_over && !items(&metadata["finalizers"]).is_empty() {
            self.link.set_status("pods", pod, json!({"phase": "Failed"})).await?;
        }
        if metadata["deletionGracePeriodSeconds"] != 0 {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
            self.link.call(Method::DELETE, &path("pods", pod), options).await?;
        }
        Ok(())
    }

    async fn container(
        &mut self,
        pod: &Value,
        spec: &Value,
        list: &str,
        restart_policy: &str,
        may_start: bool,
    ) -> Result<Value> {
        if !may_start {
            return Ok(waiting(spec, "PodInitializing", None));
        }
        let (name, namespace) = (text(&spec["name"]), text(&pod["metadata"]["namespace"]));
        let config_error =
            if self.configured.contains(name) { None } else { config_error(&self.link, namespace, spec).await? };
        if config_error.is_none() {
            self.configured.insert(name.into());
        }
        let outcome = Container {
            pod,
            spec,
            restart_policy,
            age: self.born.elapsed(),
            started_at: &self.started_at,
            config_error,
        }
        .outcome();
        for (reason, message) in outcome.warnings {
            self.warn(pod, &format!("spec.{list}{{{name}}}"), reason, &message).await?;
        }
        Ok(outcome.status)
    }

    async fn warn(&mut self, pod: &Value, field: &str, reason: &str, message: &str) -> Result<()> {
        let key = format!("{field} {reason} {message}");
        if self.warned.contains(&key) {
            return Ok(());
        }
        let mut subject = reference(pod);
        subject["fieldPath"] = field.into();
        let event = json!({
            "metadata": {"generateName": format!("{}.e", text(&subject["name"]))},
            "involvedObject": subject,
            "type": "Warning", "reason": reason, "message": message,
            "count": 1, "firstTimestamp": now(), "lastTimestamp": now(),
            "source": {"component": "kubelet", "host": pod["spec"]["nodeName"]},
        });
        self.link
            .call(Method::POST, &format!("/api/v1/namespaces/{}/events", text(&subject["namespace"])), event)
            .await?;
        self.warned.insert(key);
        Ok(())
    }

    async fn report(&mut self, pod: &Value, summary: Value) -> Result<()> {
        if summary == self.reported {
            return Ok(());
        }
        let mut status = summary.clone();
        for condition in status["conditions"].as_array_mut().into_iter().flatten() {
            condition["lastTransitionTime"] = now().into();
        }
        status["startTime"] = self.started_at.as_str().into();
        status["podIP"] = self.address.as_str().into();
        self.link.set_status("pods", pod, status).await?;
        self.reported = summary;
        Ok(())
    }
}

/// The Pod's status, without times.
fn summary(init: Vec<Value>, main: Vec<Value>, initialized: bool) -> Value {
    let failed = |status: &Value| exit_code(status).is_some_and(|code| code != 0);
    let all_ended = main.iter().all(|status| exit_code(status).is_some());
    let unready: Vec<&str> =
        main.iter().filter(|status| status["ready"] != true).map(|status| text(&status["name"])).collect();
    let never_ran = main.iter().any(|status| status["state"]["waiting"].is_object() && status["restartCount"] == 0);
    let (phase, reason) = if init.iter().any(failed) || all_ended && main.iter().any(failed) {
        ("Failed", Some("PodFailed"))
    } else if all_ended {
        ("Succeeded", Some("PodCompleted"))
    } else {
        (if never_ran { "Pending" } else { "Running" }, (!unready.is_empty()).then_some("ContainersNotReady"))
    };
    let message = (reason == Some("ContainersNotReady"))
        .then(|| format!("containers with unready status: [{}]", unready.join(" ")));
    let truth = |holds| if holds { "True" } else { "False" };
    let ready = |kind| json!({"type": kind, "status": truth(reason.is_none()), "reason": reason, "message": message});
    let conditions =
        [json!({"type": "Initialized", "status": truth(initialized)}), ready("ContainersReady"), ready("Ready")];
    json!({"phase": phase, "conditions": conditions, "initContainerStatuses": init, "containerStatuses": main})
}

fn exit_code(status: &Value) -> Option<i64> {
    status["state"]["terminated"]["exitCode"].as_i64()
}

/// The kubelet's complaint about the first object or key that the container's environment needs and lacks.
async fn config_error(link: &Link, namespace: &str, spec: &Value) -> Result<Option<String>> {
    let sources =
        items(&spec["envFrom"]).iter().chain(items(&spec["env"]).iter().map(|variable| &variable["valueFrom"]));
    for source in sources {
        for (field, kind) in [("configMap", "ConfigMap"), ("secret", "Secret")] {
            let wanted = source.get(format!("{field}Ref")).or_else(|| source.get(format!("{field}KeyRef")));
            let Some(wanted) = wanted.filter(|wanted| wanted["optional"] != true) else { continue };
            let (name, word) = (text(&wanted["name"]), kind.to_lowercase());
            match (link.get(namespace, &format!("{word}s"), name).await?, wanted["key"].as_str()) {
                (None, _) => return Ok(Some(format!("{word} \"{name}\" not found"))),
                (Some(object), Some(key)) if object["data"][key].is_null() => {
                    return Ok(Some(format!("couldn't find key {key} in {kind} {namespace}/{name}")));
                }
                _ => {}
            }
        }
    }
    Ok(None)
}
