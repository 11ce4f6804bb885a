//! Reads a commit's files from the object store, with no work tree.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use pkg_document::{Diagnostic, FileSet};

use super::Rest;
use super::external::{Link, Target};
use super::parse::{Pointer, is_plain_path, object_header, tree_entry};
use super::program::{Git, cannot_run};
use crate::Result;
use crate::archive::Budget;

/// How many links to directories may lead into one another.
pub(super) const MAX_LINK_DEPTH: usize = 8;

/// Reads a commit's files through one `git cat-file`, which also follows links within the repository.
pub(super) struct TreeReader<'a> {
    git: &'a Git,
    commit: String,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    budget: Budget,
    files: FileSet,
    rest: Rest,
}

enum Object {
    File(Vec<u8>),
    Tree(String),
    Absent,
}

impl<'a> TreeReader<'a> {
    pub(super) fn start(git: &'a Git, commit: &str) -> Result<Self> {
        let mut command = git.command(&["cat-file", "--batch", "--follow-symlinks"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(cannot_run)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let (budget, files, rest) = Default::default();
        Ok(Self { git, commit: commit.into(), child, input, output: BufReader::new(output), budget, files, rest })
    }

    pub(super) fn read(mut self, directory: &str) -> Result<(FileSet, Rest)> {
        if let Object::Tree(tree) = self.object(&format!("{}:{directory}", self.commit))? {
            self.read_tree(&tree, format!("{directory}/").trim_start_matches('/'), "", 0)?;
        } else if let Some(target) = self.git.submodule_at(&self.commit, directory)? {
            self.rest.links.push(Link { path: String::new(), target });
        } else {
            return Err(Diagnostic::error(format!("commit {} has no directory `{directory}`", self.commit)));
        }
        if self.rest.links.iter().any(|link| matches!(link.target, Target::Lfs { .. })) {
            let settings = self.git.settings_in(&self.commit, ".lfsconfig")?;
            let configured = settings.into_iter().rfind(|(key, _)| key == "lfs.url").map(|(_, url)| url);
            for link in &mut self.rest.links {
                if let Target::Lfs { server, .. } = &mut link.target {
                    server.clone_from(&configured);
                }
            }
        }
        Ok((std::mem::take(&mut self.files), std::mem::take(&mut self.rest)))
    }

    /// `root` and `prefix` are empty or end in `/`. Together they are the tree's path in the repository.
    fn read_tree(&mut self, tree: &str, root: &str, prefix: &str, depth: usize) -> Result<()> {
        for entry in self.git.run(&["ls-tree", "-r", "-z", tree])?.split_terminator('\0') {
            let (facts, path) = tree_entry(entry);
            let path = format!("{prefix}{path}");
            if !is_plain_path(&path) {
                return Err(Diagnostic::error(format!("{path:?} is not a plain path inside the package")));
            }
            let object = match facts[..] {
                ["120000", ..] => self.object(&format!("{}:{root}{path}", self.commit))?,
                [_, "blob", id] => match self.object(id)? {
                    Object::Absent => return Err(Diagnostic::error(format!("the repository lacks {root}{path}"))),
                    object => object,
                },
                _ => Object::Absent,
            };
            match object {
                Object::File(content) if Pointer::parse(&content).is_some() => {
                    let target = Target::Lfs { pointer: String::from_utf8_lossy(&content).into(), server: None };
                    self.rest.links.push(Link { path, target });
                }
                Object::File(content) => self.files.insert(path, content),
                Object::Tree(_) if depth == MAX_LINK_DEPTH => {
                    return Err(Diagnostic::error(format!("{root}{path} is a link to a directory that holds it")));
                }
                Object::Tree(tree) => self.read_tree(&tree, root, &format!("{path}/"), depth + 1)?,
                Object::Absent => match self.git.submodule_at(&self.commit, &format!("{root}{path}"))? {
                    Some(target) => self.rest.links.push(Link { path, target }),
                    None => self.rest.warnings.push(format!(
                        "{root}{path} is left out: it is a link that leads to no file in the repository"
                    )),
                },
            }
        }
        Ok(())
    }

    fn object(&mut self, name: &str) -> Result<Object> {
        let broken = |error: io::Error| Diagnostic::error(format!("`git cat-file` failed: {error}"));
        let mut header = String::new();
        self.input
            .write_all(format!("{name}\n").as_bytes())
            .and_then(|()| self.output.read_line(&mut header))
            .map_err(broken)?;
        let Some((words, size)) = object_header(&header) else {
            return if header.is_empty() {
                Err(broken(io::ErrorKind::UnexpectedEof.into()))
            } else {
                Ok(Object::Absent)
            };
        };
        self.budget.spend(size)?;
        let mut content = vec![0; size as usize + 1];
        self.output.read_exact(&mut content).map_err(broken)?;
        content.pop();
        Ok(match words[..] {
            [_, "blob", _] => Object::File(content),
            [id, "tree", _] => Object::Tree(id.into()),
            _ => Object::Absent,
        })
    }
}

impl Drop for TreeReader<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
