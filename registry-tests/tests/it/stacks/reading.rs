//! Which documents make a stack, and what is refused before the first write.

use serde_json::json;

use super::{ECHO, after, chart, maps, release, results, simple, stack, word};
use crate::desk::{Desk, config_map};
use crate::scene::{object, refused};

#[test]
fn a_directory_gives_the_same_releases_from_wherever_it_is_applied() {
    let desk = Desk::new();
    chart(&desk, "prod/echo", ECHO);
    let db = release("db", json!({"package": "../echo", "valuesFiles": [{"path": "values.yml"}]}));
    std::fs::create_dir(desk.path("prod/data")).unwrap();
    std::fs::write(desk.path("prod/data/db.YML"), format!("\u{feff}---\r\n---\r\n{db}\r\n")).unwrap();
    desk.write("prod/data/values.yml", "word: large");
    desk.write("prod/api.yaml", release("api", json!({"package": "./echo", "values": {"word": "small"}})));
    desk.write("prod/notes.yaml", "{{ not: yaml");
    desk.write("prod/.old/api.yaml", release("api", json!({})));
    assert_eq!(results(&desk.run("pkg apply ./prod -o json")), ["api installed", "db installed"]);
    assert_eq!([word(&desk, "api"), word(&desk, "db")], ["small", "large"]);

    desk.write(
        "prod/api.yaml",
        format!("# Moved down.\n{}", std::fs::read_to_string(desk.path("prod/api.yaml")).unwrap()),
    );
    let audit = desk.namespace().audit();
    desk.run(&format!("pkg apply {}", desk.path("prod").display())).has(&["2 unchanged"]);
    assert!(audit.writes().is_empty(), "{:?}", audit.writes());
    desk.run("pkg diff ./prod --detailed-exitcode");
    assert_eq!(desk.run("pkg status ./prod -o json").json()["healthy"], true);
}

#[test]
fn releases_share_a_list_while_they_are_planned_and_drift_still_shows() {
    let desk = Desk::new();
    stack(&desk, &simple(&desk, ["one", "two", "three"]));
    desk.run("pkg apply ./all.yaml");
    crate::scene::patch_as(&desk, "editor", "v1", "configmaps/two", json!({"data": {"word": "edited"}}));
    let audit = desk.namespace().audit();
    desk.exits(2, "pkg diff ./all.yaml --detailed-exitcode").has(&["edited"]);
    let is_read = |it: &&pkg_registry_tests::AuditEntry| it.resource == "configmaps" && !it.uri.contains("dryRun");
    assert_eq!(audit.requests().iter().filter(is_read).map(|it| it.verb.as_str()).collect::<Vec<_>>(), ["list"]);
    assert_eq!(
        results(&desk.run("pkg apply ./all.yaml -o json")).iter().filter(|it| it.contains("unchanged")).count(),
        2
    );
    assert_eq!(word(&desk, "two"), "one");
}

#[test]
fn any_fault_stops_the_run_before_the_first_write() {
    let desk = Desk::new();
    let [first, second] = simple(&desk, ["first", "second"]);
    desk.package("invalid", "1.0.0", &[&object("v1", "Service", "web", json!({"ports": [{"port": 99999}]}))]);
    desk.package("unknown", "1.0.0", &[&object("nobody.example.com/v1", "Kite", "red", json!({}))]);
    let mut misspelt = second.clone();
    misspelt["kind"] = "Relase".into();
    for (other, words) in [
        (release("second", json!({"package": "./gone"})), "gone"),
        (release("second", json!({"valuesFrom": [{"secret": "forgotten"}]})), "`forgotten` does not exist"),
        (release("second", json!({"valuesFiles": [{"path": "lost.yaml"}]})), "lost.yaml"),
        (release("second", json!({"package": "./first"})), "ConfigMap/first is rendered by two releases"),
        (release("second", json!({"timeout": "soon"})), "`timeout` must be"),
        (after("second", "second"), "cycle: second → second"),
        (after("second", "frist"), "neither in the stack nor installed"),
        (after("invalid", "first"), "99999"),
        (after("unknown", "first"), "does not serve Kite"),
        (first.clone(), "listed twice"),
        (misspelt, "Relase"),
    ] {
        stack(&desk, &[first.clone(), other]);
        refused(&desk, "pkg apply .").has(&[words]);
    }
    let mut elsewhere = release("invalid", json!({}));
    elsewhere["metadata"]["namespace"] = format!("{}-new", desk.namespace().name()).into();
    stack(&desk, &[first.clone(), elsewhere]);
    refused(&desk, "pkg apply . --create-namespace").has(&["99999"]);
    stack(&desk, &[first]);
    refused(&desk, "pkg apply ./all.yaml -e prod").has(&["--environment is for a helmfile"]);
    refused(&desk, "pkg apply ./first").has(&["is a package"]);
    refused(&desk, "pkg diff ./all.yaml --set a=1").has(&["--set has no meaning for a stack"]);
    refused(&desk, "pkg status first --selector a=b").has(&["--selector has no meaning"]);
}

