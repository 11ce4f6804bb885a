use crate::{Tree, assert_says};

fn tree(template: &str) -> Tree {
    let helmfile =
        "values: [{a: {b: 1, none: null}, list: [x]}]\n---\nreleases: [{name: a, chart: ./app, values: [v/t.gotmpl]}]";
    let mut tree = Tree::new(helmfile)
        .with("v/t.gotmpl", template)
        .with("v/_helpers.tpl", r#"{{ define "greet" }}hello {{ . }}{{ end }}"#)
        .with("v/files/one.txt", "{{ .Release.Name }}")
        .with("v/files/sub/two.txt", "");
    tree.variables.insert("REGION", "north");
    tree
}

#[test]
fn functions_give_what_helmfile_gives() {
    for (template, expected) in [
        (r#"{{ .Values | get "a.b" }} {{ .Values | get "a.c" "d" }} {{ .Values | getOrNil "x.y" }}"#, "1 d <no value>"),
        (r#"{{ get "Release.Name" . }} {{ sprigGet .Values.a "b" }} {{ .Values.a.none }}"#, "a 1 <no value>"),
        ("{{ toYaml .Values }}", "a:\n  b: 1\n  none: null\nlist:\n  - x\n"),
        (r#"{{ typeOf .Values.a.b }} {{ (fromYaml "n: 10000000").n }} {{ fromJson "[1]" }}"#, "int 10000000 [1]"),
        (r#"{{ .Values | setValueAtPath "a.b" 2 | get "a.b" }}"#, "2"),
        (r#"{{ env "REGION" }}{{ env "NONE" }} {{ requiredEnv "REGION" }}"#, "north north"),
        (r#"{{ expandenv "$REGION-${REGION}x $NONE $" }}"#, "north-northx  $"),
        (r#"{{ tpl (readFile "files/one.txt") . }} {{ include "greet" "you" }}"#, "a hello you"),
        (r#"{{ readDir "./files" }} {{ isDir "files" }} {{ isFile "files" }}"#, "[files/one.txt] true false"),
        (r#"{{ range readDirEntries "files" }}{{ .Name }}:{{ .IsDir }} {{ end }}"#, "one.txt:false sub:true "),
        (r#"{{ fetchSecretValue "plain" }} {{ .Release.Labels.chart }}"#, "plain app"),
    ] {
        assert_eq!(&*tree(template).content().values[0].text, expected, "{template}");
    }
}

#[test]
fn a_failing_template_names_its_line() {
    for (template, cause) in [
        ("{{ .Values.lst }}", "did you mean `list`"),
        (r#"{{ .Values | get "a.c" }}"#, "no value exists"),
        (r#"{{ requiredEnv "NONE" }}"#, "`NONE`"),
        (r#"{{ fromYaml "[" }}"#, "invalid YAML"),
        (r#"{{ lookup "v1" "Secret" "" "" }}"#, "not defined"),
        (r#"{{ fetchSecretValue "ref+vault://a" }}"#, "ref+vault://"),
        (r#"{{ readFile "../../elsewhere" }}"#, "outside"),
    ] {
        assert_says(&tree(&format!("\n{template}")).error(), &["t.gotmpl:2", cause]);
    }
}

#[test]
fn what_one_release_sets_in_the_values_is_there_for_the_next() {
    let tree = Tree::new("values: [{a: 1}]\n---\nreleases: [{name: a, chart: ./app, values: [1.gotmpl, 2.gotmpl]}]")
        .with("1.gotmpl", r#"{{ $_ := set .Values "b" (list 2) }}"#)
        .with("2.gotmpl", "{{ toJson .Values }}");
    assert_eq!(&*tree.content().values[1].text, r#"{"a":1,"b":[2]}"#);
}

#[test]
fn passwords_from_one_master_key_count_as_one_slow_call() {
    let template = r#"{{ range until 300 }}{{ derivePassword 1 "long" "password" "user" "example.com" }} {{ end }}"#;
    assert_eq!(&*tree(template).content().values[0].text, "ZedaFaxcZaso9* ".repeat(300));
}
