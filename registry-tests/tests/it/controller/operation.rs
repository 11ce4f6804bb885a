//! The controller as a process: leaders, shards, stopping, health and metrics, and its cost at rest.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use pkg_registry_tests::{Fault, eventually};
use serde_json::{Value, json};

use super::{API, Controller, attach, edit, holds, publish, reaches, release, remove, settings, signal, tenant};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{secret, service, with};

const LEASES: &str = "coordination.k8s.io/v1";

/// The whole answer to a GET, with its status line.
fn served(controller: &Controller, path: &str) -> String {
    let said = controller.says("serving health and metrics");
    let mut stream = TcpStream::connect(said.split_once("http://").unwrap().1).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\nconnection: close\r\n\r\n").as_bytes()).unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[track_caller]
fn measures(controller: &Controller, text: &str) {
    eventually(&format!("the metric {text}"), || served(controller, "/metrics").contains(text).then_some(()));
}

#[test]
fn a_standby_finishes_what_a_killed_leader_began() {
    let desk = tenant();
    let names = ["a", "b", "c", "d", "e", "f"];
    publish(&desk, "app", "1.0.0", &names.map(|name| config_map(name, json!({"is": name}))));
    let pid = Arc::new(AtomicU32::new(0));
    let (victim, mut writes) = (pid.clone(), 0);
    let proxy = desk.namespace().proxy(move |seen| {
        let (victim, is_object) = (victim.clone(), seen.is_write && seen.path.contains("/configmaps"));
        writes += usize::from(is_object);
        match writes {
            3 if is_object => Fault::then(move || signal(victim.load(Ordering::SeqCst), "KILL")),
            3.. if seen.is_write => Fault::DropBefore,
            _ => Fault::Pass,
        }
    });
    let mut leader =
        Controller::start(&desk, &format!("--lease-duration 2s --kubeconfig {}", proxy.kubeconfig().display()));
    pid.store(leader.child.id(), Ordering::SeqCst);
    leader.says("leading");
    let standby = Controller::start(&desk, "--lease-duration 2s");
    standby.says("standing by");
    measures(&standby, "pkg_leader 0");
    assert!(served(&standby, "/readyz").starts_with("HTTP/1.1 200"));

    release(&desk, "app", json!({}));
    assert_eq!(leader.ends(), None);
    reaches(&desk, "app", "Synced", &["revision 1"]);
    measures(&standby, "pkg_leader 1");
    assert_eq!(desk.names("v1", "configmaps"), names);
    remove(&desk, API, "releases/app");
    assert_eq!(desk.names("v1", "configmaps"), Vec::<String>::new(), "the record knew every object");
}

#[test]
fn a_leader_that_cannot_renew_its_lease_stops_writing_before_another_leads() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    release(&desk, "app", json!({}));
    let (is_cut_off, writes) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU32::new(0)));
    let (cut_off, counted) = (is_cut_off.clone(), writes.clone());
    let proxy = desk.namespace().proxy(move |seen| {
        if seen.path.ends_with("/leases/pkg-controller") {
            return if cut_off.load(Ordering::SeqCst) { Fault::DropBefore } else { Fault::Pass };
        }
        counted.fetch_add(u32::from(seen.is_write), Ordering::SeqCst);
        Fault::Pass
    });
    let mut leader =
        Controller::start(&desk, &format!("--lease-duration 6s --kubeconfig {}", proxy.kubeconfig().display()));
    reaches(&desk, "app", "Synced", &[]);
    let standby = Controller::start(&desk, "--lease-duration 6s");
    standby.says("standing by");

    is_cut_off.store(true, Ordering::SeqCst);
    standby.says("leading");
    let written = writes.load(Ordering::SeqCst);
    edit(&desk, "debug");
    release(&desk, "app", json!({"timeout": "6m"}));
    holds(&desk, "settings", json!({"level": "info"}));
    assert_eq!(leader.ends(), Some(1));
    assert_eq!(writes.load(Ordering::SeqCst), written);
    assert!(leader.log().contains("cannot renew the leader's Lease"));
}

#[test]
fn among_many_a_release_at_rest_asks_only_its_source() {
    let desk = tenant();
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    desk.run("kubectl create secret generic login --from-literal username=a --from-literal password=b");
    // With so many, its turn for a full reconcile is minutes away.
    (0..80).for_each(|number| release(&desk, &format!("paused-{number}"), json!({"suspend": true})));
    release(&desk, "app", json!({"interval": "1s", "credentialsFrom": [{"secret": "login"}]}));
    let requests = Arc::new(AtomicU32::new(0));
    let counted = requests.clone();
    let proxy = desk.namespace().proxy(move |_| {
        counted.fetch_add(1, Ordering::SeqCst);
        Fault::Pass
    });
    let flags = format!("--verbose --no-leader-election --kubeconfig {}", proxy.kubeconfig().display());
    let controller = Controller::start(&desk, &flags);
    reaches(&desk, "app", "Synced", &[]);
    eventually("three looks without a request", || {
        let before = requests.load(Ordering::SeqCst);
        controller.looks_again("app", 3);
        (requests.load(Ordering::SeqCst) == before).then_some(())
    });

    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    publish(&desk, "app", "1.1.0", &[settings("warn")]);
    reaches(&desk, "app", "Synced", &["app 1.1.0"]);
}

