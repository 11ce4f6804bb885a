//! `Package` documents, from a file, a cluster or a repository's bundle, and the choice of a version.

use std::collections::BTreeSet;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_render::carvel::pin_images;
use pkg_resource::flatten_lists;
use pkg_spec::bundle_reference;
use pkg_spec::carvel::{kind, name, shape};
use pkg_versions::{Range, Version};

use super::store::Store;
use crate::Fetcher;

pub(crate) struct Listing {
    /// What messages call it.
    pub(super) place: String,
    pub(super) documents: Vec<Node>,
}

/// The documents in the `packages` directory of a repository's bundle, with its lock applied.
pub(crate) async fn carvel_repository(fetcher: &Fetcher, sources: &Sources, url: &str) -> Result<Listing, Diagnostic> {
    let (repository, selector) = bundle_reference(url)?;
    let mut bundle = fetcher.client.pull(&repository, &selector).await?;
    super::fetch::relocate(&fetcher.client, sources, &repository, &mut bundle.files).await?;
    Listing::of_files(sources, &bundle.files, url)
}

/// The same, for a PackageRepository in a cluster.
#[boxed]
pub async fn fetch_repository(
    fetcher: &Fetcher,
    sources: &Sources,
    repository: &Node,
) -> Result<Vec<Node>, Diagnostic> {
    shape::check(repository, &shape::REPOSITORY, &mut Vec::new())?;
    let store = Store { fetcher, namespace: repository["metadata"]["namespace"].text(), companions: &[] };
    let mut files = FileSet::new("");
    for set in store.fetch(sources, &repository["spec"]["fetch"], false).await?.0 {
        set.iter().for_each(|(path, content)| files.insert(path, content.clone()));
    }
    Ok(Listing::of_files(sources, &files, "what it fetches")?.documents)
}

impl Listing {
    fn of_files(sources: &Sources, bundle: &FileSet, url: &str) -> Result<Self, Diagnostic> {
        let files = bundle.subdirectory("packages");
        if files.is_empty() {
            let error = Diagnostic::error(format!("{url} is not a Carvel package repository"));
            return Err(error.note("it has no `packages` directory"));
        }
        let mut documents = Vec::new();
        for path in files.paths().filter(|path| path.ends_with(".yaml") || path.ends_with(".yml")) {
            documents.extend(yaml::parse(&files.source(sources, path)?)?.documents);
        }
        // What stays unpinned here is defaults in schemas, or packages that may never be installed.
        let documents = pin_images(sources, bundle, flatten_lists(documents), &mut Vec::new())?;
        Ok(Self { place: url.to_owned(), documents })
    }
    fn packages(&self) -> impl Iterator<Item = &Node> {
        self.documents.iter().filter(|document| kind(document) == "Package")
    }

    fn names(&self) -> BTreeSet<&str> {
        self.packages().filter_map(|package| package["spec"]["refName"].as_str()).collect()
    }

    pub(super) fn has(&self, ref_name: &str) -> bool {
        self.names().contains(ref_name)
    }

    /// A package's versions with their documents, the lowest first.
    pub(crate) fn versions(&self, ref_name: &str) -> Result<Vec<(Version, &Node)>, Diagnostic> {
        let mut versions = Vec::new();
        for package in self.packages().filter(|package| package["spec"]["refName"].text() == ref_name) {
            let version = Version::parse(package["spec"]["version"].text()).map_err(|error| {
                Diagnostic::error(format!("the Package `{}` has no valid version: {error}", name(package)))
            })?;
            versions.push((version, package));
        }
        if versions.is_empty() {
            let error = Diagnostic::error(format!("there is no Package `{ref_name}` in {}", self.place));
            return Err(error.suggest(ref_name, self.names()));
        }
        versions.sort_by_cached_key(|(version, _)| rank(version));
        Ok(versions)
    }

    /// The name, highest version and description of each package that has every word of `query`, which is lower case.
    pub(crate) fn search(&self, query: &str) -> Vec<(String, String, String)> {
        let describe = |ref_name: &str| {
            let about = self.documents.iter().find(|it| kind(it) == "PackageMetadata" && name(it) == ref_name);
            let about = about.map(|about| about["spec"].clone()).unwrap_or_default();
            let description = about["shortDescription"].text();
            let text =
                format!("{ref_name} {} {description} {}", about["displayName"].text(), about["categories"].to_json());
            let text = text.to_lowercase();
            let versions =
                self.versions(ref_name).ok().filter(|_| query.split_whitespace().all(|word| text.contains(word)))?;
            let (highest, _) = versions.iter().rfind(|(version, _)| !version.is_prerelease()).or(versions.last())?;
            Some((ref_name.to_owned(), highest.original().to_owned(), description.to_owned()))
        };
        self.names().into_iter().filter_map(describe).collect()
    }
}

/// Carvel orders builds of one version too, so `1.0.0+build.10` is above `1.0.0+build.9`.
pub(super) fn rank(version: &Version) -> (Version, Vec<(Option<u64>, String)>) {
    let parts = version.metadata().split(['.', '-']).filter(|part| !part.is_empty());
    (version.clone(), parts.map(|part| (part.parse().ok(), part.to_owned())).collect())
}

/// A `versionSelection`, or the `semver` of a `tagSelection`.
pub(super) struct Selection {
    text: String,
    range: Range,
    /// Pre-releases must have one of these words, if there are any.
    identifiers: Vec<String>,
    exact: Option<Version>,
}

impl Selection {
    pub(super) fn read(selection: &Node) -> Result<Self, Diagnostic> {
        let text = Some(selection["constraints"].text().trim()).filter(|text| !text.is_empty()).unwrap_or("*");
        let parse = |range: &str| {
            Range::parse(range).map_err(|error| Diagnostic::error(format!("invalid `constraints`: {error}")))
        };
        let given = parse(text)?;
        // A range admits pre-releases once it names one, and this one excludes nothing.
        let widen = |part: &str| if part.trim() == "*" { ">=0.0.0-0".to_owned() } else { format!("{part} >=0.0.0-0") };
        let range = match selection["prereleases"].is_null() {
            true => given.clone(),
            false => parse(&text.split("||").map(widen).collect::<Vec<_>>().join(" || "))?,
        };
        let identifiers =
            selection["prereleases"]["identifiers"].items().iter().map(|it| it.text().to_owned()).collect();
        Ok(Self { text: text.to_owned(), range, identifiers, exact: given.exact() })
    }

    pub(super) fn admits(&self, version: &Version) -> bool {
        let has_word = || version.prerelease().split('.').any(|word| self.identifiers.iter().any(|it| it == word));
        let build = self.exact.as_ref().map(Version::metadata).filter(|build| !build.is_empty());
        self.range.matches(version)
            && (!version.is_prerelease() || self.identifiers.is_empty() || has_word())
            && build.is_none_or(|build| build == version.metadata())
    }

    /// The error for when none of `versions`, the highest first, is admitted.
    pub(super) fn no_match<'a>(&self, what: &str, versions: impl Iterator<Item = &'a Version>) -> Diagnostic {
        const SHOWN: usize = 20;
        let shown: Vec<&str> = versions.take(SHOWN).map(Version::original).collect();
        Diagnostic::error(format!("no version of {what} matches `{}`", self.text))
            .note(format!("its highest versions are {}", shown.join(", ")))
            .hint("a pre-release matches only a range that names one, or with `prereleases: {}`")
    }
}
