//! The page never shows old data as current.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, RwLock, mpsc};

use pkg_registry_tests::{Fault, Proxy, Sandbox};

use super::*;
use crate::interruptions::signal;
use crate::scene::deploy;

/// Waits until the page is stale, has `recover` end the outage, and checks that the page goes from there straight to
/// the health that the release has by then.
#[track_caller]
fn outlast(browser: &Browser, words: &[&str], [old, new]: [&str; 2], recover: impl FnOnce()) {
    browser.shows(".banner", &[words, &[" ago", "may be out of date"]].concat());
    assert!(browser.text(".bar").contains("Stale") && browser.text("main.stale").contains(old));
    browser.run(
        "window.current = new Set();
         const note = () => document.querySelectorAll('tbody .badge:not(.stale *)').forEach(it => current.add(it.innerText));
         window.observer?.disconnect();
         window.observer = new MutationObserver(note);
         observer.observe(document.body, {subtree: true, childList: true, characterData: true, attributes: true})",
    );
    recover();
    browser.shows("tbody .badge:not(.stale *)", &[new]);
    browser.lacks("body", &["Stale", "out of date"]);
    let current = browser.run("return [...current]");
    assert!(!current.as_array().unwrap().contains(&json!(old)), "{current}");
}

#[test]
fn a_silent_server_or_cluster_makes_the_page_stale_until_it_is_back() {
    let (desk, gate) = (Desk::new(), Arc::new(RwLock::new(())));
    deploy(&desk, &[settings("red")], "");
    let passage = gate.clone();
    let proxy = desk.namespace().proxy(move |_| {
        drop(passage.read());
        Fault::Pass
    });
    let flags = format!("--kubeconfig {}", proxy.kubeconfig().display());
    let mut ui = Ui::start(&desk, &flags);
    let browser = ui.browser();
    browser.shows("body", &["Live", "Synced", "Healthy"]);
    let delete = || assert!(desk.api().delete(&desk.namespace().path("v1", "configmaps/settings")));

    signal(ui.child.id(), "STOP");
    delete();
    outlast(&browser, &["pkg ui does not answer"], ["Healthy", "Missing"], || signal(ui.child.id(), "CONT"));

    // Requests are neither answered nor refused.
    let paused = gate.write().unwrap();
    desk.run("pkg upgrade app");
    outlast(&browser, &["the cluster does not answer"], ["Missing", "Healthy"], || drop(paused));

    // The new process counts its versions from the start, and has a session of its own.
    ui.child.kill().unwrap();
    ui.child.wait().unwrap();
    delete();
    let address = ui.origin.trim_start_matches("http://");
    let again = Ui::start(&desk, &format!("{flags} --listen {address} --allow-changes"));
    outlast(&browser, &["has been restarted", "Open the new link"], ["Healthy", "Missing"], || {
        assert_legible(&browser);
        browser.open(&again.link);
    });
    browser.shows(".bar", &["Live", "changes allowed"]);
}

#[test]
fn health_does_not_wait_for_a_source_that_hangs() {
    // A request that comes while this is `Some` hangs until the test ends, also once the registry is back.
    let (mut desk, hung) = (Desk::new(), Arc::new(Mutex::new(None::<Vec<mpsc::Sender<()>>>)));
    let held = hung.clone();
    let registry = Proxy::new(Sandbox::shared().registry(), move |_| {
        let (sender, receiver) = mpsc::channel();
        match held.lock().unwrap().as_mut().map(|held| held.push(sender)) {
            Some(()) => Fault::Late(Box::new(move || _ = receiver.recv()), mpsc::channel().0),
            None => Fault::Pass,
        }
    });
    desk.set_variable("PKG_REGISTRY", format!("{}/{}", registry.host(), desk.namespace().name()));
    chart(&desk, "app", json!({}), "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}", "");
    desk.run("pkg push ./app");
    for name in ["a app@1", "b app@1", "c app@1", "local ./app"] {
        desk.run(&format!("pkg install {name}"));
    }
    *hung.lock().unwrap() = Some(Vec::new());
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    let (first, last) = ("tbody tr:first-child", "tbody tr:last-child");
    browser.shows(last, &["local", "Synced"]);
    eventually("the fetches", || (hung.lock().unwrap().as_ref()?.len() >= 3).then_some(()));
    desk.api().delete(&desk.namespace().path("v1", "configmaps/a"));
    browser.shows(first, &["Missing"]);
    browser.shows(first, &["Unknown", "no plan could be made in 10 s"]);

    let _held = hung.lock().unwrap().take();
    browser.shows(first, &["Out of sync"]);
    browser.lacks("tbody", &["Unknown", "Checking"]);
}

#[test]
fn what_may_not_be_watched_is_read_again_soon() {
    let (desk, pings) = (Desk::new(), Arc::new(AtomicU32::new(0)));
    deploy(&desk, &[settings("red")], "");
    let counted = pings.clone();
    let proxy = desk.namespace().proxy(move |seen| {
        if seen.query.contains("watch=true") {
            let status = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 403});
            return Fault::Answer(403, vec![("content-type", "application/json".into())], status.to_string().into());
        }
        counted.fetch_add(u32::from(seen.query.contains("pkg.ping")), Ordering::Relaxed);
        Fault::Pass
    });
    let ui = Ui::start(&desk, &format!("--kubeconfig {}", proxy.kubeconfig().display())).signed_in();
    let list = format!("releases?shown={}/app", desk.namespace().name());
    // By then, the looks that the refusals themselves lead to are over.
    ui.until(&list, |it| it["rows"][0]["sync"] == "Synced" && pings.load(Ordering::Relaxed) > 2);
    desk.api().delete(&desk.namespace().path("v1", "configmaps/settings"));
    ui.until(&list, |it| it["rows"][0]["health"] == "Missing");
    // The server pings every two seconds, and what it watches it reads only every two minutes.
    assert!(pings.load(Ordering::Relaxed) < 40);
}
