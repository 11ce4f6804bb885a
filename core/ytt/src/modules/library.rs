//! `@ytt:library`: evaluates a private library with values of the caller's choosing.

use std::rc::Rc;

use pkg_document::{Diagnostic, Origin};
use pkg_starlark::{Args, Result, Thread, Value, fail};

use super::{Member, function};
use crate::Options;
use crate::convert::{Form, single, to_value, view};
use crate::library::Library;
use crate::loader::Context;
use crate::objects::{Fragment, Struct};
use crate::tree::{Item, Shape, Tree};
use crate::values::{Layer, Reference, Role};

type Method = fn(&Thread, &Library, &Args) -> Result<Value>;

const METHODS: [(&str, Method); 5] = [
    ("library.with_data_values", |thread, library, args| {
        let is_plain = args.keywords(["plain"])?[0].map_or(Ok(false), Value::as_bool)?;
        with_layer(thread, library, &args.positional::<1>()?[0], if is_plain { Role::Plain } else { Role::Overlay })
    }),
    ("library.with_data_values_schema", |thread, library, args| {
        with_layer(thread, library, &args.exactly::<1>()?[0], Role::Schema)
    }),
    ("library.data_values", |thread, library, args| {
        args.exactly::<0>()?;
        let values = library.resolve_values(thread)?.values.value;
        values.charge(thread, 0).map(|()| to_value(&values, Form::Structs))
    }),
    ("library.eval", |thread, library, args| {
        args.exactly::<0>()?;
        let documents = library.evaluate(thread, &library.resolve_values(thread)?)?.documents;
        Ok(Fragment::value(Tree::new(Shape::Documents, documents, Origin::NONE), Form::Fragments))
    }),
    ("library.export", export),
];

pub(super) fn members(context: &Context) -> Vec<Member> {
    let context = context.clone();
    vec![function("library.get", move |thread, args| instance(thread, get(&context, args)?))]
}

fn get(context: &Context, args: &Args) -> Result<Library> {
    let path = args.positional::<1>()?[0].as_str()?;
    let [alias, comments, overrides, strict, unvalidated] = args.keywords([
        "alias",
        "ignore_unknown_comments",
        "implicit_map_key_overrides",
        "strict",
        "dangerous_data_values_disable_validation",
    ])?;
    let flag = |given: Option<&Value>, inherited: bool| given.map_or(Ok(inherited), Value::as_bool);
    if path.starts_with('@') {
        return fail(format!("expected the library `{path}` to be named without `@`"));
    } else if flag(strict, false)? {
        let warning = "library.get: strict=True is not supported, so the library is read as ordinary YAML";
        context.workspace().warn(Diagnostic::warning(warning));
    }
    let environment = &context.environment;
    let options = Options {
        ignore_unknown_comments: flag(comments, environment.options.ignore_unknown_comments)?,
        implicit_map_key_overrides: flag(overrides, environment.options.implicit_map_key_overrides)?,
    };
    Ok(Library {
        directory: context.workspace().find_library(&context.directory, path)?,
        reference: Some(Reference { path: path.to_owned(), alias: alias.map_or(Ok(""), Value::as_str)?.to_owned() }),
        validates: environment.validates && !flag(unvalidated, false)?,
        layers: environment.forwarded.clone(),
        ..Library::root(environment.workspace.clone(), options)
    })
}

fn instance(thread: &Thread, library: Library) -> Result<Value> {
    thread.allocate(1024 + library.layers.len() * size_of::<Layer>())?;
    let library = Rc::new(library);
    let methods = METHODS.map(|(name, method)| {
        let library = library.clone();
        function(name, move |thread, args| method(thread, &library, args))
    });
    Ok(Struct::value(Struct::MODULE, methods))
}

fn with_layer(thread: &Thread, library: &Library, value: &Value, role: Role) -> Result<Value> {
    let tree = single(view(thread, value)?)?;
    if role == Role::Plain && tree.find_annotation(&|_| true).is_some() {
        return fail("with plain=True, the values cannot have annotations");
    }
    let mut library = library.clone();
    library.layers.push(Layer::new(Item::of(tree), role));
    instance(thread, library)
}

fn export(thread: &Thread, library: &Library, args: &Args) -> Result<Value> {
    let name = args.positional::<1>()?[0].as_str()?;
    let path = args.keywords(["path"])?[0].map(Value::as_str).transpose()?;
    if name.starts_with('_') {
        return fail("names that start with `_` are private");
    }
    let exports = library.evaluate(thread, &library.resolve_values(thread)?)?.exports;
    let files = exports.iter().filter(|(file, _)| path.is_none_or(|path| path == file));
    let members =
        files.flat_map(|(file, members)| members.iter().map(move |(name, value)| (file.as_str(), name, value)));
    match &members.clone().filter(|member| member.1 == name).collect::<Vec<_>>()[..] {
        [] => Err(Diagnostic::error(format!("the library exports no `{name}`")).suggest(name, members.map(|m| m.1))),
        [(_, _, value)] => Ok((*value).clone()),
        several => {
            let files = several.iter().map(|member| member.0).collect::<Vec<_>>().join(", ");
            Err(Diagnostic::error(format!("several files export `{name}`: {files}")).hint("pick one with path=..."))
        }
    }
}
