#![cfg(unix)]

use pkg_document::ErrorKind;
use pkg_helmfile::Event;

use crate::{Tree, assert_says, node};

fn allowed(mut tree: Tree) -> Tree {
    tree.options.allow_exec = true;
    tree.options.command = "apply".into();
    tree
}

#[test]
fn nothing_runs_unless_it_is_allowed() {
    for (fields, named) in [
        ("hooks: [{name: one, command: touch}, {command: two}]", &["`one`", "`two`"][..]),
        ("postRenderer: ./sort", &["`./sort`"]),
        (r#"namespace: {{ exec "whoami" (list) }}"#, &["`whoami`"]),
        (r#"namespace: {{ envExec (dict) "whoami" (list) }}"#, &["`whoami`"]),
    ] {
        assert_says(&Tree::of_release(fields).error(), &[named, &["--allow-exec", "helmfile.yaml.gotmpl:2"]].concat());
    }
    assert_says(&Tree::new("hooks: [{command: top}]\nreleases: [{name: a, chart: ./app}]").error(), &["`top`"]);
    let unselected =
        "releases: [{name: a, chart: ./app}, {name: b, chart: ./app, condition: false, hooks: [{command: x}]}]";
    assert_eq!(Tree::new(unselected).selected(), ["a"]);
}

#[test]
fn exec_gets_its_arguments_variables_input_and_directory() {
    let call = r#"{{ "in" | envExec (dict "V" "var") "sh" (list "-c" "cat - here.txt; echo $V $0" "a;b") | trim }}"#;
    let tree = allowed(Tree::of_release(&format!("values: [{{said: {call}}}]")).with("here.txt", " file "));
    assert_eq!(tree.values(), node("said: in file var a;b"));
}

#[test]
fn prepare_hooks_run_before_the_values_are_read_and_others_on_request() {
    let tree = allowed(Tree::new("helmfiles: [plain.yaml]").with(
        "plain.yaml",
        r#"releases:
- name: a
  chart: ./app
  values: [made.yaml]
  hooks:
  - {events: [prepare], command: sh, args: [-c, 'echo "by: {{ .Release.Name }}" > made.yaml']}
  - {name: tell, events: [postsync], showlogs: true, command: echo, args: ['{{ .HelmfileCommand }} {{ .Event.Error }}']}
  - {name: fails, events: [cleanup], command: sh, args: [-c, 'echo why >&2; exit 3']}"#,
    ));
    assert_eq!(tree.values(), node("by: a"));
    let hooks = tree.read().releases.remove(0).hooks;
    assert_eq!(hooks.names(Event::PostSync), ["tell"]);
    assert_eq!(hooks.run(Event::PostSync, Some("late"), &tree, &tree.sources).unwrap()[0].text, "apply late\n");
    let error = hooks.run(Event::Cleanup, None, &tree, &tree.sources).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Hook);
    assert_says(&error.to_string(), &["cleanup hook `fails`", "why"]);
}

#[test]
fn a_hooks_log_shows_no_part_of_a_secret() {
    let long = "k".repeat(300) + "-tail";
    let hook = format!("{{events: [postsync], showlogs: true, command: echo, args: [a, hunter2-admin, b, {long}]}}");
    let tree = allowed(Tree::new(&format!("releases: [{{name: a, chart: ./app, hooks: [{hook}]}}]")));
    let hooks = tree.read().releases.remove(0).hooks;
    ["hunter2", "hunter2-admin", &long].iter().for_each(|secret| _ = tree.sources.secrets().discover(secret));
    assert_eq!(hooks.run(Event::PostSync, None, &tree, &tree.sources).unwrap()[0].text, "a (hidden) b (hidden)");
}

#[test]
fn a_post_renderer_changes_the_objects() {
    let tree = allowed(Tree::of_release("postRenderer: sed, postRendererArgs: [s/old/new/]"));
    let objects = tree.content().post_renderer.unwrap().run(&[node("a: old")], &tree, &tree.sources).unwrap();
    assert_eq!(objects, [node("a: new")]);
}
