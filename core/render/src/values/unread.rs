//! Points out the values that the user gave and nothing read.
//!
//! The renderers note each scalar that they read. That misses what only a branch not taken would read, and a map or
//! list of which only the size or keys matter, so a value is also spared if the package's text gives it a use.

use std::cell::LazyCell;
use std::collections::HashSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use pkg_document::{Diagnostic, FileSet, Node, Origin, Sources, nearest};

use super::Layered;
use super::tree::{child_path, without};
use crate::listed::GLOBAL;
use crate::{Layer, Member, Package};

/// Beyond this many, values are listed in one warning.
const WARNED_SINGLY: usize = 10;

pub(crate) struct Usage<'a> {
    sources: &'a Sources,
    members: Vec<Member<'a>>,
    /// The paths of the values of the named sources that were not rendered.
    switched_off: &'a [String],
    read: &'a HashSet<Origin>,
    /// What the user's layers are called.
    layers: HashSet<String>,
}

struct Unread<'a> {
    path: String,
    key: &'a str,
    at: Origin,
    is_declared: bool,
    is_collection: bool,
}

impl<'a> Usage<'a> {
    pub(crate) fn new(
        sources: &'a Sources,
        package: &'a Package,
        switched_off: &'a [String],
        read: &'a HashSet<Origin>,
        layers: &[Layer],
    ) -> Self {
        Self {
            sources,
            members: package.members(),
            switched_off,
            read,
            layers: layers.iter().map(Layer::name).collect(),
        }
    }

    /// `given` are the user's values, and `settled` all that the templates saw.
    pub(crate) fn warnings(&self, given: &Node, settled: &Node) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        self.search("", given, settled, &mut found);
        self.members.iter().for_each(|member| spare_used(member, &mut found));
        if found.is_empty() {
            return Vec::new();
        }
        let mut real = Vec::new();
        real_names("", settled, &found.iter().map(|it| it.path.as_str()).collect(), &mut real);
        let (first, rest) = found.split_at(found.len().min(WARNED_SINGLY));
        let mut warnings: Vec<Diagnostic> = first.iter().map(|unread| self.warning(unread, &real)).collect();
        if !rest.is_empty() {
            let paths: Vec<&str> = rest.iter().map(|it| it.path.as_str()).collect();
            warnings.push(Diagnostic::warning(format!("nor does any template read `{}`", paths.join("`, `"))));
        }
        warnings
    }

    /// Warns of the values that the package itself gives a named source, and that nothing read. The package is that
    /// source's user, so its values files count as layers.
    pub(crate) fn warnings_for_own(
        mut self,
        package: &Package,
        profile: Option<&FileSet>,
        values: &Layered,
        settled: &Node,
    ) -> Vec<Diagnostic> {
        let mut given = values.own.clone();
        given.as_map_mut().into_iter().for_each(|map| map.retain(|key, _| self.is_member(key)));
        for files in profile.into_iter().chain([package.files()]) {
            self.layers.extend(["values.yaml", "values.yml"].map(|path| files.display(path)));
        }
        self.warnings(&without(given, &values.user), settled)
    }

    fn search<'n>(&self, parent: &str, given: &'n Node, settled: &Node, found: &mut Vec<Unread<'n>>) {
        // What is switched off is meant to be unread.
        let is_disabled = !self.is_member(parent) && settled["enabled"].as_bool() == Some(false);
        if is_disabled || self.switched_off.iter().any(|path| path == parent) {
            return;
        }
        // An empty map has no scalar to note, so it counts as read if something beside it was.
        let has_read =
            LazyCell::new(|| any_leaf(given, &|leaf| self.read.contains(&self.sources.written_at(leaf.origin))));
        let is_part_of_what_is_read =
            |node: &Node| node.as_map().is_some_and(|map| map.is_empty()) && !self.is_member(parent) && *has_read;
        for entry in given.as_map().into_iter().flat_map(|map| map.entries()).filter(|entry| !entry.node.is_null()) {
            let (key, node, path) = (entry.key.as_str(), &entry.node, child_path(parent, &entry.key));
            let is_read = any_leaf(node, &|leaf| self.read.contains(&self.sources.written_at(leaf.origin)));
            let is_declared = || any_leaf(&settled[key], &|leaf| self.has_default(leaf.origin));
            if self.is_member(&path) || node.fields().next().is_some() && (is_read || is_declared()) {
                self.search(&path, node, &settled[key], found);
            } else if !is_read && !is_part_of_what_is_read(node) {
                let (at, is_collection) =
                    (node.origin.or(entry.key_origin), node.as_map().is_some() || node.as_seq().is_some());
                found.push(Unread { at, is_declared: is_declared(), is_collection, path, key });
            }
        }
    }

    /// Whether the map at `path` holds all the values of the package, or of a named source.
    fn is_member(&self, path: &str) -> bool {
        self.members.iter().any(|member| member.values_path == path)
    }

    /// Whether the package wrote the value, or one that it overrode.
    fn has_default(&self, mut origin: Origin) -> bool {
        while let Some((source, _)) = self.sources.resolve(origin) {
            if !self.layers.contains(source.name()) {
                return true;
            }
            origin = self.sources.step(origin).map_or(Origin::NONE, |step| step.previous);
        }
        false
    }

    fn warning(&self, unread: &Unread<'_>, real: &[(String, &str)]) -> Diagnostic {
        let Unread { path, key, at, is_declared, .. } = unread;
        let warning = Diagnostic::warning(format!("no template reads the value `{path}`")).at(*at).without_excerpt();
        if *is_declared {
            return warning.note("the package has a default for it, but does not use it");
        }
        let parent = path.strip_suffix(&child_path("", key)).unwrap_or_default();
        let beside = real.iter().filter(|(path, key)| path.strip_prefix(parent) == Some(*key)).map(|(_, key)| *key);
        let elsewhere = || real.iter().filter(|it| it.1 == *key).map(|it| it.0.clone()).min_by_key(String::len);
        match nearest(key, beside).map(|key| format!("{parent}{key}")).or_else(elsewhere) {
            Some(meant) => warning.hint(format!("did you mean `{meant}`?")),
            None => warning.suggest(path, real.iter().map(|(path, _)| path)),
        }
    }
}

