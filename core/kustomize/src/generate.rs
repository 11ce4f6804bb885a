//! Generated ConfigMaps and Secrets, how they join what a base has, and the hash that ends their names.

use std::collections::BTreeMap;

use base64::Engine;
use pkg_document::{Diagnostic, Map, Node, Origin, Source, Value};
use sha2::{Digest, Sha256};

use crate::context::Context;
use crate::directory::Directory;
use crate::resource::Resource;
use crate::set::ResourceSet;
use crate::shape::{given, is_on};
use crate::{Result, spelling};

/// Kustomize breaks base64 into lines of this length, and the breaks count towards the hash.
const BASE64_LINE: usize = 70;

/// One entry of `configMapGenerator` or `secretGenerator`.
pub(crate) struct Generator<'a> {
    pub(crate) kind: &'static str,
    pub(crate) entry: &'a Node,
    /// The kustomization's `generatorOptions`.
    pub(crate) defaults: &'a Node,
    /// What `buildMetadata` reports as the object's origin.
    pub(crate) source: Option<Node>,
}

#[derive(Default)]
struct Pairs(BTreeMap<String, (Vec<u8>, Origin)>);

impl Pairs {
    fn add(&mut self, key: &str, value: &[u8], at: Origin) -> Result<()> {
        match self.0.insert(key.to_owned(), (value.to_vec(), at)) {
            Some((_, first)) => {
                Err(Diagnostic::error(format!("the key `{key}` is given twice")).at(at).label(first, "first here"))
            }
            None => Ok(()),
        }
    }

    fn add_env_file(&mut self, source: &Source) -> Result<()> {
        let mut offset = 0;
        for raw in source.text().split_inclusive('\n') {
            let line = raw.strip_suffix('\n').unwrap_or(raw);
            let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            if !key.is_empty() && !key.starts_with('#') {
                self.add(key, value.as_bytes(), source.at(offset))?;
            }
            offset += raw.len();
        }
        Ok(())
    }
}

impl Generator<'_> {
    pub(crate) fn run(self, cx: &Context, directory: &Directory, set: &mut ResourceSet) -> Result<()> {
        let object = self.object(cx, directory).map_err(|error| error.or_at(self.entry.origin).without_excerpt())?;
        let mut resource = Resource::new(cx, object)?;
        resource.history.hash = (!self.option("disableNameSuffixHash")).then_some(self.entry.origin);
        resource.history.source = self.source;
        let behavior = &self.entry["behavior"];
        if !matches!(behavior.text(), "" | "create" | "merge" | "replace" | "unspecified") {
            let warning =
                Diagnostic::warning(format!("Kustomize reads the behavior `{}` as `create`", behavior.text()));
            cx.warn(warning.at(behavior.origin).suggest(behavior.text(), ["merge", "replace"]));
        }
        absorb(cx, set, resource, behavior.text())
    }

    fn option(&self, name: &str) -> bool {
        is_on(&self.defaults[name]) || is_on(&self.entry["options"][name])
    }

    fn object(&self, cx: &Context, directory: &Directory) -> Result<Node> {
        let (entry, at) = (self.entry, self.entry.origin);
        if given(&entry["name"]).is_none() {
            return Err(Diagnostic::error(format!("a generated {} needs a `name`", self.kind)));
        }
        let mut object = Node::new(Map::new(), at);
        object.set(&["apiVersion"], Node::new("v1", at));
        object.set(&["kind"], Node::new(self.kind, at));
        for key in ["name", "namespace"].into_iter().filter(|key| given(&entry[*key]).is_some()) {
            object.set(&["metadata", key], entry[key].clone());
        }
        for section in ["labels", "annotations"] {
            for (key, value) in self.defaults[section].fields().chain(entry["options"][section].fields()) {
                object.set(&["metadata", section, key], value.clone());
            }
        }
        let is_secret = self.kind == "Secret";
        if is_secret {
            object.set(&["type"], Node::new(given(&entry["type"]).unwrap_or("Opaque"), entry["type"].origin.or(at)));
            object.set(&["data"], Node::new(Map::new(), at));
        }
        for (key, (bytes, at)) in self.pairs(cx, directory)?.0 {
            let (section, text) = match str::from_utf8(&bytes) {
                _ if is_secret => ("data", base64_lines(&bytes)),
                Ok(text) => ("data", text.to_owned()),
                Err(_) => ("binaryData", base64_lines(&bytes)),
            };
            object.set(&[section, key.as_str()], Node::new(text, at));
        }
        if self.option("immutable") {
            object.set(&["immutable"], Node::new(true, at));
        }
        Ok(object)
    }

    fn pairs(&self, cx: &Context, directory: &Directory) -> Result<Pairs> {
        let mut pairs = Pairs::default();
        let old_env = Some(&self.entry["env"]).filter(|file| given(file).is_some());
        for file in self.entry["envs"].items().iter().chain(old_env) {
            let (name, bytes) = directory.read(cx, file.text()).map_err(|error| error.or_at(file.origin))?;
            let text = Source::decode(&name, &bytes)?;
            pairs.add_env_file(&cx.sources.add_unquoted(name, text))?;
        }
        for literal in self.entry["literals"].items() {
            let Some((key, value)) = literal.text().split_once('=').filter(|(key, _)| !key.is_empty()) else {
                return Err(Diagnostic::error("a literal must have the form `key=value`").at(literal.origin));
            };
            let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            pairs.add(key, unquoted.unwrap_or(value).as_bytes(), literal.origin)?;
        }
        for file in self.entry["files"].items() {
            let text = file.text();
            let (key, path) = text.split_once('=').unwrap_or((text.rsplit('/').next().unwrap_or(text), text));
            if key.is_empty() || path.is_empty() || path.contains('=') {
                return Err(Diagnostic::error("a file must have the form `path` or `key=path`").at(file.origin));
            }
            let (_, bytes) = directory.read(cx, path).map_err(|error| error.or_at(file.origin))?;
            pairs.add(key, &bytes, file.origin)?;
        }
        Ok(pairs)
    }
}

