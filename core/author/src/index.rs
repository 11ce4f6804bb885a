//! Writes the `index.yaml` of a chart repository.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pkg_bundle::Digest;
use pkg_document::{Diagnostic, FileSet, Node, Severity, Source, Sources, yaml};
use pkg_fetch::Fetcher;
use pkg_render::{Kind, Package};
use pkg_report::{Located, Result};
use pkg_versions::Version;
use serde::Serialize;
use serde_json::{Value, json};

/// Helm refuses an index with any other field of `Chart.yaml`.
const CHART_FIELDS: &str = "annotations apiVersion condition dependencies deprecated description home icon keywords \
    kubeVersion maintainers sources tags type";
const LIST_FIELDS: [(&str, &str); 2] = [
    ("dependencies", "alias condition enabled import-values name repository tags version"),
    ("maintainers", "email name url"),
];

/// The versions of each chart.
type Entries = BTreeMap<String, Vec<Value>>;

/// An index that was written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Indexed {
    /// Where it is.
    pub file: PathBuf,
    /// How many versions it lists, of all charts together.
    pub versions: usize,
}

pub fn index_repo(fetcher: &Fetcher, directory: &Path, url: Option<&str>, merge: Option<&Path>) -> Result<Indexed> {
    let (sources, now) = (Sources::new(), jiff::Timestamp::now().to_string());
    let mut entries = Entries::new();
    for path in archives(directory, true)? {
        let (name, mut entry) = match describe(&sources, &directory.join(&path)) {
            Ok(described) => described,
            Err(error) => {
                let warning = error.context(format_args!("{path} is left out")).with_severity(Severity::Warning);
                fetcher.warn(&[warning], &sources);
                continue;
            }
        };
        let base = url.filter(|url| !url.is_empty()).map(|url| format!("{}/", url.trim_end_matches('/')));
        entry["urls"] = json!([base.unwrap_or_default() + &path]);
        entry["created"] = json!(now);
        entries.entry(name).or_default().push(entry);
    }
    if let Some(path) = merge.filter(|path| path.exists()) {
        for (name, earlier) in read_entries(&sources, path).located(&sources)? {
            let versions = entries.entry(name).or_default();
            let found: Vec<Value> = versions.iter().map(|it| it["version"].clone()).collect();
            versions.extend(earlier.into_iter().filter(|it| !found.contains(&it["version"])));
        }
    }
    for versions in entries.values_mut() {
        versions.sort_by_cached_key(|it| Reverse(it["version"].as_str().and_then(|it| Version::parse(it).ok())));
    }
    let (file, versions) = (directory.join("index.yaml"), entries.values().map(Vec::len).sum());
    let index = Node::from(json!({"apiVersion": "v1", "entries": entries, "generated": now}));
    pkg_bundle::write_file(&file, yaml::emit(&index).as_bytes())?;
    Ok(Indexed { file, versions })
}

/// The `.tgz` files, as paths within `directory`.
fn archives(directory: &Path, descend: bool) -> Result<Vec<String>, Diagnostic> {
    let listed = std::fs::read_dir(directory).and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>());
    let mut paths = Vec::new();
    for entry in listed.map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", directory.display())))? {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if descend && path.is_dir() {
            paths.extend(archives(&path, false)?.iter().map(|inner| format!("{name}/{inner}")));
        } else if name.ends_with(".tgz") && path.is_file() {
            paths.push(name);
        }
    }
    paths.sort();
    Ok(paths)
}

/// A packaged chart's name, and what an index says of it.
fn describe(sources: &Sources, path: &Path) -> Result<(String, Value), Diagnostic> {
    let bytes = FileSet::read_file(path)?;
    let files = pkg_bundle::Package::from_archive(&bytes, &path.display().to_string())?.files;
    let package = Package::open(sources, files)?;
    let (own, files) = (package.metadata(), package.files());
    let (Kind::Helm, Some(name), Some(version)) = (package.kind(), &own.name, &own.version) else {
        return Err(Diagnostic::error("it is not a chart with a name and a version"));
    };
    let read = |path: &str| {
        let first = yaml::parse(&files.source(sources, path)?)?.documents.into_iter().next();
        Ok::<Value, Diagnostic>(first.unwrap_or_default().to_serde().unwrap_or_default())
    };
    let mut entry = read("Chart.yaml")?;
    if files.contains("requirements.yaml") {
        entry["dependencies"] = read("requirements.yaml")?["dependencies"].clone();
    }
    keep_fields(&mut entry, CHART_FIELDS);
    for (list, fields) in LIST_FIELDS {
        entry.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(|it| keep_fields(it, fields));
    }
    entry["apiVersion"] = json!(entry["apiVersion"].as_str().unwrap_or("v1"));
    entry["name"] = json!(name);
    entry["version"] = json!(version);
    entry["digest"] = json!(Digest::of(&bytes).hex());
    if let Some(app_version) = &own.app_version {
        entry["appVersion"] = json!(app_version);
    }
    Ok((name.clone(), entry))
}

fn keep_fields(map: &mut Value, fields: &str) {
    if let Some(map) = map.as_object_mut() {
        map.retain(|key, value| !value.is_null() && fields.split(' ').any(|field| field == key));
    }
}

fn read_entries(sources: &Sources, path: &Path) -> Result<Entries, Diagnostic> {
    let (name, bytes) = (path.display().to_string(), FileSet::read_file(path)?);
    let index = yaml::parse_one(&sources.add(name.as_str(), Source::decode(&name, &bytes)?))?;
    let entries = serde_json::from_value::<Option<Entries>>(index["entries"].to_serde().unwrap_or_default());
    let is_index = index["apiVersion"].as_str().is_some() && index.get("entries").is_some();
    let entries = entries.ok().filter(|_| is_index).map(Option::unwrap_or_default);
    entries.ok_or_else(|| Diagnostic::error(format!("{name} is not the index of a chart repository")))
}
