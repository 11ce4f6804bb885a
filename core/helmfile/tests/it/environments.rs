use crate::{Tree, assert_says, node};

const ECHO: &str = "releases:\n- {name: a, chart: ./app, values: [{{ toJson .Values }}]}\n";

#[test]
fn defaults_environment_and_command_line_merge_each_in_their_own_way() {
    let mut tree = Tree::new(&format!(
        "values: [{{kept: 1, list: [a, b], map: {{x: 1}}}}]
environments:
  prod:
    values: [{{kept: null, map: {{z: 2}}, gone: 1}}, 'env/*.yaml*']
---
{ECHO}"
    ))
    .with("env/1.yaml", "gone: null\nword: yes\n")
    .with("env/2.yaml.gotmpl", "name: {{ .Environment.Name }}\n");
    tree.options.environment = Some("prod".into());
    tree.options.state_values = vec!["list[1]=c,map.x=5".into()];
    assert_eq!(tree.values(), node("{kept: 1, list: [a, c], map: {x: 5, z: 2}, gone: null, word: 'yes', name: prod}"));
}

#[test]
fn with_the_fallback_strategy_the_first_file_wins_and_the_next_sees_it() {
    let head = "environments: {default: {mergeStrategy: fallback, values: [{a: 1}, more.yaml.gotmpl]}}\n---\n";
    let tree = Tree::new(&format!("{head}{ECHO}")).with("more.yaml.gotmpl", "a: 2\nb: {{ .Values.a }}");
    assert_eq!(tree.values(), node("{a: 1, b: 1}"));
}

#[test]
fn bases_add_to_lists_and_later_parts_replace_them() {
    let tree = Tree::new("bases: [sub/one.yaml, sub/two.yaml]\n---\nbases: [sub/b.yaml]\nreleases: [{name: c, chart: ./app, values: [{{ toJson .Values }}]}]")
        .with("sub/one.yaml", "environments: {default: {values: [beside.yaml]}}\n---\nreleases: [{name: lost, chart: ./app}]")
        .with("sub/two.yaml", "environments: {default: {values: [{two: 2}]}}")
        .with("sub/b.yaml", "releases: [{name: b, chart: ./app, installed: false}]")
        .with("beside.yaml", "one: 1");
    assert_eq!(tree.selected(), ["b", "c"]);
    assert_eq!(tree.values(), node("{one: 1, two: 2}"));
    assert_says(&tree.warnings(), &["replaced by those of a later part"]);
}

#[test]
fn a_template_is_rendered_by_parts_as_a_base_and_whole_as_values() {
    let tree = Tree::new("bases: [both.yaml.gotmpl]\nreleases: [{name: a, chart: ./app, values: [both.yaml.gotmpl]}]")
        .with("both.yaml.gotmpl", "commonLabels:\n  a: x{{ 1 }}\n---\ncommonLabels:\n  b: x{{ 2 }}\n");
    assert_eq!(&*tree.content().values[0].text, "commonLabels:\n  a: x1\n---\ncommonLabels:\n  b: x2\n");
}

#[test]
fn a_nested_helmfile_gets_only_what_its_entry_passes() {
    let parent = "values: [{parent: 1}]\ncommonLabels: {team: a}\n---\nhelmfiles:\n- {path: 'sub/*.gotmpl', ENTRY}";
    let child = format!("values: [{{own: 1, given: 0}}]\n---\n{}", ECHO.replace("./app", "../app"));
    let tree = Tree::new(&parent.replace("ENTRY", "values: [{given: 2}]")).with("sub/child.yaml.gotmpl", &child);
    assert_eq!(tree.values(), node("{own: 1, given: 2}"));
    assert!(!tree.read().releases[0].labels.contains_key("team"));

    let tree = tree.with("helmfile.yaml.gotmpl", &parent.replace("ENTRY", "inherits: [environments, commonLabels]"));
    assert_eq!(tree.values(), node("{own: 1, given: 0, parent: 1}"));
    assert_eq!(tree.read().releases[0].labels["team"], "a");
}

#[test]
fn a_file_without_the_environment_is_passed_over() {
    let mut tree =
        Tree::new("environments: {prod: {}}\n---\nhelmfiles: [helmfile.d]\nreleases: [{name: top, chart: ./app}]")
            .with("helmfile.d/2.yaml", "environments:\n  prod:\n---\nreleases: [{name: two, chart: ../app}]")
            .with("helmfile.d/1.yaml", "releases: [{name: one, chart: ../app}]");
    assert_eq!(tree.selected(), ["one", "two", "top"]);
    assert_eq!(tree.read().releases.iter().map(|release| release.file_order).collect::<Vec<_>>(), [0, 1, 2]);
    tree.options.environment = Some("prod".into());
    assert_eq!(tree.selected(), ["two", "top"]);
    tree.options.environment = Some("prd".into());
    assert_says(&tree.error(), &["`prd`", "did you mean `prod`"]);
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let text = format!("\u{feff}values: [v.yaml]\n---\n{ECHO}").replace('\n', "\r\n");
    assert_eq!(Tree::new(&text).with("v.yaml", "\u{feff}a: b\r\n").values(), node("a: b"));
}

#[test]
fn a_helmfile_is_found_by_its_name() {
    let tree = Tree::new("").with("other/helmfile.d/a.yaml", "");
    for (path, found) in [
        ("", Some("helmfile.yaml.gotmpl")),
        ("helmfile.yaml.gotmpl", Some("helmfile.yaml.gotmpl")),
        ("other", Some("other/helmfile.d")),
        ("app", None),
        ("app/Chart.yaml", None),
    ] {
        assert_eq!(pkg_helmfile::find(&tree.path(path)), found.map(|found| tree.path(found)), "{path}");
    }
}
