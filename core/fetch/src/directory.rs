//! Chooses the files of a directory that are part of its package.

use std::path::Path;

use memchr::memmem::find;
use pkg_document::{Diagnostic, FileSet, Links, Origin, Sources};
use pkg_helm::Ignore;

/// Dotfiles that are part of a package's format.
pub(crate) const DOTFILES: [&str; 2] = [".helmignore", ".imgpkg"];

pub(crate) const IGNORE_FILE: &str = ".helmignore";

/// The files of a directory that are part of its package.
pub fn read_directory(directory: &Path) -> Result<FileSet, Diagnostic> {
    let has = |name: &str| directory.join(name).is_file();
    if has("Chart.yaml") && !has("package.yaml") && !has("package.yml") {
        read_chart(directory, || pkg_bundle::select_files_with(directory, Links::InWorkTree, &DOTFILES))
    } else {
        pkg_bundle::select_files(directory, &DOTFILES)
    }
}

/// Reads a chart as Helm does, less the dotfiles at its top that it does not name. With a `.pkgignore`, `select` chooses first.
fn read_chart(directory: &Path, select: impl FnOnce() -> Result<FileSet, Diagnostic>) -> Result<FileSet, Diagnostic> {
    let ignore = read_ignore(&directory.join(IGNORE_FILE))?;
    if directory.join(".pkgignore").is_file() {
        let mut files = select()?;
        files.retain(|path| !ignore.ignores_file(path));
        return Ok(files);
    }
    let is_hidden = |path: &str| path.starts_with('.') && path != IGNORE_FILE || path.ends_with("/.git");
    let mut passed_over = Vec::new();
    let files = FileSet::load_with(directory, Links::InWorkTree, |path, is_directory| {
        let is_listed = ignore.ignores(path, is_directory);
        passed_over.extend((is_hidden(path) && !is_listed && !path.ends_with(".git")).then(|| path.to_owned()));
        !is_hidden(path) && !is_listed
    })?;
    passed_over.retain(|name| is_named(&files, name));
    if passed_over.is_empty() {
        return Ok(files);
    }
    let is_wanted = |path: &str| passed_over.iter().any(|name| Path::new(path).starts_with(name));
    FileSet::load_with(directory, Links::InWorkTree, |path, is_directory| {
        (!is_hidden(path) || is_wanted(path)) && !ignore.ignores(path, is_directory)
    })
}

/// Whether a template hands `.Files` a path that is, or begins with, this entry of the chart's directory.
fn is_named(files: &FileSet, name: &str) -> bool {
    let forms = ['"', '/'].map(|end| format!("\"{name}{end}"));
    let templates = files.iter().filter(|(path, _)| path.starts_with("templates/"));
    let mut lines = templates.flat_map(|(_, content)| content.split(|byte| *byte == b'\n'));
    lines.any(|line| find(line, b".Files").is_some() && forms.iter().any(|form| find(line, form.as_bytes()).is_some()))
}

pub(crate) fn read_ignore(path: &Path) -> Result<Ignore, Diagnostic> {
    if !path.is_file() {
        return Ok(Ignore::default());
    }
    let (sources, name) = (Sources::new(), path.display().to_string());
    Ignore::parse(&sources.add_bytes(name.as_str(), &FileSet::read_file(path)?)?).map_err(|error| {
        let line = sources.locate(error.origin()).map_or(1, |at| at.line);
        error.at(Origin::NONE).context(format!("{name}:{line}"))
    })
}
