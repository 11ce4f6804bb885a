//! The files of a repository or of a source, and the record of which of them a unit has looked at.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pkg_document::{Diagnostic, FileSet};
use pkg_kustomize::{EntryKind, join};

use crate::Result;

/// How many entries one walk may meet. Symbolic links can make a directory endless.
const MAX_ENTRIES: usize = 200_000;
/// How many symbolic links one path may pass, as on Linux.
const MAX_LINKS: usize = 40;

/// Files that take the place of those on disk. `None` hides one.
pub(crate) type Replacements = BTreeMap<String, Option<Arc<[u8]>>>;

/// Nothing outside it can be read through it, by `..` or by a link.
pub(crate) struct Snapshot {
    /// No other snapshot has it, not even one that is gone.
    id: usize,
    /// What the names of its files begin with in messages. It is empty for the repository itself.
    label: String,
    /// A real path.
    disk: Option<PathBuf>,
    replacements: Replacements,
}

impl Snapshot {
    fn new(label: &str, disk: Option<PathBuf>, replacements: Replacements) -> Arc<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Arc::new(Self { id: COUNT.fetch_add(1, Ordering::Relaxed), label: label.to_owned(), disk, replacements })
    }

    pub(crate) fn on_disk(label: &str, directory: PathBuf, replacements: Replacements) -> Arc<Self> {
        Self::new(label, Some(directory), replacements)
    }

    pub(crate) fn in_memory(label: &str, files: &FileSet) -> Arc<Self> {
        let replacements = files.iter().map(|(path, content)| (path.to_owned(), Some(content.clone()))).collect();
        Self::new(label, None, replacements)
    }

    /// The path once links are resolved.
    fn resolve(&self, path: &str) -> Result<String> {
        let outside = || Diagnostic::error(format!("`{path}` leads outside the repository"));
        let mut inner = path.to_owned();
        if path.split('/').next() == Some("..") || path.starts_with('/') {
            return Err(outside());
        }
        if let Some(root) = &self.disk
            && !self.replacements.contains_key(path)
        {
            // A link's target may be one that only the commit has, so each step is taken by itself.
            let steps = |path: &Path| path.iter().rev().map(ToOwned::to_owned).collect::<Vec<_>>();
            let (mut real, mut pending, mut links) = (root.clone(), steps(Path::new(path)), 0);
            while let Some(step) = pending.pop() {
                if step == ".." {
                    real.pop();
                } else if let Ok(target) = real.join(&step).read_link() {
                    links += 1;
                    pending.extend(steps(&target));
                } else if step != "." {
                    real.push(step);
                }
                if links > MAX_LINKS {
                    return Err(Diagnostic::error(format!("`{path}` leads through too many symbolic links")));
                }
            }
            inner = real.strip_prefix(root).map_err(|_| outside())?.to_string_lossy().into_owned();
        }
        // Git's own files may hold the login with which a pipeline has cloned the repository.
        if inner.split('/').any(|step| step.eq_ignore_ascii_case(".git")) { Err(outside()) } else { Ok(inner) }
    }

    /// The replacements below a directory, with their paths from there.
    fn replaced_below<'a>(&'a self, directory: &str) -> impl Iterator<Item = (&'a str, bool)> + use<'a> {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let rest = self.replacements.range::<String, _>((Bound::Included(&prefix), Bound::Unbounded));
        rest.map_while(move |(path, content)| Some((path.strip_prefix(&prefix)?, content.is_some())))
    }

    fn kind(&self, path: &str) -> Option<EntryKind> {
        if self.replaced_below(path).any(|(_, exists)| exists) {
            return Some(EntryKind::Directory);
        }
        if let Some(content) = self.replacements.get(path) {
            return content.as_ref().map(|_| EntryKind::File);
        }
        let metadata = self.disk.as_ref()?.join(path).metadata().ok()?;
        if !metadata.is_dir() {
            return metadata.is_file().then_some(EntryKind::File);
        }
        // A directory whose files are all hidden is not there either.
        (self.replaced_below(path).next().is_none() || !self.names(path).is_empty()).then_some(EntryKind::Directory)
    }

    fn names(&self, directory: &str) -> BTreeSet<String> {
        let on_disk = self.disk.iter().filter_map(|root| root.join(directory).read_dir().ok()).flatten().flatten();
        let mut names: BTreeSet<String> =
            on_disk.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let replaced: BTreeSet<&str> =
            self.replaced_below(directory).filter_map(|(path, _)| path.split('/').next()).collect();
        for name in replaced {
            match self.kind(&join(directory, name)) {
                Some(_) => names.insert(name.to_owned()),
                None => names.remove(name),
            };
        }
        names.remove(".git");
        names
    }
}

