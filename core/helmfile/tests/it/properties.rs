use pkg_document::{Map, Node};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::Tree;

const SAMPLE: &str = r#"bases: [base.yaml]
environments: {default: {values: [{a: {enabled: true}, list: [1, null]}]}}
---
templates:
  t: &t {chart: ./app, version: 1.10, labels: {x: "{{`{{ .Release.Name }}`}}"}}
releases:
{{- range $i := until 2 }}
- name: r{{ $i }}
  <<: *t
  inherit: [{template: t, except: [labels]}]
  condition: a.enabled
  values: [{{ toJson $.Values }}]
  set: [{name: "a[0]", value: é}]
{{- end }}
  needs: [r0]
"#;

fn maps() -> impl Strategy<Value = Node> {
    let map = |values| prop::collection::btree_map("[a-c]", values, 0..3).prop_map(|it| Map::from_iter(it).into());
    let leaf = prop_oneof![
        (0..3i64).prop_map(Node::from),
        any::<bool>().prop_map(Node::from),
        prop::sample::select(&["", "yes", "1.10", "a: b", "two\nlines\n", "2001-01-01"][..]).prop_map(Node::from),
        Just(Node::from(vec![Node::from(1i64)])),
    ];
    map(leaf.prop_recursive(3, 12, 3, map).boxed())
}

fn merged(lower: &Node, upper: &Node) -> Node {
    if lower.as_map().is_none() || upper.as_map().is_none() {
        return upper.clone();
    }
    let mut result = lower.clone();
    upper.fields().for_each(|(key, child)| result.set(&[key], merged(&lower[key], child)));
    result
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_helmfile_is_read_or_refused_with_a_place(
        place in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in "[-a-z0-9:#,&*.$|\\[\\]{}\"é \n]{0,3}",
    ) {
        let mut characters: Vec<char> = SAMPLE.chars().collect();
        let start = place.index(characters.len());
        characters.splice(start..characters.len().min(start + removed), inserted.chars());
        let tree = Tree::new(&String::from_iter(characters)).with("base.yaml", "releases: [{name: b, chart: ./app}]");
        match tree.try_read() {
            Ok(helmfile) => prop_assert!(helmfile.releases.iter().all(|release| !release.id.name.is_empty())),
            Err(error) => prop_assert!(
                tree.sources.locate(error.origin()).is_some() || error.message().contains("no enabled release"),
                "{error}"
            ),
        }
    }

    /// Without nulls, all of helmfile's ways of merging agree.
    #[test]
    fn layers_merge_in_order_and_survive_to_yaml(layers in [maps(), maps(), maps()]) {
        let [defaults, first, second] = layers.each_ref().map(Node::to_json);
        let tree = Tree::new(&format!(
            "values: [{defaults}]\nenvironments:\n  default:\n    values: [{first}, second.yaml]\n---\n\
             releases:\n- name: a\n  chart: ./app\n  values:\n  - {{{{ toYaml .Values | nindent 4 }}}}"
        ))
        .with("second.yaml", &second);
        prop_assert_eq!(tree.values(), merged(&layers[0], &merged(&layers[1], &layers[2])));
    }
}
