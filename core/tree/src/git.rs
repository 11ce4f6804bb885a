//! Asks Git where a work tree is, and how it differs from a commit. It changes neither.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pkg_document::{Diagnostic, FileSet};

use crate::Result;
use crate::files::{Changed, Replacements};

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

/// The blob with CRLF if Git gives the file that in the work tree. Git's own conversion could run a filter's program.
fn as_checked_out(root: &Path, path: &str, blob: Vec<u8>) -> Result<Vec<u8>> {
    let file = root.join(path);
    let has_crlf = !file.is_symlink() && FileSet::read_file(&file).is_ok_and(|content| content.contains(&b'\r'));
    if !has_crlf || blob.contains(&b'\r') {
        return Ok(blob);
    }
    let endings = text(root, &["--literal-pathspecs", "ls-files", "--eol", "--", path])?;
    let is_converted = endings.split_whitespace().take(2).eq(["i/lf", "w/crlf"])
        && (endings.split('\t').next().is_some_and(|it| it.contains("eol=crlf"))
            || text(root, &["config", "--type=bool-or-str", "core.autocrlf"]).is_ok_and(|it| it == "true"));
    Ok(match is_converted {
        true => blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]),
        false => blob,
    })
}

/// How a work tree differs from a commit.
#[derive(Default)]
pub(crate) struct Changes {
    /// Each file that differs, as the commit has it.
    pub(crate) before: Replacements,
    pub(crate) changed: Changed,
    /// The links and submodules that differ. What they once led to is not known.
    pub(crate) opaque: Vec<String>,
}

pub(crate) fn changes_since(root: &Path, reference: &str) -> Result<Changes> {
    let commit = text(root, &["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])
        .map_err(|error| {
            let hint = match work_tree(root) {
                Some(_) => "a shallow clone must fetch it first: `git fetch origin BRANCH`",
                None => "--base compares a path in a Git work tree with one of that repository's commits",
            };
            error.context(format_args!("cannot find `{reference}`")).hint(hint)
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
            "100644" | "100755" => Some(as_checked_out(root, path, git(root, &["cat-file", "blob", blob])?)?.into()),
            _ => {
                changes.opaque.push(path.to_owned());
                continue;
            }
        };
        changes.changed.add(path, content.is_none() || new_mode == "000000");
        changes.before.insert(path.to_owned(), content);
    }
    for path in text(root, &["ls-files", "-z", "--others", "--exclude-standard"])?.split_terminator('\0') {
        changes.before.entry(path.trim_end_matches('/').to_owned()).or_insert(None);
        changes.changed.add(path, true);
    }
    Ok(changes)
}
