//! The `@ytt:` modules, and `@pkg:release`.

pub(crate) mod assert;
mod encodings;
mod formats;
mod library;
mod math;
mod network;
mod overlay;
mod regexp;
mod toml;

use pkg_document::Diagnostic;
use pkg_starlark::{Args, Result, Thread, Value, fail};

use crate::convert::{Form, reshape, to_value};
use crate::loader::Context;
use crate::objects::Struct;

/// The version of ytt whose behaviour this crate has.
const VERSION: semver::Version = semver::Version::new(0, 48, 0);

type Member = (&'static str, Value);
type Module = fn(&Context) -> Vec<Member>;

const MODULES: [(&str, Module); 18] = [
    ("assert", |_| assert::members()),
    ("base64", |_| encodings::base64()),
    ("data", data),
    ("ip", |_| network::ip()),
    ("json", |_| formats::json()),
    ("library", library::members),
    ("math", |_| math::members()),
    ("md5", |_| vec![function("md5.sum", encodings::digest::<md5::Md5>)]),
    ("module", |_| vec![function("module.make", make_module)]),
    ("overlay", overlay::members),
    ("regexp", regexp::members),
    ("sha256", |_| vec![function("sha256.sum", encodings::digest::<sha2::Sha256>)]),
    ("struct", |_| structs()),
    ("template", template),
    ("toml", |_| toml::members()),
    ("url", |_| network::url()),
    ("version", |_| vec![function("version.require_at_least", require_version)]),
    ("yaml", |_| formats::yaml()),
];

/// What may follow `@ytt:` in a `load`.
pub fn module_names() -> impl Iterator<Item = &'static str> {
    MODULES.iter().map(|module| module.0)
}

pub(crate) fn find(thread: &Thread, context: &Context, name: &str) -> Result<Value> {
    let Some((_, members)) = MODULES.iter().find(|module| module.0 == name) else {
        let error = Diagnostic::error(format!("there is no module `@ytt:{name}`"));
        return Err(error.suggest(name, module_names()));
    };
    if name == "data" {
        context.environment.values.charge(thread, 0)?;
    }
    let members = members(context);
    thread.allocate(members.len() * 128)?;
    Ok(Struct::value(Struct::MODULE, members))
}

/// What `@pkg:release` exports.
pub(crate) fn release(thread: &Thread, context: &Context) -> Result<Vec<(pkg_document::Str, Value)>> {
    let crate::Release { name, namespace, kube_version, api_versions } = &context.workspace().release;
    let fields = [("name", name), ("namespace", namespace), ("kube_version", kube_version)];
    let release = Struct::value(Struct::DATA, fields.map(|(key, text)| (key, text.as_str().into())));
    let api_versions: Vec<Value> = api_versions.iter().map(|name| name.as_str().into()).collect();
    Ok(vec![("release".into(), release), ("api_versions".into(), thread.account(api_versions.into())?)])
}

/// A member named by what follows the last dot of `name`.
fn function(name: &'static str, run: impl Fn(&Thread, &Args) -> Result<Value> + 'static) -> Member {
    (name.rsplit('.').next().unwrap_or(name), Value::builtin(name, run))
}

/// A method without arguments.
fn getter(name: &'static str, get: impl Fn() -> Value + 'static) -> Member {
    function(name, move |_, args| args.exactly::<0>().map(|_| get()))
}

fn data(context: &Context) -> Vec<Member> {
    let (reader, lister) = (context.clone(), context.clone());
    let read = function("data.read", move |_, args| {
        let (directory, path) = reader.resolve(args.exactly::<1>()?[0].as_str()?);
        Ok(Value::from_bytes(reader.workspace().find(directory, path)?.content.to_vec()))
    });
    let list = function("data.list", move |_, args| {
        let ([], [path]) = args.optional()?;
        list_files(&lister, path.map_or(Ok(""), Value::as_str)?)
    });
    vec![read, list, ("values", to_value(&context.environment.values, Form::Structs))]
}

/// Paths relative to the listed directory, with a directory's own files before its subdirectories.
fn list_files(context: &Context, path: &str) -> Result<Value> {
    let (start, rest) = context.resolve(path);
    let directory = if rest.is_empty() { start.to_owned() } else { format!("{start}{rest}/") };
    let mut files: Vec<_> = context.workspace().list(start).filter(|file| file.path.starts_with(&directory)).collect();
    if files.is_empty() && !rest.is_empty() {
        return fail(format!("there is no directory `{path}` here"));
    }
    files.sort_by(|left, right| left.directory().cmp(right.directory()));
    let prefix = if path.starts_with('/') { "/" } else { "" };
    Ok(files.iter().map(|file| format!("{prefix}{}", &file.path[directory.len()..]).into()).collect::<Vec<_>>().into())
}

fn template(context: &Context) -> Vec<Member> {
    let workspace = context.environment.workspace.clone();
    vec![function("template.replace", move |thread, args| {
        workspace.outputs.borrow_mut().replace(thread, &args.exactly::<1>()?[0]).map(|()| Value::NONE)
    })]
}

fn make_struct(thread: &Thread, type_name: &'static str, fields: Vec<(pkg_document::Str, Value)>) -> Result<Value> {
    thread.allocate(fields.len() * 96)?;
    Ok(Struct::value(type_name, fields))
}

fn make_module(thread: &Thread, args: &Args) -> Result<Value> {
    args.positional::<1>()?[0].as_str()?;
    make_struct(thread, Struct::MODULE, args.named.clone())
}

fn structs() -> Vec<Member> {
    vec![
        function("struct.make", |thread, args| {
            args.positional::<0>()?;
            make_struct(thread, Struct::DATA, args.named.clone())
        }),
        function("struct.make_and_bind", |thread, args| {
            let [receiver] = args.positional()?;
            let bound = |value: &Value| {
                if value.is_callable() { bind(vec![value.clone(), receiver.clone()]) } else { value.clone() }
            };
            make_struct(
                thread,
                Struct::DATA,
                args.named.iter().map(|(name, value)| (name.clone(), bound(value))).collect(),
            )
        }),
        function("struct.bind", |_, args| match &args.positional[..] {
            [_, _, ..] => Ok(bind(args.positional.clone())),
            _ => fail("expected a function and at least one argument for it"),
        }),
        function("struct.encode", |thread, args| reshape(thread, &args.exactly::<1>()?[0], Form::Structs)),
        function("struct.decode", |thread, args| reshape(thread, &args.exactly::<1>()?[0], Form::Dicts)),
    ]
}

/// A function that calls the first of `call` with the others, and then with its own arguments.
fn bind(call: Vec<Value>) -> Value {
    let call = Value::tuple(call);
    Value::builtin("", move |thread, args| {
        let call = call.elements(thread)?;
        call[0].call(thread, Args { positional: [&call[1..], &args.positional].concat(), named: args.named.clone() })
    })
}

fn require_version(_: &Thread, args: &Args) -> Result<Value> {
    let text = args.exactly::<1>()?[0].as_str()?;
    match semver::Version::parse(text) {
        Ok(required) if required.cmp_precedence(&VERSION).is_le() => Ok(Value::NONE),
        Ok(_) => fail(format!("ytt version '{VERSION}' does not meet the minimum required version '{text}'")),
        Err(_) => fail(format!("version string '{text}' must be a valid semver")),
    }
}
