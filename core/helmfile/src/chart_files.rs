//! Puts together the files of a chart: from a directory, with subcharts, or out of plain manifests.

use std::path::Path;

use pkg_document::{Diagnostic, FileSet, Map, Node, Sources, yaml};
use pkg_helm::{Chart, Ignore};

use crate::values::Files;
use crate::{EntryKind, Host, MAX_DEPTH, Result, paths};

/// How many files and directories a chart may have, with those of its `file://` dependencies.
const MAX_ENTRIES: usize = 50_000;

/// Reads a chart's directory without what `.helmignore` lists, and puts its `file://` dependencies into `charts/` as
/// `helm dependency build` does. Dependencies from elsewhere are left to be fetched.
pub fn load_chart(directory: &Path, host: &dyn Host, sources: &Sources) -> Result<FileSet> {
    Loader { host, entries: 0, bytes: 0 }.chart(sources, directory, 0)
}

/// Adds an ad-hoc dependency to a chart whose own dependencies are all in place. As in helmfile, the value
/// `NAME.enabled` can switch it off.
pub fn add_dependency(sources: &Sources, chart: &mut FileSet, subchart: &FileSet, alias: Option<&str>) -> Result<()> {
    let added = Chart::load_packed(sources, subchart)?;
    let condition = format!("{}.enabled", alias.unwrap_or(added.name()));
    let fields = [("name", added.name()), ("version", added.version()), ("condition", &condition)];
    let entry: Map =
        fields.into_iter().chain(alias.map(|alias| ("alias", alias))).map(|(key, text)| (key, text.into())).collect();

    let path = list_of_dependencies(chart);
    let mut listing = first_document(sources, chart, path)?;
    listing.set(&["dependencies"], [listing["dependencies"].items(), &[entry.into()]].concat());
    chart.insert(path, yaml::emit(&listing).into_bytes());
    chart.retain(|path| !matches!(path, "Chart.lock" | "requirements.lock"));
    graft(chart, &format!("{}-{}", added.name(), added.version()), subchart);
    Ok(())
}

fn list_of_dependencies(chart: &FileSet) -> &'static str {
    if chart.contains("requirements.yaml") { "requirements.yaml" } else { "Chart.yaml" }
}

fn first_document(sources: &Sources, files: &FileSet, path: &str) -> Result<Node> {
    Ok(yaml::parse(&files.source(sources, path)?)?.documents.into_iter().next().unwrap_or_default())
}

fn graft(chart: &mut FileSet, name: &str, subchart: &FileSet) {
    for (path, content) in subchart.iter() {
        chart.insert(format!("charts/{name}/{path}"), content.clone());
    }
}

/// A chart that prints the YAML files below a directory, and what its `.gotmpl` files give.
pub(crate) fn of_manifests(files: &Files, directory: &Path, secrets: &mut Vec<String>) -> Result<FileSet> {
    let is_manifest = |path: &str| [".yaml", ".yml"].iter().any(|it| path.trim_end_matches(".gotmpl").ends_with(it));
    let mut loader = Loader { host: files.reader.host, entries: 0, bytes: 0 };
    let mut found = FileSet::new("");
    loader.directory(directory, "", &|path, is_directory| is_directory || is_manifest(path), &mut found)?;

    let (mut chart, data) = (FileSet::new(directory.display().to_string()), files.template_data());
    for path in found.paths() {
        let full = paths::join(directory, path);
        if path.rsplit('/').next().is_some_and(|name| name.starts_with('_')) {
            let message = format!("{} is left out, as in helmfile, because its name starts with `_`", full.display());
            files.reader.warn(Diagnostic::warning(message));
            continue;
        }
        let file = files.file(&full, &data)?;
        secrets.extend(file.secrets);
        let name = format!("templates/{}", path.trim_end_matches(".gotmpl"));
        chart.insert(name, file.text.replace("{{", "{{\"{{\"}}").into_bytes());
    }
    let name = directory.file_name().map_or("manifests".into(), |name| name.to_string_lossy());
    let version = Some(files.spec["version"].text()).filter(|version| !version.is_empty()).unwrap_or("1.0.0");
    let metadata: Map = [("apiVersion", "v2"), ("name", &name), ("version", version)]
        .map(|(key, text)| (key, text.into()))
        .into_iter()
        .collect();
    chart.insert("Chart.yaml", yaml::emit(&metadata.into()).into_bytes());
    Ok(chart)
}

struct Loader<'a> {
    host: &'a dyn Host,
    entries: usize,
    bytes: u64,
}

impl Loader<'_> {
    fn chart(&mut self, sources: &Sources, directory: &Path, depth: usize) -> Result<FileSet> {
        if depth > MAX_DEPTH {
            return Err(Diagnostic::error(format!("`file://` dependencies nest past the limit of {MAX_DEPTH} levels")));
        }
        let rules = paths::join(directory, ".helmignore");
        let ignore = match self.host.kind(&rules)? {
            Some(_) => Ignore::parse(&sources.add_bytes(rules.display().to_string(), &self.host.read(&rules)?)?)?,
            None => Ignore::default(),
        };
        let mut files = FileSet::new(directory.display().to_string());
        self.directory(directory, "", &|path, is_directory| !ignore.ignores(path, is_directory), &mut files)?;

        for entry in first_document(sources, &files, list_of_dependencies(&files))?["dependencies"].items() {
            let Some(path) = entry["repository"].text().strip_prefix("file://") else { continue };
            let (path, name) = (paths::join(directory, path), entry["name"].text());
            let subchart = self.chart(sources, &path, depth + 1).map_err(|error| error.or_at(entry.origin))?;
            // An archive that an earlier build left is out of date.
            files.retain(|file| !is_archive_of(file, name));
            let place = path.file_name().filter(|_| paths::parent(&path) == paths::join(directory, "charts"));
            graft(&mut files, &place.map_or(name.into(), |place| place.to_string_lossy()), &subchart);
        }
        Ok(files)
    }

    /// Adds the files below `root/prefix`.
    fn directory(
        &mut self,
        root: &Path,
        prefix: &str,
        keep: &dyn Fn(&str, bool) -> bool,
        files: &mut FileSet,
    ) -> Result<()> {
        for name in self.host.list(&paths::join(root, prefix))?.into_iter().filter(|name| name != ".git") {
            let relative = format!("{prefix}{name}");
            let path = paths::join(root, &relative);
            self.entries += 1;
            if self.entries > MAX_ENTRIES || self.bytes > FileSet::MAX_BYTES {
                let limit = format!("{MAX_ENTRIES} files and {} MiB", FileSet::MAX_BYTES >> 20);
                return Err(Diagnostic::error(format!("{} is past the limit of {limit}", root.display())));
            }
            match self.host.kind(&path)? {
                Some(EntryKind::Directory) if keep(&relative, true) => {
                    self.directory(root, &(relative + "/"), keep, files)?
                }
                Some(EntryKind::File) if keep(&relative, false) => {
                    let content = self.host.read(&path)?;
                    self.bytes += content.len() as u64;
                    files.insert(relative, content);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_archive_of(path: &str, chart: &str) -> bool {
    let version = || path.strip_prefix("charts/")?.strip_prefix(chart)?.strip_prefix('-')?.strip_suffix(".tgz");
    version().is_some_and(|version| pkg_versions::Version::parse(version).is_ok())
}
