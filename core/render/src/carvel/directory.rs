//! A directory made of several sets of files, so that each file keeps its name in messages, and its secrecy.

use std::collections::BTreeMap;

use pkg_document::{Diagnostic, FileSet, Sensitivity};

/// A path of an App, without `.` and spare slashes. It is empty for the root.
pub fn relative_path(path: &str) -> Result<String, Diagnostic> {
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    if parts.contains(&"..") {
        return Err(Diagnostic::error(format!("the path `{path}` leads out of the fetched files")));
    }
    Ok(parts.join("/"))
}

/// The same files below `directory`.
pub fn mounted(files: &FileSet, directory: &str) -> Result<FileSet, Diagnostic> {
    let mut moved = empty_like(files);
    for (path, content) in files.iter() {
        moved.insert(relative_path(&format!("{directory}/{path}"))?, content.clone());
    }
    Ok(moved)
}

fn empty_like(files: &FileSet) -> FileSet {
    FileSet::with_sensitivity(files.label(), files.sensitivity())
}

/// The files in the order of their paths, in runs that come from one layer. Of equal paths the later layer's wins.
pub(super) fn in_order<'a>(layers: impl IntoIterator<Item = &'a FileSet>) -> Vec<FileSet> {
    let mut winners = BTreeMap::new();
    for (index, layer) in layers.into_iter().enumerate() {
        winners.extend(layer.iter().map(|(path, content)| (path, (index, layer, content))));
    }
    let mut runs: Vec<(usize, FileSet)> = Vec::new();
    for (path, (index, layer, content)) in winners {
        if runs.last().is_none_or(|(last, _)| *last != index) {
            runs.push((index, empty_like(layer)));
        }
        if let Some((_, run)) = runs.last_mut() {
            run.insert(path, content.clone());
        }
    }
    runs.into_iter().map(|(_, run)| run).collect()
}

/// What `-f PATH` reads: a file under its own name, or the files of a directory.
pub(super) fn select(layers: &[FileSet], path: &str) -> Result<Vec<FileSet>, Diagnostic> {
    let path = relative_path(path)?;
    if let Some(layer) = layers.iter().rev().find(|layer| layer.contains(&path)) {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let mut one = layer.subdirectory(parent);
        one.retain(|other| other == name);
        return Ok(vec![one]);
    }
    let found = in_order(&layers.iter().map(|layer| layer.subdirectory(&path)).collect::<Vec<_>>());
    if found.is_empty() && !path.is_empty() {
        let paths = || layers.iter().flat_map(FileSet::paths);
        let directories = paths().filter_map(|path| Some(path.rsplit_once('/')?.0));
        let error = Diagnostic::error(format!("`{path}` is not among the fetched files"));
        return Err(error.suggest(&path, paths().chain(directories)));
    }
    Ok(found)
}

/// One set, which no message quotes if any of them is secret.
pub(super) fn joined(sets: &[FileSet]) -> FileSet {
    let label = sets.iter().find(|set| !set.is_secret()).map_or("", FileSet::label);
    let sensitivity = if sets.iter().any(FileSet::is_secret) { Sensitivity::NoExcerpt } else { Sensitivity::Public };
    let mut all = FileSet::with_sensitivity(label, sensitivity);
    sets.iter().flat_map(FileSet::iter).for_each(|(path, content)| all.insert(path, content.clone()));
    all
}
