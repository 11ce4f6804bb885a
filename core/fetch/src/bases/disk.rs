//! The file system of a kustomization on disk. Nothing is read that the build does not ask for.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pkg_document::{Diagnostic, FileSet};
use pkg_render::{EntryKind, FileSystem, RemoteBase};

use super::Result;
use super::remote::Network;
use crate::{Fetcher, read_directory};

pub(crate) struct Disk {
    /// A real path. So is each base's directory, when joined to it.
    root: PathBuf,
    network: Network,
    allows_outside_files: bool,
}

impl Disk {
    pub(crate) fn new(fetcher: &Fetcher, directory: &Path) -> Result<Self> {
        let allows_outside_files = fetcher.settings.allow_outside_files && !fetcher.is_confined();
        Ok(Self { root: real(directory)?, network: Network::new(fetcher), allows_outside_files })
    }

    /// Whether `path` is a regular file below `within` with no link on the way, which spares resolving both.
    fn is_plain_file(&self, path: &str, within: &str) -> bool {
        let Ok(below) = Path::new(path).strip_prefix(within) else { return false };
        let kind = |part: &Path| fs::symlink_metadata(self.root.join(within).join(part)).map(|it| it.file_type());
        let mut directories = below.ancestors().skip(1).filter(|part| !part.as_os_str().is_empty());
        below.components().all(|step| matches!(step, Component::Normal(_)))
            && kind(below).is_ok_and(|kind| kind.is_file())
            && directories.all(|part| kind(part).is_ok_and(|kind| kind.is_dir()))
    }
}

fn real(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))
}

impl FileSystem for Disk {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        let metadata = fs::metadata(self.root.join(path)).ok()?;
        Some(if metadata.is_dir() { EntryKind::Directory } else { EntryKind::File })
    }

    fn real_directory(&self, path: &str) -> Result<String> {
        // The build says that it does not exist.
        let Ok(target) = real(&self.root.join(path)) else { return Ok(path.to_owned()) };
        let shared = self.root.iter().zip(&target).take_while(|(ours, theirs)| ours == theirs).count();
        let ups = self.root.iter().skip(shared).map(|_| Some(".."));
        let steps: Option<Vec<&str>> = ups.chain(target.iter().skip(shared).map(|step| step.to_str())).collect();
        steps.map(|it| it.join("/")).ok_or_else(|| Diagnostic::error(format!("{} is not UTF-8", target.display())))
    }

    fn read(&self, path: &str, within: &str) -> Result<Arc<[u8]>> {
        if self.is_plain_file(path, within) {
            return FileSet::read_file(&self.root.join(path)).map(Arc::from);
        }
        let file = real(&self.root.join(path))?;
        if !self.allows_outside_files && !file.starts_with(real(&self.root.join(within))?) {
            let message = format!("`{path}` leads to {}, outside its kustomization's directory", file.display());
            return Err(Diagnostic::error(message).hint("put a copy in place of the symbolic link"));
        }
        if !file.is_file() {
            return Err(Diagnostic::error(format!("`{path}` is not a regular file")));
        }
        FileSet::read_file(&file).map(Arc::from)
    }

    fn allows_outside_files(&self) -> bool {
        self.allows_outside_files
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet> {
        read_directory(&self.root.join(directory))
    }

    fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        self.network.fetch(remote)
    }

    fn fetch_more(&self, remote: &RemoteBase, path: &str, with_contents: bool) -> Result<Option<FileSet>> {
        self.network.fetch_more(remote, path, with_contents)
    }
}
