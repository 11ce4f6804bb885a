//! Gives a kustomization what it reads: its own files, bases outside its directory, Git bases, URLs and charts.
//!
//! A package that may be stored or pushed carries all of that among its files, and so renders with no disk or network.

mod disk;
mod remote;

use std::path::Path;
use std::sync::Arc;

use pkg_bundle::Checkout;
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_render::{CARRIED, FileSystem};

use crate::directory::DOTFILES;
use crate::{Fetcher, Home};
pub(crate) use disk::Disk;
pub use remote::Network;
use remote::Repository;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Adds to the package at `home` whatever else the kustomization in one of its directories reads.
pub(crate) async fn add_bases(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    files: &mut FileSet,
    home: &Home,
    directory: &str,
) -> Result<()> {
    let own = Checkout { files: files.subdirectory(directory), ..Checkout::default() };
    let read = read_kustomization(fetcher, sources, own, home.join(directory)?).await?;
    let mut unselected = Vec::new();
    for (inner, content) in read.iter() {
        let path = pkg_kustomize::join(directory, inner);
        if !files.contains(&path) && !inner.starts_with(CARRIED) {
            unselected.push(path.clone());
        }
        files.insert(path, content.clone());
    }
    match home {
        Home::Disk(root) if !unselected.is_empty() => refuse_ignored(root, &unselected),
        _ => Ok(()),
    }
}

/// Every file that the kustomization in `own` reads.
pub(crate) async fn read_kustomization(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    own: Checkout,
    home: Home,
) -> Result<FileSet> {
    let label = own.files.label().to_owned();
    let around: Box<dyn FileSystem> = match home {
        // It was pulled, and has all that it needs.
        Home::Disk(path) if path.join(CARRIED).is_dir() => return read_pulled(&path),
        Home::Git(_) if own.files.under(CARRIED).next().is_some() => return Ok(own.files),
        Home::Disk(path) => Box::new(Disk::new(fetcher, &path)?),
        Home::Git(source) => Box::new(Repository::new(source, own, Network::new(fetcher))),
    };
    fetcher.renderer.carry_bases(sources, label, around).await
}

/// What a pulled kustomization carries, and the dotfiles of its own that it was found to read.
fn read_pulled(directory: &Path) -> Result<FileSet> {
    let mut files = FileSet::load(directory, |path, _| Path::new(path).starts_with(CARRIED))?;
    let named = pkg_render::named_dotfiles(&files)?;
    let own = pkg_bundle::select_files(directory, &named.iter().map(String::as_str).collect::<Vec<_>>())?;
    own.iter().for_each(|(path, content)| files.insert(path, content.clone()));
    Ok(files)
}

/// `added` are the files that a kustomization reads and that were not selected: dotfiles, or ones that are ignored.
fn refuse_ignored(directory: &Path, added: &[String]) -> Result<()> {
    let named: Vec<&str> = added.iter().map(String::as_str).chain(DOTFILES).collect();
    let selected = pkg_bundle::select_files(directory, &named)?;
    match added.iter().find(|path| !selected.contains(path)) {
        Some(path) => {
            Err(Diagnostic::error(format!("a kustomization reads {}, which is ignored", selected.display(path))).hint(
                "a package holds all that it reads: take the file out of .pkgignore, or out of the kustomization",
            ))
        }
        None => Ok(()),
    }
}