fn base64_lines(bytes: &[u8]) -> String {
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    if encoded.len() < BASE64_LINE {
        return encoded;
    }
    encoded.as_bytes().chunks(BASE64_LINE).flat_map(|line| line.iter().copied().map(char::from).chain(['\n'])).collect()
}

/// Adds a generated object, or merges it with or puts it in place of the one that has had its name.
pub(crate) fn absorb(cx: &Context, set: &mut ResourceSet, new: Resource, behavior: &str) -> Result<()> {
    let (id, origin) = (new.id.clone(), new.origin());
    let fail = |message: String| Diagnostic::error(message).at(origin).without_excerpt();
    match (set.find(&id).map_err(|error| error.at(origin).without_excerpt())?, behavior) {
        (Some(at), "merge" | "replace") => set.edit(cx, at, |old| {
            replace_generated(cx, old, new, behavior == "merge");
            Ok(())
        }),
        (None, "merge" | "replace") => Err(fail(format!("there is no {id} to {behavior}"))
            .hint("give the name and namespace that it has in the base, or leave out `behavior`")),
        (Some(at), _) => Err(fail(format!("{id} exists already"))
            .label(set.get(at).map(Resource::origin).unwrap_or_default(), "defined here")
            .hint("a generator needs `behavior: merge` or `behavior: replace` to change it")),
        (None, _) => set.push(new),
    }
}

/// Puts `new` in the place of `old`, whose name, labels and annotations stay. Other fields, such as a type, do not.
fn replace_generated(cx: &Context, old: &mut Resource, new: Resource, keeps_data: bool) {
    let before = std::mem::replace(&mut old.node, new.node);
    let node = &mut old.node;
    node.origin = cx.replaced(node.origin, before.origin);
    if let Some(metadata) = node.get_mut("metadata") {
        metadata.remove("namespace");
        for key in ["name", "namespace"] {
            if let Some(value) = before["metadata"].get(key) {
                metadata.set(&[key], value.clone());
            }
        }
        underlay(cx, metadata, &before["metadata"], "labels");
        underlay(cx, metadata, &before["metadata"], "annotations");
    }
    if keeps_data {
        underlay(cx, node, &before, "data");
        underlay(cx, node, &before, "binaryData");
    }
    let dropped = before.fields().filter(|(key, value)| {
        keeps_data && !matches!(*key, "metadata" | "data" | "binaryData") && node[*key] != **value
    });
    for (key, value) in dropped {
        let warning = Diagnostic::warning(format!("{}: `behavior: merge` does not keep the base's `{key}`", old.id));
        cx.warn(warning.at(node.origin).without_excerpt().label(value.origin, "set here"));
    }
    old.history.hash = old.history.hash.and(new.history.hash);
    if !keeps_data {
        old.history.source = new.history.source;
    }
}

/// Adds the strings of `below[section]` that `above[section]` lacks.
fn underlay(cx: &Context, above: &mut Node, below: &Node, section: &str) {
    let mut merged = below[section].clone();
    for (key, value) in above[section].fields() {
        cx.put(&mut merged, &[key], value.value.clone(), value.origin);
    }
    above.set(&[section], merged);
    spelling::stringify(cx, above, section);
}

/// Ends the name of each generated object with a hash of its content.
pub(crate) fn add_hashes(cx: &Context, set: &mut ResourceSet) -> Result<()> {
    set.edit_all(cx, |resource| {
        let Some(at) = resource.history.hash else { return Ok(()) };
        let name = format!("{}-{}", resource.id.name, hash(&resource.node).map_err(|error| error.at(at))?);
        resource.remember_id();
        cx.put(&mut resource.node, &["metadata", "name"], name, at);
        Ok(())
    })
}

fn hash(object: &Node) -> Result<String> {
    let (always, if_present): (&[&str], &str) = match object["kind"].text() {
        "ConfigMap" => (&["kind", "data"][..], "binaryData"),
        "Secret" => (&["kind", "data", "type"][..], "stringData"),
        _ => return Err(Diagnostic::error("only a ConfigMap or Secret can have a hash suffix")),
    };
    // The name is always hashed as empty.
    let mut hashed = Map::new();
    hashed.insert("name", "");
    for &key in always {
        let value = &object[key];
        hashed.insert(
            key,
            if value.as_map().is_some() { value.value.clone() } else { Value::Str(spelling::plain(value)) },
        );
    }
    if object[if_present].as_map().is_some() {
        hashed.insert(if_present, object[if_present].clone());
    }
    let digest = Sha256::digest(spelling::go_json(&Node::from(hashed), false).as_bytes());
    // No vowels, nor digits that look like them, so that no word can form.
    let encode = |digit: char| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    };
    Ok(hex::encode(&digest[..5]).chars().map(encode).collect())
}
