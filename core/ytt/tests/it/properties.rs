//! Seeded properties of the template parsers and of overlays.

use pkg_document::{FileSet, Map, Node, Sources, Value, yaml};
use pkg_ytt::{Edit, Overlays};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::{release, render_text};

fn tree() -> impl Strategy<Value = Node> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::Bool),
        any::<i64>().prop_map(Value::Int),
        "[-a1 #@:'\né]{0,8}".prop_map(|text| Value::Str(text.into())),
    ];
    leaf.prop_map(Node::from).prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Node::from),
            vec(("[-a-c#]{1,2}", inner), 0..4).prop_map(|entries| entries.into_iter().collect::<Map>().into()),
        ]
    })
}

fn rooted(tree: Node) -> Node {
    Map::from_iter([("root", tree)]).into()
}

/// Block YAML in which every item has a line of code above it, and every scalar is computed.
fn templated(node: &Node, indent: usize, out: &mut String) {
    let entries = node.fields().map(|(key, child)| (format!("{key:?}:"), child));
    for (lead, child) in entries.chain(node.items().iter().map(|item| ("-".to_owned(), item))) {
        *out += &format!("#@ if/end True:\n{}{lead}", " ".repeat(indent));
        *out += &match &child.value {
            Value::Null => " #@ None\n".to_owned(),
            Value::Bool(value) => format!(" #@ bool({})\n", u8::from(*value)),
            _ if child.items().is_empty() && child.fields().next().is_none() => format!(" #@ {}\n", child.to_json()),
            _ => "\n".to_owned(),
        };
        templated(child, indent + 2, out);
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n  ", "- ", "a: ", "b:", "---\n", "#@ ", "\n#@ if True:\n", "\n#@ end\n", "\n#@ else:\n", "é", "|\n  ",
    "\n#@ for/end x in [1, 2]:\n", "\n#@ def f():\n", "f()", "\n#@ return\n", "\n#@ continue\n", "&x ", "*x ", "<<: ", "[",
    "]", "{", "}", "'", "\"", "(@", "@)", "(@= 'a' @)", "(@ end -@)", "\n#@yaml/text-templated-strings\n", "? ", "$", "\\",
    "#@ template.replace([1])\n", "#@ template.replace({'a': 1})\n", "\n#@overlay/match by=lambda *a: True\n", "...\n",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn yaml_without_code_reads_as_it_does_outside_a_template(node in tree().prop_map(rooted)) {
        for text in [yaml::emit(&node), node.to_json()] {
            prop_assert_eq!(&render_text(&format!("#@ x = 1\n{text}")).unwrap().documents[0], &node);
        }
    }

    #[test]
    fn every_comment_finds_its_item(node in tree().prop_map(rooted)) {
        let mut text = String::new();
        templated(&node, 0, &mut text);
        prop_assert_eq!(&render_text(&text).unwrap().documents[0], &node);
    }

    #[test]
    fn yaml_encoding_round_trips(node in tree().prop_map(rooted)) {
        let text = format!("#@ load('@ytt:yaml', 'yaml')\n#@ def f():\n{}#@ end\n--- #@ yaml.decode(yaml.encode(f()))", yaml::emit(&node));
        prop_assert_eq!(&render_text(&text).unwrap().documents[0], &node);
    }

    #[test]
    fn an_overlay_changes_only_what_it_names(node in tree().prop_map(rooted), added in tree()) {
        let text = format!("#@overlay/match by=lambda *_: True\n---\n#@overlay/match missing_ok=True\nnew: {}", added.to_json());
        let (sources, values) = (Sources::new(), Node::empty_map());
        let overlays = Overlays::new(&sources, &FileSet::new(""), &values, &release());
        let result = overlays.apply(("o.yml", &text), std::slice::from_ref(&node), &|_| Vec::new()).unwrap();
        let Edit::Replace(replaced) = &result.edit else { panic!("{result:?}") };
        prop_assert_eq!((&replaced[0].1["root"], &replaced[0].1["new"]), (&node["root"], &added));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 5000, ..Config::default() })]

    #[test]
    fn any_text_renders_or_fails_at_a_line(pieces in vec(select(PIECES), 0..14)) {
        if let Err(report) = render_text(&format!("#@ load('@ytt:template', 'template')\n{}", pieces.concat())) {
            prop_assert!(report.contains("t.yml:"), "{}", report);
        }
    }
}
