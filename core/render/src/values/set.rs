//! The grammar of `--set` and its kin, which is Helm's. No message quotes a value.

use std::fmt;

use pkg_document::{Diagnostic, Map, Node, Origin, Sources, Value, yaml};
use serde::{Deserialize, Serialize};

use super::tree::{child_path, replace};

/// Helm's limits.
const MAX_INDEX: usize = 65_536;
const MAX_STEPS: usize = 31;

/// How a text such as `a=1` is read, by the flag that reads it so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SettingKind {
    /// `--set`: booleans, null and whole numbers get their types.
    Auto,
    /// `--set-string`
    String,
    /// `--set-json`
    Json,
    /// `--set-file`
    File,
    /// `-D`, as KCL has it: one top-level key, and a value that is JSON if it can be, and text otherwise.
    Define,
}

impl SettingKind {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Auto => "--set",
            Self::String => "--set-string",
            Self::Json => "--set-json",
            Self::File => "--set-file",
            Self::Define => "--define",
        }
    }
}

/// One `PATH=VALUE` of a flag.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    pub kind: SettingKind,
    /// As typed, with its backslashes.
    pub path: String,
    /// As typed, with its backslashes and braces. For a file it is the content, taken as it is.
    pub value: String,
}

impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

/// A list that an entry such as `--set a[0].b=1` makes, in place of any default.
#[derive(Clone)]
pub(crate) struct NewList {
    flag: String,
    pub(crate) keys: Vec<String>,
}

impl NewList {
    /// A warning if `default` has items to lose.
    pub(crate) fn warning(&self, default: &Node) -> Option<Diagnostic> {
        let path = self.keys.iter().fold(String::new(), |path, key| child_path(&path, key));
        (!default.items().is_empty()).then(|| {
            Diagnostic::warning(format!("{} starts a new list, which drops the defaults of `{path}`", self.flag))
                .at(default.origin)
                .without_excerpt()
                .hint("to keep them, give the whole list in a values file")
        })
    }
}

enum Segment {
    Key(String),
    Index(usize),
}

impl Setting {
    /// Splits one flag, such as `a=1,b.c={x,y}`, into its entries.
    ///
    /// For [`SettingKind::File`] each value is the name of a file, which the caller replaces by its content.
    pub fn parse(kind: SettingKind, text: &str) -> Result<Vec<Setting>, Diagnostic> {
        let mut settings = Vec::new();
        if kind == SettingKind::Json && text.trim_start().starts_with('{') {
            let object = Node::from_json(text.as_bytes()).map_err(|error| not_json(&error).context(kind.flag()))?;
            split_object("", &object, &mut settings);
            return Ok(settings);
        }
        if kind == SettingKind::Define {
            let entry = text.split_once('=').filter(|(key, _)| !key.is_empty());
            let (key, value) = entry.ok_or_else(|| Diagnostic::error("-D takes KEY=VALUE"))?;
            return Ok(vec![Setting { kind, path: child_path("", key), value: value.to_owned() }]);
        }
        let mut rest = text;
        while !rest.is_empty() {
            let end = find_unescaped(rest, &['=', ',']).filter(|&end| rest[end..].starts_with('='));
            let Some(end) = end else { return Err(without_value(kind, settings.last())) };
            let path = &rest[..end];
            let context = |error: Diagnostic| error.context(format!("{} {path}", kind.flag()));
            segments(path).map_err(context)?;
            let (value, after) = split_value(kind, &rest[end + 1..]).map_err(context)?;
            let value = if kind == SettingKind::File { unescape(value) } else { value.to_owned() };
            settings.push(Setting { kind, path: path.to_owned(), value });
            rest = after.strip_prefix(',').unwrap_or(after);
        }
        Ok(settings)
    }

    /// What messages call it.
    pub(super) fn name(&self) -> String {
        format!("{} {}", self.kind.flag(), self.path)
    }

