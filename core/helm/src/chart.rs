//! A chart's files, sorted by their roles, with its subcharts.

use std::collections::{BTreeMap, BTreeSet};

use pkg_document::yaml::{self, scalar};
use pkg_document::{Budget, Diagnostic, FileSet, Node, Origin, Sources, parse_in_parallel};
use pkg_gotemplate::File;
use pkg_versions::{Range, Version};

use crate::archive::{self, MAX_UNPACKED};
use crate::{Ignore, Result};

/// How deep subcharts may nest.
const MAX_DEPTH: usize = 32;

pub struct Chart {
    metadata: Node,
    version: String,
    dependencies: Vec<Dependency>,
    /// The documents of `values.yaml` merged, which Helm 4 reads, and the first alone, which Helm 3 reads.
    values: Node,
    pub(crate) first_values: Node,
    /// All but the subcharts.
    pub(crate) files: FileSet,
    /// The templates that were parsed ahead of a render, by path.
    pub(crate) parsed: BTreeMap<String, File>,
    subcharts: Vec<Chart>,
}

/// An entry of `dependencies`. What is not given is empty.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub name: String,
    /// A range.
    pub version: String,
    pub repository: String,
    pub alias: String,
    pub origin: Origin,
    pub(crate) entry: Node,
}

impl Dependency {
    pub(crate) fn accepts(&self, chart: &Chart) -> bool {
        let (range, version) = (Range::parse(&self.version), Version::parse(chart.version()));
        self.name == chart.name() && matches!((range, version), (Ok(range), Ok(version)) if range.matches(&version))
    }

    /// The name that the subchart goes by.
    pub(crate) fn key(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }
}

/// A scalar as text, since `appVersion: 1.2` is common.
pub(crate) fn scalar_text(node: &Node) -> String {
    scalar::key_text(&node.value).filter(|_| !node.is_null()).unwrap_or_default().into()
}

impl Chart {
    /// Loads a chart's directory, without what `.helmignore` lists.
    pub fn load(sources: &Sources, files: &FileSet) -> Result<Chart> {
        let ignore = match files.contains(".helmignore") {
            true => Ignore::parse(&files.source(sources, ".helmignore")?)?,
            false => Ignore::default(),
        };
        let mut files = files.clone();
        files.retain(|path| !ignore.ignores_file(path));
        Chart::load_packed(sources, &files)
    }

    /// Loads the files of a chart's archive, to which `.helmignore` does not apply again.
    pub fn load_packed(sources: &Sources, files: &FileSet) -> Result<Chart> {
        let mut room = MAX_UNPACKED;
        Budget::current().enter(|| load(sources, files.clone(), 0, &mut room))
    }

    /// Parses the templates of the chart and its subcharts, so that no render has to. A template with a fault is left
    /// for the render that uses it to report.
    pub fn parse_templates(&mut self, sources: &Sources) {
        let paths = self.files.paths().filter(|path| path.starts_with("templates/"));
        let texts: Vec<_> = paths.filter_map(|path| Some((path, self.files.source(sources, path).ok()?))).collect();
        let bytes = texts.iter().map(|(_, source)| source.text().len()).sum();
        let files = parse_in_parallel(&texts, bytes, |(_, source)| File::parse(source).ok(), || {});
        self.parsed = texts.iter().zip(files).filter_map(|((path, _), file)| Some((path.to_string(), file?))).collect();
        self.subcharts.iter_mut().for_each(|subchart| subchart.parse_templates(sources));
    }

    /// The content of `Chart.yaml`.
    pub fn metadata(&self) -> &Node {
        &self.metadata
    }

    pub fn name(&self) -> &str {
        self.metadata["name"].text()
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    pub fn is_library(&self) -> bool {
        self.metadata["type"].text() == "library"
    }

    pub fn dependencies(&self) -> &[Dependency] {
        &self.dependencies
    }

    /// The dependencies that are not in `charts/`.
    pub fn missing_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().filter(|wanted| !self.subcharts.iter().any(|chart| chart.name() == wanted.name))
    }

    pub fn subcharts(&self) -> &[Chart] {
        &self.subcharts
    }

    /// The default values, as a map.
    pub fn values(&self) -> &Node {
        &self.values
    }

    /// The default at a path of keys: this chart's, or else that of the subchart which the path leads into.
    pub fn default_at(&self, keys: &[String]) -> Option<&Node> {
        keys.iter().try_fold(&self.values, |node, key| node.get(key)).or_else(|| {
            let (key, rest) = keys.split_first()?;
            let name = self.dependencies.iter().find(|it| it.key() == key).map_or(key, |it| &it.name);
            self.subcharts.iter().find(|chart| chart.name() == name)?.default_at(rest)
        })
    }
}

