//! One release's page.

use super::*;
use crate::desk::deployment;
use crate::scene::{deploy, pods, with};

#[test]
fn the_page_follows_the_cluster_and_keeps_the_readers_place() {
    let desk = Desk::new();
    let mut ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows("main", &["No releases in namespace"]);
    let mut objects = vec![deployment("web", "web:1"), settings("red")];
    objects.extend((0..40).map(|number| config_map(&format!("more-{number}"), json!({}))));
    deploy(&desk, &objects, "");
    browser.shows("tbody", &["app", "Synced", "Healthy"]);
    paint(&desk, "green");
    browser.shows("tbody", &["Out of sync"]);
    browser.click("a.item");
    browser.shows(".tree", &["Deployment web", &pods(&desk, 1)[0]]);

    browser.run(
        "window.kept = document.querySelector('a[href$=more-20]');
         kept.focus(); getSelection().selectAllChildren(kept); window.top0 = kept.getBoundingClientRect().top",
    );
    let crashing = with(objects[0].clone(), "spec.template.spec.containers.0.image", json!("web:crash"));
    patch_as(&desk, "editor", "apps/v1", "deployments/web", crashing);
    browser.shows(".heading", &["Degraded"]);
    let place = "return [document.activeElement === kept, String(getSelection()), scrollY > 0,
        Math.abs(kept.getBoundingClientRect().top - top0) < 2]";
    assert_eq!(browser.run(place), json!([true, "ConfigMap more-20", true, true]));
    assert_legible(&browser);
    browser.click(".tabs a[href$=failures]");
    browser.shows(".failure", &["Deployment web", "fatal: simulated crash", "templates/all.yaml:1"]);
    assert_legible(&browser);
    browser.click(".tabs a[href$=diff]");
    browser.shows("main section", &["data.colour", "drift, by painter", "- green", "+ red", "- web:crash"]);

    desk.run("pkg uninstall app");
    browser.shows("main", &["No such release"]);
    assert_no_complaints(&browser);
    ui.child.kill().unwrap();
    browser.shows("body", &["Disconnected", "may be out of date"]);
}

#[test]
fn the_keyboard_leads_to_a_fields_origin_and_a_link_leads_back() {
    let desk = Desk::new();
    let template =
        "apiVersion: v1\ndata:\n  colour: {{ .Values.colour }}\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}";
    chart(&desk, "app", json!({"colour": "red"}), template, "");
    desk.write("mine.yaml", "# Mine\ncolour: blue");
    desk.run("pkg install first ./app");
    desk.run("pkg install second ./app -f mine.yaml");
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows("tbody", &["first", "second"]);
    browser.press("/seco");
    eventually("the search", || (!browser.text("tbody").contains("first")).then_some(()));
    browser.press(&format!("{DOWN}{ENTER}"));
    browser.shows(".tree", &["ConfigMap second"]);
    browser.press(&format!("j{ENTER}"));
    browser.shows(".fields", &["colour"]);
    browser.press("jj");
    let origin = ["data.colour", "blue", "values.yaml:2", "replaced", "mine.yaml:2", "templates/all.yaml:3"];
    browser.shows(".origin", &origin);
    browser.shows(".origin", &["colour: {{ .Values.colour }}"]);
    assert_legible(&browser);
    browser.reload();
    browser.shows(".origin", &origin);
    browser.press(ESCAPE);
    browser.shows(".tree", &["ConfigMap second"]);
    assert_no_complaints(&browser);
}
