//! Git as a source, through the `git` program.
//!
//! Nothing is checked out: files are read from the object store of a scratch repository, so no hook, filter or
//! attribute of the fetched repository has any effect.

mod program;
mod tree;

use pkg_document::{Diagnostic, FileSet};
use pkg_version::{Range, Version};
use reqwest::Url;

use crate::archive::{pack, unpack};
use crate::reference::choose;
use crate::{Client, GitSource, Result, blocking};
use program::Git;
use tree::TreeReader;

const CACHE: &str = "git-1";

#[derive(Clone, Debug)]
pub struct Checkout {
    pub commit: String,
    /// The tag that a range chose.
    pub version: Option<String>,
    /// All that is below the source's directory, dotfiles included.
    pub files: FileSet,
}

impl Client {
    /// A full commit that was fetched before needs neither the network nor `git`.
    pub async fn fetch_git(&self, source: &GitSource) -> Result<Checkout> {
        let (client, source) = (self.clone(), source.clone());
        blocking(move || client.checkout(&source).map_err(|error| error.context(format_args!("cannot fetch {source}"))))
            .await
    }

    fn checkout(&self, source: &GitSource) -> Result<Checkout> {
        let url = Url::parse(source.url()).map_err(|error| Diagnostic::error(format!("invalid URL: {error}")))?;
        if url.scheme() == "file" {
            self.check_disk_allowed()?;
        }
        if let Some(checkout) = source.reference().and_then(|commit| self.cached_checkout(source, commit)) {
            return Ok(checkout);
        }
        let git = Git::start(self, &url)?;
        let version = source.range().map(|range| git.highest_tag(source.url(), range)).transpose()?;
        let tag = version.as_ref().map(|tag| format!("refs/tags/{tag}"));
        let (name, listed) = git.look_up(source.url(), tag.as_deref().or(source.reference()).unwrap_or("HEAD"))?;
        if let Some(checkout) = listed.and_then(|commit| self.cached_checkout(source, &commit)) {
            return Ok(Checkout { version, ..checkout });
        }
        let commit = git.fetch(source.url(), &name)?;
        let mut reader = TreeReader::start(&git, &commit)?;
        reader.read_root(source.directory())?;
        // An entry is the warnings, a NUL and the archive.
        let entry = [reader.left_out.join("\n").as_bytes(), b"\0", &pack(&reader.files)?].concat();
        self.cache_entry(CACHE, &cache_key(source, &commit), &entry);
        reader.left_out.iter().for_each(|warning| self.warn(warning.clone()));
        Ok(Checkout { files: reader.files.clone().with_label(label(source)), version, commit })
    }

    fn cached_checkout(&self, source: &GitSource, commit: &str) -> Option<Checkout> {
        let entry = self.cached_entry(CACHE, &cache_key(source, commit))?;
        let (warnings, archive) = entry.split_at(entry.iter().position(|byte| *byte == 0)?);
        let files = unpack(&archive[1..], &label(source)).ok()?;
        String::from_utf8_lossy(warnings).lines().for_each(|warning| self.warn(warning.into()));
        Some(Checkout { commit: commit.into(), version: None, files })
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
    fn highest_tag(&self, url: &str, range: &Range) -> Result<String> {
        let listing = self.run(&["ls-remote", "--tags", "--refs", "--", url])?;
        let tags = listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1));
        let mut versions: Vec<Version> = tags.filter_map(|tag| Version::parse(tag).ok()).collect();
        if versions.is_empty() {
            return Err(Diagnostic::error("no tag of the repository is a version").hint("name a branch with `?ref=`"));
        }
        versions.sort_by(|one, other| other.cmp(one));
        choose("the repository", range, &versions).map(|version| version.original().to_owned())
    }

    /// The name to fetch, and its commit if the repository lists it. As in Git, a tag comes before a branch.
    fn look_up(&self, url: &str, wanted: &str) -> Result<(String, Option<String>)> {
        if is_hex(wanted) && wanted.len() == 40 {
            return Ok((wanted.into(), None));
        }
        let listing = self.run(&["ls-remote", "--", url, wanted, &format!("{wanted}^{{}}")])?;
        let find = |name: &str| listing.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t'));
        for name in ["", "refs/", "refs/tags/", "refs/heads/"].map(|prefix| format!("{prefix}{wanted}")) {
            if let Some(commit) = find(&format!("{name}^{{}}")).or_else(|| find(&name)) {
                return Ok((name, Some(commit.into())));
            }
        }
        if is_hex(wanted) { Ok((wanted.into(), None)) } else { Err(no_such(wanted)) }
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
