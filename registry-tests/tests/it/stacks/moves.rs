//! Objects that pass from one release to another.

use serde_json::json;

use super::{after, chart, maps, release, results, simple, stack};
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, claims, job, pods, refused, uid};

#[test]
fn an_object_moves_whichever_release_goes_first() {
    for order in [[after("old", "new"), release("new", json!({}))], [release("old", json!({})), after("new", "old")]] {
        let desk = Desk::new();
        let (web, data, [old, new]) =
            (deployment("web", "web:1"), super::data(), ["old", "new"].map(|it| config_map(it, json!({}))));
        desk.package("old", "1.0.0", &[&old, &web, &data]);
        desk.package("new", "1.0.0", &[&new]);
        stack(&desk, &order);
        desk.run("pkg apply ./all.yaml --timeout 30s");
        let state = || (uid(&desk, "apps/v1", "deployments/web"), pods(&desk, 1), claims(&desk));
        let before = state();
        desk.package("old", "1.1.0", &[&old]);
        desk.package("new", "1.1.0", &[&new, &web, &data]);
        desk.run("pkg apply ./all.yaml --delete-data").has(&["moves here from", "it moves to"]).lacks(&["restarts"]);
        desk.run("pkg apply ./all.yaml").has(&["2 unchanged"]).lacks(&["upgraded"]);
        desk.run("pkg uninstall old --delete-data");
        assert_eq!(state(), before);
    }
}

#[test]
fn a_renamed_release_keeps_its_password_and_the_old_one_waits_for_it() {
    let desk = Desk::new();
    let login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: {{ randAlphaNum 20 | quote }}}}";
    chart(&desk, "app", &format!("{login}\n---\n{{{{ if .Values.broken }}}}{}{{{{ end }}}}", job("check", "crash:1")));
    let named = |name: &str, broken: bool| [release(name, json!({"package": "./app", "values": {"broken": broken}}))];
    stack(&desk, &named("old", false));
    desk.run("pkg apply ./all.yaml --stack shop");
    let state = || ["/data", "/metadata/uid"].map(|part| desk.get("v1", "secrets/login").pointer(part).cloned());
    let before = state();
    stack(&desk, &named("new", true));
    assert_eq!(
        results(&desk.fails("pkg apply ./all.yaml --stack shop --prune -o json")),
        ["new failed", "old skipped"]
    );
    stack(&desk, &named("new", false));
    assert_eq!(
        results(&desk.run("pkg apply ./all.yaml --stack shop --prune -o json")),
        ["new installed", "old uninstalled"]
    );
    assert_eq!(state(), before);
}

#[test]
fn single_releases_hand_objects_over_when_told() {
    let desk = Desk::new();
    simple(&desk, ["app"]);
    desk.run("pkg install first ./app");
    let before = uid(&desk, "v1", "configmaps/app");
    refused(&desk, "pkg install second ./app").has(&["--adopt-from first"]);
    refused(&desk, "pkg install second ./app --adopt-from other").has(&["belongs to"]);
    desk.run("pkg diff second ./app --adopt-from first --save-plan move.plan");
    desk.run("pkg upgrade second --plan move.plan");
    desk.run("pkg uninstall first");
    desk.run("pkg uninstall second --keep-objects").has(&["keep ConfigMap/app"]);
    assert_eq!(desk.run("pkg list -o json").json(), json!([]));
    desk.run("pkg install third ./app --adopt-from second");
    assert_eq!(uid(&desk, "v1", "configmaps/app"), before);
    desk.run("pkg uninstall third");
    assert_eq!(maps(&desk), [""; 0]);
}

#[test]
fn an_object_stays_with_its_release_until_the_other_has_taken_it() {
    let desk = Desk::new();
    let (documents, moving) = (simple(&desk, ["old", "new"]), config_map("moving", json!({})));
    desk.package("old", "1.0.0", &[&config_map("old", json!({})), &moving]);
    stack(&desk, &documents);
    desk.run("pkg apply ./all.yaml");
    simple(&desk, ["old"]);
    std::fs::remove_dir_all(desk.path("new")).unwrap();
    chart(
        &desk,
        "new",
        &format!("{moving}\n---\n{}", annotated(job("check", "crash:1"), "helm.sh/hook", "pre-upgrade")),
    );
    desk.run("pkg diff ./all.yaml --selector name=old").has(&["select both releases"]);
    assert_eq!(results(&desk.fails("pkg apply ./all.yaml -o json")), ["old upgraded", "new failed"]);
    desk.run("pkg uninstall ./all.yaml");
    assert_eq!(maps(&desk), [""; 0]);
}
