//! Why an object is not ready, and whether a run stops or goes on waiting.

use std::io::{BufRead, BufReader};

use pkg_registry_tests::eventually;
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::{Running, UPGRADE, claim, deploy, job, object, patch_as, stage, status_of, with};

/// A Deployment in which each field that may be blamed has a line of its own.
fn web(image: &str) -> String {
    format!(
        "
        apiVersion: apps/v1
        kind: Deployment
        metadata: {{name: web}}
        spec:
          selector: {{matchLabels: {{app: web}}}}
          template:
            metadata: {{labels: {{app: web}}}}
            spec:
              containers:
              - name: app
                image: {image}
                imagePullPolicy: IfNotPresent
                command: [serve]
                resources: {{limits: {{memory: 16Mi}}}}
                readinessProbe: {{httpGet: {{port: 80}}}}
                livenessProbe: {{httpGet: {{port: 80}}}}
        "
    )
}

/// Waits until `pkg status` blames the field, and returns that finding.
#[track_caller]
fn blamed(desk: &Desk, name: &str, reason: &str, field: &str, line: u32) -> Value {
    let finding = eventually(&format!("{reason} to be blamed on {field}"), || {
        Some(status_of(desk, name)["findings"][0].clone()).filter(|it| it["reason"] == reason && it["field"] == field)
    });
    assert!(finding["place"].as_str().unwrap().ends_with(&format!("templates/all.yaml:{line}")), "{finding:#}");
    finding
}

/// Checks what `status`, and then a run that times out, say of a container.
#[track_caller]
fn explains(image: &str, reason: &str, field: &str, line: u32, details: &[&str]) {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&web(image)]);
    desk.run(&format!("{UPGRADE} --no-wait"));
    assert_eq!(blamed(&desk, "web", reason, field, line)["container"], "app");
    let tree = eventually("the events and the log", || {
        Some(desk.run("pkg status app")).filter(|said| details.iter().all(|detail| said.stdout.contains(detail)))
    });
    tree.has(&["not healthy", "└─ Deployment/web  not ready", "├─ Pod/web-"]);
    desk.fails(&format!("{UPGRADE} --timeout 1s"))
        .has(&["timed out after 1s waiting for Deployment/web", reason, &format!("{field} is set at")])
        .has(&[&format!("templates/all.yaml:{line}")])
        .has(details);
}

#[test]
fn an_image_that_cannot_be_pulled() {
    explains("web:pull-error", "ImagePullBackOff", "image", 11, &["event: Failed to pull image", "not found"]);
}

#[test]
fn a_crash() {
    explains("web:crash", "CrashLoopBackOff", "command", 13, &["exited with code 1", "log: fatal: simulated crash"]);
}

#[test]
fn too_little_memory() {
    explains("web:oom", "OOMKilled", "resources", 14, &["log: allocating memory"]);
}

#[test]
fn a_failing_readiness_probe() {
    let details = ["Readiness probe failed", "log: health check: not ready"];
    explains("web:never-ready", "Unhealthy", "readinessProbe", 15, &details);
}

#[test]
fn a_failing_liveness_probe() {
    let details = ["event: Liveness probe failed", "log: health check: not ready"];
    explains("web:unhealthy", "CrashLoopBackOff", "livenessProbe", 16, &details);
}

#[test]
fn what_cannot_heal_stops_the_run() {
    let desk = Desk::new();
    let cases = [
        ("web:invalid-name", "InvalidImageName", "all.yaml:11"),
        ("web:never-pull", "ErrImageNeverPull", "all.yaml:12"),
    ];
    for (image, reason, place) in cases {
        desk.package("app", "1.0.0", &[&web(image)]);
        let said = Running::start(&desk, UPGRADE).exits(1);
        said.has(&["Deployment/web has failed", reason, place]).lacks(&["timed out"]);
    }
    // The broken Pods of earlier revisions do not count against the mended one.
    desk.package("app", "1.0.0", &[&web("web:slow")]);
    Running::start(&desk, UPGRADE).exits(0);
}

#[test]
fn a_failed_job_stops_the_run_with_its_log() {
    let desk = Desk::new();
    stage(&desk, &[job("migrate", "migrate:crash")]);
    let said = Running::start(&desk, UPGRADE).exits(1);
    said.has(&["Job/migrate has failed", "BackoffLimitExceeded", "log: fatal: simulated crash", "all.yaml:1"]);
    desk.fails(UPGRADE).has(&["a Job runs once; delete it"]);
}

