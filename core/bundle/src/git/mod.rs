//! Git as a source, through the `git` program.
//!
//! Nothing is checked out: files are read from the object store of a scratch repository, so no hook, filter or
//! attribute of the fetched repository has any effect.

mod external;
mod lfs;
mod parse;
mod program;
mod route;
mod submodule;
mod tree;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, FileSet};
use pkg_versions::Range;
use serde::{Deserialize, Serialize};

pub use self::external::External;
use self::external::Link;
use self::program::Git;
use self::tree::TreeReader;
use crate::archive::{pack, unpack};
use crate::manifest::to_json;
use crate::reference::choose;
use crate::tags::{version_of, versions_of};
use crate::urls::parse_any_url;
use crate::{Client, GitSource, Result, blocking};

/// The cache's directory, which is renamed when the form of its entries changes. An entry is a [`Rest`] as JSON, a NUL
/// and the archive of the files.
const CACHE: &str = "git-2";

/// Of a full commit, in hex.
const SHA1_LENGTH: usize = 40;
const SHA256_LENGTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    pub commit: String,
    /// The version of the tag that a range chose.
    pub version: Option<String>,
    /// All that is below the source's directory, dotfiles included, but for what is still in `external`.
    pub files: FileSet,
    /// The submodules and LFS files that [`Client::fetch_external`] has not fetched yet.
    pub external: Vec<External>,
}

/// What a directory of a commit has besides files.
#[derive(Default, Serialize, Deserialize)]
struct Rest {
    links: Vec<Link>,
    warnings: Vec<String>,
}

impl Client {
    /// Fetches a directory with all its submodules and LFS files. A full commit that was fetched before needs neither
    /// the network nor `git`.
    #[boxed]
    pub async fn fetch_git(&self, source: &GitSource) -> Result<Checkout> {
        let client = self.with_deadline();
        let mut checkout = client.fetch_git_tree(source).await?;
        client.fetch_external(&mut checkout, |_| true).await?;
        Ok(checkout)
    }

    /// Fetches only what the commit itself holds, for a caller that can tell which of the rest it needs.
    #[boxed]
    pub async fn fetch_git_tree(&self, source: &GitSource) -> Result<Checkout> {
        let (client, source) = (self.for_url(source.url()), source.clone());
        blocking(move || client.checkout(&source).map_err(|error| error.context(format_args!("cannot fetch {source}"))))
            .await
    }

    fn checkout(&self, source: &GitSource) -> Result<Checkout> {
        let (remote, url) = (source.url_with_user(), parse_any_url(source.url_with_user())?);
        if url.scheme() == "file" {
            self.check_disk_allowed()?;
        }
        if let Some(checkout) = source.reference().and_then(|commit| self.cached_checkout(source, commit)) {
            return Ok(checkout);
        }
        Git::start(self, &url)?.with_remote(self, remote, |git, remote| self.checkout_from(git, remote, source))
    }

    fn checkout_from(&self, git: &mut Git, remote: &str, source: &GitSource) -> Result<Checkout> {
        let (tag, version) = source.range().map(|range| git.highest_tag(remote, range)).transpose()?.unzip();
        let (name, listed) = git.look_up(remote, tag.as_deref().or(source.reference()).unwrap_or("HEAD"))?;
        if let Some(checkout) = listed.as_ref().and_then(|commit| self.cached_checkout(source, commit)) {
            return Ok(Checkout { version, ..checkout });
        }
        if git.id_length(remote, listed.as_ref().unwrap_or(&name))? == SHA256_LENGTH {
            git.use_sha256()?;
        }
        let commit = git.fetch(remote, &name)?;
        let (files, rest) = TreeReader::start(git, &commit)?.read(source.directory())?;
        self.cache_entry(CACHE, &cache_key(source, &commit), &[to_json(&rest), vec![0], pack(&files)?].concat());
        Ok(Checkout { version, ..self.assemble(source, &commit, files, rest)? })
    }