    /// Sets the value in `user`, and returns the layer that does the same over any lower values.
    ///
    /// As in Helm, an index reaches into a list that the user gave, but not into a default one.
    pub(super) fn apply(&self, sources: &Sources, user: &mut Node) -> Result<Node, Diagnostic> {
        let origin = sources.add_unquoted(self.name(), "").at(0);
        let segments = segments(&self.path).map_err(|error| error.context(self.name()))?;
        let value = self.node(origin).map_err(|error| error.context(self.name()))?;
        replace(sources, slot(user, &segments, origin), value.clone());
        let keys = segments.iter().take_while(|segment| matches!(segment, Segment::Key(_))).count();
        let node = if keys == segments.len() { value } else { slot(user, &segments[..keys], origin).clone() };
        let mut layer = Node::default();
        *slot(&mut layer, &segments[..keys], origin) = node;
        Ok(layer)
    }

    /// How many items the lists on this entry's path will have, each of which [`Setting::apply`] makes or copies.
    pub(super) fn items_written(&self, user: &Node) -> usize {
        let (mut node, mut count) = (user, 0);
        for segment in segments(&self.path).unwrap_or_default() {
            node = match segment {
                Segment::Key(key) => &node[key.as_str()],
                Segment::Index(index) => {
                    count += node.items().len().max(index + 1);
                    &node[index]
                }
            };
        }
        count
    }

    /// The list that this entry starts by setting one of its items, if `user` has no list there.
    pub(super) fn new_list(&self, user: &Node) -> Option<NewList> {
        let segments = segments(&self.path).ok()?;
        let key = |segment: &Segment| if let Segment::Key(key) = segment { Some(key.clone()) } else { None };
        let keys: Vec<String> = segments.iter().map_while(key).collect();
        let is_given = keys.iter().fold(user, |node, key| &node[key.as_str()]).as_seq().is_some();
        (keys.len() < segments.len() && !is_given).then(|| NewList { flag: self.name(), keys })
    }

    fn node(&self, origin: Origin) -> Result<Node, Diagnostic> {
        let text = self.value.as_str();
        match self.kind {
            SettingKind::File => Ok(Node::new(text, origin)),
            SettingKind::Define => {
                let mut node = Node::from_json(text.as_bytes()).unwrap_or_else(|_| text.into());
                place(&mut node, origin);
                Ok(node)
            }
            SettingKind::Json if text.trim().is_empty() => Ok(Node::new(Value::Null, origin)),
            SettingKind::Json => {
                let mut node = Node::from_json(text.as_bytes()).map_err(|error| not_json(&error))?;
                place(&mut node, origin);
                Ok(node)
            }
            SettingKind::Auto | SettingKind::String => {
                let scalar = |text: &str| Node::new(typed(self.kind, unescape(text)), origin);
                let Some(mut rest) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) else {
                    return Ok(scalar(text));
                };
                let mut items = Vec::new();
                while let Some(end) = find_unescaped(rest, &[',']) {
                    items.push(scalar(&rest[..end]));
                    rest = &rest[end + 1..];
                }
                items.push(scalar(rest));
                Ok(Node::new(items, origin))
            }
        }
    }
}

fn without_value(kind: SettingKind, previous: Option<&Setting>) -> Diagnostic {
    match previous {
        Some(previous) => Diagnostic::error(format!("what follows the comma after `{}` has no `=`", previous.name()))
            .hint("write `\\,` for a comma within a value, or `{a,b}` for a list"),
        None => Diagnostic::error(format!("{} takes PATH=VALUE", kind.flag())),
    }
}

fn not_json(error: &serde_json::Error) -> Diagnostic {
    Diagnostic::error(format!("the value is not JSON: {error}")).hint("a JSON string needs its double quotes")
}

/// A whole object merges into the values, which is to say that each of its leaves is set.
fn split_object(path: &str, object: &Node, settings: &mut Vec<Setting>) {
    for (key, node) in object.fields() {
        let path = child_path(path, key);
        if node.fields().next().is_some() {
            split_object(&path, node, settings);
        } else {
            settings.push(Setting { kind: SettingKind::Json, path, value: node.to_json() });
        }
    }
}

