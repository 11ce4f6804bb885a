//! Faults, signals and second writers. Whatever happens to a run, the same command again must converge.

use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use pkg_registry_tests::{Fault, Seen, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, Said, config_map, deployment, finish};

pub(crate) const LEASES: (&str, &str) = ("coordination.k8s.io/v1", "leases");

pub(crate) fn signal(pid: u32, name: &str) {
    Command::new("kill").args(["-s", name, &pid.to_string()]).status().unwrap();
}

fn secret(name: &str, word: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"word": word}})
}

/// A user with rights in one namespace, and three versions that between them create, update, recreate and prune.
pub(crate) fn desk_with_versions() -> Desk {
    let mut desk = Desk::restricted();
    desk.set_variable("PKG_LOCK_DURATION", "1s");
    let frozen = |word: &str| {
        let mut map = config_map("frozen", json!({"word": word}));
        map["immutable"] = json!(true);
        map
    };
    let (one, two) = (json!({"word": "one"}), json!({"word": "two"}));
    desk.package(
        "one",
        "1.0.0",
        &[
            &config_map("both", one.clone()),
            &config_map("old", one),
            &frozen("one"),
            &secret("login", "one"),
            &deployment("web", "web:1"),
        ],
    );
    desk.package(
        "two",
        "2.0.0",
        &[&config_map("both", two.clone()), &config_map("new", two), &frozen("two"), &deployment("web", "web:2")],
    );
    desk.package("other", "3.0.0", &[&config_map("other", json!({"word": "other"}))]);
    desk
}

/// All that a release could have left in the namespace, apart from its record.
pub(crate) fn contents(desk: &Desk) -> Vec<String> {
    let mut found = Vec::new();
    for (api_version, plural) in [("v1", "configmaps"), ("v1", "secrets"), ("apps/v1", "deployments")] {
        for object in
            desk.list(api_version, plural).iter().filter(|object| object["metadata"]["labels"]["pkg/release"] == "app")
        {
            let image = &object["spec"]["template"]["spec"]["containers"][0]["image"];
            found.push(
                format!("{}={}", object["metadata"]["name"], object["data"].get("word").unwrap_or(image))
                    .replace('"', ""),
            );
        }
    }
    found
}

const ONE: &[&str] = &["both=one", "frozen=one", "old=one", "login=b25l", "web=web:1"];
const TWO: &[&str] = &["both=two", "frozen=two", "new=two", "web=web:2"];

#[track_caller]
pub(crate) fn assert_nothing_is_left(desk: &Desk) {
    for (api_version, plural) in [("v1", "configmaps"), ("v1", "secrets"), ("apps/v1", "deployments"), LEASES] {
        assert_eq!(desk.names(api_version, plural), [""; 0], "{plural}");
    }
}

pub(crate) fn is_renewal(seen: &Seen) -> bool {
    seen.method == "PUT" && seen.path.contains("/leases/")
}

#[test]
fn throttling_errors_and_dropped_connections_do_not_fail_a_run() {
    let injected = Arc::new(AtomicUsize::new(0));
    for seed in 0..6 {
        let (desk, mut random, count) = (desk_with_versions(), fastrand::Rng::with_seed(seed), injected.clone());
        let mut requests = 0;
        let proxy = desk.namespace().proxy(move |_| {
            requests += 1;
            let fault = match random.u8(..16) {
                // A server that has never answered is given up on quickly.
                _ if requests <= 2 => return Fault::Pass,
                0 => Fault::Throttle(0),
                1 => Fault::ServerError,
                2 => Fault::DropBefore,
                3 => Fault::DropAfter,
                _ => return Fault::Pass,
            };
            count.fetch_add(1, Ordering::SeqCst);
            fault
        });
        for (command, expected) in
            [("install app ./one", ONE), ("upgrade app ./two --recreate", TWO), ("uninstall app", &[])]
        {
            desk.run(&format!("pkg {command} --lock-duration 5s --kubeconfig {}", proxy.kubeconfig().display()));
            assert_eq!(contents(&desk), expected, "seed {seed}");
        }
        assert_nothing_is_left(&desk);
    }
    println!("{} faults were injected", injected.load(Ordering::SeqCst));
    assert!(injected.load(Ordering::SeqCst) > 100);
}

#[test]
fn a_throttled_request_waits_as_long_as_the_server_asks() {
    let (desk, (sender, arrivals)) = (desk_with_versions(), mpsc::channel());
    let mut throttled = false;
    let proxy = desk.namespace().proxy(move |seen| match seen.path.as_str() {
        "/version" => {
            sender.send(Instant::now()).unwrap();
            if std::mem::replace(&mut throttled, true) { Fault::Pass } else { Fault::Throttle(1) }
        }
        _ => Fault::Pass,
    });
    desk.run(&format!("pkg install app ./other --kubeconfig {}", proxy.kubeconfig().display()));
    let (first, second) = (arrivals.recv().unwrap(), arrivals.recv().unwrap());
    assert!(second - first >= Duration::from_secs(1));
}

/// Starts an install that waits until [`unblock`], and then has one more object to write.
fn start_blocked(desk: &Desk, flags: &str) -> Child {
    let mut web = deployment("web", "web:1");
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "gate"}}]);
    let mut last = config_map("last", json!({}));
    last["metadata"]["annotations"] = json!({"pkg/depends-on": "Deployment/web"});
    desk.package("app", "1.0.0", &[&web, &last]);
    let child = desk.start(&format!("pkg install ./app {flags}"));
    eventually("a Pod", || desk.list("v1", "pods").pop());
    child
}

