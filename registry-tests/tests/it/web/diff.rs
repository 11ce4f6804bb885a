//! How a plan is shown.

use super::*;
use crate::desk::deployment;
use crate::scene::{annotated, with};

#[test]
fn a_diff_folds_what_is_shared_and_shows_just_what_changes() {
    let desk = Desk::new();
    for (version, word, count, seconds) in
        [("1.0.0", "old", 7, 9_007_199_254_740_993_u64), ("1.1.0", "new", 6, 9_007_199_254_740_995)]
    {
        let line = format!("{0}{word}{0} {1}{word}", "x".repeat(500), "far ".repeat(100));
        let mut objects: Vec<Value> =
            (0..count).map(|at| config_map(&format!("c{at}"), json!({"line": line}))).collect();
        objects.push(annotated(config_map("hook", json!({"line": line})), "helm.sh/hook", "pre-upgrade"));
        let item = |at| if at % 20 == 5 { format!("- {word} {at}\n") } else { format!("- item {at}.\n") };
        objects.push(config_map("text", json!({"list": String::from_iter((0..30).map(item))})));
        let idle = with(deployment("web", "web:1"), "spec.replicas", json!(0));
        objects.push(with(idle, "spec.template.spec.terminationGracePeriodSeconds", json!(seconds)));
        let template = objects.iter().map(|it| format!("{it}\n---\n")).collect::<String>();
        chart(&desk, "app", json!({}), &template, "");
        desk.write("app/Chart.yaml", format!("apiVersion: v2\nname: app\nversion: {version}"));
        desk.run("pkg push ./app");
        if word == "old" {
            desk.run("pkg install app@1");
        }
    }
    let ui = Ui::start(&desk, "");
    let browser = ui.browser();
    browser.click("a.item");
    browser.click(".tabs a[href$=diff]");
    browser.shows("main", &["sandbox", "ConfigMap/c6", "7 objects alike", "xnewx", "far new"]);
    let text = browser.text("main");
    assert!(text.contains("Deletions") && text.matches("data.line").count() == 1, "{text}");
    assert!(!text.contains(&"x".repeat(100)) && !text.contains(&"far ".repeat(20)), "{text}");
    assert!(["- item 3.", "- item 27."].iter().all(|it| text.contains(it)) && !text.contains("item 15."), "{text}");
    let (removed, added) = (browser.text("del"), browser.text("ins"));
    assert!(["- - old 5", "- - old 25", "- 9007199254740993"].iter().all(|it| removed.contains(it)), "{removed}");
    assert!(["+ - new 5", "+ - new 25", "+ 9007199254740995"].iter().all(|it| added.contains(it)), "{added}");
    assert!(!removed.contains("item") && !added.contains("item"), "{removed}{added}");
    assert_legible(&browser);

    browser.click(".tabs a[href$=objects]");
    browser.click(".tree a.item[href$=web]");
    browser.shows(".fields", &["9007199254740993"]);
    assert_no_complaints(&browser);
}
