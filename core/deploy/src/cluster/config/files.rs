//! Finds, reads and merges kubeconfig files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use pkg_document::{Diagnostic, FileSet, Node, Origin, Source, Sources, yaml};

use super::Result;
use super::entries::{AuthProvider, Context, Fields, Server, User};

/// All files together. The first file that defines a name, or a current context, wins.
#[derive(Default)]
pub(super) struct Kubeconfig {
    pub(super) current_context: String,
    contexts: BTreeMap<String, Context>,
    clusters: BTreeMap<String, Server>,
    users: BTreeMap<String, User>,
    read: Vec<PathBuf>,
    missing: Vec<PathBuf>,
    /// Whether a flag or `KUBECONFIG` named the files.
    is_named: bool,
}

impl Kubeconfig {
    /// Reads `explicit`, which must exist, or else those `listed` files that exist, or else `~/.kube/config`.
    pub(super) fn load(explicit: Option<&Path>, listed: Option<OsString>) -> Result<Self> {
        let explicit = explicit.filter(|path| !path.as_os_str().is_empty());
        let listed = listed.filter(|list| !list.is_empty());
        let paths: Vec<PathBuf> = match (explicit, &listed) {
            (Some(path), _) => vec![path.to_owned()],
            (None, Some(list)) => env::split_paths(list).filter(|path| !path.as_os_str().is_empty()).collect(),
            (None, None) => vec![env::home_dir().unwrap_or_default().join(".kube/config")],
        };
        let mut merged = Self { is_named: explicit.is_some() || listed.is_some(), ..Self::default() };
        for path in paths {
            if explicit.is_none() && fs::metadata(&path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                merged.missing.push(path);
            } else {
                with_document(&path, |document| merged.add(&path, &document))?;
                merged.read.push(path);
            }
        }
        Ok(merged)
    }

    fn add(&mut self, path: &Path, document: &Node) -> Result<()> {
        let file = Fields::of_file(document, path)?;
        for (key, expected) in [("apiVersion", "v1"), ("kind", "Config")] {
            if ![expected, ""].contains(&file.text(key)?.as_str()) {
                return Err(Diagnostic::error(format!("`{key}` must be {expected}")).at(document[key].origin));
            }
        }
        let current_context = file.text("current-context")?;
        if self.current_context.is_empty() {
            self.current_context = current_context;
        }
        add_named(&mut self.contexts, &file, "context", Context::read)?;
        add_named(&mut self.clusters, &file, "cluster", Server::read)?;
        add_named(&mut self.users, &file, "user", User::read)
    }

    pub(super) fn context(&self, name: &str) -> Result<Context> {
        self.find(&self.contexts, "context", name)
    }

    pub(super) fn cluster(&self, name: &str) -> Result<Server> {
        self.find(&self.clusters, "cluster", name)
    }

    pub(super) fn user(&self, name: &str) -> Result<User> {
        self.find(&self.users, "user", name)
    }

    fn find<T: Clone>(&self, entries: &BTreeMap<String, T>, what: &str, name: &str) -> Result<T> {
        entries.get(name).cloned().ok_or_else(|| {
            let error = Diagnostic::error(format!("the kubeconfig has no {what} `{name}`"));
            let note = if self.read.is_empty() { self.why_no_cluster() } else { format!("read {}", list(&self.read)) };
            error.note(note).suggest(name, entries.keys())
        })
    }

    /// Whether the user seems to have meant a kubeconfig to be used.
    pub(super) fn is_asked_for(&self) -> bool {
        self.is_named || !self.contexts.is_empty()
    }

