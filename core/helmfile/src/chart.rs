//! Where a release's chart comes from: its `chart`, the `repositories`, and the lock file.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, FileSet, Node};
use pkg_versions::{Range, Version};

use crate::expand::Scope;
use crate::merge::either;
use crate::reader::Reader;
use crate::text::{self, given};
use crate::values::{Files, refuse_secret_stores};
use crate::{EntryKind, Result, chart_files, paths, schema};

/// A `version` is a range, unless the lock file has pinned it. Without one the latest is meant, and `devel` admits a
/// pre-release.
#[derive(Clone, Debug)]
pub enum Chart {
    /// A directory with a `Chart.yaml`. See [`load_chart`](crate::load_chart).
    Directory(PathBuf),
    /// A `.tgz` file.
    Archive(PathBuf),
    /// A directory with a `kustomization.yaml`. helmfile lets it read files outside itself.
    Kustomization(PathBuf),
    /// A chart that was made of a directory of manifests.
    Manifests(FileSet),
    /// A chart in a repository with an `index.yaml`.
    Repository { repository: Repository, name: String, version: Option<String>, devel: bool },
    /// `reference` is `oci://HOST/PATH`, with a tag or a digest if the helmfile gives one there.
    Oci { reference: String, version: Option<String>, devel: bool, repository: Option<Repository> },
    /// A chart in a repository that no helmfile declares, which the user must have added under that name.
    Undeclared { repository: String, name: String, version: Option<String>, devel: bool },
    /// The URL of an archive.
    Url(String),
    /// A directory of a Git repository, which is empty for its root.
    Git { url: String, directory: String, reference: Option<String> },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repository {
    pub name: String,
    /// For a registry it starts with `oci://`.
    pub url: String,
    pub login: Option<Login>,
    /// Whether the login also goes to the other hosts that the index names.
    pub pass_credentials: bool,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub skip_tls_verify: bool,
    pub plain_http: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl fmt::Debug for Login {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Login").finish_non_exhaustive()
    }
}

/// A subchart that the helmfile adds to a release's chart.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub chart: Chart,
    pub alias: Option<String>,
}

/// A lock file's path, and the versions in it by the chart's name.
type Lock = (PathBuf, HashMap<String, Vec<Node>>);

pub(crate) struct Charts<'a> {
    reader: &'a Reader<'a>,
    /// The repositories of all files by name, each with the directory of its file.
    repositories: HashMap<&'a str, (&'a Path, &'a Node)>,
    /// By the order of the helmfile.
    locks: HashMap<usize, Option<Lock>>,
}

fn own_repository<'s>(scope: &'s Scope, name: &str) -> Option<&'s Node> {
    scope.state.spec["repositories"].items().iter().rfind(|entry| entry["name"].text() == name)
}

impl<'a> Charts<'a> {
    pub(crate) fn new(reader: &'a Reader<'a>, repositories: &'a [(PathBuf, Node)]) -> Self {
        let by_name =
            repositories.iter().map(|(directory, entry)| (entry["name"].text(), (directory.as_path(), entry)));
        Self { reader, repositories: by_name.collect(), locks: HashMap::new() }
    }

    /// `secrets` gets those that templates have put into a directory of manifests.
    pub(crate) fn of_release(&self, files: &Files, secrets: &mut Vec<String>) -> Result<Chart> {
        let Files { scope, spec, .. } = files;
        let chart = self.locate(scope, spec, spec).map_err(|error| error.or_at(spec["chart"].origin))?;
        let Chart::Directory(directory) = &chart else { return Ok(chart) };
        let has = |name: &str| Ok::<_, Diagnostic>(self.reader.host.kind(&directory.join(name))?.is_some());
        if has("Chart.yaml")? {
            Ok(chart)
        } else if has("kustomization.yaml")? {
            Ok(Chart::Kustomization(directory.clone()))
        } else {
            chart_files::of_manifests(files, directory, secrets).map(Chart::Manifests)
        }
    }

    pub(crate) fn dependencies(&self, scope: &Scope, spec: &Node, chart: &Chart) -> Result<Vec<Dependency>> {
        let dependency = |entry: &Node| {
            if matches!(chart, Chart::Kustomization(_)) {
                let error = Diagnostic::error("`dependencies` on a kustomization are not supported").at(entry.origin);
                return Err(error.hint("make the chart a release of its own"));
            }
            let chart = self.locate(scope, spec, entry).map_err(|error| error.or_at(entry.origin))?;
            Ok(Dependency { chart, alias: given(&entry["alias"]) })
        };
        spec["dependencies"].items().iter().map(dependency).collect()
    }

