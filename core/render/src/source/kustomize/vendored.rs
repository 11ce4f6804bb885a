//! Serves a build its files, from a package or from its file system, and keeps what was read.
//!
//! A package's root is its kustomization's directory. What lay outside it is carried in [`CARRIED`]: `../../base/a`
//! as `up-2/base/a`, and what was fetched under `remote-N`. An index there says what each remote is.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use pkg_document::{Diagnostic, FileSet, Node, Sources};
use pkg_kustomize::{EntryKind, HelmChart, Host};
use serde::{Deserialize, Serialize};

use super::{FileSystem, Output, Remote, chart};
use crate::Inputs;

/// The directory of a package that holds what its kustomization reads from elsewhere.
pub const CARRIED: &str = ".pkg-bases";
const INDEX: &str = ".pkg-bases/index.json";
const REMOTE: &str = ".pkg-bases/remote-";

const MAX_REMOTES: usize = 500;

/// Bundles store it: fields may be added, never renamed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Index {
    remotes: Vec<Pinned>,
    /// The real paths of the bases that were reached through symbolic links.
    links: BTreeMap<String, String>,
    /// Those of the package's own that the kustomization reads.
    dotfiles: Vec<String>,
    /// Whether a kustomization was allowed a file outside its directory. The package holds that file too.
    #[serde(rename = "outsideFiles", skip_serializing_if = "std::ops::Not::not")]
    outside_files: bool,
}

impl Index {
    fn of(files: &FileSet) -> Result<Self, Diagnostic> {
        let index = files.get(INDEX).map_or_else(|| Ok(Self::default()), |bytes| serde_json::from_slice(bytes));
        index.map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", files.display(INDEX))))
    }
}

/// The dotfiles that a kustomization read when its bases were put among `files`.
pub fn named_dotfiles(files: &FileSet) -> Result<Vec<String>, Diagnostic> {
    Index::of(files).map(|index| index.dotfiles)
}

#[derive(Serialize, Deserialize)]
struct Pinned {
    #[serde(flatten)]
    remote: Remote,
    /// The commit or digest.
    pin: String,
    path: String,
}

impl Pinned {
    fn is(&self, remote: &Remote) -> bool {
        self.remote.without_user() == remote.without_user()
    }
}

pub(super) struct VendoredFiles<'a> {
    sources: &'a Sources,
    inputs: &'a Inputs,
    around: Option<&'a dyn FileSystem>,
    /// What the package holds, or what has been read of its file system.
    files: RefCell<FileSet>,
    index: RefCell<Index>,
    /// All of what has been fetched, by its path.
    fetched: RefCell<HashMap<String, FileSet>>,
    /// What charts gave besides objects.
    pub(super) charts: RefCell<Output>,
}

impl<'a> VendoredFiles<'a> {
    pub(super) fn open(
        sources: &'a Sources,
        files: &FileSet,
        around: Option<&'a dyn FileSystem>,
        inputs: &'a Inputs,
    ) -> Result<Self, Diagnostic> {
        let (files, index) = (RefCell::new(files.clone()), RefCell::new(Index::of(files)?));
        Ok(Self { sources, inputs, around, files, index, fetched: RefCell::default(), charts: RefCell::default() })
    }

    pub(super) fn into_files(self) -> FileSet {
        let (mut files, mut index) = (self.files.into_inner(), self.index.into_inner());
        index.remotes.iter_mut().for_each(|pinned| pinned.remote = pinned.remote.without_user());
        let is_hidden = |path: &&str| !path.starts_with(CARRIED) && path.split('/').any(|step| step.starts_with('.'));
        index.dotfiles = files.paths().filter(is_hidden).map(str::to_owned).collect();
        if files.under(CARRIED).next().is_some() || !index.links.is_empty() || index.outside_files {
            files.insert(INDEX, format!("{:#}\n", serde_json::json!(index)).into_bytes());
        }
        files
    }