fn unblock(desk: &Desk) {
    desk.api().create(&desk.namespace().path("v1", "configmaps"), config_map("gate", json!({})));
}

#[track_caller]
fn succeeded(child: Child) -> Said {
    let said = finish(child);
    assert_eq!(said.code, Some(0), "{}", said.all());
    said
}

#[test]
fn ctrl_c_records_the_interruption_and_frees_the_lock() {
    let desk = Desk::restricted();
    let child = start_blocked(&desk, "");
    signal(child.id(), "INT");
    assert_eq!(finish(child).has(&["interrupted"]).code, Some(1));
    assert!(desk.names(LEASES.0, LEASES.1).is_empty());
    desk.run("pkg history app").has(&["failed", "interrupted"]);

    unblock(&desk);
    desk.run("pkg install ./app").has(&["(revision 1)"]);
}

#[test]
fn a_second_writer_names_the_holder_and_waits() {
    let desk = Desk::restricted();
    let first = start_blocked(&desk, "");
    let holder = format!("pid {}", first.id());
    desk.run("pkg status app").has(&["applying", &holder]);
    desk.package("next", "2.0.0", &[&config_map("next", json!({}))]);
    desk.fails("pkg upgrade app ./next --timeout 1s").has(&[&holder, "holds the lock"]);

    let audit = desk.namespace().audit();
    let second = desk.start("pkg upgrade app ./next");
    eventually("a try at the lock", || {
        audit.requests().into_iter().find(|it| it.verb == "get" && it.resource == "leases")
    });
    unblock(&desk);
    succeeded(first);
    succeeded(second).has(&[&holder, "(revision 2)", "delete ConfigMap/last"]);
    assert_eq!(desk.names("v1", "configmaps"), ["gate", "next"]);
}

#[test]
fn a_run_that_loses_its_lock_writes_nothing_more() {
    let desk = Desk::restricted();
    let child = start_blocked(&desk, "--lock-duration 1s");
    // Frozen, it cannot renew; when it wakes, its next write is due at once.
    signal(child.id(), "STOP");
    std::thread::sleep(Duration::from_secs(1));
    desk.api().patch(
        &desk.namespace().path(LEASES.0, "leases/pkg.release.app"),
        json!({"spec": {"holderIdentity": "a rival"}}),
    );
    unblock(&desk);
    eventually("readiness", || {
        (desk.get("apps/v1", "deployments/web")["status"]["availableReplicas"] == 1).then_some(())
    });
    let audit = desk.namespace().audit();
    signal(child.id(), "CONT");

    assert_eq!(finish(child).has(&["lost the release's lock to a rival"]).code, Some(1));
    assert!(audit.writes().iter().all(|write| write.resource == "leases"), "{:?}", audit.writes());
    assert_eq!(desk.get(LEASES.0, "leases/pkg.release.app")["spec"]["holderIdentity"], "a rival");
}

#[test]
fn a_run_outlasts_a_restart_of_the_api_server() {
    let desk = Desk::restricted();
    let mut server = desk.namespace().private_api_server();
    let child = start_blocked(&desk, &format!("--lock-duration 2s --kubeconfig {}", server.kubeconfig().display()));
    server.stop();
    unblock(&desk);
    server.restart();
    succeeded(child);
    assert_eq!(desk.names("v1", "configmaps"), ["gate", "last"]);
}

#[test]
fn a_watch_that_is_cut_resumes_and_a_forbidden_one_is_replaced_by_polls() {
    for forbidden in [false, true] {
        let (desk, watches) = (Desk::restricted(), Arc::new(AtomicUsize::new(0)));
        let count = watches.clone();
        let proxy = desk.namespace().proxy(move |seen| {
            let is_watch = seen.query.contains("watch=true");
            count.fetch_add(usize::from(is_watch), Ordering::SeqCst);
            if is_watch && forbidden { Fault::Answer(403, Vec::new(), Vec::new()) } else { Fault::Pass }
        });
        let child = start_blocked(&desk, &format!("--kubeconfig {}", proxy.kubeconfig().display()));
        eventually("a watch", || (watches.load(Ordering::SeqCst) == 1).then_some(()));
        if !forbidden {
            proxy.hang_up();
            eventually("a new watch", || (watches.load(Ordering::SeqCst) > 1).then_some(()));
        }
        unblock(&desk);
        succeeded(child);
    }
}

#[test]
fn credentials_that_expire_during_a_run_are_read_again() {
    let (desk, expired) = (Desk::restricted(), Arc::new(AtomicBool::new(false)));
    let is_expired = expired.clone();
    let proxy = desk.namespace().proxy(move |seen| match seen.header("authorization") {
        "Bearer first" if is_expired.load(Ordering::SeqCst) => Fault::Answer(401, Vec::new(), Vec::new()),
        _ => Fault::Pass,
    });
    let log_in = |token: &str| {
        let kubeconfig = json!({
            "clusters": [{"name": "it", "cluster": {"server": format!("http://{}", proxy.host())}}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it", "namespace": desk.namespace().name()}}],
            "current-context": "it",
        });
        desk.write("kubeconfig", kubeconfig);
    };
    log_in("first");
    let child = start_blocked(&desk, "--kubeconfig kubeconfig");
    log_in("second");
    expired.store(true, Ordering::SeqCst);
    unblock(&desk);
    succeeded(child);

    log_in("first");
    desk.fails("pkg list --kubeconfig kubeconfig").has(&["does not accept the credentials"]);
}
