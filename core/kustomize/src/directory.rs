//! A kustomization's directory, and what it may load: files at or below it, and bases that make no cycle.

use std::rc::Rc;
use std::sync::Arc;

use pkg_document::yaml::Dialect;
use pkg_document::{Diagnostic, Node, Source};

use crate::context::Context;
use crate::remote::{self, GitAddress};
use crate::{EntryKind, Remote, Result};

/// How deep bases and components may nest.
const MAX_DEPTH: usize = 100;

pub(crate) struct Directory {
    /// The host's path; empty for the directory being built.
    pub(crate) path: String,
    pub(crate) checkout: Option<Rc<Checkout>>,
    user: Option<Rc<Directory>>,
}

/// A fetched repository.
pub(crate) struct Checkout {
    pub(crate) root: String,
    pub(crate) address: GitAddress,
}

impl Directory {
    pub(crate) fn root() -> Rc<Self> {
        Rc::new(Self { path: String::new(), checkout: None, user: None })
    }

    pub(crate) fn is_root(&self) -> bool {
        self.user.is_none()
    }

    /// The host's path for a relative one. A fetched kustomization cannot reach outside its repository.
    pub(crate) fn resolve(&self, relative: &str) -> Result<String> {
        if relative.is_empty() {
            return Err(Diagnostic::error("a path is empty"));
        }
        if relative.starts_with('/') {
            let error = Diagnostic::error(format!("the path `{relative}` is absolute"));
            return Err(error.hint("write it relative to the kustomization"));
        }
        let path = join(&self.path, relative);
        if self.checkout.as_ref().is_some_and(|checkout| !contains(&checkout.root, &path)) {
            return Err(Diagnostic::error(format!("`{relative}` is outside the Git repository that refers to it")));
        }
        Ok(path)
    }

    /// The name and content of a file given by path or URL.
    pub(crate) fn read(&self, cx: &Context, file: &str) -> Result<(String, Arc<[u8]>)> {
        let path = if remote::is_url(file) {
            cx.host.fetch(&Remote::File { url: file.to_owned() })?
        } else {
            self.local_file(cx, file)?
        };
        let (name, bytes) = cx.host.read(&path, &self.path)?;
        cx.count_bytes(bytes.len())?;
        Ok((name, bytes))
    }

    fn local_file(&self, cx: &Context, file: &str) -> Result<String> {
        let path = self.resolve(file)?;
        match cx.host.kind(&path) {
            None => Err(Diagnostic::error(format!("`{file}` does not exist"))),
            Some(EntryKind::Directory) => Err(Diagnostic::error(format!("`{file}` is a directory, not a file"))),
            Some(EntryKind::File) if contains(&self.path, &path) => Ok(path),
            Some(EntryKind::File) if self.checkout.is_none() && cx.host.allows_outside_files() => Ok(path),
            Some(EntryKind::File) => {
                Err(Diagnostic::error(format!("the file `{file}` is not in or below the kustomization's directory"))
                    .hint("move it there, or give its own directory a kustomization and refer to that directory")
                    .note("`--load-restrictor LoadRestrictionsNone` allows it for a kustomization on your own disk"))
            }
        }
    }

    /// The text of the file that the string `file` names.
    pub(crate) fn source(&self, cx: &Context, file: &Node) -> Result<Source> {
        let source = self.read(cx, file.text()).and_then(|(name, bytes)| cx.source(name, &bytes));
        source.map_err(|error| error.or_at(file.origin))
    }

    /// The first document of a file of settings; null if it has none.
    pub(crate) fn settings(&self, cx: &Context, file: &Node) -> Result<Node> {
        let mut documents = cx.parse(&self.source(cx, file)?, Dialect::Kubernetes)?.into_iter();
        let first = documents.next().unwrap_or_default();
        if let Some(second) = documents.next() {
            cx.warn(Diagnostic::warning("Kustomize reads only the first document of this file").at(second.origin));
        }
        Ok(first)
    }

    /// The directory of a base or component, fetched if it is in a repository.
    pub(crate) fn enter(self: &Rc<Self>, cx: &Context, target: &str) -> Result<Rc<Self>> {
        let (path, checkout) = match GitAddress::parse(target) {
            Some(address) => self.fetch(cx, address)?,
            None => (cx.host.real_directory(&self.resolve(target)?)?, self.checkout.clone()),
        };
        if self.users().any(|user| contains(&path, &user.path)) {
            let error = Diagnostic::error(format!("`{target}` makes a cycle"));
            return Err(error.note("a base can neither be nor contain a directory that uses it"));
        }
        if self.users().count() >= MAX_DEPTH {
            return Err(Diagnostic::error(format!("bases nest past the limit of {MAX_DEPTH} levels")));
        }
        match cx.host.kind(&path) {
            Some(EntryKind::Directory) => Ok(Rc::new(Self { path, checkout, user: Some(Rc::clone(self)) })),
            Some(EntryKind::File) => Err(Diagnostic::error(format!("`{target}` is a file, not a directory"))),
            None => Err(Diagnostic::error(format!("`{target}` does not exist"))),
        }
    }

    fn fetch(&self, cx: &Context, address: GitAddress) -> Result<(String, Option<Rc<Checkout>>)> {
        if !contains("", &join("", &address.directory)) {
            return Err(Diagnostic::error(format!("the directory `{}` is outside its repository", address.directory)));
        }
        let is_on_disk = |address: &GitAddress| address.repository.starts_with("file://");
        if is_on_disk(&address) && self.checkout.as_ref().is_some_and(|checkout| !is_on_disk(&checkout.address)) {
            return Err(Diagnostic::error("a base from another machine cannot refer to a repository on this one"));
        }
        let remote = address.remote();
        let mut checkouts = self.users().filter_map(|user| user.checkout.as_deref());
        let known = checkouts.find(|checkout| checkout.address.remote() == remote);
        // Using the same path again lets the check for cycles see through repositories.
        let root = match known {
            Some(checkout) => checkout.root.clone(),
            None => cx.host.fetch(&remote)?,
        };
        Ok((cx.host.real_directory(&join(&root, &address.directory))?, Some(Rc::new(Checkout { root, address }))))
    }

    /// This directory, the one that uses it, and so on up to the one being built.
    fn users(&self) -> impl Iterator<Item = &Directory> {
        std::iter::successors(Some(self), |directory| directory.user.as_deref())
    }
}

/// Joins two paths, and resolves `.` and `..`.
pub fn join(base: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Whether `path` is `directory` or lies below it. Both are normalised.
fn contains(directory: &str, path: &str) -> bool {
    let ups = |path: &str| path.split('/').take_while(|part| *part == "..").count();
    if directory.split('/').all(|part| part.is_empty() || part == "..") {
        return ups(path) <= ups(directory);
    }
    path.strip_prefix(directory).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
