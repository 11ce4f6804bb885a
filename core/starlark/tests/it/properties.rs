//! Seeded properties of the parser and the evaluator.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::run;

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "x", "1", "0x", "1e", ".", ",", ":", "\n", "(", ")", "[", "]", "{", "}", "'", "\"\"\"", "\\", "é", "=", "+=", "*", "**", "-",
    "%", "<", " if ", " else ", " for ", " in ", " not ", "def f", "lambda ", "end", "return ", "load", "#", "$", ";", "r'",
];

#[rustfmt::skip]
const OPERANDS: &[&str] = &[
    "None", "True", "0", "-1", "2", "9223372036854775807", "(-9223372036854775808)", "(1 << 70)", "1.5", "float('nan')", "''",
    "'é{}%s'", "'\\xff'", "'a b'", "[]", "[2, 1]", "(1, 'a')", "{'a': 1}", "set([1])", "range(5, -5, -3)", "len",
];

#[rustfmt::skip]
const FORMS: &[&str] = &[
    "A + B", "A - B", "A * B", "A // B", "A % B", "A << B", "A >> B", "A ^ B", "A < B", "A in B", "-A", "~A", "A[B]", "A[B:C]",
    "A[::B]", "A[B::C][C]", "A.find('a', B, C)", "A.split(B, C)", "A.rsplit(None, B)", "A.replace('', 'x', B)", "A.format(B)",
    "A.insert(B, C)", "A.pop(B)", "A.index(1, B, C)", "int(A, B)", "range(A, B, C)[-1]", "sorted([A, B, C])", "zip(A, B)",
    "enumerate(A, B)", "chr(A)", "{A: B}", "dict(A)", "max(A, B)", "len(range(A, B))",
];

fn literal() -> impl Strategy<Value = String> {
    let leaf =
        prop_oneof![any::<i128>().prop_map(|n| n.to_string()), "[a-z\"\\\\\né ]{0,6}".prop_map(|s| format!("{s:?}"))];
    leaf.prop_recursive(3, 16, 4, |inner| vec(inner, 0..4).prop_map(|items| format!("[{}]", items.join(", "))))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 4000, ..Config::default() })]

    #[test]
    fn any_text_runs_or_fails_with_a_message(tokens in vec(select(TOKENS), 0..12)) {
        if let Err(error) = run(&format!("x = 1\n{}", tokens.concat())) {
            prop_assert!(!error.starts_with("1: "), "{}", error);
        }
    }

    #[test]
    fn any_operands_give_a_value_or_an_error(form in select(FORMS), operands in vec(select(OPERANDS), 3)) {
        let code = format!("A, B, C = {}\nresult = {form}", operands.join(", "));
        prop_assert!(run(&code).map_or_else(|error| error.starts_with("2: "), |value| !value.is_empty()));
    }

    #[test]
    fn repr_gives_back_the_literal(text in literal()) {
        prop_assert_eq!(run(&format!("result = {text}")), Ok(text));
    }

    #[test]
    fn integers_are_exact(a: i64, b: i64, c in 1..i64::MAX) {
        let (a, b, c) = (i128::from(a), i128::from(b), i128::from(c));
        let expected = format!("({}, {})", (a * b - a).div_euclid(c), (a + b).rem_euclid(c));
        prop_assert_eq!(run(&format!("result = ({a} * {b} - {a}) // {c}, ({a} + {b}) % {c}")), Ok(expected));
    }
}
