//! The built-in functions, and the methods of the built-in types.

pub(crate) mod builtins;
mod containers;
pub(crate) mod format;
mod strings;

use pkg_document::{Diagnostic, Str};

use crate::call::finish_builtin;
use crate::{Args, Kind, Result, Thread, Value, index};

/// Carries out the method of the given name.
type Dispatch = fn(&Thread, &Value, &str, &Args) -> Result<Value>;

#[derive(Clone, Copy)]
pub(crate) struct Method {
    name: &'static str,
    dispatch: Dispatch,
}

impl Method {
    pub(crate) fn call(self, thread: &Thread, receiver: &Value, args: &Args) -> Result<Value> {
        finish_builtin(thread, self.name, receiver, args, (self.dispatch)(thread, receiver, self.name, args))
    }
}

/// The sorted names of a value's methods.
fn methods(receiver: &Value) -> Option<(&'static [&'static str], Dispatch)> {
    match receiver.kind {
        Kind::Str(_) | Kind::Bytes(_) => Some((strings::NAMES, strings::call)),
        Kind::List(_) => Some((containers::LIST_NAMES, containers::call)),
        Kind::Dict(_) => Some((containers::DICT_NAMES, containers::call)),
        Kind::Set(_) => Some((&["union"], containers::call)),
        _ => None,
    }
}

pub(crate) fn method(receiver: &Value, name: &str) -> Option<Method> {
    let (names, dispatch) = methods(receiver)?;
    Some(Method { name: names[names.binary_search(&name).ok()?], dispatch })
}

fn attribute_names(value: &Value) -> Vec<Str> {
    match (&value.kind, methods(value)) {
        (Kind::Object(object), _) => object.attribute_names(),
        (_, Some((names, _))) => names.iter().map(Str::new).collect(),
        _ => Vec::new(),
    }
}

fn find_attribute(value: &Value, name: &str) -> Option<Value> {
    if let Kind::Object(object) = &value.kind {
        return object.attribute(name).map(|it| Value { origin: it.origin.with_secrecy_of(value.origin), ..it });
    }
    let (method, receiver) = (method(value, name)?, value.clone());
    Some(Value::builtin("", move |thread, args| method.call(thread, &receiver, args)))
}

pub(crate) fn attribute(thread: &Thread, value: &Value, name: &str) -> Result<Value> {
    find_attribute(value, name).inspect(|found| thread.sources().note_read(found.origin)).ok_or_else(|| {
        let error = Diagnostic::error(format!("{} has no .{name} field or method", value.type_name()));
        if index::get(thread, value, &name.into()).is_ok() {
            return error.hint(format!("read its key with [\"{name}\"]"));
        }
        error.suggest(name, attribute_names(value))
    })
}
