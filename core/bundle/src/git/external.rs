//! What a commit names and does not hold: submodules, and the files that Git LFS keeps.
//!
//! These are fetched only when something needs them, since a repository may have large or private ones that have
//! nothing to do with the package.

use pkg_document::{Diagnostic, FileSet};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::Checkout;
use super::parse::Pointer;
use crate::archive::Budget;
use crate::{Client, GitSource, Result};

/// For one call of [`Client::fetch_external`], submodules of submodules included.
const MAX_SUBMODULES: usize = 100;

/// A part of a checkout that has not been fetched yet.
#[derive(Clone, Debug)]
pub struct External {
    /// The repository and commit that name it.
    pub(super) repository: GitSource,
    pub(super) link: Link,
}

/// It is stored in the cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Link {
    /// Where it belongs in the checkout. It is empty if the whole checkout lies in a submodule.
    pub(super) path: String,
    pub(super) target: Target,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Target {
    Submodule {
        /// The submodule's own path in its repository.
        name: String,
        /// As `.gitmodules` gives it, if it does.
        url: Option<String>,
        commit: String,
        /// The file or directory in the submodule that is meant; empty for all of it.
        inner: String,
    },
    Lfs {
        pointer: String,
        /// The `lfs.url` of the repository's `.lfsconfig`.
        server: Option<String>,
    },
}

impl External {
    pub fn path(&self) -> &str {
        &self.link.path
    }

    /// The text that stands for the file in Git, if it is a file of Git LFS.
    pub fn lfs_pointer(&self) -> Option<&str> {
        match &self.link.target {
            Target::Lfs { pointer, .. } => Some(pointer),
            Target::Submodule { .. } => None,
        }
    }

    /// Whether it is `path`, or a directory above it.
    pub fn holds(&self, path: &str) -> bool {
        below(self.path(), path).is_some()
    }

    /// Whether it is `directory`, or lies below it.
    pub fn is_in(&self, directory: &str) -> bool {
        below(directory, self.path()).is_some()
    }
}

/// The rest of `path`, if it is `directory` or lies below it.
fn below<'a>(directory: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(directory)?;
    if directory.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

fn join(directory: &str, path: &str) -> String {
    format!("{directory}/{path}").trim_matches('/').into()
}

impl Client {
    /// Adds the submodules and LFS files that `is_needed` picks to the checkout's files, or fails and names one that
    /// cannot be had. A submodule's own are offered to `is_needed` in turn. Returns whether anything was fetched.
    pub async fn fetch_external(&self, checkout: &mut Checkout, is_needed: impl Fn(&External) -> bool) -> Result<bool> {
        if !checkout.external.iter().any(&is_needed) {
            return Ok(false);
        }
        let (client, mut budget, mut submodules) = (self.with_deadline(), Budget::default(), 0);
        checkout.files.iter().try_for_each(|(_, content)| budget.spend(content.len() as u64))?;
        while let Some(index) = checkout.external.iter().position(&is_needed) {
            let External { repository, link: Link { path, target } } = checkout.external[index].clone();
            let (files, nested) = match target {
                Target::Submodule { name, url, commit, inner } => {
                    submodules += 1;
                    if submodules > MAX_SUBMODULES {
                        let message = format!("the package is past the limit of {MAX_SUBMODULES} submodules");
                        return Err(Diagnostic::error(message));
                    }
                    let fetch = async {
                        let whole = client.fetch_git_tree(&submodule(&repository, url.as_deref(), &commit)?).await?;
                        mount(whole, &inner, &path)
                    };
                    let context = format!("the submodule `{name}` of {} is needed", repository.url());
                    fetch.await.map_err(|error| error.context(context))?
                }
                Target::Lfs { pointer, server } => {
                    let context = format!("cannot fetch {}, which is kept in Git LFS", checkout.files.display(&path));
                    let pointer = Pointer::parse(pointer.as_bytes()).ok_or_else(|| Diagnostic::error(&context))?;
                    let client = client.for_url(server.as_deref().unwrap_or(repository.url()));
                    let content = client.fetch_lfs_object(&repository, server.as_deref(), &pointer).await;
                    let hint = "commit the file itself, or publish the package from a checkout with `pkg push`";
                    let mut files = FileSet::default();
                    files.insert(path, &*content.map_err(|error| error.context(context).hint(hint))?);
                    (files, Vec::new())
                }
            };
            files.iter().try_for_each(|(_, content)| budget.spend(content.len() as u64))?;
            files.iter().for_each(|(path, content)| checkout.files.insert(path, content.clone()));
            checkout.external.splice(index..=index, nested);
        }
        Ok(true)
    }
}

/// Moves what a submodule has at `inner` to `path`.
fn mount(submodule: Checkout, inner: &str, path: &str) -> Result<(FileSet, Vec<External>)> {
    let mut files = FileSet::default();
    for (own_path, content) in submodule.files.iter() {
        if let Some(rest) = below(inner, own_path) {
            files.insert(join(path, rest), content.clone());
        }
    }
    let moved = |mut external: External| {
        let Link { path: own_path, target } = &mut external.link;
        *own_path = match (below(inner, own_path), target) {
            (Some(rest), _) => join(path, rest),
            (None, Target::Submodule { inner: deeper, .. }) => {
                *deeper = join(deeper, below(own_path, inner)?);
                path.into()
            }
            (None, Target::Lfs { .. }) => return None,
        };
        Some(external)
    };
    let nested: Vec<External> = submodule.external.into_iter().filter_map(moved).collect();
    if files.contains("") || files.is_empty() && nested.is_empty() && !inner.is_empty() {
        return Err(Diagnostic::error(format!("its commit {} has no directory `{inner}`", submodule.commit)));
    }
    Ok((files, nested))
}

/// Where a submodule is. As in Git, a URL that begins with `./` or `../` starts from the repository's own.
fn submodule(parent: &GitSource, url: Option<&str>, commit: &str) -> Result<GitSource> {
    let url = url.ok_or_else(|| {
        Diagnostic::error("`.gitmodules` gives no URL for it")
            .hint("add it with `git submodule add`, or commit its files")
    })?;
    let url = if url.starts_with("./") || url.starts_with("../") {
        let joined = Url::parse(&format!("{}/", parent.url_with_user())).and_then(|base| base.join(url));
        joined.map_err(|error| Diagnostic::error(format!("its URL is invalid: {error}")))?.into()
    } else if url.starts_with('/') {
        format!("file://{url}")
    } else {
        GitSource::url_of(url)
    };
    if url.starts_with("file:") && !parent.url().starts_with("file:") {
        return Err(Diagnostic::error("a repository on another machine cannot refer to one on this machine"));
    }
    GitSource::new(&url, "", Some(commit))
}