/// The paths in the repository that a unit has read or found absent, and the directories that it has listed, which end
/// in a `/`.
#[derive(Clone, Default)]
pub(crate) struct Reads(Arc<Mutex<BTreeSet<String>>>);

impl Reads {
    fn paths(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn extend(&self, other: &Reads) {
        let more = other.paths().clone();
        self.paths().extend(more);
    }

    pub(crate) fn all(&self) -> BTreeSet<String> {
        self.paths().clone()
    }

    /// Whether one of the changed files could give another result.
    pub(crate) fn are_affected_by(&self, changed: &Changed) -> bool {
        self.paths().iter().any(|path| changed.0.contains(path))
    }
}

/// The reads that the changed files affect, in the form that [`Reads`] has them.
#[derive(Default)]
pub(crate) struct Changed(HashSet<String>);

impl Changed {
    pub(crate) fn add(&mut self, path: &str, is_added_or_removed: bool) {
        for around in Path::new(path).ancestors().filter_map(Path::to_str) {
            self.0.insert(around.to_owned());
            self.0.extend(is_added_or_removed.then(|| format!("{around}/")));
        }
    }
}

/// A file or a directory in a snapshot. It need not exist.
#[derive(Clone)]
pub(crate) struct Place {
    snapshot: Arc<Snapshot>,
    pub(crate) path: String,
    reads: Reads,
}

impl Place {
    pub(crate) fn top_of(snapshot: &Arc<Snapshot>) -> Self {
        Self { snapshot: snapshot.clone(), path: String::new(), reads: Reads::default() }
    }

    pub(crate) fn noting(&self, reads: &Reads) -> Self {
        Self { reads: reads.clone(), ..self.clone() }
    }

    /// The same place in `root`'s snapshot, if it is one in the repository.
    pub(crate) fn on_side_of(&self, root: &Place) -> Self {
        if self.snapshot.label.is_empty() { root.join(&self.path) } else { self.clone() }
    }

    /// A path that begins with `/` starts here too.
    pub(crate) fn join(&self, path: &str) -> Self {
        Self { path: join(&self.path, path.trim_start_matches('/')), ..self.clone() }
    }

    /// The place in the same snapshot that messages call `name`.
    pub(crate) fn named(&self, name: &str) -> Self {
        Self { path: String::new(), ..self.clone() }.join(name.strip_prefix(&self.snapshot.label).unwrap_or(name))
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> String {
        let Self { snapshot, path, .. } = self;
        [snapshot.label.as_str(), path].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    pub(crate) fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// It differs for each place, also between a work tree and a commit.
    pub(crate) fn key(&self) -> String {
        format!("{} {}", self.snapshot.id, self.name())
    }

    fn note(&self, path: String) {
        if self.snapshot.label.is_empty() {
            self.reads.paths().insert(path);
        }
    }

    /// Counts the file, or all that is in the directory, as read. Returns its path without links, if it exists.
    pub(crate) fn note_whole(&self) -> Option<String> {
        let path = self.kind().and(self.snapshot.resolve(&self.path).ok())?;
        self.note(path.clone());
        Some(path)
    }

    pub(crate) fn kind(&self) -> Option<EntryKind> {
        // Reading what lies outside gives the reason.
        let Ok(path) = self.snapshot.resolve(&self.path) else { return Some(EntryKind::File) };
        let kind = self.snapshot.kind(&path);
        if kind != Some(EntryKind::Directory) {
            self.note(path);
        }
        kind
    }

    pub(crate) fn is_directory(&self) -> bool {
        self.kind() == Some(EntryKind::Directory)
    }

    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.join(name).kind().is_some())
    }

