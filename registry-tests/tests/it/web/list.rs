//! The list of releases, and their stacks.

use super::*;

const OWN_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}";

#[test]
fn a_long_list_has_pages_and_filters_and_is_sent_only_as_it_changes() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&settings("red")]);
    desk.run("pkg install zebra ./app");
    chart(&desk, "bare", json!({}), OWN_MAP, "");
    (0..50).for_each(|number| _ = desk.run(&format!("pkg install bare-{number} ./bare")));
    paint(&desk, "green");
    let mut ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows(".pager", &["1–50 of 51"]);
    assert_eq!(browser.run("return document.querySelectorAll('tbody tr').length"), 50);
    // A release counts even if its row has never been on the screen.
    browser.click(".totals a.warn");
    browser.shows("tbody", &["zebra", "Out of sync"]);
    browser.click(".totals a");
    browser.click(".pager a[href$='page=2']");
    browser.shows(".pager", &["51–51 of 51"]);

    ui.bearer = browser.run("return Object.values(localStorage)[0]").as_str().unwrap().into();
    let mut version = ui.until("releases", |it| !it.to_string().contains("Checking"))["version"].take();
    paint(&desk, "red");
    // On a busy machine, other rows may go stale meanwhile.
    eventually("the news", || {
        let mut news = ui.ask("GET", &format!("releases?since={version}"), Value::Null).1;
        version = news["version"].take();
        let rows = news["rows"].as_array().unwrap();
        assert!(news["whole"] == false && rows.len() <= 50, "{news:#}");
        rows.iter().any(|row| row["name"] == "zebra" && row["sync"] == "Synced").then_some(())
    });
}

#[test]
fn a_stack_is_shown_in_order_and_the_list_is_searched_and_read_on_any_screen() {
    const LONG: &str = "averylongnamewithoutanyplacetobreakitthatgoesonandon1";
    let desk = Desk::new();
    chart(&desk, "chart", json!({}), OWN_MAP, "");
    let member = |(name, needs): (&str, &[&str])| {
        let spec =
            json!({"package": "./chart", "dependsOn": Vec::from_iter(needs.iter().map(|it| json!({"name": it})))});
        format!(
            "{}\n---\n",
            json!({"apiVersion": "packaging.pkg/v1", "kind": "Release", "metadata": {"name": name}, "spec": spec})
        )
    };
    let members = [("api", &["db", "queue"][..]), ("db", &["zone"]), ("queue", &[]), ("zone", &[])];
    desk.write("stack.yaml", members.map(member).concat());
    desk.run("pkg apply stack.yaml --stack shop");
    desk.run(&format!("pkg install {LONG} ./chart"));
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.shows("tbody", &[LONG, "stack shop, step 3"]);
    browser.lacks("tbody", &["Checking"]);
    assert_legible(&browser);

    browser.click(".tabs a[href$=stacks]");
    browser.shows(".stack", &["shop", "4 releases", "after db, queue"]);
    let steps = "return [...document.querySelectorAll('.stack li')]
        .map(step => [...step.querySelectorAll('.item')].map(it => it.innerText))";
    assert_eq!(browser.run(steps), json!([["queue", "zone"], ["db"], ["api"]]));
    assert_legible(&browser);

    // An update puts another row before the one that has the focus, and then takes that one away.
    browser.click(".tabs a");
    browser.shows("tbody", &["db"]);
    browser.run("document.querySelector('a.item[href$=on1]').focus()");
    desk.run("pkg install aa ./chart");
    browser.shows("tbody tr:first-child", &["aa", "Synced"]);
    assert_eq!(browser.run("return document.activeElement.innerText"), LONG);
    desk.run(&format!("pkg uninstall {LONG}"));
    browser.lacks("tbody", &[LONG]);
    assert_eq!(browser.run("return document.activeElement.innerText"), "db");

    browser.press("/healthy  SHOP zo");
    browser.lacks("tbody", &["queue"]);
    browser.press(ENTER);
    browser.shows("h1", &["zone"]);
    browser.shows(".facts", &["Stack", "shop"]);
    assert_no_complaints(&browser);
}

#[test]
fn a_damaged_record_is_listed_with_the_cause() {
    let desk = Desk::new();
    chart(&desk, "chart", json!({}), OWN_MAP, "");
    desk.run("pkg install chunk ./chart");
    let first = desk.names("v1", "secrets");
    desk.run("pkg upgrade chunk --set more=1");
    let latest = desk.names("v1", "secrets").into_iter().find(|name| !first.contains(name)).unwrap();
    desk.run("pkg install head ./chart");
    desk.run("pkg install label ./chart");
    let ui = Ui::start(&desk, "--allow-changes");
    let browser = ui.browser();
    let row = |name: &str| format!("tr:has(a[href$={name}])");
    browser.shows(&row("head"), &["Healthy"]);

    let (head, change) = ("secrets/pkg.release.head", |object, patch| patch_as(&desk, "editor", "v1", object, patch));
    let whole = desk.get("v1", head)["data"].clone();
    change("secrets/pkg.release.label", json!({"metadata": {"labels": null}}));
    change(head, json!({"stringData": {"data": "rubbish"}}));
    desk.api().delete(&desk.namespace().path("v1", &format!("secrets/{latest}")));
    browser.shows(&row("head"), &["Damaged", "Unknown", "is damaged"]);
    browser.shows(&row("chunk"), &["Damaged", &latest, "is missing"]);
    browser.shows(&row("label"), &["Healthy"]);

    browser.click("a.item[href$=head]");
    browser.shows("main section", &["is damaged", "restore the Secret pkg.release.head"]);
    change(head, json!({"data": whole}));
    browser.shows(".heading", &["Synced", "Healthy"]);
    ui.visit(&browser, &desk, "chunk/history");
    browser.shows("main", &["Damaged", "Superseded", "Roll back to revision 1"]);
    assert_no_complaints(&browser);
}
