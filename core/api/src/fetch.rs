//! From a reference to a package's files.

use std::path::Path;
use std::sync::Arc;

use pkg_bundle::{Digest, Reference, Repository, Selector};
use pkg_deploy::PackageInfo;
use pkg_document::{Diagnostic, FileSet, Links, Sources};
use pkg_render::Package;
use pkg_version::Version;

use crate::Pkg;
use crate::vendor::{Home, Locking, read_chart};

/// Dotfiles that are part of a package's format.
pub(crate) const DOTFILES: [&str; 2] = [".helmignore", ".imgpkg"];

pub(crate) struct Fetched {
    pub(crate) package: Package,
    /// The digest is empty for a directory until it is [packed](Fetched::pack).
    pub(crate) info: PackageInfo,
    /// The reference to remember.
    pub(crate) reference: String,
    /// Whether it came from disk, where a later upgrade may not find it.
    pub(crate) is_local: bool,
    /// Whether it came out of a release's record.
    pub(crate) is_stored: bool,
}

/// The files of a directory that are part of its package.
pub(crate) fn read_directory(directory: &Path) -> Result<FileSet, Diagnostic> {
    let has = |name: &str| directory.join(name).is_file();
    if has("Chart.yaml") && !has("package.yaml") && !has("package.yml") {
        read_chart(directory, || pkg_bundle::select_files_with(directory, Links::InWorkTree, &DOTFILES))
    } else {
        pkg_bundle::select_files(directory, &DOTFILES)
    }
}

impl Fetched {
    /// What the artifact says of itself comes first, then what the package says, then `fallback` for the name.
    fn new(
        sources: &Sources,
        files: FileSet,
        outer: PackageInfo,
        fallback: &str,
        reference: &Reference,
    ) -> Result<Self, Diagnostic> {
        let package = Package::open(sources, files)?;
        let first = |outer: String, inner: &Option<String>| Some(outer).filter(|it| !it.is_empty()).or(inner.clone());
        let info = PackageInfo {
            name: first(outer.name, &package.metadata().name).unwrap_or_else(|| fallback.to_owned()),
            version: first(outer.version, &package.metadata().version).unwrap_or_default(),
            digest: outer.digest,
        };
        Ok(Self {
            package,
            info,
            reference: reference.to_string(),
            is_local: matches!(reference, Reference::Path(_)),
            is_stored: false,
        })
    }

    pub(crate) fn of_artifact(
        sources: &Sources,
        artifact: pkg_bundle::Package,
        fallback: &str,
        reference: &Reference,
    ) -> Result<Self, Diagnostic> {
        let pkg_bundle::Package { metadata, digest, files, .. } = artifact;
        let outer = PackageInfo { name: metadata.name, version: metadata.version, digest: digest.to_string() };
        Self::new(sources, files, outer, fallback, reference)
    }

    /// The package that a revision stored.
    pub(crate) fn of_stored(
        sources: &Sources,
        archive: &[u8],
        label: &str,
        info: PackageInfo,
        reference: &str,
    ) -> Result<Self, Diagnostic> {
        let package = Package::open(sources, pkg_bundle::unpack(archive, label)?)?;
        Ok(Self { package, info, reference: reference.to_owned(), is_local: true, is_stored: true })
    }

    /// The archive to store with a revision, if the package is local.
    pub(crate) fn pack(&mut self) -> Result<Option<Vec<u8>>, Diagnostic> {
        let archive = self.is_local.then(|| pkg_bundle::pack(self.package.files())).transpose()?;
        if let Some(archive) = archive.as_ref().filter(|_| self.info.digest.is_empty()) {
            self.info.digest = Digest::of(archive).to_string();
        }
        Ok(archive)
    }
}

impl Pkg {
    pub(crate) fn reference(&self, text: &str) -> Result<Reference, Diagnostic> {
        self.locate(text)
    }

    /// The reference in a record that stores no package. A package from disk is always stored, so a path here is
    /// someone's edit, and what it names must not pass for the user's own, whose KCL runs unasked.
    pub(crate) fn recorded_reference(&self, text: &str) -> Result<Reference, Diagnostic> {
        let reference = self.reference(text)?;
        if matches!(reference, Reference::Path(_)) {
            let error =
                Diagnostic::error(format!("the release's record names the path `{text}`, and has no copy of it"));
            return Err(error.hint("to use a package on this machine, name it yourself"));
        }
        Ok(reference)
    }

    /// The OCI repository that a reference names.
    pub(crate) fn repository(&self, reference: &Reference) -> Result<Repository, Diagnostic> {
        match reference {
            Reference::Name { name, .. } => self.default_registry()?.repository(name),
            Reference::Oci { repository, .. } => Ok(repository.clone()),
            _ => Err(Diagnostic::error(format!("`{reference}` is not in a registry, so it has no versions"))),
        }
    }

