//! The functions that helmfile adds to Sprig's, and those that it defines otherwise than Helm.

use std::sync::LazyLock;

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, Origin};

use super::encoding::{decodable, read_json, to_helmfile_yaml};
use super::{ANY, Function, Table, derives, ok, passes, walks};
use crate::engine::visit;
use crate::helmfile::{Workspace, refuse_secret_store, value_of};
use crate::{Data, Engine, Record, Result, Text, Value, fail};

const ONLY_IN_HELM: [&str; 8] =
    ["lookup", "toToml", "mustToToml", "fromToml", "fromYamlArray", "fromJsonArray", "toYamlPretty", "mustToYaml"];

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = super::TABLE.clone();
    table.retain(|name, _| !ONLY_IN_HELM.contains(name));
    table.insert("sprigGet", table["get"]);
    table.extend(FUNCTIONS.iter().map(|function| (function.name, function)));
    table
});

const FUNCTIONS: &[Function] = &[
    derives("env", 1, 1, |e, a| ok(workspace(e)?.variable(a[0].str()?)?.unwrap_or_default())),
    derives("requiredEnv", 1, 1, required_env),
    derives("expandenv", 1, 1, |e, a| ok(expand(workspace(e)?, a[0].str()?)?)),
    derives("exec", 2, ANY, |e, a| exec(e, &Value::default(), a)),
    derives("envExec", 3, ANY, |e, a| exec(e, &a[0], &a[1..])),
    derives("readFile", 1, 1, |e, a| ok(Text::from_bytes(&workspace(e)?.read_file(a[0].str()?)?))),
    derives("readDir", 1, 1, read_dir),
    derives("readDirEntries", 1, 1, read_dir_entries),
    passes("isFile", 1, 1, |e, a| ok(workspace(e)?.is_directory(a[0].str()?)? == Some(false))),
    passes("isDir", 1, 1, |e, a| ok(workspace(e)?.is_directory(a[0].str()?)? == Some(true))),
    derives("toYaml", 1, 1, |_, a| ok(to_helmfile_yaml(&a[0])?)),
    derives("fromYaml", 1, 1, from_yaml),
    derives("fromJson", 1, 1, |e, a| {
        ok(Value::from_node(&read_json(decodable(e, &a[0])?).unwrap_or_default(), &|_| false))
    }),
    passes("get", 2, 3, |_, a| get(a[0].str()?, (a.len() == 3).then(|| &a[1]), &a[a.len() - 1])),
    passes("getOrNil", 2, 2, |_, a| Ok(get(a[0].str()?, None, &a[1]).unwrap_or_default())),
    passes("setValueAtPath", 3, 3, set_value_at_path),
    walks("fetchSecretValue", 1, 1, without_references),
    walks("expandSecretRefs", 1, 1, without_references),
    passes("getHostByName", 1, 1, |_, _| fail("looking a host up is not supported")),
];

fn workspace<'a>(engine: &Engine<'a>) -> Result<&'a dyn Workspace> {
    engine.workspace.ok_or_else(|| Diagnostic::error("only a helmfile can call this function"))
}

fn required_env(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let name = a[0].str()?;
    match workspace(engine)?.variable(name)? {
        Some(value) if !value.is_empty() => ok(value),
        _ => fail(format!("the environment variable `{name}` is required, and is not set")),
    }
}

/// Replaces `$NAME` and `${NAME}`.
fn expand(workspace: &dyn Workspace, mut rest: &str) -> Result<String> {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        let length = match after.as_bytes().first() {
            Some(b'0'..=b'9' | b'*' | b'#' | b'$' | b'@' | b'!' | b'?' | b'-') => 1,
            _ => after.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(after.len()),
        };
        let name;
        (name, rest) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or(("", braced)),
            None => after.split_at(length),
        };
        if !name.is_empty() {
            out.push_str(&workspace.variable(name)?.unwrap_or_default());
        } else if !after.starts_with('{') {
            out.push('$');
        }
        crate::check_text(out.len())?;
    }
    Ok(out + rest)
}

/// `a` is the program, the list of its arguments, and its input if it has any.
fn exec(engine: &Engine<'_>, variables: &Value, a: &[Value]) -> Result<Value> {
    let owned = |value: &Value| value.str().map(str::to_owned);
    let arguments =
        if a[1].is_nil() { Vec::new() } else { a[1].as_list()?.items.iter().map(owned).collect::<Result<_>>()? };
    let variables = if variables.is_nil() { Vec::new() } else { variables.dict()?.pairs() };
    let variables =
        variables.iter().map(|(name, value)| Ok((name.to_string(), owned(value)?))).collect::<Result<_>>()?;
    let input = a.get(2).map(|input| input.text().map(Text::raw)).transpose()?.unwrap_or_default();
    ok(Text::from_bytes(&workspace(engine)?.exec(a[0].str()?, arguments, variables, &input)?))
}

fn read_dir(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let directory = a[0].str()?;
    let files = workspace(engine)?.read_directory(directory)?.into_iter().filter(|(_, is_directory)| !is_directory);
    let path =
        |name: String| if directory.is_empty() { name } else { super::paths::clean(&format!("{directory}/{name}")) };
    ok(Value::strings(files.map(|(name, _)| path(name))))
}

fn read_dir_entries(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let entry = |(name, is_directory): (String, bool)| {
        let text = Some(if is_directory { format!("d {name}/") } else { format!("- {name}") });
        let fields = vec![("Name", "", name.into()), ("IsDir", "", is_directory.into())];
        Value::object(Record { type_name: "*os.unixDirent", fields, text })
    };
    ok(Value::list("[]fs.DirEntry", workspace(engine)?.read_directory(a[0].str()?)?.into_iter().map(entry).collect()))
}

fn from_yaml(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let text = decodable(engine, &a[0])?;
    // The engine counts what it decodes, and the tree is freed at once.
    let parsed = Budget::new().enter(|| yaml::parse_with(text, Dialect::Kustomize, |_| Origin::NONE))?;
    Ok(parsed.documents.first().map(value_of).unwrap_or_default())
}

/// The default stands in for an absent key, but not for a path that leads through a scalar or a null.
fn get(path: &str, default: Option<&Value>, root: &Value) -> Result<Value> {
    let mut value = root.clone();
    for key in path.split_terminator('.') {
        let found = match &value.data {
            Data::Map(map) => map.get(key),
            Data::Object(object) => object.member(key, &[]).transpose()?,
            _ => return fail(format!("{key:?} in {path:?} is asked of a value of type {}", value.type_name())),
        };
        value = match (found, default) {
            (Some(found), _) => Value { origin: found.origin.with_secrecy_of(value.origin), ..found },
            (None, Some(default)) => return Ok(default.clone()),
            (None, None) => return fail(format!("no value exists for the key {key:?} in {path:?}")),
        };
    }
    Ok(value)
}

fn set_value_at_path(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let path = a[0].str()?;
    let (parents, key) = path.rsplit_once('.').unwrap_or(("", path));
    let Data::Map(parent) = get(parents, None, &a[2])?.data else {
        return fail(format!("{parents:?} is not a map"));
    };
    engine.changed.insert(&parent, key.into(), a[1].clone().stored());
    Ok(a[2].clone())
}

/// These functions hand on all that is not a reference to a secret store.
fn without_references(_: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    visit(&a[0], 0, &mut |value, _| {
        if let Data::Str(text) = &value.data { refuse_secret_store(text) } else { Ok(()) }
    })?;
    Ok(a[0].clone())
}