/// Warns of the package's top-level values that none of its other files mention, where a source's strict schema would
/// have refused them. Such a key is more likely a misspelled value of that source than one of the package's own.
pub(crate) fn unmentioned(package: &Package, own: &Node) -> Vec<Diagnostic> {
    let is_strict = |directory: &str| {
        let schema = package.files().get(&format!("{directory}/values.schema.json"));
        schema.is_some_and(|bytes| str::from_utf8(bytes).is_ok_and(|text| text.contains("\"additionalProperties\"")))
    };
    let mut listed = package.sources().iter().map(|source| &source.listed);
    if !listed.any(|listed| listed.name.is_none() && is_strict(&listed.directory)) {
        return Vec::new();
    }
    let is_own_values = |path: &str| {
        let name = path.strip_prefix("profiles/").and_then(|rest| rest.split_once('/')).map_or(path, |(_, name)| name);
        matches!(name, "values.yaml" | "values.yml")
    };
    let others = package.files().iter().filter(|(path, _)| !is_own_values(path));
    let texts: Vec<&str> = others.filter_map(|(_, bytes)| str::from_utf8(bytes).ok()).collect();
    let is_mentioned = |key: &str| {
        let is_word = |text: &str, at: usize| {
            !text[..at].ends_with(char::is_alphanumeric) && !text[at + key.len()..].starts_with(char::is_alphanumeric)
        };
        key == GLOBAL || texts.iter().any(|text| text.match_indices(key).any(|(at, _)| is_word(text, at)))
    };
    let entries = own.as_map().into_iter().flat_map(|map| map.entries()).filter(|entry| !is_mentioned(&entry.key));
    entries
        .map(|entry| {
            Diagnostic::warning(format!("no source declares the value `{}`, and no template names it", entry.key))
                .at(entry.key_origin)
                .without_excerpt()
        })
        .collect()
}

/// Takes out of `found` the values that reach a package and that its own text gives a use.
fn spare_used(member: &Member<'_>, found: &mut Vec<Unread<'_>>) {
    if found.is_empty() {
        return;
    }
    let mut files = member.package.files().clone();
    for (listed, _) in member.package.nested() {
        files.retain(|path| !path.strip_prefix(&listed.directory).is_some_and(|rest| rest.starts_with('/')));
    }
    let words = Words::near(&files, found.iter().map(|it| it.key));
    found.retain(|unread| {
        let path = match member.values_path.is_empty() || unread.path.split('.').next() == Some(GLOBAL) {
            true => Some(unread.path.as_str()),
            false => unread.path.strip_prefix(&member.values_path).and_then(|rest| rest.strip_prefix('.')),
        };
        !path.is_some_and(|path| words.give_use(path, unread))
    });
}

