//! Files to tar+gzip and back, in memory.
//!
//! An archive records paths and contents only, so the same files give the same bytes on any machine.

use std::io::{self, Read};
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use flate2::{Compression, GzBuilder};
use pkg_document::{Diagnostic, FileSet};
use tar::{EntryType, Header};

use crate::Result;

const MAX_PATH: usize = 1024;
/// Room for the contents, and for each file's headers and padding.
const MAX_TAR_BYTES: u64 = FileSet::MAX_BYTES + FileSet::MAX_FILES as u64 * 3072;
/// How many links may lead to one another.
const MAX_LINK_CHAIN: usize = 8;

pub fn pack(files: &FileSet) -> Result<Vec<u8>> {
    pack_with(files, "", GzBuilder::new())
}

/// Puts `prefix` before each path. What [`unpack`] would refuse is refused here.
pub(crate) fn pack_with(files: &FileSet, prefix: &str, gzip: GzBuilder) -> Result<Vec<u8>> {
    check_paths(files)?;
    let mut budget = Budget::default();
    // Below the highest level, the compressor's output can depend on the processor.
    let mut tar = tar::Builder::new(gzip.write(Vec::new(), Compression::best()));
    let failed = |error| Diagnostic::error(format!("cannot write the archive: {error}"));
    for (path, content) in files.iter() {
        budget.spend(content.len() as u64)?;
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, clean(&format!("{prefix}{path}"))?, &**content).map_err(failed)?;
    }
    tar.into_inner().and_then(|gzip| gzip.finish()).map_err(failed)
}

/// Reads a tar+gzip archive. A link becomes a copy of its target, which must be in the archive.
pub fn unpack(archive: &[u8], label: &str) -> Result<FileSet> {
    let mut unpacker = Unpacker::new(label);
    unpacker
        .add_tgz(archive)
        .and_then(|()| unpacker.finish())
        .map_err(|error| error.context(format!("cannot unpack {label}")))
}

/// Counts files and bytes against a package's limits.
#[derive(Default)]
pub(crate) struct Budget {
    files: usize,
    bytes: u64,
}

impl Budget {
    pub(crate) fn spend(&mut self, size: u64) -> Result<()> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.files > FileSet::MAX_FILES || self.bytes > FileSet::MAX_BYTES {
            let limits = format!("{} files and {} MiB", FileSet::MAX_FILES, FileSet::MAX_BYTES >> 20);
            return Err(Diagnostic::error(format!("the package is past the limit of {limits}")));
        }
        Ok(())
    }
}

/// Gathers the files of one archive, or of an image's layers in order.
pub(crate) struct Unpacker {
    files: FileSet,
    /// Each link's path, and its target from the root.
    links: Vec<(String, String)>,
    budget: Budget,
    tar_bytes_left: u64,
}

impl Unpacker {
    pub(crate) fn new(label: &str) -> Self {
        Self { files: FileSet::new(label), links: Vec::new(), budget: Budget::default(), tar_bytes_left: MAX_TAR_BYTES }
    }

    fn add_tgz(&mut self, archive: &[u8]) -> Result<()> {
        self.add_tar(MultiGzDecoder::new(archive), false)
    }

    /// Adds an image's layer, in which a whiteout (`.wh.NAME`) removes what earlier layers put there.
    pub(crate) fn add_layer(&mut self, layer: &[u8], gzip: bool) -> Result<()> {
        if gzip { self.add_tar(MultiGzDecoder::new(layer), true) } else { self.add_tar(layer, true) }
    }

    pub(crate) fn add_file(&mut self, path: &str, content: &[u8]) -> Result<()> {
        self.budget.spend(content.len() as u64)?;
        self.files.insert(clean(path)?, content);
        Ok(())
    }

