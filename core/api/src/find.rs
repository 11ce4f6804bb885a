//! For a package's user: log in, list versions, look at a package, pull it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_bundle::{Login, Registry};
use pkg_document::{Diagnostic, Source, Sources};
use serde::Serialize;

use crate::author::kind_name;
use crate::engine::compute;
use crate::error::{Located, Result};
use crate::{Component, PackageVersion, Pkg};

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

/// One value that a package takes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// As `--set` takes it.
    pub path: String,
    /// Its type, such as `string`, by the schema or else by the default.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What it is unless the user sets it.
    pub default: serde_json::Value,
    /// What the package says of it; empty if nothing.
    pub description: String,
}

impl Pkg {
    /// Checks a login against a registry and stores it as Docker does. With a path after the host, it is for that path
    /// alone. Returns the file or helper that has it.
    pub async fn login(&self, registry: &str, username: &str, password: &str) -> Result<String> {
        Ok(self.client.login(&Registry::parse(registry)?, Login::password(username, password)).await?)
    }

    /// Returns whether there was a login.
    pub async fn logout(&self, registry: &str) -> Result<bool> {
        Ok(self.client.logout(&Registry::parse(registry)?).await?)
    }

    /// A package's versions, the highest first. A range in the reference narrows them.
    pub async fn versions(&self, package: &str) -> Result<Vec<String>> {
        let reference = self.reference(package)?;
        let sources = Sources::new();
        let mut versions = self.all_versions(&sources, &reference).await.located(&sources)?;
        if let Some(pkg_bundle::Selector::Range(range)) = reference.selector() {
            versions.retain(|version| range.matches(version));
        }
        Ok(versions.iter().map(|version| version.original().to_owned()).collect())
    }

    /// The packages that can be listed: those of added sources, and of a default registry that is a directory.
    pub async fn known_packages(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.search("").await.unwrap_or_default().into_iter().map(|found| found.name).collect();
        if let Ok(Registry::Directory(directory)) = self.default_registry() {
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

    /// Fetches a package and describes it, without rendering it.
    pub async fn show(&self, package: &str) -> Result<PackageDetails> {
        let sources = Arc::new(Sources::new());
        let fetched = self.fetch(&sources, &self.reference(package)?).await.located(&sources)?;
        Ok(PackageDetails {
            package: PackageVersion::of(&fetched.info),
            kind: kind_name(fetched.package.kind()).into(),
            description: fetched.package.metadata().description.clone().unwrap_or_default(),
            profiles: fetched.package.profiles(),
            components: crate::outline::components(&sources, fetched.package.files(), fetched.package.kind())
                .located(&sources)?,
            files: fetched.package.files().paths().map(str::to_owned).collect(),
        })
    }

    /// The text of the first of these files that a package has. Case does not count.
    pub async fn package_file(&self, package: &str, names: &[&str]) -> Result<String> {
        let sources = Arc::new(Sources::new());
        let fetched = self.fetch(&sources, &self.reference(package)?).await.located(&sources)?;
        let files = fetched.package.files();
        let found = names.iter().find_map(|name| files.iter().find(|(path, _)| path.eq_ignore_ascii_case(name)));
        let (path, bytes) =
            found.ok_or_else(|| Diagnostic::error(format!("`{package}` has no {}", names.join(" or "))))?;
        Ok(Source::decode(&files.display(path), bytes)?.to_owned())
    }

    /// Each value of a package, with its type, default and description.
    pub async fn values(&self, package: &str) -> Result<Vec<Value>> {
        let sources = Arc::new(Sources::new());
        let fetched = self.fetch(&sources, &self.reference(package)?).await.located(&sources)?;
        let shared = sources.clone();
        let values = compute(move || pkg_render::describe_values(&shared, &fetched.package)).await.located(&sources)?;
        let value = |info: pkg_render::ValueInfo| Value {
            default: crate::summary::json(&info.default),
            path: info.path,
            type_name: info.type_name,
            description: info.description,
        };
        Ok(values.into_iter().map(value).collect())
    }

    /// Writes a package's files to a directory, which must be absent or empty. The default is the package's name.
    pub async fn pull(&self, package: &str, directory: Option<&Path>) -> Result<(PackageVersion, PathBuf)> {
        let sources = Arc::new(Sources::new());
        let fetched = self.fetch(&sources, &self.reference(package)?).await.located(&sources)?;
        // The name is the package's own say, and must not choose where its files go.
        let named = Path::new(&fetched.info.name).file_name().unwrap_or("package".as_ref());
        let directory = directory.unwrap_or(Path::new(named));
        pkg_bundle::write_directory(directory, fetched.package.files())?;
        Ok((PackageVersion::of(&fetched.info), directory.to_owned()))
    }
}
