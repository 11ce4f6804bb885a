//! What expressions and statements give.

use crate::run;

#[test]
fn expressions() {
    for line in include_str!("expressions.txt").lines() {
        let (expression, expected) = line.split_once("  =>  ").unwrap();
        assert_eq!(run(&format!("result = {expression}")).as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn statements() {
    let cases = [
        ("result = 0\nwhile True:\nresult += 1\nif result > 4: break\nend", "5"),
        ("def f(n):\nreturn 1 if n < 2 else n * f(n - 1)\nend\nresult = f(25)", "15511210043330985984000000"),
        ("if 0:\nresult = 1\nelif 1:\nresult = 2\nelse:\nresult = 3\nend", "2"),
        (
            "def f(a, b=2, *c, d, **e): return a, b, c, d, e\nresult = f(1, d=4, *[2, 3], **{'z': 5})",
            "(1, 2, (3,), 4, {\"z\": 5})",
        ),
        ("def outer():\nx = [1]\ndef inner(): return x\nx = [2]\nreturn inner\nend\nresult = outer()()", "[2]"),
        ("a = [1]; b = a; b += (2,); d = {'k': 1}; d['k'] *= 3; result = a, d", "([1, 2], {\"k\": 3})"),
        ("(a, [b, c]), d = (1, (2, 3)), 4\nresult = [a + b + c + d for a in [a]]", "[10]"),
        ("list = list((1,))\nresult = list", "[1]"),
        ("l = [3, 1]; l.insert(1, 2); l.remove(3); l.extend([5, 6]); result = l.pop(), l.pop(0), l", "(6, 2, [1, 5])"),
        (
            "d = dict(a=1); d.update([('b', 2)], c=3); d.setdefault('e', 4); d.pop('b'); result = d.popitem(), d",
            "((\"a\", 1), {\"c\": 3, \"e\": 4})",
        ),
    ];
    for (code, expected) in cases {
        assert_eq!(run(code).as_deref(), Ok(expected), "{code}");
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("x = 1\nif x:\nx = 2", "2: this block is never closed"),
        ("x = [\n1,\n", "1: this bracket is never closed"),
        ("count = 1\nif False:\ny = cuont\nend", "3: undefined: cuont\nhint: did you mean `count`?"),
        ("x = 1 < 2 < 3", "1: comparisons do not chain"),
        ("x = 0755", "1: obsolete form of octal literal"),
        ("def f():\nx += 1\nend\nf()", "2: variable x referenced before assignment"),
        (
            "def f(size): return 1\nf(sise=1)",
            "2: function f got an unexpected keyword argument `sise`\nhint: did you mean",
        ),
        ("x = [1]\nfor i in x:\nx.append(i)\nend", "3: append: cannot change a list during iteration"),
        ("x = {[]: 1}", "1: unhashable type: list"),
        ("x = {1: 1, 1.0: 2}", "1: duplicate key"),
        ("x = [1][1]", "1: index 1 out of range"),
        ("x = sorted([1, 'a'])", "1: sorted: string < int not implemented"),
        ("x = 1 // 0", "1: division by zero"),
        ("x = '{:>4}'.format(1)", "1: format: format spec features not supported"),
        ("for c in 'abc':\nend", "1: string value is not iterable"),
    ];
    for (code, expected) in cases {
        let error = run(code).unwrap_err();
        assert!(error.starts_with(expected), "{code}: {error}");
    }
}
