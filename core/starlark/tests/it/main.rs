//! Tests of `pkg-starlark`, through its public API.

mod language;
mod limits;
mod properties;

use std::rc::Rc;

use pkg_document::Sources;
use pkg_starlark::{Args, Host, Members, Program, Result, Script, Thread, Value, fail};

/// The surroundings of a file that has no modules to load and no output.
struct Alone;

impl Host for Alone {
    fn load(&self, _: &Thread, module: &str) -> Result<Members> {
        fail(format!("no module {module}"))
    }

    fn instruction(&self, _: &Thread, id: u32, _: Args) -> Result<()> {
        fail(format!("no instruction {id}"))
    }

    fn begin_output(&self) -> usize {
        0
    }

    fn end_output(&self, _: usize) -> Value {
        Value::NONE
    }
}

/// The `repr` of the global `result`, or else the line and message of the error.
fn run(code: &str) -> std::result::Result<String, String> {
    let sources = Sources::new();
    let source = sources.add("t.star", code);
    let mut script = Script::new(&source);
    script.code(source.text(), 0);
    let thread = Thread::new(&sources);
    let result =
        Program::compile(&script).and_then(|program| program.run(&thread, Rc::new(Alone))).and_then(|globals| {
            globals
                .iter()
                .find(|global| global.0 == "result")
                .map_or(Ok(String::new()), |global| global.1.repr(&thread))
        });
    result.map_err(|error| format!("{}: {error}", sources.locate(error.origin()).expect("every error has a line").line))
}
