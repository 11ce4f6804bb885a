//! For a package's user: log in, list versions, look at a package, pull it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Login, Registry};
use pkg_document::{Diagnostic, Source, Sources};
use pkg_fetch::{Fetcher, all_versions, fetch, locate, search};
use pkg_report::{Located, PackageVersion, Result};
use pkg_worker::compute;
use serde::Serialize;

use crate::outline::{Component, components, kind_name};

/// What a package is, and what it is made of.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PackageDetails {
    /// Its name, version and digest.
    #[serde(flatten)]
    pub package: PackageVersion,
    /// `package`, `ytt`, `helm`, `kustomize` or `kcl`.
    pub kind: String,
    /// Empty if it has none.
    pub description: String,
    /// The names of the variants that ship with it.
    pub profiles: Vec<String>,
    /// Its sources, subcharts, bases and libraries.
    pub components: Vec<Component>,
    /// The paths of its files, from its root.
    pub files: Vec<String>,
}

#[boxed]
pub async fn login(fetcher: &Fetcher, registry: &str, username: &str, password: &str) -> Result<String> {
    Ok(fetcher.client.login(&Registry::parse(registry)?, Login::password(username, password)).await?)
}

#[boxed]
pub async fn logout(fetcher: &Fetcher, registry: &str) -> Result<bool> {
    Ok(fetcher.client.logout(&Registry::parse(registry)?).await?)
}

#[boxed]
pub async fn versions(fetcher: &Fetcher, package: &str) -> Result<Vec<String>> {
    let reference = locate(fetcher, package)?;
    let sources = Sources::new();
    let mut versions = all_versions(fetcher, &sources, &reference).await.located(&sources)?;
    if let Some(pkg_bundle::Selector::Range(range)) = reference.selector() {
        versions.retain(|version| range.matches(version));
    }
    Ok(versions.iter().map(|version| version.original().to_owned()).collect())
}

#[boxed]
pub async fn known_packages(fetcher: &Fetcher) -> Vec<String> {
    let mut names: Vec<String> =
        search(fetcher, "").await.unwrap_or_default().into_iter().map(|found| found.name).collect();
    if let Ok(Registry::Directory(directory)) = fetcher.default_registry() {
        let layouts = std::fs::read_dir(directory)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().join("index.json").is_file());
        names.extend(layouts.map(|entry| entry.file_name().to_string_lossy().into_owned()));
    }
    names.sort();
    names
}

#[boxed]
pub async fn show(fetcher: &Fetcher, package: &str) -> Result<PackageDetails> {
    let sources = Arc::new(Sources::new());
    let fetched = fetch(fetcher, &sources, &locate(fetcher, package)?).await.located(&sources)?;
    Ok(PackageDetails {
        package: fetched.info.clone(),
        kind: kind_name(fetched.package.kind()).into(),
        description: fetched.package.metadata().description.clone().unwrap_or_default(),
        profiles: fetched.package.profiles(),
        components: components(&sources, fetched.package.files(), fetched.package.kind()).located(&sources)?,
        files: fetched.package.files().paths().map(str::to_owned).collect(),
    })
}

#[boxed]
pub async fn package_file(fetcher: &Fetcher, package: &str, names: &[&str]) -> Result<String> {
    let sources = Arc::new(Sources::new());
    let fetched = fetch(fetcher, &sources, &locate(fetcher, package)?).await.located(&sources)?;
    let files = fetched.package.files();
    let found = names.iter().find_map(|name| files.iter().find(|(path, _)| path.eq_ignore_ascii_case(name)));
    let (path, bytes) = found.ok_or_else(|| Diagnostic::error(format!("`{package}` has no {}", names.join(" or "))))?;
    Ok(Source::decode(&files.display(path), bytes)?.to_owned())
}

#[boxed]
pub async fn values(fetcher: &Fetcher, package: &str) -> Result<Vec<pkg_render::ValueInfo>> {
    let sources = Arc::new(Sources::new());
    let fetched = fetch(fetcher, &sources, &locate(fetcher, package)?).await.located(&sources)?;
    let shared = sources.clone();
    compute(move || pkg_render::describe_values(&shared, &fetched.package)).await.located(&sources)
}

#[boxed]
pub async fn pull(fetcher: &Fetcher, package: &str, directory: Option<&Path>) -> Result<(PackageVersion, PathBuf)> {
    let sources = Arc::new(Sources::new());
    let fetched = fetch(fetcher, &sources, &locate(fetcher, package)?).await.located(&sources)?;
    // The name is the package's own say, and must not choose where its files go.
    let named = Path::new(&fetched.info.name).file_name().unwrap_or("package".as_ref());
    let directory = directory.unwrap_or(Path::new(named));
    pkg_bundle::write_directory(directory, fetched.package.files())?;
    Ok((fetched.info.clone(), directory.to_owned()))
}
