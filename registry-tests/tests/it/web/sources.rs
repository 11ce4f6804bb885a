//! The view of all namespaces, where others have written the records.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use pkg_registry_tests::{Fault, Proxy, Sandbox};

use super::*;
use crate::stacks::encrypted::{encrypt, with_key};

#[test]
fn all_namespaces_need_the_right_and_a_new_host_needs_the_viewers_word() {
    let (viewer, mut author, requests) = (with_key(Desk::new()), Desk::restricted(), Arc::new(AtomicU32::new(0)));
    let counted = requests.clone();
    let registry = Proxy::new(Sandbox::shared().registry(), move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        Fault::Pass
    });
    author.set_variable("PKG_REGISTRY", format!("{}/{}", registry.host(), author.namespace().name()));
    push(&author, "1.0.0", &[settings("red")]);
    author.run("pkg install app@1");
    push(&viewer, "1.0.0", &[settings("red")]);
    viewer.run("pkg install app@1");

    let refused = Ui::start(&author, "-A");
    let browser = refused.browser();
    browser.shows("main", &["cannot list releases", "-n NAMESPACE"]);

    // The link leads to the list, which would look at the releases of every other test.
    let (ui, before) = (Ui::start(&viewer, "-A").signed_in(), requests.load(Ordering::Relaxed));
    ui.visit(&browser, &viewer, "app");
    browser.run(&format!("localStorage.setItem('pkg-session', '{}')", ui.bearer));
    browser.shows(".heading", &["Synced", "Healthy"]);
    ui.visit(&browser, &author, "app");
    browser.shows(".heading", &["Not compared", "Healthy"]);
    browser.click(".tree a.item");
    browser.shows(".unasked", &[&registry.host()]);
    let (status, refusal) = ui.ask("GET", &format!("{}/fields?object=cm/settings", route(&author, "app")), Value::Null);
    assert!(status == 422 && refusal.to_string().contains(&registry.host()), "{refusal}");
    browser.click(".tabs a[href$=diff]");
    browser.shows(".unasked", &[&registry.host()]);
    assert_legible(&browser);
    assert_eq!(requests.load(Ordering::Relaxed), before);

    browser.click(".unasked button");
    browser.shows("main", &["Synced", "Nothing to change"]);
    assert!(requests.load(Ordering::Relaxed) > before);

    // The viewer has the key, and it is not tried on what a record holds.
    encrypt(&viewer, "secret.yaml", &settings("sealed").to_string(), "");
    viewer.run("pkg upgrade app --overlay secret.yaml");
    ui.visit(&browser, &viewer, "app/diff");
    browser.shows("main", &["cannot decrypt secret.yaml", "uses none of your keys"]);
}
