//! The files of one run, and what their evaluations share.
//!
//! A directory is a path prefix that is empty or ends in `/`. Paths have no `..`, so none leads outside.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use pkg_document::{Diagnostic, FileSet, Severity, Source};
use pkg_starlark::{Result, Thread};

use crate::template::{Outputs, Template};
use crate::{Release, preload};

/// The directory that holds private libraries. Only `@name:file` and `library.get` reach into it.
const PRIVATE: &str = "_ytt_lib";

pub(crate) struct Workspace {
    sets: Vec<FileSet>,
    files: Vec<File>,
    /// The first file of each path.
    by_path: HashMap<String, usize>,
    pub(crate) release: Release,
    pub(crate) strict: bool,
    pub(crate) outputs: RefCell<Outputs>,
    pub(crate) patterns: RefCell<HashMap<String, Rc<regex::Regex>>>,
    warnings: RefCell<Vec<Diagnostic>>,
}

pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) content: Arc<[u8]>,
    set: usize,
    template: OnceCell<Result<Rc<Template>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Yaml,
    Text,
    Starlark,
}

impl File {
    /// None for a data file.
    pub(crate) fn language(&self) -> Option<Language> {
        match self.path.rsplit_once('.')?.1 {
            "yaml" | "yml" => Some(Language::Yaml),
            "txt" => Some(Language::Text),
            "star" => Some(Language::Starlark),
            _ => None,
        }
    }

    /// Whether it can be loaded, and has no output of its own.
    pub(crate) fn is_module(&self) -> bool {
        let is_lib = self.path.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with(".lib"));
        self.language().is_some_and(|language| is_lib || language == Language::Starlark)
    }

    pub(crate) fn directory(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }
}

fn is_private(path: &str) -> bool {
    path.split('/').any(|part| part == PRIVATE)
}

impl Workspace {
    pub(crate) fn new<'a>(sets: impl IntoIterator<Item = &'a FileSet>, release: &Release, strict: bool) -> Self {
        let sets: Vec<FileSet> = sets.into_iter().cloned().collect();
        let mut files = Vec::new();
        for (set, contents) in sets.iter().enumerate() {
            for (path, content) in contents.iter() {
                files.push(File { path: path.to_owned(), content: content.clone(), set, template: OnceCell::new() });
            }
        }
        let by_path = files.iter().enumerate().rev().map(|(index, file)| (file.path.clone(), index)).collect();
        Self {
            sets,
            files,
            by_path,
            release: release.clone(),
            strict,
            outputs: RefCell::default(),
            patterns: RefCell::default(),
            warnings: RefCell::default(),
        }
    }

    /// The files below a directory, in order, without those of its private libraries.
    pub(crate) fn list(&self, directory: &str) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.path.strip_prefix(directory).is_some_and(|rest| !is_private(rest)))
    }

    pub(crate) fn find(&self, directory: &str, path: &str) -> Result<&File> {
        if let Some(&index) = self.by_path.get(&format!("{directory}{path}")).filter(|_| !is_private(path)) {
            return Ok(&self.files[index]);
        }
        let error = Diagnostic::error(format!("there is no file `{path}` here"));
        Err(match path.split('/').any(|part| part == ".." || part == ".") {
            true => {
                error.hint("a path starts at this file's directory, or with `/` at the templates' root; it has no `..`")
            }
            false => error.suggest(path, self.list(directory).map(|file| &file.path[directory.len()..])),
        })
    }

    /// The directory of the private library `name` beside the files in `directory`.
    pub(crate) fn find_library(&self, directory: &str, name: &str) -> Result<String> {
        let parent = format!("{directory}{PRIVATE}/");
        let library = format!("{parent}{name}/");
        if !is_private(name) && self.files.iter().any(|file| file.path.starts_with(&library)) {
            return Ok(library);
        }
        let names = self.list(&parent).filter_map(|file| file.directory()[parent.len()..].strip_suffix('/'));
        Err(Diagnostic::error(format!("there is no library `{name}` in `{parent}`")).suggest(name, names))
    }

    pub(crate) fn display(&self, file: &File) -> String {
        self.sets[file.set].display(&file.path)
    }

    /// Compiles the YAML and Starlark files below a directory together. A fault waits until its file is needed.
    pub(crate) fn prepare(&self, thread: &Thread, directory: &str) {
        let (mut plain_files, mut plain_sources, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for file in self.list(directory).filter(|file| file.template.get().is_none()) {
            let Some(language @ (Language::Yaml | Language::Starlark)) = file.language() else { continue };
            match self.source(thread, file) {
                Ok(source) if language == Language::Yaml && Template::is_plain(source.text(), self.strict) => {
                    plain_files.push(file);
                    plain_sources.push(source);
                }
                source => others.push((file, language, source)),
            }
        }
        let compile_others = || {
            for (file, language, source) in others {
                file.template.get_or_init(|| self.compile(&source?, language));
            }
        };
        let parsed = preload::parse_all(&plain_sources, compile_others);
        for ((file, source), mut parsed) in plain_files.into_iter().zip(&plain_sources).zip(parsed) {
            // The output of an earlier step of Carvel's pipe arrives as text, which has lost its marks of secrecy.
            let documents = parsed.iter_mut().filter(|_| !source.is_quotable()).flat_map(|it| &mut it.documents);
            documents.for_each(|document| thread.sources().secrets().mark_found(document));
            file.template.get_or_init(|| self.accept(Template::plain(parsed?)));
        }
    }

    fn source(&self, thread: &Thread, file: &File) -> Result<Source> {
        self.sets[file.set].source(thread.sources(), &file.path)
    }

    /// Compiles a file once, however often it runs.
    pub(crate) fn template(&self, thread: &Thread, file: &File) -> Result<Rc<Template>> {
        let compile = || self.compile(&self.source(thread, file)?, file.language().unwrap_or(Language::Text));
        file.template.get_or_init(compile).clone()
    }

    pub(crate) fn compile(&self, source: &Source, language: Language) -> Result<Rc<Template>> {
        self.accept(match language {
            Language::Yaml => Template::yaml(source, self.strict)?,
            Language::Text => Template::text(source)?,
            Language::Starlark => Template::starlark(source)?,
        })
    }

    fn accept(&self, mut template: Template) -> Result<Rc<Template>> {
        template.mistakes.drain(..).try_for_each(|mistake| self.report_mistake(mistake))?;
        Ok(Rc::new(template))
    }

    /// Reports what ytt would pass over: an error when strict, else a warning.
    pub(crate) fn report_mistake(&self, mistake: Diagnostic) -> Result<()> {
        if self.strict {
            return Err(mistake.with_severity(Severity::Error));
        }
        self.warn(mistake);
        Ok(())
    }

    pub(crate) fn warn(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }

    /// The warnings, each once, and then what `print` wrote.
    pub(crate) fn take_warnings(&self, thread: &Thread) -> Vec<Diagnostic> {
        let mut seen = foldhash::HashSet::default();
        let mut warnings = self.warnings.take();
        warnings.retain(|warning| seen.insert((warning.origin(), warning.message().to_owned())));
        warnings.extend(thread.take_printed().into_iter().map(|line| Diagnostic::warning(format!("print: {line}"))));
        warnings
    }
}
