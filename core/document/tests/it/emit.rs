use pkg_document::yaml::{self, Dialect, Style};
use pkg_document::{Map, Node, Origin};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::read;

#[test]
fn the_layout_is_that_of_kubectl() {
    let text = "a:\n- b: 1\n  c:\n  - - x\n    - z\n  d: {}\ne:\n  f: |\n    one\n\n    two\n  g: []\n";
    assert_eq!(yaml::emit(&read(text)), text);
}

#[test]
fn what_any_reader_might_give_a_type_is_quoted() {
    for text in ["no", "y", "1.20", "1e3", "0o17", "1_000", "1:30", "2026-01-02", "=", "<<", "", "~", "1e999"] {
        assert_eq!(yaml::emit(&text.into()), format!("\"{text}\"\n"));
    }
    assert_eq!(yaml::emit(&read("[1.0, 1e30, 500m]")), "- 1.0\n- 1.0e+30\n- 500m\n");
}

#[test]
fn the_go_style_folds_and_escapes() {
    let node = read(&format!("a: {}end\nb: 😀\nc: 2500000.0\nd: '*'", "word ".repeat(20)));
    let expected =
        format!("a: {}\n  word word word word end\nb: \"\\U0001F600\"\nc: 2.5e+06\nd: '*'\n", ["word"; 16].join(" "));
    assert_eq!(yaml::emit_with(&node, Style::Go { width: Some(80) }), expected);
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["[ a1.:#'\"\\\\\n\t?&*|>,%e_+-]{0,12}", "[ab ]{0,140}", any::<String>()]
}

fn tree() -> impl Strategy<Value = Node> {
    let leaf = prop_oneof![
        Just(Node::default()),
        any::<bool>().prop_map(Node::from),
        any::<i64>().prop_map(Node::from),
        prop::num::f64::NORMAL.prop_map(Node::from),
        text().prop_map(Node::from),
        text().prop_map(Node::from),
    ];
    leaf.prop_recursive(3, 40, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Node::from),
            prop::collection::vec((text(), inner), 0..20).prop_map(|pairs| Map::from_iter(pairs).into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back_in_every_dialect(node in tree()) {
        let node = Node::from(vec![node]);
        for dialect in [Dialect::Kubernetes, Dialect::Kustomize] {
            let parsed = yaml::parse_with(&yaml::emit(&node), dialect, |_| Origin::NONE).unwrap();
            prop_assert_eq!(&parsed.documents[0], &node);
        }
    }

    #[test]
    fn folding_loses_nothing(text in text()) {
        let node = Node::from(Map::from_iter([("key", Node::from(text))]));
        prop_assert_eq!(read(&yaml::emit_with(&node, Style::Go { width: Some(6) })), node);
    }

    #[test]
    fn any_text_parses_or_is_refused(text in "[ a1:#'\"\n\t?&*|>,%!<\\[\\]{}-]{0,30}") {
        if let Ok(parsed) = yaml::parse_with(&text, Dialect::Kubernetes, |_| Origin::NONE) {
            let again = yaml::parse_with(&yaml::emit_all(&parsed.documents), Dialect::Kubernetes, |_| Origin::NONE);
            prop_assert_eq!(again.unwrap().documents, parsed.documents);
        }
    }
}