    pub(super) fn why_no_cluster(&self) -> String {
        match self.read.is_empty() {
            true => format!("there is no kubeconfig at {}", list(&self.missing)),
            false => format!("no current context with a cluster is set in {}", list(&self.read)),
        }
    }
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// Adds the entries of a list such as `users`, each of which has a `name` and a `user`.
fn add_named<T>(
    merged: &mut BTreeMap<String, T>,
    file: &Fields<'_>,
    what: &str,
    read: fn(&str, &Fields<'_>) -> Result<T>,
) -> Result<()> {
    let mut names = Vec::new();
    for item in file.maps(&format!("{what}s"))? {
        let name = item.text("name")?;
        if names.contains(&name) {
            return Err(Diagnostic::error(format!("a second {what} is named `{name}`")).at(item.origin()));
        }
        let entry = read(&name, &item.map(what)?)?;
        merged.entry(name.clone()).or_insert(entry);
        names.push(name);
    }
    Ok(())
}

/// Runs `work` on a file's first document. An error names the file and line, but quotes nothing: the file holds
/// credentials.
fn with_document<T>(path: &Path, work: impl FnOnce(Node) -> Result<T>) -> Result<T> {
    let (sources, name) = (Sources::new(), path.display().to_string());
    let source = sources.add_unquoted(name.as_str(), first_document(&decode(&name, &read(path)?)?));
    let document = yaml::parse(&source).map(|parsed| parsed.documents.into_iter().next().unwrap_or_default());
    document.and_then(work).map_err(|error| {
        let line = sources.locate(error.origin()).map_or(1, |at| at.line);
        let error = error.at(Origin::NONE).context(format!("cannot read the kubeconfig {name}:{line}"));
        error.hint("correct the file, or name another with --kubeconfig or KUBECONFIG")
    })
}

/// client-go stops reading at the end of the first document, so what follows need not be YAML.
fn first_document(text: &str) -> &str {
    let (mut end, mut has_begun) = (0, false);
    for line in text.split_inclusive('\n') {
        let rest = line.strip_prefix("---").or(line.strip_prefix("..."));
        if has_begun && rest.is_some_and(|rest| rest.chars().next().is_none_or(|it| it.is_ascii_whitespace())) {
            break;
        }
        let content = line.trim_start_matches('\u{feff}').trim();
        has_begun |= !content.is_empty() && !content.starts_with(['#', '%']);
        end += line.len();
    }
    &text[..end]
}

/// A pipe, as in `--kubeconfig <(…)`, can be read only once, so its content is kept.
fn read(path: &Path) -> Result<Vec<u8>> {
    static PIPES: Mutex<BTreeMap<PathBuf, Vec<u8>>> = Mutex::new(BTreeMap::new());
    if path.is_file() {
        return FileSet::read_file(path);
    }
    let mut pipes = PIPES.lock().unwrap_or_else(PoisonError::into_inner);
    if !pipes.contains_key(path) {
        pipes.insert(path.to_owned(), FileSet::read_file(path)?);
    }
    Ok(pipes[path].clone())
}

/// Go's YAML reader also takes UTF-16, which PowerShell writes when output is redirected.
fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    match encoding_rs::Encoding::for_bom(bytes).filter(|(encoding, _)| *encoding != encoding_rs::UTF_8) {
        Some((utf16, _)) => Ok(utf16.decode(bytes).0.into_owned()),
        None => Source::decode(name, bytes).map(str::to_owned),
    }
}

/// Stores new settings of an `auth-provider` in the file that defines its user. Like kubectl, it drops comments.
pub(crate) fn update_auth_provider(provider: &AuthProvider, settings: &[(&str, &str)]) -> Result<()> {
    let path = &provider.file;
    let failed = |error: io::Error| Diagnostic::error(format!("cannot write {}: {error}", path.display()));
    if !path.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    // client-go takes the same lock.
    let mut lock_path = path.clone().into_os_string();
    lock_path.push(".lock");
    let lock = fs::File::create_new(&lock_path).and_then(|_| tempfile::TempPath::try_from_path(&lock_path));
    let _lock = lock.map_err(|error| Diagnostic::error(format!("cannot create {}: {error}", lock_path.display())))?;

    let mut document = with_document(path, Ok)?;
    let users = document.get_mut("users").and_then(Node::as_seq_mut).into_iter().flatten();
    for user in users.filter(|user| user["name"].text() == provider.user) {
        settings.iter().for_each(|(key, value)| user.set(&["user", "auth-provider", "config", key], *value));
    }
    let write = || {
        let real = fs::canonicalize(path)?;
        let mut file = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        file.write_all(yaml::emit(&document).as_bytes())?;
        file.as_file().set_permissions(fs::metadata(&real)?.permissions())?;
        file.as_file().sync_data()?;
        file.persist(&real).map(drop).map_err(io::Error::from)
    };
    write().map_err(failed)
}
