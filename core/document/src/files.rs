//! A package's files, in memory. Renderers see nothing else, so a template cannot read outside its package.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Sensitivity, Source, Sources};

/// Files by relative path with `/` separators, in byte order of their paths. Cloning does not copy contents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileSet {
    label: String,
    sensitivity: Sensitivity,
    #[serde(with = "as_bytes")]
    files: BTreeMap<String, Arc<[u8]>>,
}

/// Left to itself, serde writes bytes as a list of numbers.
mod as_bytes {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer};
    use serde_bytes::{ByteBuf, Bytes};

    type Files = BTreeMap<String, Arc<[u8]>>;

    pub(super) fn serialize<S: Serializer>(files: &Files, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(files.iter().map(|(path, content)| (path, Bytes::new(content))))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Files, D::Error> {
        let files = BTreeMap::<String, ByteBuf>::deserialize(deserializer)?;
        Ok(files.into_iter().map(|(path, content)| (path, content.into_vec().into())).collect())
    }
}

/// Where the symbolic links in a directory may lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    /// Within the directory.
    Inside,
    /// Also within the Git work tree that holds it, except to what is hidden there, such as `.git` or `.env`.
    InWorkTree,
}

impl FileSet {
    /// The most files that a package may hold.
    pub const MAX_FILES: usize = 50_000;
    /// The most bytes that a package's files, or any one input file, may hold.
    pub const MAX_BYTES: u64 = 128 << 20;

    /// An empty set. In messages its files are called `label/path`.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// An empty set for the keys of a Secret.
    pub fn secret(label: impl Into<String>) -> Self {
        Self::with_sensitivity(label, Sensitivity::Secret)
    }

    pub fn with_sensitivity(label: impl Into<String>, sensitivity: Sensitivity) -> Self {
        Self { sensitivity, ..Self::new(label) }
    }

    pub fn sensitivity(&self) -> Sensitivity {
        self.sensitivity
    }

    /// Reads a directory. `keep` is asked about each relative path, and whether it is a directory.
    ///
    /// A symbolic link is followed if it stays inside `root`, and is an error otherwise.
    pub fn load(root: &Path, keep: impl FnMut(&str, bool) -> bool) -> Result<Self, Diagnostic> {
        Self::load_with(root, Links::Inside, keep)
    }

    /// As [`FileSet::load`], with a choice of where links may lead.
    pub fn load_with(root: &Path, links: Links, keep: impl FnMut(&str, bool) -> bool) -> Result<Self, Diagnostic> {
        let label = root.to_string_lossy();
        let label = label.strip_prefix("./").unwrap_or(&label).trim_end_matches('/');
        let real_root = fs::canonicalize(root).map_err(|error| unreadable(root, &error))?;
        let set = Self::new(if label == "." { "" } else { label });
        let mut loader = Loader { set, keep, links, open: vec![real_root], entries: 0, bytes: 0, buffer: Vec::new() };
        loader.directory(root, "")?;
        Ok(loader.set)
    }

