//! Reads the entries of `sources` in `package.yaml`.

use pkg_document::{Diagnostic, FileSet, Node, Origin};

use crate::manifest::{expect_keys, optional};

const KEYS: [&str; 6] = ["name", "condition", "package", "repository", "chart", "version"];

/// Directories that have another meaning in a package.
const RESERVED: [&str; 3] = ["overlays", "profiles", FETCHED_SOURCES];

/// The directory of a bundle that holds the sources which its package refers to.
pub const FETCHED_SOURCES: &str = ".sources";

/// The key of the values that every named source gets.
pub(crate) const GLOBAL: &str = "global";

/// One entry of `sources`.
#[derive(Clone, Debug)]
pub struct ListedSource {
    /// The key of its values, and the end of its release's name.
    pub name: Option<String>,
    pub condition: Option<Condition>,
    /// Where its files are, or for one that is fetched, where they belong.
    pub directory: String,
    pub remote: Option<Remote>,
    pub origin: Origin,
}

/// The boolean value that switches a source on and off.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Keys joined by dots.
    pub path: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remote {
    Reference(String),
    /// The version is a range, and may be empty.
    Chart {
        repository: String,
        chart: String,
        version: String,
    },
}

impl ListedSource {
    /// What messages call it.
    pub(crate) fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.directory)
    }
}

pub(crate) fn list(root: &Node, files: &FileSet) -> Result<Vec<ListedSource>, Diagnostic> {
    let (listed, default) = (&root["sources"], [Node::new("templates", root.origin)]);
    if !listed.is_null() && listed.items().is_empty() {
        return Err(Diagnostic::error("`sources` must be a list of one or more sources").at(listed.origin));
    }
    let entries = if listed.is_null() { &default[..] } else { listed.items() };
    let mut all = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        expect_keys(entry, &KEYS)?;
        let name = name(entry, &entries[..index])?;
        let (directory, remote) = match (remote(entry, files)?, &name) {
            (None, _) => (directory(entry.get("package").unwrap_or(entry), files)?, None),
            (remote, Some(name)) => (format!("{FETCHED_SOURCES}/{name}"), remote),
            (remote, None) => (format!("{FETCHED_SOURCES}/{}", index + 1), remote),
        };
        all.push(ListedSource { name, condition: condition(entry)?, directory, remote, origin: entry.origin });
    }
    Ok(all)
}

fn name(entry: &Node, earlier: &[Node]) -> Result<Option<String>, Diagnostic> {
    let Some(name) = optional(entry, "name")? else { return Ok(None) };
    let refuse = |message: String| Diagnostic::error(message).at(entry["name"].origin);
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    // Sources without a name are fetched into directories that are numbered.
    if name.len() > 63 || !name.split('-').all(is_word) || name.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(refuse(format!("`{name}` cannot be a source's name"))
            .note("it becomes part of the names of the source's objects")
            .hint("use up to 63 lower-case letters and digits, not digits alone, with single `-` between them"));
    }
    if name == GLOBAL {
        return Err(
            refuse(format!("`{GLOBAL}` cannot be a source's name")).note("it holds the values that all sources get")
        );
    }
    match earlier.iter().find(|other| other["name"].as_str() == Some(name)) {
        Some(first) => Err(refuse(format!("two sources have the name `{name}`"))
            .label(first["name"].origin, "the first is here")
            .hint("rename one of them")),
        None => Ok(Some(name.to_owned())),
    }
}

fn condition(entry: &Node) -> Result<Option<Condition>, Diagnostic> {
    let Some(node) = entry.get("condition") else { return Ok(None) };
    let is_key = |key: &str| !key.is_empty() && !key.contains(|it: char| it.is_whitespace() || ",=[\\".contains(it));
    if !node.text().split('.').all(is_key) {
        let error =
            Diagnostic::error("`condition` must be the path of one boolean value").at(node.origin.or(entry.origin));
        return Err(error.hint("write keys joined by dots, as in `cache.enabled`"));
    }
    Ok(Some(Condition { path: node.text().to_owned(), origin: node.origin }))
}

/// `None` for a directory. A reference without a scheme is told from one by its `@`.
fn remote(entry: &Node, files: &FileSet) -> Result<Option<Remote>, Diagnostic> {
    if let Some(text) = entry.as_str().or(optional(entry, "package")?) {
        if let Some(key) = ["repository", "chart", "version"].into_iter().find(|key| entry.get(key).is_some()) {
            return Err(Diagnostic::error(format!("a source with `package` cannot have `{key}`"))
                .at(entry[key].origin)
                .hint("put the range in the reference, as in `package: postgres@16`, or name a `repository` and a `chart`"));
        }
        let is_directory = files.under(text.trim_start_matches("./")).next().is_some();
        let is_reference = text.contains("://") || text.contains('@') && !is_directory;
        return Ok(is_reference.then(|| Remote::Reference(text.to_owned())));
    }
    let (Some(repository), Some(chart)) = (optional(entry, "repository")?, optional(entry, "chart")?) else {
        let message = "a source is a directory, a reference, or a map with `package`, or with `repository` and `chart`";
        return Err(Diagnostic::error(message).at(entry.origin));
    };
    let version = optional(entry, "version")?.unwrap_or_default();
    Ok(Some(Remote::Chart { repository: repository.into(), chart: chart.into(), version: version.into() }))
}

fn directory(source: &Node, files: &FileSet) -> Result<String, Diagnostic> {
    let refuse = |message: String| Diagnostic::error(message).at(source.origin);
    let text = source.text();
    let steps: Vec<&str> = text.split('/').filter(|step| !matches!(*step, "" | ".")).collect();
    if text.starts_with('/') || steps.is_empty() || steps.contains(&"..") {
        return Err(refuse(format!("the source `{text}` must be a directory inside the package"))
            .hint("move it there, or publish it and refer to it as `NAME@RANGE`"));
    }
    if RESERVED.contains(&steps[0]) {
        return Err(refuse(format!("`{}` has a meaning of its own, and cannot hold a source", steps[0])));
    }
    let path = steps.join("/");
    if files.under(&path).next().is_none() {
        return Err(refuse(format!("the package has no files in `{path}/`"))
            .suggest(&path, files.paths().filter_map(|file| Some(file.rsplit_once('/')?.0)))
            .hint("`sources` in package.yaml lists what is rendered; the default is `templates/`"));
    }
    Ok(path)
}
