//! Formatting.

use pkg_document::{Sources, yaml};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn format(text: &str) -> Result<String, String> {
    yaml::format(&Sources::new().add("test.yaml", text)).map_err(|error| error.to_string())
}

#[test]
fn only_the_layout_changes() {
    let cases = [
        ("\n\na:\n     b:    'x'  \n\n\n\n     c: [1,  2]\n\n", "a:\n  b: 'x'\n\n  c: [1,  2]\n"),
        (
            "a:\n    -   b: 1\n        c:\n          - - 2\n            - 3\nd: 4",
            "a:\n- b: 1\n  c:\n  - - 2\n    - 3\nd: 4\n",
        ),
        (
            "a:\n    b: |\n          x\n\n\n            y \n\n\n    c: 1\n",
            "a:\n  b: |\n    x\n\n\n      y \n\n  c: 1\n",
        ),
        ("a:\n    b: |+\n        x\n\n\n", "a:\n  b: |+\n    x\n\n\n"),
        ("a:\n    b: |2\n        x\n", "a:\n  b: |2\n      x\n"),
        ("a: |\n    x", "a: |\n  x"),
        ("a:\n    b: [\n      1, # One.\n    ]\n", "a:\n  b: [\n    1, # One.\n  ]\n"),
        ("a: &x\n    b: 1\nc:\n    <<: *x\n---\n  d: 1\n", "a: &x\n  b: 1\nc:\n  <<: *x\n---\nd: 1\n"),
        ("a:\r\n    b: 1\r\n", "a:\r\n  b: 1\r\n"),
        ("# Only this.  \n", "# Only this.\n"),
        ("", ""),
        (
            "a:\n    #@ for x in xs:\n    - b:   #@ x\n      #! Why.\n      c: 1\n    #@ end\nd: 1\n",
            "a:\n#@ for x in xs:\n- b: #@ x\n  #! Why.\n  c: 1\n#@ end\nd: 1\n",
        ),
    ];
    for (before, after) in cases {
        assert_eq!(format(before).as_deref(), Ok(after), "from {before:?}");
        assert_eq!(format(after).as_deref(), Ok(after));
    }
}

#[test]
fn a_result_with_another_meaning_is_refused() {
    // Once the text has moved left, the comment would be part of it.
    assert!(format("a: |\n      x\n   # Not text.\nb: 1\n").unwrap_err().contains("would change its meaning"));
    assert!(format("a: [").unwrap_err().contains("invalid YAML"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_result_has_the_same_data_and_is_final(
        text in r"( {0,5}(- {1,2}){0,2}([a-c]: {0,2})?(é|\||\[1\]|# c|'q')? ?\n){0,6}"
    ) {
        let read = |text: &str| yaml::parse(&Sources::new().add("test.yaml", text)).ok().map(|parsed| parsed.documents);
        if let Ok(formatted) = format(&text) {
            prop_assert_eq!(read(&formatted), read(&text));
            prop_assert_eq!(format(&formatted), Ok(formatted.clone()));
        }
    }
}
