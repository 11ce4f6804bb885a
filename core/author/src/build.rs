//! Builds a package's archive, and pushes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Bundle, Metadata, PushOutcome, Registry};
use pkg_document::{Diagnostic, FileSet, Severity, Sources};
use pkg_fetch::{Completed, Fetcher, Home, Locking, complete, is_archive_of, read_directory, rename_chart};
use pkg_render::{Kind, Package};
use pkg_report::{Located, PackageVersion, Result};
use pkg_worker::compute;
use serde::Serialize;

use crate::images::{add_nested_images, lock_images};
use crate::outline::kind_name;
use crate::publish::{self, Provenance};

/// What a build adds to a package: a name and a version in place of its own, which it may lack, and a lock of images.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Naming {
    /// The name, in place of the package's own.
    pub name: Option<String>,
    /// The version, in place of the package's own.
    pub version: Option<String>,
    /// A chart's `appVersion`, in place of its own.
    pub app_version: Option<String>,
    /// Pins to digests the images that the package renders.
    pub lock_images: bool,
    /// Files of values for those renders. They do not go into the package.
    pub lock_values: Vec<PathBuf>,
}

/// An archive that a build wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Built {
    /// What the archive holds.
    #[serde(flatten)]
    pub package: PackageVersion,
    /// Where it was written.
    pub file: PathBuf,
}

/// A package that is now in a registry.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pushed {
    /// What was published.
    #[serde(flatten)]
    pub package: PackageVersion,
    /// What installs exactly this version.
    pub reference: String,
    /// Whether the registry did not have this content under this version before.
    pub changed: bool,
    /// Whether it went only to the built-in directory, because no registry is set.
    pub local_only: bool,
}

/// `outer` is what an archive says of itself.
fn assemble(
    sources: &Sources,
    path: &Path,
    files: FileSet,
    outer: &Metadata,
    naming: &Naming,
    provenance: &Provenance<'_>,
) -> Result<Bundle, Diagnostic> {
    let package = Package::open(sources, files)?;
    let own = package.metadata();
    if package.files().is_empty() {
        return Err(Diagnostic::error(format!("{} holds no files", path.display())));
    }
    let lacks = |what: &str, flag: &str| {
        let error = Diagnostic::error(format!("{} has no {what}", path.display()))
            .hint(format!("pass {flag}, or add a package.yaml as `pkg init` writes it"));
        match package.kind() {
            Kind::Kustomize => error.hint("to print its objects, as `kustomize build` does, use `pkg render`"),
            _ => error,
        }
    };
    let first = |given: &Option<String>, outer: &str, own: &Option<String>| {
        given.clone().or((!outer.is_empty()).then(|| outer.to_owned())).or(own.clone())
    };
    let name = first(&naming.name, &outer.name, &own.name).ok_or_else(|| lacks("name", "--package-name"))?;
    let version = first(&naming.version, &outer.version, &own.version).ok_or_else(|| lacks("version", "--version"))?;
    // `pkg build .` leaves its archive in the package's directory.
    let mut files = package.files().clone();
    files.retain(|path| !is_archive_of(&name, path));
    add_nested_images(sources, &package, &mut files)?;
    publish::check(&mut files, provenance)?;
    if package.kind() == Kind::Helm {
        return assemble_chart(sources, files, &name, &version);
    }
    let description = first(&None, &outer.description, &own.description).unwrap_or_default();
    Bundle::build(&files, Metadata { name, version, description, kind: kind_name(package.kind()).into() })
}

fn assemble_chart(sources: &Sources, mut files: FileSet, name: &str, version: &str) -> Result<Bundle, Diagnostic> {
    rename_chart(sources, &mut files, name, version)?;
    if let Some(lacking) = pkg_helm::Chart::load_packed(sources, &files)?.missing_dependencies().next() {
        let error = Diagnostic::error(format!("the dependency `{}` is missing in charts/", lacking.name));
        return Err(error.at(lacking.origin).hint("build from the chart's directory, and it is fetched"));
    }
    Bundle::build_chart(&files)
}

fn with_app_version(sources: &Sources, mut files: FileSet, naming: &Naming) -> Result<FileSet, Diagnostic> {
    let Some(app_version) = naming.app_version.as_deref().filter(|it| !it.is_empty()) else { return Ok(files) };
    if Kind::of(&files) != Kind::Helm {
        return Err(Diagnostic::error("only a chart has an app's version").hint("leave --app-version out"));
    }
    if naming.lock_images {
        let error = Diagnostic::error("--lock-images would pin the images of the chart's own `appVersion`");
        return Err(error.hint("build with --app-version first, and pass that archive with --lock-images"));
    }
    let parsed = pkg_document::yaml::parse(&files.source(sources, "Chart.yaml")?)?;
    let mut metadata = parsed.documents.into_iter().next().unwrap_or_default();
    // Written anew as a number, `1.10` would be `1.1`.
    if let Some(version) = &Package::open(sources, files.clone())?.metadata().version {
        metadata.set(&["version"], version.as_str());
    }
    metadata.set(&["appVersion"], app_version);
    files.insert("Chart.yaml", pkg_document::yaml::emit(&metadata).into_bytes());
    Ok(files)
}