    pub(crate) fn read(&self) -> Result<Arc<[u8]>> {
        let path = self.snapshot.resolve(&self.path)?;
        self.note(path.clone());
        match (self.snapshot.replacements.get(&path), &self.snapshot.disk) {
            (Some(Some(content)), _) => Ok(content.clone()),
            (None, Some(root)) if root.join(&path).is_file() => FileSet::read_file(&root.join(&path)).map(Arc::from),
            _ => Err(Diagnostic::error(format!("there is no file `{}`", self.name()))),
        }
    }

    /// In the order of their names.
    pub(crate) fn children(&self) -> Result<Vec<Place>> {
        let path = self.snapshot.resolve(&self.path)?;
        self.note(format!("{path}/"));
        Ok(self.snapshot.names(&path).iter().map(|name| self.join(name)).collect())
    }

    /// Calls `visit` with all that is below, and with whether it is a directory. It enters one if `visit` says so.
    pub(crate) fn walk(&self, mut visit: impl FnMut(&Place, bool) -> Result<bool>) -> Result<()> {
        let (mut pending, mut count): (Vec<Place>, usize) = (self.children()?.into_iter().rev().collect(), 0);
        while let Some(place) = pending.pop() {
            count += 1;
            if count > MAX_ENTRIES {
                return Err(Diagnostic::error(format!("`{}` is past the limit of {MAX_ENTRIES} files", self.name())));
            }
            // Merely meeting a file is not reading it. Only the missing target of a link is noted, since it may come.
            let real = self.snapshot.resolve(&place.path).ok();
            let kind = real.as_ref().map_or(Some(EntryKind::File), |path| self.snapshot.kind(path));
            real.iter().filter(|_| kind.is_none()).for_each(|path| self.note(path.clone()));
            if kind.is_some()
                && visit(&place, kind == Some(EntryKind::Directory))?
                && kind == Some(EntryKind::Directory)
            {
                let mut above = Path::new(&place.path).ancestors().skip(1).filter_map(Path::to_str);
                if real.as_ref() != Some(&place.path) && above.any(|it| self.snapshot.resolve(it).ok() == real) {
                    return Err(Diagnostic::error(format!("`{}` is a link to a directory above it", place.name())));
                }
                pending.extend(place.children()?.into_iter().rev());
            }
        }
        Ok(())
    }

    /// The path of `inner` from here.
    pub(crate) fn path_to<'a>(&self, inner: &'a Place) -> &'a str {
        inner.path.strip_prefix(&self.path).unwrap_or(&inner.path).trim_start_matches('/')
    }

    /// All the files below, but for hidden ones.
    pub(crate) fn load(&self) -> Result<FileSet> {
        let (mut files, mut bytes) = (FileSet::new(self.name()), 0);
        self.walk(|place, is_directory| {
            let is_shown = !place.file_name().starts_with('.');
            if is_shown && !is_directory {
                let content = place.read()?;
                bytes += content.len() as u64;
                files.insert(self.path_to(place), content);
            }
            match bytes > FileSet::MAX_BYTES {
                true => Err(Diagnostic::error(format!(
                    "`{}` is past the limit of {} MiB",
                    self.name(),
                    FileSet::MAX_BYTES >> 20
                ))),
                false => Ok(is_shown),
            }
        })?;
        Ok(files)
    }
}
