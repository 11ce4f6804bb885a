//! A named stack, and the releases that leave it.

use serde_json::json;

use super::{after, maps, release, results, simple, stack};
use crate::desk::{Desk, config_map};
use crate::scene::{claims, refused};

#[test]
fn only_prune_uninstalls_what_has_left_and_in_reverse() {
    let desk = Desk::restricted();
    let [kept, db, _, _] = simple(&desk, ["kept", "db", "api", "stranger"]);
    desk.package("db", "1.0.0", &[&config_map("db", json!({})), &super::data()]);
    desk.run("pkg install ./stranger");
    stack(&desk, &[kept.clone(), db, after("api", "db")]);
    desk.run("pkg apply ./all.yaml --timeout 30s");
    // Joining a stack makes no revision.
    assert_eq!(
        results(&desk.run("pkg apply ./all.yaml --stack prod -o json")),
        ["kept unchanged", "db unchanged", "api unchanged"]
    );

    stack(&desk, &[after("kept", "db")]);
    refused(&desk, "pkg apply ./all.yaml --stack prod --prune").has(&["has left the stack"]);
    stack(&desk, &[kept]);
    desk.run("pkg diff ./all.yaml --stack prod --detailed-exitcode").has(&["No longer in the stack", "/api", "/db"]);
    desk.run("pkg apply ./all.yaml --stack prod --prune --selector name=kept").has(&["prunes nothing"]);
    desk.write("empty/values.yaml", "a: 1");
    refused(&desk, "pkg apply ./empty --stack prod --prune").has(&["holds no Release"]);
    assert_eq!(maps(&desk), ["api", "db", "kept", "stranger"]);

    let said = desk.run("pkg apply ./all.yaml --stack prod --prune -o json");
    assert_eq!(results(&said), ["kept unchanged", "api uninstalled", "db uninstalled"]);
    assert_eq!(maps(&desk), ["kept", "stranger"]);
    assert_eq!(claims(&desk), ["data"]);
}

#[test]
fn a_stack_never_prunes_another_of_its_name_or_takes_a_rivals_member() {
    let desks = [Desk::new(), Desk::new()];
    for (desk, name) in desks.iter().zip(["ours", "theirs"]) {
        stack(desk, &simple(desk, [name]));
        desk.run("pkg apply ./all.yaml --stack shop --prune").lacks(&["uninstall"]);
    }
    let desk = &desks[0];
    refused(desk, "pkg apply ./all.yaml --stack other").has(&["member of the stack `shop`"]);
    desk.run("pkg apply ./all.yaml --stack other --adopt");
    stack(desk, &[release("next", json!({"package": "./next"}))]);
    simple(desk, ["next"]);
    desk.run("pkg apply ./all.yaml --stack shop --prune");
    assert_eq!(maps(desk), ["next", "ours"]);
}

#[test]
fn a_document_that_is_only_hard_to_see_is_never_taken_for_one_that_has_left() {
    let desk = super::encrypted::with_key(Desk::new());
    simple(&desk, ["one", "two"]);
    let [one, two] = ["one", "two"].map(|name| release(name, json!({"package": desk.path(name)})));
    desk.write("prod/one.yaml", one);
    desk.write("prod/two.yaml", &two);
    desk.run("pkg apply ./prod --stack unseen");
    let prune = "pkg apply ./prod --stack unseen --prune";
    for text in [json!([two]).to_string(), two.to_string().replace("kind", "Kind").replace("apiVersion", "apiversion")]
    {
        desk.write("prod/two.yaml", text);
        refused(&desk, prune).has(&["prod/two.yaml"]);
    }
    super::encrypted::encrypt(&desk, "prod/two.yaml", &two.to_string(), "");
    refused(&desk, prune).has(&["itself encrypted"]);
    std::fs::remove_file(desk.path("prod/two.yaml")).unwrap();
    super::chart(&desk, "prod/web", "{{ .NotYaml }}: [");
    desk.write("prod/web/two.yaml", &two);
    desk.run(prune).has(&["2 unchanged"]);
    desk.write("prod/helmfile.yaml", "releases: [{name: one, chart: ./web, installed: false}]");
    refused(&desk, prune).has(&["both a helmfile and Release documents"]);
    refused(&desk, "pkg apply ./prod/helmfile.yaml --stack unseen --prune").has(&["never pruned"]);
}
