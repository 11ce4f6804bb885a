//! The sandbox does what other tests rely on.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use pkg_registry_tests::{Fault, Namespace, Sandbox, eventually, tools};
use serde_json::{Value, json};

fn kubectl(kubeconfig: &Path, line: &str) -> Command {
    let mut command = Command::new(tools::find("kubectl").unwrap());
    command.env_clear().env("HOME", kubeconfig.parent().unwrap()).env("KUBECONFIG", kubeconfig).args(line.split(' '));
    command
}

fn succeeds(kubeconfig: &Path, line: &str) -> bool {
    kubectl(kubeconfig, line).output().unwrap().status.success()
}

fn start_pod(namespace: &Namespace, name: &str, mut container: Value) {
    container["name"] = "app".into();
    namespace.api().create(
        &namespace.path("v1", "pods"),
        json!({"metadata": {"name": name}, "spec": {"containers": [container]}}),
    );
}

#[track_caller]
fn wait_for(namespace: &Namespace, path: &str, pointer: &str, expected: impl Into<Value>) {
    let expected = expected.into();
    eventually(&format!("{pointer} of {path} to be {expected}"), || {
        namespace.api().get(path).filter(|object| object.pointer(pointer) == Some(&expected))
    });
}

#[test]
fn pods_fail_as_their_images_say_with_events_and_logs() {
    let namespace = Sandbox::shared().namespace();
    let cases = [
        ("pull-error", "state/waiting/reason", json!("ImagePullBackOff"), "Failed to pull image"),
        ("never-pull", "state/waiting/reason", json!("ErrImageNeverPull"), "pull policy of Never"),
        ("invalid-name", "state/waiting/reason", json!("InvalidImageName"), "invalid reference format"),
        ("crash", "state/waiting/reason", json!("CrashLoopBackOff"), "Back-off restarting"),
        ("oom", "lastState/terminated/reason", json!("OOMKilled"), "Back-off restarting"),
        ("unhealthy", "lastState/terminated/exitCode", json!(137), "Liveness probe failed"),
        ("never-ready", "ready", json!(false), "Readiness probe failed"),
        ("zoom", "ready", json!(true), "Successfully assigned"),
    ];
    cases.iter().for_each(|(name, ..)| start_pod(&namespace, name, json!({"image": format!("{name}:1")})));
    for (name, field, expected, event) in cases {
        wait_for(
            &namespace,
            &namespace.path("v1", &format!("pods/{name}")),
            &format!("/status/containerStatuses/0/{field}"),
            expected,
        );
        let events = namespace.path("v1", &format!("events?fieldSelector=involvedObject.name={name}"));
        eventually(event, || {
            namespace.api().list(&events).into_iter().find(|found| found["message"].to_string().contains(event))
        });
    }
    let log = |rest: &str| namespace.api().request("GET", &namespace.path("v1", rest), "", &Value::Null);
    assert_eq!(log("pods/zoom/log"), (200, json!("starting zoom:1\nserving\n")));
    assert_eq!(log("pods/crash/log?previous=true&tailLines=1"), (200, json!("fatal: simulated crash\n")));
    assert_eq!((log("pods/zoom/log?previous=true").0, log("pods/pull-error/log").0), (400, 400));
}

#[test]
fn a_pod_waits_for_its_config_and_goes_when_deleted() {
    let namespace = Sandbox::shared().namespace();
    let (api, pod) = (namespace.api(), namespace.path("v1", "pods/web"));
    let variable = json!({"name": "A", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "a"}}});
    start_pod(&namespace, "web", json!({"image": "web", "env": [variable]}));
    let message = "/status/containerStatuses/0/state/waiting/message";
    wait_for(&namespace, &pod, message, "configmap \"settings\" not found");
    let settings = namespace.path("v1", "configmaps/settings");
    api.apply(&settings, "test", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}));
    wait_for(&namespace, &pod, message, format!("couldn't find key a in ConfigMap {}/settings", namespace.name()));
    api.patch(&settings, json!({"data": {"a": "1"}}));
    wait_for(&namespace, &pod, "/status/phase", "Running");
    assert!(api.delete(&pod));
    eventually("the Pod to go", || api.get(&pod).is_none().then_some(()));
}

#[test]
fn jobs_end_claims_bind_and_balancers_get_an_address() {
    let namespace = Sandbox::shared().namespace();
    let create = |version, resource: &str, name: &str, spec: Value| {
        namespace.api().create(&namespace.path(version, resource), json!({"metadata": {"name": name}, "spec": spec}));
        namespace.path(version, &format!("{resource}/{name}"))
    };
    let job = |image| {
        let pod = json!({"restartPolicy": "Never", "initContainers": [{"name": "a", "image": "a"}], "containers": [{"name": "b", "image": image}]});
        create("batch/v1", "jobs", image, json!({"backoffLimit": 0, "template": {"spec": pod}}))
    };
    let (good, bad) = (job("good"), job("crash"));
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = create("v1", "persistentvolumeclaims", "data", claim);
    let service = create("v1", "services", "web", json!({"type": "LoadBalancer", "ports": [{"port": 80}]}));
    wait_for(&namespace, &good, "/status/succeeded", 1);
    wait_for(&namespace, &bad, "/status/conditions/0/reason", "BackoffLimitExceeded");
    wait_for(&namespace, &claim, "/status/phase", "Bound");
    wait_for(&namespace, &service, "/status/loadBalancer/ingress/0/ip", "192.0.2.1");
}

