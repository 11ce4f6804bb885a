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
        read_chart(directory)
    } else {
        pkg_bundle::select_files(directory, &DOTFILES)
    }
}

/// Reads a chart as Helm does, less what a `.pkgignore` lists, and the dotfiles at its top that it does not name.
fn read_chart(directory: &Path) -> Result<FileSet, Diagnostic> {
    let ignore = read_ignore(&directory.join(IGNORE_FILE))?;
    let is_never_read =
        |path: &str| [".git", pkg_bundle::IGNORE_FILE].iter().any(|name| Path::new(path).ends_with(name));
    let is_hidden = |path: &str| path.starts_with('.') && !path.contains('/') && path != IGNORE_FILE;
    let read = |is_wanted: &mut dyn FnMut(&str) -> bool| {
        pkg_bundle::select_files_with(directory, Links::InWorkTree, |path, is_directory, is_asked_for| {
            !ignore.ignores(path, is_directory)
                && (is_asked_for || !is_never_read(path) && (!is_hidden(path) || is_wanted(path)))
        })
    };
    let mut passed_over = Vec::new();
    let files = read(&mut |path| {
        passed_over.push(path.to_owned());
        false
    })?;
    passed_over.retain(|name| is_named(&files, name));
    if passed_over.is_empty() { Ok(files) } else { read(&mut |path| passed_over.iter().any(|name| name == path)) }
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
