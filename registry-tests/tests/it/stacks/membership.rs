//! A named stack, and the releases that leave it.

use serde_json::json;

use super::{after, maps, release, results, simple, stack};
use crate::desk::{Desk, config_map};
use crate::scene::{claim, claims, refused};

#[test]
fn only_prune_uninstalls_what_has_left_and_in_reverse() {
    let desk = Desk::restricted();
    let [kept, db, _, _] = simple(&desk, ["kept", "db", "api", "stranger"]);
    desk.package("db", "1.0.0", &[&config_map("db", json!({})), &claim("data", "")]);
    desk.run("pkg install ./stranger");
    stack(&desk, &[kept.clone(), db, after("api", "db")]);
    desk.run("pkg apply ./all.yaml");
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
