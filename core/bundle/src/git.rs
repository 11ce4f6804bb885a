//! Git as a source, through the `git` program.
//!
//! Nothing is checked out: files are read from the object store of a scratch repository, so no hook, filter or
//! attribute of the fetched repository has any effect.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use pkg_document::{Diagnostic, FileSet};

use crate::archive::{Budget, pack, unpack};
use crate::{Client, GitSource, Result, blocking};

const CACHE: &str = "git-1";
/// How many links to directories may lead into one another.
const MAX_LINK_DEPTH: usize = 8;

/// Set when we are run from a Git hook; they would point `git` at the user's repository.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];

#[derive(Clone, Debug)]
pub struct Checkout {
    pub commit: String,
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
        let wanted = source.reference().unwrap_or("HEAD");
        if let Some(checkout) = self.cached_checkout(source, wanted) {
            return Ok(checkout);
        }
        let scratch =
            tempfile::tempdir().map_err(|error| Diagnostic::error(format!("cannot make a directory: {error}")))?;
        let git = Git(scratch.path());
        git.run(&["init", "--quiet", "--bare", "--template="])?;
        let (name, listed) = git.look_up(source.url(), wanted)?;
        if let Some(checkout) = listed.and_then(|commit| self.cached_checkout(source, &commit)) {
            return Ok(checkout);
        }
        let commit = git.fetch(source.url(), &name)?;
        let mut reader = TreeReader::start(&git, &commit)?;
        reader.read_root(source.directory())?;
        // An entry is the warnings, a NUL and the archive.
        let entry = [reader.left_out.join("\n").as_bytes(), b"\0", &pack(&reader.files)?].concat();
        self.cache_entry(CACHE, &cache_key(source, &commit), &entry);
        reader.left_out.iter().for_each(|warning| self.warn(warning.clone()));
        Ok(Checkout { files: reader.files.clone().with_label(label(source)), commit })
    }

    fn cached_checkout(&self, source: &GitSource, commit: &str) -> Option<Checkout> {
        let entry = self.cached_entry(CACHE, &cache_key(source, commit))?;
        let (warnings, archive) = entry.split_at(entry.iter().position(|byte| *byte == 0)?);
        let files = unpack(&archive[1..], &label(source)).ok()?;
        String::from_utf8_lossy(warnings).lines().for_each(|warning| self.warn(warning.into()));
        Some(Checkout { commit: commit.into(), files })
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

/// Runs `git` on the scratch repository.
struct Git<'a>(&'a Path);

impl Git<'_> {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]).args(arguments).current_dir(self.0);
        command.env("GIT_DIR", self.0).env("GIT_ALLOW_PROTOCOL", "https:http:ssh:file").env("GIT_TERMINAL_PROMPT", "0");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).stdin(Stdio::null()).output().map_err(cannot_run)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Diagnostic::error(format!("`git {}` failed", arguments[0])).note(said.trim()));
        }
        String::from_utf8(output.stdout).map_err(|_| Diagnostic::error("a name in the repository is not UTF-8"))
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
        if self.run(&["fetch", "--quiet", "--no-tags", "--depth=1", "--", url, name]).is_err() {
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

fn cannot_run(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run git: {error}")).hint("Git sources need the `git` program on PATH")
}

/// Reads a commit's files through one `git cat-file`, which also follows links within the repository.
struct TreeReader<'a> {
    git: &'a Git<'a>,
    commit: String,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    budget: Budget,
    files: FileSet,
    left_out: Vec<String>,
}

enum Object {
    File(Vec<u8>),
    Tree(String),
    Absent,
}

impl<'a> TreeReader<'a> {
    fn start(git: &'a Git<'a>, commit: &str) -> Result<Self> {
        let mut command = git.command(&["cat-file", "--batch", "--follow-symlinks"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(cannot_run)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");
        let (budget, files, left_out) = Default::default();
        Ok(Self { git, commit: commit.into(), child, input, output: BufReader::new(output), budget, files, left_out })
    }

    fn read_root(&mut self, directory: &str) -> Result<()> {
        let Object::Tree(tree) = self.object(&format!("{}:{directory}", self.commit))? else {
            return Err(Diagnostic::error(format!("commit {} has no directory `{directory}`", self.commit)));
        };
        self.read_tree(&tree, format!("{directory}/").trim_start_matches('/'), "", 0)
    }

    /// `root` and `prefix` are empty or end in `/`. Together they are the tree's path in the repository.
    fn read_tree(&mut self, tree: &str, root: &str, prefix: &str, depth: usize) -> Result<()> {
        for entry in self.git.run(&["ls-tree", "-r", "-z", tree])?.split_terminator('\0') {
            let (facts, path) = entry.split_once('\t').unwrap_or_default();
            let path = format!("{prefix}{path}");
            if path.contains(char::is_control) {
                return Err(Diagnostic::error(format!("{path:?} is not a plain path inside the package")));
            }
            let (object, why) = match facts.split(' ').collect::<Vec<_>>()[..] {
                ["120000", ..] => (
                    self.object(&format!("{}:{root}{path}", self.commit))?,
                    "a link that leads to no file in the repository",
                ),
                [_, "blob", id] => (self.object(id)?, "missing from the repository"),
                _ => (Object::Absent, "a submodule"),
            };
            match object {
                Object::File(content) => self.files.insert(path, content),
                Object::Tree(_) if depth == MAX_LINK_DEPTH => {
                    return Err(Diagnostic::error(format!("{root}{path} is a link to a directory that holds it")));
                }
                Object::Tree(tree) => self.read_tree(&tree, root, &format!("{path}/"), depth + 1)?,
                Object::Absent => self.left_out.push(format!("{root}{path} is left out: it is {why}")),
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
        let words: Vec<&str> = header.split_whitespace().collect();
        let Some(size) = words.last().and_then(|size| size.parse::<u64>().ok()) else {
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
