//! The `!` lines of a `.pkgignore`, with which an author publishes a secret on purpose.

use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use pkg_bundle::{IGNORE_FILE, parse_ignore_file};
use pkg_document::{Diagnostic, FileSet};

/// A pattern such as `!*.key` can only be meant for keys.
const KEY_EXTENSIONS: [&str; 7] = [".key", ".pem", ".der", ".p8", ".p12", ".pfx", ".jks"];

/// The files that one `.pkgignore` lists on purpose.
pub(super) struct Allowed(Gitignore);

impl Allowed {
    fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        parse_ignore_file(name, bytes, |line| names_files(line.trim_end())).map(Self)
    }

    /// What the `.pkgignore` among a package's files lists. An archive has one if it was built with such files.
    pub(super) fn of_package(files: &FileSet) -> Result<Self, Diagnostic> {
        Self::parse(&files.display(IGNORE_FILE), files.get(IGNORE_FILE).map_or(&[], |bytes| bytes))
    }

    pub(super) fn lists(&self, path: impl AsRef<Path>) -> bool {
        self.0.matched(path, false).is_whitelist()
    }
}

/// Whether a line picks out files by name. A `.pkgignore` that ignores everything and takes back `!*.yaml` or
/// `!files/**` says nothing about secrets.
fn names_files(line: &str) -> bool {
    let Some(name) = line.strip_prefix('!').and_then(|pattern| pattern.rsplit('/').next()) else { return false };
    let is_wildcard = |(at, _): (usize, &str)| !name[..at].ends_with('\\');
    !name.is_empty()
        && (!name.match_indices(['*', '?', '[']).any(is_wildcard) || KEY_EXTENSIONS.iter().any(|it| name.ends_with(it)))
}

/// Whether the package at `root` may publish `file`, which can lie outside it. The package's own `.pkgignore` counts,
/// and so does each one between the file and the directory that holds both.
pub(super) fn on_disk(root: &Path, file: &Path) -> Result<bool, Diagnostic> {
    let real = |path: &Path| {
        std::fs::canonicalize(path).map_err(|it| Diagnostic::error(format!("cannot read {}: {it}", path.display())))
    };
    // The file itself may be a link, which the author lists by its own name.
    let (Some(parent), Some(name)) = (file.parent(), file.file_name()) else { return Ok(false) };
    let (root, file) = (real(root)?, real(parent)?.join(name));
    let below_shared = file.ancestors().skip(1).take_while(|directory| !root.starts_with(directory));
    for directory in below_shared.chain([root.as_path()]) {
        let path = directory.join(IGNORE_FILE);
        if path.is_file()
            && Allowed::parse(&path.display().to_string(), &FileSet::read_file(&path)?)?
                .lists(relative(directory, &file))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn relative(directory: &Path, file: &Path) -> PathBuf {
    let shared = directory.iter().zip(file).take_while(|(ours, theirs)| ours == theirs).count();
    directory.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}

/// Adds a `!` line for each of `paths` to the `.pkgignore` among a package's files.
pub(super) fn record(files: &mut FileSet, paths: &[String]) {
    if paths.is_empty() {
        return;
    }
    let mut text = files.get(IGNORE_FILE).map(|old| [old, &b"\n"[..]].concat()).unwrap_or_default();
    for path in paths {
        let escaped = path.chars().flat_map(|c| "*?[]{}\\".contains(c).then_some('\\').into_iter().chain([c]));
        text.extend(format!("!/{}\n", escaped.collect::<String>()).into_bytes());
    }
    files.insert(IGNORE_FILE, text);
}
