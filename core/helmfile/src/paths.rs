//! Paths and patterns, as Go treats them.

use std::path::{Component, Path, PathBuf};

use glob::Pattern;
use pkg_document::Diagnostic;

use crate::{EntryKind, Host, MAX_FILES, Result};

/// The path without `.` and inner `..`. It does not look at the disk.
pub(crate) fn clean(path: &Path) -> PathBuf {
    let mut cleaned = PathBuf::new();
    for component in path.components() {
        match (component, cleaned.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = cleaned.pop(),
            _ => cleaned.push(component),
        }
    }
    if cleaned.as_os_str().is_empty() { ".".into() } else { cleaned }
}

pub(crate) fn join(directory: &Path, path: &str) -> PathBuf {
    clean(&directory.join(path))
}

pub(crate) fn parent(path: &Path) -> PathBuf {
    join(path, "..")
}

pub(crate) fn is_template(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gotmpl")
}

/// Whether helmfile would download it.
pub(crate) fn is_remote(path: &str) -> bool {
    path.contains("://") || path.contains("::")
}

/// The paths that match `pattern`, sorted. Characters in `directory` have no special meaning.
pub(crate) fn expand(host: &dyn Host, directory: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = vec![directory.to_owned()];
    for component in Path::new(pattern).components() {
        let name = component.as_os_str().to_string_lossy();
        if !name.contains(['*', '?', '[']) {
            found.iter_mut().for_each(|path| *path = join(path, &name));
            continue;
        }
        // In Go, `**` is the same as `*`.
        let mut name = name.replace("[^", "[!");
        while name.contains("**") {
            name = name.replace("**", "*");
        }
        let matcher = Pattern::new(&name)
            .map_err(|error| Diagnostic::error(format!("`{pattern}` is not a valid pattern: {}", error.msg)))?;
        for parent in std::mem::take(&mut found) {
            if host.kind(&parent)? == Some(EntryKind::Directory) {
                let names = host.list(&parent)?;
                found.extend(names.iter().filter(|name| matcher.matches(name)).map(|name| join(&parent, name)));
            }
            if found.len() > MAX_FILES {
                return Err(Diagnostic::error(format!("`{pattern}` is past the limit of {MAX_FILES} matches")));
            }
        }
    }
    let mut existing = Vec::new();
    for path in found {
        if host.kind(&path)?.is_some() {
            existing.push(path);
        }
    }
    existing.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(existing)
}
