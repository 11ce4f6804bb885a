//! What all the files of one run share: the host, the files that were read, and the warnings.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use pkg_document::{Budget, Diagnostic, Node, Source, Sources};
use pkg_gotemplate::File;
use pkg_gotemplate::helmfile::{self, ChangedMaps, MasterKeys};

use crate::{Host, MAX_FILES, Options, Result, paths};

pub(crate) struct Reader<'a> {
    pub(crate) options: &'a Options,
    pub(crate) host: &'a dyn Host,
    pub(crate) sources: &'a Sources,
    /// The releases of a helmfile share one `.Values`, and each sees what the templates before it have set there.
    pub(crate) changed_maps: RefCell<Vec<ChangedMaps>>,
    pub(crate) master_keys: MasterKeys,
    texts: RefCell<HashMap<PathBuf, Arc<str>>>,
    /// The files that are in `sources`, each with whether messages may quote it.
    added: RefCell<HashMap<(PathBuf, bool), Source>>,
    /// By the file's name and the offset of the part.
    templates: RefCell<HashMap<(String, Range<usize>), File>>,
    helpers: RefCell<HashMap<PathBuf, Rc<[File]>>>,
    helmfiles_read: Cell<usize>,
    warnings: RefCell<Vec<Diagnostic>>,
    warned: RefCell<HashSet<String>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(options: &'a Options, host: &'a dyn Host, sources: &'a Sources) -> Self {
        Self {
            options,
            host,
            sources,
            changed_maps: RefCell::default(),
            master_keys: MasterKeys::default(),
            texts: RefCell::default(),
            added: RefCell::default(),
            templates: RefCell::default(),
            helpers: RefCell::default(),
            helmfiles_read: Cell::new(0),
            warnings: RefCell::default(),
            warned: RefCell::default(),
        }
    }

    pub(crate) fn environment_name(&self) -> &str {
        self.options.environment.as_deref().filter(|name| !name.is_empty()).unwrap_or("default")
    }

    /// Adds a warning, unless one with the same words was given.
    pub(crate) fn warn(&self, warning: Diagnostic) {
        if self.warned.borrow_mut().insert(warning.message().to_owned()) {
            self.warnings.borrow_mut().push(warning);
        }
    }

    pub(crate) fn into_warnings(self) -> Vec<Diagnostic> {
        self.warnings.into_inner()
    }

    /// A file's text. Releases that share a file share one copy.
    pub(crate) fn text(&self, path: &Path) -> Result<Arc<str>> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        let bytes = self.host.read(path)?;
        Budget::current().allocate(bytes.len())?;
        let text: Arc<str> = Source::decode(&path.display().to_string(), &bytes)?.into();
        self.texts.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    }

    /// A helmfile or a template, which messages may quote.
    pub(crate) fn source(&self, path: &Path) -> Result<Source> {
        self.add(path, true)
    }

    /// A values file. Any of its lines may hold a password.
    pub(crate) fn unquoted_source(&self, path: &Path) -> Result<Source> {
        self.add(path, false)
    }

    fn add(&self, path: &Path, is_quotable: bool) -> Result<Source> {
        let key = (path.to_owned(), is_quotable);
        if let Some(source) = self.added.borrow().get(&key) {
            return Ok(source.clone());
        }
        let (name, text) = (path.display().to_string(), self.text(path)?.replace("\r\n", "\n"));
        let source = if is_quotable { self.sources.add(name, &text) } else { self.sources.add_unquoted(name, &text) };
        self.added.borrow_mut().insert(key, source.clone());
        Ok(source)
    }

    /// A part of a source, parsed as a template.
    pub(crate) fn template(&self, source: &Source, range: Range<usize>) -> Result<File> {
        let key = (source.name().to_owned(), range.clone());
        if let Some(file) = self.templates.borrow().get(&key) {
            return Ok(file.clone());
        }
        let file = helmfile::parse(source, range)?;
        self.templates.borrow_mut().insert(key, file.clone());
        Ok(file)
    }

    /// The `_*.tpl` files of a directory.
    pub(crate) fn helpers(&self, directory: &Path) -> Result<Rc<[File]>> {
        if let Some(helpers) = self.helpers.borrow().get(directory) {
            return Ok(helpers.clone());
        }
        let parse = |path: &PathBuf| {
            let source = self.source(path)?;
            self.template(&source, 0..source.text().len())
        };
        let helpers: Rc<[File]> =
            paths::expand(self.host, directory, "_*.tpl")?.iter().map(parse).collect::<Result<_>>()?;
        self.helpers.borrow_mut().insert(directory.to_owned(), helpers.clone());
        Ok(helpers)
    }

    /// Forgets what was read, because a program may have changed it.
    pub(crate) fn forget_files(&self) {
        self.texts.take();
        self.added.take();
        self.templates.take();
        self.helpers.take();
    }

    pub(crate) fn count_helmfile(&self) -> Result<()> {
        self.helmfiles_read.set(self.helmfiles_read.get() + 1);
        if self.helmfiles_read.get() > MAX_FILES {
            return Err(Diagnostic::error(format!("the helmfiles and bases are past the limit of {MAX_FILES} files")));
        }
        Ok(())
    }

    /// The files that an entry names. `handler` is the `missingFileHandler`, and `what` is the kind of file.
    pub(crate) fn matching(&self, directory: &Path, entry: &Node, handler: &Node, what: &str) -> Result<Vec<PathBuf>> {
        let pattern = local_path(entry, what)?;
        let found = paths::expand(self.host, directory, pattern).map_err(|error| error.or_at(entry.origin))?;
        if !found.is_empty() {
            return Ok(found);
        }
        let message = format!("the {what} {} does not exist", paths::join(directory, pattern).display());
        match handler.text() {
            "" | "Error" => {
                let error = Diagnostic::error(message).at(entry.origin);
                return Err(error.hint("correct the path, or set `missingFileHandler: Warn` if it is optional"));
            }
            "Warn" => self.warn(Diagnostic::warning(format!("{message}, and is skipped")).at(entry.origin)),
            "Info" | "Debug" => {}
            _ => {
                return Err(
                    Diagnostic::error("`missingFileHandler` must be Error, Warn, Info or Debug").at(handler.origin)
                );
            }
        }
        Ok(found)
    }

    /// Fails unless programs may run. `what` names the thing that would run one.
    pub(crate) fn require_exec(&self, what: impl std::fmt::Display) -> Result<()> {
        if self.options.allow_exec {
            return Ok(());
        }
        let error = Diagnostic::error(format!("{what} runs a program, which needs --allow-exec"));
        Err(error.hint("if you trust this helmfile, pass --allow-exec"))
    }
}

/// The entry's text, unless it is a URL.
pub(crate) fn local_path<'n>(entry: &'n Node, what: &str) -> Result<&'n str> {
    helmfile::refuse_secret_store(entry.text()).map_err(|error| error.at(entry.origin))?;
    if paths::is_remote(entry.text()) {
        let error = Diagnostic::error(format!("a remote {what} is not supported")).at(entry.origin).without_excerpt();
        return Err(error.hint("keep a copy beside the helmfile, or in a Git submodule, and give its path"));
    }
    Ok(entry.text())
}
