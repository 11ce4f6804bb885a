//! From a reference to a package's files.

use std::path::Path;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::Reference;
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_render::{CARRIED, Package};
use pkg_report::PackageVersion;

use crate::artifact::fetch_published;
use crate::bases::Disk;
use crate::fetched::{Fetched, base_name, stem};
use crate::release_paths::resolve_release_paths;
use crate::vendor::{Locking, check_out, complete};
use crate::{Fetcher, Home, read_directory};

#[boxed]
pub async fn fetch(fetcher: &Fetcher, sources: &Arc<Sources>, reference: &Reference) -> Result<Fetched, Diagnostic> {
    let fetcher = &fetcher.with_deadline();
    if matches!(reference, Reference::Path(_)) {
        fetcher.client.check_disk_allowed()?;
    }
    match reference {
        Reference::Path(path) if path.is_dir() => {
            let home = Home::Disk(path.clone());
            let files = complete(fetcher, sources, read_directory(path)?, home, Locking::Follow).await?.files;
            Fetched::new(sources, files, PackageVersion::default(), &base_name(path), reference)
        }
        Reference::Path(path) => read_file(sources, path, reference),
        Reference::Git(source) => {
            let (checkout, home) = check_out(fetcher, sources, source).await?;
            let files = resolve_release_paths(fetcher, sources, checkout.files, &home).await?;
            let files = complete(fetcher, sources, files, home, Locking::Follow).await?.files;
            let name = if source.directory().is_empty() { source.url() } else { source.directory() };
            let version = checkout.version.unwrap_or_default();
            let outer = PackageVersion { digest: checkout.commit, version, ..PackageVersion::default() };
            Fetched::new(sources, files, outer, stem(name.rsplit('/').next().unwrap_or_default()), reference)
        }
        _ => fetch_published(fetcher, sources, reference).await,
    }
}

pub(crate) fn read_file(sources: &Sources, path: &Path, reference: &Reference) -> Result<Fetched, Diagnostic> {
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
        return Fetched::new(sources, files, PackageVersion::default(), stem(&name), reference);
    }
    Fetched::of_artifact(sources, pkg_bundle::Package::from_archive(&bytes, &name)?, stem(&name), reference)
}

/// As [`fetch`], for a package that is only rendered: a kustomization on disk reads its files as it is built.
#[boxed]
pub async fn fetch_to_render(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    reference: &Reference,
) -> Result<Fetched, Diagnostic> {
    let path = match reference {
        Reference::Path(path) if is_bare_kustomization(path) => path,
        _ => return fetch(fetcher, sources, reference).await,
    };
    let label = FileSet::load(path, |_, _| false)?.label().to_owned();
    let package = Package::of_kustomization(sources, &label, Arc::new(Disk::new(fetcher, path)?))?;
    let info = PackageVersion { name: base_name(path), ..PackageVersion::default() };
    Ok(Fetched { package, info, reference: reference.to_string(), is_local: true, is_stored: false, archive: None })
}

/// Whether nothing in the directory bears on a render but what its kustomization reads.
fn is_bare_kustomization(directory: &Path) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| directory.join(name).exists());
    has(&["kustomization.yaml", "kustomization.yml", "Kustomization"])
        && !has(&["package.yaml", "package.yml", "Chart.yaml", ".imgpkg", CARRIED])
}
