//! How much of a large difference is shown.

use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};
use crate::scene::with;

fn sides(objects: impl Fn(&str) -> Vec<Value>) -> Desk {
    let desk = Desk::offline();
    for side in ["old", "new"] {
        desk.write(
            &format!("{side}/all.yaml"),
            objects(side).iter().map(|it| format!("---\n{it}\n")).collect::<String>(),
        );
    }
    desk
}

#[test]
fn a_change_that_many_objects_share_is_shown_once_after_the_restart() {
    let desk = sides(|side| {
        let map = |index| with(config_map(&format!("c{index}"), json!({})), "metadata.labels", json!({"chart": side}));
        (0..100).map(map).chain([deployment("web", &format!("web:{side}"))]).collect()
    });
    let said = desk.run("pkg compare ./old ./new");
    said.has(&["100 objects alike", "web:new", "101 changed"]);
    assert_eq!(
        (said.stdout.lines().nth(1), said.stdout.matches("labels.chart").count()),
        (Some("Restarts: Deployment/web"), 1)
    );
    assert_eq!(desk.run("pkg compare ./old ./new --full").stdout.matches("labels.chart").count(), 100);
}

#[test]
fn hooks_share_a_change_with_the_objects() {
    let desk = Desk::new();
    desk.write(
        "app/templates/all.yaml",
        "
        {{- range until 9 }}
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: c{{ . }}
          labels: {chart: v{{ $.Chart.Version }}}
          {{ if lt . 4 }}annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}{{ end }}
        {{- end }}",
    );
    desk.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    desk.run("pkg install app ./app");
    desk.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.1}");
    let said = desk.run("pkg diff app ./app");
    said.has(&["9 objects alike", "Hook (pre-upgrade): ConfigMap/c0, ConfigMap/c1,"]);
    assert_eq!(said.stdout.matches("labels.chart").count(), 1);
}

#[test]
fn warnings_of_one_kind_become_one() {
    let desk = Desk::new();
    let reader = |index| {
        let from = json!([{"secretRef": {"name": format!("absent{index}")}}]);
        with(deployment(&format!("web{index}"), "web:1"), "spec.template.spec.containers.0.envFrom", from)
    };
    desk.write("app/all.yaml", (0..9).map(|index| format!("---\n{}\n", reader(index))).collect::<String>());
    let said = desk.run("pkg diff app ./app");
    assert_eq!(said.stderr.matches("warning").count(), 2, "{}", said.stderr);
    assert!(said.stderr.contains("8 more like") && said.stderr.contains("`absent1`"), "{}", said.stderr);
    assert_eq!(desk.run("pkg diff app ./app --full").stderr.matches("warning").count(), 9);
}

#[test]
fn two_revisions_of_a_release_are_compared_without_their_secrets() {
    let desk = Desk::new();
    for (command, word) in [("install", "first"), ("upgrade", "second"), ("upgrade", "third")] {
        let data = json!({"password": format!("{word}-hunter2")});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data});
        desk.write("app/all.yaml", format!("{}\n---\n{secret}", config_map("settings", json!({"word": word}))));
        desk.run(&format!("pkg {command} app ./app"));
    }
    let said = desk.exits(2, "pkg compare app --revision 1 --detailed-exitcode");
    said.has(&["with revision 3", "-   first", "+   third", "Secret/login"]).lacks(&["hunter2", "second"]);
    desk.run("pkg compare app --revision 1 --to-revision 2").has(&["+   second"]);
    desk.run("pkg compare app --revision 3 --detailed-exitcode").has(&["No object differs."]);
    desk.fails("pkg compare app --revision 9").has(&["revision 9"]);
    desk.fails("pkg compare app --revision 1 --set a=b").has(&["--set"]);
}

#[test]
fn long_lines_texts_and_lists_show_what_changes() {
    let desk = sides(|side| {
        let numbers: Vec<String> = (0..2000).map(|number| format!("n{number}")).collect();
        let words = [&numbers[..], &[side.to_owned()], &numbers[..]].concat();
        let web = with(deployment("web", "web:1"), "spec.template.spec.containers.0.args", json!(words));
        vec![config_map("settings", json!({"line": words.join(","), "text": words.join("\n")})), web]
    });
    let said = desk.run("pkg compare ./old ./new").stdout;
    assert!(
        said.len() < 1500 && said.lines().filter(|line| line.starts_with("  + ") && line.contains("new")).count() == 3,
        "{said}"
    );
}

#[test]
fn markdown_fits_in_a_comment_and_says_what_it_left_out() {
    let desk = sides(|side| {
        let maps = (0..1500).map(|index| config_map(&format!("c{index}"), json!({"a": format!("{side} ``` {index}")})));
        maps.chain((side == "old").then(|| deployment("zebra", "web:1"))).collect()
    });
    let said = desk.run("pkg compare ./old ./new -o markdown");
    said.has(&["Deletions: Deployment/zebra", "#### removed ` Deployment/zebra `", "````diff", "left out"]);
    assert!(said.stdout.len() <= 65_536);
}