/// The gate takes loopback addresses only, so even a name for one is refused, and this test can reach nothing.
#[test]
fn the_api_server_calls_out_through_the_gate() {
    let sandbox = Sandbox::shared();
    let namespace = sandbox.namespace();
    let hook = json!({
        "name": "gate.sandbox.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": format!("https://{}", sandbox.registry().replace("127.0.0.1", "localhost"))},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name()}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["secrets"]}],
    });
    let hooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    sandbox.api().create(hooks, json!({"metadata": {"name": namespace.name()}, "webhooks": [hook]}));
    let (_, refusal) = eventually("the webhook to be called", || {
        let (path, secret) = (namespace.path("v1", "secrets?dryRun=All"), json!({"metadata": {"name": "a"}}));
        Some(sandbox.api().request("POST", &path, "application/json", &secret)).filter(|(status, _)| *status == 500)
    });
    sandbox.api().delete(&format!("{hooks}/{}", namespace.name()));
    assert!(refusal.to_string().contains("reaches loopback only"), "{refusal}");
}

#[test]
fn a_restricted_user_stays_in_its_namespace_and_is_audited() {
    let user = Sandbox::shared().namespace().restricted();
    let audit = user.audit();
    assert!(succeeds(user.kubeconfig(), "create configmap a"));
    assert!(succeeds(user.kubeconfig(), "create configmap b --dry-run=server"));
    assert!(!succeeds(user.kubeconfig(), "get configmaps -n default"));
    let writes = audit.writes();
    assert_eq!(
        writes.iter().map(|write| (&*write.resource, &*write.namespace)).collect::<Vec<_>>(),
        [("configmaps", user.name())]
    );
    assert!(
        audit
            .requests()
            .iter()
            .any(|request| request.namespace == "default" && request.user_agent.starts_with("kubectl"))
    );
}

#[test]
fn the_proxy_injects_each_fault_and_streams_watches() {
    let namespace = Sandbox::shared().namespace();
    let (sender, called) = mpsc::channel();
    let then = Fault::then(move || sender.send(()).unwrap());
    let mut faults = [Fault::ServerError, Fault::DropBefore, Fault::DropAfter, Fault::Throttle(1), then].into_iter();
    let proxy = namespace.proxy(move |seen| if seen.is_write { faults.next().unwrap() } else { Fault::Pass });
    let watch = format!("get --raw {}", namespace.path("v1", "secrets?watch=true"));
    let mut watcher = kubectl(proxy.kubeconfig(), &watch).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

    assert!(succeeds(proxy.kubeconfig(), "create secret generic dry --dry-run=server"));
    for (name, told, stored) in
        [("refused", false, false), ("lost", false, false), ("unheard", false, true), ("retried", true, true)]
    {
        assert_eq!(succeeds(proxy.kubeconfig(), &format!("create secret generic {name}")), told, "{name}");
        assert_eq!(namespace.api().get(&namespace.path("v1", &format!("secrets/{name}"))).is_some(), stored, "{name}");
    }
    assert!(called.try_recv().is_ok());
    let mut events = BufReader::new(watcher.stdout.take().unwrap()).lines();
    assert!(events.any(|event| event.unwrap().contains("retried")));
    proxy.hang_up();
    assert!(!watcher.wait().unwrap().success());
}

#[test]
fn a_private_api_server_restarts() {
    let namespace = Sandbox::shared().namespace();
    let mut server = namespace.private_api_server();
    assert!(succeeds(server.kubeconfig(), "create configmap a"));
    server.stop();
    assert!(!succeeds(server.kubeconfig(), "get configmap a"));
    assert!(succeeds(namespace.kubeconfig(), "get configmap a"));
    server.restart();
    assert!(succeeds(server.kubeconfig(), "get configmap a"));
}

/// The directory goes only after every program that was started in it has.
#[test]
fn a_killed_sandbox_leaves_nothing() {
    let mut holder = Command::new(env!("CARGO_BIN_EXE_sandbox"))
        .arg("up")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let lines = BufReader::new(holder.stdout.take().unwrap()).lines().take(3);
    let values: Vec<String> = lines.map(|line| line.unwrap().split('\'').nth(1).unwrap().into()).collect();
    let was_up = TcpStream::connect(&values[1]).is_ok() && succeeds(values[0].as_ref(), "get nodes node-1");
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert!(was_up);
    eventually("the directory to go", || (!Path::new(&values[2]).exists()).then_some(()));
    eventually("the registry to stop", || TcpStream::connect(&values[1]).err());
}