fn write_locks(locks: Vec<(PathBuf, String)>) -> Result<Vec<PathBuf>> {
    locks.iter().try_for_each(|(path, text)| pkg_bundle::write_file(path, text.as_bytes()))?;
    Ok(locks.into_iter().map(|(path, _)| path).collect())
}

fn version_of(bundle: &Bundle, digest: pkg_bundle::Digest) -> PackageVersion {
    let metadata = &bundle.package().metadata;
    PackageVersion { name: metadata.name.clone(), version: metadata.version.clone(), digest: digest.to_string() }
}

#[boxed]
pub async fn update_lock(fetcher: &Fetcher, directory: &Path) -> Result<Vec<PathBuf>> {
    let (sources, files) = (Arc::new(Sources::new()), read_directory(directory)?);
    let completed = complete(fetcher, &sources, files, Home::Disk(directory.to_owned()), Locking::Renew).await;
    write_locks(completed.located(&sources)?.locks)
}

/// A published version is not meant to be replaced, so what can never render is stopped before that.
async fn check_syntax(fetcher: &Fetcher, sources: &Arc<Sources>, files: &FileSet) -> Result<(), Diagnostic> {
    let (package, shared) = (Package::open(sources, files.clone())?, sources.clone());
    // An App chooses which of a bundle's files ytt reads.
    let is_for_an_app = package.kind() == Kind::Ytt && files.contains(".imgpkg/images.yml");
    match compute(move || pkg_render::check_syntax(&shared, &package)).await {
        Err(fault) if is_for_an_app => {
            fetcher.warn(&[fault.with_severity(Severity::Warning)], sources);
            Ok(())
        }
        checked => checked,
    }
}

/// Checks the files' syntax, and adds the `appVersion` and the lock of images that `naming` asks for.
async fn prepare(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    path: &Path,
    files: FileSet,
    naming: &Naming,
) -> Result<FileSet> {
    check_syntax(fetcher, sources, &files).await.located(sources)?;
    let files = with_app_version(sources, files, naming).located(sources)?;
    if naming.lock_images { lock_images(fetcher, sources, path, files, &naming.lock_values).await } else { Ok(files) }
}

/// Bundles a directory with all its sources, and writes the lock files that it lacks. An archive is whole already.
async fn bundle(fetcher: &Fetcher, path: &Path, naming: &Naming) -> Result<Bundle> {
    let sources = Arc::new(Sources::new());
    if path.is_file() {
        let archive = pkg_bundle::Package::from_archive(&FileSet::read_file(path)?, &path.display().to_string())?;
        let files = prepare(fetcher, &sources, path, archive.files, naming).await?;
        return assemble(&sources, path, files, &archive.metadata, naming, &Provenance::Archive).located(&sources);
    }
    let completed = complete(fetcher, &sources, read_directory(path)?, Home::Disk(path.to_owned()), Locking::Create);
    let Completed { files, locks, parts } = completed.await.located(&sources)?;
    let files = prepare(fetcher, &sources, path, files, naming).await?;
    let provenance = Provenance::Directory(path, &parts);
    let bundle = assemble(&sources, path, files, &Metadata::default(), naming, &provenance).located(&sources)?;
    write_locks(locks)?;
    Ok(bundle)
}

#[boxed]
pub async fn build(fetcher: &Fetcher, directory: &Path, naming: &Naming, output: &Path) -> Result<Built> {
    let bundle = bundle(fetcher, directory, naming).await?;
    let is_directory = output.is_dir() || output.to_string_lossy().ends_with('/');
    let file = if is_directory { output.join(bundle.file_name()) } else { output.to_owned() };
    pkg_bundle::write_file(&file, bundle.archive())?;
    Ok(Built { package: version_of(&bundle, bundle.digest()), file })
}

#[boxed]
pub async fn push(fetcher: &Fetcher, directory: &Path, naming: &Naming, force: bool) -> Result<Pushed> {
    let (bundle, registry) = (bundle(fetcher, directory, naming).await?, fetcher.default_registry()?);
    let pushed = fetcher.client.push(&registry, &bundle, force).await?;
    Ok(Pushed {
        package: version_of(&bundle, pushed.digest),
        reference: format!("{}:{}", pushed.repository, pushed.tag),
        changed: pushed.outcome != PushOutcome::Unchanged,
        local_only: fetcher.settings.registry.is_none() && matches!(registry, Registry::Directory(_)),
    })
}
