//! Asks Git where a work tree is, and how it differs from a commit. It changes neither.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use pkg_document::Diagnostic;

use crate::Result;
use crate::files::Replacements;

fn git(directory: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.arg("-C").arg(directory).args(arguments).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
    let output = command.output().map_err(|error| Diagnostic::error(format!("cannot run `git`: {error}")))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Diagnostic::error(format!("git: {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}

fn text(directory: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git(directory, arguments)?).trim_end_matches('\n').to_owned())
}

pub(crate) fn work_tree(directory: &Path) -> Option<PathBuf> {
    text(directory, &["rev-parse", "--show-toplevel"]).ok().map(PathBuf::from)
}

pub(crate) fn remote_urls(root: &Path) -> Vec<String> {
    let listed = text(root, &["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
    listed.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// How a work tree differs from a commit.
#[derive(Default)]
pub(crate) struct Changes {
    /// Each file that differs, as the commit has it.
    pub(crate) before: Replacements,
    /// Whether each of them is missing on one side.
    pub(crate) is_added_or_removed: BTreeMap<String, bool>,
    /// The links and submodules that differ. What they once led to is not known.
    pub(crate) opaque: Vec<String>,
}

pub(crate) fn changes_since(root: &Path, reference: &str) -> Result<Changes> {
    let commit = text(root, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .map_err(|error| {
            error
                .context(format_args!("cannot find `{reference}`"))
                .hint("a shallow clone must fetch it first: `git fetch origin BRANCH`")
        })?;
    let listed = text(
        root,
        &["diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff", "--relative", &commit, "--"],
    )?;
    let (mut changes, mut fields) = (Changes::default(), listed.split('\0'));
    while let (Some(entry), Some(path)) = (fields.next(), fields.next()) {
        let [old_mode, new_mode, blob, _, _] = entry.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let content = match old_mode {
            "000000" => None,
            "100644" | "100755" => Some(Arc::from(git(root, &["cat-file", "blob", blob])?)),
            _ => {
                changes.opaque.push(path.to_owned());
                continue;
            }
        };
        changes.is_added_or_removed.insert(path.to_owned(), content.is_none() || new_mode == "000000");
        changes.before.insert(path.to_owned(), content);
    }
    for path in text(root, &["ls-files", "-z", "--others", "--exclude-standard"])?.split_terminator('\0') {
        changes.before.entry(path.trim_end_matches('/').to_owned()).or_insert(None);
        changes.is_added_or_removed.insert(path.to_owned(), true);
    }
    Ok(changes)
}
