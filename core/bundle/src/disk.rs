//! Writes to disk so that a reader, or a crash, finds all of a change or none of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use pkg_document::{Diagnostic, FileSet};

use crate::Result;
use crate::archive::check_paths;

/// Creates or replaces a file, and the directories above it.
pub fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    write_with_mode(path, content, 0o666)
}

/// As [`write_file`], with these permissions from the start.
pub fn write_with_mode(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let mut file = builder.tempfile_in(make_parent(path)?)?;
        file.write_all(content)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Writes `files` as `directory`, which must be absent or empty.
pub fn write_directory(directory: &Path, files: &FileSet) -> Result<()> {
    check_paths(files)?;
    if directory.exists() && !fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_none()) {
        let error = Diagnostic::error(format!("{} already exists", directory.display()));
        return Err(error.hint("name a directory that is new or empty"));
    }
    let write = || -> io::Result<()> {
        let directory = std::path::absolute(directory)?;
        let staging = tempfile::tempdir_in(make_parent(&directory)?)?;
        let root = staging.path().join("files");
        fs::create_dir(&root)?;
        for (path, content) in files.iter() {
            let path = root.join(path);
            make_parent(&path)?;
            // Where case is ignored, two names may be one file.
            File::create_new(path)?.write_all(content)?;
        }
        if !directory.exists() {
            return fs::rename(root, directory);
        }
        // The empty directory stays, since it may be someone's working directory.
        fs::read_dir(root)?
            .try_for_each(|entry| entry.and_then(|entry| fs::rename(entry.path(), directory.join(entry.file_name()))))
    };
    write().map_err(|error| unwritable(directory, &error))
}

/// The file's content, or nothing if there is no such file.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.try_exists() {
        Ok(false) => Ok(None),
        _ => FileSet::read_file(path).map(Some),
    }
}

/// Waits for the lock on a file. It is held until the result is dropped or the process ends.
pub fn lock(path: &Path) -> Result<File> {
    let file = make_parent(path).and_then(|_| File::options().create(true).append(true).open(path));
    file.and_then(|file| file.lock().map(|()| file)).map_err(|error| unwritable(path, &error))
}

pub(crate) fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map(|()| parent)
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {error}", path.display()))
}
