//! Small templates that stand for endless work are stopped at their line.

use pkg_document::Sources;

use crate::{file_set, on_large_stack, render, render_text};

fn assert_stopped(template: &str) {
    let report = on_large_stack(|| render_text(template)).unwrap_err();
    assert!(report.lines().next().unwrap().contains("limit") && report.contains("t.yml:"), "{report}");
}

#[test]
fn fragments_cannot_multiply_or_nest_without_bound() {
    let double = "#@ def double(x):\n- #@ x\n- #@ x\n#@ end\n#@ x = 'a' * 100000\n";
    assert_stopped(&format!("{double}#@ for _ in range(60):\n#@ x = double(x)\n#@ end"));
    assert_stopped("#@ def wrap(x):\n- #@ x\n#@ end\n#@ x = 1\n#@ while True:\n#@ x = wrap(x)\n#@ end");
    assert_stopped("#@ x = []\n#@ x.append(x)\nkey: #@ x");
    assert_stopped(&format!("#@ while True:\n---\nkey: {}\n#@ end", "a".repeat(100_000)));
}

#[test]
fn copies_and_encodings_count() {
    assert_stopped(
        "#@ def f():\nkey: #@ [['a' * 1000000]]\n#@ end\n#@ x = f()\n#@ y = [x['key'] for _ in range(1000)]",
    );
    assert_stopped("#@ load('@ytt:json', 'json')\n#@ json.decode('[' + '1,' * 5000000 + '1]')");
    assert_stopped("#@ x = 'a\\n' * 2000000\n#@ for _ in range(150):\n#@ x = [x]\n#@ end\n--- #@ x");
}

#[test]
fn a_chain_of_annotations_is_dropped_on_a_small_stack() {
    let wrap = "#@ def wrap(x):\n#@overlay/match by=x\nkey: 1\n#@ end\n#@ x = 1\n";
    let output = render_text(&format!("{wrap}#@ for _ in range(50000):\n#@ x = wrap(x)\n#@ end\n--- #@ x")).unwrap();
    assert_eq!(output.documents[0].to_json(), r#"{"key":1}"#);
}

#[test]
fn nested_yaml_and_aliases_are_bounded() {
    assert_stopped(&format!("#@ x = 1\n{}a", "- ".repeat(201)));
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    assert_stopped(&format!("#@ x = 1\nk0: &a0 [x]\n{}", (1..12).map(level).collect::<String>()));
}

#[test]
fn a_limit_cannot_be_caught() {
    assert_stopped("#@ load('@ytt:assert', 'assert')\nkey: #@ assert.try_to(lambda: 'x' * (1 << 40))");
    assert_stopped("#@data/values\n---\n#@assert/validate ('long', lambda v: v * (1 << 40))\nkey: x");
}

#[test]
fn files_that_load_each_other_are_stopped() {
    let files = file_set(&[("a.star", "load('b.star', 'b')\na = 1"), ("b.star", "load('a.star', 'a')\nb = 1")]);
    let report = on_large_stack(|| render(&Sources::new(), &files, &[], false)).unwrap_err();
    assert!(report.contains("limit") && report.contains("a.star:1"), "{report}");
}
