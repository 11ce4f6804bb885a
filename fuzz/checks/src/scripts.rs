//! Starlark, as in a `.star` file that loads nothing.

use std::rc::Rc;

use pkg_document::Sources;
use pkg_starlark::{Args, Host, Members, Program, Result, Script, Thread, Value, fail};

use crate::assert_located;

pub fn starlark(code: &str) -> bool {
    let outcome = evaluate(code);
    assert_eq!(evaluate(code), outcome, "a second run differs");
    // The `repr` of a function, or of an infinite number, is not code. That of a whole float is an int, and no int is -0.
    if let Ok(Some(shown)) = &outcome
        && !shown.contains("-0")
        && let Ok(Some(again)) = evaluate(&format!("result = {shown}"))
    {
        assert_eq!(&again, shown, "a `repr` gives another value");
    }
    outcome.is_ok()
}

/// The `repr` of the global `result` if it has one, or else the error's message.
fn evaluate(code: &str) -> std::result::Result<Option<String>, String> {
    let sources = Sources::new();
    let source = sources.add("fuzz.star", code);
    let mut script = Script::new(&source);
    script.code(source.text(), 0);
    let thread = Thread::new(&sources);
    match Program::compile(&script).and_then(|program| program.run(&thread, Rc::new(Alone))) {
        Ok(globals) => Ok(globals.iter().find(|global| global.0 == "result").and_then(|it| it.1.repr(&thread).ok())),
        Err(error) => {
            assert_located(&sources, &error);
            Err(error.message().to_owned())
        }
    }
}

struct Alone;

impl Host for Alone {
    fn load(&self, _: &Thread, module: &str) -> Result<Members> {
        fail(format!("there is no module {module}"))
    }

    fn instruction(&self, _: &Thread, id: u32, _: Args) -> Result<()> {
        panic!("plain code ran the instruction {id}")
    }

    fn begin_output(&self) -> usize {
        0
    }

    fn end_output(&self, _: usize) -> Value {
        Value::NONE
    }
}