#[test]
fn a_stop_in_mid_rollout_frees_the_lease_and_the_lock() {
    let desk = tenant();
    let needs = json!([{"configMapRef": {"name": "needed"}}]);
    let web = with(deployment("web", "web:1"), "spec.template.spec.containers.0.envFrom", needs);
    publish(&desk, "app", "1.0.0", &[web]);
    release(&desk, "app", json!({"timeout": "1h"}));
    let mut first = Controller::start(&desk, "--lease-duration 1h");
    reaches(&desk, "app", "Syncing", &["waiting for Deployment/web"]);
    assert!(desk.names(LEASES, "leases").contains(&"pkg-controller".to_owned()));

    signal(first.child.id(), "TERM");
    assert_eq!(first.ends(), Some(0));
    assert_eq!(desk.names(LEASES, "leases"), Vec::<String>::new());
    desk.run("kubectl create configmap needed");
    let _second = Controller::start(&desk, "");
    reaches(&desk, "app", "Synced", &["revision 1"]);
}

#[test]
fn each_shard_takes_its_own_and_a_release_can_move() {
    let desk = tenant();
    let shard = desk.namespace().name();
    let assign = |name: &str| {
        let patch = json!({"metadata": {"labels": {"packaging.pkg/shard": shard}}});
        desk.api().patch(&desk.namespace().path(API, &format!("releases/{name}")), patch);
    };
    publish(&desk, "app", "1.0.0", &[settings("info")]);
    publish(&desk, "apart", "1.0.0", &[config_map("apart", json!({}))]);
    release(&desk, "app", json!({}));
    release(&desk, "apart", json!({}));
    assign("apart");
    let plain = Controller::start(&desk, "--verbose");
    reaches(&desk, "app", "Synced", &[]);
    let sharded = Controller::start_wide(&desk, &format!("--verbose --shard {shard}"));
    reaches(&desk, "apart", "Synced", &[]);
    let knows = |controller: &Controller, name: &str| controller.entries().iter().any(|entry| entry["name"] == name);
    assert!(!knows(&plain, "apart") && !knows(&sharded, "app"));

    assign("app");
    eventually("the first to let go", || (!served(&plain, "/metrics").contains("name=\"app\"")).then_some(()));
    edit(&desk, "debug");
    holds(&desk, "settings", json!({"level": "info"}));
    measures(&sharded, "pkg_drift_corrections_total 1");
    measures(&plain, "pkg_drift_corrections_total 0");
}

#[test]
fn at_rest_it_writes_nothing_and_serves_health_and_metrics() {
    let desk = tenant();
    let login = secret("login", json!({"password": "hunter2"}));
    publish(&desk, "app", "1.0.0", &[settings("info"), deployment("web", "web:1"), service("web"), login]);
    publish(&desk, "held", "1.0.0", &[config_map("held", json!({}))]);
    attach(&desk, "Secret", "extra", settings("hunter2"));
    release(&desk, "app", json!({"interval": "1s", "overlays": [{"secret": "extra"}]}));
    release(&desk, "broken", json!({"interval": "1s"}));
    release(&desk, "paused", json!({"interval": "1s", "suspend": true}));
    release(&desk, "waiting", json!({"interval": "1s", "dependsOn": [{"name": "broken"}]}));
    release(&desk, "held", json!({"interval": "1s", "sync": "manual"}));
    let controller = Controller::start(&desk, "--verbose --no-leader-election");
    let states = [
        ("app", "Synced"),
        ("broken", "Failed"),
        ("paused", "Suspended"),
        ("waiting", "Waiting"),
        ("held", "OutOfSync"),
    ];
    for (name, state) in states {
        reaches(&desk, name, state, &[]);
        measures(&controller, &format!("name=\"{name}\",state=\"{state}\"}} 1"));
    }
    controller.looks_again("app", 2);

    let audit = desk.namespace().audit();
    controller.looks_again("app", 3);
    let writes = audit.writes();
    assert!(writes.is_empty(), "{writes:?}");

    for path in ["/healthz", "/readyz"] {
        assert!(served(&controller, path).starts_with("HTTP/1.1 200"), "{path}");
    }
    measures(&controller, "pkg_reconciles_total{kind=\"Release\",outcome=\"failure\"}");
    assert!(!served(&controller, "/metrics").contains("hunter2"));
    let is_about_app = |entry: &Value| entry["kind"] == "Release" && entry["name"] == "app" && entry["level"] == "info";
    assert!(controller.entries().iter().any(is_about_app), "{}", controller.log());
}

#[test]
fn the_crd_has_the_fields_that_apply_takes() {
    let desk = Desk::offline();
    let crd = desk.run("pkg controller --print-crds").documents().remove(0);
    let fields = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    let defined: BTreeSet<&str> = fields.as_object().unwrap().keys().map(String::as_str).collect();

    let request = json!({"apiVersion": API, "kind": "Release", "metadata": {"name": "app"}, "spec": {"unknown": 1}});
    desk.write("request.yaml", request);
    let said = desk.fails("pkg apply -f request.yaml").stderr;
    let listed = said.lines().find_map(|line| line.split_once("its fields are ")).expect(&said).1;
    assert_eq!(defined, listed.split(", ").collect::<BTreeSet<_>>());
}
