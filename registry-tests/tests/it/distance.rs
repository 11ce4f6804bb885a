//! A cluster that is far away: what a run overlaps, what it leaves out, and how it shares connections.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use pkg_registry_tests::{Fault, Seen, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment, finish};
use crate::interruptions::signal;
use crate::scene::{UPGRADE, annotated, assert_no_diff, deploy, refused, stage, with};

fn maps(word: &str) -> Vec<Value> {
    (0..3).map(|index| config_map(&format!("map-{index}"), json!({"word": word}))).collect()
}

/// The method, the path's end, and a part of the query.
type Request = (&'static str, &'static str, &'static str);

/// Runs a command that must send the requests of each group together: none is answered until all have arrived. Only
/// the first request that fits counts, and a group begins when the one before is complete.
#[track_caller]
fn assert_overlaps(desk: &Desk, line: &str, groups: &[&[Request]]) {
    let awaited: Vec<Vec<Request>> = groups.iter().map(|group| group.to_vec()).collect();
    let shared = Arc::new((Mutex::new(awaited), Condvar::new()));
    let (state, stuck) = (shared.clone(), Arc::new(Mutex::new(Vec::new())));
    let noted = stuck.clone();
    let proxy = desk.namespace().proxy(move |seen: &Seen| {
        let fits = |(method, path, query): &Request| {
            seen.method == *method && seen.path.ends_with(path) && seen.query.contains(query)
        };
        let mut awaited = state.0.lock().unwrap();
        let Some(group) = awaited.iter().position(|group| !group.is_empty()) else { return Fault::Pass };
        let Some(at) = awaited[group].iter().position(fits) else { return Fault::Pass };
        awaited[group].remove(at);
        state.1.notify_all();
        let (state, noted) = (state.clone(), noted.clone());
        Fault::then(move || {
            let is_incomplete = |awaited: &mut Vec<Vec<Request>>| !awaited[group].is_empty();
            let waited = state.1.wait_timeout_while(state.0.lock().unwrap(), Duration::from_secs(20), is_incomplete);
            noted.lock().unwrap().extend(waited.unwrap().0[group].clone());
        })
    });
    desk.run(&format!("{line} --kubeconfig {}", proxy.kubeconfig().display()));
    assert_eq!(*stuck.lock().unwrap(), [], "`{line}` waited before it sent these");
    assert_eq!(shared.0.lock().unwrap().concat(), [], "`{line}` never sent these");
}

#[test]
fn independent_requests_are_under_way_together() {
    let desk = Desk::new();
    deploy(&desk, &maps("old"), "");
    stage(&desk, &maps("new"));
    let (apis, version, head) = (("GET", "/apis", ""), ("GET", "/version", ""), ("GET", "/pkg.release.app", ""));
    let (chunk, objects) = (("GET", ".0", ""), ("GET", "/configmaps", "labelSelector"));
    let chunks = ("GET", "/secrets", "release-data");
    assert_overlaps(
        &desk,
        "pkg diff app ./app",
        &[&[apis, version, head], &[chunk, objects, ("GET", "/secrets", "Opaque")]],
    );

    let (lease, save, store) =
        (("GET", "/leases/pkg.release.app", ""), ("PUT", "/pkg.release.app", ""), ("POST", "/secrets", ""));
    let write = ("PATCH", "/map-0", "");
    let upgrade: [&[Request]; 6] =
        [&[apis, version, head], &[chunk, objects, lease], &[head, store, store], &[save], &[write], &[save, chunks]];
    assert_overlaps(&desk, "pkg upgrade app ./app --lock-duration 10m", &upgrade);

    let (claims, archive) = (("GET", "/persistentvolumeclaims", ""), ("GET", "/secrets", "helm.sh"));
    let kept = ("GET", "/persistentvolumeclaims", "labelSelector");
    let uninstall: [&[Request]; 4] =
        [&[apis, head], &[chunk, objects, kept, claims], &[save, claims, archive], &[save, chunks]];
    assert_overlaps(&desk, "pkg uninstall app --lock-duration 10m", &uninstall);
    assert_eq!(desk.names("v1", "secrets"), [""; 0]);
}

#[test]
fn a_namespace_that_is_yet_to_be_created_gets_no_request_whose_answer_is_known() {
    let desk = Desk::new();
    let new = format!("{}-new", desk.namespace().name());
    let install = format!("pkg install app ./app -n {new} --create-namespace");

    // The server finds a field that its kind lacks before it looks for the namespace.
    stage(&desk, &[maps("a"), vec![with(deployment("web", "web:1"), "spec.replcas", json!(2))]].concat());
    refused(&desk, &install).has(&["replcas"]);

    stage(&desk, &maps("a"));
    let audit = desk.namespace().audit();
    desk.run(&install);
    let requests = audit.requests();
    let created = requests.iter().position(|it| it.is_write() && it.resource == "namespaces").unwrap();
    let about_maps =
        |requests: &[pkg_registry_tests::AuditEntry]| requests.iter().filter(|it| it.resource == "configmaps").count();
    // One tells whether the user may write them. Afterwards each is checked once, and written once.
    assert_eq!([about_maps(&requests[..created]), about_maps(&requests[created..])], [1, 6]);
}

#[test]
fn a_lack_of_rights_in_a_new_namespace_stops_the_run_before_it_is_created() {
    let desk = Desk::new();
    stage(&desk, &maps("a"));
    let message = r#"configmaps is forbidden: User "me" cannot patch resource "configmaps""#;
    let proxy =
        desk.namespace().proxy(move |seen| match seen.method == "PATCH" && seen.path.contains("/configmaps/") {
            true => Fault::Answer(403, Vec::new(), json!({"kind": "Status", "message": message}).to_string().into()),
            false => Fault::Pass,
        });
    let (name, kubeconfig) = (desk.namespace().name(), proxy.kubeconfig().display());
    refused(&desk, &format!("{UPGRADE} -n {name}-new --create-namespace --kubeconfig {kubeconfig}"))
        .has(&["cannot patch"]);
}

#[test]
fn a_run_that_is_interrupted_while_it_stores_its_revision_leaves_no_part_of_it() {
    let desk = Desk::new();
    stage(&desk, &maps("a"));
    let (pid, stored) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let (victim, count) = (pid.clone(), stored.clone());
    let proxy = desk.namespace().proxy(move |seen| {
        let (victim, count) = (victim.clone(), count.clone());
        if seen.method == "POST" && seen.path.ends_with("/secrets") {
            // Neither chunk is answered, and the signal comes once the server has both.
            return Fault::then(move || {
                if count.fetch_add(1, SeqCst) == 1 {
                    signal(victim.load(SeqCst), "INT");
                }
                std::thread::sleep(Duration::from_secs(10));
            });
        }
        Fault::Pass
    });
    let install = desk.start(&format!("{UPGRADE} --kubeconfig {}", proxy.kubeconfig().display()));
    pid.store(install.id(), SeqCst);
    finish(install).has(&["interrupted"]);
    assert_eq!((stored.load(SeqCst), desk.names("v1", "secrets")), (2, Vec::new()));
}

#[test]
fn requests_share_a_connection_unless_http_2_is_off() {
    let mut desk = Desk::new();
    let objects: Vec<Value> = (0..40).map(|index| config_map(&format!("map-{index}"), json!({}))).collect();
    stage(&desk, &objects);
    let connections = |desk: &Desk| {
        let link = desk.namespace().link(Duration::from_millis(20));
        desk.run(&format!("pkg install app ./app --dry-run --kubeconfig {}", link.kubeconfig().display()));
        link.connections()
    };
    // Each of the first four requests opens one, because the protocol is not known yet.
    assert!(connections(&desk) <= 4);
    desk.set_variable("DISABLE_HTTP2", "1");
    assert!(connections(&desk) > 4);
}

#[test]
fn more_watches_than_one_connection_carries_hold_nothing_up() {
    let desk = Desk::new();
    let names: Vec<String> = (0..105).map(|index| format!("{}-{index}", desk.namespace().name())).collect();
    let mut objects = Vec::new();
    for name in &names {
        desk.api().create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        let map = annotated(config_map("gate", json!({})), "pkg/ready-when", "has(self.data)");
        objects.push(with(map, "metadata.namespace", json!(name)));
    }
    stage(&desk, &objects);
    let audit = desk.namespace().audit();
    let install = desk.start(UPGRADE);
    let watches = || audit.requests().iter().filter(|it| it.verb == "watch").count();
    eventually("a watch in each namespace", || (watches() >= names.len()).then_some(()));
    for name in &names {
        desk.api().patch(&format!("/api/v1/namespaces/{name}/configmaps/gate"), json!({"data": {"open": "yes"}}));
    }
    let said = finish(install);
    assert_eq!(said.code, Some(0), "{}", said.all());
}

#[test]
fn a_run_goes_on_over_a_new_connection_when_its_own_dies_silently() {
    let desk = Desk::new();
    stage(&desk, &[annotated(config_map("gate", json!({})), "pkg/ready-when", "has(self.data)")]);
    let (link, audit) = (desk.namespace().link(Duration::ZERO), desk.namespace().audit());
    let install = desk.start(&format!("{UPGRADE} --kubeconfig {}", link.kubeconfig().display()));
    eventually("the watch", || audit.requests().iter().find(|it| it.verb == "watch").map(drop));
    link.freeze();

    // The lock is renewed long before a ping finds the connection dead, and the watch is opened again.
    let audit = desk.namespace().audit();
    let first = eventually("a request", || audit.requests().into_iter().next());
    assert_eq!(first.resource, "leases");
    desk.api().patch(&desk.namespace().path("v1", "configmaps/gate"), json!({"data": {"open": "yes"}}));
    let said = finish(install);
    assert_eq!(said.code, Some(0), "{}", said.all());
    assert_no_diff(&desk);
}
