//! Loads and fetches the packages of a tree, each once.

use std::path::Path;
use std::process::Output;
use std::sync::Arc;

use pkg_bundle::Reference;
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_fetch::{Home, Locking, complete, fetch, locate};
use pkg_helmfile::{Command, EntryKind, load_chart};
use pkg_render::Package;
use pkg_sops::Keys;

use crate::Result;
use crate::files::{Place, Reads};
use crate::job::Job;

/// A snapshot as a helmfile and a chart's loader see it. No program runs, and no variable gives its value away.
pub(crate) struct Confined {
    pub(crate) top: Place,
    pub(crate) keys: Keys,
}

impl Confined {
    fn at(&self, path: &Path) -> Result<Place> {
        match path.is_absolute() {
            true => Err(Diagnostic::error(format!("`{}` is outside the repository", path.display()))),
            false => Ok(self.top.named(&path.to_string_lossy())),
        }
    }
}

impl pkg_helmfile::Host for Confined {
    fn kind(&self, path: &Path) -> Result<Option<EntryKind>> {
        Ok(self.at(path)?.kind())
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(self.at(path)?.read()?.to_vec())
    }

    fn list(&self, directory: &Path) -> Result<Vec<String>> {
        Ok(self.at(directory)?.children()?.iter().map(|child| child.file_name().to_owned()).collect())
    }

    fn variable(&self, name: &str) -> Result<Option<String>> {
        Ok(std::env::var_os(name).filter(|value| !value.is_empty()).map(|_| format!("value-of-{name}")))
    }

    fn run(&self, _: &Command) -> Result<Output> {
        Err(Diagnostic::error("a comparison or a check never runs a program"))
    }

    fn keys(&self) -> &Keys {
        &self.keys
    }
}

/// The package in a directory or an archive, with what it depends on.
pub(crate) fn package_at(job: &Job, place: &Place) -> Result<Package> {
    let load = || {
        let reads = Reads::default();
        let files = with_dependencies(job, files_at(job, &place.noting(&reads))?)?;
        Ok((Package::open(job.sources(), files)?.parsed(job.sources()), reads))
    };
    // A failure has no record of what it read, and counts as having read all that is here.
    let (package, reads) = job.repository.packages.get(place.key(), load).inspect_err(|_| _ = place.load())?;
    job.used.reads.extend(&reads);
    Ok(package)
}

fn files_at(job: &Job, place: &Place) -> Result<FileSet> {
    match place.kind() {
        None => Err(Diagnostic::error(format!("there is no `{}`", place.name()))),
        Some(EntryKind::File) if place.path.ends_with("gz") => {
            Ok(pkg_bundle::Package::from_archive(&place.read()?, &place.name())?.files)
        }
        Some(EntryKind::File) => {
            let mut files = FileSet::new(place.join("..").name());
            files.insert(place.file_name(), place.read()?);
            Ok(files)
        }
        Some(EntryKind::Directory) if place.has_any(&["Chart.yaml"]) && !place.has_any(&["package.yaml"]) => {
            let host = Confined { top: place.clone(), keys: Keys::default() };
            let directory = if place.path.is_empty() { "." } else { &place.path };
            Ok(load_chart(Path::new(directory), &host, job.sources())?.with_label(place.name()))
        }
        Some(EntryKind::Directory) => place.load(),
    }
}

/// Fetches what the package lists from elsewhere and does not carry.
fn with_dependencies(job: &Job, files: FileSet) -> Result<FileSet> {
    let mut urls = Vec::new();
    for (path, content) in files.iter() {
        if ["Chart.yaml", "requirements.yaml", "Chart.lock", "package.yaml", "package.yml"]
            .iter()
            .any(|name| Path::new(path).ends_with(name))
        {
            let manifest =
                yaml::parse_one(&Sources::new().add("", &String::from_utf8_lossy(content))).unwrap_or_default();
            let entries = manifest["dependencies"].items().iter().chain(manifest["sources"].items());
            let places =
                entries.flat_map(|entry| [&entry["repository"], &entry["package"], entry]).filter_map(Node::as_str);
            urls.extend(places.filter(|it| it.contains(['@', ':']) && !it.starts_with("file://")).map(str::to_owned));
        }
    }
    if urls.is_empty() {
        return Ok(files);
    }
    // Its own files are all loaded. A home that is no directory keeps the fetch from reading any more of this machine.
    let (fetcher, home) = (job.repository.fetcher_for(urls.iter().map(String::as_str)), Home::Disk("/dev/null".into()));
    let sources = Arc::new(Sources::new());
    let completed = job.repository.runtime.block_on(complete(&fetcher, &sources, files, home, Locking::Follow));
    completed.map(|it| it.files).map_err(|error| without_places(&error, &sources))
}

/// The error of work that had sources of its own, whose origins mean nothing among the run's.
fn without_places(error: &Diagnostic, sources: &Sources) -> Diagnostic {
    let report = error.report(sources);
    let place = report.location.map(|place| format!("{place}: ")).unwrap_or_default();
    report.hints.into_iter().fold(Diagnostic::error(place + &report.message), Diagnostic::hint)
}

/// The package that a reference names, which is not a path.
pub(crate) fn fetch_package(job: &Job, text: &str) -> Result<Package> {
    let fetcher = job.repository.fetcher_for([text]);
    let reference = match text.contains("://") {
        true => Reference::parse(text)?,
        false => locate(job.repository.settings(), text)?,
    };
    if matches!(reference, Reference::Path(_)) {
        return Err(Diagnostic::error(format!("`{text}` is outside the repository")));
    }
    let load = || {
        let sources = Arc::new(Sources::new());
        let fetched = job.repository.runtime.block_on(fetch(&fetcher, &sources, &reference));
        let files = fetched.map_err(|error| without_places(&error, &sources))?.package.files().clone();
        Ok((Package::open(job.sources(), files)?.parsed(job.sources()), Reads::default()))
    };
    Ok(job.repository.packages.get(text.to_owned(), load)?.0)
}

/// A chart of a repository, or without a `name` the one that the URL is. `version` is a range.
pub(crate) fn chart(job: &Job, url: &str, name: Option<&str>, version: Option<&str>) -> Result<Package> {
    if let Some(directory) = job.repository.given_directory(&job.root, url) {
        return package_at(job, &directory.join(name.unwrap_or_default()));
    }
    let url = url.trim_end_matches('/');
    let source = match url.split_once("://") {
        Some(("http" | "https", _)) => format!("chart+{url}"),
        Some(_) => url.to_owned(),
        // Argo CD writes a registry without its scheme.
        None => format!("oci://{url}"),
    };
    let (name, version) = (
        name.map(|it| format!("/{it}")),
        version.map(|it| if it.starts_with(':') { it.to_owned() } else { format!("@{it}") }),
    );
    fetch_package(job, &[source, name.unwrap_or_default(), version.unwrap_or_default()].concat())
}