fn any_leaf(node: &Node, test: &dyn Fn(&Node) -> bool) -> bool {
    let mut children = node.items().iter().chain(node.fields().map(|(_, child)| child)).peekable();
    if children.peek().is_none() { test(node) } else { children.any(|child| any_leaf(child, test)) }
}

/// The path and key of every value that is not among the unread.
fn real_names<'n>(parent: &str, node: &'n Node, unread: &HashSet<&str>, found: &mut Vec<(String, &'n str)>) {
    for (key, child) in node.fields() {
        let path = child_path(parent, key);
        if !unread.contains(path.as_str()) {
            real_names(&path, child, unread, found);
            found.push((path, key));
        }
    }
}

/// The names in a package's code.
#[derive(Default)]
struct Words<'a> {
    all: HashSet<&'a str>,
    /// Those in quotes, as in `hasKey .Values "name"`.
    quoted: HashSet<&'a str>,
    /// What follows `.Values.` or `data.values.`, and the conditions of a chart's dependencies.
    paths: HashSet<&'a str>,
    has_tags: bool,
    /// Whether there are packed subcharts, whose words are not known.
    has_archives: bool,
}

impl<'a> Words<'a> {
    /// Reads only the words that hold one of the keys, since a chart's CRDs may run to megabytes.
    fn near<'k>(files: &'a FileSet, keys: impl Iterator<Item = &'k str>) -> Self {
        let mut builder = AhoCorasick::builder();
        let finder =
            builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::ContiguousNFA)).build(keys);
        let mut words = Self::default();
        for (path, bytes) in files.iter() {
            let name = path.rsplit('/').next().unwrap_or(path);
            words.has_archives |= name.ends_with(".tgz");
            let is_code =
                !name.ends_with(".md") && !matches!(name, "values.yaml" | "values.yml" | "values.schema.json");
            if let Some(text) = str::from_utf8(bytes).ok().filter(|_| is_code) {
                let is_chart = matches!(name, "Chart.yaml" | "requirements.yaml");
                words.has_tags |= is_chart && text.contains("tags:");
                match &finder {
                    Ok(finder) => words_with(text, finder).for_each(|word| words.add(word, is_chart)),
                    Err(_) => words.add(text, is_chart),
                }
            }
        }
        words
    }

    /// `path` is that of the value as the package's templates see it.
    fn give_use(&self, path: &str, unread: &Unread<'_>) -> bool {
        let Unread { key, is_declared, is_collection, .. } = *unread;
        let may_be_packed = self.has_archives && (is_declared || key == "enabled" || is_collection && path != key);
        may_be_packed
            || self.paths.contains(path)
            || self.quoted.contains(key)
            || self.has_tags && (path == "tags" || path.starts_with("tags."))
            || (is_declared || is_collection) && self.all.contains(key)
    }

    fn add(&mut self, text: &'a str, is_chart: bool) {
        const QUOTES: [char; 2] = ['"', '\''];
        for token in text.split(|it: char| !it.is_alphanumeric() && !"_-./\"'".contains(it)) {
            self.quoted.extend(token.split(QUOTES).skip(1).step_by(2));
            for chain in token.split(QUOTES) {
                self.all.extend(chain.split('.'));
                let after = |mark: &str| chain.contains(mark).then(|| chain.split_once(mark)).flatten();
                let after = after("Values.").or_else(|| after("data.values.")).map(|(_, path)| path);
                self.paths.extend(after.or(is_chart.then_some(chain).filter(|chain| chain.contains('.'))));
            }
        }
    }
}

/// The runs of text between white space in which `finder` finds something.
fn words_with<'a>(text: &'a str, finder: &AhoCorasick) -> impl Iterator<Item = &'a str> {
    let (bytes, mut from) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let at = (from <= text.len()).then(|| finder.find(Input::new(text).range(from..)))??.start();
        let start = bytes[..at].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1);
        let end = bytes[at..].iter().position(u8::is_ascii_whitespace).map_or(text.len(), |length| at + length);
        from = end + 1;
        Some(&text[start..end])
    })
}
