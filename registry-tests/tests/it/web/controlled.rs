//! Releases that the controller manages.

use super::*;
use crate::controller::{API, Controller, reaches, release, tenant};
use crate::desk::deployment;
use crate::scene::annotated;

#[test]
fn the_controller_applies_only_what_was_shown() {
    let desk = tenant();
    let list = |colour: &str| config_map("list", json!({"items": format!("- kept\n+ too\n- {colour}\n")}));
    let publish = |version, colour| push(&desk, version, &[settings(colour), list(colour)]);
    publish("1.0.0", "red");
    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    release(&desk, "absent", json!({}));
    browser.shows("tbody", &["absent", "controller", "Pending", "Not installed"]);
    let controller = Controller::start(&desk, "");
    release(&desk, "app", json!({}));
    browser.shows("tbody", &["Failed", "Synced", "Healthy"]);
    browser.click("a.item[href$=absent]");
    browser.click(".tabs a[href$=failures]");
    browser.shows("main .notice", &["The controller reports a failure", "absent"]);
    let review = |words: &[&str]| {
        browser.click(SYNC);
        browser.shows("dialog", words);
    };

    // The controller has not seen these versions, since its interval is an hour.
    ui.visit(&browser, &desk, "app/diff");
    publish("1.1.0", "green");
    review(&["app 1.0.0 → app 1.1.0", "+ green"]);
    publish("1.2.0", "grey");
    browser.click(CONFIRM);
    browser.shows(".run", &["Sync failed", "the plan has changed since it was shown"]);
    assert_eq!(colour(&desk), "red");
    review(&["+ grey"]);
    browser.click(CONFIRM);
    browser.shows(".run", &["Sync is done"]);
    assert_eq!(colour(&desk), "grey");

    release(&desk, "app", json!({"sync": "manual"}));
    reaches(&desk, "app", "Synced", &[]);
    review(&["Nothing to change"]);
    publish("1.3.0", "pink");
    browser.click(CONFIRM);
    browser.shows(".run", &["Sync failed", "nothing was applied"]);
    browser.shows("main", &["Out of sync", "data.colour", "pink"]);
    publish("1.4.0", "blue");
    review(&["1.4.0", "data.colour", "blue", "- kept", "+ too"]);
    let painted = browser.text("dialog :is(ins, del)");
    assert!(painted.contains("- grey") && !painted.contains("kept") && !painted.contains("too"), "{painted}");
    assert_eq!(colour(&desk), "grey");
    browser.click(CONFIRM);
    browser.shows("main", &["Sync is done", "Synced"]);
    assert_eq!(colour(&desk), "blue");

    browser.click(".tabs a[href$=objects]");
    browser.click(".tree a.item[href$=settings]");
    browser.click(".fields a[href$=colour]");
    browser.shows(".origin", &["blue", "templates/all.yaml:1"]);
    assert_no_complaints(&browser);
    browser.click(".tabs a[href$=history]");
    browser.click(".history button");
    browser.shows("dialog", &["the controller manages release app"]);
    assert_eq!(browser.text(CONFIRM), "");
    browser.press(ESCAPE);

    // The status still says Synced.
    drop(controller);
    crate::scene::patch_as(&desk, "someone", "v1", "configmaps/settings", json!({"data": {"colour": "mauve"}}));
    ui.visit(&browser, &desk, "app/diff");
    browser.shows("main", &["Out of sync", "has not put", "mauve"]);

    release(&desk, "absent", json!({"package": "git+https://bob:hunter2@git.example.com/repo"}));
    ui.visit(&browser, &desk, "absent");
    browser.shows("main", &["git.example.com/repo"]);
    browser.lacks("body", &["hunter2"]);
}

#[test]
fn a_sync_tries_again_what_was_rolled_back() {
    let desk = tenant();
    push(&desk, "1.0.0", &[deployment("web", "web:1")]);
    let _controller = Controller::start(&desk, "");
    release(&desk, "app", json!({"onFailure": "rollback"}));
    reaches(&desk, "app", "Synced", &[]);
    push(&desk, "1.1.0", &[deployment("web", "web:invalid-name")]);
    desk.fails("pkg sync app").has(&["rolled back"]);
    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    browser.click("a.item");
    let try_again = |revision: u32| {
        browser.click(SYNC);
        browser.shows("dialog", &["web:invalid-name"]);
        browser.click(CONFIRM);
        let is_back = || desk.get(API, "releases/app")["status"]["revision"] == revision;
        pkg_registry_tests::eventually("another try", || is_back().then_some(()));
        browser.shows(".run", &["Sync failed"]);
    };
    try_again(5);

    release(&desk, "app", json!({"onFailure": "rollback", "sync": "manual"}));
    reaches(&desk, "app", "OutOfSync", &[]);
    desk.fails("pkg sync app").has(&["rolled back"]);
    try_again(9);
}

#[test]
fn stopping_the_controller_suspends_the_release_which_then_refuses_a_sync() {
    let desk = tenant();
    // No two renders are alike, which must not pass for a change of the plan.
    let publish = |version: &str, image| {
        chart(&desk, "app", json!({}), &annotated(deployment("web", image), "at", "{{ now }}").to_string(), "");
        desk.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}"));
        desk.run("pkg push ./app");
    };
    publish("1.0.0", "web:1");
    let _controller = Controller::start(&desk, "");
    release(&desk, "app", json!({}));
    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    reaches(&desk, "app", "Synced", &[]);
    publish("1.1.0", "web:never-ready");
    browser.click("a.item");
    browser.click(SYNC);
    browser.click(CONFIRM);
    reaches(&desk, "app", "Syncing", &[]);
    browser.click(".run button");
    browser.shows("main", &["The Release is suspended", "Roll back to revision 1"]);
    assert_eq!(desk.get(API, "releases/app")["spec"]["suspend"], true);
    reaches(&desk, "app", "Suspended", &[]);

    browser.click(SYNC);
    browser.shows("dialog", &["is suspended", "pkg resume app"]);
    assert_eq!(browser.text(CONFIRM), "");
    browser.press(ESCAPE);
    browser.click(".run button");
    browser.click(CONFIRM);
    browser.shows("main", &["Revision 3 is deployed", "Healthy"]);
}
