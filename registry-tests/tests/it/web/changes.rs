//! Sync, stop and rollback.

use super::*;
use crate::desk::deployment;
use crate::scene::deploy;

#[test]
fn a_plan_is_carried_out_once_and_only_as_it_was_shown() {
    let desk = Desk::new();
    deploy(&desk, &[settings("red")], "");
    paint(&desk, "green");
    let (ui, release) = (Ui::start(&desk, "--allow-changes").signed_in(), route(&desk, "app"));
    ui.until(&release, |it| it["row"]["sync"] == "OutOfSync");
    let propose = |action| ui.ask("POST", &format!("{release}/plans"), action);
    let plan = || format!("plans/{}", propose(json!({"action": "sync"})).1["id"].as_str().unwrap());
    let (status, refusal) = propose(json!({"action": "rollback", "revision": 7}));
    assert!(status == 422 && refusal.to_string().contains("has no revision 7"), "{refusal}");

    let (declined, stale) = (plan(), plan());
    ui.ask("DELETE", &declined, Value::Null);
    assert_eq!(ui.ask("POST", &declined, Value::Null).0, 410);
    paint(&desk, "blue");
    assert_eq!([ui.ask("POST", &stale, Value::Null).0, ui.ask("POST", &stale, Value::Null).0], [200, 410]);
    let run = &ui.until(&release, |it| it["release"]["run"]["done"] == true)["release"]["run"];
    assert!(run["errors"].to_string().contains("changed in the cluster since the plan was made"), "{run}");
    assert_eq!(colour(&desk), "blue");
}

#[test]
fn a_run_waits_for_a_yes_and_can_be_stopped_and_rolled_back() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&settings("red")]);
    desk.run("pkg push ./app");
    desk.run("pkg install app@1");
    desk.package("app", "1.1.0", &[&settings("blue")]);
    desk.run("pkg push ./app");
    let (audit, ui) = (desk.namespace().audit(), Ui::start(&desk, "--allow-changes"));
    let browser = ui.browser();
    browser.click("a.item");
    browser.shows(".heading", &["Out of sync"]);
    browser.click(".heading button");
    browser.shows("dialog", &["Sync app?", "app 1.0.0 → app 1.1.0", "- red", "+ blue"]);
    browser.press(ESCAPE);
    browser.click(".heading button");
    browser.shows("dialog", &["+ blue"]);
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());
    browser.click(CONFIRM);
    browser.shows("main", &["Sync is done", "Revision 2 is deployed", "Synced"]);
    assert_eq!(colour(&desk), "blue");

    browser.click(".tabs a[href$=history]");
    browser.click("button[aria-label='Roll back to revision 1']");
    browser.shows("dialog", &["Roll app back to revision 1?", "- blue", "+ red"]);
    browser.click(CONFIRM);
    browser.shows("main", &["Revision 3 is deployed", "rollback to 1"]);
    assert_eq!(colour(&desk), "red");
    assert_no_complaints(&browser);

    push(&desk, "1.2.0", &[settings("grey"), deployment("web", "web:never-ready")]);
    browser.click(SYNC);
    browser.click(CONFIRM);
    browser.shows(".run", &["Deployment/web", "Stop"]);
    browser.click(SYNC);
    browser.shows("dialog", &["a run of app is under way"]);
    browser.press(ESCAPE);
    browser.click(".run button");
    browser.shows(".run", &["Sync was stopped", "Roll back to revision 3"]);
    assert_legible(&browser);
    browser.click(".run button");
    browser.shows("dialog", &["Deletions", "Deployment/web", "- grey", "+ red"]);
    assert_eq!(browser.text("dialog .notice"), "");
    browser.click(CONFIRM);
    browser.shows("main", &["Revision 5 is deployed", "Healthy"]);
    assert_eq!(colour(&desk), "red");

    browser.click("button[aria-label='Roll back to revision 4']");
    browser.shows("dialog .notice.warn", &["revision 4 failed", "it may fail again"]);
    assert_eq!(browser.text(CONFIRM), "Roll back");
    assert_legible(&browser);
}