/// The value at the start of `text`, and what follows it.
fn split_value(kind: SettingKind, text: &str) -> Result<(&str, &str), Diagnostic> {
    if kind == SettingKind::Json && !text.trim_start().starts_with(',') {
        let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
        stream.next().transpose().map_err(|error| not_json(&error))?;
        let (value, after) = text.split_at(stream.byte_offset());
        return Ok((value, after.trim_start()));
    }
    if !text.starts_with('{') {
        return Ok(text.split_at(find_unescaped(text, &[',']).unwrap_or(text.len())));
    }
    if kind == SettingKind::File {
        return Err(Diagnostic::error("a list of files is not supported").hint("set each item, as in `list[0]=FILE`"));
    }
    match find_unescaped(text, &['}']) {
        Some(end) => Ok(text.split_at(end + 1)),
        None => {
            Err(Diagnostic::error("the list has no closing `}`").hint("write `\\{` for a brace that starts a text"))
        }
    }
}

fn find_unescaped(text: &str, stops: &[char]) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if stops.contains(&character) {
            return Some(at);
        }
        if character == '\\' {
            characters.next();
        }
    }
    None
}

fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let mut plain = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        plain.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    plain
}

fn segments(path: &str) -> Result<Vec<Segment>, Diagnostic> {
    let mut segments = Vec::new();
    let mut rest = path;
    loop {
        let (key, after) = rest.split_at(find_unescaped(rest, &['.', '[']).unwrap_or(rest.len()));
        if key.is_empty() {
            return Err(Diagnostic::error("the path has an empty key").hint("write `\\.` for a dot within a key"));
        }
        segments.push(Segment::Key(unescape(key)));
        rest = after;
        while let Some(inside) = rest.strip_prefix('[') {
            let found = inside.split_once(']').and_then(|(digits, after)| Some((digits.parse::<usize>().ok()?, after)));
            let Some((index, after)) = found.filter(|(index, _)| *index <= MAX_INDEX) else {
                return Err(Diagnostic::error(format!("an index is a number from 0 to {MAX_INDEX}, in brackets")));
            };
            segments.push(Segment::Index(index));
            rest = after;
        }
        if segments.len() > MAX_STEPS {
            return Err(Diagnostic::error(format!("the path is past the limit of {MAX_STEPS} levels")));
        }
        match rest.strip_prefix('.') {
            Some(after) => rest = after,
            None if rest.is_empty() => return Ok(segments),
            None => return Err(Diagnostic::error("an index must be followed by `.`, `[` or `=`")),
        }
    }
}

/// Fractions and numbers with a leading zero stay text, so `tag=1.20` is safe.
fn typed(kind: SettingKind, text: String) -> Value {
    if kind == SettingKind::Auto {
        if ["true", "false", "null"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
            return yaml::scalar::resolve(&text.to_ascii_lowercase(), yaml::Dialect::Kubernetes);
        }
        if let Some(number) = text.parse::<i64>().ok().filter(|_| text == "0" || !text.starts_with('0')) {
            return Value::Int(number);
        }
    }
    text.into()
}

/// Gives a tree one origin throughout.
fn place(node: &mut Node, origin: Origin) {
    node.origin = origin;
    if let Some(items) = node.as_seq_mut() {
        items.iter_mut().for_each(|item| place(item, origin));
    } else if let Some(map) = node.as_map_mut() {
        map.iter_mut().for_each(|(_, child)| place(child, origin));
        *map = map.iter().map(|(key, child)| (key, child.clone())).collect();
    }
}

/// The node at a path. Whatever lies on the way becomes the map or list that the path needs.
fn slot<'a>(mut node: &'a mut Node, segments: &[Segment], origin: Origin) -> &'a mut Node {
    for segment in segments {
        node = match segment {
            Segment::Key(key) => {
                if node.as_map().is_none() {
                    *node = Node::new(Map::new(), origin);
                }
                node.as_map_mut().expect("it was just made a map").get_or_insert(key, origin)
            }
            Segment::Index(index) => {
                if node.as_seq().is_none() {
                    *node = Node::new(Vec::<Node>::new(), origin);
                }
                let items = node.as_seq_mut().expect("it was just made a list");
                items.resize(items.len().max(index + 1), Node::new(Value::Null, origin));
                &mut items[*index]
            }
        };
    }
    node
}
