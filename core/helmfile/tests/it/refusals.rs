use crate::{Tree, assert_says};

#[test]
fn what_is_wrong_or_unsupported_in_a_release_is_named_with_its_line() {
    for (fields, cause) in [
        ("valeus: []", "did you mean `values`"),
        ("wait: soon", "must be true or false"),
        ("wait: 'true'", "must be true or false"),
        ("values: [null]", "must be a path or a map"),
        ("needs: [ghost], condition: false}\n- {name: b, chart: ./app", "`ghost`"),
        ("name: b", "given twice"),
        ("values: [absent.yaml]", "absent.yaml does not exist"),
        ("values: ['https://example.com/v.yaml']", "remote values file"),
        ("values: [{a: 'ref+vault://x'}]", "ref+vault://"),
        ("values: [ref.yaml]", "ref+awsssm://"),
        ("values: ['*.yaml*']", "may match one"),
        ("set: [{name: a, value: 'ref+vault://x'}]", "ref+vault://"),
        ("reuseValues: true", "`reuseValues` is not supported"),
        ("condition: a.b", "must end in `.enabled`"),
        ("condition: a.enabled", "no map `a`"),
        ("needs: [ghost]", "`ghost`"),
        ("needs: [a]", "a -> a"),
        ("inherit: [{template: ghost}]", "no release template `ghost`"),
        ("namespace: 'x{{`{{ .Release.Namespace }}`}}'", "without end"),
        ("dependencies: [{chart: ./absent}]", "there is no chart"),
        ("dependencies: [{chart: 's3://bucket/chart'}]", "`s3:`"),
        ("jsonPatches: [{target: {kind: A}}]", "has no `patch`"),
    ] {
        let said = Tree::of_release(fields).with("ref.yaml", "a: ref+awsssm://x").error();
        assert_says(&said, &["helmfile.yaml.gotmpl:2", cause]);
    }
}

#[test]
fn what_is_wrong_or_unsupported_in_a_file_is_named_with_its_line() {
    for (line, cause) in [
        ("relases: []", "did you mean `releases`"),
        ("bases: ['git::https://example.com/r.git@b.yaml']", "remote base"),
        ("bases: [absent.yaml]", "absent.yaml"),
        ("bases: [helmfile.yaml.gotmpl]", "a base cannot have bases"),
        ("helmfiles: ['git::https://example.com/r.git@b.yaml']", "remote helmfile"),
        ("helmfiles: [helmfile.yaml.gotmpl]", "limit of 32 levels"),
        ("environments: {default: {values: [v.hcl]}}", "HCL"),
        ("helmDefaults: {args: [--set=a=b]}", "`--set`"),
        ("{defaultInherit: a, templates: {a: {inherit: [{template: a}]}}}", "a -> a"),
        ("{{ `a: [` }}", "invalid YAML"),
    ] {
        let tree =
            Tree::new(&format!("# A comment.\n{line}\n---\nreleases: [{{name: a, chart: ./app}}]")).with("v.hcl", "");
        assert_says(&tree.error(), &["helmfile.yaml.gotmpl:2", cause]);
    }
}

#[test]
fn helmfiles_rules_of_layout_hold() {
    assert_says(&Tree::new("environments: {}\nreleases: []").error(), &["same part"]);
    assert_says(&Tree::new("releases: []\n---\nbases: []").error(), &["must come before"]);
    assert_says(&Tree::new("helmfiles: [a.yaml]").with("a.yaml", "namespace: {{ .Values.a }}").error(), &["`.gotmpl`"]);
}

#[test]
fn an_error_in_what_a_loop_printed_names_the_templates_line() {
    let helmfile =
        "values: []\n---\nreleases:\n{{- range until 5 }}\n- name: r{{ . }}\n  chart: ./app\n{{- end }}\n  typo: 1";
    assert_says(&Tree::new(helmfile).error(), &["`typo`", "helmfile.yaml.gotmpl:8"]);
}

#[test]
fn lists_that_double_with_each_template_meet_a_limit() {
    let helmfile = "templates:\n  t0: {needs: [a]}
{{- range until 30 }}
  t{{ add1 . }}: {inherit: [{template: t{{ . }}}, {template: t{{ . }}}]}
{{- end }}
releases: [{name: a, chart: ./app, inherit: [{template: t30}]}]";
    assert_says(&Tree::new(helmfile).error(), &["limit"]);
}