    fn cached_checkout(&self, source: &GitSource, commit: &str) -> Option<Checkout> {
        let entry = self.cached_entry(CACHE, &cache_key(source, commit))?;
        let (rest, archive) = entry.split_at(entry.iter().position(|byte| *byte == 0)?);
        self.assemble(source, commit, unpack(&archive[1..], "").ok()?, serde_json::from_slice(rest).ok()?).ok()
    }

    fn assemble(&self, source: &GitSource, commit: &str, files: FileSet, rest: Rest) -> Result<Checkout> {
        let repository = source.at("", Some(commit))?;
        rest.warnings.into_iter().for_each(|warning| self.warn(warning));
        let external = rest.links.into_iter().map(|link| External { repository: repository.clone(), link }).collect();
        Ok(Checkout { commit: commit.into(), version: None, files: files.with_label(label(source)), external })
    }
}

fn cache_key(source: &GitSource, commit: &str) -> String {
    format!("{}\n{commit}\n{}", source.url(), source.directory())
}

fn label(source: &GitSource) -> String {
    let name = source.url().rsplit('/').next().unwrap_or_default().trim_end_matches(".git");
    format!("{name}/{}", source.directory()).trim_end_matches('/').into()
}

fn is_hex(text: &str) -> bool {
    text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Git {
    /// The tag's full name, and its version.
    fn highest_tag(&self, url: &str, range: &Range) -> Result<(String, String)> {
        let listing = self.run(&["ls-remote", "--tags", "--refs", "--", url])?;
        let tags = parse::tags(&listing);
        let versions = versions_of(&tags);
        if versions.is_empty() {
            let error = Diagnostic::error("no tag of the repository is a version");
            return Err(error
                .note("a version has all three numbers")
                .hint("name another tag or a branch with `?ref=`"));
        }
        let chosen = choose("the repository", range, &versions)?.original();
        let tag = tags.iter().find(|tag| version_of(tag).is_some_and(|version| version.original() == chosen));
        Ok((format!("refs/tags/{}", tag.unwrap_or(&chosen)), chosen.into()))
    }

    /// The name to fetch, and its commit if the repository lists it.
    fn look_up(&self, url: &str, wanted: &str) -> Result<(String, Option<String>)> {
        if is_hex(wanted) && matches!(wanted.len(), SHA1_LENGTH | SHA256_LENGTH) {
            return Ok((wanted.into(), None));
        }
        let listing = self.run(&["ls-remote", "--", url, wanted, &format!("{wanted}^{{}}")])?;
        if let Some((name, commit)) = parse::find_ref(&listing, wanted) {
            return Ok((name, Some(commit.into())));
        }
        if is_hex(wanted) { Ok((wanted.into(), None)) } else { Err(no_such(wanted)) }
    }

    /// How long the repository's full commits are. If `commit` is a short one, its refs tell.
    fn id_length(&self, url: &str, commit: &str) -> Result<usize> {
        match commit.len() {
            length @ (SHA1_LENGTH | SHA256_LENGTH) => Ok(length),
            _ => Ok(self.run(&["ls-remote", "--", url])?.find('\t').unwrap_or(SHA1_LENGTH)),
        }
    }

    fn fetch(&self, url: &str, name: &str) -> Result<String> {
        let mut revision = "FETCH_HEAD";
        if self.attempt(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, name])?.is_err() {
            // A short commit cannot be asked for, and some servers give neither a bare commit nor a part of history.
            self.run(&["fetch", "--quiet", "--", url, "+refs/*:refs/*", "+HEAD:refs/remote-head"])?;
            revision = if name == "HEAD" { "refs/remote-head" } else { name };
        }
        let commit = self.run(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]);
        commit.map(|commit| commit.trim().into()).map_err(|_| no_such(name))
    }
}

fn no_such(name: &str) -> Diagnostic {
    Diagnostic::error(format!("the repository has no branch, tag or commit `{name}`"))
}
