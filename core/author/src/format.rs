//! Formats the YAML files of packages, in place.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, FileSet, Sources, yaml};
use pkg_fetch::read_directory;
use pkg_report::{Error, Result};

pub fn format(paths: &[PathBuf], check: bool) -> Result<Vec<PathBuf>> {
    let sources = Sources::new();
    let (mut changed, mut problems) = (Vec::new(), Vec::new());
    for path in yaml_files(paths)? {
        match formatted(&sources, &path) {
            Ok(text) => changed.extend(text.map(|text| (path, text))),
            Err(problem) => problems.push(problem.context(path.display())),
        }
    }
    if let Some(error) = Error::of_all(&problems, &sources) {
        return Err(error);
    }
    for (path, text) in changed.iter().filter(|_| !check) {
        replace(path, text).map_err(|error| Diagnostic::error(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(changed.into_iter().map(|(path, _)| path).collect())
}

fn yaml_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_yaml = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(read_directory(path)?.paths().map(|file| path.join(file)).filter(is_yaml));
        } else if is_yaml(path) {
            files.push(path.clone());
        } else {
            return Err(Diagnostic::error(format!("{} is neither a directory nor a YAML file", path.display())));
        }
    }
    files.retain(|path| !is_helm_template(path));
    Ok(files)
}

/// Such a file is YAML only once it is rendered.
fn is_helm_template(path: &Path) -> bool {
    let is_charts = |it: &Path| it.ends_with("templates") && it.with_file_name("Chart.yaml").is_file();
    path.canonicalize().is_ok_and(|path| path.ancestors().any(is_charts))
}

/// `None` if the file is formatted already.
fn formatted(sources: &Sources, path: &Path) -> Result<Option<String>, Diagnostic> {
    let source = sources.add_bytes(path.display().to_string(), &FileSet::read_file(path)?)?;
    Ok(Some(yaml::format(&source)?).filter(|text| text != source.text()))
}

/// In one step, through any link, and with the file's permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(path.metadata()?.permissions())?;
    file.as_file().sync_data()?;
    file.persist(&path)?;
    Ok(())
}