#[test]
fn a_selector_takes_some_releases_and_on_request_what_they_need() {
    let desk = Desk::new();
    let [db, _, docs] = simple(&desk, ["db", "api", "docs"]);
    let mut api = after("api", "db");
    api["metadata"]["labels"] = json!({"tier": "web"});
    stack(&desk, &[db, api, docs]);
    desk.fails("pkg apply ./all.yaml --selector tier=wbe").has(&["no release matches"]);
    desk.run("pkg apply ./all.yaml --selector tier=web");
    assert_eq!(maps(&desk), ["api"]);
    desk.run("pkg apply ./all.yaml --selector name=api --include-needs");
    assert_eq!(maps(&desk), ["api", "db"]);
    desk.run("pkg status ./all.yaml").has(&["not installed"]);
    desk.run("pkg uninstall ./all.yaml --selector name=db --dry-run").has(&["although `api` depends on it"]);
}

#[test]
fn a_paused_release_is_left_as_it_is_although_a_selected_one_needs_it() {
    let desk = Desk::new();
    simple(&desk, ["api"]);
    let fetch = json!([{"inline": {"paths": {"all.yaml": config_map("db", json!({})).to_string()}}}]);
    for (is_paused, expected) in [(true, vec!["api"]), (false, vec!["api", "db"])] {
        let spec = json!({"paused": is_paused, "fetch": fetch, "template": [{"ytt": {}}], "deploy": [{"kapp": {}}]});
        let db =
            json!({"apiVersion": "kappctrl.k14s.io/v1alpha1", "kind": "App", "metadata": {"name": "db"}, "spec": spec});
        stack(&desk, &[db, after("api", "db")]);
        desk.run("pkg apply ./all.yaml --selector name=api --include-needs");
        assert_eq!(maps(&desk), expected);
    }
}

#[test]
fn a_file_given_with_f_runs_in_order_and_reports_each_release_alone() {
    let desk = Desk::new();
    let [one, two] = simple(&desk, ["one", "two"]);
    desk.write("requests/all.yaml", format!("{two}\n---\n{one}"));
    let audit = desk.namespace().audit();
    let said = desk.run("pkg apply -f requests/all.yaml -o yaml");
    assert_eq!(said.documents().iter().map(|it| it["name"].clone()).collect::<Vec<_>>(), ["two", "one"]);
    let writes: Vec<String> = audit.writes().iter().map(|it| format!("{it:?}")).collect();
    let [two, one] = ["pkg.release.two", "pkg.release.one"].map(|name| move |it: &String| it.contains(name));
    assert!(writes.iter().rposition(two).unwrap() < writes.iter().position(one).unwrap(), "{writes:#?}");
}

#[test]
fn outdated_lists_what_is_behind_within_its_range_and_beyond() {
    let desk = Desk::new();
    let push = |name: &str, version: &str| {
        desk.package(name, version, &[&config_map(name, json!({}))]);
        desk.run(&format!("pkg push ./{name}"));
    };
    ["old", "fresh"].iter().for_each(|name| push(name, "1.0.0"));
    stack(&desk, &["old", "fresh"].map(|name| release(name, json!({"package": format!("{name}@1")}))));
    desk.run("pkg apply ./all.yaml");
    assert_eq!(desk.run("pkg outdated ./all.yaml -o json").json(), json!([]));
    ["1.1.0", "2.0.0", "3.0.0-rc.1"].iter().for_each(|version| push("old", version));
    let found = desk.run("pkg outdated ./all.yaml -o json").json();
    let row = |it: &serde_json::Value| json!([it["name"], it["installed"], it["wanted"], it["latest"]]);
    assert_eq!(
        found.as_array().unwrap().iter().map(row).collect::<Vec<_>>(),
        [json!(["old", "1.0.0", "1.1.0", "2.0.0"])]
    );
}

#[test]
fn outdated_reads_the_underscore_of_a_tag_as_a_plus() {
    let desk = Desk::new();
    let push = |version: &str| {
        desk.package("web", version, &[&config_map("web", json!({}))]);
        desk.run("pkg push ./web");
    };
    push("1.0.0+build.1");
    stack(&desk, &[release("web", json!({"package": "web:1.0.0_build.1"}))]);
    assert_eq!(desk.run("pkg outdated ./all.yaml -o json").json(), json!([]));
    desk.run("pkg apply ./all.yaml");
    push("1.1.0+build.2");
    let found = desk.run("pkg outdated ./all.yaml -o json").json();
    assert_eq!(
        json!([found[0]["installed"], found[0]["wanted"], found[0]["latest"]]),
        json!(["1.0.0+build.1", "1.0.0+build.1", "1.1.0+build.2"])
    );
}
