//! Runs one file, and answers its `load` statements.

use std::rc::Rc;

use pkg_document::Diagnostic;
use pkg_starlark::{Args, Host, Members, Result, Thread, Value, fail};

use crate::convert::view;
use crate::template::Template;
use crate::tree::{Item, Tree};
use crate::values::Layer;
use crate::workspace::{File, Workspace};
use crate::{Options, modules};

/// What the files of a library run with.
pub(crate) struct Environment {
    pub(crate) workspace: Rc<Workspace>,
    pub(crate) options: Options,
    /// Off, it stays off in the libraries that this one evaluates.
    pub(crate) validates: bool,
    pub(crate) values: Tree,
    /// Values and schemas that are addressed to private libraries.
    pub(crate) forwarded: Vec<Layer>,
}

/// Where a file runs: its paths start at `directory`, or with `/` at `root`.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) environment: Rc<Environment>,
    pub(crate) root: Rc<str>,
    pub(crate) directory: Rc<str>,
}

pub(crate) struct Evaluated {
    pub(crate) exports: Members,
    pub(crate) documents: Vec<Item>,
}

impl Context {
    pub(crate) fn new(environment: Environment, root: &str) -> Self {
        Self { environment: Rc::new(environment), root: root.into(), directory: root.into() }
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.environment.workspace
    }

    /// The directory that a path starts from, and the rest of it.
    pub(crate) fn resolve<'a>(&self, path: &'a str) -> (&str, &'a str) {
        path.strip_prefix('/').map_or((&self.directory, path), |path| (&self.root, path))
    }

    pub(crate) fn run_file(&self, thread: &Thread, file: &File) -> Result<Evaluated> {
        let context = Self { directory: file.directory().into(), ..self.clone() };
        context.run(thread, self.workspace().template(thread, file)?)
    }

    pub(crate) fn run(self, thread: &Thread, template: Rc<Template>) -> Result<Evaluated> {
        let Some(program) = &template.program else {
            return Ok(Evaluated { exports: Vec::new(), documents: template.documents.clone() });
        };
        let allows_comments = self.workspace().strict || self.environment.options.ignore_unknown_comments;
        if let Some(comment) = template.ordinary_comment.filter(|_| !allows_comments) {
            let error = Diagnostic::error("a ytt template cannot have ordinary comments").at(comment);
            return Err(error.hint("use `#@` for annotations or code, and `#!` for comments"));
        }
        let host = Rc::new(Running { context: self, template: template.clone() });
        let mark = host.begin_output();
        let exports = program.run(thread, host.clone());
        let output = host.end_output(mark);
        Ok(Evaluated { exports: exports?, documents: view(thread, &output)?.items().into_owned() })
    }
}

struct Running {
    context: Context,
    template: Rc<Template>,
}

impl Host for Running {
    /// As in ytt, a file runs anew each time it is loaded, so that no file sees another's changes to its values.
    fn load(&self, thread: &Thread, module: &str) -> Result<Members> {
        let (context, path) = match module.strip_prefix('@').map(|reference| reference.split_once(':')) {
            None => (self.context.clone(), module),
            Some(None) => return fail("expected the form `@name:path`, such as `@ytt:base64` or `@mylib:util.star`"),
            Some(Some(("ytt", name))) => return Ok(vec![(name.into(), modules::find(thread, &self.context, name)?)]),
            Some(Some(("pkg", "release"))) => return modules::release(thread, &self.context),
            Some(Some((library, path))) => {
                let root: Rc<str> = self.context.workspace().find_library(&self.context.directory, library)?.into();
                (Context { directory: root.clone(), root, ..self.context.clone() }, path)
            }
        };
        let (directory, path) = context.resolve(path);
        let file = context.workspace().find(directory, path)?;
        if !file.is_module() {
            return Err(Diagnostic::error(format!("`{path}` is not a library file, so it cannot be loaded"))
                .hint("its name must end in .star, .lib.yml or .lib.txt; data.read gives any file's content"));
        }
        Ok(context.run_file(thread, file)?.exports)
    }

    fn instruction(&self, thread: &Thread, id: u32, args: Args) -> Result<()> {
        self.context.workspace().outputs.borrow_mut().run(thread, &self.template, id, args)
    }

    fn begin_output(&self) -> usize {
        self.context.workspace().outputs.borrow_mut().begin(self.context.environment.options.implicit_map_key_overrides)
    }

    fn end_output(&self, mark: usize) -> Value {
        self.context.workspace().outputs.borrow_mut().end(mark)
    }
}
