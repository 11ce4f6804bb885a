//! Compiles YAML templates, text templates and Starlark files to programs that build their output.

mod comments;
mod compile;
mod outline;
mod output;
mod text;

use pkg_document::{Diagnostic, Origin, Source, Str, yaml};
use pkg_starlark::{Program, Result, Script};

pub(crate) use self::outline::parse_plain;
use self::outline::{Outline, Slot};
pub(crate) use self::output::Outputs;
use crate::tree::{Item, Tree};

/// What a program asks of [`Outputs`]. The numbers index the template's slots.
pub(crate) enum Instruction {
    /// Attaches an annotation to the item that starts next.
    Annotate(Str, Origin),
    /// Adds an item with the value that it was written with.
    Copy(usize),
    /// Adds an item whose map or list the following instructions fill.
    Open(usize),
    /// Sets the value of the item that was added last.
    Set,
    BeginText,
    Text(String),
    /// Adds a computed string to the text.
    Print,
    /// Ends the text, and makes it the key of the item that starts next.
    TextAsKey,
    /// Ends the text, and makes it the value of the item that was added last.
    TextAsValue,
}

#[derive(Default)]
pub(crate) struct Template {
    /// None for plain YAML, whose content is `documents`.
    pub(crate) program: Option<Program>,
    pub(crate) documents: Vec<Item>,
    slots: Vec<Slot>,
    instructions: Vec<Instruction>,
    /// The names of the annotations on its documents.
    pub(crate) document_annotations: Vec<Str>,
    /// The first comment that is neither `#@` nor `#!`.
    pub(crate) ordinary_comment: Option<Origin>,
    /// Likely mistakes that ytt accepts silently. They are errors when strict, and else warnings.
    pub(crate) mistakes: Vec<Diagnostic>,
}

impl Template {
    /// Whether a YAML file can be parsed without a look at its comments.
    pub(crate) fn is_plain(text: &str, strict: bool) -> bool {
        !(text.contains("#@") || (strict && text.contains('#') && text.lines().any(comments::may_be_mistyped)))
    }

    pub(crate) fn plain(parsed: yaml::Parsed) -> Self {
        let documents = parsed.documents.into_iter().map(|node| Item::of(Tree::Plain(node))).collect();
        Self { documents, mistakes: parsed.warnings, ..Self::default() }
    }

    pub(crate) fn yaml(source: &Source, strict: bool) -> Result<Self> {
        compile::yaml(source, Outline::parse(source.text(), &|offset| source.at(offset))?, strict)
    }

    pub(crate) fn text(source: &Source) -> Result<Self> {
        let mut compiler = compile::Compiler::new(source);
        compiler.text(source.text(), 0)?;
        compiler.finish()
    }

    pub(crate) fn starlark(source: &Source) -> Result<Self> {
        let mut script = Script::new(source);
        script.code(source.text(), 0);
        Ok(Self { program: Some(Program::compile(&script)?), ..Self::default() })
    }

    pub(crate) fn has_documents_with(&self, annotation: &str) -> bool {
        self.document_annotations.iter().any(|name| name == annotation)
    }
}