    /// Reads the `chart` and `version` of `entry`, which is the release or one of its dependencies.
    fn locate(&self, scope: &Scope, release: &Node, entry: &Node) -> Result<Chart> {
        let (chart, version) = (entry["chart"].text(), given(&entry["version"]));
        let is_on =
            |key: &str| release.get(key).unwrap_or(&scope.state.spec["helmDefaults"][key]).as_bool() == Some(true);
        let devel = is_on("devel");
        let with_flags = |mut repository: Repository| {
            repository.skip_tls_verify |= is_on("insecureSkipTLSVerify");
            repository.plain_http |= is_on("plainHttp");
            repository
        };
        if let Some(rest) = chart.strip_prefix("oci://") {
            // helmfile logs in to each registry that is listed, which serves any chart on the same host.
            let host = |url: &str| url.trim_start_matches("oci://").split('/').next().map(str::to_owned);
            let mut listed = scope.state.spec["repositories"].items().iter();
            let listed = listed.rfind(|it| it["oci"].as_bool() == Some(true) && host(it["url"].text()) == host(rest));
            let repository = match listed {
                Some(entry) => Some(self.repository(&scope.state.directory, entry)?),
                None => (is_on("plainHttp") || is_on("insecureSkipTLSVerify")).then(|| Repository {
                    url: format!("oci://{}", host(rest).unwrap_or_default()),
                    ..Repository::default()
                }),
            };
            return Ok(oci(chart.to_owned(), version, devel, repository.map(with_flags)));
        }
        if paths::is_remote(chart) {
            return remote(chart);
        }
        let path = paths::join(&scope.state.directory, chart);
        match self.reader.host.kind(&path)? {
            Some(EntryKind::Directory) if !chart.is_empty() => return Ok(Chart::Directory(path)),
            Some(EntryKind::File) => return Ok(Chart::Archive(path)),
            _ => {}
        }
        let missing = || Diagnostic::error(format!("there is no chart at {}", path.display()));
        let (alias, name) =
            chart.split_once('/').filter(|(alias, _)| !matches!(*alias, "" | "." | "..")).ok_or_else(missing)?;
        let own = own_repository(scope, alias).map(|entry| (scope.state.directory.as_path(), entry));
        let Some((directory, listed)) = own.or_else(|| self.repositories.get(alias).copied()) else {
            if name.contains('/') || self.reader.host.kind(&paths::join(&scope.state.directory, alias))?.is_some() {
                return Err(missing().note(format!("no repository is called `{alias}` either")));
            }
            return Ok(Chart::Undeclared { repository: alias.to_owned(), name: name.to_owned(), version, devel });
        };
        let repository = with_flags(self.repository(directory, listed).map_err(|error| error.or_at(listed.origin))?);
        if repository.url.starts_with("oci://") {
            return Ok(oci(format!("{}/{name}", repository.url), version, devel, Some(repository)));
        }
        Ok(Chart::Repository { repository, name: name.to_owned(), version, devel })
    }

    fn repository(&self, directory: &Path, entry: &Node) -> Result<Repository> {
        refuse_secret_stores(entry)?;
        let unsupported = |what: String, at: &Node| {
            Diagnostic::error(format!("{what} is not supported")).at(at.origin).without_excerpt()
        };
        for key in ["managed", "registryConfig", "verify", "keyring"] {
            if !crate::merge::is_empty(&entry[key]) {
                return Err(unsupported(format!("a repository's `{key}`"), &entry[key]));
            }
        }
        let is_on = |key: &str| entry[key].as_bool() == Some(true);
        let url = entry["url"].text().trim_end_matches('/');
        let url = match url.split_once("://") {
            None if is_on("oci") => format!("oci://{url}"),
            Some(("http" | "https" | "oci", _)) => url.to_owned(),
            Some((scheme, _)) => {
                return Err(unsupported(format!("a repository of the kind `{scheme}://`"), &entry["url"]));
            }
            None => {
                return Err(Diagnostic::error(
                    "the repository needs a `url` that starts with https://, or `oci: true`",
                ));
            }
        };
        let name = entry["name"].text();
        // A host that denies the environment has no login to give.
        let credential = |key: &str| {
            let variable = format!("{name}_{key}").to_uppercase().replace('-', "_");
            given(&entry[key]).or_else(|| self.reader.host.variable(&variable).ok()?.filter(|value| !value.is_empty()))
        };
        let login =
            credential("username").zip(credential("password")).map(|(username, password)| Login { username, password });
        let file = |key: &str| given(&entry[key]).map(|path| paths::join(directory, &path));
        Ok(Repository {
            name: name.to_owned(),
            url,
            login,
            pass_credentials: is_on("passCredentials"),
            ca_file: file("caFile"),
            cert_file: file("certFile"),
            key_file: file("keyFile"),
            skip_tls_verify: is_on("skipTLSVerify"),
            plain_http: is_on("plainHttp"),
        })
    }