fn maps(sources: &Sources, files: &FileSet, path: &str) -> Result<Vec<Node>> {
    if !files.contains(path) {
        return Ok(Vec::new());
    }
    let documents = yaml::parse(&files.source(sources, path)?)?.documents;
    match documents.iter().find(|document| document.as_map().is_none()) {
        Some(other) => {
            Err(Diagnostic::error(format!("{path} must hold a map, not a {}", other.type_name())).at(other.origin))
        }
        None => Ok(documents),
    }
}

fn load(sources: &Sources, mut files: FileSet, depth: usize, room: &mut u64) -> Result<Chart> {
    let Some(mut metadata) = maps(sources, &files, "Chart.yaml")?.into_iter().next() else {
        return Err(Diagnostic::error(format!("{} is missing or empty", files.display("Chart.yaml"))));
    };
    if depth > MAX_DEPTH {
        return Err(
            Diagnostic::error(format!("subcharts nest past the limit of {MAX_DEPTH} levels")).at(metadata.origin)
        );
    }
    if metadata["apiVersion"].text().is_empty() {
        metadata.set(&["apiVersion"], "v1");
    }
    if let Some(listed) = maps(sources, &files, "requirements.yaml")?.first().and_then(|old| old.get("dependencies")) {
        metadata.set(&["dependencies"], listed.clone());
    }
    let version = scalar_text(&metadata["version"]);
    check_metadata(&metadata, &version)?;
    let dependencies = dependencies(&metadata)?;
    let layers = maps(sources, &files, "values.yaml")?;
    let first_values = layers.first().cloned().unwrap_or_else(Node::empty_map);
    let values = layers.into_iter().reduce(crate::values::overlay).unwrap_or_else(Node::empty_map);

    let mut subcharts = Vec::new();
    let names: BTreeSet<&str> = files.under("charts").filter_map(|(path, _)| path.split('/').next()).collect();
    for name in names.into_iter().filter(|name| !name.starts_with(['_', '.']) && !name.ends_with(".prov")) {
        let path = format!("charts/{name}");
        let inner = match files.get(&path) {
            Some(bytes) if name.ends_with(".tgz") => archive::unpack(&files.display(&path), bytes, room)?,
            Some(_) => {
                return Err(Diagnostic::error(format!("{} is not a chart", files.display(&path)))
                    .hint("list it in .helmignore"));
            }
            None => files.subdirectory(&path),
        };
        subcharts.push(load(sources, inner, depth + 1, room)?);
    }
    files.retain(|path| !path.starts_with("charts/"));
    Ok(Chart { metadata, version, dependencies, values, first_values, files, parsed: BTreeMap::new(), subcharts })
}

fn check_metadata(metadata: &Node, version: &str) -> Result<()> {
    let name = metadata["name"].text();
    let (field, expected) = if !matches!(metadata["apiVersion"].text(), "v1" | "v2") {
        ("apiVersion", "v1 or v2")
    } else if matches!(name, "" | "." | "..") || name.contains('/') {
        ("name", "a name without slashes")
    } else if Version::parse(version).is_err() {
        ("version", "a version such as 1.2.3")
    } else if !matches!(metadata["type"].text(), "" | "application" | "library") {
        ("type", "application or library")
    } else if !metadata["dependencies"].is_null() && metadata["dependencies"].as_seq().is_none() {
        ("dependencies", "a list")
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("the chart's `{field}` must be {expected}"))
        .at(metadata[field].origin.or(metadata.origin)))
}

fn dependencies(metadata: &Node) -> Result<Vec<Dependency>> {
    let (mut all, mut keys) = (Vec::new(), BTreeSet::new());
    for entry in metadata["dependencies"].items() {
        let [name, version, repository, alias] =
            ["name", "version", "repository", "alias"].map(|key| scalar_text(&entry[key]));
        let dependency = Dependency { name, version, repository, alias, origin: entry.origin, entry: entry.clone() };
        let problem = if dependency.name.is_empty() {
            "a dependency needs a `name`"
        } else if !dependency.alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            "an alias may hold only letters, digits, `-` and `_`"
        } else if !keys.insert(dependency.key().to_owned()) {
            "another dependency has this name or alias"
        } else {
            all.push(dependency);
            continue;
        };
        return Err(Diagnostic::error(problem).at(entry.origin));
    }
    Ok(all)
}
