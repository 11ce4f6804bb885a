//! Tells whether a package on disk is still what a release has stored of it.

use std::path::Path;

use pkg_bundle::Reference;
use pkg_document::{FileSet, Sources};
use pkg_report::PackageVersion;

use crate::directory::{IGNORE_FILE, read_directory, read_ignore};
use crate::fetched::{Fetched, base_name};
use crate::package::read_file;

/// Whether the path that a stored package came from holds that package, with other files. Nothing is fetched, so a
/// chart's dependencies are not compared.
pub fn differs_on_disk(stored: &Fetched) -> bool {
    let Ok(reference) = Reference::parse(&stored.reference) else { return false };
    let Reference::Path(path) = &reference else { return false };
    // The path may be relative, and lead to something else from here.
    let (sources, copy, name) = (Sources::new(), stored.package.files(), &stored.info.name);
    if path.is_file() {
        return read_file(&sources, path, &reference)
            .is_ok_and(|now| now.info.name == *name && differ(path, copy, now.package.files()));
    }
    if !copy.paths().any(|file| path.join(file).is_file()) {
        return false;
    }
    let Ok(files) = read_directory(path) else { return false };
    // A package may not open without the sources that it refers to.
    differ(path, copy, &files)
        && !Fetched::new(&sources, files, PackageVersion::default(), &base_name(path), &reference)
            .is_ok_and(|now| now.info.name != *name)
}

/// `copy` was completed, which adds hidden files and dependencies, and drops what a chart in a subdirectory ignores.
fn differ(root: &Path, copy: &FileSet, now: &FileSet) -> bool {
    let is_hidden = |file: &str| file.split('/').any(|part| part.starts_with('.'));
    let may_be_added = |file: &str| is_hidden(file) || file.split('/').any(|part| part == "charts");
    let is_ignored = |file: &str| {
        file.match_indices('/').any(|(at, _)| {
            read_ignore(&root.join(&file[..at]).join(IGNORE_FILE)).is_ok_and(|it| it.ignores_file(&file[at + 1..]))
        })
    };
    let was_edited = |file: &str, old: &[u8]| {
        let path = root.join(origin_of(file));
        path.is_file() && FileSet::read_file(&path).is_ok_and(|content| content != old)
    };
    copy.paths().any(|file| !now.contains(file) && !may_be_added(file))
        || copy.iter().any(|(file, old)| !now.contains(file) && is_hidden(file) && was_edited(file, old))
        || now.iter().any(|(file, content)| match copy.get(file) {
            Some(old) => old != content,
            None => !is_hidden(file) && !is_ignored(file),
        })
}

/// The path from which a package's file was taken: `../../base/a` for a kustomization's carried `up-2/base/a`.
fn origin_of(file: &str) -> String {
    let carried = || {
        let (levels, rest) = file.strip_prefix(pkg_render::CARRIED)?.strip_prefix("/up-")?.split_once('/')?;
        Some("../".repeat(levels.parse::<u8>().ok()?.into()) + rest)
    };
    carried().unwrap_or_else(|| file.to_owned())
}
