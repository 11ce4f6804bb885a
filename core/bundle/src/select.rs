//! Chooses which files of a directory belong to the package.

use std::path::Path;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pkg_document::{Diagnostic, FileSet, Links, Source};

use crate::Result;

pub const IGNORE_FILE: &str = ".pkgignore";

/// Reads a package's directory, without dotfiles and without what a `.pkgignore` lists.
///
/// `dotfiles` names those to keep: a bare name (`.helmignore`) at any depth, or a path from `root` (`base/.env`).
/// A line such as `!.env` in a `.pkgignore` keeps one too. A symbolic link is read as a copy of its target,
/// which must be inside `root`.
pub fn select_files(root: &Path, dotfiles: &[&str]) -> Result<FileSet> {
    let is_usual = |path: &str| !base_name(path).starts_with('.') || dotfiles.iter().any(|named| names(named, path));
    select_files_with(root, Links::Inside, |path, _, is_asked_for| is_asked_for || is_usual(path))
}

/// Reads what `is_wanted` picks among the paths that no `.pkgignore` lists. It is told whether the path is a directory,
/// and whether a `.pkgignore` asks for it as a dotfile.
pub fn select_files_with(
    root: &Path,
    links: Links,
    mut is_wanted: impl FnMut(&str, bool, bool) -> bool,
) -> Result<FileSet> {
    if !root.is_dir() {
        return Err(Diagnostic::error(format!("{} is not a directory", root.display())));
    }
    let mut rules = Rules { root, open: Vec::new() };
    rules.enter("")?;
    let mut failure = None;
    let files = FileSet::load_with(root, links, |path, is_directory| {
        let keep = failure.is_none()
            && rules
                .verdict(path, is_directory)
                .is_some_and(|is_asked_for| is_wanted(path, is_directory, is_asked_for));
        if keep && is_directory {
            failure = rules.enter(&format!("{path}/")).err();
        }
        keep
    });
    failure.map_or(files, Err)
}

struct Rules<'a> {
    root: &'a Path,
    /// The ignore files of the directories now being read, outermost first.
    open: Vec<(String, Gitignore)>,
}

impl Rules<'_> {
    fn enter(&mut self, prefix: &str) -> Result<()> {
        let path = self.root.join(prefix).join(IGNORE_FILE);
        if !path.is_file() {
            return Ok(());
        }
        let patterns = parse_ignore_file(&path.display().to_string(), &FileSet::read_file(&path)?, |_| true)?;
        self.open.push((prefix.into(), patterns));
        Ok(())
    }

    /// `None` if the path is listed, and otherwise whether it is asked for as a dotfile.
    fn verdict(&mut self, path: &str, is_directory: bool) -> Option<bool> {
        self.open.retain(|(prefix, _)| path.starts_with(prefix));
        let verdicts = self.open.iter().map(|(prefix, patterns)| patterns.matched(&path[prefix.len()..], is_directory));
        match verdicts.rev().find(|verdict| !verdict.is_none()) {
            Some(Match::Ignore(_)) => None,
            // `!*/` must not let `.git` in: only a pattern that spells the dot keeps a dotfile.
            Some(Match::Whitelist(glob)) => Some(base_name(&glob.original()[1..]).starts_with('.')),
            _ => Some(false),
        }
    }
}

/// The `.pkgignore` files among files that are not on disk.
pub struct IgnoreFiles(Vec<(String, Gitignore)>);

impl IgnoreFiles {
    pub fn of(files: &FileSet) -> Result<Self> {
        let mut found = Vec::new();
        for (path, content) in files.iter().filter(|(path, _)| base_name(path) == IGNORE_FILE) {
            let patterns = parse_ignore_file(&files.display(path), content, |_| true)?;
            found.push((path[..path.len() - IGNORE_FILE.len()].to_owned(), patterns));
        }
        found.sort_by_key(|(prefix, _)| prefix.len());
        Ok(Self(found))
    }

    /// Whether they list the path, or a directory above it. The innermost file that mentions it decides.
    pub fn ignores(&self, path: &str, is_directory: bool) -> bool {
        let verdict = |(prefix, patterns): &(String, Gitignore)| {
            let verdict = patterns.matched_path_or_any_parents(path.strip_prefix(prefix)?, is_directory);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        };
        self.0.iter().rev().find_map(verdict).unwrap_or_default()
    }
}

/// The patterns on those lines of a `.pkgignore` that `is_wanted` picks.
pub fn parse_ignore_file(name: &str, content: &[u8], is_wanted: fn(&str) -> bool) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    let lines = Source::decode(name, content)?.trim_start_matches('\u{feff}').lines();
    for (index, line) in lines.enumerate().filter(|(_, line)| is_wanted(line)) {
        builder.add_line(None, line).map_err(|error| Diagnostic::error(format!("{name}:{}: {error}", index + 1)))?;
    }
    builder.build().map_err(|error| Diagnostic::error(format!("{name}: {error}")))
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

fn names(named: &str, path: &str) -> bool {
    named == base_name(path) || Path::new(named.trim_start_matches("./")).starts_with(path)
}
