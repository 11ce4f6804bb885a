//! The three forms of overlay, their order, and their mistakes.

use pkg_render::{Action, Inputs, overlay_targets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{POD, assert_says, attempt, failure, files, inputs, overlay, package, read};

const YTT: &str = "#@ load(\"@ytt:overlay\", \"overlay\")\n#@overlay/match by=overlay.subset({\"kind\": \"Pod\"})\n---\n\
                   spec:\n  containers:\n  #@overlay/match by=\"name\"\n  - name: main\n    image: new\n";
const STRATEGIC: &str =
    "kind: Pod\nmetadata: {name: web, namespace: ops}\nspec: {containers: [{name: main, image: new}]}";
const JSON: &str = "target: {kind: Pod, name: web}\npatch: [{op: replace, path: /spec/containers/0/image, value: new}]";

fn with(text: &str) -> Inputs {
    Inputs { overlays: vec![overlay(text)], ..inputs() }
}

#[test]
fn the_three_forms_do_the_same() {
    for text in [YTT, STRATEGIC, JSON] {
        let (rendered, warnings) = attempt(package(&[]), &with(text)).unwrap();
        assert_eq!(rendered.documents, [read(&POD.replace("image: i", "image: new"))]);
        assert_eq!(rendered.effects[0].changes[0].paths, ["spec.containers[name=main].image"]);
        assert_eq!(warnings, "");
    }
}

#[test]
fn the_packages_run_first_then_the_profiles_then_the_users() {
    let append = |word: &str| format!("target: {{kind: Pod}}\npatch: [{{op: add, path: /log/-, value: {word}}}]");
    let (start, own, profile) = ("kind: Pod\nmetadata: {name: web}\nlog: []", append("own"), append("profile"));
    let package = package(&[
        ("overlays/a.yaml", start),
        ("overlays/b.yml", own.as_str()),
        ("profiles/prod/overlays/a.yaml", profile.as_str()),
    ]);
    let (rendered, _) = attempt(package, &Inputs { profile: Some("prod".into()), ..with(&append("user")) }).unwrap();
    assert_eq!(rendered.documents[0]["log"], read("[own, profile, user]"));
}

#[test]
fn objects_are_added_and_removed() {
    let text = "{apiVersion: v1, kind: Secret, metadata: {name: s}, $patch: add}\n---\n\
                {kind: Pod, metadata: {name: web}, $patch: delete}";
    let (rendered, _) = attempt(package(&[]), &with(text)).unwrap();
    assert_eq!(rendered.documents, [read("{apiVersion: v1, kind: Secret, metadata: {name: s}}")]);
    let actions: Vec<Action> = rendered.effects[0].changes.iter().map(|change| change.action).collect();
    assert_eq!(actions, [Action::Added, Action::Removed]);
}

#[test]
fn mistakes_name_the_overlay_and_what_is_there() {
    for (text, words) in [
        (STRATEGIC.replace("web", "wbe"), ["Pod/wbe", "Pod/web"]),
        (JSON.replace("web", "wbe"), ["Pod/wbe", "Pod/web"]),
        (STRATEGIC.replace("main, image: new", "old, args: [x]"), ["name=old", "name=main"]),
        (format!("{POD}$patch: add"), ["two of", "Pod/web"]),
        (
            "target: {kind: Pod}\npatch: [{op: add, path: /spec/containers/-, value: {name: main}}]".into(),
            ["two", "main"],
        ),
        ("spec: {}".into(), ["not an overlay", "#@overlay/match"]),
    ] {
        let said = failure(package(&[]), &with(&text));
        assert_says(&said, &words);
        assert_says(&said, &["mine.yaml"]);
    }
}

#[test]
fn a_secret_is_recognised_only_if_it_is_aimed_at_the_release() {
    let inputs = inputs();
    let (rendered, _) = attempt(package(&[]), &inputs).unwrap();
    let objects = rendered.resources("ops").unwrap();
    let aimed = |text: &str| overlay_targets(&files("s", &[("key", text)]), &objects, &rendered.values, &inputs.target);
    assert!(aimed(YTT) && aimed(STRATEGIC) && aimed(JSON));
    assert!(!aimed("hunter2") && !aimed(POD) && !aimed(&YTT.replace("Pod", "Job")));
}

#[test]
fn a_label_selector_picks_every_match_and_needs_one() {
    let labelled =
        |name: &str, tier: &str| POD.replace("{name: web}", &format!("{{name: {name}, labels: {{tier: {tier}}}}}"));
    let pods = [labelled("a", "front"), labelled("b", "back"), labelled("c", "db")].join("---\n");
    let files = || package(&[("templates/pod.yaml", &pods)]);
    let by = |selector: &str| with(&JSON.replace("kind: Pod, name: web", &format!("labelSelector: '{selector}'")));
    let (rendered, _) = attempt(files(), &by("tier in (front, db)")).unwrap();
    let images: Vec<&str> = rendered.documents.iter().map(|pod| pod["spec"]["containers"][0]["image"].text()).collect();
    assert_eq!(images, ["new", "i", "new"]);
    assert_says(&failure(files(), &by("tier=cache")), &["no object matches", "tier=cache", "mine.yaml:1"]);
    assert_says(&failure(files(), &by("tier in front")), &["not a valid term"]);
}

/// A ytt overlay for the objects of one name. One that is not `by_name` hides that in a function, so it tries them all.
fn change(action: usize, (name, other): (u8, u8), by_name: bool) -> String {
    let subset = format!("overlay.subset({{'metadata': {{'name': 'n{name}'}}}})");
    let by = if by_name { subset } else { format!("lambda i, l, r: {subset}(i, l, r)") };
    let object = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: n{other}}}}}");
    let body = [
        format!("---\n#@overlay/match missing_ok=True\nmark: {other}"),
        format!("---\nmetadata: {{name: n{other}}}"),
        "#@overlay/remove\n---".to_owned(),
        format!("#@overlay/insert after=True\n--- {object}"),
        format!("#@overlay/replace\n--- {{apiVersion: v1, kind: List, items: [{object}]}}"),
    ];
    format!("#@overlay/match by={by}, expects=\"0+\"\n{}\n", body[action])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn finding_objects_by_name_gives_what_trying_them_all_does(
        files in prop::collection::vec(prop::collection::vec((0..5usize, (0..8u8, 0..12u8)), 1..4), 1..5),
    ) {
        let objects: String = (0..6).map(|at| format!("--- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: n{at}}}}}\n")).collect();
        let [by_name, by_trying] = [true, false].map(|by_name| {
            let text = |changes: &Vec<_>| changes.iter().map(|(action, names)| change(*action, *names, by_name)).collect::<String>();
            let overlays = files.iter().map(|it| overlay(&format!("#@ load('@ytt:overlay', 'overlay')\n{}", text(it))));
            let outcome = attempt(package(&[("templates/pod.yaml", &objects)]), &Inputs { overlays: overlays.collect(), ..inputs() });
            outcome.map(|(rendered, _)| (rendered.documents, rendered.effects)).map_err(|error| error.lines().next().map(str::to_owned))
        });
        prop_assert_eq!(by_name, by_trying);
    }
}

#[test]
fn an_overlay_that_fails_leaves_nothing_for_the_next_to_trip_over() {
    let half = "{kind: Pod, metadata: {name: web}, $patch: delete}\n---\n{kind: Pod, metadata: {name: absent}}";
    let said = failure(package(&[]), &Inputs { overlays: vec![overlay(half), overlay(STRATEGIC)], ..inputs() });
    assert_eq!(said.matches("no object matches").count(), 1, "{said}");
}
