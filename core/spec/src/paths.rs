//! Resolves the paths in a `Release` document.

use std::path::{Component, Path, PathBuf};

/// Where a document's `package` starts, if it is a relative path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PackageBase {
    /// At the document's own file.
    #[default]
    Document,
    /// At the working directory if the path exists there, and otherwise at the document's file.
    WorkingDirectory,
}

impl PackageBase {
    /// The reference as it reads from the working directory. `directory` holds the document.
    pub(crate) fn resolve(self, package: &str, directory: &Path) -> String {
        let beside = directory.join(package);
        let is_archive = package.ends_with(".tgz") || package.ends_with(".tar.gz");
        let is_path = package.starts_with('.') || (package.contains('/') || is_archive) && beside.exists();
        if !is_path || directory.as_os_str().is_empty() || self == Self::WorkingDirectory && Path::new(package).exists()
        {
            return package.to_owned();
        }
        let path = tidy(&beside);
        if path.is_absolute() || path.starts_with("..") { path } else { Path::new(".").join(path) }
            .display()
            .to_string()
    }
}

/// The path without its `.` and its `name/..`, unless a link makes that another file.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() && !short.is_symlink() => _ = short.pop(),
            part => short.push(part),
        }
    }
    short
}
