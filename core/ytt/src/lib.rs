//! ytt's templates, overlays, data values, schemas and libraries.
//!
//! [`render`] runs a directory as the `ytt` command does, and [`Overlays`] runs overlay files on objects that any
//! tool has rendered. Both see only the files that they are given. They recurse, so call them on a large stack.

mod convert;
mod library;
mod loader;
mod modules;
mod objects;
mod overlay;
mod preload;
mod schema;
mod standalone;
mod template;
mod tree;
mod values;
mod workspace;

use std::rc::Rc;

use pkg_document::{Diagnostic, FileSet, Node, Sources};
use pkg_starlark::Thread;

use crate::library::Library;
pub use crate::modules::module_names;
pub use crate::standalone::{Edit, Overlaid, Overlays};
use crate::values::Layer;
use crate::workspace::{Language, Workspace};

/// What `load("@pkg:release", "release")` gives.
#[derive(Clone, Debug, Default)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub kube_version: String,
    /// What the cluster serves, as `GROUP/VERSION` and `GROUP/VERSION/KIND`. Templates load it beside `release`.
    pub api_versions: Vec<String>,
}

/// One layer of data values.
#[derive(Clone, Debug)]
pub enum Values {
    /// As `--data-values-file`: maps merge, and everything else is replaced.
    Plain(Node),
    /// A file of `#@data/values` documents, as if passed with `-f`. Errors point into it but never quote it.
    Overlay { name: String, text: String },
}

pub struct Input<'a> {
    /// The template directory.
    pub files: &'a FileSet,
    /// Further `-f` directories, after it.
    pub extra: &'a [FileSet],
    /// The lowest layer of values, above only a schema's own defaults.
    pub defaults: Option<Node>,
    /// Lowest first.
    pub values: &'a [Values],
    pub release: &'a Release,
    /// Allows ordinary comments, and refuses the mistakes that ytt lets through. Off, this is the `ytt` command.
    pub strict: bool,
}

/// The flags of the `ytt` command that change how templates are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub ignore_unknown_comments: bool,
    pub implicit_map_key_overrides: bool,
}

#[derive(Debug)]
pub struct Output {
    pub documents: Vec<Node>,
    /// The final `data.values`.
    pub values: Node,
    pub warnings: Vec<Diagnostic>,
}

/// A data value that a package accepts.
#[derive(Clone, Debug)]
pub struct ValueInfo {
    /// Keys joined by dots, with `[]` for the items of a list.
    pub path: String,
    pub type_name: String,
    pub default: Node,
    /// Empty if the schema gives none.
    pub description: String,
}

pub fn render(sources: &Sources, input: &Input) -> Result<Output, Diagnostic> {
    render_with(sources, input, Options::default())
}

pub fn render_with(sources: &Sources, input: &Input, options: Options) -> Result<Output, Diagnostic> {
    pkg_document::free_discarded();
    let thread = Thread::new(sources);
    let library = root_library(&thread, input, options)?;
    let resolved = library.resolve_values(&thread)?;
    let evaluated = library.evaluate(&thread, &resolved)?;
    thread.report_steps()?;
    let documents = evaluated.documents.iter().filter(|document| !document.value.is_empty());
    let output = Output {
        documents: documents.map(|document| document.value.to_output()).collect::<Result<_, _>>()?,
        values: resolved.values.value.to_node()?,
        warnings: library.workspace.take_warnings(&thread),
    };
    pkg_document::discard((library, resolved, evaluated));
    Ok(output)
}

/// Lists the values of a ytt schema, or else of the defaults. Validations do not run, and `input.values` is unused.
pub fn describe_values(sources: &Sources, input: &Input) -> Result<Vec<ValueInfo>, Diagnostic> {
    let thread = Thread::new(sources);
    let input = Input { values: &[], defaults: input.defaults.clone(), ..*input };
    let options = Options { ignore_unknown_comments: true, ..Options::default() };
    let library = Library { validates: false, ..root_library(&thread, &input, options)? };
    let resolved = library.resolve_values(&thread)?;
    schema::describe(resolved.schema.as_ref(), &resolved.values.value)
}

/// The values that a directory gives itself, with its schema and its files of data values.
pub struct Declared {
    pub values: Node,
    /// Whether a schema refuses all other values.
    pub has_schema: bool,
}

/// Evaluates a directory's own values. Validations do not run.
pub fn declared_values(
    sources: &Sources,
    files: &FileSet,
    release: &Release,
    strict: bool,
) -> Result<Declared, Diagnostic> {
    let thread = Thread::new(sources);
    let input = Input { files, extra: &[], defaults: None, values: &[], release, strict };
    let library = Library { validates: false, ..root_library(&thread, &input, Options::default())? };
    let resolved = library.resolve_values(&thread)?;
    thread.report_steps()?;
    Ok(Declared { values: resolved.values.value.to_node()?, has_schema: resolved.schema.is_some() })
}

/// Compiles the files that every render of a directory compiles, and runs none of them.
pub fn check_syntax(sources: &Sources, files: &FileSet, strict: bool) -> Result<(), Diagnostic> {
    let (thread, workspace) = (Thread::new(sources), Workspace::new([files], &Release::default(), strict));
    for file in workspace.list("").filter(|file| matches!(file.language(), Some(Language::Yaml | Language::Starlark))) {
        workspace.template(&thread, file)?;
    }
    Ok(())
}

fn root_library(thread: &Thread, input: &Input, options: Options) -> Result<Library, Diagnostic> {
    let sets = [input.files].into_iter().chain(input.extra);
    let mut library = Library::root(Rc::new(Workspace::new(sets, input.release, input.strict)), options);
    library.defaults = input.defaults.iter().filter_map(Layer::plain).collect();
    for values in input.values {
        match values {
            Values::Plain(node) => library.layers.extend(Layer::plain(node)),
            Values::Overlay { name, text } => {
                library.add_values_file(thread, &thread.sources().add_unquoted(name, text))?
            }
        }
    }
    Ok(library)
}