#[test]
fn a_missing_config_map_is_named_and_waited_for() {
    let desk = Desk::new();
    let source = json!([{"configMapRef": {"name": "late"}}]);
    stage(&desk, &[with(deployment("web", "web:1"), "spec.template.spec.containers.0.envFrom", source)]);
    let mut run = Running::start(&desk, UPGRADE);
    run.says("CreateContainerConfigError").says("\"late\" not found").says("envFrom is set at");
    desk.api().create(&desk.namespace().path("v1", "configmaps"), config_map("late", json!({})));
    run.exits(0);
}

#[test]
fn what_keeps_pods_from_starting_at_all() {
    let desk = Desk::new();
    let quota = object("v1", "ResourceQuota", "small", json!({"hard": {"requests.ephemeral-storage": "1Mi"}}));
    desk.api().create(&desk.namespace().path("v1", "resourcequotas"), quota);
    eventually("the quota to count", || desk.get("v1", "resourcequotas/small")["status"].get("used").cloned());
    let requesting = |name: &str, requests: Value| {
        with(deployment(name, "web:1"), "spec.template.spec.containers.0.resources.requests", requests)
    };
    let objects = [
        with(deployment("picky", "web:1"), "spec.template.spec.nodeSelector", json!({"disk": "tape"})),
        requesting("huge", json!({"cpu": "100000"})),
        requesting("greedy", json!({"ephemeral-storage": "2Mi"})),
        claim("data", "absent"),
    ];
    deploy(&desk, &objects, "--no-wait");
    blamed(&desk, "picky", "Unschedulable", "nodeSelector", 1);
    blamed(&desk, "huge", "Unschedulable", "resources", 3);
    blamed(&desk, "greedy", "FailedCreate", "resources", 5);
    blamed(&desk, "data", "ProvisioningFailed", "storageClassName", 7);
    desk.fails(&format!("{UPGRADE} --timeout 1s")).has(&[
        "node affinity/selector",
        "Insufficient cpu",
        "exceeded quota: small",
        "\"absent\" not found",
    ]);
}

#[test]
fn a_value_is_traced_to_the_file_that_gave_it() {
    let desk = Desk::new();
    let template = web("#@ data.values.image").replacen('\n', "\n        #@ load(\"@ytt:data\", \"data\")\n", 1);
    desk.package("app", "1.0.0", &[&template]);
    desk.write("app/values.yaml", "image: web:1");
    desk.write("prod.yaml", "# For production.\nimage: web:invalid-name");
    Running::start(&desk, &format!("{UPGRADE} -f prod.yaml")).exits(1).has(&["all.yaml:12", "prod.yaml:2"]);
}

#[test]
fn a_stuck_finalizer_is_named_and_never_removed() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("held", json!({}))], "");
    let set_finalizers =
        |list: Value| patch_as(&desk, "backup", "v1", "configmaps/held", json!({"metadata": {"finalizers": list}}));
    set_finalizers(json!(["example.com/backup"]));

    let mut run = Running::start(&desk, "pkg uninstall app");
    run.says("ConfigMap/held: its deletion waits for the finalizer example.com/backup");
    assert_eq!(desk.get("v1", "configmaps/held")["metadata"]["finalizers"], json!(["example.com/backup"]));
    desk.run("pkg list").has(&["uninstalling"]);
    set_finalizers(Value::Null);
    run.exits(0);
    assert!(desk.names("v1", "secrets").is_empty());
}

#[test]
fn a_watched_status_follows_the_cluster() {
    let desk = Desk::new();
    deploy(&desk, &[config_map("settings", json!({}))], "");
    let mut child = desk.start("pkg status app --watch");
    let (sender, lines) = std::sync::mpsc::channel();
    let stdout = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || stdout.lines().map_while(Result::ok).all(|line| sender.send(line).is_ok()));
    let shows = |text: &str| {
        std::iter::from_fn(|| lines.recv_timeout(std::time::Duration::from_secs(90)).ok()).any(|it| it.contains(text))
    };
    let before = shows("ConfigMap/settings  ready");
    desk.api().delete(&desk.namespace().path("v1", "configmaps/settings"));
    let after = shows("ConfigMap/settings  missing");
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((before, after), (true, true));
}