    /// Reads one file of at most [`FileSet::MAX_BYTES`].
    pub fn read_file(path: &Path) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::new();
        read_into(path, &mut bytes)?;
        Ok(bytes)
    }

    pub fn is_secret(&self) -> bool {
        self.sensitivity != Sensitivity::Public
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    /// What messages call the file at `path`.
    pub fn display(&self, path: &str) -> String {
        if self.label.is_empty() { path.to_owned() } else { format!("{}/{path}", self.label) }
    }

    pub fn insert(&mut self, path: impl Into<String>, content: impl Into<Arc<[u8]>>) {
        self.files.insert(path.into(), content.into());
    }

    pub fn remove(&mut self, path: &str) -> Option<Arc<[u8]>> {
        self.files.remove(path)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    pub fn get(&self, path: &str) -> Option<&Arc<[u8]>> {
        self.files.get(path)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<[u8]>)> {
        self.files.iter().map(|(path, content)| (path.as_str(), content))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The files below `directory`, with paths relative to it.
    pub fn under(&self, directory: &str) -> impl Iterator<Item = (&str, &Arc<[u8]>)> + use<'_> {
        let prefix = match directory.trim_end_matches('/') {
            "" | "." => String::new(),
            directory => format!("{directory}/"),
        };
        let rest = self.files.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        rest.map_while(move |(path, content)| Some((path.strip_prefix(&prefix)?, content)))
    }

    /// The files below `directory` as a set of their own. Messages call them as before.
    pub fn subdirectory(&self, directory: &str) -> FileSet {
        let label = match directory.trim_end_matches('/') {
            "" | "." => self.label.clone(),
            directory => self.display(directory),
        };
        let files = self.under(directory).map(|(path, content)| (path.to_owned(), content.clone())).collect();
        FileSet { label, sensitivity: self.sensitivity, files }
    }

    /// Adds the file at `path` to `sources`, as text.
    pub fn source(&self, sources: &Sources, path: &str) -> Result<Source, Diagnostic> {
        let name = self.display(path);
        let Some(bytes) = self.get(path) else {
            return Err(Diagnostic::error(format!("{name} does not exist")).suggest(path, self.paths()));
        };
        let text = Source::decode(&name, bytes)?;
        Ok(sources.add_as(name, text, self.sensitivity))
    }
}

struct Loader<F> {
    set: FileSet,
    keep: F,
    links: Links,
    /// Real paths of the root and of the linked directories now being read.
    open: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
    /// Each file passes through it.
    buffer: Vec<u8>,
}

impl<F: FnMut(&str, bool) -> bool> Loader<F> {
    fn directory(&mut self, directory: &Path, prefix: &str) -> Result<(), Diagnostic> {
        for entry in fs::read_dir(directory).map_err(|error| unreadable(directory, &error))? {
            let entry = entry.map_err(|error| unreadable(directory, &error))?;
            let path = entry.path();
            let relative = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let kind = entry.file_type().map_err(|error| unreadable(&path, &error))?;
            let is_directory = kind.is_dir() || kind.is_symlink() && path.is_dir();
            if !(self.keep)(&relative, is_directory) {
                continue;
            }
            self.entries += 1;
            if self.entries > FileSet::MAX_FILES {
                let message = format!("{} is past the limit of {} files", path.display(), FileSet::MAX_FILES);
                return Err(Diagnostic::error(message).hint("list what the package does not need in .pkgignore"));
            }
            let depth = self.open.len();
            if kind.is_symlink() {
                self.follow(&path)?;
            }
            if is_directory {
                self.directory(&path, &format!("{relative}/"))?;
            } else if kind.is_file() || path.is_file() {
                self.file(&path, relative)?;
            } else {
                return Err(Diagnostic::error(format!("{} is not a regular file", path.display())));
            }
            self.open.truncate(depth);
        }
        Ok(())
    }

    fn follow(&mut self, link: &Path) -> Result<(), Diagnostic> {
        let target = fs::canonicalize(link).map_err(|error| unreadable(link, &error))?;
        if let Some(why) = self.out_of_reach(&target) {
            let message = format!("{} is a link to {}, {why}", link.display(), target.display());
            return Err(Diagnostic::error(message).hint("copy it into the package, or list it in .pkgignore"));
        }
        if self.open.contains(&target) {
            return Err(Diagnostic::error(format!("{} is a link to a directory that holds it", link.display())));
        }
        self.open.push(target);
        Ok(())
    }

    /// Why a link may not lead to this real path.
    fn out_of_reach(&self, target: &Path) -> Option<&'static str> {
        let root = &self.open[0];
        if target.starts_with(root) {
            return None;
        }
        if self.links == Links::Inside {
            return Some("outside the package");
        }
        let Some(work_tree) = root.ancestors().find(|directory| directory.join(".git").exists()) else {
            return Some("outside the package, which is in no Git work tree");
        };
        if !target.starts_with(work_tree) {
            return Some("outside the package and its Git work tree");
        }
        let shared = root.iter().zip(target).take_while(|(ours, theirs)| ours == theirs).count();
        let is_hidden = target.iter().skip(shared).any(|step| step.as_encoded_bytes().starts_with(b"."));
        is_hidden.then_some("which is hidden and outside the package")
    }

    fn file(&mut self, path: &Path, relative: String) -> Result<(), Diagnostic> {
        read_into(path, &mut self.buffer)?;
        self.bytes += self.buffer.len() as u64;
        if self.bytes > FileSet::MAX_BYTES {
            return Err(too_large(path).hint("list what the package does not need in .pkgignore"));
        }
        self.set.insert(relative, self.buffer.as_slice());
        Ok(())
    }
}

fn read_into(path: &Path, bytes: &mut Vec<u8>) -> Result<(), Diagnostic> {
    let file = fs::File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    bytes.clear();
    bytes.reserve(size.min(FileSet::MAX_BYTES) as usize + 1);
    if size <= FileSet::MAX_BYTES {
        file.take(FileSet::MAX_BYTES + 1).read_to_end(bytes).map_err(|error| unreadable(path, &error))?;
    }
    if size.max(bytes.len() as u64) > FileSet::MAX_BYTES {
        return Err(too_large(path));
    }
    Ok(())
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}

fn too_large(path: &Path) -> Diagnostic {
    Diagnostic::error(format!("{} takes the input past the limit of {} MiB", path.display(), FileSet::MAX_BYTES >> 20))
}