    /// The file system, if `path` is its to serve.
    fn around(&self, path: &str) -> Option<&'a dyn FileSystem> {
        self.around.filter(|_| !path.starts_with(REMOTE))
    }

    /// Runs `look` on the set that holds `path`, with its path there.
    fn look<T>(&self, path: &str, look: impl FnOnce(&FileSet, &str) -> T) -> T {
        let (root, inner) = split_remote(path);
        match self.fetched.borrow().get(root) {
            Some(files) => look(files, inner),
            None => look(&self.files.borrow(), &stored(path)),
        }
    }

    fn remote_at(&self, root: &str) -> Option<Remote> {
        self.index.borrow().remotes.iter().find(|pinned| pinned.path == root).map(|pinned| pinned.remote.clone())
    }

    /// Completes a Git base where `path` leads into a submodule or names an LFS file.
    fn fetch_more(&self, path: &str, with_contents: bool) -> Result<(), Diagnostic> {
        let (root, inner) = split_remote(path);
        if let Some((around, remote)) = self.around.zip(self.remote_at(root))
            && let Some(files) = around.fetch_more(&remote, inner, with_contents)?
        {
            self.fetched.borrow_mut().insert(root.to_owned(), files);
        }
        Ok(())
    }

    /// What messages call a file or directory.
    fn name(&self, path: &str) -> String {
        let (root, inner) = split_remote(path);
        match &self.remote_at(root).as_ref().map(Remote::without_user) {
            Some(Remote::Git { repository, .. }) => format!("{repository}//{inner}"),
            // A query may hold a token.
            Some(Remote::File { url }) => url.split('?').next().unwrap_or(url).to_owned(),
            Some(Remote::Chart { name, .. }) => name.clone(),
            None => self.files.borrow().display(path),
        }
    }

    /// The directory in which a remote's files are.
    fn locate(&self, remote: Remote) -> Result<String, Diagnostic> {
        if let Some(pinned) = self.index.borrow().remotes.iter().find(|pinned| pinned.is(&remote)) {
            return Ok(pinned.path.clone());
        }
        let around = self.around.ok_or_else(|| {
            Diagnostic::error("the package does not carry what this refers to")
                .hint(format!("`pkg build` fetches it, given the source directory, which has no {CARRIED}"))
        })?;
        let number = self.fetched.borrow().len() + 1;
        if number > MAX_REMOTES {
            return Err(Diagnostic::error(format!("the build is past the limit of {MAX_REMOTES} remote sources")));
        }
        let ((files, pin), path) = (around.fetch(&remote)?, format!("{REMOTE}{number}"));
        self.fetched.borrow_mut().insert(path.clone(), files);
        self.index.borrow_mut().remotes.push(Pinned { remote, pin, path: path.clone() });
        Ok(path)
    }

    fn chart_files(&self, chart: &HelmChart) -> Result<FileSet, Diagnostic> {
        let path = match &chart.repository {
            Some(repository) if self.kind(&chart.directory) != Some(EntryKind::Directory) => {
                let HelmChart { name, version, devel, .. } = chart.clone();
                self.locate(Remote::Chart { repository: repository.clone(), name, version, devel })?
            }
            _ => chart.directory.clone(),
        };
        let files = match self.around(&path) {
            Some(around) => around.read_chart(&path)?,
            None => self.fetch_more(&path, true).map(|()| self.look(&path, FileSet::subdirectory))?,
        };
        let (mut kept, root) = (self.files.borrow_mut(), stored(&path));
        files.iter().for_each(|(name, content)| kept.insert(pkg_kustomize::join(&root, name), content.clone()));
        drop(kept);
        Ok(files.with_label(self.name(&path)))
    }
}

impl Host for VendoredFiles<'_> {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        match self.around(path) {
            Some(around) => around.kind(path),
            None if self.index.borrow().links.contains_key(path) => Some(EntryKind::Directory),
            // Entering a directory that cannot be fetched gives the reason.
            None if self.fetch_more(path, false).is_err() => Some(EntryKind::Directory),
            None => self.look(path, EntryKind::of),
        }
    }

    fn real_directory(&self, path: &str) -> Result<String, Diagnostic> {
        self.fetch_more(path, false)?;
        let links = &mut self.index.borrow_mut().links;
        if let Some(real) = self.around(path).map(|around| around.real_directory(path)).transpose()?
            && real != path
        {
            links.insert(path.to_owned(), real);
        }
        Ok(links.get(path).map_or(path, String::as_str).to_owned())
    }

    fn read(&self, path: &str, within: &str) -> Result<(String, Arc<[u8]>), Diagnostic> {
        let name = self.name(path);
        let content = match self.around(path) {
            Some(around) => around.read(path, within)?,
            None => {
                self.fetch_more(path, false)?;
                let content = self.look(path, |files, path| files.get(path).cloned());
                content.ok_or_else(|| Diagnostic::error(format!("the package does not carry {name}")))?
            }
        };
        self.files.borrow_mut().insert(stored(path), content.clone());
        Ok((name, content))
    }

    fn allows_outside_files(&self) -> bool {
        let allowed = &mut self.index.borrow_mut().outside_files;
        *allowed = self.around.map_or(*allowed, |around| around.allows_outside_files());
        *allowed
    }

    fn fetch(&self, remote: &pkg_kustomize::Remote) -> Result<String, Diagnostic> {
        match remote.clone() {
            pkg_kustomize::Remote::Git { repository, reference } => self.locate(Remote::Git { repository, reference }),
            pkg_kustomize::Remote::File { url } => {
                let root = self.locate(Remote::File { url })?;
                let name = self.look(&root, |files, root| files.under(root).next().map(|(name, _)| name.to_owned()));
                Ok(format!("{root}/{}", name.unwrap_or_default()))
            }
        }
    }

    fn discard(&self, remote: &pkg_kustomize::Remote) {
        let pkg_kustomize::Remote::File { url } = remote else { return };
        let remote = Remote::File { url: url.clone() };
        for pinned in self.index.borrow_mut().remotes.extract_if(.., |pinned| pinned.is(&remote)) {
            self.files.borrow_mut().retain(|path| split_remote(path).0 != pinned.path);
        }
    }

    fn helm(&self, chart: &HelmChart) -> Result<Vec<Node>, Diagnostic> {
        chart::render(self.sources, self.inputs, chart, &self.chart_files(chart)?, &mut self.charts.borrow_mut())
    }
}

/// Where a package keeps what a kustomization finds at `path`.
fn stored(path: &str) -> String {
    match path.split('/').take_while(|step| *step == "..").count() {
        0 => path.to_owned(),
        ups => format!("{CARRIED}/up-{ups}{}", &path["../".len() * ups - 1..]),
    }
}

/// The directory of the remote that `path` is in, which is empty if there is none, and the path below it.
fn split_remote(path: &str) -> (&str, &str) {
    let Some(rest) = path.strip_prefix(REMOTE) else { return ("", path) };
    let (number, inner) = rest.split_once('/').unwrap_or((rest, ""));
    (&path[..REMOTE.len() + number.len()], inner)
}
