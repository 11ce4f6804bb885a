use std::time::Duration;

use crate::{Tree, assert_says, node};

const SHOP: &str = "values: [{extra: {enabled: false}}]
commonLabels: {site: eu}
releases:
- {name: web, namespace: shop, chart: ./app, labels: {tier: front}, needs: [api]}
- {name: api, namespace: shop, chart: ./app, labels: {tier: back}, needs: [data/db, extra]}
- {name: db, namespace: data, chart: ./app}
- {name: extra, namespace: shop, chart: ./app, condition: extra.enabled, values: [absent.yaml]}
";

#[test]
fn selectors_and_needs_choose_the_releases() {
    for (selectors, include_needs, expected) in [
        (&[][..], false, "shop/web shop/api data/db"),
        (&["tier!=front,site=eu"], false, "shop/api data/db"),
        (&["name=web", "namespace=data"], false, "shop/web data/db"),
        (&["name=web"], true, "shop/web shop/api data/db"),
    ] {
        let mut tree = Tree::new(SHOP);
        tree.options.selectors = selectors.iter().map(ToString::to_string).collect();
        tree.options.include_needs = include_needs;
        assert_eq!(tree.selected().join(" "), expected);
    }
    let releases = Tree::new(SHOP).read().releases;
    assert_eq!(releases[1].needs, [releases[2].id.clone(), releases[3].id.clone()]);
    assert!(!releases[3].enabled && releases[3].content.is_none());
}

#[test]
fn a_given_namespace_replaces_every_one() {
    let mut tree = Tree::new(SHOP);
    tree.options.namespace = Some("trial".into());
    assert_eq!(tree.selected(), ["trial/web", "trial/api", "trial/db"]);
    assert_eq!(tree.read().releases[1].needs[0].to_string(), "trial/db");
}

#[test]
fn templates_are_inherited_and_then_rendered_for_each_release() {
    let tree = Tree::new("helmfiles: [plain.yaml]").with("a.yaml", "file: a").with(
        "plain.yaml",
        r#"defaultInherit: base
templates:
  base: {chart: ./app, version: 1.10, values: ['{{ .Release.Name }}.yaml'], wait: true}
  more:
    namespace: '{{ .Release.Name }}-ns'
    set: [{name: dropped, value: 1}]
    valuesTemplate: [{where: '{{ .Release.Namespace }}@{{ .Release.ChartVersion }}', file: early}]
    installedTemplate: '{{ eq .Release.Name "a" }}'
releases:
- {name: a, inherit: [{template: more, except: [set]}], wait: false}
- {name: b, inherit: [{template: more}]}
"#,
    );
    assert_eq!(tree.values(), node("{where: a-ns@1.10, file: a}"));
    let releases = tree.read().releases;
    assert!(releases[1].selected && !releases[1].installed && releases[1].content.is_none());
    assert_eq!(releases[0].options.wait, Some(true));
    assert_says(&tree.warnings(), &["`wait: false` does not replace"]);
}

#[test]
fn settings_keep_their_spelling_and_follow_helms_order() {
    let tree = Tree::of_release(
        "setString: [{name: a, value: 1}], set: [{name: a, value: 2}, {name: b, value: 1.10}, {name: c, value: 'x,{y}'}, \
         {name: d, values: [1, 'p,q']}, {name: e, file: e.txt}, {name: f, value: ''}]",
    )
    .with("e.txt", "a,b\n");
    assert_eq!(tree.values(), node(r#"{a: '1', b: '1.10', c: 'x,{y}', d: [1, 'p,q'], e: "a,b\n"}"#));
    assert_says(&tree.warnings(), &["`f` has no value"]);
}

#[test]
fn a_plain_values_file_is_handed_on_as_it_is() {
    let text = "# ref+vault://only/a/comment\r\na: '{{ b }}'\r\n";
    let tree = Tree::of_release("missingFileHandler: Debug, values: [absent.yaml, v.yaml]").with("v.yaml", text);
    let values = tree.content().values;
    assert_eq!((values.len(), &*values[0].text), (1, text));
    assert_eq!(values[0].name, tree.path("v.yaml").display().to_string());
}

#[test]
fn a_releases_options_lie_over_the_defaults() {
    let tree = Tree::new(
        "environments: {default: {kubeContext: kind}}
---
helmDefaults: {wait: yes, atomic: true, force: true, args: [--timeout 1m30s, --skip-crds, --hide-notes]}
releases:
- {name: a, chart: ./app}
- {name: b, chart: ./app, kubeContext: other, atomic: false, timeout: 5, createNamespace: false, needs: [//a]}",
    );
    let [a, b] = &tree.read().releases[..] else { panic!("two releases") };
    assert_eq!([a, b].map(|release| release.id.kube_context.as_deref()), [Some("kind"), Some("other")]);
    assert_eq!([a, b].map(|release| release.options.timeout), [90, 5].map(|it| Some(Duration::from_secs(it))));
    assert!(a.options.wait == Some(true) && a.options.atomic && a.options.create_namespace && a.options.skip_crds);
    assert_eq!(b.needs, std::slice::from_ref(&a.id));
    assert!(!b.options.atomic && !b.options.create_namespace);
    assert_says(&tree.warnings(), &["`force` has no effect"]);
}

#[test]
fn a_long_chain_of_needs_is_no_deeper_than_a_short_one() {
    let helmfile =
        "releases:\n{{ range until 3000 }}\n- {name: r{{ . }}, chart: ./app, needs: [r{{ add1 . }}]}{{ end }}
- {name: r3000, chart: ./app}";
    assert_eq!(Tree::new(helmfile).selected().len(), 3001);
}