    fn add_tar(&mut self, tar: impl Read, whiteouts: bool) -> Result<()> {
        let mut archive = tar::Archive::new(tar.take(self.tar_bytes_left));
        let (mut added, mut links) = (Vec::new(), Vec::new());
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let kind = entry.header().entry_type();
            if kind.is_dir() || kind.is_pax_global_extensions() {
                continue;
            }
            let path = clean(text(&entry.path_bytes())?)?;
            self.budget.spend(entry.size())?;
            let (directory, name) = path.split_at(path.rfind('/').map_or(0, |index| index + 1));
            match (kind, name.strip_prefix(".wh.").filter(|_| whiteouts)) {
                (_, Some(".wh..opq")) => self.remove(directory.trim_end_matches('/')),
                (_, Some(name)) => self.remove(&format!("{directory}{name}")),
                (EntryType::Regular, _) => {
                    let mut content = Vec::new();
                    entry.read_to_end(&mut content).map_err(damaged)?;
                    added.push((path, content));
                }
                (EntryType::Symlink | EntryType::Link, _) => {
                    let target = entry.link_name_bytes().unwrap_or_default();
                    let from = if kind.is_symlink() { directory } else { "" };
                    let target = follow(from, text(&target)?).ok_or_else(|| stray_link(&path))?;
                    links.push((path, target));
                }
                _ => return Err(Diagnostic::error(format!("`{path}` is not a regular file"))),
            }
        }
        // The gzip checksum comes after the last entry.
        let mut rest = archive.into_inner();
        io::copy(&mut rest, &mut io::sink()).map_err(damaged)?;
        self.tar_bytes_left = rest.limit();
        if self.tar_bytes_left == 0 {
            self.budget.spend(MAX_TAR_BYTES)?;
        }
        added.into_iter().for_each(|(path, content)| self.files.insert(path, content));
        self.links.append(&mut links);
        self.copy_links()
    }

    fn remove(&mut self, path: &str) {
        for (suffix, _) in self.at(path) {
            self.files.remove(format!("{path}{suffix}").trim_start_matches('/'));
        }
    }

    /// The file at `path` or the files below it, each with what its path has after `path`.
    fn at(&self, path: &str) -> Vec<(String, Arc<[u8]>)> {
        let below = self.files.under(path).map(|(rest, content)| (format!("/{rest}"), content.clone()));
        self.files.get(path).map(|content| (String::new(), content.clone())).into_iter().chain(below).collect()
    }

    fn copy_links(&mut self) -> Result<()> {
        for _ in 0..MAX_LINK_CHAIN {
            let mut pending = std::mem::take(&mut self.links);
            pending.sort();
            for (path, target) in &pending {
                // A directory is copied only once the links inside it are.
                let inside = format!("{target}/");
                let next = pending.get(pending.partition_point(|(other, _)| *other < inside));
                let waits = target.is_empty() || next.is_some_and(|(other, _)| other.starts_with(&inside));
                let copies = if waits { Vec::new() } else { self.at(target) };
                if copies.is_empty() {
                    self.links.push((path.clone(), target.clone()));
                }
                for (suffix, content) in copies {
                    self.budget.spend(content.len() as u64)?;
                    self.files.insert(format!("{path}{suffix}"), content);
                }
            }
        }
        self.links.first().map_or(Ok(()), |(path, _)| Err(stray_link(path)))
    }

    pub(crate) fn finish(self) -> Result<FileSet> {
        check_paths(&self.files).map(|()| self.files)
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Diagnostic::error("a file's name is not UTF-8"))
}

/// Drops empty and `.` parts, and refuses a path that could lead out of the directory.
fn clean(path: &str) -> Result<String> {
    if path.len() > MAX_PATH {
        return Err(Diagnostic::error(format!("a file's path is past the limit of {MAX_PATH} bytes")));
    }
    let parts: Vec<&str> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let odd = |c: char| c.is_control() || c == '\\' || cfg!(windows) && c == ':';
    if parts.is_empty() || path.starts_with('/') || parts.contains(&"..") || path.contains(odd) {
        return Err(Diagnostic::error(format!("{path:?} is not a plain path inside the package")));
    }
    Ok(parts.join("/"))
}

/// Where a link in `directory` leads, unless that is outside the archive.
fn follow(directory: &str, target: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in directory.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    (!target.starts_with('/') && target.len() <= MAX_PATH).then(|| parts.join("/"))
}

/// Checks that the files can be written below a directory.
pub(crate) fn check_paths(files: &FileSet) -> Result<()> {
    for path in files.paths() {
        if clean(path)? != path {
            return Err(Diagnostic::error(format!("{path:?} is not a plain path inside the package")));
        }
        if files.under(path).next().is_some() {
            return Err(Diagnostic::error(format!("`{path}` is both a file and a directory")));
        }
    }
    Ok(())
}

fn stray_link(path: &str) -> Diagnostic {
    Diagnostic::error(format!("`{path}` is a link that leads to no file in the package"))
}

fn damaged(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("it is not a whole tar+gzip archive: {error}"))
}
