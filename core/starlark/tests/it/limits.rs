//! Runaway code is stopped, and code that only looks like it is not.

fn run(code: &str) -> Result<String, String> {
    let builder = std::thread::Builder::new().stack_size(256 << 20);
    std::thread::scope(|scope| builder.spawn_scoped(scope, || crate::run(code)).unwrap().join().unwrap())
}

fn assert_stopped(code: &str, limit: &str) {
    let error = run(code).unwrap_err();
    assert!(error.contains(&format!("limit of {limit}")), "{error}");
}

#[test]
fn endless_loops() {
    assert_stopped("while True:\nend", "8000000 steps");
}

#[test]
fn deep_calls_and_syntax() {
    assert_stopped("def f(): return f()\nf()", "1000 levels");
    assert_stopped("def f(x): return sorted([1], key=f)\nf(1)", "1000 levels");
    assert_stopped(&format!("def f(): return {}f(){}\nf()", "[".repeat(900), "]".repeat(900)), "");
    for nested in ["(".repeat(5000) + "1" + &")".repeat(5000), "1+".repeat(5000) + "1", "-".repeat(5000) + "1"] {
        assert_stopped(&format!("x = {nested}"), "1000 levels");
    }
}

#[test]
fn large_values() {
    let big = "big = 'x' * 1000000\n";
    for code in
        ["big * 1000", "[0] * (1 << 40)", "list(range(1 << 40))", "big.join(['a'] * 1000)", "big.replace('x', big)"]
    {
        assert_stopped(&format!("{big}x = {code}"), "32 MiB");
    }
    assert_stopped("x = 'x'\nwhile True:\nx += x\nend", "32 MiB");
    assert_stopped("x = 3\nwhile True:\nx *= x\nend", "16384 bits");
    assert_stopped(&format!("{big}x = [big + str(i) for i in range(1000)]"), "128 MiB");
}

#[test]
fn values_that_hold_themselves() {
    for code in ["str(x)", "x == x", "x < x"] {
        assert_stopped(&format!("x = []\nx.append(x)\ny = {code}"), "200 levels");
    }
}

#[test]
fn memory_that_is_let_go_does_not_count() {
    let code = "x = 'x' * 1000000\nfor i in range(1000):\nx = x + 'y'\nend\nresult = len(x)";
    assert_eq!(run(code).as_deref(), Ok("1001000"));
}

#[test]
fn long_chains_are_dropped_on_a_small_stack() {
    for link in ["[x]", "{1: x}", "lambda y=x: y", "[x].pop"] {
        assert_eq!(
            crate::run(&format!("x = 0\nfor i in range(50000):\nx = {link}\nend\nresult = i")).as_deref(),
            Ok("49999")
        );
    }
}

#[test]
fn values_that_hold_themselves_are_freed() {
    use std::rc::Rc;

    use pkg_starlark::{Kind, Program, Script, Thread};

    let of_lists = ["x.append(x)", "x.extend([x])", "x.insert(0, (x,))", "x += [x]", "x[0] = x", "x.append(x.pop)"];
    let of_dicts = ["x[1] = x", "x.update(a=x)", "x.setdefault(1, [x])", "x[lambda a=x: a] = 1"];
    let lists = of_lists.map(|change| format!("x = [1]\n{change}"));
    for code in lists.into_iter().chain(of_dicts.map(|change| format!("x = {{}}\n{change}"))) {
        let sources = pkg_document::Sources::new();
        let source = sources.add("t.star", &code);
        let mut script = Script::new(&source);
        script.code(source.text(), 0);
        let thread = Thread::new(&sources);
        let globals = Program::compile(&script).unwrap().run(&thread, Rc::new(crate::Alone)).unwrap();
        drop(thread);
        let holders = match &globals[0].1.kind {
            Kind::List(list) => Rc::strong_count(list),
            Kind::Dict(dict) => Rc::strong_count(dict),
            _ => 0,
        };
        assert_eq!(holders, 1, "{code}");
    }
}
