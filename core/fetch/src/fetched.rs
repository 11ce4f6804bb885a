//! A package that has been fetched, and what is known of where it came from.

use std::path::Path;
use std::sync::Arc;

use pkg_bundle::{Digest, Reference};
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_render::Package;
use pkg_report::PackageVersion;

#[derive(Clone)]
pub struct Fetched {
    pub package: Package,
    /// The digest is empty for a directory until it is [packed](Fetched::pack).
    pub info: PackageVersion,
    /// The reference to remember.
    pub reference: String,
    /// Whether it came from disk, where a later upgrade may not find it.
    pub is_local: bool,
    /// Whether it came out of a release's record.
    pub is_stored: bool,
    /// What [`Fetched::pack`] gave.
    pub archive: Option<Arc<[u8]>>,
}

impl Fetched {
    /// What the artifact says of itself comes first, then what the package says, then `fallback` for the name.
    pub fn new(
        sources: &Sources,
        files: FileSet,
        outer: PackageVersion,
        fallback: &str,
        reference: &Reference,
    ) -> Result<Self, Diagnostic> {
        let package = Package::open(sources, files)?;
        let first = |outer: String, inner: &Option<String>| Some(outer).filter(|it| !it.is_empty()).or(inner.clone());
        let info = PackageVersion {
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
            archive: None,
        })
    }

    pub(crate) fn of_artifact(
        sources: &Sources,
        artifact: pkg_bundle::Package,
        fallback: &str,
        reference: &Reference,
    ) -> Result<Self, Diagnostic> {
        let pkg_bundle::Package { metadata, digest, files, .. } = artifact;
        let outer = PackageVersion { name: metadata.name, version: metadata.version, digest: digest.to_string() };
        Self::new(sources, files, outer, fallback, reference)
    }

    /// The package that a revision stored.
    pub fn of_stored(
        sources: &Sources,
        archive: &[u8],
        label: &str,
        info: PackageVersion,
        reference: &str,
    ) -> Result<Self, Diagnostic> {
        let package = Package::open(sources, pkg_bundle::unpack(archive, label)?)?;
        Ok(Self { package, info, reference: reference.to_owned(), is_local: true, is_stored: true, archive: None })
    }

    /// The archive to store with a revision, if the package is local.
    pub fn pack(&mut self) -> Result<Option<Arc<[u8]>>, Diagnostic> {
        if self.is_local && self.archive.is_none() {
            let archive = self.archive.insert(pkg_bundle::pack(self.package.files())?.into());
            if self.info.digest.is_empty() {
                self.info.digest = Digest::of(archive).to_string();
            }
        }
        Ok(self.archive.clone())
    }
}

pub(crate) fn stem(file_name: &str) -> &str {
    file_name.split_once('.').map_or(file_name, |(stem, _)| stem)
}

pub(crate) fn base_name(path: &Path) -> String {
    let real = std::fs::canonicalize(path).unwrap_or_default();
    real.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
