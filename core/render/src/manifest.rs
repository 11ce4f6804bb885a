//! Reads `package.yaml`, strictly.

use pkg_document::{Diagnostic, FileSet, Node, Origin, Sources, yaml};
use pkg_versions::{Range, Version};

use crate::Metadata;
use crate::listed::{ListedSource, list};
use crate::nesting::{Nesting, OpenSource};
use crate::package::yaml_path;

const API_VERSION: &str = "packaging.pkg/v1";
const KEYS: [&str; 7] = ["apiVersion", "kind", "name", "version", "description", "kubeVersion", "sources"];

/// The sources of a package in our format, whether or not they have been fetched.
pub fn listed_sources(sources: &Sources, files: &FileSet) -> Result<Vec<ListedSource>, Diagnostic> {
    match yaml_path(files, "package")? {
        Some(path) => list(&read_root(sources, files, &path)?, files),
        None => Ok(Vec::new()),
    }
}

fn read_root(sources: &Sources, files: &FileSet, path: &str) -> Result<Node, Diagnostic> {
    let root = yaml::parse_one(&files.source(sources, path)?)?;
    check_format(&root)?;
    expect_keys(&root, &KEYS)?;
    Ok(root)
}

#[derive(Clone)]
pub(crate) struct Manifest {
    pub(crate) metadata: Metadata,
    pub(crate) sources: Vec<OpenSource>,
    kube_version: Option<(Range, Origin)>,
}

impl Manifest {
    pub(crate) fn read(
        sources: &Sources,
        files: &FileSet,
        path: &str,
        nesting: &mut Nesting,
    ) -> Result<Self, Diagnostic> {
        let root = read_root(sources, files, path)?;
        let description = optional(&root, "description")?.map(str::to_owned);
        let metadata =
            Metadata { name: Some(name(&root)?), version: Some(version(&root)?), description, app_version: None };
        let at = root["kubeVersion"].origin;
        let range = optional(&root, "kubeVersion")?.map(Range::parse).transpose();
        let range = range.map_err(|error| Diagnostic::error(error.to_string()).at(at))?;
        let sources = nesting.open_sources(sources, files, &metadata, list(&root, files)?)?;
        Ok(Self { metadata, sources, kube_version: range.map(|range| (range, at)) })
    }

    /// Whether any source has a name or a condition, or is a package itself.
    pub(crate) fn is_composite(&self) -> bool {
        self.sources.iter().any(|source| source.package.is_some() || source.listed.condition.is_some())
    }

    pub(crate) fn check_kube_version(&self, actual: &str) -> Result<(), Diagnostic> {
        let Some((range, at)) = self.kube_version.as_ref().filter(|_| !actual.is_empty()) else { return Ok(()) };
        let version = Version::of_kubernetes(actual)
            .map_err(|error| Diagnostic::error(error.to_string()).context("the Kubernetes version"))?;
        if range.matches(&version) {
            return Ok(());
        }
        let message = format!("the package needs Kubernetes `{}`, not {actual}", range.as_str());
        Err(Diagnostic::error(message).at(*at).hint("choose a version of the package that supports this cluster"))
    }
}

/// Refuses the first key of `map` that is not one of `known`.
pub(crate) fn expect_keys(map: &Node, known: &[&str]) -> Result<(), Diagnostic> {
    let mut entries = map.as_map().into_iter().flat_map(|map| map.entries());
    match entries.find(|entry| !known.contains(&entry.key.as_str())) {
        Some(entry) => Err(Diagnostic::error(format!("unknown key `{}`", entry.key))
            .at(entry.key_origin)
            .note(format!("the keys are: {}", known.join(", ")))
            .suggest(&entry.key, known)),
        None => Ok(()),
    }
}

/// The string at `key`, if anything is there.
pub(crate) fn optional<'a>(map: &'a Node, key: &str) -> Result<Option<&'a str>, Diagnostic> {
    let node = &map[key];
    if node.is_null() || node.as_str().is_some() {
        return Ok(node.as_str());
    }
    let message = format!("`{key}` must be a string, not of type {}", node.type_name());
    Err(Diagnostic::error(message).at(node.origin).hint("quote the value"))
}

fn required<'a>(root: &'a Node, key: &str) -> Result<&'a str, Diagnostic> {
    optional(root, key)?.ok_or_else(|| Diagnostic::error(format!("package.yaml has no `{key}`")).at(root.origin))
}

/// Comes before all else: a newer format's keys are not mistakes.
fn check_format(root: &Node) -> Result<(), Diagnostic> {
    let start = format!("package.yaml starts with `apiVersion: {API_VERSION}` and `kind: Package`");
    let found = required(root, "apiVersion").map_err(|error| error.hint(start.as_str()))?;
    if found != API_VERSION {
        let error = Diagnostic::error(format!("this pkg reads `{API_VERSION}`, not `{found}`"));
        let hint = if found.starts_with("packaging.pkg/v") { "the package needs a newer pkg" } else { start.as_str() };
        return Err(error.at(root["apiVersion"].origin).hint(hint));
    }
    if root["kind"].text() != "Package" {
        return Err(Diagnostic::error("`kind` must be `Package`").at(root["kind"].origin.or(root.origin)));
    }
    Ok(())
}

fn name(root: &Node) -> Result<String, Diagnostic> {
    let name = required(root, "name")?;
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if name.len() > 63 || !name.split(['-', '.']).all(is_word) {
        return Err(Diagnostic::error(format!("`{name}` cannot be a package's name"))
            .at(root["name"].origin)
            .hint("use up to 63 lower-case letters and digits, with single `-` or `.` between them"));
    }
    Ok(name.to_owned())
}

fn version(root: &Node) -> Result<String, Diagnostic> {
    let hint = "write all three numbers, as in `1.2.0`";
    let version = required(root, "version").map_err(|error| error.hint(hint))?;
    match Version::parse_strict(version) {
        Ok(_) => Ok(version.to_owned()),
        Err(error) => Err(Diagnostic::error(error.to_string()).at(root["version"].origin).hint(hint)),
    }
}