    pub(crate) async fn fetch(&self, sources: &Arc<Sources>, reference: &Reference) -> Result<Fetched, Diagnostic> {
        self.with_fetch_deadline().fetch_in_time(sources, reference).await
    }

    /// The same, with one deadline for all that it fetches from now on.
    pub(crate) fn with_fetch_deadline(&self) -> Self {
        let mut pkg = self.clone();
        pkg.client = self.client.with_deadline();
        pkg
    }

    async fn fetch_in_time(&self, sources: &Arc<Sources>, reference: &Reference) -> Result<Fetched, Diagnostic> {
        if matches!(reference, Reference::Path(_)) {
            self.client.check_disk_allowed()?;
        }
        match reference {
            Reference::Path(path) if path.is_dir() => {
                let home = Home::Disk(path.clone());
                let files = self.complete(sources, read_directory(path)?, home, Locking::Follow).await?.files;
                Fetched::new(sources, files, PackageInfo::default(), &base_name(path), reference)
            }
            Reference::Path(path) => read_file(sources, path, reference),
            Reference::Url(url) => {
                // The user and the query may be tokens.
                let name = url.split(['?', '#']).next().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
                let name = if url.matches('/').count() > 2 { name } else { "package" };
                let artifact = pkg_bundle::Package::from_archive(&self.client.download(url, None).await?, name)?;
                Fetched::of_artifact(sources, artifact, stem(name), reference)
            }
            Reference::Git(source) => {
                let (checkout, home) = self.check_out(sources, source).await?;
                let files = self.complete(sources, checkout.files, home, Locking::Follow).await?.files;
                let name = if source.directory().is_empty() { source.url() } else { source.directory() };
                let version = checkout.version.unwrap_or_default();
                let outer = PackageInfo { digest: checkout.commit, version, ..PackageInfo::default() };
                Fetched::new(sources, files, outer, stem(name.rsplit('/').next().unwrap_or_default()), reference)
            }
            Reference::Source { source, name, selector } => self.fetch_listed(sources, source, name, selector).await,
            Reference::Name { selector, .. } | Reference::Oci { selector, .. } => {
                self.pull_from_registry(sources, reference, selector).await.map_err(|error| match reference {
                    Reference::Name { name, .. } if !self.is_confined() && Path::new(name).is_dir() => error
                        .hint(format!("a bare name is looked up in the registry; for the directory, write ./{name}")),
                    _ => error,
                })
            }
        }
    }

    async fn pull_from_registry(
        &self,
        sources: &Sources,
        reference: &Reference,
        selector: &Selector,
    ) -> Result<Fetched, Diagnostic> {
        let repository = self.repository(reference)?;
        let mut artifact = self.client.pull(&repository, selector).await?;
        crate::carvel::relocate(&self.client, sources, &repository, &mut artifact.files).await?;
        let selector = remembered(selector, &artifact.metadata.version)?;
        let name = repository.name().to_owned();
        Fetched::of_artifact(sources, artifact, &name, &Reference::Oci { repository, selector })
    }
}

/// Where no range was given, upgrades stay within the major version that was installed.
pub(crate) fn remembered(selector: &Selector, version: &str) -> Result<Selector, Diagnostic> {
    match Version::parse(version) {
        Ok(version) if *selector == Selector::Stable => Selector::parse(&version.major().to_string()),
        _ => Ok(selector.clone()),
    }
}

fn stem(file_name: &str) -> &str {
    file_name.split_once('.').map_or(file_name, |(stem, _)| stem)
}

pub(crate) fn base_name(path: &Path) -> String {
    let real = std::fs::canonicalize(path).unwrap_or_default();
    real.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn read_file(sources: &Sources, path: &Path, reference: &Reference) -> Result<Fetched, Diagnostic> {
    let name = base_name(path);
    if let Some((unversioned, _)) =
        path.to_string_lossy().rsplit_once('@').filter(|(it, _)| !path.exists() && Path::new(it).exists())
    {
        return Err(Diagnostic::error(format!("{unversioned} is on disk, so it has no versions to choose from")));
    }
    let bytes = FileSet::read_file(path)?;
    if path.extension().is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known)) {
        let mut files = FileSet::new(
            path.parent().unwrap_or(path).to_string_lossy().trim_start_matches("./").trim_end_matches('.'),
        );
        files.insert(name.as_str(), bytes);
        return Fetched::new(sources, files, PackageInfo::default(), stem(&name), reference);
    }
    Fetched::of_artifact(sources, pkg_bundle::Package::from_archive(&bytes, &name)?, stem(&name), reference)
}