    /// The version that the lock file gives a chart from one of the helmfile's own repositories.
    pub(crate) fn locked_version(&mut self, scope: &Scope, release: &Node) -> Result<Option<Node>> {
        let chart = release["chart"].text().split_once('/').filter(|(alias, _)| own_repository(scope, alias).is_some());
        let Some((_, name)) = chart else { return Ok(None) };
        if !self.locks.contains_key(&scope.order) {
            self.locks.insert(scope.order, read_lock(self.reader, scope)?);
        }
        let Some((path, versions)) = &self.locks[&scope.order] else { return Ok(None) };
        let any = Node::from("*");
        let wanted = either(&release["version"], &any);
        let range =
            Range::parse(wanted.text()).map_err(|error| Diagnostic::error(error.to_string()).at(wanted.origin))?;
        // A registry's chart is locked under the last part of its path.
        let names = [name.rsplit('/').next().unwrap_or(name), name];
        let mut locked = names.into_iter().filter_map(|name| versions.get(name)).flatten();
        match locked.find(|version| Version::parse(version.text()).is_ok_and(|version| range.matches(&version))) {
            Some(version) => Ok(Some(version.clone())),
            None => {
                let message = format!("{} has no version of `{name}` that is `{}`", path.display(), wanted.text());
                let error = Diagnostic::error(message).at(wanted.origin.or(release["chart"].origin));
                Err(error.hint("renew the lock file with `helmfile deps`, or remove it"))
            }
        }
    }
}

fn read_lock(reader: &Reader, scope: &Scope) -> Result<Option<Lock>> {
    let state = &scope.state;
    let name = given(&state.spec["lockFilePath"]).unwrap_or_else(|| {
        let file = state.path.file_name().unwrap_or_default().to_string_lossy();
        let stem =
            [".gotmpl", ".yaml", ".yml"].iter().fold(&*file, |name, ending| name.strip_suffix(ending).unwrap_or(name));
        format!("{stem}.lock")
    });
    let path = paths::join(&state.directory, &name);
    if reader.host.kind(&path)?.is_none() {
        return Ok(None);
    }
    let source = reader.source(&path)?;
    let mut lock = text::parse(&source, 0..source.text().len())?.into_iter().next().unwrap_or_default();
    schema::check(reader.sources, &mut lock, schema::LOCK, "the lock file")?;
    let mut versions: HashMap<String, Vec<Node>> = HashMap::new();
    for entry in lock["dependencies"].items() {
        versions.entry(entry["name"].text().to_owned()).or_default().push(entry["version"].clone());
    }
    Ok(Some((path, versions)))
}

/// A digest may follow the version, as in `1.2.3@sha256:…`.
fn oci(mut reference: String, mut version: Option<String>, devel: bool, repository: Option<Repository>) -> Chart {
    if let Some((_, digest)) = version.as_ref().and_then(|version| version.split_once('@')) {
        if !reference.contains('@') {
            reference = format!("{reference}@{digest}");
        }
        version = None;
    }
    Chart::Oci { reference, version, devel, repository }
}

/// A URL, or `git::URL@DIRECTORY?ref=REFERENCE`.
fn remote(chart: &str) -> Result<Chart> {
    if chart.starts_with("https://") || chart.starts_with("http://") {
        return Ok(Chart::Url(chart.to_owned()));
    }
    let Some((scheme, rest)) = chart.strip_prefix("git::").and_then(|url| url.split_once("://")) else {
        let kind = chart.split(':').next().unwrap_or_default();
        let error = Diagnostic::error(format!("this kind of `{kind}:` source for a chart is not supported"));
        return Err(error
            .without_excerpt()
            .hint("give a path, REPOSITORY/NAME, an https:// or oci:// URL, or git::URL@PATH?ref=REF"));
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (path, directory) = path.split_once('@').or_else(|| path.split_once("//")).unwrap_or((path, ""));
    let mut reference = None;
    for (key, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        match key {
            "ref" => reference = Some(value.to_owned()),
            "depth" => {}
            _ => return Err(Diagnostic::error(format!("`{key}` in a Git URL is not supported")).without_excerpt()),
        }
    }
    Ok(Chart::Git {
        url: format!("{scheme}://{host}/{path}"),
        directory: directory.trim_matches('/').to_owned(),
        reference,
    })
}
